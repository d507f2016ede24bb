//! A file for each action of the engine. An action records what it finds, and decides nothing.

mod combine;
mod edit;
mod fix;
mod merge;
mod propose;
mod review;
mod run;
mod step;
pub(crate) mod tune;

use std::sync::Arc;
use std::time::Instant;

pub(super) use edit::short_name;
pub use edit::subject;

use super::Climb;
use crate::driver::{Activity, Lease};
use crate::engine::{Action, ActionEnd, Outlook};
use crate::error::Result;
use crate::journal::Proposal;
use crate::slot::Slot;

/// One action under way.
#[derive(Clone)]
pub(super) struct Acting {
    pub climb: Arc<Climb>,
    pub attempt: u32,
    pub outlook: Outlook,
    pub activity: Activity,
}

/// What an attempt takes from one action to the next, and the journal does not hold.
pub(super) struct AttemptNotes {
    pub attempt: u32,
    pub began: Instant,
    pub slot: Option<Lease<Slot>>,
    /// Of its last run of the eval, or of a guard that failed.
    pub output: String,
    /// The holdout's latest value for it and for the version that it is held against, or else what
    /// went wrong: for the user alone.
    pub holdout: [String; 2],
    /// Of any command and any version, so far.
    pub runs: usize,
}

impl AttemptNotes {
    pub(crate) fn new(attempt: u32) -> AttemptNotes {
        let (slot, output, holdout, runs) = Default::default();
        AttemptNotes { attempt, began: Instant::now(), slot, output, holdout, runs }
    }
}

pub(crate) async fn carry_out(
    job: &Acting,
    action: Action,
    notes: &mut AttemptNotes,
) -> Result<ActionEnd> {
    match action {
        Action::Propose { parent, thinking } => propose::propose(job, parent, thinking).await,
        Action::Explore { parent, step } => propose::explore(job, parent, step).await,
        Action::Redo { parent, verdict } => propose::redo(job, parent, verdict).await,
        Action::Fix { crash } => fix::fix(job, &crash, &notes.output).await,
        Action::Combine { parent, cycles } => {
            job.off_thread(|job| combine::combine(job, parent, cycles)).await
        }
        Action::Merge { onto, win } => {
            job.off_thread(move |job| merge::merge(job, onto, win)).await
        }
        Action::Run(run) => run::run(job, run, notes).await,
        Action::Review { verdict } => review::review(job, verdict, &notes.output).await,
    }
}

impl Acting {
    /// The attempt's latest version.
    fn proposal(&self) -> Proposal {
        self.climb.session.with_state(|state| state.open[&self.attempt].clone())
    }

    pub(crate) fn retitle(&self, doing: &str) {
        self.activity.retitle(format!("cycle {}: {doing}", self.attempt));
    }

    /// For work with git, which would hold up every other action.
    async fn off_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Acting) -> T + Send + 'static,
    ) -> T {
        let job = self.clone();
        crate::workspace::off_thread(move || work(&job)).await
    }
}
