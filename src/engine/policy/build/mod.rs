//! A task list: the phases of a lane in order, and each task through the phases that are its own.

mod action;
mod consent;
mod flights;
mod list;
mod phases;
mod start;
mod task;

use std::borrow::Cow;
use std::collections::VecDeque;

pub use action::{BuildJob, Edited, JobEnd};
pub use consent::Approval;

use super::{Policy, UnderWay};
use crate::engine::{Cause, Conditions};
use crate::error::Result;
use crate::gate::task::TaskWork;
use crate::journal::build::{Progress, Step};
use crate::journal::{Review, State};
use crate::lane::{Gate, Lane, Phase, TaskItem};
use crate::plan::{self, Plan};
use crate::repo::Id;
use flights::Flight;

type Effect = crate::engine::Effect<BuildJob>;

/// How often a gate's objection goes back to be mended.
const MOST_RETURNS: u32 = 3;
/// Tasks count from 1, so this number is free for the jobs on the plan or on all that was built.
const WHOLE: u32 = 0;

/// What the command line says about this one start.
#[derive(Clone, Default)]
pub struct Orders {
    pub approved: Vec<Approval>,
    /// Try blocked tasks again although nothing has changed.
    pub retry: bool,
    pub plan_only: bool,
    pub from_plan: bool,
}

pub struct Setup {
    pub plan: Plan,
    pub lane: Lane,
    pub orders: Orders,
    /// A digest of all that a person could change to get a stuck build going, but for directions.
    pub circumstances: String,
    /// Where the user can read the planner's list.
    pub plan_file: String,
}

pub struct Building {
    setup: Setup,
    live: Live,
}

/// What ends with the process.
#[derive(Default)]
struct Live {
    /// The user's list as last read.
    items: Vec<TaskItem>,
    has_followed_list: bool,
    has_begun: bool,
    is_at_tasks: bool,
    has_had_round: bool,
    /// In the order in which they began.
    flights: Vec<Flight>,
    /// From a task's merge until its commit, so that no other makes it verify again.
    landing: Option<u32>,
    /// By the last job on the whole.
    found: Option<JobEnd>,
    reviews: Vec<(Review, String)>,
    effects: VecDeque<Effect>,
}

/// One decision. It sees the steps that it has itself taken.
struct Turn<'a> {
    setup: &'a Setup,
    lane: &'a Lane,
    keys: &'a plan::Build,
    live: &'a mut Live,
    at: Cow<'a, Progress>,
    state: &'a State,
    conditions: &'a Conditions,
    under_way: &'a UnderWay<BuildJob>,
}

impl Building {
    pub fn new(setup: Setup, items: Vec<TaskItem>) -> Building {
        Building { setup, live: Live { items, ..Live::default() } }
    }

    /// What a job for this attempt is about; none for a job on the whole.
    pub fn work(&self, attempt: u32) -> Option<&TaskWork> {
        self.live.flights.iter().map(|flight| &flight.work).find(|work| work.task.number == attempt)
    }
}

impl Policy for Building {
    type Action = BuildJob;
    /// With the seconds that it took.
    type End = (JobEnd, f64);
    type Amendment = Vec<TaskItem>;

    fn ended(&mut self, attempt: u32, job: BuildJob, (found, seconds): Self::End) {
        match self.live.flights.iter_mut().find(|flight| flight.work.task.number == attempt) {
            Some(flight) => {
                flight.work.attempt.seconds += seconds;
                flight.ended = Some((job, found));
            }
            None => self.live.found = Some(found),
        }
    }

    fn amended(&mut self, items: Vec<TaskItem>) {
        (self.live.items, self.live.has_followed_list) = (items, false);
    }

    fn next(
        &mut self,
        state: &State,
        conditions: &Conditions,
        under_way: &UnderWay<BuildJob>,
    ) -> Option<Effect> {
        let Building { setup, live } = self;
        if live.effects.is_empty() && !under_way.contains_key(&WHOLE) {
            let at = Cow::Borrowed(state.build.as_ref().expect("the build has begun"));
            let keys = setup.plan.build.as_ref().expect("only a plan with a build is built");
            let lane = &setup.lane;
            let mut turn = Turn { setup, lane, keys, live, at, state, conditions, under_way };
            if let Err(error) = turn.decide() {
                turn.emit(Effect::Finish(Err(error)));
            }
        }
        live.effects.pop_front()
    }
}

impl Turn<'_> {
    fn decide(&mut self) -> Result<()> {
        if !std::mem::replace(&mut self.live.has_begun, true) {
            self.begin();
        } else if self.live.is_at_tasks {
            self.work_through_tasks();
        }
        if self.live.is_at_tasks || self.has_decided() {
            return Ok(());
        }
        let (lane, at, found) = (self.lane, &self.at, self.live.found.take());
        let due = lane.phases.iter().find(|phase| match phase.each_task {
            true => at.open().next().is_some(),
            false => !at.has_passed(&phase.name),
        });
        let is_planning = due.is_some_and(|due| lane.planning().any(|p| p.name == due.name));
        let goes_on = due.is_some_and(|due| due.each_task || !at.held.is_empty());
        let Conditions { must_end, is_pausing, .. } = self.conditions;
        // A spent budget does not hold up what needs no agent.
        let ends = |phase: &Phase| {
            must_end.as_ref().is_some_and(|end| *end == Cause::Asked || phase.role.is_some())
        };
        match due {
            _ if matches!(found, Some(JobEnd::GaveUp)) => self.end_early(),
            _ if !goes_on && at.blocked().next().is_some() => self.escalate_or_halt(found)?,
            _ if !is_planning
                && (self.setup.orders.plan_only || lane.with(Gate::Change).is_none()) =>
            {
                self.tell(format!("\n{}", at.open_list()));
                self.finish(format!("the plan is ready, in {}", self.setup.plan_file));
            }
            None => {
                self.step(Step::Finished);
                self.finish("every task is done");
            }
            Some(phase) if found.is_none() && ends(phase) => self.end_early(),
            Some(_) if found.is_none() && *is_pausing && must_end.is_none() => {}
            Some(phase) if phase.each_task && self.is_unapproved_draft() => {
                self.seek_approval(found)?
            }
            Some(phase) if phase.each_task => {
                self.live.is_at_tasks = true;
                self.work_through_tasks();
            }
            // Its note is the cycles that it was given, so that a higher number reopens it.
            Some(phase) if phase.gate == Gate::Climb => {
                let notes = self.cycles().map(|cycles| cycles.to_string()).unwrap_or_default();
                let then = Step::Passed { phase: phase.name.clone(), notes, tasks: None };
                self.emit(Effect::Climb { then: Box::new(then) });
            }
            Some(phase) => self.go_through(phase, is_planning, found)?,
        }
        Ok(())
    }

    fn cycles(&self) -> Option<u32> {
        self.setup.plan.target.as_ref()?.cycles
    }

    fn head(&self) -> Id {
        self.at.head(&self.state.tip).clone()
    }

    fn has_decided(&self) -> bool {
        !self.live.effects.is_empty()
    }

    fn emit(&mut self, effect: Effect) {
        self.live.effects.push_back(effect);
    }

    fn start(&mut self, attempt: u32, action: BuildJob) {
        self.emit(Effect::Start { attempt, action });
    }

    fn step(&mut self, step: Step) {
        self.at.to_mut().fold(jiff::Timestamp::UNIX_EPOCH, step.clone());
        self.emit(Effect::Step(Box::new(step)));
    }

    fn tell(&mut self, line: impl Into<String>) {
        self.emit(Effect::Tell(line.into()));
    }

    fn finish(&mut self, reason: impl Into<String>) {
        self.emit(Effect::Finish(Ok(Cause::Done(reason.into()))));
    }

    fn end_early(&mut self) {
        self.emit(Effect::Finish(Ok(self.conditions.must_end.clone().unwrap_or(Cause::Asked))));
    }
}
