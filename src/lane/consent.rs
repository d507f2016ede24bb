//! What only the user may decide: a drafted task list, a costlier agent, a deployment.

use super::Build;
use crate::driver::live::Wait;
use crate::driver::{Activity, Cause};
use crate::error::{Error, Result};
use crate::journal::build::Step;
use crate::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Approval {
    /// Start on a drafted task list
    Tasks,
    /// Move blocked tasks to the `escalate` agent
    Escalate,
    /// Run the `deploy` command
    Deploy,
}

impl Approval {
    fn topic(self, about: &str) -> String {
        format!("{self:?} {about}")
    }
}

pub enum Consent {
    Given,
    Refused,
    Other(String),
    /// Nobody is there to wait for. The question stays open for `upslope answer`.
    Unanswered,
    Ending,
}

impl Build {
    pub(super) async fn ask(&self, kind: Approval, about: &str, question: &str) -> Result<Consent> {
        self.ask_as(&self.session.board.begin("asking you"), kind, about, question).await
    }

    /// So that the user can still change their mind with `upslope answer`.
    pub(super) fn leave_open(&self, kind: Approval, about: &str, question: &str) -> Result<()> {
        self.step(Step::Asked { topic: kind.topic(about), question: question.into() })
    }

    /// An answer counts only for the same `about`, and only once.
    pub(super) async fn ask_as(
        &self,
        activity: &Activity,
        kind: Approval,
        about: &str,
        question: &str,
    ) -> Result<Consent> {
        let (session, topic) = (&self.session, kind.topic(about));
        if self.orders.approved.contains(&kind) {
            return self.step(Step::Heard).map(|()| Consent::Given);
        }
        let answer = || self.progress(|at| at.answer.clone()).filter(|(known, _)| *known == topic);
        if answer().is_none() {
            let question = self.clean(question, 2000);
            self.leave_open(kind, about, &question)?;
            session.notify("question", &format!("question: {question}"));
            match &self.orders.listen {
                Some(listen) => {
                    session.tell(&question);
                    listen();
                }
                None if session.plan.work.ask => {
                    session.tell(format!("{question}\nReply with `upslope answer \"…\"`."));
                }
                None => return Ok(Consent::Unanswered),
            }
            activity
                .wait_for(Some(Wait { cause: format!("your answer to: {question}"), until: None }));
        }
        let words = loop {
            match answer() {
                Some((_, words)) => break words,
                None if session.must_end() == Some(Cause::Asked) => return Ok(Consent::Ending),
                None => session.nap().await?,
            }
        };
        activity.wait_for(None);
        self.step(Step::Heard)?;
        Ok(match words.trim().trim_end_matches(['.', '!']).to_lowercase().as_str() {
            "y" | "yes" | "ok" | "approve" | "approved" => Consent::Given,
            "" | "n" | "no" => Consent::Refused,
            _ => Consent::Other(words),
        })
    }

    /// Called when every task that can be done is done, and some are blocked.
    pub(super) async fn escalate_or_halt(&self) -> Result<Option<Cause>> {
        let (blocked, stuck, first_verify) = self.progress(|at| {
            let is_new = |task: &u32| !at.escalated.contains(task);
            let judged = at.blocked().filter(|outcome| !outcome.is_unjudged);
            let stuck: Vec<u32> =
                judged.map(|outcome| outcome.attempt.task).filter(is_new).collect();
            (at.blocked().cloned().collect::<Vec<_>>(), stuck, at.first_verify)
        });
        let mut fixes = vec![
            "reword or tick the task in the list, or give a direction with `upslope steer`; then \
             `upslope build` tries it again"
                .to_owned(),
            "`upslope build --retry` tries again as things are; `upslope show N` has a task's work"
                .to_owned(),
        ];
        if blocked.iter().all(|outcome| outcome.is_unjudged) {
            fixes =
                vec!["mend the agent; `upslope build` goes on with the work as it stands".into()];
        }
        if let Some(agent) = self.keys.escalate.as_ref().filter(|_| !stuck.is_empty()) {
            let numbers = stuck.iter().map(u32::to_string).collect::<Vec<_>>().join(", ");
            let question = format!("Move task {numbers} to `{agent}`? Say yes or no.");
            match self
                .ask(Approval::Escalate, &text::digest(question.as_bytes()), &question)
                .await?
            {
                Consent::Given => {
                    let waiting = blocked.iter().filter(|outcome| outcome.is_unjudged);
                    let tasks = waiting.map(|outcome| outcome.attempt.task).collect();
                    self.step(Step::Retried { tasks: stuck, escalated: true })?;
                    return self.step(Step::Retried { tasks, escalated: false }).map(|()| None);
                }
                Consent::Ending => return Ok(self.cause_to_end()),
                _ => fixes.push(format!("`--approve escalate` moves the work to `{agent}`")),
            }
        }
        if !first_verify.passed
            && blocked.iter().any(|o| o.reason.starts_with(super::verify::FAILS))
        {
            let correct = "`verify` failed before any task too: if the command is wrong, correct \
                           it, then `upslope build`";
            fixes.insert(0, correct.to_owned());
            fixes.push(
                "`verify` must pass after each task, not only after the last: if yours needs them \
                 all, check only what exists so far, or make them one task"
                    .to_owned(),
            );
        }
        let lines: Vec<String> = blocked.iter().take(20).map(super::describe::line).collect();
        let (count, lines) = (text::count(blocked.len(), "task"), lines.join("\n  "));
        Err(Error::halted(format!("{count} blocked, and kept off the branch:\n  {lines}"))
            .fix(fixes.join("\n  or: ")))
    }
}
