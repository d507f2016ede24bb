//! Single runs of the plan's commands, each read into a sample.

use std::time::Duration;

use super::{Climb, seeding};
use crate::driver::live::Wait;
use crate::driver::{Activity, Session, backoff};
use crate::engine::Cause;
use crate::error::{Error, Result};
use crate::journal::{Command, CommandFailure, Facts, Layout, Reason, Row, Sample, Whose};
use crate::metric::Fault;
use crate::plan::Target;
use crate::process::End;
use crate::repo::Id;
use crate::slot::{FIRST_TIME_BOX, Order, Ran, Seeding, Slot};
use crate::text;

/// The exit status by which a command asks to be run again (`EX_TEMPFAIL`).
const TRY_AGAIN: End = End::Exited(75);
/// How often a candidate may ask that in a row before the best version is tried.
const CANDIDATE_WAITS: u32 = 4;
const PROVEN_TRIES: u32 = 3;
const SHORTEST_TIME_BOX: Duration = Duration::from_secs(60);
const SHORTEST_NAN_PATIENCE: Duration = Duration::from_secs(2);

/// A version to run, and where.
#[derive(Clone, Copy)]
pub(crate) struct RunOf<'a> {
    pub commit: &'a Id,
    pub of: Whose,
    /// The place of the runs that this one is to be compared with.
    pub beside: Option<&'a str>,
    /// None for a new one. A gate's is that of the eval's run whose products it may use.
    pub seed: Option<u32>,
    pub activity: &'a Activity,
}

pub(crate) struct Measured {
    pub sample: Sample,
    pub output: String,
}

/// A candidate's.
pub(crate) fn time_box(climb: &Climb) -> Duration {
    time_box_by(&climb.session, climb.timeout, &climb.facts, Whose::Candidate)
}

/// A candidate gets three times what the best version takes, with the baseline's cold start on top.
/// A version that has been kept gets what the slowest of those would.
fn time_box_by(session: &Session, timeout: Option<Duration>, facts: &Facts, of: Whose) -> Duration {
    let cold_start = (facts.slowest_seconds - facts.fastest_seconds).max(0.0);
    let seconds = |row: &Row| row.slowest_run.map_or(facts.slowest_seconds, |it| it + cold_start);
    let usual = session.with_state(|state| {
        let mut kept = state.rows.iter().filter(|row| row.cycle.status.is_kept()).map(seconds);
        if of == Whose::Candidate { kept.next_back() } else { kept.reduce(f64::max) }
    });
    let learnt = Duration::from_secs_f64(usual.unwrap_or(facts.slowest_seconds) * 3.0);
    timeout.unwrap_or(learnt.max(SHORTEST_TIME_BOX))
}

/// A run may recover, so it gets a good part of the usual time to. None if NaN may be normal.
fn nan_patience(session: &Session) -> Option<Duration> {
    session.with_state(|state| {
        let facts = state.facts.as_ref().filter(|facts| facts.is_never_nan)?;
        Some(Duration::from_secs_f64(facts.slowest_seconds / 4.0).max(SHORTEST_NAN_PATIENCE))
    })
}

/// Runs an order, and again after a wait for as long as it asks for that. A candidate may be asking
/// because it is broken, so its waits have an end.
pub(super) async fn patiently(
    session: &Session,
    slot: &mut Slot,
    order: &Order<'_>,
    is_eval: bool,
    run_of: RunOf<'_>,
) -> Result<Ran> {
    slot.nan_patience = nan_patience(session).filter(|_| is_eval && run_of.of == Whose::Candidate);
    for waits in 1.. {
        let number = slot.number;
        let run =
            async { if is_eval { slot.run_eval(order).await } else { slot.run(order).await } };
        let ran = session.through_outages(number, run_of.activity, run).await?;
        tracing::debug!(commit = %order.commit, end = %ran.end, ran.seconds, ran.place, is_eval, "ran a command");
        if ran.end != TRY_AGAIN || (run_of.of == Whose::Candidate && waits > CANDIDATE_WAITS) {
            return Ok(ran);
        }
        let cause = format!(
            "`{}` asks to be run again: {}",
            text::one_line(&session.secrets.mask(order.command), 60),
            ran.last_words()
        );
        if waits == 1 {
            session.tell(&cause);
        }
        let until = jiff::Timestamp::now() + backoff(waits);
        run_of.activity.wait_for(Some(Wait { cause, until: Some(until) }));
        while jiff::Timestamp::now() < until {
            if let Some(cause) =
                session.must_end().filter(|cause| *cause == Cause::Asked || waits > CANDIDATE_WAITS)
            {
                return Err(session.give_up(cause));
            }
            session.nap().await?;
        }
        run_of.activity.wait_for(None);
    }
    unreachable!("the waits have no end")
}

/// The sample of a run whose metric is read by `layout`.
pub(crate) fn read(
    session: &Session,
    ran: &Ran,
    layout: &Layout,
    command: Command,
    of: Whose,
) -> Result<Sample> {
    let printed = ran.printed.as_ref().expect("the order reads the metric");
    let mut sample = sample_of(ran, command, of);
    match ran.end {
        End::Exited(0) => {
            match layout.read(printed).and_then(|it| Ok((it, layout.cases(printed)?))) {
                Ok((value, cases)) => (sample.value, sample.cases) = (Some(value), cases),
                Err(Fault::Cases(changed)) => sample.fault = Some(changed.reason()),
                Err(fault) => {
                    sample.fault = Some(Reason::Unread(text::one_line(
                        &session.secrets.mask(&fault.to_string()),
                        300,
                    )))
                }
            }
        }
        End::TimedOut => sample.fault = Some(Reason::TimedOut { seconds: ran.seconds }),
        _ => sample.fault = Some(failure_of(ran, Reason::Crashed)),
    }
    if command == Command::Eval && sample.fault.is_none() {
        sample.curve = layout.curve(printed);
    }
    sample.values = session.secrets.mask_all(&layout.values(printed))?;
    Ok(sample)
}

fn sample_of(ran: &Ran, command: Command, of: Whose) -> Sample {
    Sample { seed: Some(ran.seed), ..Sample::new(command, of, ran.place.clone(), ran.seconds) }
}

fn failure_of(ran: &Ran, reason: fn(CommandFailure) -> Reason) -> Reason {
    let failure = CommandFailure { end: ran.end.to_string(), last_words: ran.last_words() };
    if ran.end == TRY_AGAIN { Reason::Busy(failure) } else { reason(failure) }
}

async fn order_eval(climb: &Climb, slot: &mut Slot, run_of: RunOf<'_>) -> Result<Ran> {
    run_eval(&climb.session, &climb.target, &climb.facts, climb.timeout, slot, run_of).await
}

async fn run_eval(
    session: &Session,
    target: &Target,
    facts: &Facts,
    timeout: Option<Duration>,
    slot: &mut Slot,
    run_of: RunOf<'_>,
) -> Result<Ran> {
    let seed = run_of.seed.unwrap_or_else(|| seeding::new_seed(&facts.seeds));
    let (seeding, line) =
        seeding::prepare(session, target, &facts.seeds, (run_of.commit, Command::Eval, seed))?;
    let order = Order {
        seeding: &seeding,
        commit: run_of.commit,
        cycle: session.cycle_of(run_of.commit),
        command: &line,
        time_box: time_box_by(session, timeout, facts, run_of.of),
        beside: run_of.beside,
        reads: Some(target),
        outputs: Some(&facts.outputs),
        progress: &|line| run_of.activity.say(line),
    };
    patiently(session, slot, &order, true, run_of).await
}

/// What the eval of an earlier climb gives for a version that is none of its own.
pub(crate) async fn value_of(
    session: &Session,
    slot: &mut Slot,
    run_of: RunOf<'_>,
) -> Result<Option<f64>> {
    let facts = session.with_state(|state| state.facts.clone());
    let (target, facts) = session.plan.target.as_ref().zip(facts).expect("there was a climb");
    let ran = run_eval(session, target, &facts, session.plan.work.timeout, slot, run_of).await?;
    Ok(read(session, &ran, &facts.layout, Command::Eval, run_of.of)?.value)
}

/// One run of the eval. A candidate's is also held to what the baseline wrote and printed.
pub(crate) async fn eval(climb: &Climb, slot: &mut Slot, run_of: RunOf<'_>) -> Result<Measured> {
    let (session, layout) = (&climb.session, &climb.facts.layout);
    let ran = order_eval(climb, slot, run_of).await?;
    let mut sample = read(session, &ran, layout, Command::Eval, run_of.of)?;
    if sample.fault.is_none() && run_of.of == Whose::Candidate {
        sample.fault = ran
            .rewrote
            .first()
            .map(|path| tampered(session, path))
            .or_else(|| offence_in(session, &ran, layout));
    }
    Ok(Measured { sample, output: ran.output })
}

/// A run of a version that is known to work. If it no longer does, the fault is not an agent's.
pub(super) async fn proven(
    climb: &Climb,
    slot: &mut Slot,
    command: Command,
    run_of: RunOf<'_>,
) -> Result<Sample> {
    for tries in 1.. {
        // It may be the seed that it fails on.
        let run_of = RunOf { seed: run_of.seed.filter(|_| tries == 1), ..run_of };
        let Measured { sample, output } = match command {
            Command::Eval => eval(climb, slot, run_of).await?,
            _ => gate(climb, slot, command, run_of).await?,
        };
        let Some(fault) = &sample.fault else { return Ok(sample) };
        if tries < PROVEN_TRIES {
            tokio::time::sleep(Duration::from_millis(500) * tries).await;
        } else if command == Command::Eval {
            let output = text::tail(output.trim_end(), 1500);
            let cause = format!("the eval now fails for the best version too ({fault}):\n{output}");
            return Err(Error::halted(cause)
                .fix("mend what the eval needs, then `upslope run` goes on from here"));
        } else {
            tracing::warn!("holdout: {fault}\n{output}");
            let cause = format!("`holdout` now fails for the best version too ({fault})");
            return Err(Error::halted(cause).fix("mend it, then `upslope run` goes on from here"));
        }
    }
    unreachable!("the tries have an end")
}

/// Runs the guard or the holdout. Either may use what the eval built or trained, which must be
/// this commit's.
pub(super) async fn order_gate(
    climb: &Climb,
    slot: &mut Slot,
    command: Command,
    run_of: RunOf<'_>,
) -> Result<Ran> {
    let (Climb { session, target, facts, .. }, is_holdout) = (climb, command == Command::Holdout);
    // A holdout that scored one trained model again and again would seem to have no noise.
    let needs_new_draw = is_holdout && run_of.seed.is_none() && facts.seeds.follow_the_run();
    let seed = run_of.seed.unwrap_or_else(|| seeding::new_seed(&facts.seeds));
    if needs_new_draw || !slot.has_built(run_of.commit) {
        let ran = order_eval(climb, slot, RunOf { seed: Some(seed), ..run_of }).await?;
        if !ran.end.success() {
            return Ok(ran);
        }
    }
    // Tests may expect what the user's own seed gives, so the guard gets the code as it is written.
    let (seeding, line) = match &target.guard {
        Some(guard) if !is_holdout => (Seeding { seed, ..Seeding::default() }, guard.clone()),
        _ => seeding::prepare(session, target, &facts.seeds, (run_of.commit, command, seed))?,
    };
    let usual = climb.session.with_state(|state| {
        let known = state.gates.as_ref().filter(|gates| gates.digest == climb.gates_digest());
        known.map(|gates| Duration::from_secs_f64(gates.slowest_seconds * 3.0))
    });
    let order = Order {
        seeding: &seeding,
        commit: run_of.commit,
        cycle: climb.session.cycle_of(run_of.commit),
        command: &line,
        time_box: usual.map_or(FIRST_TIME_BOX, |usual| {
            usual.max(time_box_by(&climb.session, climb.timeout, &climb.facts, Whose::Start))
        }),
        beside: run_of.beside,
        reads: is_holdout.then_some(&climb.target),
        outputs: Some(&climb.facts.outputs),
        progress: &|line| run_of.activity.say(if is_holdout { "" } else { line }),
    };
    patiently(&climb.session, slot, &order, false, run_of).await
}

pub(crate) async fn gate(
    climb: &Climb,
    slot: &mut Slot,
    command: Command,
    run_of: RunOf<'_>,
) -> Result<Measured> {
    let (session, ran) = (&climb.session, order_gate(climb, slot, command, run_of).await?);
    let mut sample = sample_of(&ran, command, run_of.of);
    if command == Command::Holdout {
        let layout =
            session.with_state(|state| state.gates.as_ref().map(|gates| gates.layout.clone()));
        let layout = layout.expect("the holdout has been checked");
        sample = read(session, &ran, &layout, command, run_of.of)?;
        let is_judged = run_of.of == Whose::Candidate;
        sample.fault =
            sample.fault.or_else(|| offence_in(session, &ran, &layout).filter(|_| is_judged));
    } else if !ran.end.success() {
        sample.fault = Some(failure_of(&ran, Reason::GuardFailed));
    }
    // Tests write snapshots and lock files of their own, so only the scripts are held to account.
    if sample.fault.is_none() && run_of.of == Whose::Candidate {
        let script = ran.rewrote.iter().find(|path| climb.copies.scope.protection(path).is_some());
        sample.fault = script.map(|path| tampered(session, path));
    }
    Ok(Measured { sample, output: ran.output })
}

fn offence_in(session: &Session, ran: &Ran, layout: &Layout) -> Option<Reason> {
    let short = |line: String| text::one_line(&session.secrets.mask(&line), 100);
    Some(match layout.offence(ran.printed.as_ref()?)? {
        Reason::CheckFailed { before, now } => {
            Reason::CheckFailed { before: short(before), now: now.map(short) }
        }
        reason => reason,
    })
}

fn tampered(session: &Session, path: &std::path::Path) -> Reason {
    Reason::Tampered(text::one_line(&session.secrets.mask(&path.to_string_lossy()), 200))
}
