//! Seeded kills of `apply`. It panics if the checkout is ever left between the two right states.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::support::Project;

/// Two keeps change, add and remove files, and one of those files holds an uncommitted edit.
fn project() -> Project {
    let project = Project::new();
    project.write("value.txt", "10\n\n\n\n").write("parts/old", "old\n");
    project.write("eval.sh", "echo score=$(head -1 value.txt)\n").commit();
    project.plan("file: value.txt, parts\ncycles: 2\nprobe: false").agent(
        "printf '1%s\\n\\n\\n\\n' $UPSLOPE_CYCLE > value.txt; rm -f parts/old
        mkdir -p parts/new; echo new > parts/new/$UPSLOPE_CYCLE; echo step $UPSLOPE_CYCLE",
    );
    project.run();
    project.sh("git config user.name user; git config user.email user@example.com; git tag before");
    project
}

/// The branch, the index and the files, read without a process.
fn work(project: &Project) -> Vec<String> {
    let repo = git2::Repository::open(&project.root).unwrap();
    let head = repo.head().unwrap().peel_to_commit().unwrap();
    let history = std::iter::successors(Some(head), |commit| commit.parent(0).ok());
    let mut work = Vec::from_iter(history.map(|commit| commit.tree_id().to_string()));
    for entry in repo.index().unwrap().iter() {
        work.push(format!("{} {}", String::from_utf8_lossy(&entry.path), entry.id));
    }
    work.push(format!("locked: {}", repo.path().join("index.lock").exists()));
    let files = walkdir::WalkDir::new(&project.root).sort_by_file_name().into_iter();
    for entry in files.filter_entry(|entry| entry.file_name() != ".git").map(Result::unwrap) {
        let (path, mode) = (entry.path(), fs::metadata(entry.path()).unwrap().mode());
        work.push(format!("{} {mode:o} {:?}", path.display(), fs::read_to_string(path).ok()));
    }
    work
}

/// Kills upslope's children too, as a power cut would. It is stopped, so their ids cannot be reused.
fn kill_children(upslope: Pid) {
    kill_process(upslope, Signal::STOP).unwrap();
    let id = upslope.as_raw_nonzero();
    let children = fs::read_to_string(format!("/proc/{id}/task/{id}/children")).unwrap_or_default();
    for child in children.split_whitespace() {
        // It may have ended by itself.
        _ = kill_process(Pid::from_raw(child.parse().unwrap()).unwrap(), Signal::KILL);
    }
}

pub fn of_apply(kills: u32, seed: u64) -> u32 {
    let (project, mut random) = (project(), fastrand::Rng::with_seed(seed));
    let reset = "git reset -q --hard before; echo mine >> value.txt; chmod 640 value.txt";
    project.sh(reset);
    let (before, began) = (work(&project), Instant::now());
    project.upslope(&["apply"]).exits(0);
    let (whole, after) = (began.elapsed(), work(&project));
    assert_eq!(project.read("value.txt"), "12\n\n\n\nmine\n");
    project.sh(reset);

    let swap = project.root.join(".git/upslope-swap");
    let mut done = 0;
    while done < kills {
        // A third are aimed at the moments when the checkout changes, and spare no process.
        let aim = [None, None, None, None, Some("record"), Some("looks")][random.usize(..6)];
        let delay = match aim {
            None => whole.mul_f64(random.f64()),
            Some(_) => (whole / 12).mul_f64(random.f64().powi(3)),
        };
        let mut running = project.spawn(&["apply"]);
        let upslope = Pid::from_child(&running.child);
        let mut is_running = || running.child.try_wait().unwrap().is_none();
        while aim.is_some_and(|file| !swap.join(file).exists()) && is_running() {
            std::thread::sleep(Duration::from_micros(300));
        }
        std::thread::sleep(delay);
        if is_running() {
            aim.inspect(|_| kill_children(upslope));
            [kill_process, kill_process_group][random.usize(..2)](upslope, Signal::KILL).unwrap();
        }
        match running.child.wait().unwrap().signal() {
            Some(_) => done += 1,
            None => drop(running.finish().exits(0)),
        }

        // The processes that are left hold this lock until they end.
        File::open(project.root.join(".git/upslope-apply.lock")).unwrap().lock().unwrap();
        let now = work(&project);
        assert!(swap.exists() || now == before || now == after, "{now:#?}");
        assert!(aim.is_some() || !swap.exists());
        if now != before || swap.exists() || done == kills {
            project.upslope(&["apply"]).exits(0);
            assert_eq!(work(&project), after);
            project.sh(reset);
        }
    }
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
    project.git(&["fsck", "--strict"]);
    done
}
