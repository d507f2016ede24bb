//! What a climb and a build share: the journal and the branch, the copies, the agents with their
//! limits, the budget, and the user's directions.

mod calling;
mod control;
mod guidance;
mod pool;
mod prose;
mod push;
mod start;
mod workshop;

use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, MutexGuard};

use tokio_util::sync::CancellationToken;

pub use calling::calls::Request;
pub use control::ending::Cause;
pub use control::inbox;
pub use control::live;
pub use control::live::Activity;
pub use control::standing::{Phase, Standing};
pub use guidance::Guidance;
pub use pool::Lease;
pub use start::find::{find_climb, plan_for};
pub use start::measure::{check_unchanged, measure_of};
pub use start::open::{Opening, Purpose};
pub use workshop::{Desk, Seat, Workshop};

use crate::copy::Base;
use crate::error::{Error, Result};
use crate::eval::Rig;
use crate::journal::{Cycle, Event, Home, Journal, RunLock, State, Tsv};
use crate::plan::Plan;
use crate::repo::{Id, Repo};
use crate::secrets::Secrets;

/// What the command line is told as the work goes on.
#[derive(Debug, Clone)]
pub enum Notice {
    Info(String),
    Warning(String),
    Row(Box<Cycle>),
    /// Cycles done, and what is happening now.
    Progress(u32, String),
}

pub type Observer = Arc<dyn Fn(Notice) + Send + Sync>;

pub struct Session {
    /// With the agents filled in.
    pub plan: Plan,
    pub purpose: Purpose,
    pub repo: Arc<Repo>,
    pub home: Home,
    pub base: Arc<Base>,
    pub rig: Arc<Rig>,
    pub secrets: Arc<Secrets>,
    /// Fires on Ctrl-C, on `kill`, and when the work cannot go on.
    pub cancel: CancellationToken,
    pub board: Arc<control::live::Board>,
    observer: Observer,
    journal: Mutex<Journal>,
    tsv: Mutex<Tsv>,

    roster: calling::roster::Roster,
    control: Mutex<control::ending::Control>,
    calls_made: AtomicU64,
    /// One question is put at a time.
    asking: tokio::sync::Mutex<()>,
    notifier: control::notify::Notifier,
    remote: Option<push::Remote>,
    prose: Mutex<prose::Prose>,
    _lock: RunLock,
}

/// No lock here is held across an await or a panic.
pub fn held<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no panic while a lock is held")
}

impl Session {
    pub fn with_state<T>(&self, read: impl FnOnce(&State) -> T) -> T {
        read(held(&self.journal).state())
    }

    pub fn record(&self, event: Event) -> Result<()> {
        held(&self.journal).append(event, self.board.elapsed())
    }

    /// Records an event that may move the branch or change the log. The journal is first, refs
    /// second and files last, so that a restart can redo whatever a kill left undone.
    pub fn publish(&self, event: Event, new_tip: Option<&Id>) -> Result<()> {
        if self.purpose == Purpose::Rehearse {
            return self.record(event);
        }
        let (branch, tip) = self.with_state(|state| (state.branch(), state.tip.clone()));
        let reference = format!("refs/heads/{branch}");
        let is_new = self.with_state(State::is_void);
        if self.repo.resolve(&reference)?.map_or(!is_new, |found| found != tip) {
            return Err(moved(&branch, &tip));
        }
        if let Some(new_tip) = new_tip.filter(|new_tip| **new_tip != tip) {
            refuse_if_checked_out(&self.repo, &branch)?;
            self.repo.make_durable(&tip, new_tip)?;
        }
        let rewrites = matches!(event, Event::Confirmed { .. });
        self.record(event)?;
        if let Some(new_tip) = new_tip {
            self.repo.point(&reference, new_tip)?;
            self.remote.iter().for_each(push::Remote::wake);
        }
        self.write_log(rewrites)
    }

    fn write_log(&self, anew: bool) -> Result<()> {
        let mut tsv = held(&self.tsv);
        let archived = self.with_state(|state| match anew {
            _ if state.rows.is_empty() => Ok(None),
            true => tsv.rewrite(state),
            false => tsv.update(state),
        })?;
        if let Some(archive) = archived {
            let archive = archive.strip_prefix(self.repo.folder()).unwrap_or(&archive);
            self.tell(format!("The file that was at the log's path is now {}", archive.display()));
        }
        Ok(())
    }

    /// Keeps a commit that is on no branch from git's garbage collection.
    pub fn pin(&self, label: &str, commit: &Id) -> Result<()> {
        self.repo.point(&self.private_ref(label), commit)
    }

    fn private_ref(&self, label: &str) -> String {
        self.with_state(|state| format!("refs/upslope/{}/{label}", state.start.id))
    }

    pub fn log_path(&self) -> PathBuf {
        held(&self.tsv).path.clone()
    }

    pub fn notice(&self, notice: Notice) {
        (self.observer)(notice);
    }

    pub fn tell(&self, text: impl AsRef<str>) {
        let text = self.secrets.mask(text.as_ref());
        tracing::info!("{text}");
        self.notice(Notice::Info(text));
    }

    pub fn warn(&self, text: impl AsRef<str>) {
        let text = self.secrets.mask(text.as_ref());
        tracing::warn!("{text}");
        self.notice(Notice::Warning(text));
    }
}

fn moved(branch: &str, tip: &Id) -> Error {
    Error::halted(format!("the branch {branch} was moved or deleted, and not by upslope")).fix(
        format!(
            "if you want what is on it, rename it with `git branch -m {branch} mine`; if not, \
             put it back with `git branch -f {branch} {}`; then run again",
            tip.short()
        ),
    )
}

fn refuse_if_checked_out(repo: &Repo, branch: &str) -> Result<()> {
    match repo.is_checked_out(branch)? {
        true => Err(Error::halted(format!("{branch} is checked out, so upslope will not move it"))
            .fix("switch to another branch, then run again")),
        false => Ok(()),
    }
}
