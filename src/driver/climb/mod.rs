//! Carries out a climb: its start, the engine's actions, and the closing comparison.

mod actions;
mod afresh;
mod amend;
mod artifacts;
mod briefing;
mod closing;
mod repeating;
pub(super) mod runs;
mod seeding;
mod settle;
mod start;
mod worker;

use std::sync::Arc;
use std::time::Duration;

pub use actions::subject;
pub use briefing::tools::describe_attempt;
pub use closing::{compare_ends, confirm, contribution, seconds_to_compare};
pub use repeating::describe_runs;
pub use start::other_eval::with_eval;
pub use start::trial::{Trial, try_out};

use crate::driver::{Copies, Purpose, Session, dispatch};
use crate::engine::{Capacity, Cause, Climbing, Engine, Input};
use crate::error::{Error, Result};
use crate::journal::{self, Facts};
use crate::judge::Costs;
use crate::plan::{AgentSpec, RunnerSpec, Target};
use crate::scope::{Scope, read_script};
use crate::{gate, text};

/// What the actions of a climb have in common. They change none of it.
#[derive(Clone)]
pub struct Climb {
    pub session: Arc<Session>,
    pub target: Target,
    constraints: Option<String>,
    copies: Arc<Copies>,
    facts: Facts,
    /// The plan's time box for a run, unless the eval is not the plan's.
    timeout: Option<Duration>,
    /// The user's own template for proposals, with its name.
    template: Option<(String, String)>,
    /// Held while a list of ideas is written, and while the tuner picks a setting.
    planning: Arc<tokio::sync::Mutex<()>>,
    tuning: Arc<tokio::sync::Mutex<()>>,
    profiling: Arc<briefing::profile::Profiling>,
}

/// Climbs from the session's tip until the cycles, the budget or the user end it.
pub async fn run(session: Arc<Session>) -> Result<Cause> {
    let is_resumed = session.with_state(|state| state.facts.is_some());
    let (climb, mut engine) = open(session.clone()).await?;
    if is_resumed {
        start::checks::check_resumed(&climb, engine.policy()).await?;
    }
    let mut worker = worker::Climber::new(climb);
    loop {
        let cause = dispatch::run(&session, &mut worker, &mut engine).await?;
        let is_due = session
            .with_state(|state| state.keeps().next().is_some() && state.confirmation().is_none());
        if is_due && cause != Cause::Asked {
            confirm(&worker.climb, engine.policy().outlook(), None).await?;
        }
        // A keep may have been dropped meanwhile.
        if session.read_inbox()?.is_none() || cause == Cause::Asked {
            return Ok(cause);
        }
    }
}

/// Measures the baseline, unless the journal has one, and replays the journal to a new engine.
pub async fn open(session: Arc<Session>) -> Result<(Arc<Climb>, Engine<Climbing>)> {
    let mut target = session.plan.target.clone().ok_or_else(|| {
        Error::usage("the plan has no `## Optimization Target` block")
            .fix("add one, or work through the plan's tasks with `upslope build`")
    })?;
    if let Some(build) = &session.plan.build {
        target.guard = Some(match &target.guard {
            Some(guard) => [&build.verify, guard].map(|command| as_step(command)).join("\n"),
            None => build.verify.clone(),
        });
    }
    if session.purpose == Purpose::Drop {
        target.cycles = Some(0);
    }
    let work = &session.plan.work;
    let agents = work.in_flight.unwrap_or(1) as usize + work.slots.len() + 1;
    let copies =
        Copies::new(session.clone(), scope_of(&session, &target)?, target.in_place, agents);
    let known = session.with_state(|state| state.facts.clone());
    let mut climb = Climb {
        template: briefing::prompt::users_template(&session, &target)?,
        constraints: work.constraints.clone(),
        copies: Arc::new(copies),
        facts: known.clone().unwrap_or_default(),
        timeout: work.timeout,
        planning: Arc::default(),
        tuning: Arc::default(),
        profiling: Arc::default(),
        session: session.clone(),
        target,
    };
    start::seeds::check_unchanged(&climb)?;
    if known.is_none() {
        start::baseline::measure(&mut climb).await?;
        start::take_up::take_up(&climb).await?;
    }

    let is_local = work.runner == RunnerSpec::Local;
    let capacity = Capacity {
        agents: work.in_flight.map(|agents| agents as usize),
        slots: work.slots.len(),
        agent_disturbs: is_local && work.proposers.iter().any(|agent| has_shell(&session, agent)),
        is_remote: !is_local,
        costs: climb.first_costs(),
    };
    let mut engine = Engine::new(Climbing::new(climb.target.clone(), work.clone(), capacity));
    session.follow_journal(|| {
        journal::records(&session.home.journal(), |record| {
            engine.hear(Input::Recorded(&record.event));
            Ok(())
        })
    })?;
    Ok((Arc::new(climb), engine))
}

impl Climb {
    /// A value with the metric's unit.
    pub fn shown(&self, value: f64, digits: usize) -> String {
        let figure = text::figure(value, digits);
        self.facts.layout.unit.as_ref().map_or(figure.clone(), |unit| format!("{figure} {unit}"))
    }

    /// What is done about the seeds in the code, if it has any.
    pub fn seeds_in_words(&self, own: Option<journal::OwnSeed>) -> Option<String> {
        self.facts.seeds.in_words(own, |value| self.shown(value, 6))
    }

    /// Until a run and a proposal have been timed.
    fn first_costs(&self) -> Costs {
        let guess = |agent: &AgentSpec| match agent {
            AgentSpec::Tune => 0.01,
            AgentSpec::Cmd(_) => 1.0,
            _ => 60.0,
        };
        let proposal = self.session.plan.work.proposers.iter().map(guess).fold(0.0, f64::max);
        Costs { run: self.facts.fastest_seconds, proposal }
    }

    fn gates_digest(&self) -> String {
        text::digest(format!("{:?} {:?}", self.target.guard, self.target.holdout).as_bytes())
    }
}

/// A limit may be newer than the best version.
pub fn name_broken_limit(climb: &Climb) {
    let broken =
        climb.session.with_state(|state| gate::broken_by_best(&climb.target.require, state));
    broken.into_iter().for_each(|warning| climb.session.warn(warning));
}

/// One line of a longer command, in which `command` fails exactly when it would alone.
fn as_step(command: &str) -> String {
    let lenient = if command.trim().contains('\n') { "" } else { "set +e; " };
    format!("({lenient}{command}\n)")
}

/// By the files as they are where the climb starts, which after a build is not the checkout.
fn scope_of(session: &Session, target: &Target) -> Result<Scope> {
    let (repo, base) = (&session.repo, &session.base);
    let start = session.with_state(|state| state.climbed_from().clone());
    let present = base.files_at(&start)?;
    let read = |path: &std::path::Path| match path.strip_prefix(&repo.root) {
        Ok(inside) => base.text_of(&start, inside),
        Err(_outside) => read_script(path),
    };
    let scope = Scope::of_climb(&session.plan, target, repo, &present, &read)?;
    scope.check_files(repo, &present)?;
    Ok(scope)
}

fn has_shell(session: &Session, agent: &AgentSpec) -> bool {
    *agent != AgentSpec::Tune && crate::agent::backend(agent).has_shell(session.plan.work.shell)
}
