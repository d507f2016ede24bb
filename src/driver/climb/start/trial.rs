//! For `init`: one run of a drafted plan's commands, in a copy that the climb then builds on.

use std::collections::VecDeque;
use std::sync::Arc;

use super::{baseline, layout};
use crate::detect::Suite;
use crate::driver::climb::{runs, scope_of};
use crate::driver::{Copies, Session};
use crate::error::{Error, Result};
use crate::journal::{Command, Reading, Whose};
use crate::slot::{FIRST_TIME_BOX, Order};
use crate::text;

/// Past this, a suite's shorter runs are taken.
const LONG_RUN_SECONDS: f64 = 15.0;

pub struct Trial {
    pub eval: String,
    /// In the order printed.
    pub cases: Vec<(String, Reading)>,
    pub seconds: f64,
    /// The first guard that passed, if there was any to try.
    pub guard: Result<Option<String>>,
}

pub async fn try_out(session: Arc<Session>, suite: &Suite) -> Result<Trial> {
    let target = session.plan.target.as_ref().expect("a suite is climbed");
    let copies = Copies::new(session.clone(), scope_of(&session, target)?, target.in_place, 0);
    let (commit, mut slot) = (session.with_state(|state| state.tip.clone()), copies.slot().await);
    let activity = session.board.begin("trying the benchmarks and the tests");
    let order = Order {
        commit: &commit,
        cycle: 0,
        seeding: &Default::default(),
        command: &target.eval,
        time_box: FIRST_TIME_BOX,
        beside: None,
        reads: Some(target),
        outputs: None,
        progress: &|line| activity.say(line),
    };
    let (mut eval, mut ran) = (&target.eval, slot.run_eval(&order).await?);
    if let Some(command) = suite.evals.get(1)
        && ran.end.success()
        && ran.seconds > LONG_RUN_SECONDS
    {
        (eval, ran) = (command, slot.run_eval(&Order { command, ..order }).await?);
    }
    let layout = layout::learn(&session, target, &ran)?;
    let sample = runs::read(&session, &ran, &layout, Command::Eval, Whose::Start)?;
    if let Some(fault) = &sample.fault {
        return Err(baseline::refusal(&session, fault, &ran.output, Vec::new()));
    }
    let names = layout.suite.iter().flat_map(|suite| suite.names());
    let case = |name: &str| {
        (name.to_owned(), Reading { value: sample.cases[name], unit: layout.unit.clone() })
    };
    let (cases, eval, seconds) = (names.map(case).collect(), eval.clone(), ran.seconds);

    let mut guard = Ok(None);
    let mut pending = VecDeque::from(suite.guards.clone());
    while let Some(command) = pending.pop_front() {
        let ran = slot.run(&Order { command: &command, reads: None, ..order }).await?;
        if ran.end.success() {
            guard = Ok(Some(command));
            break;
        }
        pending.extend(suite.narrow.and_then(|narrow| narrow(&command, &ran.output)));
        let output = text::tail(ran.output.trim_end(), 2000);
        let cause = format!("the tests fail before any change (`{command}`):\n{output}");
        guard = guard
            .and(Err(Error::failed(cause).fix("mend them, or narrow `guard` to those that pass")));
    }
    Ok(Trial { eval, cases, seconds, guard })
}
