//! Samples in; keep, discard or "run this side again" out. No I/O and no clock.
//!
//! `docs/judge.md` explains the method. Inside this module values are *scores*: turned so that
//! higher is better, and scaled so that squaring them cannot overflow.

mod apart;
mod clean;
mod closing;
mod compare;
mod decide;
mod effort;
mod exact;
mod filter;
mod fit;
mod holdout;
mod leap;
mod limits;
mod memory;
mod noise;
mod noisy;
mod remembers;
mod state;
mod stats;
mod trial;

use serde::{Deserialize, Serialize};

pub use apart::are_apart;
pub use closing::{Closing, ClosingRun, ClosingStep, Pairing};
pub use compare::{Comparison, HoldoutComparison, compare};
pub use effort::Costs;
pub use holdout::{Holdout, HoldoutStep, HoldoutTrial, Whose};
pub use leap::is_implausible;
pub use limits::{Limit, Limits, LimitsStep};
pub use remembers::remembers;
pub use state::Judge;
pub use trial::{
    Gain, MinGain, Outcome, Question, Rules, Run, Side, Step, Trial, Verdict, Version,
};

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
