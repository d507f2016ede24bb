//! Starts each task once those before it allow, as many at once as the lane has builders.

use super::task::for_one_task;
use super::{BuildJob, JobEnd, Turn};
use crate::gate::task::TaskWork;
use crate::journal::build::{Task, TaskAttempt, TaskOrigin, TaskOutcome, TaskStatus};
use crate::lane::{Gate, Phase, TaskItem};

pub(super) struct Flight {
    pub work: TaskWork,
    pub ended: Option<(BuildJob, JobEnd)>,
    /// The first writes the task, and mends it after a rejection.
    pub phases: Vec<Phase>,
    pub must_rest: bool,
    /// Its diff, which does not merge with what was committed meanwhile.
    pub conflict: Option<String>,
    /// What the eval gave for it as it is to be committed.
    pub measured: Option<Option<f64>>,
    /// It is settled, or the journal has it for the next start.
    pub has_left: bool,
}

impl Turn<'_> {
    pub(super) fn work_through_tasks(&mut self) {
        let must_end = self.conditions.must_end.is_some();
        let may_start = !must_end && !self.conditions.is_pausing;
        let mut place = 0;
        while !self.has_decided() {
            let has_room = self.live.flights.len() < self.lane.parallel;
            if let Some(flight) = self.live.flights.get(place) {
                let is_busy = self.under_way.contains_key(&flight.work.task.number);
                place += usize::from(is_busy || self.move_on(place));
            } else if has_room && !self.live.has_followed_list {
                self.follow_list();
            } else if has_room
                && may_start
                && let Some(task) = self.next_task()
            {
                self.take_up(task);
            } else if self.live.flights.is_empty() && self.at.open().next().is_none() {
                return self.live.is_at_tasks = false;
            } else if self.live.flights.is_empty() && must_end {
                self.end_early();
            } else {
                return;
            }
        }
    }

    pub(super) fn in_flight(&self) -> Vec<u32> {
        self.live.flights.iter().map(|flight| flight.work.task.number).collect()
    }

    fn next_task(&self) -> Option<Task> {
        let (at, in_flight) = (&self.at, self.in_flight());
        let is_open = |number: &u32| at.task(*number).is_some() && at.outcome(*number).is_none();
        let waiting = || at.open().filter(|task| !in_flight.contains(&task.number));
        let ready = waiting().find(|task| !task.after.iter().any(is_open));
        // The user's order and the planner's may make a circle between them.
        ready.or(waiting().next().filter(|_| in_flight.is_empty())).cloned()
    }

    fn take_up(&mut self, task: Task) {
        let attempt = self.at.attempts.get(&task.number).cloned().unwrap_or_else(|| {
            let before = self.at.last_row(task.number);
            let earlier = before.map(|row| format!("It was given up: {}", row.reason));
            TaskAttempt::new(task.number, self.head(), earlier.unwrap_or_default())
        });
        if let Some(lacking) = task.after.iter().find(|number| self.at.is_blocked(**number)) {
            let (status, reason) = (TaskStatus::Blocked, format!("it needs task {lacking}"));
            let title = task.title;
            return self.settle(TaskOutcome { status, title, reason, is_unjudged: true, attempt });
        }
        let (phases, must_rest) = (self.phases_of(&task), self.live.has_had_round);
        let work = TaskWork { task, attempt, checks: Vec::new(), reviews: Vec::new() };
        let (ended, conflict, measured, has_left) = Default::default();
        let flight = Flight { work, ended, phases, must_rest, conflict, measured, has_left };
        self.live.flights.push(flight);
    }

    fn phases_of(&self, task: &Task) -> Vec<Phase> {
        let mut phases: Vec<Phase> = self.lane.task_phases().cloned().collect();
        if let Some(author) = self.lane.closing().find(|p| Some(&p.name) == task.author.as_ref()) {
            phases.retain(|phase| phase.gate == Gate::Verdict && author.gate != Gate::Tidy);
            phases.insert(0, author.clone());
        } else if !task.is_of_the_list() {
            phases.retain(|phase| matches!(phase.gate, Gate::Change | Gate::Verdict));
        }
        // Work that comes after the review of the whole diff needs one of its own.
        phases.extend(self.lane.releaser().filter(|_| !self.awaits_release()).map(for_one_task));
        if let Some(agent) = &self.keys.escalate
            && self.at.escalated.contains(&task.number)
        {
            phases[0].agents = vec![agent.clone()];
        }
        phases
    }

    /// False if the task is no longer in flight.
    fn move_on(&mut self, place: usize) -> bool {
        let mut flight = self.live.flights.remove(place);
        let task = &flight.work.task;
        let is_it = |item: &TaskItem| {
            !item.is_ticked && item.title == task.title && item.details == task.details
        };
        if task.origin == TaskOrigin::Listed && !self.live.items.iter().any(is_it) {
            self.say(&flight, "has changed in the list, so the work on it is dropped");
            flight.has_left = true;
        } else if let Some((job, found)) = flight.ended.take() {
            self.take_in(&mut flight, job, found);
        }
        if !flight.has_left && !self.has_decided() {
            self.go_on(&mut flight, place == 0);
        }
        let stays = !flight.has_left;
        self.live.has_followed_list &= stays;
        self.live.landing.take_if(|landing| !stays && *landing == flight.work.task.number);
        self.live.flights.splice(place..place, stays.then_some(flight));
        stays
    }
}
