//! For `init`: one run of a drafted plan's commands, in a copy that the climb then builds on.

use std::sync::Arc;

use super::{baseline, layout};
use crate::driver::climb::{runs, scope_of};
use crate::driver::{Copies, Session};
use crate::error::{Error, Result};
use crate::journal::{Command, Reading, Whose};
use crate::slot::{FIRST_TIME_BOX, Order};
use crate::text;

pub struct Trial {
    /// In the order printed.
    pub cases: Vec<(String, Reading)>,
    pub seconds: f64,
    /// The first guard that passed, if there was any to try.
    pub guard: Result<Option<String>>,
}

pub async fn try_out(session: Arc<Session>, guards: &[String]) -> Result<Trial> {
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
    let ran = slot.run_eval(&order).await?;
    let layout = layout::learn(&session, target, &ran)?;
    let sample = runs::read(&session, &ran, &layout, Command::Eval, Whose::Start)?;
    if let Some(fault) = &sample.fault {
        return Err(baseline::refusal(&session, fault, &ran.output, Vec::new()));
    }
    let names = layout.suite.iter().flat_map(|suite| suite.names());
    let case = |name: &str| {
        (name.to_owned(), Reading { value: sample.cases[name], unit: layout.unit.clone() })
    };
    let mut trial =
        Trial { cases: names.map(case).collect(), seconds: ran.seconds, guard: Ok(None) };
    for command in guards {
        let ran = slot.run(&Order { command, reads: None, ..order }).await?;
        if ran.end.success() {
            return Ok(Trial { guard: Ok(Some(command.clone())), ..trial });
        }
        let output = text::tail(ran.output.trim_end(), 2000);
        let failure =
            Error::failed(format!("the tests fail before any change (`{command}`):\n{output}"));
        trial.guard =
            trial.guard.and(Err(failure.fix("mend them, or narrow `guard` to those that pass")));
    }
    Ok(trial)
}
