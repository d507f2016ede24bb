//! Logs of very many rows.

use serde_json::json;

use crate::peak;
use crate::support::*;

#[test]
fn many_short_rows_take_little_memory() {
    for (header, row, args) in [
        ("loss,status\n2,keep\n", "1,keep\n", &["summary", "--json"][..]),
        ("", "{\"loss\":1,\"n\":0}\n", &["report", "-o", "-"]),
    ] {
        let folder = Folder::with("log", header.to_owned() + &row.repeat(80_000));
        let log = folder.0.path().join("log");
        let used = peak::megabytes(args, &log);
        assert!(used < 3.0 * peak::file_megabytes(&log) + 50.0, "{used} MB for {row}");
    }
}

#[test]
fn the_figures_of_a_long_log_count_every_row() {
    let rows = (0..12_000).map(|nth| format!("{},keep\n", if nth == 7001 { 20_000 } else { nth }));
    let summary = json(format!("score,status\n{}", String::from_iter(rows)));
    assert_eq!(figures(&summary), "score higher 12000 12000 0 20000");
    let keeps = summary["segments"][0]["keeps"].as_array().unwrap();
    assert_eq!(
        (keeps.len(), &keeps[0]["id"], &keeps[0]["gain"]),
        (5000, &json!("7002"), &json!(13000.0))
    );
}

#[test]
fn too_many_lines_or_segments_are_refused() {
    let refusal = |log: String| Folder::with("results.tsv", log).refuses(&["summary"]);
    assert_says(&refusal("\n".repeat(4_200_001)), "more than 4200000 lines");
    let rows = String::from_iter((0..2001).map(|nth| format!("w{nth},1,keep\n")));
    assert_says(&refusal(format!("workload,loss,status\n{rows}")), "more than 2000 segments");
}
