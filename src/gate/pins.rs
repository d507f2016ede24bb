//! A winner may not owe its gain to one lucky draw that it has fixed for good.

use super::{Attempt, Context, Ruling};
use crate::journal::{Command, Reason, Whose};
use crate::judge::Pinning;

pub(super) fn rule(attempt: &Attempt, context: &Context) -> Ruling {
    match context.judges.eval.pinning(&context.judges.trial(attempt, None)) {
        Pinning::Harmless => Ruling::Pass,
        Pinning::Unclear => Ruling::Run(context.run(attempt, Command::Eval, Whose::Candidate)),
        Pinning::Pinned => Ruling::Fail(Reason::PinsSeed),
    }
}
