//! The climb. A coordinator hands out proposals, trials and reviews, and alone decides what is
//! kept; `judge` says what the figures mean.

mod candidate;
mod coordinator;
pub mod near_misses;
mod proposing;
mod proving;
pub mod schedule;
mod settle;
mod start;
mod together;

use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use proposing::propose::subject;
pub use proposing::tools::describe_attempt;
pub use proving::fresh::Contribution;

use crate::error::{Error, Result};
use crate::journal::{self, Event, Facts};
use crate::judge::{Costs, Judge, Question, Rules, Version};
use crate::plan::{AgentSpec, Runner, Target};
use crate::repo::Id;
use crate::scope::{Scope, read_script};
use crate::session::{Cause, Session, Workshop, held};
use schedule::Schedule;

const SHORTEST_TIME_BOX: Duration = Duration::from_secs(60);

pub struct Climb {
    pub session: Arc<Session>,
    pub target: Target,
    workshop: Workshop,
    facts: Facts,
    judge: Mutex<Judge>,
    holdout: tokio::sync::Mutex<Option<proving::gates::Holdout>>,
    schedule: Mutex<Schedule>,
    last_version: AtomicU64,
    /// What is being tried now, by ticket, for other proposers to avoid.
    under_way: Mutex<proposing::propose::UnderWay>,
    planning: tokio::sync::Mutex<()>,
    /// Whether this process has seen the eval and the gates work.
    is_checked: Mutex<bool>,
    /// The cycles that were done when this process began.
    cycles_before: u32,
    /// Would-be keeps in a row that the guard failed, and that the reviewer gave no verdict on.
    guard_failures: AtomicU32,
    silent_reviews: AtomicU32,
    /// The user's own template for proposals, with its name.
    template: Option<(String, String)>,
}

/// The best version so far.
#[derive(Debug, Clone, PartialEq)]
struct Incumbent {
    commit: Id,
    version: Version,
}

/// What `doctor` reports.
pub struct Outlook {
    pub value: f64,
    pub noise: f64,
    pub detectable: f64,
    /// The ends of the 90% range of those two, as multiples of them.
    pub range: (f64, f64),
    pub run_seconds: f64,
    pub baseline_runs: usize,
}

/// Climbs from the session's tip until the cycles, the budget or the user end it.
pub async fn run(session: Arc<Session>) -> Result<Cause> {
    let climb = Climb::open(session).await?;
    let cause = coordinator::run(&climb).await?;
    if cause != Cause::Asked {
        climb.confirm_if_due().await?;
    }
    Ok(cause)
}

impl Climb {
    /// Measures the baseline, unless the journal has one.
    pub async fn open(session: Arc<Session>) -> Result<Arc<Climb>> {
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
        let work = &session.plan.work;
        let scope = scope_of(&session, &target)?;
        let agents = work.in_flight.unwrap_or(1) as usize + work.slots.len() + 1;
        let workshop = Workshop::new(session.clone(), scope, target.in_place, agents);
        let template = proposing::prompt::users_template(&session, &target)?;

        let (direction, min_gain, most_runs) = (target.direction, target.min_gain, target.runs);
        let new_judge =
            || Judge::new(Rules { direction, min_gain, most_runs, question: Question::Better });
        let mut judge = new_judge();
        let known = session.with_state(|state| state.facts.clone());
        let (facts, first_row, last_version) = match known {
            Some(facts) => (facts, None, replay(&session, &mut judge, new_judge)?),
            None => {
                start::intro::introduce(&workshop, &target);
                proposing::tuning::check_start(&workshop)?;
                let (facts, row) = start::baseline::measure(&workshop, &target, &mut judge).await?;
                (facts, Some(row), 0)
            }
        };
        let shares_machine = work.runner == Runner::Local
            && work.proposers.iter().any(|agent| has_shell(&session, agent));
        let schedule = Schedule::new(schedule::Setting {
            agents: work.in_flight.map(|agents| agents as usize),
            slots: work.slots.len(),
            agent_disturbs: shares_machine,
            costs: Costs { run: facts.fastest_seconds, proposal: guess_proposal_cost(&session) },
        });
        let mut climb = Climb {
            cycles_before: session.with_state(|state| state.cycles()),
            guard_failures: Default::default(),
            silent_reviews: Default::default(),
            session,
            target,
            workshop,
            facts,
            judge: Mutex::new(judge),
            holdout: Default::default(),
            schedule: Mutex::new(schedule),
            last_version: AtomicU64::new(last_version),
            under_way: Default::default(),
            planning: Default::default(),
            is_checked: Default::default(),
            template,
        };
        if let Some(row) = first_row {
            climb.accept_baseline(row).await?;
        }
        Ok(Arc::new(climb))
    }

    pub fn outlook(&self) -> Outlook {
        let (costs, judge) = (self.costs(), held(&self.judge));
        let value = self.session.with_state(|state| state.best().and_then(|best| best.metric));
        Outlook {
            value: value.expect("a kept row has a value"),
            noise: judge.noise(),
            detectable: judge.detectable(&costs),
            range: judge.noise_range(),
            run_seconds: costs.run,
            baseline_runs: self.facts.runs.len(),
        }
    }

    /// A value with the metric's unit.
    pub fn shown(&self, value: f64, digits: usize) -> String {
        let figure = crate::text::figure(value, digits);
        self.facts.layout.unit.as_ref().map_or(figure.clone(), |unit| format!("{figure} {unit}"))
    }

    fn incumbent(&self) -> Incumbent {
        // A build may have committed on top of the best, and a keep must not drop that.
        self.session.with_state(|state| Incumbent {
            commit: state.tip.clone(),
            version: state.best().map_or(0, |best| best.version),
        })
    }

    fn start(&self) -> Id {
        self.session
            .with_state(|state| state.baseline().map_or(&state.tip, |row| &row.commit).clone())
    }

    fn costs(&self) -> Costs {
        held(&self.schedule).costs()
    }

    fn time_box(&self) -> Duration {
        let learnt = Duration::from_secs_f64(self.facts.slowest_seconds * 3.0);
        self.session.plan.work.timeout.unwrap_or(learnt.max(SHORTEST_TIME_BOX))
    }
}

/// One line of a longer command, in which `command` fails exactly when it would alone.
fn as_step(command: &str) -> String {
    let lenient = if command.trim().contains('\n') { "" } else { "set +e; " };
    format!("({lenient}{command}\n)")
}

/// By the files as they are where the climb starts, which after a build is not the checkout.
fn scope_of(session: &Session, target: &Target) -> Result<Scope> {
    let (repo, base) = (&session.repo, &session.base);
    let start =
        session.with_state(|state| state.baseline().map_or(&state.tip, |row| &row.commit).clone());
    let present = base.files_at(&start)?;
    let read = |path: &std::path::Path| match path.strip_prefix(&repo.root) {
        Ok(inside) => base.text_of(&start, inside),
        Err(_outside) => read_script(path),
    };
    let scope = Scope::of_climb(&session.plan, target, repo, &present, &read)?;
    scope.check_files(repo, &present)?;
    Ok(scope)
}

/// Teaches the judge what it knew before the restart. Returns the last version that was named.
fn replay(session: &Session, judge: &mut Judge, new_judge: impl Fn() -> Judge) -> Result<Version> {
    let mut last = 0;
    journal::records(&session.home.journal(), |record| {
        match record.event {
            Event::Baseline { facts, .. } => {
                // A build may have voided an earlier climb.
                (*judge, last) = (new_judge(), 0);
                facts.runs.iter().for_each(|run| judge.add_baseline(&run.place, run.value));
            }
            Event::Cycle(cycle) => {
                for past in cycle.trials {
                    let mut trial = judge.open(past.incumbent, past.candidate);
                    past.runs.into_iter().for_each(|run| judge.observe(&mut trial, run));
                    judge.close(trial, past.kept);
                    last = last.max(past.candidate);
                }
            }
            _ => {}
        }
        Ok(())
    })?;
    judge.forget_recent();
    Ok(last)
}

fn has_shell(session: &Session, agent: &AgentSpec) -> bool {
    *agent != AgentSpec::Tune && crate::agent::backend(agent).has_shell(session.plan.work.shell)
}

/// In seconds, until the first proposal has been timed.
fn guess_proposal_cost(session: &Session) -> f64 {
    let guess = |agent: &AgentSpec| match agent {
        AgentSpec::Tune => 0.01,
        AgentSpec::Cmd(_) => 1.0,
        _ => 60.0,
    };
    session.plan.work.proposers.iter().map(guess).fold(0.0, f64::max)
}
