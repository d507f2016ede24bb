//! The folder in which one climb keeps what cannot be rebuilt: `.git/upslope/<name>`.

use std::fs::{self, File, OpenOptions};
use std::path::PathBuf;
use std::time::SystemTime;

use rustix::fs::FlockOperation;
use rustix::io::Errno;
use rustix::process::{Flock, FlockType};

use super::{Cycle, Journal, State};
use crate::error::{Doing, Error, Result};
use crate::files;
use crate::repo::Repo;

#[derive(Debug, Clone, PartialEq)]
pub struct Home {
    pub name: String,
    pub folder: PathBuf,
}

/// Held by the one process that may write a climb. The system frees it when that process dies.
pub struct RunLock {
    _file: File,
}

/// The worktree and folder where upslope was started, in words that survive moving the repository.
pub fn place_of(repo: &Repo) -> PathBuf {
    let worktree = repo.git_dir.strip_prefix(&repo.common_dir).unwrap_or(&repo.git_dir);
    let worktree = worktree.file_name().unwrap_or_default().to_string_lossy();
    PathBuf::from(format!("{worktree}:/{}", repo.prefix.display()))
}

impl Home {
    /// The name under which `doctor` tries a start.
    pub const REHEARSAL: &str = ".doctor";
    /// The name under which `apply` has its lock and its scratch worktree.
    pub const APPLYING: &str = ".apply";

    pub fn all_in(repo: &Repo) -> PathBuf {
        repo.common_dir.join("upslope")
    }

    pub fn of(repo: &Repo, name: &str) -> Home {
        Home { name: name.to_owned(), folder: Home::all_in(repo).join(name) }
    }

    /// Every climb of the repository, the one written last first. Archives are not among them.
    pub fn list(repo: &Repo) -> Result<Vec<Home>> {
        let mut homes: Vec<(SystemTime, Home)> = Vec::new();
        for folder in files::paths_in(&Home::all_in(repo))? {
            let home = Home::of(repo, &folder.file_name().unwrap_or_default().to_string_lossy());
            if !home.name.starts_with('.') && home.journal().is_file() {
                let written = fs::metadata(home.journal()).and_then(|found| found.modified());
                homes.push((written.doing("list the climbs")?, home));
            }
        }
        homes.sort_by_key(|(written, _)| std::cmp::Reverse(*written));
        Ok(homes.into_iter().map(|(_, home)| home).collect())
    }

    /// Refuses a name that none of `homes` has.
    pub fn check_among(homes: &[Home], name: &str) -> Result<()> {
        let names: Vec<&str> = homes.iter().map(|home| &*home.name).collect();
        let fix = match names[..] {
            _ if names.contains(&name) => return Ok(()),
            [] => "start one with `upslope run`".to_owned(),
            _ => format!("the climbs here are: {}", names.join(", ")),
        };
        Err(Error::usage(format!("there is no climb named `{name}`")).fix(fix))
    }

    pub fn state(&self) -> Result<Option<State>> {
        Journal::read(&self.journal())
    }

    pub fn journal(&self) -> PathBuf {
        self.folder.join("journal.jsonl")
    }

    /// The prompt and the reply of one agent call.
    pub fn call(&self, number: u64) -> PathBuf {
        self.folder.join(format!("calls/{number}.md"))
    }

    /// The start and end of what one cycle's eval or gate printed.
    pub fn output(&self, cycle: u32) -> PathBuf {
        self.folder.join(format!("outputs/{cycle}.txt"))
    }

    /// What the holdout showed for one cycle: for the user alone.
    pub fn holdout(&self, cycle: u32) -> PathBuf {
        self.folder.join(format!("outputs/{cycle}.holdout.txt"))
    }

    pub fn artifacts(&self) -> PathBuf {
        self.folder.join("artifacts")
    }

    /// With its tree, since a keep that is carried over a dropped one is another version.
    pub fn artifacts_of(&self, kept: &Cycle) -> PathBuf {
        self.artifacts().join(format!("cycle-{}-{}", kept.number, kept.tree.short()))
    }

    pub fn best_artifacts(&self, state: &State) -> Option<PathBuf> {
        state.best().map(|best| self.artifacts_of(best)).filter(|folder| folder.is_dir())
    }

    /// The latest profile.
    pub fn profile(&self) -> PathBuf {
        self.folder.join("profile.json")
    }

    /// What agents keep for later cycles. It is here, since no eval can read this folder.
    pub fn scratch(&self) -> PathBuf {
        self.folder.join("scratch")
    }

    pub fn inbox(&self) -> PathBuf {
        self.folder.join("inbox")
    }

    pub fn live(&self) -> PathBuf {
        self.folder.join("live.json")
    }

    /// The detail that tracing keeps.
    pub fn trace(&self) -> PathBuf {
        self.beside("trace.log")
    }

    /// What `run --detach` prints.
    pub fn console(&self) -> PathBuf {
        self.beside("console.log")
    }

    /// Held by the keepers of this climb's processes.
    pub fn keepers(&self) -> PathBuf {
        self.beside("keepers")
    }

    /// Outside the folder, which `--fresh` moves away.
    fn beside(&self, ending: &str) -> PathBuf {
        self.folder.with_added_extension(ending)
    }

    pub fn make(&self) -> Result<()> {
        for part in ["calls", "outputs", "inbox"] {
            fs::create_dir_all(self.folder.join(part))
                .doing(format!("make {}", self.folder.display()))?;
        }
        Ok(())
    }

    pub fn lock(&self) -> Result<RunLock> {
        let all = self.folder.parent().expect("a home is in the git folder");
        let file = fs::create_dir_all(all)
            .and_then(|()| OpenOptions::new().create(true).append(true).open(self.beside("lock")))
            .doing(format!("lock {}", self.folder.display()))?;
        // A POSIX lock: children do not inherit it, and others can ask about it without taking it.
        match rustix::fs::fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive) {
            Err(Errno::AGAIN | Errno::ACCESS) => {
                Err(Error::failed(format!("the climb `{}` is already running", self.name))
                    .fix("follow it with `upslope watch`, or end it with `upslope stop`"))
            }
            locked => locked.map(|()| RunLock { _file: file }).doing("lock the climb"),
        }
    }

    /// Not for the lock's holder to ask: closing the file would free its lock.
    pub fn is_running(&self) -> Result<bool> {
        let file = files::if_present(File::open(self.beside("lock")));
        let Some(file) = file.doing("read the climb's lock")? else { return Ok(false) };
        let holder = rustix::process::fcntl_getlk(&file, &Flock::from(FlockType::ReadLock));
        Ok(holder.doing("read the climb's lock")?.is_some())
    }
}
