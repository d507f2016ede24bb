//! What the judge found, as the journal stores it.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Higher,
    Lower,
}

impl Direction {
    /// How much better `to` is than `from`; negative when it is worse.
    pub fn gain(self, from: f64, to: f64) -> f64 {
        match self {
            Direction::Higher => to - from,
            Direction::Lower => from - to,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Direction::Higher => "higher",
            Direction::Lower => "lower",
        }
    }
}

/// Which version a run is of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Whose {
    Candidate,
    Best,
    Start,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub outcome: Outcome,
    /// The candidate's estimate; exactly the printed value for an exact eval.
    pub value: f64,
    /// The parent's estimate at the same place and time.
    pub parent: f64,
    pub gain: Gain,
    /// All runs taken, on both sides.
    pub runs: u32,
}

impl Verdict {
    /// One estimate is at least twice the other, which nobody would call close.
    pub fn is_far(&self) -> bool {
        let ratio = self.value / self.parent;
        ratio > 0.0 && !(0.5..2.0).contains(&ratio)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Better,
    /// A real gain, but under `min_gain`.
    TooSmall,
    TooClose,
    Tie,
    Worse,
}

/// A gain in the metric's units with its 95% interval. Positive is better in either direction.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Gain {
    pub estimate: f64,
    pub low: f64,
    pub high: f64,
}

impl Gain {
    pub fn exact(gain: f64) -> Gain {
        Gain { estimate: gain, low: gain, high: gain }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub before: f64,
    pub after: f64,
    pub gain: Gain,
    pub pairs: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub holdout: Option<HoldoutComparison>,
}

/// The holdout's figures from the same runs.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct HoldoutComparison {
    pub before: f64,
    pub after: f64,
    /// Most climbs leave a holdout as it was, so this takes more proof than the metric's interval.
    pub is_worse: bool,
}

impl Comparison {
    /// Whether the fresh runs prove harm, to the metric or to the holdout.
    pub fn is_shown_worse(&self) -> bool {
        self.gain.high < 0.0 || self.holdout.is_some_and(|holdout| holdout.is_worse)
    }
}

/// One case of a suite in two versions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub name: String,
    pub before: f64,
    pub after: f64,
    /// None unless the two ran side by side.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gain: Option<Gain>,
}
