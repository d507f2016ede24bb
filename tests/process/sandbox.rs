//! What a confined job can and cannot do.

use std::fs;
use std::path::Path;

use tempfile::{TempDir, tempdir};
use tokio_util::sync::CancellationToken;
use upslope::error::Kind;
use upslope::process::{self, Confinement, End, Job, PathAccess, Sandbox};

use crate::sandboxes::has_landlock;
use crate::support::{capture, need_sandbox, shell};

fn layout() -> TempDir {
    let dir = tempdir().unwrap();
    for file in ["mine/a", "mine/open/a", "mine/open/eval", "secret/a", "secret/shown/a", "key"] {
        let path = dir.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "original").unwrap();
    }
    std::os::unix::fs::symlink("mine", dir.path().join("link")).unwrap();
    dir
}

fn confined(command: &str, dir: &Path) -> Job {
    fenced_by(Sandbox::Bubblewrap, command, dir)
}

fn fenced_by(sandbox: Sandbox, command: &str, dir: &Path) -> Job {
    let rules = [
        ("mine/a", PathAccess::Write),
        ("mine/open", PathAccess::Hidden),
        ("link", PathAccess::ReadOnly),
        ("mine/open", PathAccess::Write),
        ("mine/open/eval", PathAccess::ReadOnly),
        ("secret", PathAccess::Hidden),
        ("secret/shown", PathAccess::Write),
        ("key", PathAccess::Hidden),
        ("missing", PathAccess::ReadOnly),
    ];
    let rules = rules.map(|(path, access)| (dir.join(path), access)).into();
    Job { confinement: Some(Confinement::new(sandbox, rules)), ..shell(command, dir) }
}

#[tokio::test]
async fn landlock_holds_the_same_rules() {
    if !has_landlock() {
        return;
    }
    let dir = layout();
    fs::create_dir(dir.path().join("other")).unwrap();
    let through_proc = format!("echo x > /proc/{}/root$PWD/mine/a", std::process::id());
    for (command, allowed) in [
        ("grep -q original mine/a", true),
        ("echo x > mine/a", false),
        ("rm mine/a", false),
        ("mv mine other", false),
        ("ln mine/a other/hard", false),
        ("echo x > link/new", false),
        ("echo x > mine/open/a", true),
        ("echo x > mine/open/eval", false),
        ("rm mine/open/eval", false),
        ("cat secret/a", false),
        ("echo x > secret/new", false),
        ("echo x > secret/shown/a && cat secret/shown/a", true),
        ("cat key", false),
        ("echo x > other/a && ln other/a secret/shown/b", true),
        ("echo x > /dev/stdout && echo x > /dev/null && rm $(mktemp)", true),
        (&through_proc, false),
    ] {
        let ran = capture(fenced_by(Sandbox::Landlock, command, dir.path())).await;
        assert_eq!(ran.finished.end.success(), allowed, "{command}: {}", ran.err);
    }
    assert_eq!(fs::read_to_string(dir.path().join("mine/a")).unwrap(), "original");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn later_rules_win_and_the_rest_works_as_before() {
    need_sandbox().await;
    let dir = layout();
    let through_proc = format!("echo x > /proc/{}/root$PWD/mine/a", std::process::id());
    for (command, allowed) in [
        ("grep -q original mine/a", true),
        ("echo x > mine/a", false),
        ("echo x > link/new", false),
        ("chmod 777 mine/a", false),
        ("echo x > mine/open/a", true),
        ("echo x > mine/open/eval", false),
        ("rm mine/open/eval", false),
        ("test -e secret/a", false),
        ("echo x > secret/new", false),
        ("echo x > secret/shown/a", true),
        ("grep -q original key", false),
        ("echo x > missing", true),
        ("head -c 1 /dev/urandom > /dev/null && rm $(mktemp -p /dev/shm)", true),
        ("mount -o remount,rw,bind mine", false),
        (&through_proc, false),
        ("echo x > /proc/$(ps -o ppid= -p $PPID | tr -d ' ')/cwd/mine/a", false),
    ] {
        let ran = capture(confined(command, dir.path())).await;
        assert_eq!(ran.finished.end.success(), allowed, "{command}: {}", ran.err);
    }
    assert_eq!(fs::read_to_string(dir.path().join("mine/a")).unwrap(), "original");
    assert_eq!(fs::read_to_string(dir.path().join("secret/shown/a")).unwrap(), "x\n");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn file_access_and_ends_are_as_without_a_confinement() {
    need_sandbox().await;
    let dir = layout();
    for command in [
        "f=$(mktemp -p .); chown 1:1 $f; chmod 0 $f; echo x > $f",
        "id -u; echo $PWD; cat; exit 1",
        "kill -KILL $$",
    ] {
        let job = Job { stdin: b"input".into(), ..confined(command, dir.path()) };
        let (inside, outside) =
            (capture(job.clone()).await, capture(Job { confinement: None, ..job }).await);
        assert_eq!((inside.finished.end, inside.out), (outside.finished.end, outside.out));
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn an_agents_own_sandbox_works_inside() {
    need_sandbox().await;
    let dir = layout();
    let nested = "bwrap --unshare-user --unshare-pid --unshare-net --die-with-parent --ro-bind / / \
                  --dev /dev --proc /proc --bind $PWD $PWD \
                  sh -c 'echo x > mine/open/a && ! (echo x > mine/a)'";
    let ran = capture(confined(nested, dir.path())).await;
    assert_eq!(ran.finished.end, End::Exited(0), "{}", ran.err);
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn a_fence_that_cannot_be_built_is_not_the_jobs_failure() {
    need_sandbox().await;
    let dir = layout();
    let confinement =
        Confinement::new(Sandbox::Bubblewrap, vec![(dir.path().join("mine"), PathAccess::Hidden)]);
    let job =
        Job { confinement: Some(confinement), ..shell("true", &dir.path().join("mine/open")) };
    let error = process::capture(job, &CancellationToken::new()).await.unwrap_err();
    assert_eq!(error.kind, Kind::Halted);
    assert!(error.cause.contains("bwrap: "), "{error}");
}
