//! What must hold before any change is tried: the gates pass, and the eval gives what it gave.

use super::layout;
use crate::driver::climb::runs::{self, RunOf};
use crate::driver::climb::{Climb, actions, name_broken_limit};
use crate::driver::{Activity, Purpose};
use crate::engine::Climbing;
use crate::error::{Error, Result};
use crate::journal::{Command, Event, GatesChecked, Layout, Whose};
use crate::judge::{Costs, Holdout};
use crate::slot::Slot;
use crate::text;

/// A gate that fails on the best version would reject everything, so it stops the start.
pub(crate) async fn check_gates(climb: &Climb) -> Result<()> {
    let (session, target, digest) = (&climb.session, &climb.target, climb.gates_digest());
    let is_known = session
        .with_state(|state| state.gates.as_ref().is_some_and(|gates| gates.digest == digest));
    if is_known || (target.guard.is_none() && target.holdout.is_none()) {
        return Ok(());
    }
    let activity = session.board.begin("checking the gates on the baseline");
    let (best, mut slot) =
        (session.with_state(|state| state.tip.clone()), climb.copies.slot().await);
    let mut checked = GatesChecked { digest, ..GatesChecked::default() };
    if target.guard.is_some() {
        let run_of =
            RunOf { commit: &best, of: Whose::Best, beside: None, seed: None, activity: &activity };
        let ran = runs::order_gate(climb, &mut slot, Command::Guard, run_of).await?;
        if !ran.end.success() {
            let output = text::tail(ran.output.trim_end(), 2000);
            return Err(Error::failed(format!(
                "`guard` fails on the baseline ({}):\n{output}",
                ran.end
            ))
            .fix("make it pass before the climb starts: no change could be kept"));
        }
        checked.slowest_seconds = ran.seconds;
    }
    if target.holdout.is_some() {
        learn_holdout(climb, &mut slot, &mut checked, &activity).await?;
    }
    session.record(Event::GatesChecked(checked))
}

async fn learn_holdout(
    climb: &Climb,
    slot: &mut Slot,
    checked: &mut GatesChecked,
    activity: &Activity,
) -> Result<()> {
    let (session, mut judge) = (&climb.session, Holdout::new(climb.target.direction));
    let start = session.with_state(|state| state.climbed_from().clone());
    let retraining =
        if climb.facts.seeds.follow_the_run() { climb.facts.fastest_seconds } else { 0.0 };
    loop {
        let run_of = RunOf { commit: &start, of: Whose::Start, beside: None, seed: None, activity };
        let ran = runs::order_gate(climb, slot, Command::Holdout, run_of).await?;
        if checked.holdout.is_empty() {
            checked.layout = match &ran.printed {
                // A climb that the first release began is read as it was then.
                Some(printed) if climb.facts.layout.reads_last_value() => {
                    Layout::last_value(printed)
                }
                _ => layout::learn_any_cases(session, &climb.target, &ran)?,
            };
        }
        let sample = runs::read(session, &ran, &checked.layout, Command::Holdout, Whose::Start)?;
        if let Some(fault) = sample.fault {
            let output = text::tail(ran.output.trim_end(), 2000);
            return Err(Error::failed(format!(
                "`holdout` fails on the baseline ({fault}):\n{output}"
            ))
            .fix(format!("make it print `{}` as the eval does", climb.target.metric)));
        }
        ran.printed.iter().for_each(|printed| checked.layout.confirm(printed));
        judge.add_baseline(&sample.place, sample.figure());
        checked.slowest_seconds = checked.slowest_seconds.max(ran.seconds);
        checked.holdout.push(sample);
        if !judge.wants_baseline(&Costs { run: ran.seconds + retraining, ..climb.first_costs() }) {
            return Ok(());
        }
    }
}

/// After a restart: whatever the eval depends on may have changed in the meantime.
pub(crate) async fn check_resumed(climb: &Climb, policy: &Climbing) -> Result<()> {
    let session = &climb.session;
    name_broken_limit(climb);
    let is_over =
        session.must_end().is_some() || session.with_state(|state| policy.ending(state).is_some());
    if is_over {
        let has_work =
            session.purpose == Purpose::Drop || session.with_state(|state| state.is_carrying());
        return if has_work || session.read_inbox()?.is_some() {
            check_gates(climb).await
        } else {
            Ok(())
        };
    }
    let (done, best) = session.with_state(|state| (state.cycles(), state.parent()));
    session.tell(format!("Going on after {}", text::count(done as usize, "cycle")));
    actions::tune::check_start(&climb.copies)?;
    check_gates(climb).await?;
    // A noisy best version is measured afresh in each trial anyway.
    let (judge, version) = (&policy.judges().eval, best.cycle.into());
    if !judge.is_exact() {
        return Ok(());
    }
    let activity = session.board.begin("checking the best version");
    let mut slot = climb.copies.slot().await;
    let run_of = RunOf {
        commit: &best.commit,
        of: Whose::Best,
        beside: None,
        seed: None,
        activity: &activity,
    };
    let first = runs::proven(climb, &mut slot, Command::Eval, run_of).await?;
    let elsewhere = session.plan.work.slots.len() > 1 || !session.machine.runner.is_local();
    if elsewhere || !judge.differs(version, &first.place, first.figure()) {
        return Ok(());
    }
    // Two values that disagree with each other are noise, which the next winner's repeat shows.
    if runs::proven(climb, &mut slot, Command::Eval, run_of).await?.value != first.value {
        return Ok(());
    }
    let (now, then) =
        (climb.shown(first.figure(), 10), judge.level(version).map(|level| climb.shown(level, 10)));
    Err(Error::usage(format!(
        "the eval now gives {now} for the best version, not {}, so the old figures no longer compare",
        then.unwrap_or_default()
    ))
    .fix("undo what changed (its data or a script that it uses), or start anew with `upslope run --fresh`"))
}
