//! What a running climb is doing this second, for `status` and `watch`. Nothing here must last.

use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::driver::held;
use crate::error::Result;
use crate::files;
use crate::journal::{Home, Whose};
use crate::text;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Live {
    /// Seconds of the time budget spent.
    pub elapsed: f64,
    pub jobs: Vec<LiveJob>,
    pub pause_asked: bool,
    pub stop_asked: bool,
    pub has_question: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LiveJob {
    id: u64,
    pub title: String,
    /// The change that is being measured.
    pub change: Option<String>,
    pub run: Option<LiveRun>,
    /// The agent's latest step, or the eval's latest line.
    pub line: String,
    pub since: Timestamp,
    pub wait: Option<Wait>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct LiveRun {
    /// Among the runs of its cycle or its comparison, from 1.
    pub number: usize,
    pub of: Whose,
}

impl LiveJob {
    /// As in `cycle 3: measuring "Tile the loop" (run 2: the best version)`.
    pub fn heading(&self, longest_change: usize) -> String {
        let change =
            self.change.as_ref().map(|it| format!(" \"{}\"", text::head(it, longest_change)));
        let run = self.run.map(|LiveRun { number, of }| match of {
            Whose::Candidate => format!(" (run {number}: the change)"),
            Whose::Best => format!(" (run {number}: the best version)"),
            Whose::Start => format!(" (run {number}: the start)"),
        });
        [self.title.clone()].into_iter().chain(change).chain(run).collect()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Wait {
    pub cause: String,
    pub until: Option<Timestamp>,
}

impl Live {
    /// Empty when the climb has not written it yet, or a kill cut it short.
    pub fn read(home: &Home) -> Result<Live> {
        let stored = files::read_text(&home.live())?;
        Ok(stored.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default())
    }

    fn is_idle(&self) -> bool {
        self.jobs.iter().all(|job| job.wait.is_some())
    }

    pub(super) fn is_paused(&self) -> bool {
        self.pause_asked && self.is_idle()
    }

    /// What the climb waits for, if it can do nothing else: the wait that ends first.
    pub fn wait(&self) -> Option<&Wait> {
        let waits = self.jobs.iter().filter_map(|job| job.wait.as_ref());
        waits.min_by_key(|wait| wait.until).filter(|_| self.is_idle() || self.has_question)
    }
}

#[derive(Default)]
pub struct Board {
    live: Mutex<Live>,
    published: Mutex<Option<Live>>,
    jobs_begun: Mutex<u64>,
}

/// A job on the board, until the last clone is dropped.
#[derive(Clone)]
pub struct Activity(Arc<Entry>);

struct Entry {
    board: Arc<Board>,
    id: u64,
}

impl Board {
    /// The clock goes on from the journal's last line, or from a later moment seen before a kill.
    pub fn resume(home: &Home, journalled: f64) -> Result<Board> {
        let elapsed = Live::read(home)?.elapsed.max(journalled);
        Ok(Board { live: Mutex::new(Live { elapsed, ..Live::default() }), ..Board::default() })
    }

    pub fn begin(self: &Arc<Self>, title: impl Into<String>) -> Activity {
        let mut begun = held(&self.jobs_begun);
        *begun += 1;
        let (title, since) = (title.into(), Timestamp::now());
        let (change, run, line, wait) = Default::default();
        let job = LiveJob { id: *begun, title, change, run, line, since, wait };
        self.change(|live| live.jobs.push(job));
        Activity(Arc::new(Entry { board: self.clone(), id: *begun }))
    }

    /// Whether `live` differs from the view that this was last asked about.
    pub(in crate::driver) fn is_news(&self, live: &Live) -> bool {
        held(&self.published).replace(live.clone()).as_ref() != Some(live)
    }

    pub fn elapsed(&self) -> f64 {
        held(&self.live).elapsed
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut Live) -> T) -> T {
        change(&mut held(&self.live))
    }
}

impl Activity {
    pub(crate) fn retitle(&self, title: impl Into<String>) {
        self.change(|job| {
            (job.title, job.line, job.since) = (title.into(), String::new(), Timestamp::now());
            (job.change, job.run) = (None, None);
        });
    }

    pub(crate) fn name_change(&self, description: &str) {
        self.change(|job| job.change = Some(text::one_line(description, 200)));
    }

    pub(crate) fn count_run(&self, number: usize, of: Whose) {
        self.change(|job| (job.run, job.line) = (Some(LiveRun { number, of }), String::new()));
    }

    pub fn say(&self, line: &str) {
        self.change(|job| job.line = text::one_line(line, 200));
    }

    pub(crate) fn wait_for(&self, wait: Option<Wait>) {
        self.change(|job| job.wait = wait);
    }

    fn change(&self, change: impl FnOnce(&mut LiveJob)) {
        let Entry { board, id } = &*self.0;
        board.change(|live| live.jobs.iter_mut().find(|job| job.id == *id).map(change));
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.board.change(|live| live.jobs.retain(|job| job.id != self.id));
    }
}
