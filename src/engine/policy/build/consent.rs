//! What only the user may decide: a drafted task list, a costlier agent, a deployment.

use super::{BuildJob, JobEnd, Turn, WHOLE};
use crate::error::{Error, Result};
use crate::journal::build::{Objection, Step, TaskOrigin, TaskOutcome};
use crate::{lane, text};

/// The user's word on a drafted list is journalled like a phase.
pub(super) const APPROVAL: &str = "(approval)";

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Approval {
    /// Start on a drafted task list
    Tasks,
    /// Move blocked tasks to the `escalate` agent
    Escalate,
    /// Run the `deploy` command
    Deploy,
}

enum Consent {
    Given,
    Refused,
    Other(String),
    /// Nobody is there to wait for. The question stays open for `upslope answer`.
    Unanswered,
    Asking,
}

fn topic(kind: Approval, about: &str) -> String {
    format!("{kind:?} {}", text::digest(about.as_bytes()))
}

impl Turn<'_> {
    /// An answer counts only for the same `about`, and only once.
    fn ask(
        &mut self,
        kind: Approval,
        about: &str,
        question: &str,
        found: Option<JobEnd>,
    ) -> Consent {
        let topic = topic(kind, about);
        let words = match self.at.answer.clone().filter(|(known, _)| *known == topic) {
            _ if self.setup.orders.approved.contains(&kind) => "yes".into(),
            Some((_, words)) => words,
            None if matches!(found, Some(JobEnd::Unanswered)) => return Consent::Unanswered,
            None => {
                self.start(WHOLE, BuildJob::Ask { kind, topic, question: question.into() });
                return Consent::Asking;
            }
        };
        self.step(Step::Heard);
        match words.trim().trim_end_matches(['.', '!']).to_lowercase().as_str() {
            "y" | "yes" | "ok" | "approve" | "approved" => Consent::Given,
            "" | "n" | "no" => Consent::Refused,
            _ => Consent::Other(words),
        }
    }

    /// Whether every task is an agent's idea, and the user has not seen them.
    pub(super) fn is_unapproved_draft(&self) -> bool {
        self.at.tasks.iter().all(|task| task.origin == TaskOrigin::Planned)
            && !self.at.has_passed(APPROVAL)
    }

    pub(super) fn seek_approval(&mut self, found: Option<JobEnd>) -> Result<()> {
        let (draft, file) = (self.at.open_list(), &self.setup.plan_file);
        if found.is_none() {
            self.tell(format!("There was no task list, so here is a draft:\n\n{draft}\n"));
        }
        let count = text::count(lane::items(&draft).len(), "drafted task");
        let question = format!("Start on the {count}? Say yes, no, or what to change.");
        let other_ways = format!(
            "edit {file} and add `--tasks {file}`\n  or: `upslope answer \"what to change\"`, then \
             `upslope build`, gives a new draft"
        );
        match self.ask(Approval::Tasks, &draft, &question, found) {
            Consent::Asking => {}
            Consent::Given => self.step(Step::Passed {
                phase: APPROVAL.into(),
                notes: String::new(),
                tasks: None,
            }),
            Consent::Other(wish) => {
                self.send_plan_back(APPROVAL, format!("The user asks for this change: {wish}"))
            }
            Consent::Refused => {
                // So that the user can still change their mind.
                self.step(Step::Asked { topic: topic(Approval::Tasks, &draft), question });
                let cause = "you said no to the drafted tasks, so nothing was built";
                return Err(Error::halted(cause).fix(format!(
                    "write your own in the plan, as `- [ ]` items\n  or: {other_ways}\n  or: \
                     `upslope answer yes`, then `upslope build`, takes the draft after all"
                )));
            }
            Consent::Unanswered => {
                let cause = "the drafted tasks need your approval; nothing was built";
                return Err(Error::halted(cause)
                    .fix(format!("run the same command with --yes\n  or: {other_ways}")));
            }
        }
        Ok(())
    }

    /// An approval is for one run on one commit: after a kill or a failure, it is asked anew.
    pub(super) fn deploy(&mut self, found: Option<JobEnd>) -> Result<()> {
        let command = self.keys.deploy.as_deref().expect("only then has a lane the phase");
        let question = format!("Deploy {} with `{command}`? Say yes or no.", self.head().short());
        match self.ask(Approval::Deploy, &question, &question, found) {
            Consent::Asking => {}
            Consent::Given => self.start(WHOLE, BuildJob::Deploy),
            Consent::Unanswered => {
                let cause = format!("all is built; `{command}` needs your approval");
                return Err(
                    Error::halted(cause).fix("run the same command with `--approve deploy`")
                );
            }
            _ => self.finish("every task is done, and nothing was deployed"),
        }
        Ok(())
    }

    /// For when every task that can be done is done, and some are blocked.
    pub(super) fn escalate_or_halt(&mut self, found: Option<JobEnd>) -> Result<()> {
        let blocked: Vec<TaskOutcome> = self.at.blocked().cloned().collect();
        let (waiting, judged): (Vec<_>, Vec<_>) = blocked.iter().partition(|one| one.is_unjudged);
        let numbers =
            |of: &[&TaskOutcome]| of.iter().map(|one| one.attempt.task).collect::<Vec<_>>();
        let mut stuck = numbers(&judged);
        stuck.retain(|task| !self.at.escalated.contains(task));
        let mut fixes = match judged.is_empty() {
            true => vec!["mend the agent; `upslope build` goes on with the work as it stands"],
            false => vec![
                "reword or tick the task in the list, or give a direction with `upslope steer`; \
                 then `upslope build` tries it again",
                "`upslope build --retry` tries again as things are; `upslope show N` has a task's work",
            ],
        };
        let escalating;
        if let Some(agent) = self.keys.escalate.as_ref().filter(|_| !stuck.is_empty()) {
            let listed = stuck.iter().map(u32::to_string).collect::<Vec<_>>().join(", ");
            let question = format!("Move task {listed} to `{agent}`? Say yes or no.");
            match self.ask(Approval::Escalate, &question, &question, found) {
                Consent::Asking => return Ok(()),
                Consent::Given => {
                    self.step(Step::Retried { tasks: stuck, escalated: true });
                    self.step(Step::Retried { tasks: numbers(&waiting), escalated: false });
                    return Ok(());
                }
                _ => escalating = format!("`--approve escalate` moves the work to `{agent}`"),
            }
            fixes.push(&escalating);
        }
        let fails =
            |one: &&TaskOutcome| matches!(one.attempt.objection, Some(Objection::Verify(_)));
        if !self.at.first_verify.passed && judged.iter().any(fails) {
            let correct = "`verify` failed before any task too: if the command is wrong, correct \
                           it, then `upslope build`";
            fixes.insert(0, correct);
            fixes.push(
                "`verify` must pass after each task, not only after the last: if yours needs them \
                 all, check only what exists so far, or make them one task",
            );
        }
        let lines: Vec<String> = blocked.iter().take(20).map(TaskOutcome::to_string).collect();
        let (count, lines) = (text::count(blocked.len(), "task"), lines.join("\n  "));
        Err(Error::halted(format!("{count} blocked, and kept off the branch:\n  {lines}"))
            .fix(fixes.join("\n  or: ")))
    }
}
