//! Samples in; keep, discard or "run this side again" out. No I/O and no clock.
//!
//! `docs/judge.md` gives the rules. Inside this module values are *scores*: turned so that higher
//! is better, and scaled so that squaring them cannot overflow.
//!
//! | What goes wrong | What the judge does |
//! |---|---|
//! | Drift | A Kalman filter follows the machine's speed, so old runs count for less. Four rates of drift are tried at once, each trusted by how well it has forecast |
//! | Noise that grows with the value | The same four are also tried on a log scale, where the values have one sign |
//! | A sudden change of speed | If the best version's fresh runs are far from its old ones, the old ones go |
//! | A cold first run | One far worse than the next is dropped. While that keeps happening, candidates get a second run |
//! | Outliers | They are pulled in towards the median |
//! | A candidate noisier than the best | It is judged by its own spread |
//! | Coarse rounding | Runs that tie never imply less noise than half the rounding step |
//! | Noise that a seed decides | The share that two versions have in common is a chance for each size, not one figure: the changes that share nothing are often those that do nothing |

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
