//! What a climb and a build share: the journal and the branch, the copies, the agents with their
//! limits, the budget, and the user's directions.

mod branch;
pub mod build;
mod calling;
pub mod climb;
mod control;
mod copies;
mod dispatch;
mod guidance;
mod numbering;
mod pool;
mod prose;
mod push;
mod start;

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use tokio_util::sync::CancellationToken;

pub use crate::engine::Cause;
pub use branch::refuse_if_moved_back;
pub use calling::calls::Request;
pub use calling::roster::backoff;
pub use control::inbox;
pub use control::live;
pub use control::live::Activity;
pub use control::standing::{RunState, Standing};
pub use copies::{Copies, CopyHandle};
pub use guidance::Guidance;
pub use pool::Lease;
pub use start::find::{find_climb, plan_for, recall};
pub use start::measure::{check_unchanged, measure_of};
pub use start::missing::{absent_programs, check_agents};
pub use start::open::{Opening, Purpose};

use crate::error::Result;
use crate::journal::{Cycle, Event, Home, Journal, Pushed, RunLock, State, Tsv};
use crate::plan::Plan;
use crate::repo::{Id, Repo};
use crate::secrets::Secrets;
use crate::slot::Machine;
use crate::workspace::Base;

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
    pub machine: Arc<Machine>,
    pub secrets: Arc<Secrets>,
    /// Fires on Ctrl-C, on `kill`, and when the work cannot go on.
    pub cancel: CancellationToken,
    pub board: Arc<control::live::Board>,
    observer: Observer,
    /// With the lines that the engine has yet to hear, while there is one.
    journal: Mutex<(Journal, Option<Vec<Event>>)>,
    tsv: Mutex<Tsv>,

    roster: calling::roster::Roster,
    control: Mutex<control::ending::Control>,
    calls_made: AtomicU64,
    /// The open attempts that have had a run, in the order of their first.
    measured: Mutex<Vec<u32>>,
    /// One question is put at a time.
    asking: tokio::sync::Mutex<()>,
    notifier: control::notify::Notifier,
    remote: Option<push::Remote>,
    /// The climb that another clone has pushed, until its rows are in the journal.
    to_take_up: Mutex<Option<Pushed>>,
    prose: Mutex<prose::Prose>,
    /// On the climb, and on its log.
    _locks: Vec<RunLock>,
}

/// No lock here is held across an await or a panic.
pub fn held<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no panic while a lock is held")
}

impl Session {
    pub fn with_state<T>(&self, read: impl FnOnce(&State) -> T) -> T {
        read(held(&self.journal).0.state())
    }

    /// Has `replay` read the journal while nothing is written, and keeps each later line for
    /// `with_news`.
    fn follow_journal(&self, replay: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut journal = held(&self.journal);
        journal.1 = Some(Vec::new());
        replay()
    }

    /// The state, and the lines that have made it since the last call.
    fn with_news<T>(&self, read: impl FnOnce(&State, Vec<Event>) -> T) -> T {
        let (journal, news) = &mut *held(&self.journal);
        read(journal.state(), news.as_mut().map(std::mem::take).unwrap_or_default())
    }

    pub fn record(&self, event: Event) -> Result<()> {
        self.record_then(event, || Ok(()))
    }

    /// No other line is written before `then` is done.
    fn record_then(&self, event: Event, then: impl FnOnce() -> Result<()>) -> Result<()> {
        let (journal, news) = &mut *held(&self.journal);
        let heard = news.as_ref().map(|_| event.clone());
        journal.add_runs(self.machine.evals.swap(0, Ordering::Relaxed));
        journal.append(event, self.board.elapsed())?;
        news.iter_mut().for_each(|news| news.extend(heard.clone()));
        then()
    }

    /// Records an event that may move the branch or change the log. The journal is first, refs
    /// second and files last, so that a restart can redo whatever a kill left undone.
    pub fn publish(&self, event: Event, new_tip: Option<&Id>) -> Result<()> {
        if self.purpose == Purpose::Rehearse {
            return self.record(event);
        }
        let new_tip = branch::check_move(self, &event, new_tip)?;
        let (reference, rows) =
            self.with_state(|state| (format!("refs/heads/{}", state.branch()), state.rows.len()));
        let rewrites = match &event {
            Event::Cycle(cycle) => (cycle.number as usize) < rows,
            event => {
                matches!(event, Event::Confirmed { .. } | Event::Dropped(_) | Event::TakenUp(_))
            }
        };
        self.record_then(event, || {
            new_tip.iter().try_for_each(|tip| self.repo.point(&reference, tip))
        })?;
        self.remote.iter().filter(|_| new_tip.is_some()).for_each(push::Remote::wake);
        self.write_log(rewrites)
    }

    fn write_log(&self, anew: bool) -> Result<()> {
        let mut tsv = held(&self.tsv);
        let archived = self.with_state(|state| match anew {
            _ if state.rows.is_empty() || state.is_void() => Ok(None),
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

    fn pin_attempt(&self, attempt: u32, commit: &Id) -> Result<()> {
        self.pin(&format!("attempt-{attempt}"), commit)
    }

    fn private_ref(&self, label: &str) -> String {
        self.with_state(|state| format!("refs/upslope/{}/{label}", state.start.id))
    }

    fn log_path(&self) -> PathBuf {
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
