//! What the engine hears, and what it asks for.

use crate::error::Result;
use crate::gate::Run;
use crate::journal::{Cycle, Dropped, Event, Parent, Reason, Verdict};
use crate::judge::{Costs, Judge};
use crate::plan::Target;

pub enum Input<'a> {
    /// A line of the journal, whoever wrote it. All that outlasts a restart is learnt from these.
    Recorded(&'a Event),
    /// The attempt's action is over, and has recorded whatever came of it.
    Ended { attempt: u32, end: End },
    /// The user has edited the limits.
    Amended(&'a Target),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum End {
    Done,
    /// It would have had to wait, and the work is about to end.
    GaveUp,
    /// The tuner has no setting left, and there is no other agent.
    NothingLeft,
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
pub enum Effect {
    /// An attempt has one action under way at most.
    Start {
        attempt: u32,
        action: Action,
    },
    Record(Event),
    /// Write the row and, for a keep, move the branch.
    Settle(Box<Cycle>),
    /// The attempt's runs are all on one slot, which is its own between these two.
    TakeSlot(u32),
    FreeSlot(u32),
    /// Take the keep out and move the branch back, or say why that cannot be done.
    Drop(Result<Dropped>),
    Tell(String),
    /// Whatever the calls under way would bring is of no use.
    CutShort(Cause),
    Finish(Result<Cause>),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    /// Ask the agent whose turn it is. `thinking` others have been given the same prompt.
    Propose {
        parent: Parent,
        thinking: usize,
    },
    /// Have the attempt's change made again on a parent that it conflicts with.
    Redo {
        parent: Parent,
        verdict: Option<Verdict>,
    },
    Fix {
        crash: Reason,
    },
    /// Merge the changes of these cycles, with no agent.
    Combine {
        parent: Parent,
        cycles: Vec<u32>,
    },
    /// Move the attempt onto this parent, and hold it to today's rules.
    Merge {
        onto: Parent,
        win: Option<Verdict>,
    },
    Run(Run),
    Review {
        verdict: Verdict,
    },
}

impl Action {
    /// Whether it takes an agent's time rather than a slot's.
    pub(super) fn asks(&self) -> bool {
        !matches!(self, Action::Merge { .. } | Action::Run(_) | Action::Combine { .. })
    }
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
    pub fn ends_all_work(&self) -> bool {
        matches!(self, Cause::TimeSpent | Cause::GoalReached)
    }
}

/// What the engine has learnt of the eval so far.
#[derive(Debug, Clone, Copy)]
pub struct Outlook {
    /// The sd of one run, and the smallest gain that is usually kept.
    pub noise: f64,
    pub detectable: f64,
    /// The ends of the 90% range of those two, as multiples of them.
    pub range: (f64, f64),
    pub costs: Costs,
    /// No repeat of the eval or the holdout has differed.
    pub is_exact: bool,
}

impl Outlook {
    pub fn of(judge: &Judge, costs: Costs) -> Outlook {
        let (noise, detectable, range) =
            (judge.noise(), judge.detectable(&costs), judge.noise_range());
        Outlook { noise, detectable, range, costs, is_exact: judge.is_exact() }
    }
}
