//! A command may ask to be run again. If the change's run still does after its waits, the best
//! version is run until the trouble is over; only if the change then asks again is it to blame.

use super::{Attempt, Context, Ruling};
use crate::journal::{Command, Reason, Whose};

pub(super) fn rule(attempt: &Attempt, context: &Context) -> Ruling {
    let mut own = attempt.samples.iter().rev().filter(|run| run.of == Whose::Candidate);
    let Some(last) = own.next().filter(|last| last.is_busy()) else { return Ruling::Pass };
    match &last.fault {
        Some(fault) if own.next().is_some_and(|before| before.is_busy()) => {
            Ruling::Fail(match last.command {
                Command::Holdout => Reason::HoldoutFailed { has_value: false },
                _ => fault.clone(),
            })
        }
        _ if attempt.samples.last() == Some(last) => {
            Ruling::Run(context.run(attempt, last.command, Whose::Best))
        }
        _ => Ruling::Pass,
    }
}
