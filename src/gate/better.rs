//! The judge must find the change better than the best version.

use super::{Attempt, Context, Ruling};
use crate::journal::{Command, Event, Reason, Whose};
use crate::judge::{Side, Step};

pub fn rule(attempt: &Attempt, context: &Context) -> Ruling {
    if let Some(verdict) = attempt.verdict {
        return if attempt.has_won() {
            Ruling::Pass
        } else {
            Ruling::Fail(Reason::Judged(verdict))
        };
    }
    let run = |of| Ruling::Run(context.run(attempt, Command::Eval, of));
    match context.judges.eval.next(&context.judges.trial(attempt, None), &context.trial_costs) {
        Step::Run(Side::Candidate) => run(Whose::Candidate),
        Step::Run(Side::Parent) => run(Whose::Best),
        Step::Decided(verdict) => {
            Ruling::Record(Event::Judged { attempt: attempt.number(), verdict })
        }
    }
}
