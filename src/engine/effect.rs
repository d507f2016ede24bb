//! What the engine hears, and what it asks for.

use super::Policy;
use crate::error::Result;
use crate::journal::build::Step;
use crate::journal::{Cycle, Dropped, Event};

pub enum Input<'a, P: Policy> {
    /// A line of the journal, whoever wrote it. All that outlasts a restart is learnt from these.
    Recorded(&'a Event),
    /// The attempt's action is over.
    Ended { attempt: u32, end: P::End },
    /// The user has edited the plan.
    Amended(P::Amendment),
}

/// What the clock, the budget and the user say at this moment.
#[derive(Debug, Clone, Default)]
pub struct Conditions {
    pub must_end: Option<Cause>,
    pub is_pausing: bool,
    /// A keep that the user wants taken out, and why.
    pub drop: Option<(u32, String)>,
}

/// The driver carries out each effect before it asks for the next. Only `Start` goes on after that.
#[derive(Debug)]
pub enum Effect<Action> {
    /// An attempt has one action under way at most.
    Start {
        attempt: u32,
        action: Action,
    },
    Record(Event),
    /// Record a step of a build, and move the branch and the logs with it.
    Step(Box<Step>),
    /// Write the row and, for a keep, move the branch.
    Settle(Box<Cycle>),
    /// The attempt's runs are all on one slot, which is its own between these two.
    TakeSlot(u32),
    FreeSlot(u32),
    /// Take the keep out and move the branch back, or say why that cannot be done.
    Drop(Result<Dropped>),
    /// Climb from the branch's tip and then, unless the user has asked to stop, take this step.
    Climb {
        then: Box<Step>,
    },
    Tell(String),
    Warn(String),
    /// Whatever the calls under way would bring is of no use.
    CutShort(Cause),
    Finish(Result<Cause>),
}

/// Why no new work begins.
#[derive(Debug, Clone, PartialEq)]
pub enum Cause {
    Asked,
    TimeSpent,
    MoneySpent,
    TokensSpent,
    GoalReached,
    /// The work is done, for this reason.
    Done(String),
}

impl Cause {
    pub fn reason(&self) -> &str {
        match self {
            Cause::Asked => "stopped as asked",
            Cause::TimeSpent => "the time budget is spent",
            Cause::MoneySpent => "the money budget is spent",
            Cause::TokensSpent => "the token budget is spent",
            Cause::GoalReached => "the goal is reached",
            Cause::Done(reason) => reason,
        }
    }

    /// Whether even the changes that are already paid for go unmeasured.
    pub(super) fn ends_all_work(&self) -> bool {
        matches!(self, Cause::TimeSpent | Cause::GoalReached)
    }
}
