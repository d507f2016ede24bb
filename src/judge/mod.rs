//! Samples in; keep, discard or "run this side again" out. No I/O and no clock.
//!
//! `docs/judge.md` explains the method. Inside this module values are *scores*: turned so that
//! higher is better, and scaled so that squaring them cannot overflow.

mod apart;
mod cases;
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
mod paired;
mod remembers;
mod seeds;
mod sharing;
mod state;
mod stats;
mod trial;

pub use apart::are_apart;
pub use cases::{CaseValues, Cases, CasesStep, CasesTrial};
pub use closing::{Closing, ClosingRun, ClosingStep, Pairing};
pub use compare::compare;
pub use effort::Costs;
pub use holdout::{Holdout, HoldoutStep, HoldoutTrial};
pub use leap::is_implausible;
pub use limits::{Limit, Limits, LimitsStep};
pub use seeds::{OWN_SEED, Pinning};
pub use state::Judge;
pub use stats::median;
pub use trial::{MinGain, Question, Rules, Run, Side, Trial, TrialStep, Version};

use crate::journal::{
    Change, Comparison, Direction, Gain, HoldoutComparison, Outcome, Verdict, Whose,
};
