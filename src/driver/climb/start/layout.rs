//! Learns how a command's output is read, or asks the user which number is meant.

use crate::driver::Session;
use crate::error::{Error, Result};
use crate::journal::{Direction, Layout, Suite};
use crate::metric::{Ambiguous, Choice, Printed};
use crate::plan::{self, Target};
use crate::slot::Ran;
use crate::text;

const MOST_CHOICES: usize = 8;

/// From the first run on the baseline. A run that failed teaches nothing.
pub(super) fn learn(session: &Session, target: &Target, ran: &Ran) -> Result<Layout> {
    ran.printed.iter().filter(|_| ran.end.success()).try_for_each(Printed::check_cases)?;
    learn_any_cases(session, target, ran)
}

/// The same for a holdout, whose cases need not be those that `cases` names.
pub(super) fn learn_any_cases(session: &Session, target: &Target, ran: &Ran) -> Result<Layout> {
    let Some(printed) = ran.printed.as_ref().filter(|_| ran.end.success()) else {
        return Ok(Layout::default());
    };
    let choices = match Layout::learn(printed) {
        Ok(layout) => return Ok(layout),
        Err(Ambiguous(choices)) => choices,
    };
    let choices = &choices[choices.len().saturating_sub(MOST_CHOICES)..];
    let found = |choice: &Choice| {
        format!("\n  {} in `{}`", choice.reading, text::one_line(&choice.line, 200))
    };
    let fix = |Choice { reading, pattern, .. }: &Choice| {
        let line = match &session.plan.source {
            Some(source) if plan::is_toml(source) => format!("pattern = '{pattern}'"),
            Some(_) => format!("pattern: {pattern}"),
            None => format!("--pattern '{pattern}'"),
        };
        format!("\n  for {reading}:\n    {line}")
    };
    Err(Error::usage(format!(
        "`{}` fits several numbers in the output, and none is plainly the result:{}",
        target.metric,
        choices.iter().map(found).collect::<String>()
    ))
    .fix(format!("add the one that you mean{}", choices.iter().map(fix).collect::<String>())))
}

/// Shows what was learnt, so that a wrong reading is seen before the night is spent on it.
pub(crate) fn tell(session: &Session, target: &Target, layout: &Layout) {
    if let Some(line) = layout.line() {
        session.tell(format!("Reading {} from the line `{line}`", target.metric));
    }
    if let Some(suite) = &layout.suite {
        session.tell(describe(suite, &target.metric));
        if suite.measure.eq_ignore_ascii_case("time") && target.direction == Direction::Higher {
            session.warn(format!(
                "{} is a time, so `direction: higher` asks for slower code; `metric: throughput` is a rate",
                target.metric
            ));
        }
    }
    let checks = layout.checks();
    if let Some(first) = checks.first() {
        let more = match checks.len() - 1 {
            0 => String::new(),
            more => format!(" and {}", text::count(more, "more check")),
        };
        session.tell(format!("A change must still pass `{first}`{more}"));
    }
}

fn describe(suite: &Suite, metric: &str) -> String {
    let names: Vec<&str> = suite.names().collect();
    let cases = match names[..] {
        [name] => format!("the case `{}`", text::one_line(name, 100)),
        _ => format!("the geometric mean of {} cases", names.len()),
    };
    let left_out = match suite.left_out {
        0 => String::new(),
        more => format!("; the plan leaves out {}", text::count(more, "other case")),
    };
    format!("Reading {metric} as {cases} ({}){left_out}", suite.tools.join(", "))
}
