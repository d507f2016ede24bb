//! The metric's column, the statuses and the order of rows, where a log only hints at them.

use upslope::import::{self, Hints};
use upslope::report;

use crate::support::*;

const HEADER: &str = "timestamp,commit,metric,status,description,duration";

/// From 100 to 120, with a discard that lies above the start.
fn rows([start, kept, dropped]: [&str; 3]) -> Vec<String> {
    vec![
        format!("2026-01-01T10:00:00Z,a1b2c30,100,{start},start,30"),
        format!("2026-01-01T10:01:00Z,a1b2c31,110,{kept},one,31"),
        format!("2026-01-01T10:02:00Z,a1b2c32,105,{dropped},two,29"),
        format!("2026-01-01T10:04:00Z,a1b2c34,120,{kept},three,33"),
    ]
}

fn log(header: &str, rows: &[String]) -> String {
    format!("{header}\n{}\n", rows.join("\n"))
}

fn read(log: &str) -> serde_json::Value {
    report::summary_json(&import::parse("log", log, &Hints::default()).unwrap())
}

#[test]
fn the_third_of_six_columns_is_the_metric_under_any_name() {
    let names = "cost cost_usd tokens duration_ms seconds elapsed time memory_mb steps step n lr \
                 confidence error result score delta passed accepted epoch_time size best Wert";
    let rows = rows(["baseline", "keep", "discard"]);
    for name in names.split_whitespace() {
        for (before, after) in [
            ("timestamp,commit", "status,description,duration"),
            ("ts,sha", "outcome,notes,runtime"),
            ("when,rev", "decision,what,wall_s"),
            ("Zeit,Stand", "Ergebnis,Beschreibung,Dauer"),
        ] {
            let header = format!("{before},{name},{after}");
            let summary = read(&log(&header, &rows));
            assert_eq!(figures(&summary), format!("{name} higher 4 3 100 120"), "{header}");
            assert_eq!(summary["seconds"], 240.0, "{header}");
            assert!(summary["cost"]["known"].is_null() && summary["tokens"]["known"].is_null());
        }
    }
}

#[test]
fn settings_and_spend_give_way_to_a_result() {
    let rows = "1,0.1,3,keep\n2,0.05,2,keep\n3,0.2,4,discard\n4,0.01,1,keep\n";
    for (names, metric) in [
        ("lr,val_loss", "val_loss"),
        ("lr,q", "q"),
        ("tau,val_loss", "val_loss"),
        ("cost,val_loss", "val_loss"),
        ("val_loss,cost", "val_loss"),
        ("cost,memory_gb", "cost"),
        ("dropout,duration", "duration"),
    ] {
        assert_eq!(read(&format!("exp,{names},status\n{rows}"))["metric"], metric, "{names}");
    }
}

#[test]
fn other_words_for_the_statuses_give_the_same_answer() {
    for words in [
        ["baseline", "improvement", "no_improvement"],
        ["baseline", "commit", "revert"],
        ["baseline", "success", "reverted"],
        ["baseline", "better", "worse"],
        ["baseline", "new_best", "discard"],
        ["yes", "yes", "no"],
        ["TRUE", "TRUE", "FALSE"],
        ["✅", "✅", "❌"],
        ["initial", "keep", "discard"],
    ] {
        for header in [HEADER, ""] {
            let summary = read(&log(header, &rows(words)));
            assert_eq!(figures(&summary), "metric higher 4 3 100 120", "{words:?} {header}");
        }
    }
    let resets = "q,status\n5,baseline\n4,reset\n6,commit\n5.5,reset\n";
    assert_eq!(figures(&read(resets)), "q higher 4 2 5 6");
}

#[test]
fn an_unknown_status_is_named_and_decides_no_direction() {
    let unknown = log(HEADER, &rows(["baseline", "behalten", "discard"]));
    let message = Folder::with("results.tsv", &unknown).refuses(&["summary"]);
    assert_says(&message, "status `behalten` is unknown");
    assert_says(&message, "--direction");
    let told = json_with(&unknown, &["--direction", "higher"]);
    assert_eq!(figures(&told), "metric higher 4 3 100 120");

    let opening = log(HEADER, &rows(["genesis", "keep", "discard"]));
    assert_eq!(figures(&read(&opening)), "metric higher 4 3 100 120");
    let aside = log(HEADER, &rows(["baseline", "keep", "parked"]));
    assert_says(&text(&aside), "`parked` is unknown, and counts as not kept");
}

#[test]
fn sorted_rows_are_read_in_the_order_in_which_they_happened() {
    let rows = rows(["baseline", "keep", "discard"]);
    let rest = |at: usize| rows[at].split_once(',').unwrap().1;
    let segments = |log: &str| read(log)["segments"].clone();
    for order in [[3, 2, 1, 0], [0, 2, 1, 3], [3, 1, 2, 0]] {
        let timed = log(HEADER, &order.map(|at| rows[at].clone()));
        assert_eq!(segments(&timed), segments(&log(HEADER, &rows)), "{order:?}");
        assert_says(&text(&timed), "timestamps");
        let numbered = order.map(|at| format!("{},{}", at + 1, rest(at)));
        assert_eq!(
            segments(&log(&HEADER.replace("timestamp", "run"), &numbered)),
            segments(&timed)
        );
    }
    let bare = log(&HEADER.replace("timestamp,", ""), &[3, 2, 1, 0].map(|at| rest(at).to_owned()));
    assert_eq!(figures(&read(&bare)), "metric higher 4 3 100 120");
    assert_says(&text(&bare), "the only baseline is the last row");
}
