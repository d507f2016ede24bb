//! Takes one run that a gate has asked for, on the attempt's slot.

use std::time::Duration;

use super::{Acting, AttemptNotes};
use crate::driver::climb::Climb;
use crate::driver::climb::runs::{self, Measured, RunOf};
use crate::driver::{check_unchanged, measure_of};
use crate::engine::ActionEnd;
use crate::error::{Error, Kind, Result};
use crate::gate::WantedRun;
use crate::journal::{Command, Event, Whose};
use crate::text::figure;

pub(crate) async fn run(
    job: &Acting,
    run: WantedRun,
    notes: &mut AttemptNotes,
) -> Result<ActionEnd> {
    let (climb, WantedRun { command, of, .. }) = (&*job.climb, run.clone());
    job.retitle(match command {
        Command::Eval => "measuring",
        Command::Guard => "running the guard for",
        Command::Holdout => "running the holdout for",
    });
    notes.runs += 1;
    job.activity.name_change(&job.proposal().description);
    job.activity.count_run(notes.runs, of);
    if notes.slot.is_none() {
        notes.slot = Some(climb.copies.slot().await);
    }
    let slot = notes.slot.as_mut().expect("it has just been taken");
    if run.delay > 0.0 {
        tokio::time::sleep(Duration::from_secs_f64(run.delay)).await;
    }
    check_scripts(climb)?;
    let run_of = RunOf {
        commit: &run.commit,
        of,
        beside: run.beside.as_deref(),
        seed: run.seed,
        activity: &job.activity,
    };
    let number = slot.number;
    let measuring = async {
        match (command, of) {
            (Command::Eval, Whose::Candidate) => runs::eval(climb, slot, run_of).await,
            (Command::Eval, _) => Ok(Measured {
                sample: runs::proven(climb, slot, command, run_of).await?,
                output: String::new(),
            }),
            _ => runs::gate(climb, slot, command, run_of).await,
        }
    };
    let Measured { sample, output } = tokio::select! {
        measured = measuring => measured?,
        // The gates then ask for the run again.
        other = climb.copies.slot_instead_of(number) => {
            notes.slot = Some(other);
            return Ok(ActionEnd::Done);
        }
    };
    check_scripts(climb)?;

    match (command, &sample.fault, sample.value) {
        (Command::Holdout, Some(fault), _) => {
            notes.holdout = [String::new(), format!("{fault}\n{output}")]
        }
        (Command::Holdout, _, Some(value)) if of == Whose::Candidate => {
            notes.holdout[1] = figure(value, 6)
        }
        (Command::Holdout, _, Some(value)) => notes.holdout[0] = format!("{} → ", figure(value, 6)),
        (Command::Eval, ..) | (_, Some(_), _) if of == Whose::Candidate => notes.output = output,
        _ => {}
    }
    climb.session.record(Event::Sampled { attempt: job.attempt, sample }).map(|()| ActionEnd::Done)
}

/// The copies hold frozen scripts, but one outside the repository, or run in place, is live.
fn check_scripts(climb: &Climb) -> Result<()> {
    let (scope, repo, in_place) = (&climb.copies.scope, &climb.session.repo, climb.target.in_place);
    if !in_place && scope.scripts().iter().all(|script| script.starts_with(&repo.root)) {
        return Ok(());
    }
    let mut now = measure_of(&climb.target, scope, repo)?;
    now.retain(|name, _| in_place || name.starts_with('/'));
    check_unchanged(&climb.facts.measure, &now)
        .map_err(|error| Error { kind: Kind::Halted, ..error })
}
