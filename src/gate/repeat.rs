//! A diff that has been judged against this best version is not measured again.

use super::{Attempt, Context, Ruling};
use crate::journal::{Cycle, Outcome, Reason, Status};

pub(super) fn rule(attempt: &Attempt, Context { state, .. }: &Context) -> Ruling {
    let proposal = &attempt.proposal;
    if !attempt.samples.is_empty() || attempt.is_second_chance {
        return Ruling::Pass;
    }
    let opens_way =
        |cycle: &Cycle| proposal.side.as_ref().is_some_and(|step| !cycle.is_on_line(step.line));
    let still_holds = |cycle: &&Cycle| match &cycle.reason {
        // A side line may well pass through a change that lost by itself.
        Reason::Judged(_) if opens_way(cycle) => false,
        Reason::Judged(verdict) if verdict.outcome != Outcome::TooSmall => true,
        Reason::Dropped(_) => true,
        // These say nothing for certain about the change.
        Reason::NoVerdict | Reason::Unfinished(_) | Reason::Conflict(_) => false,
        _ if cycle.status == Status::Crash => false,
        // Before a restart the user may have mended a time box, a gate or what the eval needs.
        _ => cycle.runs > 0 && cycle.number > state.cycles_at_last_change,
    };
    let mut judged = state.since_best().iter().map(|row| &row.cycle).filter(still_holds);
    match judged.find(|cycle| cycle.tree == proposal.tree && cycle.parent == proposal.parent) {
        Some(Cycle { number, status, reason, .. }) => Ruling::Fail(Reason::Repeat {
            cycle: *number,
            status: *status,
            reason: Box::new(reason.clone()),
        }),
        None => Ruling::Pass,
    }
}
