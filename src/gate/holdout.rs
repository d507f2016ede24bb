//! The plan's `holdout` may not get worse than the best version's, or than the start's. The reasons
//! hold no figure, since the agent reads them.

use super::{Attempt, Context, Ruling};
use crate::journal::{Command, Reason, Whose};
use crate::judge::{Costs, HoldoutStep};

pub(super) fn rule(attempt: &Attempt, context: &Context) -> Ruling {
    if context.target.holdout.is_none() {
        return Ruling::Pass;
    }
    let faults: Vec<&Reason> =
        attempt.own(Command::Holdout).filter_map(|run| run.fault.as_ref()).collect();
    // As with the eval, one failed run among good ones may be the machine's.
    let may_be_chance = matches!(faults[..], [one] if one.status().is_failure())
        && attempt.own(Command::Holdout).count() > 1;
    if let Some(&fault) = faults.last().filter(|_| !may_be_chance) {
        return Ruling::Fail(match fault {
            Reason::Tampered(_) => fault.clone(),
            _ => Reason::HoldoutFailed { has_value: !fault.status().is_failure() },
        });
    }
    let seconds = context.state.gates.as_ref().map_or(0.0, |gates| gates.slowest_seconds);
    let costs = Costs { run: context.costs.run + seconds, ..context.costs };
    match context.judges.holdout.next(&context.judges.holdout_trial(attempt, None), &costs) {
        HoldoutStep::Run(of) => Ruling::Run(context.run(attempt, Command::Holdout, of)),
        HoldoutStep::Pass(_) => Ruling::Proven,
        HoldoutStep::Harm(than, _) => {
            Ruling::Fail(Reason::HoldoutWorse { than_start: than == Whose::Start })
        }
    }
}
