//! A task's end: merged, ticked, verified as it will stand, and committed; or kept off the branch.

use std::time::Instant;

use super::task::{Job, Next};
use super::{Build, Ticks};
use crate::driver::held;
use crate::error::Result;
use crate::journal::Event;
use crate::journal::build::{Attempt, Origin, Outcome, Step, TaskStatus};
use crate::repo::{Changes, Id};
use crate::text;

const LONGEST_SUBJECT: usize = 100;

impl Job {
    pub(super) async fn land(&mut self) -> Result<Next> {
        let build = self.build.clone();
        if self.is_empty() && !self.task.is_of_the_list() {
            return self.settle(TaskStatus::NoChange, "nothing needed changing", false);
        }
        let _turn = build.landing.lock().await;
        if !self.catch_up()? {
            return self.start_over();
        }
        let commit = self.final_commit(&self.attempt.commit)?;
        if let Some(objection) = build.check(&self.task, &commit, &self.activity).await? {
            return self.reject(objection);
        }
        let scripts = build.changed_scripts(&self.attempt.base, &commit)?.join(", ");
        let mut reason = String::new();
        if !scripts.is_empty() {
            reason = format!("changed {scripts}, which `verify` runs");
            build.session.warn(format!("task {} {reason}", self.task.number));
        }
        self.attempt.commit = commit;
        self.void_stale_figures().await?;
        self.settle(TaskStatus::Done, &reason, false)
    }

    /// `verify` on the work as it would be committed.
    pub(super) async fn check(&self, work: &Id) -> Result<Option<String>> {
        self.build.check(&self.task, &self.final_commit(work)?, &self.activity).await
    }

    /// Moves the work onto what other tasks have committed meanwhile. False if they conflict.
    pub(super) fn catch_up(&mut self) -> Result<bool> {
        let (head, Attempt { base, commit, .. }) = (self.build.head(), &self.attempt);
        if head != *base {
            let Some(merged) = self.build.session.repo.merge(base, commit, &head)? else {
                return Ok(false);
            };
            self.attempt.base = head;
            self.attempt.commit = self.commit(&merged)?;
        }
        Ok(true)
    }

    /// A conflict is nobody's fault, so it costs no round.
    pub(super) fn start_over(&mut self) -> Result<Next> {
        self.say("it conflicts with a task that finished first, and is built again on top of it");
        let Attempt { task, base, commit, objection, rejections, seconds, .. } =
            self.attempt.clone();
        let earlier = format!(
            "It conflicted with work that was committed meanwhile, and is not in the files. \
             Keep that work, and make this change again:\n\n{}{}",
            self.build.clean(&self.build.clipped_diff(&base, &commit)?, 30_000),
            objection
                .map(|why| format!("\n\nIt had also been sent back: {why}"))
                .unwrap_or_default()
        );
        self.attempt =
            Attempt { rejections, seconds, ..Attempt::new(task, self.build.head(), earlier) };
        self.save()
    }

    /// With the task ticked, if git tracks its list.
    fn final_commit(&self, work: &Id) -> Result<Id> {
        let (session, task) = (&self.build.session, &self.task);
        let repo = &session.repo;
        let mut tick = Changes::new();
        let earlier = self.build.progress(|at| Ticks::titles(at, None));
        if let Some(ticks) = self.build.ticks().filter(|_| task.origin == Origin::Listed)
            && let Some(ticked) = ticks.add(work, &task.title, &earlier)?
        {
            tick.insert(ticks.path, Some(ticked));
        }
        let subject = text::head(&task.title, LONGEST_SUBJECT);
        let in_full = if subject == task.title { "" } else { &task.title };
        let evidence = format!("Task {}, which passes `verify`.", task.number);
        let parts = [&subject, in_full, &self.attempt.summary, &evidence, &session.trailer()];
        let parts: Vec<&str> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        let message = parts.join("\n\n") + "\n";
        repo.commit(&repo.edit(work, &tick)?, &[&self.attempt.base], &message)
    }

    pub(super) fn settle(
        &mut self,
        status: TaskStatus,
        reason: &str,
        is_unjudged: bool,
    ) -> Result<Next> {
        self.count_time();
        let (title, attempt) = (self.task.title.clone(), self.attempt.clone());
        let reason = self.build.clean(reason, 6000);
        self.build.settle(Outcome { status, title, reason, is_unjudged, attempt })?;
        if !self.is_empty() || self.attempt.rejections > 0 {
            *held(&self.build.last_round) = Some(Instant::now());
        }
        Ok(Next::Leave)
    }
}

impl Build {
    pub(super) fn settle(&self, outcome: Outcome) -> Result<()> {
        let (session, attempt) = (&self.session, &outcome.attempt);
        let row = self.progress(|progress| progress.rows.len() + progress.held.len());
        session.pin(&format!("task-{}-{row}", attempt.task), &attempt.commit)?;
        match outcome.status {
            TaskStatus::Done if self.awaits_release() => {
                session.repo.make_durable(&attempt.base, &attempt.commit)?;
                session.tell(format!("task {:<3} built; its review is to come", attempt.task));
                return self.step(Step::Held(outcome));
            }
            TaskStatus::Done => {
                self.move_branch(Step::Settled(outcome.clone()), &attempt.commit)?
            }
            TaskStatus::NoChange => self.step(Step::Settled(outcome.clone()))?,
            TaskStatus::Blocked => {
                self.step(Step::Stuck { under: self.circumstances()? })?;
                self.step(Step::Settled(outcome.clone()))?;
            }
        }
        self.write_logs()?;
        self.announce(&outcome);
        Ok(())
    }

    pub(super) fn ticks(&self) -> Option<Ticks<'_>> {
        Ticks::of(self.list.file.as_ref()?, &self.session.repo, &self.session.secrets)
    }

    pub(super) fn awaits_release(&self) -> bool {
        let is_to_come = |name: &str| !self.progress(|at| at.has_passed(name));
        self.lane.releaser().is_some_and(|phase| is_to_come(&phase.name))
            && self.spent_gate().is_none()
    }

    /// Puts the commits that waited for the review of the whole diff on the branch.
    pub(super) fn release(&self) -> Result<()> {
        let released = self.progress(|progress| progress.held.clone());
        if !released.is_empty() {
            self.move_branch(Step::Released, &self.head())?;
            self.write_logs()?;
        }
        released.iter().for_each(|outcome| self.announce(outcome));
        Ok(())
    }

    fn move_branch(&self, step: Step, tip: &Id) -> Result<()> {
        self.session.publish(Event::Build(Box::new(step)), Some(tip))
    }

    fn announce(&self, outcome: &Outcome) {
        self.session.tell(super::describe::line(outcome));
        if outcome.status == TaskStatus::Done {
            let news = format!("task {} is done: {}", outcome.attempt.task, outcome.title);
            self.session.notify("keep", &news);
        }
    }
}
