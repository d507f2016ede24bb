use std::path::Path;
use std::time::Duration;

use rustix::process::{Pid, Signal};
use tokio_util::sync::CancellationToken;
use upslope::process::{self, Captured, Job};

pub const AMPLE: Duration = Duration::from_secs(120);

pub fn shell(command: &str, cwd: &Path) -> Job {
    process::set_binary(env!("CARGO_BIN_EXE_upslope"));
    Job::shell(command, cwd, AMPLE)
}

pub async fn capture(job: Job) -> Captured {
    process::capture(job, &CancellationToken::new()).await.unwrap()
}

pub async fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = std::time::Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(std::time::Instant::now() < deadline, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// The ids that scripts have appended to the file `pids`.
pub fn pids(folder: &Path) -> Vec<Pid> {
    let text = std::fs::read_to_string(folder.join("pids")).unwrap_or_default();
    text.lines().map(|line| Pid::from_raw(line.parse().unwrap()).unwrap()).collect()
}

/// A zombie is not running, and in a container nobody may ever collect it.
pub fn running(folder: &Path) -> usize {
    let runs = |pid: &&Pid| {
        let mut ps = std::process::Command::new("ps");
        let state = ps.args(["-o", "stat=", "-p", &pid.as_raw_pid().to_string()]).output().unwrap();
        state.stdout.trim_ascii().first().is_some_and(|&state| state != b'Z')
    };
    pids(folder).iter().filter(runs).count()
}

pub fn signal(pid: Pid, signal: Signal) {
    rustix::process::kill_process(pid, signal).unwrap();
}

/// Starts three processes that try to stay, and waits until each has recorded its id. On Linux
/// one of them is an orphan in a session of its own.
pub fn stubborn(detached: bool) -> String {
    let setsid = if detached && cfg!(target_os = "linux") { "setsid" } else { "" };
    format!(
        r#"touch pids
        sh -c 'echo $$ >> pids; exec sleep 300' &
        sh -c 'trap "" TERM; echo $$ >> pids; exec sleep 300' &
        ({setsid} sh -c 'trap "" TERM; echo $$ >> pids; exec sleep 300' &)
        until [ $(wc -l < pids) -ge 3 ]; do sleep 0.02; done
        "#
    )
}

pub async fn need_sandbox() {
    process::set_binary(env!("CARGO_BIN_EXE_upslope"));
    assert_eq!(process::sandbox_works().await, Ok(process::Sandbox::Bubblewrap));
}
