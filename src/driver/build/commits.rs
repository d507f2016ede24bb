//! A task's commits, and the steps that the engine has decided on, with the branch and the logs.

use super::{Build, Doing, Ticks};
use crate::engine::JobEnd;
use crate::error::Result;
use crate::gate::task::TaskWork;
use crate::journal::build::{Step, TaskAttempt, TaskOrigin, TaskStatus};
use crate::journal::{Event, make_way};
use crate::lane::Gate;
use crate::repo::{Changes, Id};
use crate::text;

const LONGEST_SUBJECT: usize = 100;

impl Doing {
    /// The task's work so far with these changes.
    pub(super) fn commit_edit(&self, changes: &Changes) -> Result<Id> {
        let TaskAttempt { base, commit, .. } = &self.work().attempt;
        self.commit(base, &self.session.repo.edit(commit, changes)?)
    }

    /// The work as one commit on `base`, or `base` itself.
    fn commit(&self, base: &Id, tree: &Id) -> Result<Id> {
        let repo = &self.session.repo;
        if repo.tree_of(base)? == *tree {
            return Ok(base.clone());
        }
        repo.commit(tree, &[base], &format!("{}\n", text::head(&self.work().task.title, 200)))
    }

    pub(super) fn merge(&self, onto: Id) -> Result<JobEnd> {
        let TaskAttempt { base, commit, .. } = &self.work().attempt;
        Ok(match self.session.repo.merge(base, commit, &onto)? {
            Some(tree) => JobEnd::Merged { commit: self.commit(&onto, &tree)?, onto },
            None => JobEnd::Conflict(self.clean(&self.clipped_diff(base, commit)?, 30_000)),
        })
    }

    /// With the task ticked, if git tracks its list.
    pub(super) fn final_commit(&self) -> Result<Id> {
        let TaskWork { task, attempt, .. } = self.work();
        let (repo, mut tick) = (&self.session.repo, Changes::new());
        let earlier = self.progress(|at| Ticks::titles(at, None));
        if let Some(ticks) = self.ticks().filter(|_| task.origin == TaskOrigin::Listed)
            && let Some(ticked) = ticks.add(attempt.latest(), &task.title, &earlier)?
        {
            tick.insert(ticks.path, Some(ticked));
        }
        let subject = text::head(&task.title, LONGEST_SUBJECT);
        let in_full = if subject == task.title { "" } else { &task.title };
        let evidence = format!("Task {}, which passes `verify`.", task.number);
        let parts = [&subject, in_full, &attempt.summary, &evidence, &self.session.trailer()];
        let parts: Vec<&str> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        let message = parts.join("\n\n") + "\n";
        repo.commit(&repo.edit(attempt.latest(), &tick)?, &[&attempt.base], &message)
    }

    pub(super) fn untick(&self, mut attempts: Vec<TaskAttempt>) -> Result<JobEnd> {
        let repo = &self.session.repo;
        for TaskAttempt { base, commit, .. } in &mut attempts {
            let mut untick = repo.changes(commit, base)?;
            untick.retain(|path, _| self.ticks().is_some_and(|ticks| ticks.path == *path));
            *commit = repo.commit(&repo.edit(commit, &untick)?, &[base], &repo.message(commit)?)?;
        }
        Ok(JobEnd::Unticked(attempts))
    }

    fn ticks(&self) -> Option<Ticks<'_>> {
        Ticks::of(self.list_file.as_ref()?, &self.session.repo, &self.session.secrets)
    }
}

impl Build {
    /// Safe from git's garbage collection and a power cut, before the journal names it.
    fn pin(&self, attempt: &TaskAttempt, suffix: &str) -> Result<()> {
        self.session.repo.make_durable(&attempt.base, attempt.latest())?;
        self.session.pin(&format!("task-{}{suffix}", attempt.task), attempt.latest())
    }

    pub(super) fn take_step(&self, step: Step) -> Result<()> {
        let (session, mut settled, mut tip, mut plan) = (&self.session, Vec::new(), None, None);
        let row = format!("-{}", self.progress(|at| at.rows.len() + at.held.len()));
        match &step {
            Step::Begun { .. } => tip = Some(session.with_state(|state| state.tip.clone())),
            Step::Passed { phase, tasks: Some(_), .. }
                if self.lane.with(Gate::Plan).is_some_and(|plan| plan.name == *phase) =>
            {
                plan = Some(self.plan_text())
            }
            Step::Advanced(attempt) if attempt.tidied.is_some() => self.pin(attempt, "-tidied")?,
            Step::Advanced(attempt) => self.pin(attempt, "")?,
            Step::Returned { attempts } => attempts.iter().try_for_each(|one| self.pin(one, ""))?,
            Step::Held(outcome) => {
                self.pin(&outcome.attempt, &row)?;
                session
                    .tell(format!("task {:<3} built; its review is to come", outcome.attempt.task));
            }
            Step::Settled(outcome) => {
                self.pin(&TaskAttempt { tidied: None, ..outcome.attempt.clone() }, &row)?;
                tip = (outcome.status == TaskStatus::Done).then(|| outcome.attempt.commit.clone());
                settled.push(outcome.clone());
            }
            Step::Released => {
                (settled, tip) = (self.progress(|at| at.held.clone()), Some(self.head()))
            }
            Step::ClimbVoided => {
                let archive = make_way(&session.log_path(), |_| false)?;
                if let Some(name) = archive.as_ref().and_then(|archive| archive.file_name()) {
                    session.tell(format!("The earlier climb's log is now {}", name.display()));
                }
            }
            _ => {}
        }
        let event = Event::Build(Box::new(step));
        if tip.is_some() {
            session.publish(event, tip.as_ref())?
        } else {
            session.record(event)?
        }
        if tip.is_some() || !settled.is_empty() {
            self.write_logs()?;
        }
        for outcome in settled {
            session.tell(outcome.to_string());
            if outcome.status == TaskStatus::Done {
                session.notify(
                    "keep",
                    &format!("task {} is done: {}", outcome.attempt.task, outcome.title),
                );
            }
        }
        plan.map_or(Ok(()), |before| self.write_plan(Some(&before)))
    }
}
