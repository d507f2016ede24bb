//! Going on, starting anew, and cleaning up.

use crate::support::Project;

#[test]
fn a_second_run_and_clean_are_refused_while_the_climb_runs() {
    let project = Project::proposing(&["12"], "");
    project
        .agent("touch $OUT/asked; until [ -e $OUT/go ]; do sleep 0.05; done; echo 12 > value.txt");
    let running = project.spawn(&["run"]);
    project.awaits("asked");
    for second in [&["run"][..], &["run", "--fresh"], &["run", "--name", "other"], &["clean"]] {
        project.upslope(second).exits(1).says("already running");
    }
    project.sh("touch $OUT/go");
    running.finish().exits(0);
    assert_eq!(project.column("status"), ["keep"]);
}

#[test]
fn a_higher_count_extends_a_climb_from_its_own_start() {
    let project = Project::proposing(&["12", "11", "13"], "");
    project.plan("cycles: 1").climbs(&["keep"]);
    let first = project.rows();
    project.climbs(&["keep"]);

    project.sh("echo 50 > value.txt; git commit -qam mine; rm -r tmp");
    project.upslope(&["clean"]).exits(0).says("Removed");
    assert_eq!(project.sh("ls -A $HOME/.cache/upslope"), "");
    project.upslope(&["clean"]).exits(0).says("no copies");
    project.upslope(&["clean", "--name", "scroe"]).exits(2).says("score");
    project.plan("cycles: 3").climbs(&["keep", "discard", "keep"]);
    let settled = |mut rows: Vec<crate::support::Row>| {
        rows.iter_mut().for_each(|row| row.retain(|name, _| !name.starts_with("confirmed_")));
        rows
    };
    assert!(settled(project.rows()).starts_with(&settled(first)));
}

#[test]
fn a_changed_measure_is_never_compared_with_the_old_figures() {
    let project = Project::proposing(&["12", "13"], "");
    project.sh("echo 'echo score=$(($(cat value.txt) + $(cat offset))); echo other=1$(cat value.txt)' > eval.sh; echo 0 > offset");
    project.plan("cycles: 1").run();
    let (rows, script) = (project.rows(), project.read("eval.sh"));
    let refused = |what: &str| {
        project.upslope(&["run", "--cycles", "2"]).exits(2).says(what).says("--fresh");
        assert_eq!(project.rows(), rows);
    };
    for (lines, what) in [
        ("eval: sh eval.sh big", "`eval`"),
        ("direction: lower", "`direction`"),
        ("metric: other\nname: score", "`metric`"),
    ] {
        project.plan(lines);
        refused(what);
    }
    project.plan("").write("eval.sh", "echo score=1$(cat value.txt)");
    refused("eval.sh");
    project.write("eval.sh", &script).write("offset", "5\n");
    refused("now gives 17");

    project.plan("metric: other");
    project.upslope(&["run", "--cycles", "1"]).exits(0);
    assert_eq!(project.column("metric"), ["112"]);
    assert_eq!(project.best("value.txt"), "12");
    assert_eq!(project.sh("grep -c score tmp/*.archived-*.tsv"), "2");
}

#[test]
fn fresh_archives_the_journal_the_branch_and_the_log() {
    let project = Project::proposing(&["12"], "");
    project.run();
    let (log, tip) =
        (project.read("tmp/optimize_results.tsv"), project.git(&["rev-parse", "upslope/score"]));
    let work = project.write("value.txt", "20\n").users_work();
    project.upslope(&["run", "--fresh"]).exits(0).says("upslope-archive/score-");

    assert_eq!(project.column("status"), ["discard"]);
    assert_eq!(project.sh("cat tmp/*.archived-*.tsv"), log.trim_end());
    assert_eq!(project.git(&["rev-parse", "--branches=upslope-archive"]), tip);
    project.sh(&format!("grep -q {tip} .git/upslope/.archive/*/journal.jsonl"));
    assert_eq!(project.users_work(), work);
}

#[test]
fn a_file_that_the_climb_did_not_write_is_archived_or_left_alone() {
    let project = Project::proposing(&["12", "13"], "");
    project.write("tmp/optimize_results.tsv", "commit\tscore\nabc\t1\n");
    project.upslope(&["run", "--cycles", "1"]).exits(0).says("archived-");
    assert_eq!(project.sh("cat tmp/*.archived-*"), "commit\tscore\nabc\t1");

    project.sh("echo 'my note' >> tmp/optimize_results.tsv");
    project.upslope(&["run", "--cycles", "2"]).exits(0);
    assert_eq!(project.column("metric"), ["12", "13"]);
    assert_eq!(project.sh("grep -l 'my note' tmp/* | grep -c archived"), "1");

    project.upslope(&["run", "--log", "eval.sh"]).exits(2).says("git tracks eval.sh");
    project.sh("mkfifo pipe");
    project.upslope(&["run", "--log", "pipe"]).exits(2).says("not a plain file");
}

#[test]
fn a_moved_repository_goes_on() {
    let mut project = Project::proposing(&["12", "13"], "");
    project.upslope(&["run", "--cycles", "1"]).exits(0);
    project.sh("mv \"$PWD\" ../moved");
    project.folder = project.root.with_file_name("moved");
    project.upslope(&["run", "--cycles", "2"]).exits(0);
    assert_eq!(project.column("metric"), ["12", "13"]);
}

#[test]
fn of_two_climbs_that_start_together_with_one_log_one_is_refused() {
    let project = Project::new();
    project.agent("while [ ! -e \"$OUT/go\" ]; do sleep 0.05; done; echo 11 > value.txt");
    project.plan("cycles: 1");
    let mut climbs =
        ["one", "other"].map(|name| project.spawn(&["run", "plan.md", "--name", name]));
    let has_ended = |climb: &mut crate::support::Running| climb.child.try_wait().unwrap().is_some();
    crate::support::wait_until("one gives way", || climbs.iter_mut().any(has_ended));
    project.script("go", "");
    let mut ends = climbs.map(|climb| climb.finish());
    ends.sort_by_key(|end| end.code);
    let [first, second] = ends;
    first.exits(0);
    second.exits(1).says("already running with this log");
    assert_eq!(project.column("status"), ["keep"]);
}
