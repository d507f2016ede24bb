//! What becomes of a job when the process that runs it is killed, stopped or upgraded.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal};
use tempfile::tempdir;
use upslope::process::{self, Job};

use crate::support::{capture, pids, running, shell, signal, stubborn, until};

#[tokio::test]
#[ignore = "not a test: the process that the tests beside it start and signal"]
async fn owner() {
    let Ok(script) = std::env::var("OWNED_SCRIPT") else { return };
    let seconds = std::env::var("OWNED_SECONDS").unwrap().parse().unwrap();
    process::wait_for_leftovers(Path::new("presence")).await.unwrap();
    let job = Job { time_box: Duration::from_secs(seconds), ..shell(&script, Path::new(".")) };
    let ran = capture(job).await;
    std::fs::write("result", format!("{}: {}", ran.finished.end, ran.out)).unwrap();
}

fn start(script: &str, seconds: u64, dir: &Path) -> Child {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--ignored", "--exact", "owner::owner"]).current_dir(dir).process_group(0);
    command.env("OWNED_SCRIPT", script).env("OWNED_SECONDS", seconds.to_string());
    command.env("GIT_DIR", "/elsewhere").stdout(Stdio::null()).spawn().unwrap()
}

fn result(mut owner: Child, dir: &Path) -> String {
    assert!(owner.wait().unwrap().success());
    std::fs::read_to_string(dir.join("result")).unwrap()
}

#[tokio::test]
async fn a_successor_waits_out_the_tree_of_a_killed_owner() {
    let dir = tempdir().unwrap();
    let mut owner = start(&(stubborn(true) + "wait"), 120, dir.path());
    until("the tree is up", || running(dir.path()) == 3).await;
    rustix::process::kill_process_group(Pid::from_child(&owner), Signal::KILL).unwrap();
    owner.wait().unwrap();

    let census = "for pid in $(cat pids); do ps -o stat= -p $pid | grep -v Z; done; echo none";
    assert_eq!(result(start(census, 120, dir.path()), dir.path()), "exit status 0: none\n");
}

#[test]
fn git_locations_are_not_inherited() {
    let dir = tempdir().unwrap();
    let owner = start("echo ${GIT_DIR-unset}", 120, dir.path());
    assert_eq!(result(owner, dir.path()), "exit status 0: unset\n");
}

#[tokio::test]
async fn time_spent_stopped_is_not_counted() {
    // A script that stops "upslope and its job" may well miss the keeper between them.
    let keeper_too = if cfg!(target_os = "linux") { &[true, false][..] } else { &[true] };
    for &keeper_too in keeper_too {
        let dir = tempdir().unwrap();
        let script = r"printf '%s\n' $$ $PPID > pids; until [ -e go ]; do sleep 0.02; done";
        let owner = start(script, 4, dir.path());
        until("the job is up", || pids(dir.path()).len() == 2).await;
        let mut stopped = pids(dir.path());
        stopped.truncate(if keeper_too { 2 } else { 1 });
        stopped.push(Pid::from_child(&owner));

        stopped.iter().for_each(|&pid| signal(pid, Signal::STOP));
        tokio::time::sleep(Duration::from_secs(5)).await;
        stopped.iter().for_each(|&pid| signal(pid, Signal::CONT));
        tokio::time::sleep(Duration::from_millis(200)).await;
        std::fs::write(dir.path().join("go"), "").unwrap();
        assert_eq!(result(owner, dir.path()), "exit status 0: ");
    }
}
