//! A winner may not owe its later runs to something that its first run stored.

use super::{Attempt, Context, Ruling};
use crate::journal::{Command, Reason, Sample};

pub(super) fn rule(attempt: &Attempt, Context { judges, .. }: &Context) -> Ruling {
    if !judges.eval.remembers(&judges.trial(attempt, None)) {
        return Ruling::Proven;
    }
    let own: Vec<f64> =
        attempt.own(Command::Eval).filter(|run| run.fault.is_none()).map(Sample::figure).collect();
    Ruling::Fail(Reason::Remembers { first: own[0], later: own[own.len() - 1] })
}
