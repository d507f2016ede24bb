//! Time-outs, kills and lost links leave nothing running on a host, and blame no candidate.

use std::fs;

use rustix::process::Signal;

use crate::hosts::Host;
use crate::support::{Project, Running, wait_until};
use crate::{add_options, on_a_host, plan};

/// The first run of 12 hangs, with a child that has left its session and one that ignores SIGTERM.
const HANGS_ONCE: &str = r#"[ ! -e left ]; touch left
if [ $v = 12 ] && mkdir ~/hung; then
    setsid sleep 1001 & env -i sh -c 'trap "" TERM; exec sleep 1002' & sleep 1003
fi"#;
const IMPATIENT: &str = "-o ServerAliveInterval=1 -o ServerAliveCountMax=3 -o ConnectTimeout=3";

fn hanging(lines: &str) -> (Project, Host, Running) {
    let (project, host) = on_a_host(&["12"], HANGS_ONCE, &format!("probe: false\n{lines}"));
    add_options(&project, IMPATIENT);
    let climb = project.spawn(&["run"]);
    wait_until("the run hangs", || host.running("sleep 100").len() == 3);
    (project, host, climb)
}

#[track_caller]
fn is_left_idle(host: &Host) {
    wait_until("nothing runs on the host", || host.processes().is_empty());
}

#[test]
#[ignore = "needs sshd; see .ci/ssh"]
fn a_time_out_ends_the_whole_run_before_the_next() {
    let hangs = HANGS_ONCE.replace(" && mkdir ~/hung", "");
    let eval = format!("[ -z \"$(pgrep -f '^sleep 100')\" ]\n{hangs}\nsetsid sleep 1004 &");
    let (project, host) = on_a_host(&["12", "13"], &eval, "timeout: 3s\nprobe: false\nagents: 1");
    project.run();
    assert_eq!(project.column("status"), ["timeout", "keep"]);
    is_left_idle(&host);
}

#[test]
#[ignore = "needs sshd; see .ci/ssh"]
fn kill_ends_the_run_before_upslope_ends() {
    let (project, host, climb) = hanging("");
    project.upslope(&["kill"]).exits(0);
    climb.finish();
    assert_eq!(host.running("sleep 100"), [0; 0]);
    is_left_idle(&host);
}

#[test]
#[ignore = "needs sshd; see .ci/ssh"]
fn a_killed_upslope_leaves_nothing_and_the_same_command_goes_on() {
    let (project, host, climb) = hanging("");
    climb.signal(Signal::KILL);
    is_left_idle(&host);
    project.run();
    assert_eq!(project.column("status"), ["keep"]);
}

#[test]
#[ignore = "needs sshd; see .ci/ssh"]
fn a_cut_link_is_a_wait_and_the_host_ends_the_run_by_itself() {
    let (project, host, climb) = hanging("");
    host.cut_link();
    wait_until("only sshd is left", || host.processes().len() == host.running("sshd").len());
    wait_until("status says why", || {
        project.upslope(&["status"]).text.contains("the link to box is lost")
    });
    host.mend_link();
    climb.finish().exits(0).says("Waiting, since the link to box is lost").says("box is back");
    assert_eq!(project.column("status"), ["keep"]);
}

#[test]
#[ignore = "needs sshd; see .ci/ssh"]
fn whatever_is_killed_on_the_host_the_run_is_repeated() {
    // The connection; then upslope's shells, so that only the next link can end the run.
    for victim in ["sshd: root", "sh -c eval"] {
        let (project, host, climb) = hanging("");
        host.kill(victim);
        climb.finish().exits(0);
        assert_eq!(project.column("status"), ["keep"]);
        is_left_idle(&host);
    }
}

#[test]
#[ignore = "needs sshd; see .ci/ssh"]
fn a_host_that_comes_back_empty_is_set_up_again() {
    let (project, mut host, climb) =
        hanging("setup: touch ~/installed\nguard: test -e ~/installed");
    host.halt();
    fs::remove_dir_all(host.home.join(".cache")).unwrap();
    fs::remove_file(host.home.join("installed")).unwrap();
    host.boot();
    climb.finish().exits(0);
    assert_eq!(project.column("status"), ["keep"]);
}

#[test]
#[ignore = "needs sshd; see .ci/ssh"]
fn stop_ends_the_wait_for_a_host() {
    let (project, mut host, climb) = hanging("");
    host.halt();
    wait_until("it waits", || project.upslope(&["status"]).text.contains("is lost"));
    project.upslope(&["stop"]).exits(0);
    climb.finish().exits(0);
    assert_eq!(project.column("status"), [""; 0]);
    project
        .upslope(&["clean"])
        .exits(1)
        .says("cannot use the host box")
        .says("~/.cache/upslope/ssh/");
}

#[test]
#[ignore = "needs sshd; see .ci/ssh"]
fn the_other_hosts_go_on_and_finish_the_lost_hosts_cycle() {
    let project = Project::proposing(&["12", "9", "8", "7"], "");
    let [mut lost, other] = ["lost", "other"].map(|name| Host::start(&project, name));
    other.write("hung", "");
    plan(&project, &[&lost, &other], 4, HANGS_ONCE, "probe: false\nguard: test -e left");
    let climb = project.spawn(&["run"]);
    wait_until("the run hangs", || lost.running("sleep 100").len() == 3);
    lost.halt();
    climb.finish().exits(0).says("Moving a run to other");
    let mut statuses = project.column("status");
    statuses.sort();
    assert_eq!(statuses, ["discard", "discard", "discard", "keep"]);
}

#[test]
#[ignore = "needs sshd; see .ci/ssh"]
fn a_candidate_that_fills_the_hosts_disk_is_a_crash() {
    let eval =
        r#"[ $v != 12 ] || cat /dev/zero > junk; [ $v != 13 ] || cat /dev/zero > "$TMPDIR/junk""#;
    let (project, mut host) = on_a_host(&["12", "13", "11"], eval, "probe: false\nagents: 1");
    host.shrink_disk("4m");
    project.run();
    assert_eq!(project.column("status"), ["crash", "crash", "keep"]);
}
