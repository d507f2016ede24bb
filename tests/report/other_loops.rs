//! One fixture for each quirk of other loops' logs.

use serde_json::json;

use crate::support::*;

#[test]
fn a_crash_logged_as_zero_is_not_the_best_and_the_last_keep_is_given_too() {
    let log = fixture("crash-as-zero.tsv");
    assert_eq!(figures(&json(&log)), "val_loss lower 6 4 2.5 2.25");
    assert_eq!(json(&log)["last"], 2.3);
    for words in ["last keep 2.3 (#6)", "out of memory ×1", "Column val_loss; lower is better"] {
        assert_says(&text(&log), words);
    }
}

#[test]
fn a_kept_zero_is_real() {
    assert_eq!(figures(&json(fixture("kept-zero.tsv"))), "errors lower 3 2 12 0");
}

#[test]
fn a_declared_direction_outranks_the_keeps() {
    let summary = json(fixture("declared-direction.tsv"));
    assert_eq!(figures(&summary), "metric higher 3 2 30 30");
    assert_eq!(summary["skipped"], 0);
}

#[test]
fn the_keeps_show_an_undeclared_direction() {
    let log = fixture("undeclared-direction.tsv");
    assert_eq!(figures(&json(&log)), "q higher 4 2 0.5 0.55");
    assert_eq!(json(&log)["failures"], json!([{"reason": "worse", "count": 2}]));
    assert_eq!(figures(&json(log.replace("\t0.5", "\t-0.5"))), "q lower 4 2 -0.5 -0.55");
}

#[test]
fn an_open_direction_is_asked_for() {
    let log = fixture("open-direction.tsv");
    let message = Folder::with("results.tsv", &log).refuses(&["summary"]);
    assert_says(&message, "point both ways");
    assert_says(&message, "--direction");
    assert_eq!(figures(&json_with(&log, &["--direction", "lower"])), "q lower 3 1 5 5");
}

#[test]
fn the_column_that_explains_the_keeps_is_the_metric() {
    let log = fixture("metric-not-first.tsv");
    assert_eq!(figures(&json(&log)), "q higher 6 4 10 15");
    assert_says(&text(&log), "--metric");
    let chosen = json_with(&log, &["--metric", "layers", "--direction", "lower"]);
    assert_eq!(figures(&chosen), "layers lower 6 4 4 3");
    let message = Folder::with("results.tsv", &log).refuses(&["summary", "--metric", "speed"]);
    assert_says(&message, "--metric one of: layers, q");
}

#[test]
fn a_new_baseline_starts_a_segment() {
    let summary = json(fixture("new-baseline.tsv"));
    assert_eq!(figures(&summary), "metric lower 6 5 null null");
    assert_eq!(segments(&summary), ["metric lower 3 3 900 700", "metric lower 3 2 4000 3500"]);
}

#[test]
fn a_baseline_measured_again_does_not() {
    let summary = json(fixture("new-baseline.tsv").replace("4000", "701").replace("3500", "650"));
    assert_eq!(figures(&summary), "metric lower 6 5 900 650");
    assert_eq!(summary["noise"]["repeats"], json!(["large"]));
}

#[test]
fn a_reset_splits_and_is_not_kept() {
    let summary = json(fixture("baseline-reset.tsv"));
    assert_eq!(segments(&summary), ["quality higher 2 2 0.7 0.8", "quality higher 4 2 0.6 0.65"]);
}

#[test]
fn a_keep_that_declares_a_reset_starts_a_segment() {
    let spans = |value, delta, note| {
        let start = "n,score,delta,status,note\n0,1,0,keep,start\n1,2,+1,keep,wider\n";
        segments(&json(format!("{start}2,{value},{delta},keep,{note}\n3,0.1,-1,discard,less\n")))
    };
    let before = "score higher 2 2 1 2";
    assert_eq!(spans("8", "baseline", "other data"), [before, "score higher 2 1 8 8"]);
    assert_eq!(
        spans("0.5", "-", "other data (baseline reset)"),
        [before, "score higher 2 1 0.5 0.5"]
    );
    assert_eq!(spans("8", "+6", "first gain since the baseline reset"), ["score higher 4 3 1 8"]);
}

#[test]
fn a_table_with_no_header_is_read_by_the_number_of_its_metric() {
    let log = "HEAD\tbig\t397\t17\t3.3\t0\t5.5\tkeep\tidea one\n\
               HEAD\tbig\t397\t17\t9.9\t0\t5.5\tdiscard\tidea two\n\
               HEAD\tbig\t397\t17\t4.2\t0\t5.5\tkeep\tidea three\n";
    assert_says(&Folder::with("results.tsv", log).refuses(&["summary"]), "--metric 3");
    let summary = json_with(log, &["--metric", "5", "--direction", "higher"]);
    assert_eq!(figures(&summary), "column 5 higher 3 2 3.3 4.2");
    assert_eq!(summary["segments"][0]["keeps"][0]["description"], "idea three");
    let with_header = json_with(fixture("crash-as-zero.tsv"), &["--metric", "2"]);
    assert_eq!(figures(&with_header), "val_loss lower 6 4 2.5 2.25");
}

#[test]
fn an_array_of_runs_reads_as_its_lines_do() {
    let lines = fixture("two-configs.jsonl");
    let array = format!("[\n{}\n]\n", lines.trim().replace('\n', " ,\n"));
    assert_eq!(json(&array)["segments"], json(lines)["segments"]);
    let cut = Folder::with("results.tsv", array.trim_end_matches([']', '\n']));
    assert_says(&cut.refuses(&["summary"]), "not a JSON array of runs");
}

#[test]
fn ragged_rows_and_a_later_set_up_with_no_keep() {
    let log = fixture("ragged.tsv");
    assert_eq!(figures(&json(&log)), "S higher 4 3 0.4 0.5");
    assert_eq!(json(&log)["segments"][0]["keeps"][0]["description"], "a column added later");
    assert_says(&text(&log), "The baseline changes at #3 to 0.1");
}

#[test]
fn prose_is_skipped_and_a_reference_row_is_not_kept() {
    let log = fixture("prose-after.tsv");
    assert_eq!(figures(&json(&log)), "tok_s higher 3 1 50 50");
    assert_says(&text(&log), "Skipped 2 lines (line 6, 7)");
}

#[test]
fn stray_quotes_swallow_no_rows() {
    let log = fixture("stray-quotes.tsv");
    assert_eq!(figures(&json(&log)), "loss lower 3 3 3 1");
    assert_eq!(figures(&json(log.replace("\"fast\"", "fast"))), "loss lower 3 3 3 1");
}

#[test]
fn rows_whose_tabs_went_wrong_are_read() {
    assert_eq!(figures(&json(fixture("failed-tabs.tsv"))), "loss lower 4 3 3 1.5");
}

#[test]
fn a_new_header_splits_only_when_the_metric_changes() {
    let summary = json(fixture("new-header.tsv"));
    assert_eq!(segments(&summary), ["loss lower 2 2 3 2", "accuracy higher 2 2 0.5 0.7"]);
}

#[test]
fn a_seed_only_row_shows_the_noise() {
    let log = fixture("seed-only.tsv");
    let summary = json(&log);
    let keeps = summary["segments"][0]["keeps"].as_array().unwrap();
    let marks: Vec<_> = keeps.iter().map(|keep| keep["mark"].as_str()).collect();
    assert_eq!(marks, [None, Some("within noise"), Some("tied"), Some("lost")]);
    assert_says(&text(&log), "±0.04 between runs, from 1 repeat (#3): very thin evidence");
}

#[test]
fn kernels_tuned_in_turns_are_kept_apart() {
    let expected = ["throughput_tflops higher 4 2 10 40", "throughput_tflops higher 3 2 1 1.5"];
    assert_eq!(segments(&json(fixture("kernels.tsv"))), expected);
}

#[test]
fn each_config_line_starts_a_segment() {
    let log = fixture("two-configs.jsonl");
    assert_eq!(segments(&json(&log)), ["total_ms lower 3 2 80 60", "ops higher 2 2 100 130"]);
    assert_eq!(json(&log)["seconds"], 240.0);
    let secondary = json_with(&log, &["--metric", "allocations"]);
    assert_eq!(
        segments(&secondary),
        ["allocations lower 3 2 900 700", "allocations lower 2 2 700 500"]
    );
}

#[test]
fn six_columns_under_any_reasonable_header() {
    let rows = "2026-01-05 10:00\ta1b2c3d\t7.5\tbaseline\tthe start\t60s\n\
                2026-01-05 10:05\tb2c3d4e\t9\tkept\ta gain\t60s\n\
                2026-01-05 10:10\tc3d4e5f\t8\treverted\ta loss\t60s\n";
    for (header, metric) in [
        ("timestamp commit metric status description duration", "metric"),
        ("time hash metric_value outcome change_summary elapsed_s", "metric_value"),
        ("Date SHA Result Decision Notes Seconds", "Result"),
        ("ts git_commit gflops kept desc duration_sec", "gflops"),
        ("Zeit Stand Wert Ergebnis Beschreibung Dauer", "Wert"),
        ("", "metric"),
    ] {
        let summary = json(format!("{}\n{rows}", header.replace(' ', "\t")));
        assert_eq!(figures(&summary), format!("{metric} higher 3 2 7.5 9"));
        assert_eq!(summary["segments"][0]["keeps"][0]["description"], "a gain", "{header}");
    }
}

#[test]
fn a_value_may_carry_its_total_or_its_spread() {
    for (first, best) in
        [("30/50", "42/50"), ("30 ± 2", "42±1"), ("30 [28, 32]", "42 (noisy)"), ("30%", "~42%")]
    {
        let log = format!("commit\tpassed\tstatus\na\t{first}\tkeep\nb\t{best}\tkeep\n");
        assert_eq!(figures(&json(log)), "passed higher 2 2 30 42");
    }
}

#[test]
fn set_up_columns_before_the_metric_are_passed_over() {
    let log = "commit\ttime_budget_s\tval_loss\tstatus\na\t60\t2\tkeep\nb\t90\t1\tkeep\n";
    assert_eq!(figures(&json(log)), "val_loss lower 2 2 2 1");
}

#[test]
fn a_yes_or_no_column_is_a_status() {
    let summary = json("run,time,kept,notes\n1,9.5,yes,start\n2,9.9,no,slower\n3,8.0,yes,faster\n");
    assert_eq!(figures(&summary), "time lower 3 2 9.5 8");
}

#[test]
fn a_value_in_another_unit_is_converted_or_else_named_and_not_compared() {
    let log = |name, [a, b, c]: [&str; 3]| {
        format!("commit\t{name}\tstatus\na\t{a}\tkeep\nb\t{b}\tkeep\nc\t{c}\tkeep\n")
    };
    for (name, values, expected) in [
        ("q", ["1.2s", "950ms", "800 ms"], "q lower 3 3 1.2 0.8"),
        ("q", ["1m30s", "1.2 min", "59s"], "q lower 3 3 90 59"),
        ("q", ["2GB", "1500MB", "900 MB"], "q lower 3 3 2 0.9"),
        ("q", ["950", "1.2k", "1.5M"], "q higher 3 3 950 1500000"),
        ("lat_ms", ["1.2s", "950", "800"], "lat_ms lower 3 3 1200 800"),
    ] {
        assert_eq!(figures(&json(log(name, values))), expected);
    }
    let clash = log("time", ["900ms", "1.2MB", "800 ms"]);
    assert_eq!(figures(&json(&clash)), "time lower 3 3 900 800");
    assert_says(&text(&clash), "1 cell (line 3) of time, such as `1.2MB`");
    let apart = "value,unit,status\n1.2,s,keep\n950,ms,keep\n3,MB,keep\n";
    assert_eq!(figures(&json(apart)), "value lower 3 3 1.2 0.95");
    assert_says(&text(apart), "rows in MB, not s");
}
