//! A fresh, read-only conversation must approve the diff. Silence is not approval.

use super::{Attempt, Context, Ruling};
use crate::error::Error;
use crate::journal::{Reason, Review};
use crate::plan::{AgentSpec, Reviewer, Work};

const TRIES_FOR_A_VERDICT: usize = 2;
/// Changes in a row that may be rejected for want of a verdict.
const MOST_UNREVIEWED: usize = 4;

pub fn reviewer_for(work: &Work, author: &AgentSpec) -> Option<AgentSpec> {
    match (&work.reviewer, author) {
        (Reviewer::Agent(reviewer), _) => Some(reviewer.clone()),
        (Reviewer::None, _) | (_, AgentSpec::Tune | AgentSpec::Cmd(_)) => None,
        (Reviewer::Proposer, model) => Some(model.clone()),
    }
}

pub(super) fn rule(attempt: &Attempt, Context { work, state, .. }: &Context) -> Ruling {
    let author = work.agent_named(&attempt.proposal.author);
    if attempt.revises.is_some() || reviewer_for(work, author).is_none() {
        return Ruling::Pass;
    }
    match attempt.reviews.last() {
        Some(Review::Approved) => return Ruling::Pass,
        Some(Review::Rejected(why)) => return Ruling::Fail(Reason::Reviewer(why.clone())),
        Some(&Review::TooLarge { kilobytes }) => {
            return Ruling::Fail(Reason::DiffTooLarge { kilobytes });
        }
        _ if attempt.reviews.len() < TRIES_FOR_A_VERDICT => return Ruling::Review,
        _ => {}
    }
    let rows = state.since_best().iter().rev().map(|row| &row.cycle);
    let unreviewed = rows
        .take_while(|cycle| cycle.number > state.cycles_at_last_change)
        .take_while(|cycle| !matches!(cycle.reason, Reason::Reviewer(_)))
        .filter(|cycle| cycle.reason == Reason::NoVerdict);
    if unreviewed.count() < MOST_UNREVIEWED {
        return Ruling::Fail(Reason::NoVerdict);
    }
    let count = MOST_UNREVIEWED + 1;
    Ruling::Halt(
        Error::halted(format!("the reviewer gave no valid verdict on {count} changes in a row")).fix(
            "`upslope show` has its replies, which must end with {\"verdict\": \"approve\" or \
             \"reject\", \"reason\": \"…\"}; mend or replace it, then `upslope run` goes on from here",
        ),
    )
}
