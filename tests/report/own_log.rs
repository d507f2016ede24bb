//! upslope's own log: fresh figures, verdicts and spend.

use serde_json::json;

use crate::support::*;

const FRESH: &str = "101\t77\t24\t22\t26\t8";
const NO_FRESH: &str = "\t\t\t\t\t";

#[test]
fn it_leads_with_the_fresh_figures() {
    let summary = Folder::with("tmp/optimize_results.tsv", fixture("own.tsv")).prints(&["summary"]);
    let lead: Vec<_> = summary.lines().take(3).collect();
    let expected = [
        "latency (lower is better): 101 → 77 ms, 23.8% better",
        "Gain +24 ms (95% interval +22 to +26)",
        "Confirmed afresh: the best beat the start in 8 new pairs of runs.",
    ];
    assert_eq!(lead, expected);
    for words in [
        "#1 +20 +17 to +23 -O3 for the hot loop #4 +4",
        "worse ×2, exit status 1 ×1",
        "best at #4, none better in 1 attempt (10m 00s)",
        "50m 30s, 18 eval runs, 50k tokens, $1.25",
        "Next upslope apply",
    ] {
        assert_says(&summary, words);
    }
}

#[test]
fn the_best_is_the_last_keep_even_when_drift_makes_it_look_worse() {
    let summary = json(fixture("own.tsv"));
    assert_eq!(figures(&summary), "latency lower 6 3 100 82");
    assert_eq!(summary["segments"][0]["keeps"][1]["mark"], json!(null));
    assert_eq!((&summary["confirmed"], &summary["fresh"]["gain"]), (&json!(true), &json!(24.0)));
}

#[test]
fn an_interval_that_includes_zero_is_said_plainly() {
    let log = fixture("own.tsv").replace(FRESH, "101\t100\t1\t-1\t3\t8");
    assert_says(&text(&log), "Not confirmed: over 8 new pairs of runs the interval includes 0");
    assert_eq!(json(&log)["confirmed"], false);
}

#[test]
fn a_keep_after_the_fresh_comparison_is_not_covered_by_it() {
    let log = fixture("own.tsv").replace("95\tdiscard", "70\tkeep");
    assert_says(&text(&log), "100 → 70 ms");
    assert_says(&text(&log), "Not measured afresh: the last fresh comparison was of #4");
    assert_eq!(json(&log)["confirmed"], false);
}

#[test]
fn even_an_exact_eval_needs_a_fresh_comparison() {
    let noisy = fixture("own.tsv").replace(FRESH, NO_FRESH);
    let summary = Folder::with("tmp/optimize_results.tsv", &noisy).prints(&["summary"]);
    assert_says(&summary, "Not measured afresh");
    assert_says(&summary, "Next upslope verify");
    assert_eq!(json(noisy.replace("\t1.5\tclaude", "\t0\tclaude"))["verdict"], "unconfirmed");
}

#[test]
fn unknown_spend_is_never_zero() {
    let log = fixture("own.tsv");
    assert_says(&text(&log.replace("\t0.25", "\t")), "cost unknown");
    assert_eq!(
        json(log.replace("\t0.25", "\t"))["cost"],
        json!({"known": null, "unknown_rows": 5})
    );
    assert_says(&text(&log.replacen("\t0.25", "\t", 1)), "at least $1.00");
    assert_says(&text(&log.replace("\t0.25", "\t0")), "tokens, $0.00");
}

#[test]
fn the_first_ten_columns_are_enough() {
    let cut = |line: &str| line.split('\t').take(10).collect::<Vec<_>>().join("\t") + "\n";
    let log: String = fixture("own.tsv").lines().map(cut).collect();
    assert_eq!(figures(&json(&log)), "latency lower 6 3 100 82");
    assert_says(&text(&log), "cost unknown");
}

#[test]
fn a_baseline_alone_is_a_climb_with_nothing_kept() {
    let log: String = fixture("own.tsv").split_inclusive('\n').take(2).collect();
    assert_eq!(figures(&json(&log)), "latency lower 1 1 100 100");
    assert_says(&text(&log), "Nothing kept");
}

#[test]
fn a_climb_where_nothing_has_a_value_still_has_a_summary_and_a_page() {
    let log = climb(1).replace("100\tbaseline", "\tcrash");
    assert_eq!(figures(&json(&log)), "gflops higher 1 0 null null");
    let page = Folder::with("results.tsv", &log).prints(&["report", "-o", "-"]);
    assert_says(&page, "No value yet");
}

#[test]
fn each_step_has_the_noise_of_its_own_time() {
    let text = fixture("own.tsv").replacen("\t1.5\t", "\t9\t", 1);
    let log = upslope::import::parse("own.tsv", &text, &Default::default()).unwrap();
    assert_eq!(upslope::report::Plot::of(&log, log.focus()).unwrap().margins, [18.0, 3.0, 3.0]);
}
