//! From an edit on a side line to a proposal on the best version.

use super::{Acting, edit};
use crate::error::Result;
use crate::journal::{Parent, Proposal, Reason, SideStep};
use crate::workspace::Edit;

/// `draft` is built on the step's base. `direction` is what its agent has stated, if anything.
pub(super) fn submit(
    job: &Acting,
    mut draft: Proposal,
    best: Parent,
    mut step: SideStep,
    direction: Option<String>,
) -> Result<()> {
    let session = &job.climb.session;
    match direction {
        Some(direction) => step.direction = direction,
        None if step.base == best => step.direction.clone_from(&draft.description),
        None => {}
    }
    if step.line == job.attempt {
        session
            .tell(format!("Keeps have stopped coming, so a side line begins: {}", step.direction));
    }
    let author = session.with_state(|state| {
        let earlier = state.steps_under(&step).into_iter().map(|step| &*step.agent);
        edit::author_of_all(&session.plan.work, [&*draft.agent].into_iter().chain(earlier))
    });
    draft.author = session.secrets.mask(&author.to_string());
    (draft.parent, draft.side) = (best, Some(step));
    // The steps together may come to nothing, or to no more than a new seed.
    if draft.offence.is_none() {
        draft.offence = edit::offence_in(session, &Edit::default(), &draft)?;
    }
    edit::submit(job, draft)
}

/// Only a keep is flushed to the disk, so a power cut can take a step, as can `clean --attempts`.
pub(super) fn lost(job: &Acting, best: Parent, step: SideStep) -> Result<()> {
    let session = &job.climb.session;
    let base = session.with_state(|state| state.rows[step.base.cycle as usize].cycle.clone());
    let (agent, tree) =
        (session.plan.work.agent_named(&base.agent), session.repo.tree_of(&best.commit)?);
    let draft = edit::draft(job, agent, best, tree, format!("A step from cycle {}", base.number));
    let offence = Some(Reason::Unfinished("git no longer has its side line".into()));
    edit::submit(job, Proposal { side: Some(step), offence, ..draft })
}
