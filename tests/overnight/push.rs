//! `push`, with a bare remote and a second clone to steer from.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::scripts::{Scripted, has, lacks, project, with_library};
use crate::support::{Project, wait_until};

fn with_remote(agent: &str, lines: &str) -> Project {
    let project = project(agent, &format!("push: origin\nagents: 1\n{lines}"));
    project.add_prose("Try tiling.");
    let remote = project.out.join("remote.git").display().to_string();
    project.commit().git(&["clone", "--quiet", "--bare", ".", &remote]);
    project.git(&["remote", "add", "origin", &remote]);
    project
}

fn on_remote(project: &Project, path: &str) -> String {
    let remote = project.out.join("remote.git").display().to_string();
    project.outcome("git", &["-C", &remote, "show", &format!("upslope/score:{path}")]).stdout
}

/// Runs `edit` in a new clone of the remote's `branch`, and pushes the result.
fn edit_remote(project: &Project, branch: &str, edit: &str) {
    let script = format!(
        "set -e; cd \"$(mktemp -d \"$OUT/clone.XXXXXX\")\"; git clone -q -b {branch} ../remote.git .
         {edit}
         git -c user.name=test -c user.email=test@example.com commit -qam steer; git push -q"
    );
    project.outcome("sh", &["-c", &script]).exits(0);
}

#[test]
fn keeps_go_out_and_prose_comes_back_from_either_branch_but_never_a_command() {
    let project = with_remote("hold call-$UPSLOPE_CYCLE; gain", "cycles: 4");
    let before = project.users_work();
    let running = project.spawn(&["run"]);
    project.release("call-1");
    project.held("call-2");
    wait_until("the keep is pushed", || on_remote(&project, "value.txt") == "11\n");
    let keys = r"s|^eval: .*|eval: touch $OUT/ran|; s|^cycles: 4|notify: touch $OUT/ran|";
    edit_remote(&project, "main", &format!("sed -i.old 's/tiling/packing/; {keys}' plan.md"));
    project.release("call-2");
    project.held("call-3");
    has(&project.noted("propose-3.txt"), &["Try packing."]);
    lacks(&project.noted("propose-3.txt"), &["Try tiling.", "$OUT/ran"]);

    wait_until("the keep is pushed", || on_remote(&project, "value.txt") == "12\n");
    let edit = "sed -i.old 's/tiling/fusing/' plan.md; echo 'touch $OUT/ran' >> eval.sh";
    edit_remote(&project, "upslope/score", edit);
    project.release("call-3");
    project.release("call-4");
    running.finish().exits(0);
    has(&project.noted("propose-4.txt"), &["Try fusing."]);
    assert_eq!(on_remote(&project, "value.txt"), "14\n");
    has(&on_remote(&project, "plan.md"), &["Try fusing."]);
    lacks(&(project.best("eval.sh") + &project.best("plan.md")), &["touch", "fusing"]);
    assert!(!project.out.join("ran").exists());
    assert_eq!(project.users_work(), before);

    // The latest edit wins, whatever restarts come between.
    for (cycle, prose) in [(5, "Try fusing."), (6, "Try caching."), (7, "Try caching.")] {
        project.release(&format!("call-{cycle}"));
        project.upslope(&["run", "--cycles", &cycle.to_string()]).exits(0);
        has(&project.noted(&format!("propose-{cycle}.txt")), &[prose]);
        project.write("plan.md", &project.read("plan.md").replace("tiling", "caching"));
    }
}

#[test]
fn a_failed_push_is_retried_and_a_lost_remote_stops_nothing() {
    let project = with_remote("[ $UPSLOPE_CYCLE = 2 ] && hold call; gain", "cycles: 2");
    let hook = project.out.join("remote.git/hooks/pre-receive");
    fs::create_dir_all(hook.parent().unwrap()).unwrap();
    let refuses = with_library("[ $(tick push) -gt 2 ] || { echo 'down for repairs'; exit 1; }");
    fs::write(&hook, format!("#!/bin/sh\n{refuses}\n")).unwrap();
    fs::set_permissions(&hook, fs::Permissions::from_mode(0o755)).unwrap();
    let running = project.spawn(&["run"]);
    wait_until("the keep is pushed", || on_remote(&project, "value.txt") == "11\n");
    let (remote, away) = (project.out.join("remote.git"), project.out.join("away"));
    fs::rename(&remote, &away).unwrap();
    project.release("call");
    running.finish().exits(1).says("down for repairs").says("git push origin upslope/score");
    assert_eq!(project.column("status"), ["keep", "keep"]);

    fs::rename(&away, &remote).unwrap();
    project.run();
    assert_eq!(on_remote(&project, "value.txt"), "12\n");
}

#[test]
fn uncommitted_edits_are_never_published() {
    let project = with_remote("gain", "cycles: 1");
    project.upslope(&["run", "--push", "orgin"]).exits(2).says("the remotes are: origin");
    project.write("value.txt", "9\n");
    project.upslope(&["run"]).exits(2).says("uncommitted edits");

    project.plan("cycles: 1").run();
    project.upslope(&["run", "--push", "origin"]).exits(2).says("uncommitted edits");
    assert_eq!(on_remote(&project, "value.txt"), "");
}
