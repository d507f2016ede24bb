//! What the journal records. These types are a stored format: add fields with a default, and raise
//! `FORMAT` with a migration for anything else.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::build::Step;
use crate::agent::Usage;
use crate::agent::tune::Setting;
use crate::judge::{Comparison, Gain, Run, Version};
use crate::metric::{Layout, Value};
use crate::plan::{Flags, Plan};
use crate::repo::Id;

pub const FORMAT: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub at: Timestamp,
    /// Seconds of the time budget spent so far, over all restarts.
    pub elapsed: f64,
    pub event: Event,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// Always the first.
    Started(Box<Start>),
    /// The climb goes on, perhaps with other settings.
    Resumed(Box<Settings>),
    Baseline {
        facts: Box<Facts>,
        cycle: Box<Cycle>,
    },
    /// The guard and the holdout, with this digest, passed on the incumbent.
    GatesChecked {
        digest: String,
        slowest_seconds: f64,
    },
    Called(Box<Called>),
    Cycle(Box<Cycle>),
    /// The start and `best`, measured afresh.
    Confirmed {
        best: Id,
        comparison: Comparison,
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
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// upslope's version.
    pub version: String,
    /// With every default filled in, and without its prose.
    pub plan: Plan,
    pub plan_digest: Option<String>,
    /// The keys as the plan file had them, and the flags laid over them.
    pub written: Flags,
    pub flags: Flags,
    /// Each agent's version.
    pub agents: BTreeMap<String, String>,
    pub sandboxed: bool,
}

/// What the baseline showed about the eval.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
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
    pub runs: Vec<Run>,
    pub fastest_seconds: f64,
    pub slowest_seconds: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Baseline,
    Keep,
    Discard,
    Crash,
    Timeout,
    Rejected,
    NoChange,
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Status::Baseline => "baseline",
            Status::Keep => "keep",
            Status::Discard => "discard",
            Status::Crash => "crash",
            Status::Timeout => "timeout",
            Status::Rejected => "rejected",
            Status::NoChange => "no-change",
        }
    }

    pub fn is_kept(self) -> bool {
        matches!(self, Status::Baseline | Status::Keep)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Cycle {
    /// Cycles are numbered as they end.
    pub number: u32,
    /// Proposals are numbered as they begin. In a serial climb the two are the same.
    pub ticket: u32,
    pub status: Status,
    pub commit: Id,
    pub tree: Id,
    /// The incumbent that it was measured against.
    pub against: Id,
    /// The judge's name for it.
    pub version: Version,
    pub agent: String,
    pub description: String,
    pub reason: String,
    pub seconds: f64,
    pub metric: Option<f64>,
    pub gain: Option<Gain>,
    pub noise: Option<f64>,
    pub runs: u32,
    /// The eval's other values, in a line.
    pub printed: String,
    pub knobs: Option<Knobs>,
    pub trials: Vec<TrialRuns>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Knobs {
    pub setting: Setting,
    /// The tree of which this is one setting.
    pub origin: Id,
}

/// Enough to teach a new judge what the last one knew.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TrialRuns {
    pub incumbent: Version,
    pub candidate: Version,
    pub runs: Vec<Run>,
    pub kept: bool,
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
    Stopped,
    Halted,
}
