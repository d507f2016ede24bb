//! A winner may not cost any one case of a suite more than the plan's `max_regression`.

use super::{Attempt, Context, Ruling};
use crate::journal::{Command, Reason, Whose};
use crate::judge::CasesStep;

pub(super) fn rule(attempt: &Attempt, context: &Context) -> Ruling {
    match context.judges.cases.next(&attempt.cases_trial(), &context.costs) {
        CasesStep::Run(of) => Ruling::Run(context.run(attempt, Command::Eval, of)),
        CasesStep::Hold => Ruling::Proven,
        CasesStep::Breach { change, than } => Ruling::Fail(Reason::CaseWorse {
            change,
            than_start: than == Whose::Start,
            limit: context.target.max_regression,
        }),
    }
}
