//! `stop`, `kill`, `pause`, `resume`, `--detach`, suspension and sleep.

use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::scripts::{Scripted, family, project, with_library};
use crate::support::{EVAL, UPSLOPE, is_alive, wait_until};

#[test]
fn pause_and_stop_let_the_cycle_finish_and_kill_does_not() {
    let project = project("hold call-$(tick call); gain", "cycles: 3\nagents: 1");
    let running = project.spawn(&["run"]);
    project.held("call-1");
    project.upslope(&["pause"]).exits(0);
    assert_eq!(project.status()["state"], "running");
    project.release("call-1");
    let paused = project.reaches("paused");
    // Nothing marks that nothing happens, so give it time to.
    std::thread::sleep(Duration::from_millis(1500));
    assert_eq!((project.status(), project.ticks("call")), (paused, 1));

    project.upslope(&["resume"]).exits(0);
    assert_eq!(project.status()["state"], "running");
    project.held("call-2");
    project.upslope(&["stop"]).exits(0);
    project.release("call-2");
    running.finish().exits(0).says("Stopped");
    assert_eq!(project.column("status"), ["keep", "keep"]);
    project.upslope(&["stop"]).exits(0).says("not running");
    project.upslope(&["pause"]).exits(1).says("upslope run");

    let running = project.spawn(&["run"]);
    let agent = project.held("call-3");
    project.upslope(&["kill"]).exits(0);
    assert!(!is_alive(&agent));
    running.finish().exits(0);
    assert_eq!((&project.status()["state"], project.rows().len()), (&"stopped".into(), 3));
    project.release("call-4");
    project.run();
    assert_eq!(project.column("description"), ["gain 1", "gain 2", "gain 3"]);
}

#[test]
fn a_stop_that_comes_while_the_climb_opens_is_heard() {
    let mut project = project("gain", "cycles: 1");
    project.run();
    project.install("claude", &with_library("[ $1 = --version ] && hold check; echo 1"));
    let running = project.spawn(&["run", "--cycles", "5", "--planner", "claude"]);
    project.held("check");
    project.upslope(&["stop"]).exits(0);
    project.release("check");
    running.finish().exits(0).says("Stopped");
    assert_eq!(project.rows().len(), 2);
}

/// Runs a shell on a new terminal, and closes that terminal once the shell has said `started`.
const TERMINAL: &str = r#"
import os, pty, sys
pid, terminal = pty.fork()
if pid == 0:
    os.execvp("sh", ["sh", "-c", '"$0" run --detach; echo "started $?"; exec cat', sys.argv[1]])
said = b""
while b"started " not in said or not said.endswith(b"\n"):
    said += os.read(terminal, 4096)
os.close(terminal)
os.waitpid(pid, 0)
print(said.decode())
"#;

#[test]
fn a_detached_climb_outlives_its_terminal() {
    let project = project("hold call; gain", "cycles: 2");
    project.outcome("python3", &["-c", TERMINAL, UPSLOPE]).exits(0).says("started 0");
    project.held("call");
    assert_eq!(project.status()["state"], "running");
    project.upslope(&["run", "--detach"]).exits(1).says("already running");
    project.release("call");
    project.reaches("finished");
    assert_eq!(project.column("status"), ["keep", "keep"]);
}

#[test]
fn a_detached_start_that_fails_says_why_at_once_or_in_the_status() {
    let project = project("gain", "budget: $5");
    project.upslope(&["run", "--detach"]).exits(2).says("cannot be enforced");

    project.plan("").write("eval.sh", &with_library("hold eval; echo 'no data set'; exit 1"));
    project.upslope(&["run", "--detach"]).exits(0);
    project.release("eval");
    wait_until("the start fails", || project.upslope(&["status"]).code == Some(1));
    project.upslope(&["status"]).says("could not start").says("no data set");
}

#[test]
fn time_spent_suspended_counts_against_no_time_box_and_no_budget() {
    const BOX: u64 = 8;
    let lines = format!("cycles: 1\nagent_timeout: {BOX}\ntimeout: {BOX}\nbudget: 1h");
    let project = project("hold agent; gain", &lines);
    let slow = with_library("[ \"$(cat value.txt)\" = 11 ] && hold eval\n");
    project.write("eval.sh", &format!("{slow}{EVAL}"));
    let began = std::time::Instant::now();
    let running = project.spawn(&["run"]);
    for stage in ["agent", "eval"] {
        project.held(stage);
        let family = family(running.child.id());
        // A short-lived child may have gone since it was listed.
        let signal = |signal| {
            let reached = |pid: &&i32| kill_process(Pid::from_raw(**pid).unwrap(), signal).is_ok();
            assert!(family.iter().filter(reached).count() >= 3);
        };
        signal(Signal::STOP);
        std::thread::sleep(Duration::from_secs(BOX + 1));
        signal(Signal::CONT);
        // Long enough for a time box that has run out to show.
        std::thread::sleep(Duration::from_millis(500));
        project.release(stage);
    }
    running.finish().exits(0);
    assert_eq!(project.column("status"), ["keep"]);
    assert_eq!(project.events("called").len(), 1);
    let awake = began.elapsed().as_secs_f64() - 2.0 * BOX as f64;
    assert!(project.status()["elapsed"].as_f64().unwrap() < awake);
}

#[test]
fn the_system_is_asked_to_stay_awake_for_as_long_as_the_climb_runs() {
    let mut project = project("hold agent; gain", "cycles: 1");
    project.install("caffeinate", "echo $$ > \"$OUT/awake.held\"; shift 2; exec \"$@\"");
    let running = project.spawn(&["run"]);
    project.held("agent");
    let inhibitor = project.held("awake");
    assert!(is_alive(&inhibitor));
    drop(running);
    wait_until("the system may sleep again", || !is_alive(&inhibitor));
}
