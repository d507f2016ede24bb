//! The judge must find the change better than the best version.

use super::{Attempt, Context, Ruling};
use crate::journal::{Command, Event, Reason, Whose};
use crate::judge::{Side, TrialStep};

pub(super) fn rule(attempt: &Attempt, context: &Context) -> Ruling {
    if let Some(verdict) = attempt.verdict {
        return if attempt.has_won() {
            Ruling::Pass
        } else {
            Ruling::Fail(Reason::Judged(verdict))
        };
    }
    let run = |of| Ruling::Run(context.run(attempt, Command::Eval, of));
    match context.judges.eval.next(&context.judges.trial(attempt, None), &context.trial_costs) {
        TrialStep::Run(Side::Candidate) => run(Whose::Candidate),
        TrialStep::Run(Side::Parent) => run(Whose::Best),
        TrialStep::Decided(verdict) => {
            Ruling::Record(Box::new(Event::Judged { attempt: attempt.number(), verdict }))
        }
    }
}
