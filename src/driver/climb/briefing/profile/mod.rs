//! Where a version spends its time: the best one for the prompt, and an agent's edit when it asks.
//! A profile is a help, so one that fails costs a warning and nothing else.

mod defaults;

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use self::defaults::Profiler;
use super::{condense, scratch};
use crate::driver::climb::Climb;
use crate::driver::climb::actions::Acting;
use crate::driver::climb::runs::{self, RunOf};
use crate::error::{Kind, Result};
use crate::files;
use crate::journal::{Parent, Whose};
use crate::plan::Profile;
use crate::process::End;
use crate::repo::Id;
use crate::slot::{Location, Order, Ran, Slot};
use crate::text;

const MOST_SHOWN: usize = 3000;
/// A default profiler sees no more of a run than this.
const LONGEST_SPAN: Duration = Duration::from_secs(60);
const TO_REPORT: Duration = Duration::from_secs(60);
/// A default profile that takes longer than this many seconds may have one part in `THRIFT` of the
/// climb's time.
const QUICK: f64 = 10.0;
const THRIFT: f64 = 10.0;

/// The default profilers that have not failed yet; none until they are chosen. Held during a profile.
#[derive(Default)]
pub(crate) struct Profiling(Mutex<Option<Vec<Profiler>>>);

/// The latest profile of a version that agents start from.
#[derive(Serialize, Deserialize)]
struct Latest {
    of: Parent,
    wanted: Profile,
    /// Empty if it failed.
    text: String,
    /// The climb's time before which no default profile is taken.
    next_at: f64,
    /// The plan's command works only on what the eval has built or written.
    needs_eval: bool,
}

fn latest(climb: &Climb) -> Result<Option<Latest>> {
    let stored = files::read(&climb.session.home.profile())?;
    // One that a power cut has emptied is taken again.
    let latest = stored.and_then(|json| serde_json::from_slice::<Latest>(&json).ok());
    Ok(latest.filter(|latest| latest.wanted == climb.target.profile))
}

/// For the prompt of an agent that starts from `parent`. Empty if there is no profile.
pub(super) fn shown(climb: &Climb, parent: &Parent) -> Result<String> {
    Ok(match latest(climb)? {
        Some(Latest { of, text, .. }) if of != *parent && !text.is_empty() => format!(
            "This is of the version of cycle {}; the `profile` tool makes a new one. {text}",
            of.cycle
        ),
        latest => latest.map(|latest| latest.text).unwrap_or_default(),
    })
}

/// Whether the `profile` tool is likely to work.
pub(super) fn is_offered(climb: &Climb) -> Result<bool> {
    let has_worked = latest(climb)?.is_some_and(|latest| !latest.text.is_empty());
    Ok(has_worked || matches!(climb.target.profile, Profile::Command(_)))
}

/// Profiles `parent`, unless that has been done or would take too much of the climb's time.
pub(crate) async fn take_if_due(job: &Acting, parent: &Parent) -> Result<()> {
    let (climb, session) = (&job.climb, &job.climb.session);
    let mut profilers = climb.profiling.0.lock().await;
    let earlier = latest(climb)?;
    let is_due = |it: &Latest| it.of != *parent && session.board.elapsed() >= it.next_at;
    if climb.target.profile == Profile::None || !earlier.as_ref().is_none_or(is_due) {
        return Ok(());
    }
    let has_warned = earlier.as_ref().is_some_and(|earlier| earlier.text.is_empty());
    let mut needs_eval = earlier.is_some_and(|earlier| earlier.needs_eval);
    let (mut failure, mut next_at) = (None, 0.0);
    let text = loop {
        let Some(way) = Way::next(climb, &mut profilers, needs_eval)? else { break String::new() };
        job.retitle("profiling");
        let mut slot = climb.copies.slot().await;
        let began = Instant::now();
        let outcome = way.take(job, &mut slot, &parent.commit).await?.text;
        let seconds = began.elapsed().as_secs_f64();
        if matches!(way, Way::Default(_)) && seconds > QUICK {
            next_at = session.board.elapsed() + seconds * THRIFT;
        }
        match outcome {
            Ok(text) => break text,
            Err(why) => {
                tracing::info!("no profile from {}: {why}", way.name());
                failure = Some((way.name(), why));
            }
        }
        match way {
            Way::Default(_) => drop(profilers.as_mut().map(|left| left.remove(0))),
            Way::Command { .. } if !std::mem::replace(&mut needs_eval, true) => {}
            Way::Command { .. } => break String::new(),
        }
    };
    if let Some((name, why)) = failure.filter(|_| text.is_empty() && !has_warned) {
        let why = text::one_line(&text::tail(why.trim(), 300), 300);
        match climb.target.profile {
            Profile::Default => session.tell(format!("No profile from {name}: {why}")),
            _ => session.warn(format!("`profile` failed, so the agent gets none: {why}")),
        }
    }
    let (of, wanted) = (parent.clone(), climb.target.profile.clone());
    files::write_json(&session.home.profile(), &Latest { of, wanted, text, next_at, needs_eval })
}

/// The profile of an agent's edit.
pub(super) async fn of_edit(job: &Acting, commit: &Id) -> Result<Option<Profiled>> {
    let mut profilers = job.climb.profiling.0.lock().await;
    let needs_eval = latest(&job.climb)?.is_some_and(|latest| latest.needs_eval);
    let Some(way) = Way::next(&job.climb, &mut profilers, needs_eval)? else { return Ok(None) };
    way.take(job, &mut *job.climb.copies.slot().await, commit).await.map(Some)
}

pub(super) struct Profiled {
    /// The hot spots, or why there are none.
    pub text: Result<String, String>,
    pub seconds: f64,
    pub time_box: Duration,
}

#[derive(Clone, Copy)]
enum Way<'a> {
    Default(Profiler),
    Command { command: &'a str, needs_eval: bool },
}

impl<'a> Way<'a> {
    fn next(
        climb: &'a Climb,
        profilers: &mut Option<Vec<Profiler>>,
        needs_eval: bool,
    ) -> Result<Option<Way<'a>>> {
        Ok(match &climb.target.profile {
            Profile::None => None,
            Profile::Command(command) => Some(Way::Command { command, needs_eval }),
            Profile::Default => {
                let left = profilers.take().map_or_else(|| defaults::suiting(climb), Ok)?;
                profilers.insert(left).first().copied().map(Way::Default)
            }
        })
    }

    fn name(&self) -> String {
        match self {
            Way::Default(profiler) => profiler.name.to_owned(),
            Way::Command { command, .. } => format!("`{}`", text::one_line(command, 200)),
        }
    }

    async fn take(&self, job: &Acting, slot: &mut Slot, commit: &Id) -> Result<Profiled> {
        let time_box = match self {
            Way::Default(_) => runs::time_box(&job.climb).min(LONGEST_SPAN),
            // A profiler slows a program down.
            Way::Command { .. } => runs::time_box(&job.climb) * 2,
        };
        let (text, seconds) = match self.run(job, slot, commit, time_box).await {
            Ok(Ran { end, output, seconds, .. }) if end.success() && !output.trim().is_empty() => {
                let shown = condense::ranking(&output, MOST_SHOWN);
                (Ok(format!("By {}:\n\n<profile>\n{shown}\n</profile>", self.name())), seconds)
            }
            Ok(Ran { end: End::Exited(1), output, seconds, .. })
                if matches!(self, Way::Default(_)) =>
            {
                (Err(output), seconds)
            }
            Ok(Ran { end, output, seconds, .. }) => {
                (Err(format!("{end}\n{}", condense::output(&output, MOST_SHOWN, ""))), seconds)
            }
            Err(error) if error.kind == Kind::Failed => (Err(error.cause), 0.0),
            Err(error) => return Err(error),
        };
        Ok(Profiled { text, seconds, time_box })
    }

    async fn run(&self, job: &Acting, slot: &mut Slot, commit: &Id, span: Duration) -> Result<Ran> {
        let (climb, activity, seeding) = (&job.climb, &job.activity, scratch::any_seed());
        let progress = |line: &str| activity.say(line);
        let order = |command, time_box| Order {
            cycle: climb.session.cycle_of(commit),
            outputs: Some(&climb.facts.outputs),
            ..scratch::order(commit, &seeding, command, time_box, &progress)
        };
        let (command, needs_eval) = match *self {
            Way::Command { command, needs_eval } => (command, needs_eval),
            Way::Default(profiler) => {
                let command = profiler.around(&climb.target.eval, span)?;
                return slot
                    .run_last(&Order { command: &command, ..order("", span + TO_REPORT) }, false)
                    .await;
            }
        };
        // It may build with other flags, and a measurement must never get such a build.
        let (machine, scope) = (climb.session.machine.clone(), climb.copies.scope.clone());
        let mut apart = Slot::new(machine, scope, slot.number, Location::Copy("profile".into()));
        let slot = if slot.builds_outside().await { slot } else { &mut apart };
        let mut seconds = 0.0;
        if needs_eval {
            let run_of = RunOf { commit, of: Whose::Candidate, beside: None, seed: None, activity };
            seconds = runs::eval(climb, slot, run_of).await?.sample.seconds;
        }
        let ran = slot.run_last(&order(command, span), needs_eval).await?;
        Ok(Ran { seconds: ran.seconds + seconds, ..ran })
    }
}
