//! The phases on the whole of what was built. What a gate objects to becomes a task.

use super::consent::{Approval, Consent};
use super::definition::{Gate, Phase};
use super::tasks::new_task;
use super::{Build, MOST_RETURNS, list};
use crate::driver::{Activity, Cause};
use crate::error::{Error, Result};
use crate::journal::build::{Attempt, Origin, Outcome, Step, Task, TaskStatus};
use crate::slot::FIRST_TIME_BOX;
use crate::text;

const MOST_FINDINGS: usize = 20;

impl Build {
    pub(super) async fn close(&self, phase: &Phase) -> Result<Option<Cause>> {
        match self.spent_gate() {
            Some((name, reason)) if self.progress(|at| !at.held.is_empty()) => {
                return self.break_up(&format!("{name} does not pass: {reason}")).map(|()| None);
            }
            _ => self.halt_if_refused()?,
        }
        let activity = self.session.board.begin(phase.name.trim_matches(['(', ')']));
        let objection = match phase.gate {
            Gate::Verdict if self.head() == self.session.base.start => None,
            Gate::Verdict => match self.verdict(phase, &activity).await? {
                Some(verdict) => verdict,
                None => return Ok(self.cause_to_end()),
            },
            Gate::Verify => self.run_verify(&self.head(), &activity).await?,
            Gate::TestsTraced => self.require_requirements().and_then(|()| self.without_test())?,
            Gate::Tests | Gate::Tidy => return self.hand_over(phase).map(|()| None),
            Gate::Deploy => return self.deploy(phase, &activity).await,
            _ => return self.report(phase, &activity).await,
        };
        match objection {
            Some(reason) => {
                let findings = self.findings(phase, &reason);
                self.refuse(&phase.name, reason, Vec::new(), findings)?;
            }
            None => {
                if self.lane.releaser().is_some_and(|releaser| releaser.name == phase.name) {
                    self.release()?;
                }
                self.conclude(phase, "", None)?;
            }
        }
        Ok(None)
    }

    /// One bad task must not block the rest of a diff, so each gets one review of its own.
    fn break_up(&self, reason: &str) -> Result<()> {
        let repo = &self.session.repo;
        let (mut tasks, mut blocked): (Vec<Outcome>, Vec<Outcome>) = self.progress(|at| {
            let is_listed =
                |held: &Outcome| at.task(held.attempt.task).is_some_and(Task::is_of_the_list);
            at.held.iter().cloned().partition(is_listed)
        });
        if tasks.len() == 1 {
            blocked.append(&mut tasks);
        }
        for outcome in blocked {
            self.settle(Outcome { status: TaskStatus::Blocked, reason: reason.into(), ..outcome })?;
        }
        let mut attempts = Vec::new();
        for Outcome { attempt, .. } in tasks {
            // Its tick would collide with its neighbour's.
            let mut untick = repo.changes(&attempt.commit, &attempt.base)?;
            untick.retain(|path, _| self.ticks().is_some_and(|ticks| ticks.path == *path));
            let tree = repo.edit(&attempt.commit, &untick)?;
            let commit = repo.commit(&tree, &[&attempt.base], &repo.message(&attempt.commit)?)?;
            repo.make_durable(&attempt.base, &commit)?;
            self.session.pin(&format!("task-{}", attempt.task), &commit)?;
            let earlier = format!("It was judged with the other tasks, and the {reason}");
            attempts.push(Attempt { commit, earlier, rejections: MOST_RETURNS, ..attempt });
        }
        self.step(Step::Returned { attempts })
    }

    /// A phase that edits is a task like any other, with the same gates and a commit of its own.
    fn hand_over(&self, phase: &Phase) -> Result<()> {
        let mut tasks = self.progress(|progress| progress.tasks.clone());
        let title = if phase.gate == Gate::Tests { "Add the missing tests" } else { "Clean up" };
        let task = new_task(self.progress(|at| at.next_number(&tasks)), title, "", Origin::Phase);
        tasks.push(Task { author: Some(phase.name.clone()), ..task });
        let (phase, notes, tasks) = (phase.name.clone(), String::new(), Some(tasks));
        self.step(Step::Passed { phase, notes, tasks })
    }

    /// A task for each `- [ ]` line of the reasons, or one for all of them; none in the last round.
    fn findings(&self, phase: &Phase, reasons: &str) -> Vec<Task> {
        let (first, rounds) = self.progress(|at| {
            (at.next_number(&at.tasks), at.refusals.get(&phase.name).map_or(0, |(count, _)| *count))
        });
        if rounds >= MOST_RETURNS {
            return Vec::new();
        }
        let mut found: Vec<(String, String)> = Vec::new();
        for item in list::items_in_reply(reasons).into_iter().filter(|item| !item.is_ticked) {
            if phase.gate == Gate::Verdict && found.iter().all(|(title, _)| *title != item.title) {
                found.push((item.title, item.details));
            }
        }
        if found.is_empty() || found.len() > MOST_FINDINGS {
            found = vec![(format!("Fix what the {} phase found", phase.name), reasons.to_owned())];
        }
        let tester = self.lane.closing().find(|other| other.gate == Gate::Tests);
        let author = tester.filter(|_| phase.gate == Gate::TestsTraced).map(|p| p.name.clone());
        let task = |((title, details), number): ((String, String), u32)| Task {
            author: author.clone(),
            ..new_task(number, &title, &details, Origin::Finding)
        };
        found.into_iter().zip(first..).map(task).collect()
    }

    /// An approval is for one run on one commit: after a kill or a failure, it is asked anew.
    async fn deploy(&self, phase: &Phase, activity: &Activity) -> Result<Option<Cause>> {
        let (command, head) = (self.keys.deploy.as_deref().expect("cast for it"), self.head());
        let question = format!("Deploy {} with `{command}`? Say yes or no.", head.short());
        activity.retitle("deploy");
        let topic = text::digest(question.as_bytes());
        match self.ask_as(activity, Approval::Deploy, &topic, &question).await? {
            Consent::Given => {}
            Consent::Ending => return Ok(self.cause_to_end()),
            Consent::Refused | Consent::Other(_) => {
                return Ok(Some(Cause::Done(
                    "every task is done, and nothing was deployed".into(),
                )));
            }
            Consent::Unanswered => {
                return Err(Error::halted(format!(
                    "all is built; `{command}` needs your approval"
                ))
                .fix("run the same command with `--approve deploy`"));
            }
        }
        let ran = self.run_on(&head, command, FIRST_TIME_BOX, activity).await?;
        let output = text::tail(ran.output.trim_end(), 2000);
        if !ran.end.success() {
            return Err(Error::failed(format!("`deploy` failed ({}):\n{output}", ran.end))
                .fix("mend that, then run the same command with `--approve deploy`"));
        }
        if !output.is_empty() {
            self.session.tell(output);
        }
        self.conclude(phase, "", None).map(|()| None)
    }
}
