//! An attempt as the journal stores it: what was proposed, each of its runs, and its row.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Change, Gain, Reason, SideStep, Value, Whose};
use crate::repo::Id;

/// The version that an attempt is built on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Parent {
    /// The cycle that made it; 0 for the start.
    pub cycle: u32,
    /// That cycle's commit, or a later one if a build has committed on top of it.
    pub commit: Id,
}

/// One version of an attempt. A fix or a merge gives the same attempt a new one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    /// Attempts are numbered as they begin, and cycles as they end. In a serial climb they agree.
    pub attempt: u32,
    pub source: Source,
    pub parent: Parent,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub side: Option<SideStep>,
    pub commit: Id,
    pub tree: Id,
    pub agent: String,
    /// Who wrote its code. The tuner may be sweeping the knobs of a model's change.
    pub author: String,
    pub description: String,
    pub knobs: Option<Knobs>,
    /// The rule that the edit broke, which shows without a run.
    pub offence: Option<Reason>,
    /// How long this version took to make.
    pub seconds: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Agent,
    /// The agent's answer to a crash.
    Fix,
    /// The version before it, moved onto a newer parent.
    Merge,
    /// The changes of these cycles, less those that conflict: near misses put together, or one
    /// loser that was held against a level which had moved.
    Earlier(Vec<u32>),
    /// The keep of this cycle, which was built on one that has been dropped.
    Carried(u32),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Knobs {
    /// Each knob's value, as it is written in the file.
    pub setting: BTreeMap<String, String>,
    /// The tree of which this is one setting.
    pub origin: Id,
}

/// The plan's command that a run was of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    Eval,
    Guard,
    Holdout,
}

/// The metric as one run went on: each point is a step and its value.
pub type Curve = Vec<(f64, f64)>;

/// One run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub command: Command,
    pub of: Whose,
    /// Its `UPSLOPE_SEED`. Format 1 did not record it.
    pub seed: Option<u32>,
    /// The slot, or the node.
    pub place: String,
    pub seconds: f64,
    /// The metric, in the baseline's unit.
    pub value: Option<f64>,
    /// The metric of each of a suite's cases.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub cases: BTreeMap<String, f64>,
    /// All that it printed by name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub values: BTreeMap<String, Value>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub curve: Curve,
    /// Why it does not count.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<Reason>,
}

impl Sample {
    /// A run that has printed nothing yet.
    pub fn new(command: Command, of: Whose, place: String, seconds: f64) -> Sample {
        let (seed, value, cases, values, curve, fault) = Default::default();
        Sample { command, of, seed, place, seconds, value, cases, values, curve, fault }
    }

    /// The value of a run of the eval or the holdout that has no fault.
    pub fn figure(&self) -> f64 {
        self.value.expect("a run without a value has a fault")
    }

    pub fn is_busy(&self) -> bool {
        matches!(self.fault, Some(Reason::Busy(_)))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Review {
    Approved,
    Rejected(String),
    /// The reply held no valid verdict.
    Silent,
    /// The diff is longer than this, and was not read.
    TooLarge {
        kilobytes: usize,
    },
}

/// How an attempt ended: a row of the log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Cycle {
    pub number: u32,
    pub attempt: u32,
    pub status: Status,
    pub parent: Parent,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub side: Option<SideStep>,
    pub commit: Id,
    pub tree: Id,
    pub agent: String,
    pub description: String,
    pub reason: Reason,
    pub seconds: f64,
    pub metric: Option<f64>,
    pub gain: Option<Gain>,
    pub noise: Option<f64>,
    pub runs: u32,
    /// The eval's other values, in a line.
    pub printed: String,
    /// All that a kept version printed by name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub values: BTreeMap<String, Value>,
    /// Each of a suite's cases, from the parent to this version.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cases: Vec<Change>,
    /// Of a kept version.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub curve: Curve,
    /// A keep's figure in the holdout, which is for the user alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub holdout: Option<f64>,
    pub knobs: Option<Knobs>,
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

    /// The eval gave no value.
    pub fn is_failure(self) -> bool {
        matches!(self, Status::Crash | Status::Timeout)
    }
}
