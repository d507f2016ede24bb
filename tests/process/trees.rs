//! However a job ends, nothing of it stays.

use std::time::Duration;

use tempfile::tempdir;
use tokio_util::sync::CancellationToken;
use upslope::process::{self, Confinement, End, Job, Polite, Sandbox};

use crate::sandboxes::has_landlock;
use crate::support::{capture, pids, running, shell, stubborn, until};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Mode {
    Plain,
    Groups,
    Confined(Sandbox),
}

async fn modes() -> Vec<Mode> {
    // The tests in `confinement` fail where bubblewrap is expected and does not work.
    process::set_binary(env!("CARGO_BIN_EXE_upslope"));
    let confined = process::sandbox_works().await.ok().map(Mode::Confined);
    let landlock = has_landlock().then_some(Mode::Confined(Sandbox::Landlock));
    [Mode::Plain, Mode::Groups].into_iter().chain(confined).chain(landlock).collect()
}

fn in_mode(mode: Mode, job: Job) -> Job {
    match mode {
        Mode::Plain => job,
        Mode::Groups => job.env(process::GROUPS_ONLY, "1"),
        Mode::Confined(sandbox) => {
            Job { confinement: Some(Confinement::new(sandbox, Vec::new())), ..job }
        }
    }
}

fn tree(mode: Mode, then: &str, dir: &std::path::Path) -> Job {
    in_mode(mode, shell(&(stubborn(mode != Mode::Groups) + then), dir))
}

#[tokio::test]
async fn after_a_normal_exit() {
    for mode in modes().await {
        let dir = tempdir().unwrap();
        let ran = capture(tree(mode, "echo done", dir.path())).await;
        assert_eq!((ran.finished.end, ran.out.as_str()), (End::Exited(0), "done\n"), "{mode:?}");
        assert_eq!((pids(dir.path()).len(), running(dir.path())), (3, 0), "{mode:?}");
    }
}

#[tokio::test]
async fn after_a_time_out() {
    for mode in modes().await {
        let dir = tempdir().unwrap();
        let time_box = Duration::from_secs(3);
        let ran = capture(Job { time_box, ..tree(mode, "wait", dir.path()) }).await;
        assert_eq!(ran.finished.end, End::TimedOut, "{mode:?}");
        assert!(ran.finished.elapsed >= time_box);
        assert_eq!((pids(dir.path()).len(), running(dir.path())), (3, 0), "{mode:?}");
    }
}

#[tokio::test]
async fn after_the_future_is_dropped() {
    for mode in modes().await {
        let dir = tempdir().unwrap();
        tokio::select! {
            ran = capture(tree(mode, "wait", dir.path())) => panic!("{ran:?}"),
            () = until("the tree is up", || running(dir.path()) == 3) => {}
        }
        until("the tree is gone", || running(dir.path()) == 0).await;
    }
}

#[tokio::test]
async fn a_cancelled_job_is_asked_first_and_heard() {
    for mode in modes().await {
        for (polite, name) in [(Polite::Term, "TERM"), (Polite::Int, "INT")] {
            let dir = tempdir().unwrap();
            let script = format!(
                "trap 'echo got {name}; exit 0' {name}; echo up; while :; do sleep 0.05; done"
            );
            let job = Job { polite, ..in_mode(mode, shell(&script, dir.path())) };
            let (cancel, mut said) = (CancellationToken::new(), Vec::new());
            let mut sink = |_, bytes: &[u8]| {
                said.extend_from_slice(bytes);
                cancel.cancel();
            };
            let finished = process::run(job, &cancel, &mut sink).await.unwrap();
            assert_eq!(finished.end, End::Cancelled);
            let said = String::from_utf8(said).unwrap();
            assert!(said.contains(&format!("got {name}\n")), "{mode:?}: {said}");
        }
    }
}

#[tokio::test]
async fn a_killed_keeper_still_costs_the_job_its_group() {
    let dir = tempdir().unwrap();
    let ran = capture(tree(Mode::Groups, "kill -9 $PPID; wait", dir.path())).await;
    assert_eq!(ran.finished.end, End::Signalled(9));
    until("the tree is gone", || running(dir.path()) == 0).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn with_groups_alone_an_escaped_process_cannot_hang_the_run() {
    let dir = tempdir().unwrap();
    let job = shell(&(stubborn(true) + "echo done"), dir.path());
    assert_eq!(capture(in_mode(Mode::Groups, job)).await.out, "done\n");
    until("only the escaped one is left", || running(dir.path()) == 1).await;
    for pid in pids(dir.path()) {
        if rustix::process::getsid(Some(pid)) == Ok(pid) {
            crate::support::signal(pid, rustix::process::Signal::KILL);
        }
    }
}
