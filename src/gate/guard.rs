//! The plan's `guard` must pass.

use super::{Attempt, Context, Ruling};
use crate::error::Error;
use crate::journal::{Command, Reason, Whose};

pub(super) fn rule(attempt: &Attempt, context: &Context) -> Ruling {
    if context.target.guard.is_none() {
        return Ruling::Pass;
    }
    let run = |of| Ruling::Run(context.run(attempt, Command::Guard, of));
    let Some(own) = attempt.own(Command::Guard).next() else { return run(Whose::Candidate) };
    let Some(fault) = &own.fault else { return Ruling::Pass };
    // One failure is most likely the change's. More may be the guard's own.
    let is_guards = |reason: &Reason| matches!(reason, Reason::GuardFailed(_));
    let mut earlier = context.state.since_best().iter().map(|row| &row.cycle.reason);
    if !is_guards(fault) || !earlier.any(is_guards) {
        return Ruling::Fail(fault.clone());
    }
    let mut samples = attempt.samples.iter();
    let of_best = samples.find(|run| run.command == Command::Guard && run.of == Whose::Best);
    match of_best.map(|run| &run.fault) {
        None => run(Whose::Best),
        Some(None) => Ruling::Fail(fault.clone()),
        Some(Some(own)) => Ruling::Halt(
            Error::halted(format!("`guard` now fails for the best version too ({own})"))
                .fix("mend it, then `upslope run` goes on from here"),
        ),
    }
}
