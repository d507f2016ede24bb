//! What a climb has done for an attempt, and what it tells those who do it.

use crate::gate::WantedRun;
use crate::journal::{Parent, Reason, SideStep, Verdict};
use crate::judge::{Costs, Judge};

#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    /// Ask the agent whose turn it is. `thinking` others have been given the same prompt.
    Propose {
        parent: Parent,
        thinking: usize,
    },
    /// Ask a model for a step on a side line. `parent` is the best version.
    Explore {
        parent: Parent,
        step: SideStep,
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
    Run(WantedRun),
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

/// An action has recorded whatever else came of it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ActionEnd {
    Done,
    /// It would have had to wait, and the work is about to end.
    GaveUp,
    /// The tuner has no setting left, and there is no other agent.
    NothingLeft,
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
