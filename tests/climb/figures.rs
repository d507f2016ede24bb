//! The numbers beside the metric: the holdout, other values, wall time and curves.

use serde_json::{Value, json};

use crate::support::{Project, wait_until};

/// `value.txt` holds the score, then `$more` for the rest of the eval.
fn project(start: &str, rest: &str, values: &[&str], lines: &str) -> Project {
    let project = Project::proposing(values, lines);
    let eval = format!(
        "set -e\nread score more < value.txt\n[ $score -ge 0 ]\n{rest}\necho score=$score\n"
    );
    project.write("eval.sh", &eval).write("value.txt", &format!("{start}\n")).commit();
    project
}

fn summary(project: &Project) -> Value {
    serde_json::from_str(&project.upslope(&["summary", "--json"]).stdout).unwrap()
}

#[test]
fn the_holdout_and_other_values_are_for_the_user_and_the_holdout_for_nobody_else() {
    let rest = "echo memory=$more; echo params=7; echo device=cpu";
    let values = ["11 2GB", "12 1.5GB", "5 1GB"];
    let project = project("10 900MB", rest, &values, "holdout: sh held.sh");
    project.write("held.sh", "read score more < value.txt\necho score=${score}.7319\n").commit();
    project.upslope(&["run", "plan.md", "--cycles", "2"]).exits(0).says("10.7319 → 12.7319");
    project.upslope(&["report"]).exits(0);
    let page = project.read("tmp/optimize_results.html");
    assert!(page.contains("10.7319 → 12.7319") && page.contains("900 MB → 1500 MB"));
    project.agent("grep -rs '[0-9][.]7319' . > \"$OUT/found\"\necho '5 1GB' > value.txt");
    project.upslope(&["run", "plan.md"]).exits(0).says("memory 900 MB → 1500 MB, params 7");

    let summary = summary(&project);
    assert_eq!(summary["holdout"], json!({"first": 10.7319, "best": 12.7319}));
    let values = json!({
        "memory": {"first": 900.0, "best": 1500.0, "unit": "MB"},
        "params": {"first": 7.0, "best": 7.0},
        "device": {"first": "cpu", "best": "cpu"},
    });
    assert_eq!(summary["values"], values);
    project.git(&["config", "user.name", "test"]);
    project.git(&["config", "user.email", "test@example.com"]);
    project.upslope(&["apply", "--squash"]).exits(0);
    let log = project.read("tmp/optimize_results.tsv");
    let messages = project.git(&["log", "--all", "--format=%B"]);
    for text in [project.noted("propose-3.txt"), project.noted("found"), log, messages] {
        assert!(!text.contains(".7319"), "{text}");
    }
}

#[test]
fn a_limit_may_follow_the_best() {
    let values = ["11 50", "12 60", "13 55", "14 60"];
    let project = project("10 100", "echo memory=$more", &values, "require: memory <= best * 1.1");
    project.run();
    assert_eq!(project.column("status"), ["keep", "rejected", "keep", "keep"]);
    assert!(project.column("reason")[1].ends_with("memory is 60, against 55"));
}

#[test]
fn a_noisy_value_is_held_against_fresh_runs_of_the_best() {
    let rest = "echo >> \"$OUT/runs\"; echo memory=$((more + $(wc -l < \"$OUT/runs\") % 3))";
    let project =
        project("10 900", rest, &["11 500", "12 600", "13 510"], "require: memory <= best + 5%");
    project.run();
    assert_eq!(project.column("status"), ["keep", "rejected", "keep"]);
}

#[test]
fn seconds_is_the_wall_time_unless_the_eval_prints_it() {
    let slow = project("10 0.02", "sleep $more", &["11 0"], "require: seconds < 10 ms");
    slow.upslope(&["run"]).exits(1).says("the baseline fails `require: seconds < 10 ms`");
    let timed = project(
        "10 0",
        "sleep $more",
        &["12 3", "11 0"],
        "require: seconds <= best + 1.5\nruns: 2",
    );
    timed.run();
    assert_eq!(timed.column("status"), ["rejected", "keep"]);

    let own = project("10 5", "echo seconds=$more", &["11 9", "12 6"], "require: seconds <= 6");
    own.run();
    assert_eq!(own.column("status"), ["rejected", "keep"]);
}

#[test]
fn the_page_draws_both_curves_in_bounded_room() {
    let rest = "awk -v s=$score 'BEGIN { for (i = 1; i <= 3000; i++) print \"step \" i * 10 \" score=\" s - 100 / i }'";
    let project = project("10", rest, &["20"], "");
    project.run();
    let page = project.upslope(&["report", "-o", "-"]).exits(0).stdout;
    for style in ["start", "steps"] {
        let opening = format!("<polyline class=\"{style}\" points=\"");
        let points = page.split(&opening).nth(1).unwrap().split('"').next().unwrap();
        assert!((64..=128).contains(&points.split(' ').count()), "{points}");
    }
    assert!(page.contains(">30k</text>"), "the axis has the eval's own steps");
}

#[test]
fn status_names_the_change_and_the_run() {
    let rest = "[ $score != 11 ] || until [ -e \"$OUT/go\" ]; do sleep 0.05; done";
    let project = project("10", rest, &["11"], "");
    let running = project.spawn(&["run"]);
    let now = "cycle 1: measuring \"set 11\" (run 1: the change)";
    wait_until("the run shows", || project.upslope(&["status"]).text.contains(now));
    assert_eq!(project.status()["jobs"][0]["run"], json!({"number": 1, "of": "candidate"}));
    project.script("go", "");
    running.finish().exits(0);
}
