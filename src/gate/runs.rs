//! Each run of the eval must give a value, and give it honestly. One failure may be the machine's.

use super::{Attempt, Context, Ruling};
use crate::journal::{Command, Reason, Whose};

/// Above this many seconds a run, one crash alone is not worth a further run.
const CHEAP_RUN: f64 = 30.0;
/// A change that has failed once must work this often, so that a race does not pass by luck.
const RUNS_TO_OUTWEIGH: usize = 3;

pub(super) fn rule(attempt: &Attempt, context: &Context) -> Ruling {
    let run = |of| Ruling::Run(context.run(attempt, Command::Eval, of));
    let faults: Vec<&Reason> =
        attempt.own(Command::Eval).filter_map(|sample| sample.fault.as_ref()).collect();
    let Some(&fault) = faults.last() else { return Ruling::Pass };
    if !fault.status().is_failure() {
        return Ruling::Fail(fault.clone());
    }
    let good = attempt.own(Command::Eval).count() - faults.len();
    let is_cheap = context.costs.run < CHEAP_RUN;
    let may_be_chance = faults.len() == 1 && (good > 0 || (attempt.is_unmended && is_cheap));
    if may_be_chance {
        let is_short = good == 0 || (attempt.has_won() && good < RUNS_TO_OUTWEIGH);
        return if is_short { run(Whose::Candidate) } else { Ruling::Pass };
    }
    // If the best version fails too, that run halts the climb and no change is blamed.
    let last_row = context.state.attempts().next_back();
    let suspects_machine = is_cheap || last_row.is_some_and(|cycle| cycle.status.is_failure());
    let is_checked =
        attempt.is_unmended || attempt.samples.last().is_some_and(|last| last.fault.is_none());
    match suspects_machine && !is_checked {
        true => run(Whose::Best),
        false => Ruling::Fail(fault.clone()),
    }
}
