//! Writes the rows that the engine has decided on, and moves the branch with them.

use std::fs;

use super::actions::AttemptNotes;
use super::{Climb, artifacts};
use crate::driver::{Notice, Session};
use crate::error::{Doing, Result};
use crate::journal::{Cycle, Dropped, Event, Reason, Status, Verdict, gain_in_words};
use crate::judge::is_implausible;
use crate::report;
use crate::text;

pub(super) fn settle(climb: &Climb, mut cycle: Cycle, notes: &AttemptNotes) -> Result<()> {
    let session = &climb.session;
    let line = |text: &str, most| text::one_line(&session.secrets.mask(text), most);
    (cycle.agent, cycle.printed) = (line(&cycle.agent, 100), line(&cycle.printed, 400));
    cycle.reason = session.secrets.mask_all(&cycle.reason)?;
    let earlier =
        session.with_state(|state| Some(state.rows.get(cycle.number as usize)?.cycle.seconds));
    cycle.seconds = notes.began.elapsed().as_secs_f64() + earlier.unwrap_or(0.0);
    store_output(session, cycle.number, &notes.output, &notes.holdout.concat())?;
    match cycle.reason {
        Reason::Judged(verdict) if cycle.status == Status::Keep => keep(climb, cycle, verdict)?,
        _ => {
            session.publish(Event::Cycle(Box::new(cycle.clone())), None)?;
            session.notice(Notice::Row(Box::new(cycle.clone())));
            if earlier.is_some() {
                let Cycle { number, description, reason, .. } = &cycle;
                session.warn(format!(
                    "cycle {number}, \"{description}\", is no longer a keep ({reason})"
                ));
            }
        }
    }
    artifacts::tidy(session)
}

fn keep(climb: &Climb, mut cycle: Cycle, verdict: Verdict) -> Result<()> {
    let (session, number) = (&climb.session, cycle.number);
    let (from, to) = (climb.shown(verdict.parent, 8), climb.shown(verdict.value, 8));
    let evidence =
        format!("{}: {from} → {to}, {}", climb.target.metric, gain_in_words(&verdict, true));
    let (runs, trailer) = (text::count(cycle.runs as usize, "run"), session.trailer());
    let description = cycle.description.clone();
    let cases =
        report::indented(&session.with_state(|state| report::cases_of_cycle(state, &cycle)));
    let message = format!(
        "{description}\n\n{evidence}\nMeasured in cycle {number} with {runs}.\n{cases}\n{trailer}\n"
    );
    // The same tree and parent as were measured; only the message is new.
    cycle.commit = session.repo.commit(&cycle.tree, &[&cycle.parent.commit], &message)?;
    session.pin_attempt(cycle.attempt, &cycle.commit)?;
    artifacts::save(session, &cycle)?;
    session.publish(Event::Cycle(Box::new(cycle.clone())), Some(&cycle.commit))?;
    session.notice(Notice::Row(Box::new(cycle)));
    if is_implausible(verdict.parent, verdict.value) {
        session.warn(format!(
            "cycle {number} is an implausible leap for one change; read it with `upslope show {number}`"
        ));
    }
    session.notify("keep", &format!("kept \"{description}\" ({evidence})"));
    Ok(())
}

pub(super) fn take_out(session: &Session, mut dropped: Dropped) -> Result<()> {
    let (cycle, later) = (dropped.cycle, dropped.carried.len());
    dropped.why = text::one_line(&session.secrets.mask(&dropped.why), 1000);
    session.pin(&format!("dropped-{cycle}"), &session.with_state(|state| state.tip.clone()))?;
    let tip = dropped.parent.commit.clone();
    session.publish(Event::Dropped(Box::new(dropped)), Some(&tip))?;
    artifacts::tidy(session)?;
    session.carry_on();
    session.tell(match later {
        0 => format!("Dropped cycle {cycle}"),
        _ => format!(
            "Dropped cycle {cycle}; measuring {} again without it",
            text::count(later, "later keep")
        ),
    });
    Ok(())
}

pub(super) fn store_output(
    session: &Session,
    cycle: u32,
    output: &str,
    holdout: &str,
) -> Result<()> {
    let home = &session.home;
    fs::write(home.output(cycle), output).doing("store the eval's output")?;
    match holdout {
        // A kill may have left one for an attempt that never got its row.
        "" => crate::files::remove(&home.holdout(cycle)),
        _ => fs::write(home.holdout(cycle), holdout).doing("store the holdout's result"),
    }
}
