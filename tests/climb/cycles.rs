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
    assert_eq!(project.column("runs"), ["2", "1", "1", "0", "1", "2"]);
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
