//! What a build has done, for a task or for the whole, and what comes of it.

use std::collections::BTreeSet;

use super::Approval;
use crate::gate::task::Check;
use crate::journal::Review;
use crate::journal::build::{Objection, TaskAttempt};
use crate::lane::Phase;
use crate::repo::Id;

/// A phase here has the prompt and the agents that are to be used.
#[derive(Debug, Clone)]
pub enum BuildJob {
    /// Wait out the plan's `interval`.
    Rest,
    Edit {
        phase: Phase,
        role: String,
    },
    Verify,
    Review(Phase),
    Merge {
        onto: Id,
    },
    /// Run the climb's eval on the commit.
    Measure(Id),
    /// With `drafts`, the agent is given what a task list is drafted from.
    Read {
        phase: Phase,
        drafts: bool,
    },
    ReadTests,
    /// Take the ticks out of these, which would collide with each other.
    Untick(Vec<TaskAttempt>),
    /// Put a question to the user, and wait for the answer if there is anyone to give one.
    Ask {
        kind: Approval,
        topic: String,
        question: String,
    },
    Deploy,
}

#[derive(Debug)]
pub enum JobEnd {
    Done,
    /// It would have had to wait, and the work is about to end.
    GaveUp,
    /// The agent fails again and again, perhaps on this task alone.
    Crashed(String),
    Edited(Edited),
    Checked(Check),
    /// `verify` on all that was built.
    Verified(Option<Objection>),
    /// With the reviewer's last words.
    Reviewed(Review, String),
    Merged {
        onto: Id,
        commit: Id,
    },
    /// With the diff that does not merge.
    Conflict(String),
    Measured(Option<f64>),
    Reply(String),
    /// The requirements that the tests name.
    Cited(BTreeSet<String>),
    Unticked(Vec<TaskAttempt>),
    Unanswered,
    Deployed,
}

#[derive(Debug)]
pub struct Edited {
    pub agent: String,
    /// The one that the agent was given, if it changed nothing or broke a rule.
    pub commit: Id,
    pub summary: String,
    pub offence: Option<String>,
}
