//! After a SIGKILL at any moment, the same command goes on. `benches/kills.rs` tries many more.

mod applies;
mod climbs;

use climbs::{check_result, project};

#[test]
fn a_climb_survives_200_kills() {
    climbs::of_run(200, 1, "agents: 1");
}

#[test]
fn a_parallel_climb_survives_200_kills() {
    climbs::of_run(200, 2, "agents: 4\nslots: 4");
}

#[test]
fn a_climb_in_place_survives_60_kills() {
    climbs::of_run(60, 3, "in_place: true");
}

#[test]
fn a_build_survives_40_kills() {
    climbs::of_build(40, 4);
}

#[test]
fn an_apply_survives_40_kills() {
    applies::of_apply(40, 5);
}

#[test]
fn what_a_kill_leaves_between_the_journal_and_the_rest_is_made_up() {
    let project = project("agents: 1");
    project.run();
    let log = project.read("tmp/optimize_results.tsv");
    project.write("tmp/optimize_results.tsv", &log[..log.len() - 140]);
    let path = ".git/upslope/score/journal.jsonl";
    let journal = project.read(path);
    let last_keep = journal.rfind(r#""status":"keep""#).unwrap();
    project.write(path, &journal[..=last_keep + journal[last_keep..].find('\n').unwrap()]);
    project
        .sh("git branch -f upslope/score upslope/score^; touch .git/refs/heads/upslope/score.lock");
    assert!(!project.run().text.contains("archive"));
    check_result(&project);
    assert_eq!(project.read("tmp/optimize_results.tsv"), log);
}
