//! `upslope drop`, and a branch that the user moves back.

use crate::support::{Project, wait_until};

/// The score is the sum of three files. Each step is `FILE VALUE`; `wait` holds the agent first.
fn climbing(steps: &[&str], lines: &str) -> Project {
    let project = Project::empty();
    project.write("a.txt", "10\n").write("b.txt", "0\n").write("c.txt", "0\n");
    project
        .write(
            "eval.sh",
            "set -e\na=$(cat a.txt); b=$(cat b.txt); c=$(cat c.txt)\necho score=$((a + b + c))\n",
        )
        .commit();
    project.script("steps", &steps.join("\n"));
    project.agent(
        "set -- $(sed -n \"${UPSLOPE_CYCLE}p\" \"$OUT/steps\")\n\
         while [ -n \"$3\" ] && [ ! -e \"$OUT/go\" ]; do sleep 0.05; done\n\
         echo $2 > $1.txt; echo \"set $1 to $2\"",
    );
    project.plan(&format!("file: a.txt, b.txt, c.txt\ncycles: {}\n{lines}", steps.len()));
    project
}

fn files(project: &Project) -> [String; 3] {
    ["a.txt", "b.txt", "c.txt"].map(|name| project.best(name))
}

#[test]
fn later_keeps_are_carried_over_and_one_that_no_longer_applies_is_named() {
    let project = climbing(&["a 12", "b 500", "c 7", "b 600", "a 20"], "");
    project.upslope(&["run", "--cycles", "4"]).exits(0);
    let dropped = project.upslope(&["drop", "2", "it skips the work"]).exits(0);
    dropped.says("cycle 4, \"set b to 600\", is no longer a keep").says("now cycle 3, at 19");

    assert_eq!(files(&project), ["12", "0", "7"]);
    assert_eq!(project.column("status"), ["keep", "rejected", "keep", "discard"]);
    assert_eq!(project.column("reason")[1], "dropped: it skips the work");
    assert_eq!(project.column("parent")[..3], ["0", "1", "1"]);
    assert_eq!(project.column("confirmed_best")[2], "19");
    assert_eq!(project.outcome("ls", &["tmp"]).stdout, "optimize_results.tsv\n");

    project.upslope(&["run", "--cycles", "5"]).exits(0);
    assert!(project.noted("propose-5.txt").contains("it skips the work"));
    assert_eq!(files(&project), ["20", "0", "7"]);
    project.git(&["config", "user.name", "test"]);
    project.git(&["config", "user.email", "test@example.com"]);
    project.upslope(&["apply"]).exits(0);
    assert_eq!(project.outcome("sh", &["eval.sh"]).stdout, "score=27\n");
    project.upslope(&["drop", "2"]).exits(2).says("the keeps are cycles 1, 3, 5");
}

#[test]
fn a_running_climb_drops_a_keep_and_the_change_under_way_does_not_bring_it_back() {
    let project = climbing(&["b 500", "c 7", "a 12 wait"], "");
    let climb = project.spawn(&["run"]);
    wait_until("the third agent works", || !project.noted("propose-3.txt").is_empty());
    project.upslope(&["drop", "1"]).exits(0).says("1 later keep");
    project.script("go", "");
    climb.finish().exits(0);
    assert_eq!(files(&project), ["12", "0", "7"]);
    assert_eq!(project.column("status"), ["rejected", "keep", "keep"]);
}

#[test]
fn apply_names_a_dropped_keep_that_it_has_brought_and_brings_no_keep_twice() {
    let project = climbing(&["b 500", "c 7", "a 12"], "");
    project.git(&["config", "user.name", "test"]);
    project.git(&["config", "user.email", "test@example.com"]);
    project.upslope(&["run", "--cycles", "2"]).exits(0);
    project.upslope(&["apply"]).exits(0).says("Added 2 commits");
    project.upslope(&["drop", "1"]).exits(0);
    project.upslope(&["run", "--cycles", "3"]).exits(0);
    project.upslope(&["apply"]).exits(0).says("Added 1 commit").says("dropped");
}

#[test]
fn a_branch_that_was_moved_back_stays_there() {
    let project = climbing(&["a 12", "b 500", "c 7"], "");
    project.upslope(&["run", "--cycles", "2"]).exits(0);
    project.git(&["branch", "--force", "upslope/score", "upslope/score~1"]);
    for command in [&["run", "--cycles", "3"][..], &["run", "--cycles", "3"], &["apply"]] {
        project.upslope(command).exits(3).says("upslope drop 2");
        assert_eq!(files(&project), ["12", "0", "0"]);
    }
    project.upslope(&["drop", "2"]).exits(0);
    project.upslope(&["run", "--cycles", "3"]).exits(0);
    assert_eq!(files(&project), ["12", "0", "7"]);
}

#[test]
fn the_remote_loses_a_dropped_keep_too() {
    let project = climbing(&["b 500", "c 7"], "push: origin");
    let remote = project.out.join("remote.git").display().to_string();
    project.git(&["init", "--quiet", "--bare", &remote]);
    project.git(&["remote", "add", "origin", &remote]);
    project.run();
    project.upslope(&["drop", "1"]).exits(0);
    let pushed =
        |name: &str| project.git(&["-C", &remote, "show", &format!("upslope/score:{name}")]);
    assert_eq!([pushed("b.txt"), pushed("c.txt")], ["0", "7"]);
}
