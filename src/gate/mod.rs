//! What an attempt must pass to be kept. A gate is a pure function of what is known of the attempt:
//! it passes it, fails it, or names the run or the review that it still needs.

mod attempt;
mod better;
mod busy;
mod cases;
mod edit;
mod guard;
mod holdout;
mod judges;
mod limits;
mod pins;
mod remembers;
mod repeat;
mod review;
mod runs;
pub mod task;

pub use attempt::Attempt;
pub use judges::Judges;
pub use limits::{broken_by_baseline, broken_by_best, broken_limit};
pub use review::reviewer_for;

use crate::error::Error;
use crate::journal::{Command, Event, Facts, Reason, State, Whose};
use crate::judge::Costs;
use crate::plan::{Target, Work};
use crate::repo::Id;

type Gate = fn(&Attempt, &Context) -> Ruling;

/// Cheapest first. Those after `better` see only would-be keeps.
const GATES: &[(&str, Gate)] = &[
    ("edit", edit::rule),
    ("repeat", repeat::rule),
    ("busy", busy::rule),
    ("runs", runs::rule),
    ("exact limits", limits::rule_exact),
    ("better", better::rule),
    ("remembers", remembers::rule),
    ("pins", pins::rule),
    ("cases", cases::rule),
    ("noisy limits", limits::rule_noisy),
    ("guard", guard::rule),
    ("holdout", holdout::rule),
    ("review", review::rule),
];

/// All that a gate may know besides the attempt.
pub struct Context<'a> {
    pub target: &'a Target,
    pub work: &'a Work,
    pub state: &'a State,
    pub facts: &'a Facts,
    pub judges: &'a Judges,
    pub costs: Costs,
    /// What one more run of the eval is worth at this moment.
    pub trial_costs: Costs,
}

pub enum Ruling {
    Pass,
    /// Passed for good. The gate is not asked again, though what it weighed may change.
    Proven,
    Fail(Reason),
    Run(WantedRun),
    Review,
    /// The gate goes on once this is in the journal.
    Record(Box<Event>),
    /// No attempt could pass until a person acts.
    Halt(Error),
}

#[derive(Debug, Clone, PartialEq)]
pub struct WantedRun {
    pub command: Command,
    pub of: Whose,
    pub commit: Id,
    /// The place of the runs that this one is to be compared with.
    pub beside: Option<String>,
    /// None for a new one.
    pub seed: Option<u32>,
    /// Seconds to wait first.
    pub delay: f64,
}

/// The ruling of the first gate that does not pass the attempt. It is never `Proven`.
pub fn rule(attempt: &Attempt, context: &Context) -> Ruling {
    for (name, gate) in GATES.iter().filter(|(name, _)| !attempt.has_passed(name)) {
        match gate(attempt, context) {
            Ruling::Pass => {}
            Ruling::Proven => {
                let (attempt, gate) = (attempt.number(), (*name).to_owned());
                return Ruling::Record(Box::new(Event::Passed { attempt, gate }));
            }
            ruling => return ruling,
        }
    }
    Ruling::Pass
}

impl Context<'_> {
    pub fn run(&self, attempt: &Attempt, command: Command, of: Whose) -> WantedRun {
        let commit = match of {
            Whose::Candidate => &attempt.proposal.commit,
            Whose::Best => &attempt.proposal.parent.commit,
            Whose::Start => self.state.climbed_from(),
        };
        let beside = attempt.comparable(command).last().map(|sample| sample.place.clone());
        let seed = self.judges.seed_for(attempt, command, of);
        WantedRun { command, of, commit: commit.clone(), beside, seed, delay: 0.0 }
    }
}
