//! Climbs that the first release left behind, each with its repository, journal and logs. Never
//! write them anew: add a folder for each new format.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::Project;

const JOURNAL: &str = ".git/upslope/score/journal.jsonl";
const LOG: &str = "tmp/optimize_results.tsv";

fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/safety/stored/format-1").join(name)
}

fn restored(name: &str) -> Project {
    let project = Project::empty();
    let script = "git fast-import --quiet < \"$1/repository.txt\" && git reset --quiet --hard && \
                  mkdir -p .git/upslope/score tmp && cp \"$1/journal.jsonl\" .git/upslope/score && \
                  cp \"$1\"/*.tsv tmp && git config user.name test && git config user.email test@example.com";
    project.outcome("sh", &["-c", script, "sh", stored(name).to_str().unwrap()]).exits(0);
    project
}

/// What the released log held must stand at the start of each line, but for a later confirmation.
fn assert_rows_unchanged(project: &Project, name: &str) {
    let settled = |line: &str| line.split('\t').take(19).collect::<Vec<_>>().join("\t");
    let before = fs::read_to_string(stored(name).join("optimize_results.tsv")).unwrap();
    let (before, now): (Vec<_>, Vec<_>) =
        (before.lines().map(settled).collect(), project.read(LOG).lines().map(settled).collect());
    assert_eq!(now[..before.len()], before);
    assert_eq!(project.outcome("ls", &["tmp"]).stdout, "optimize_results.tsv\n");
}

fn assert_original_is_kept(project: &Project, name: &str) {
    let original = fs::read_to_string(stored(name).join("journal.jsonl")).unwrap();
    assert_eq!(project.read(".git/upslope/score/journal.format-1.jsonl"), original);
    assert!(project.read(JOURNAL).lines().next().unwrap().contains("\"format\":2"));
}

#[test]
fn a_finished_climb_is_read_as_it_is_and_goes_on() {
    let project = restored("finished");
    let journal = project.read(JOURNAL);
    project.upslope(&["show", "3"]).exits(0).says("crash").says("+oops");
    project.upslope(&["summary"]).exits(0).says("10 → 30");
    project.upslope(&["apply"]).exits(0);
    assert_eq!((project.read("value.txt"), project.read(JOURNAL)), ("30\n".into(), journal));

    project.upslope(&["run", "--cycles", "5"]).exits(0);
    assert_eq!(project.column("status"), ["keep", "discard", "crash", "keep", "keep"]);
    assert_eq!(project.column("parent"), ["0", "1", "1", "1", "4"]);
    assert_rows_unchanged(&project, "finished");
    assert_original_is_kept(&project, "finished");
    project.upslope(&["apply"]).exits(0).says("Added 1 commit");
    project.upslope(&["drop", "5"]).exits(0);
    assert_eq!(project.best("value.txt"), "30");
}

#[test]
fn a_killed_climb_with_noise_and_gates_goes_on() {
    let project = restored("killed");
    project.upslope(&["summary"]).exits(0);
    project.run().says("Going on after 3 cycles");
    assert_eq!(project.column("status"), ["keep", "discard", "crash", "keep"]);
    assert_rows_unchanged(&project, "killed");
    assert_original_is_kept(&project, "killed");
    project.upslope(&["show", "1"]).exits(0).says("+20");
    project.upslope(&["apply"]).exits(0);
    assert_eq!(project.read("value.txt"), "30\n");
}

#[test]
fn a_half_built_plan_redoes_no_finished_phase_and_then_climbs() {
    let project = restored("half-built");
    project.upslope(&["summary"]).exits(0).says("1 of 2 done");
    project.upslope(&["show", "2"]).exits(0).says("+done");
    // An agent that was asked to build again would hang, and say so.
    project.script("hang-build-2", "");
    project.upslope(&["build", "--yes"]).exits(0);
    assert!(!project.out.join("hangs").exists());
    let before = fs::read_to_string(stored("half-built").join("build_results.tsv")).unwrap();
    assert!(project.read("tmp/build_results.tsv").starts_with(&before));
    assert_original_is_kept(&project, "half-built");
    project.upslope(&["run"]).exits(0);
    project.upslope(&["apply"]).exits(0);
    assert_eq!(
        ["task1.txt", "task2.txt", "value.txt"].map(|name| project.read(name)),
        ["done\n", "done\n", "30\n"]
    );
}
