//! Starts each task once those before it allow, as many at once as the lane has builders.

use std::sync::Arc;

use jiff::Timestamp;
use tokio::task::JoinSet;

use super::Build;
use super::task::Job;
use crate::driver::live::Wait;
use crate::driver::{Activity, Cause, held};
use crate::error::{Error, Result};
use crate::journal::build::{Task, TaskStatus};

type Jobs = JoinSet<(u32, Result<()>)>;

impl Build {
    /// None once no task is open.
    pub(super) async fn work_through_tasks(self: &Arc<Self>) -> Result<Option<Cause>> {
        let mut jobs = Jobs::new();
        let outcome = self.hand_out(&mut jobs).await;
        if let Err(error) = &outcome {
            // Each job ends its own processes.
            self.session.fail(error.clone());
            while jobs.join_next().await.is_some() {}
        }
        outcome
    }

    async fn hand_out(self: &Arc<Self>, jobs: &mut Jobs) -> Result<Option<Cause>> {
        let session = &self.session;
        let mut followed = None;
        loop {
            session.read_inbox()?;
            if jobs.len() < self.lane.parallel {
                self.read_list_again();
                if followed.replace(self.list.items()) != followed {
                    self.follow_list()?;
                }
            }
            while jobs.len() < self.lane.parallel
                && session.must_end().is_none()
                && !session.is_pausing()
                && let Some(task) = self.next_task()
            {
                let (number, lacking) = (task.number, self.blocked_before(&task));
                let mut job = Job::new(self.clone(), task);
                if let Some(lacking) = lacking {
                    job.settle(TaskStatus::Blocked, &format!("it needs task {lacking}"), true)?;
                    continue;
                }
                held(&self.in_flight).push(number);
                jobs.spawn(async move { (number, job.run().await) });
            }
            if jobs.is_empty() && self.progress(|progress| progress.open().next().is_none()) {
                return Ok(None);
            }
            if jobs.is_empty() && session.must_end().is_some() {
                return Ok(self.cause_to_end());
            }
            tokio::select! {
                Some(done) = jobs.join_next() => {
                    let (number, outcome) =
                        done.unwrap_or_else(|failed| std::panic::resume_unwind(failed.into_panic()));
                    held(&self.in_flight).retain(|other| *other != number);
                    followed = None;
                    outcome?;
                }
                napped = session.nap() => napped?,
            }
            if session.cancel.is_cancelled() {
                return Err(Error::interrupted());
            }
        }
    }

    fn next_task(&self) -> Option<Task> {
        let in_flight = held(&self.in_flight).clone();
        self.progress(|progress| {
            let is_open = |number: &u32| {
                progress.task(*number).is_some() && progress.outcome(*number).is_none()
            };
            let waiting = || progress.open().filter(|task| !in_flight.contains(&task.number));
            let ready = waiting().find(|task| !task.after.iter().any(is_open));
            // The user's order and the planner's may make a circle between them.
            ready.or(waiting().next().filter(|_| in_flight.is_empty())).cloned()
        })
    }

    fn blocked_before(&self, task: &Task) -> Option<u32> {
        self.progress(|at| task.after.iter().copied().find(|number| at.is_blocked(*number)))
    }

    /// Waits for the tasks that were started before this one.
    pub(super) async fn await_earlier_tasks(&self, number: u32, activity: &Activity) -> Result<()> {
        while held(&self.in_flight).first().is_some_and(|first| *first != number) {
            activity.wait_for(Some(Wait { cause: "an earlier task".into(), until: None }));
            self.session.nap().await?;
        }
        activity.wait_for(None);
        Ok(())
    }

    /// Waits out the plan's `interval`. False when the session is to end rather than wait.
    pub(super) async fn rest_between_rounds(&self, activity: &Activity) -> Result<bool> {
        let last = *held(&self.last_round);
        let Some(end) = last.zip(self.keys.interval).map(|(last, interval)| last + interval) else {
            return Ok(true);
        };
        let until =
            Some(Timestamp::now() + end.saturating_duration_since(std::time::Instant::now()));
        while std::time::Instant::now() < end || self.session.is_pausing() {
            if self.session.must_end().is_some() {
                return Ok(false);
            }
            activity.wait_for(Some(Wait { cause: "the interval between rounds".into(), until }));
            self.session.nap().await?;
        }
        activity.wait_for(None);
        Ok(true)
    }
}
