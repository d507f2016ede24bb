//! What the journal records. These types are a stored format: add fields with a default, and raise
//! `FORMAT` with a migration for anything else.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::build::Step;
use super::{
    Change, Comparison, Cycle, Layout, OwnSeed, Parent, Proposal, Reason, Review, Sample, Seeds,
    Settings, Value, Verdict,
};
use crate::repo::Id;

pub const FORMAT: u32 = 2;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub at: Timestamp,
    /// Seconds of the time budget spent so far, over all restarts.
    pub elapsed: f64,
    /// Runs of the eval so far, those of the start and of fresh comparisons too.
    #[serde(default)]
    pub runs: u64,
    pub event: Event,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// Always the first.
    Started(Box<Start>),
    /// The climb goes on, perhaps with other settings.
    Resumed(Box<Settings>),
    /// The user has edited `constraints` or `require` while it runs.
    Amended(Box<Settings>),
    Baseline {
        facts: Box<Facts>,
        samples: Vec<Sample>,
        cycle: Box<Cycle>,
    },
    /// Follows the baseline of a climb that another clone has pushed.
    TakenUp(Box<super::TakenUp>),
    GatesChecked(GatesChecked),
    Called(Box<Called>),

    /// An attempt's first version, or a later one. What was found of the one before no longer counts.
    Proposed(Box<Proposal>),
    Sampled {
        attempt: u32,
        sample: Sample,
    },
    Judged {
        attempt: u32,
        verdict: Verdict,
    },
    Passed {
        attempt: u32,
        gate: String,
    },
    Reviewed {
        attempt: u32,
        review: Review,
    },
    /// It won, but another keep came first.
    Overtaken {
        attempt: u32,
    },
    /// It goes back to its agent, if there is one to ask.
    Returned {
        attempt: u32,
        reason: Reason,
    },
    /// The agent left it as it was.
    Unmended {
        attempt: u32,
    },
    /// An attempt's row. A keep that was carried over gets its old row anew.
    Cycle(Box<Cycle>),
    /// The changes of these cycles were to be tried again, and do not merge.
    Uncombined {
        cycles: Vec<u32>,
    },
    Dropped(Box<Dropped>),

    /// The start and `best`, measured afresh.
    Confirmed {
        best: Id,
        comparison: Comparison,
        #[serde(default)]
        afresh: Box<Afresh>,
    },
    Build(Box<Step>),
    Note {
        text: String,
    },
    Ideas {
        text: String,
    },
    Steer {
        text: String,
    },
    Question {
        text: String,
    },
    Answer {
        text: String,
    },
    Ended {
        ending: Ending,
        reason: String,
    },
}

impl Event {
    /// Whether to wait for the disk. What a power cut takes of the others is only done again.
    pub(super) fn must_last(&self) -> bool {
        use Event::*;
        let is_step = matches!(
            self,
            Proposed(_) | Sampled { .. } | Judged { .. } | Passed { .. } | Overtaken { .. }
        );
        !(is_step || matches!(self, Called(_) | Note { .. }))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub format: u32,
    /// Tells this climb from earlier ones of the same name.
    pub id: String,
    /// Which worktree, and which folder in it.
    pub place: PathBuf,
    pub from_branch: Option<String>,
    pub head: Option<Id>,
    /// `head`, or a commit on top of it with the user's uncommitted edits.
    pub commit: Id,
    pub settings: Settings,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier: Option<super::Earlier>,
}

/// What the baseline showed about the eval.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    /// The digest of each key and script that decides what the figures mean.
    pub measure: BTreeMap<String, String>,
    #[serde(flatten)]
    pub layout: Layout,
    pub values: BTreeMap<String, Value>,
    /// For each run, the values that were not the same in all.
    #[serde(default)]
    pub varying: Vec<BTreeMap<String, Value>>,
    /// The paths that the eval writes.
    pub outputs: Vec<PathBuf>,
    /// No run gave NaN for the metric along the way.
    #[serde(default)]
    pub is_never_nan: bool,
    #[serde(default)]
    pub seeds: Seeds,
    /// The ignored files and folders that it reads, if that is known.
    #[serde(default)]
    pub inputs: Option<Vec<PathBuf>>,
    pub fastest_seconds: f64,
    pub slowest_seconds: f64,
    /// The wall time of each run.
    #[serde(default)]
    pub seconds: Vec<f64>,
}

/// The guard and the holdout passed on the best version.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct GatesChecked {
    /// Of their commands.
    pub digest: String,
    pub slowest_seconds: f64,
    /// The holdout's runs on the start, and how its output is read.
    pub holdout: Vec<Sample>,
    #[serde(default)]
    pub layout: Layout,
}

/// What the runs of a closing comparison show besides the metric.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Afresh {
    pub cases: Vec<Change>,
    /// What the start and the best typically print by name.
    pub values: [BTreeMap<String, Value>; 2],
    /// The seed of each run in turn, those that only warmed up too.
    #[serde(default)]
    pub seeds: Vec<u32>,
    #[serde(default)]
    pub own_seed: Option<OwnSeed>,
}

/// The user has taken a keep out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dropped {
    pub cycle: u32,
    pub why: String,
    /// The best version from now on.
    pub parent: Parent,
    /// The later keeps, which must each win again.
    pub carried: Vec<Proposal>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Called {
    /// Names the file with the prompt and the reply.
    pub number: u64,
    /// What the call was for, such as `proposal 3`.
    pub subject: String,
    pub role: String,
    pub agent: String,
    pub model: Option<String>,
    pub tools: Vec<String>,
    pub prompt_digest: String,
    pub usage: Usage,
    pub seconds: f64,
    pub failure: Option<String>,
    /// Whether the prompt opened with the user's answer, and the call went through.
    pub delivered_answer: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Finished,
    /// Finished, unless the user raises the budget.
    OutOfBudget,
    Stopped,
    Halted,
}

/// What a call consumed. Unknown is `None`, never 0.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Input, cached input and output together.
    pub tokens: Option<u64>,
    pub dollars: Option<f64>,
}
