//! The loop: what is kept, what is logged, and what the agent is told.

use crate::support::Project;

#[test]
fn gains_are_committed_and_everything_else_is_logged() {
    let project = Project::proposing(&["12", "11", "12.0", "12", "nan", "15"], "");
    let before = project.users_work();
    project.run().says("upslope apply");

    assert_eq!(
        project.column("status"),
        ["keep", "discard", "discard", "no-change", "crash", "keep"]
    );
    assert_eq!(project.column("metric"), ["12", "11", "12", "", "", "15"]);
    assert_eq!(project.column("cycle"), ["1", "2", "3", "4", "5", "6"]);
    let runs: Vec<u32> = project.column("runs").iter().map(|runs| runs.parse().unwrap()).collect();
    assert!(matches!(runs[..], [3..=9, 1..=2, 1..=2, 0, 3, 3..=9]), "{runs:?}");
    assert_eq!(project.column("reason")[2], "tie");
    assert_eq!(project.rows()[0]["status"], "baseline");
    assert_eq!(project.git(&["log", "--format=%s", "upslope/score"]), "set 15\nset 12\nstart");
    assert_eq!(project.users_work(), before);

    project.git(&["gc", "--quiet", "--prune=now"]);
    let discarded = &project.column("commit")[1];
    assert_eq!(project.git(&["show", &format!("{discarded}:value.txt")]), "11");
    let status = project.status();
    assert_eq!((&status["state"], &status["cycle"]), (&"finished".into(), &6.into()));
    assert_eq!((&status["best"], &status["branch"]), (&15.0.into(), &"upslope/score".into()));
}

#[test]
fn lower_is_better_and_a_changed_unit_is_converted_or_refused() {
    let project = Project::proposing(&["2 s", "0.5 s", "3 MB", "400 ms"], "direction: lower");
    project.write("value.txt", "900 ms\n").commit().run();
    assert_eq!(project.column("status"), ["discard", "keep", "crash", "keep"]);
    assert_eq!(project.column("metric"), ["2000", "500", "", "400"]);
    assert!(project.column("reason")[2].starts_with("unit changed"));
}

#[test]
fn a_failing_exit_is_a_crash_and_a_hang_is_a_timeout_whatever_they_printed() {
    let project = Project::proposing(&["fail", "hang", "inf", "11"], "timeout: 3s");
    let eval = "value=$(cat value.txt)\ncase $value in\n\
                fail) echo score=99; echo 'the last words' >&2; exit 1;;\n\
                hang) echo score=99; sleep 600;;\n\
                [0-9i]*) echo score=$value >&2;;\n*) exit 1;;\nesac\n";
    project.write("eval.sh", eval).commit().run();
    assert_eq!(project.column("status"), ["crash", "timeout", "crash", "keep"]);
    assert_eq!(project.column("metric"), ["", "", "", "11"]);
    assert!(project.noted("propose-2.txt").contains("the last words"));
}

#[test]
fn a_baseline_with_no_value_stops_the_start_and_leaves_nothing() {
    let project = Project::proposing(&["11"], "metric: scor");
    let before = project.users_work();
    project.upslope(&["run"]).exits(1).says("score").says("fix:");
    assert_eq!(project.git(&["branch", "--list", "upslope*"]), "");
    assert_eq!((project.rows().len(), project.users_work()), (0, before));
    assert_eq!(project.noted("propose-1.txt"), "");

    project.write("value.txt", "nan\n").plan("cycles: 1");
    project.upslope(&["run"]).exits(1).says("nan");
    project.write("value.txt", "10\n").run();
    assert_eq!(project.column("status"), ["keep"]);
}

#[test]
fn a_flag_outlives_a_restart_until_its_line_is_edited() {
    let project = Project::proposing(&["11", "12", "13", "14"], "");
    project.upslope(&["run", "--cycles", "1"]).exits(0);
    project.run().says("Keeping --cycles");
    assert_eq!(project.column("metric"), ["11"]);
    project.plan("cycles: 3").run();
    assert_eq!(project.column("metric"), ["11", "12", "13"]);
    project.upslope(&["run", "--min-gain", "100"]).exits(0);
    project.upslope(&["run", "--fresh"]).exits(0);
    assert_eq!(project.column("status"), ["keep"; 3]);
}

#[test]
fn a_log_that_cannot_be_written_is_refused_with_the_key_to_set() {
    let project = Project::proposing(&["11"], "");
    project.upslope(&["run", "--log", "plan.md"]).exits(2).says("`log`");
    project.write("tmp", "a file").upslope(&["run"]).exits(2).says("`log:`");
}

#[test]
fn doctor_measures_and_changes_nothing() {
    let project = Project::proposing(&["11"], "guard: true");
    let before = project.users_work();
    project.upslope(&["doctor"]).exits(0).says("score=10").says("any gain").says("passes guard");
    assert_eq!((project.users_work(), project.noted("propose-1.txt")), (before, String::new()));
    assert_eq!(project.git(&["for-each-ref", "--format=%(refname)"]), "refs/heads/main");
    project.plan("guard: false").upslope(&["doctor"]).exits(1).says("`guard` fails");
}
