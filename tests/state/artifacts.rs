//! The best version's outputs are saved, and a run that has turned to NaN is ended.

use std::fs;
use std::path::PathBuf;

use crate::support::Project;

const TRAIN: &str = "set -e\nv=$(cat value.txt); mkdir -p out/logs\n\
    echo \"model $v\" > out/step-$v.pt; ln -s step-$v.pt out/last.pt; echo $v > out/logs/curve.csv\n\
    echo score=$v\n";

fn training(values: &[&str], lines: &str) -> Project {
    let project = Project::proposing(values, &format!("agents: 1\n{lines}"));
    project.write("eval.sh", TRAIN).write(".gitignore", "out\nplan.md\n").commit();
    project
}

fn saved(project: &Project) -> PathBuf {
    let json = project.upslope(&["summary", "--json"]).exits(0).stdout;
    let summary: serde_json::Value = serde_json::from_str(&json).unwrap();
    summary["artifacts"].as_str().expect("a folder").into()
}

fn models(project: &Project) -> String {
    project.outcome("sh", &["-c", "find .git -name last.pt -exec cat {} + | sort"]).stdout
}

#[test]
fn the_best_versions_are_saved_and_outlast_clean_and_drop() {
    let lines = "artifacts: out/*.pt, out/logs\nguard: echo spoilt > out/last.pt";
    let project = training(&["11", "12", "5", "13", "6"], lines);
    project.write("out/step-1.pt", "the user's old one\n").run().says("Artifacts");
    project.upslope(&["clean"]).exits(0);
    let folder = saved(&project);
    assert_eq!(fs::read_to_string(folder.join("out/last.pt")).unwrap(), "model 13\n");
    assert_eq!(fs::read_to_string(folder.join("out/logs/curve.csv")).unwrap(), "13\n");
    assert!(!folder.join("out/step-1.pt").exists());
    project.upslope(&["summary"]).says(".git/upslope/score/artifacts/cycle-4-");
    assert_eq!(models(&project), "model 10\nmodel 12\nmodel 13\n");

    project.upslope(&["drop", "4"]).exits(0);
    assert_eq!(fs::read_to_string(saved(&project).join("out/last.pt")).unwrap(), "model 12\n");
    assert!(!models(&project).contains("13"));
}

#[test]
fn a_kill_after_a_keep_leaves_its_artifacts_and_no_losers() {
    let project = training(&["11", "5"], "artifacts: out");
    let hang = "[ $v != 5 ] || ! mkdir $OUT/at || sleep 200\n";
    project.write("eval.sh", &format!("{TRAIN}{hang}")).commit();
    let climb = project.spawn(&["run"]);
    project.awaits("at");
    drop(climb);
    assert_eq!(fs::read_to_string(saved(&project).join("out/last.pt")).unwrap(), "model 11\n");
    project.run();
    assert_eq!(models(&project), "model 10\nmodel 11\n");
}

#[test]
fn the_start_says_what_would_be_lost_or_is_never_written() {
    training(&[], "").run().says("`artifacts: out/step-10.pt` saves the best version's");
    training(&[], "artifacts: otu").run().says("wrote nothing that `artifacts` names");
}

/// `value.txt` holds the score, and for how many twentieths of a second it is NaN before that.
fn diverging(start: &str, values: &[&str]) -> Project {
    let project = Project::proposing(values, "probe: false\nruns: 1\ntimeout: 200s");
    let eval = "read v nans < value.txt; echo step 0 score=1\n\
        for i in $(seq $nans); do echo step $i score=nan; sleep 0.05; done\necho step 9999 score=$v\n";
    project.write("eval.sh", eval).write("value.txt", start).commit().run();
    project
}

#[test]
fn a_run_that_stays_nan_is_ended_and_one_that_recovers_is_not() {
    let project = diverging("10 0\n", &["99 3000", "9 6"]);
    assert_eq!(project.column("status"), ["crash", "discard"]);
    assert!(project.column("reason")[0].contains("ended early, since the metric was NaN"));
}

#[test]
fn nor_is_any_where_the_baseline_is_nan_for_a_while() {
    assert_eq!(diverging("10 1\n", &["9 55"]).column("metric"), ["9"]);
}

#[test]
fn spent_counts_every_run_of_the_eval() {
    let project =
        Project::proposing(&["12"], "eval: echo >> $OUT/runs; sh eval.sh\nsetup: sleep 1");
    project.run();
    project.upslope(&["verify"]).exits(0);
    let json = project.upslope(&["summary", "--json"]).stdout;
    let summary: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!(summary["runs"].as_f64(), Some(project.noted("runs").len() as f64));
    assert!(summary["seconds"].as_f64().unwrap() >= 1.0);
}
