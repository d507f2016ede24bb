//! What `doctor` says of a host, and what stops a start.

use std::fs;

use crate::hosts::Host;
use crate::support::Project;
use crate::{add_options, on_a_host};

#[test]
#[ignore = "needs sshd; see .ci/ssh"]
fn doctor_tries_a_host_behind_a_jump_host_and_leaves_nothing() {
    let (project, host) = on_a_host(&["11"], "mine", "");
    let _gate = Host::start(&project, "gate");
    add_options(&project, "-J gate");
    project.upslope(&["doctor"]).exits(1).says("mine: not found").says("it ran on box");

    host.write(".profile", "echo Welcome; PATH=~/tools:$PATH");
    host.write("tools/mine", "#!/bin/sh\n");
    project.upslope(&["doctor"]).exits(0).says("box: Linux").says("not confined");
    assert_eq!(host.copies().len(), 0);
}

#[test]
#[ignore = "needs sshd; see .ci/ssh"]
fn an_unknown_or_changed_key_or_a_prompt_stops_the_start_with_the_fix() {
    let (project, host) = on_a_host(&["11"], "touch ~/ran", "");
    let (file, known) = (project.out.join("known-box"), project.noted("known-box"));
    fs::write(&file, "").unwrap();
    project.upslope(&["run"]).exits(2).says("accept the host's key if its fingerprint is right");
    assert_eq!(project.noted("known-box"), "");

    let address = known.split(' ').next().unwrap();
    fs::write(&file, format!("{address} {}", project.noted("key-box.pub"))).unwrap();
    project.upslope(&["doctor"]).exits(2).says("why the host's key has changed");

    fs::write(&file, known).unwrap();
    fs::remove_file(project.out.join("key-box")).unwrap();
    add_options(&project, "-o BatchMode=no");
    project.upslope(&["run"]).exits(2).says("Permission denied").says("ssh-copy-id");
    assert!(!host.home.join("ran").exists());
}

#[test]
fn a_line_that_cannot_work_is_refused() {
    let project = Project::new();
    let refusals = [
        ("runner: ssh", "names no host"),
        ("runner: ssh -p 22", "names no host"),
        ("runner: ssh box -p 22", "options come before the hosts"),
        ("runner: ssh -- -oProxyCommand=false", "options come before the hosts"),
        ("runner: ssh box box", "box twice"),
        ("runner: ssh -4N box", "-N"),
        ("runner: ssh box\nin_place: true", "`in_place`"),
        ("runner: ssh box\nshare: data/*", "glob"),
    ];
    for (lines, words) in refusals {
        project.plan(lines).upslope(&["run"]).exits(2).says(words);
    }
}
