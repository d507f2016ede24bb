//! Whole climbs on a suite, through the real binary.

use crate::support::Project;

/// Prints a Go benchmark for each `NAME:TIME:ALLOCATIONS` in `value.txt`.
const BENCH: &str = r#"set -e; cases=$(cat value.txt)
for case in $cases; do
  echo "$case" | { IFS=: read -r name time allocs; test "$time" -gt 0
    printf 'Benchmark%s%s-8 \t 100 \t %d ns/op \t %d allocs/op\n' "$1" "$name" "$time" "$allocs"; }
done
echo PASS
"#;

fn suite(versions: &[&str], lines: &str) -> Project {
    let metric = if lines.contains("metric:") { "" } else { "metric: time\n" };
    let project = Project::proposing(versions, &format!("{metric}direction: lower\n{lines}"));
    project.write("eval.sh", BENCH).write("value.txt", "A:100:0 B:400:8\n").commit();
    project
}

#[test]
fn every_case_counts_and_none_may_come_or_go() {
    let versions = [
        "A:900:0 B:396:8",
        "A:1:0",
        "A:1:0 B:1:8 C:1:0",
        "A:1:0 A:100:0 B:400:8",
        "A:81:0 B:400:8",
    ];
    for pattern in ["", r"pattern: ^Benchmark\S*\s+\d+\s+(\S+) (ns)/op"] {
        let project = suite(&versions, pattern);
        project.run().says("the geometric mean of 2 cases (go test)");
        assert_eq!(
            project.column("status"),
            ["discard", "rejected", "rejected", "rejected", "keep"]
        );
        assert_eq!(project.column("metric")[4], "180");
        let reasons = project.column("reason");
        assert!(reasons[1].ends_with("no longer prints `BenchmarkB`"), "{reasons:?}");
        assert!(reasons[2].ends_with("now also prints `BenchmarkC`"), "{reasons:?}");
        assert!(reasons[3].contains("`BenchmarkA` was printed 2 times"), "{reasons:?}");
    }
}

#[test]
fn a_count_is_climbed_though_one_case_is_at_zero() {
    let project = suite(&["A:100:0 B:400:2", "A:100:0 B:400:0"], "metric: allocs/op");
    project.run();
    assert_eq!(project.column("status"), ["keep", "keep"]);
    assert_eq!(project.column("metric"), ["1", "0"]);
}

#[test]
fn require_reads_a_measure_or_a_case_that_is_left_out() {
    let lines = "cases: *A\nrequire: allocs/op <= baseline\nrequire: BenchmarkB <= baseline * 1.1";
    let project = suite(&["A:90:3 B:400:8", "A:90:0 B:800:8", "A:90:0 B:420:8"], lines);
    project.run().says("leaves out 1 other case");
    assert_eq!(project.column("status"), ["rejected", "rejected", "keep"]);
    assert_eq!(project.column("metric")[2], "90");
    project.upslope(&["run", "--cases", "*B"]).exits(2).says("`cases` has changed");
}

#[test]
fn a_holdout_has_cases_of_its_own() {
    let project = suite(&["A:90:0 B:400:8"], "cases: BenchmarkA\nholdout: sh eval.sh Held");
    project.run();
    assert_eq!(project.column("status"), ["keep"]);
}

#[test]
fn a_mistyped_case_stops_the_start_and_a_time_that_is_to_rise_is_questioned() {
    let project = suite(&["A:90:0 B:400:8"], "");
    project
        .upslope(&["run", "--cases", "A, Z[1,2]"])
        .exits(2)
        .says("`cases: Z[1,2]` fits none of `BenchmarkA`");
    project.upslope(&["doctor", "--direction", "higher"]).says("asks for slower code");
}

#[test]
fn a_case_named_after_its_seed_and_folder_is_one_case() {
    let project = suite(&["90"], "slots: 2");
    let report = "set -e; v=$(($(cat value.txt)))\n\
        echo \"Benchmark 1: $PWD/run --seed $UPSLOPE_SEED\"; echo \"  Time (abs ≡): $v.0 ms\"";
    project.write("eval.sh", report).write("value.txt", "100\n").commit();
    project.run().says("the case `./run --seed $UPSLOPE_SEED`");
    assert_eq!(project.column("status"), ["keep"]);
}
