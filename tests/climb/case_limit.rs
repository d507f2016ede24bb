//! What a keep may cost one case of a suite, and the table of cases in each view.

use serde_json::{Value, json};

use crate::support::Project;

/// `value.txt` holds the times of three Go benchmarks. `noise` is added to each, in awk.
fn suite(values: &[&str], noise: &str, lines: &str) -> Project {
    let project = Project::proposing(values, &format!("metric: time\ndirection: lower\n{lines}"));
    let eval = format!(
        r#"echo >> "$OUT/runs"
awk -v n=$(wc -l < "$OUT/runs") '$1 + 0 <= 0 {{ exit 1 }} {{ split("small a|b large", names)
for (i = 1; i <= 3; i++) printf "BenchmarkFill/%s-8 \t 100 \t %d ns/op\n", names[i], $i + {noise} }}' value.txt
"#
    );
    project.write("eval.sh", &eval).write("value.txt", "1000 1000 1000\n").commit();
    project
}

fn summary(project: &Project) -> Value {
    serde_json::from_str(&project.upslope(&["summary", "--json"]).stdout).unwrap()
}

/// Whether a line of `text` has these words in a row, whatever the padding.
#[track_caller]
fn has_row(text: &str, row: &str) {
    let mut lines = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    assert!(lines.any(|line| line.contains(row)), "no {row:?} in:\n{text}");
}

#[test]
fn no_case_pays_for_the_mean_at_once_or_bit_by_bit() {
    let values = ["100 1000 1060", "500 1000 1040", "200 1000 1080", "200 800 1040"];
    let project = suite(&values, "0", "");
    project.run();
    assert_eq!(project.column("status"), ["rejected", "keep", "rejected", "keep"]);
    let reasons = project.column("reason");
    assert!(reasons[0].contains("BenchmarkFill/large is 6% worse than in the best"), "{reasons:?}");
    assert!(
        reasons[2].contains("BenchmarkFill/large is 8% worse than at the start"),
        "{reasons:?}"
    );

    has_row(&project.noted("propose-1.txt"), "BenchmarkFill/small 1000 ns");
    has_row(&project.noted("propose-3.txt"), "BenchmarkFill/small 1000 ns 500 ns 2× better");
    has_row(&project.upslope(&["show", "3", "--brief"]).text, "large 1040 ns 1080 ns 3.85% worse");
    let message = project.git(&["log", "-1", "--format=%B", "upslope/time"]);
    has_row(&message, "BenchmarkFill/small 500 ns 200 ns 2.5× better");
    for view in ["summary", "verify"] {
        has_row(&project.upslope(&[view]).exits(0).text, "small 1000 ns 200 ns 5× better");
    }
    project.upslope(&["report", "-o", "-"]).says(r#"class="worse">4% worse<"#);
    let first = &summary(&project)["cases"][0];
    let fields = ["name", "unit", "first", "best"].map(|field| first[field].clone());
    assert_eq!(json!(fields), json!(["BenchmarkFill/a|b", "ns", 1000.0, 800.0]));
}

#[test]
fn the_plan_sets_the_limit_as_a_percentage() {
    let project = suite(&["100 1000 1300", "100 1000 1150"], "0", "max_regression: 20%");
    project.upslope(&["run", "plan.md", "--max-regression", "0.2"]).exits(2).says("as in `5%`");
    project.run();
    assert_eq!(project.column("status"), ["rejected", "keep"]);
}

#[test]
fn noisy_cases_are_judged_and_handed_over_with_their_intervals() {
    let project = suite(&["100 1000 1300", "500 1000 1000"], "(n * n * i + n) % 23 - 11", "");
    project.run().says("Confirmed afresh");
    assert_eq!(project.column("status"), ["rejected", "keep"]);
    let summary = summary(&project);
    let [low, high] = [0, 1].map(|end| summary["cases"][2]["interval"][end].as_f64().unwrap());
    assert!(450.0 < low && low < high && high < 550.0, "{summary}");

    let text = project.upslope(&["summary", "--markdown", "--name", "time"]).exits(0).stdout;
    has_row(&text, "| Case | Start | Best | Change | Gain, 95% interval |");
    has_row(&text, r"| BenchmarkFill/a\|b |");
    has_row(&text, &format!("| 2 | {} |", project.column("commit")[1]));
    has_row(&text, std::env::consts::ARCH);
    let script = text.split("```sh\n").nth(1).unwrap().split("```").next().unwrap();
    let repeated = project.outcome("sh", &["-ec", script]).exits(0).stdout;
    let times: Vec<f64> = (repeated.lines().filter(|line| line.contains("small")))
        .map(|line| line.split_whitespace().nth(2).unwrap().parse().unwrap())
        .collect();
    assert!(matches!(times[..], [start, best] if start > 980.0 && best < 520.0), "{repeated}");

    project.git(&["switch", "--quiet", "main"]);
    project.git(&["config", "user.name", "test"]);
    project.git(&["config", "user.email", "test@example.com"]);
    project.upslope(&["apply", "--squash"]).exits(0);
    let message = project.git(&["log", "-1", "--format=%B"]);
    let headline = text.lines().next().unwrap().trim_start_matches("### time: ");
    let (start, best) = headline.split(',').next().unwrap().split_once(" → ").unwrap();
    assert!(message.starts_with(&format!("Improve time from {start} ns to {best}\n")), "{message}");
    has_row(&message, "BenchmarkFill/small");
    for view in [&["summary", "--name", "time"][..], &["report", "--name", "time", "-o", "-"]] {
        assert!(!project.upslope(view).says("upslope clean").text.contains("upslope apply"));
    }
}
