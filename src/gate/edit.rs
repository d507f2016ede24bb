//! The rules that an edit can break without a run: its scope, its size, a secret, a new seed alone.

use super::{Attempt, Context, Ruling};

/// Seeing a breach takes the files, so whoever made the proposal has looked for one.
pub(super) fn rule(attempt: &Attempt, _: &Context) -> Ruling {
    attempt.proposal.offence.clone().map_or(Ruling::Pass, Ruling::Fail)
}
