//! The climb as it would be with another eval, to ask whether its gain holds there.

use std::time::Duration;

use super::{layout, seeds};
use crate::driver::climb::runs::{self, RunOf};
use crate::driver::climb::{Climb, seeding};
use crate::engine::Outlook;
use crate::error::{Error, Result};
use crate::journal::{Command, Whose};
use crate::judge::{Costs, OWN_SEED};
use crate::slot::{Order, Seeding};
use crate::text;

const LONGEST_RUN: Duration = Duration::from_secs(7 * 24 * 3600);

/// Runs the start once, to learn how the eval prints its metric and how long it takes.
pub async fn with_eval(climb: &Climb, outlook: Outlook, eval: &str) -> Result<(Climb, Outlook)> {
    let (mut other, session) = (climb.clone(), &climb.session);
    (other.target.eval, other.target.holdout) = (eval.to_owned(), None);
    if climb.facts.seeds.are_varied() {
        other.facts.seeds = seeds::find(&other)?;
        seeds::tell(&other);
    }
    let start = session.with_state(|state| state.climbed_from().clone());
    let activity = session.board.begin("timing the other eval");
    let seed = if other.facts.seeds.are_varied() {
        OWN_SEED
    } else {
        seeding::new_seed(&other.facts.seeds)
    };
    let order = Order {
        commit: &start,
        cycle: 0,
        seeding: &Seeding { seed, ..Default::default() },
        command: eval,
        // The plan's `timeout` is for its own eval, and this one is often meant to run longer.
        time_box: LONGEST_RUN,
        beside: None,
        reads: Some(&other.target),
        outputs: Some(&climb.facts.outputs),
        progress: &|line| activity.say(line),
    };
    let run_of =
        RunOf { commit: &start, of: Whose::Start, beside: None, seed: None, activity: &activity };
    let ran =
        runs::patiently(session, &mut *climb.copies.slot().await, &order, true, run_of).await?;
    other.facts.layout = layout::learn(session, &other.target, &ran)?;
    let sample = runs::read(session, &ran, &other.facts.layout, Command::Eval, Whose::Start)?;
    if let Some(fault) = sample.fault {
        let output = text::tail(ran.output.trim_end(), 2000);
        let cause = format!("`--eval` gives no result for the start ({fault})\n{output}");
        return Err(Error::failed(cause.trim_end())
            .fix(format!("make it print `{}` as the plan's eval does", other.target.metric)));
    }
    other.facts.seeds.own_value = sample.value;
    (other.facts.fastest_seconds, other.facts.slowest_seconds) = (ran.seconds, ran.seconds);
    other.timeout = None;
    Ok((other, Outlook { costs: Costs { run: ran.seconds, ..outlook.costs }, ..outlook }))
}
