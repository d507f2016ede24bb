//! `build`: a lane's gated phases, over the session that a climb uses. Each step is journalled, and
//! what comes next is read from the journal alone, so a restart is no special case.

mod calls;
mod cast;
mod closing;
mod consent;
mod definition;
mod describe;
mod figures;
mod landing;
mod list;
mod log;
mod planning;
mod prompt;
mod schedule;
mod start;
mod task;
mod tasks;
mod ticks;
mod tidy;
mod trace;
mod verify;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Instant;

pub use consent::Approval;
pub use definition::{Lane, built_in as built_in_lane};
pub use describe::{describe_task, overview};
pub use log::Files;
pub use prompt::built_in as built_in_prompt;
pub use tasks::TaskList;
pub use ticks::Ticks;

use crate::driver::{Cause, Copies, Session};
use crate::error::Result;
use crate::journal::Event;
use crate::journal::build::{Progress, Step};
use crate::plan;
use crate::repo::Id;
use crate::scope::Scope;
use definition::{Gate, Phase};

/// How often a gate's objection goes back to be mended.
const MOST_RETURNS: u32 = 3;

/// What the command line says about this one run.
pub struct Orders {
    pub approved: Vec<Approval>,
    /// Try blocked tasks again although nothing has changed.
    pub retry: bool,
    pub plan_only: bool,
    pub from_plan: bool,
    /// With a person at hand: has their next line sent as the answer.
    pub listen: Option<Box<dyn Fn() + Send + Sync>>,
}

struct Build {
    session: Arc<Session>,
    keys: plan::Build,
    lane: Arc<Lane>,
    list: Arc<TaskList>,
    orders: Arc<Orders>,
    copies: Copies,
    /// The trees on which this process has seen `verify` pass.
    verified: Mutex<HashSet<Id>>,
    /// Held from a task's merge until its commit, so that nothing slips in between.
    landing: tokio::sync::Mutex<()>,
    in_flight: Mutex<Vec<u32>>,
    last_round: Mutex<Option<Instant>>,
}

/// Works through `lane`, which has been cast, from where the journal stands.
pub async fn run(
    session: Arc<Session>,
    lane: Lane,
    list: TaskList,
    orders: Orders,
) -> Result<Cause> {
    let (lane, list, orders) = (Arc::new(lane), Arc::new(list), Arc::new(orders));
    let open = || Build::open(&session, &lane, &list, &orders);
    let mut build = open()?;
    build.begin().await?;
    let mut ending = Cause::Done("every task is done".into());
    loop {
        let due = lane.phases.iter().find(|phase| build.is_due(phase));
        let is_planning = due.is_some_and(|due| lane.planning().any(|p| p.name == due.name));
        let ends_after_planning = orders.plan_only || lane.task_phases().next().is_none();
        let cause = match due {
            _ if build.is_stuck(due) => build.escalate_or_halt().await?,
            _ if ends_after_planning && !is_planning => Some(build.end_after_planning()?),
            None => return build.step(Step::Finished).map(|()| ending),
            Some(phase) if !build.may_begin(phase).await? => build.cause_to_end(),
            Some(phase) if is_planning => build.plan(phase).await?,
            Some(phase) if phase.each_task && build.awaits_approval() => {
                build.seek_approval().await?
            }
            Some(phase) if phase.each_task => build.work_through_tasks().await?,
            Some(phase) if phase.gate == Gate::Climb => {
                // The climb uses the same copies, so they are opened anew after it.
                drop(build);
                ending = crate::driver::climb::run(session.clone()).await?;
                build = open()?;
                build.end_climb(phase, &ending)?
            }
            Some(phase) => build.close(phase).await?,
        };
        if let Some(cause) = cause {
            return Ok(cause);
        }
    }
}

impl Build {
    fn open(
        session: &Arc<Session>,
        lane: &Arc<Lane>,
        list: &Arc<TaskList>,
        orders: &Arc<Orders>,
    ) -> Result<Arc<Build>> {
        let scope = Scope::of_build(&session.plan, &session.repo)?;
        Ok(Arc::new(Build {
            keys: session.plan.build.clone().expect("only a plan with a build is built"),
            copies: Copies::new(session.clone(), scope, false, lane.parallel),
            session: session.clone(),
            lane: lane.clone(),
            list: list.clone(),
            orders: orders.clone(),
            verified: Default::default(),
            landing: Default::default(),
            in_flight: Default::default(),
            last_round: Default::default(),
        }))
    }

    /// Whether tasks are blocked, and all the others are as far as they can get.
    fn is_stuck(&self, due: Option<&Phase>) -> bool {
        self.progress(|progress| {
            let goes_on = due.is_some_and(|due| due.each_task || !progress.held.is_empty());
            !goes_on && progress.blocked().next().is_some()
        })
    }

    /// The phase's note is the cycles that it was given, so that a higher number reopens it.
    fn end_climb(&self, phase: &Phase, cause: &Cause) -> Result<Option<Cause>> {
        if *cause == Cause::Asked {
            return Ok(Some(Cause::Asked));
        }
        self.session.carry_on();
        let cycles = self.session.plan.target.as_ref().and_then(|target| target.cycles);
        self.pass(&phase.name, &cycles.map(|n| n.to_string()).unwrap_or_default()).map(|()| None)
    }

    fn is_due(&self, phase: &Phase) -> bool {
        self.progress(|progress| match phase.each_task {
            true => progress.open().next().is_some(),
            false => !progress.has_passed(&phase.name),
        })
    }

    /// Waits out a pause. A spent budget does not hold up what needs no agent.
    async fn may_begin(&self, phase: &Phase) -> Result<bool> {
        self.session.read_inbox()?;
        while self.session.is_pausing() && self.session.must_end().is_none() {
            self.session.nap().await?;
        }
        Ok(self.session.must_end().is_none_or(|end| end != Cause::Asked && phase.role.is_none()))
    }

    /// For work that gave up a wait, which it does only when the session must end.
    fn cause_to_end(&self) -> Option<Cause> {
        Some(self.session.must_end().unwrap_or(Cause::Asked))
    }

    fn progress<T>(&self, read: impl FnOnce(&Progress) -> T) -> T {
        self.session.with_state(|state| read(state.build.as_ref().unwrap_or(&Progress::default())))
    }

    /// What the next task builds on: the branch, and any commits that wait for their review.
    fn head(&self) -> Id {
        let held = self.progress(|at| at.held.last().map(|held| held.attempt.commit.clone()));
        held.unwrap_or_else(|| self.session.with_state(|state| state.tip.clone()))
    }

    fn step(&self, step: Step) -> Result<()> {
        self.session.record(Event::Build(Box::new(step)))
    }

    fn pass(&self, phase: &str, notes: &str) -> Result<()> {
        self.step(Step::Passed { phase: phase.into(), notes: notes.into(), tasks: None })
    }

    /// Text from an agent or a command, fit for the journal and the terminal.
    fn clean(&self, text: &str, most: usize) -> String {
        crate::text::head(crate::text::inert(&self.session.secrets.mask(text)).trim(), most)
    }
}
