//! What goes into a job and what comes out.

use std::os::unix::ffi::OsStringExt;

use tempfile::tempdir;
use tokio_util::sync::CancellationToken;
use upslope::process::{self, End, Job, Tail};

use crate::support::{AMPLE, capture, shell};

#[tokio::test]
async fn streams_and_status_come_back() {
    let dir = tempdir().unwrap();
    let mut job = shell("echo 1; echo 2 >&2; echo 3 > /dev/stdout; exit 3", dir.path());
    let ran = capture(job.clone()).await;
    assert_eq!((ran.out.as_str(), ran.err.as_str()), ("1\n3\n", "2\n"));
    assert_eq!(ran.finished.end.to_string(), "exit status 3");

    job.merge_streams = true;
    let ran = capture(job).await;
    assert_eq!((ran.out.as_str(), ran.err.as_str()), ("1\n2\n3\n", ""));

    let ran = capture(shell("ulimit -c 0; kill -SEGV $$", dir.path())).await;
    assert_eq!(ran.finished.end.to_string(), "killed by SIGSEGV");
}

#[tokio::test]
async fn input_arrives_whole_and_may_be_ignored() {
    let dir = tempdir().unwrap();
    for (command, said) in [("wc -c", "3000000"), ("echo deaf", "deaf")] {
        let job = Job { stdin: vec![b'x'; 3_000_000], ..shell(command, dir.path()) };
        assert_eq!(capture(job).await.out.trim(), said);
    }
    assert_eq!(capture(shell("wc -c", dir.path())).await.out.trim(), "0");
}

#[tokio::test]
async fn environment_folder_and_arguments_are_the_jobs_own() {
    let dir = tempdir().unwrap();
    let job = shell("echo $GIVEN ${CARGO_MANIFEST_DIR-gone}", dir.path());
    let ran = capture(job.env("GIVEN", "yes").env_remove("CARGO_MANIFEST_DIR")).await;
    assert_eq!(ran.out, "yes gone\n");

    let ran = capture(Job::program("printenv", ["PWD"], dir.path(), AMPLE)).await;
    assert_eq!(ran.out.trim(), dir.path().to_str().unwrap());

    let mut job = shell(r#"printf %s "$0" | od -An -tx1 | tr -d ' '"#, dir.path());
    job.args.push(std::ffi::OsString::from_vec(vec![0xff, b'\n', b'$']));
    assert_eq!(capture(job).await.out.trim(), "ff0a24");
}

#[tokio::test]
async fn a_missing_program_or_folder_is_named() {
    let dir = tempdir().unwrap();
    let cancel = CancellationToken::new();
    let job = shell("true", &dir.path().join("absent"));
    assert!(process::capture(job, &cancel).await.unwrap_err().cause.contains("absent"));
    let job = Job::program("no-such-tool", [""; 0], dir.path(), AMPLE);
    assert!(process::capture(job, &cancel).await.unwrap_err().cause.contains("no-such-tool"));
}

#[tokio::test]
async fn a_pipeline_fails_with_its_program_but_not_with_its_pipe() {
    let dir = tempdir().unwrap();
    for (command, status) in [
        ("(echo 1; exit 3) | tee log", 3),
        ("(echo 1; exit 3) 2>&1 | grep 1 | tail -n 1", 3),
        ("(echo 1; exit 3) | sed 's/1/2/' | awk '{print $1}'", 3),
        ("(exit 3) | cat || head -1 absent 2> /dev/null", 1),
        ("yes | head -1", 0),
        ("yes | head -1 && exit 4", 4),
        ("yes | grep -m1 y", 0),
        ("yes | grep -E -om 1 y | cat", 0),
        ("yes | grep -q y", 0),
        ("yes | sed 1q", 0),
        ("yes | sed -n '/y/{p;q;}'", 0),
        ("yes | awk '{print; exit}'", 0),
        ("(trap '' PIPE; while echo y; do :; done; exit 1) | head -1", 0),
        ("echo n | grep -m1 y", 1),
        ("echo 'A=(1 2)' > rc; source ./rc; [[ ${A[1]} == 2 ]]", 0),
    ] {
        let end = capture(shell(command, dir.path())).await.finished.end;
        assert_eq!(end, End::Exited(status), "{command}");
    }
}

#[tokio::test]
async fn a_job_cannot_reach_our_terminal_or_process_group() {
    let dir = tempdir().unwrap();
    let ran = capture(shell("echo $$ > pids; ps -o tty= -p $$; kill -TERM 0", dir.path())).await;
    assert!(ran.out.trim().starts_with('?'), "{}", ran.out);
    assert_eq!(ran.finished.end.to_string(), "killed by SIGTERM");
}

#[tokio::test]
async fn a_flood_is_delivered_in_full() {
    let dir = tempdir().unwrap();
    let job = shell("echo first; head -c 200000000 /dev/zero; printf '\\nlast\\n'", dir.path());
    let (mut total, mut tail) = (0, Tail::new(40));
    let mut sink = |_, bytes: &[u8]| {
        total += bytes.len();
        tail.push(bytes);
    };
    process::run(job, &CancellationToken::new(), &mut sink).await.unwrap();
    assert_eq!(total, 200_000_012);
    assert!(tail.text().starts_with("first\n[…") && tail.text().ends_with("\nlast\n"));
}

#[test]
fn a_tail_is_the_same_however_the_output_was_split() {
    let lines: String = (0..100).map(|n| format!("line {n}\n")).collect();
    let accents = "é".repeat(100);
    for size in [1, 3, 7, 64, 10_000] {
        let text = |all: &str, limit| {
            let mut tail = Tail::new(limit);
            all.as_bytes().chunks(size).for_each(|chunk| tail.push(chunk));
            tail.text()
        };
        assert_eq!(text(&lines, lines.len()), lines);
        assert_eq!(
            text(&lines, 40),
            "line 0\n[… 759 bytes left out …]\nline 97\nline 98\nline 99\n"
        );
        assert_eq!(text(&accents, 12), "é\n[… 190 bytes left out …]\néééé");
        assert_eq!(text("abc", 0), "[… 3 bytes left out …]\n");
    }
}

#[test]
fn a_detached_upslope_appends_to_its_log() {
    process::set_binary(env!("CARGO_BIN_EXE_upslope"));
    let dir = tempdir().unwrap();
    let log = dir.path().join("log");
    std::fs::write(&log, "before\n").unwrap();
    let mut child = process::detach(["--version"], &log).unwrap();
    #[cfg(target_os = "linux")]
    {
        let pid = rustix::process::Pid::from_child(&child);
        assert_eq!(rustix::process::getsid(Some(pid)), Ok(pid));
    }
    assert!(child.wait().unwrap().success());
    assert!(std::fs::read_to_string(log).unwrap().starts_with("before\nupslope "));
}
