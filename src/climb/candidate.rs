//! One attempt on its way from an agent to a row.

use std::time::Instant;

use super::Incumbent;
use crate::journal::{Knobs, Status, TrialRuns};
use crate::judge::{HoldoutTrial, Trial, Verdict};
use crate::plan::AgentSpec;
use crate::repo::Id;

pub struct Candidate {
    pub ticket: u32,
    pub agent: AgentSpec,
    /// Who wrote its code. The tuner may be sweeping the knobs of a model's change.
    pub author: AgentSpec,
    pub description: String,
    pub against: Incumbent,
    pub commit: Id,
    pub tree: Id,
    pub knobs: Option<Knobs>,
    pub began: Instant,
    pub runs: u32,
    pub trials: Vec<TrialRuns>,
    pub has_had_fix: bool,
    /// This very change beat an earlier best, and another keep came first.
    pub has_won: bool,
}

/// Why a candidate ends as it does.
pub struct Finding {
    pub status: Status,
    /// A fixed phrase, then a colon and the detail.
    pub reason: String,
    pub verdict: Option<Verdict>,
    /// A value that was read although no verdict was reached.
    pub value: Option<f64>,
    pub printed: String,
    pub output: String,
    /// For the user alone.
    pub holdout: Option<String>,
}

/// A would-be keep's finding, with the trials that are still open.
pub struct Proof {
    pub finding: Finding,
    pub trial: Trial,
    pub holdout: Option<HoldoutTrial>,
}

/// What a job hands back to the coordinator.
pub enum Step {
    /// Ready for a slot; with a finding, it only waits its turn to be logged.
    Queue(Candidate, Option<Finding>),
    Crashed(Candidate, Finding),
    /// Proven against its incumbent, and past every gate but the reviewer.
    Passed(Candidate, Proof),
    Approved(Candidate, Proof),
    Settled(Candidate, Finding),
    /// No candidate came of this ticket, and no cycle is spent.
    Void(u32),
    /// The tuner has no setting left, and there is no other agent.
    Exhausted(u32),
}

impl Finding {
    pub fn new(status: Status, reason: impl Into<String>) -> Finding {
        let (verdict, value, printed, output, holdout) = Default::default();
        Finding { status, reason: reason.into(), verdict, value, printed, output, holdout }
    }

    #[must_use]
    pub fn rejected(self, reason: impl Into<String>) -> Finding {
        Finding { status: Status::Rejected, reason: reason.into(), ..self }
    }
}
