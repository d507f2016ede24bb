//! The jobs of a build. Each tells what it found, and decides nothing.

use std::collections::BTreeSet;
use std::time::Instant;

use super::Build;
use crate::driver::climb::runs;
use crate::driver::live::Wait;
use crate::driver::{Activity, Cause};
use crate::engine::{Approval, Found, Job};
use crate::error::{Error, Kind, Result};
use crate::gate::task::Work;
use crate::journal::Whose;
use crate::journal::build::{Objection, Step};
use crate::lane::trace;
use crate::repo::Id;
use crate::slot::FIRST_TIME_BOX;
use crate::text;

impl Build {
    pub(super) async fn carry_out(
        &self,
        job: Job,
        work: Option<Work>,
        activity: &Activity,
    ) -> Result<Found> {
        activity.retitle(
            work.as_ref().map_or("all tasks".into(), |work| format!("task {}", work.task.number)),
        );
        let (phase, called) = match (job, work.clone()) {
            (Job::Edit { phase, role }, Some(work)) => {
                (phase.clone(), self.edit(&phase, &role, work, activity).await)
            }
            (Job::Review(phase), work) => {
                (phase.clone(), self.review(&phase, work, activity).await)
            }
            (Job::Read { phase, drafts }, _) => return self.read(&phase, drafts, activity).await,
            (Job::Verify, Some(work)) => {
                return self.check(work, activity).await.map(Found::Checked);
            }
            (Job::Verify, None) => {
                activity.retitle("running `verify`");
                let failure = self.run_verify(&self.head(), activity).await?;
                return Ok(Found::Verified(failure.map(Objection::Verify)));
            }
            (Job::Merge { onto }, Some(work)) => {
                return self.off_thread(move |build| build.merge(&work, onto)).await;
            }
            (Job::Untick(held), _) => return self.off_thread(|build| build.untick(held)).await,
            (Job::ReadTests, _) => return self.off_thread(Build::read_tests).await,
            (Job::Measure(commit), _) => return self.measure(&commit, activity).await,
            (Job::Rest, _) => return self.rest(activity).await,
            (Job::Ask { kind, topic, question }, _) => {
                return self.ask(kind, topic, &question, activity).await;
            }
            (Job::Deploy, _) => return self.deploy(activity).await,
            (job, None) => unreachable!("{job:?} is for a task"),
        };
        let is_excused =
            || work.is_some() && phase.agents.iter().any(|one| self.session.excuse(one));
        match called {
            Err(error) if error.kind == Kind::Halted && is_excused() => {
                Ok(Found::Crashed(self.clean(&error.cause, 6000)))
            }
            called => called,
        }
    }

    /// Only committed tests count.
    fn read_tests(&self) -> Result<Found> {
        let (repo, head, mut cited) = (&self.session.repo, self.head(), BTreeSet::new());
        for (path, _) in repo.files(&head)? {
            let read = || Ok(repo.read_text(&head, &path)?.unwrap_or_default());
            cited.extend(trace::cited_by_tests(&path, read)?);
        }
        Ok(Found::Cited(cited))
    }

    async fn measure(&self, commit: &Id, activity: &Activity) -> Result<Found> {
        let task = runs::Task { commit, of: Whose::Candidate, beside: None, activity };
        activity.say("running the eval");
        runs::value_of(&self.session, &mut *self.copies.slot().await, task)
            .await
            .map(Found::Measured)
    }

    async fn rest(&self, activity: &Activity) -> Result<Found> {
        let (interval, began) = (self.keys.interval.unwrap_or_default(), Instant::now());
        let until = Some(jiff::Timestamp::now() + interval);
        activity.wait_for(Some(Wait { cause: "the interval between rounds".into(), until }));
        while began.elapsed() < interval || self.session.is_pausing() {
            if self.session.must_end().is_some() {
                return Ok(Found::GaveUp);
            }
            self.session.nap().await?;
        }
        Ok(Found::Done)
    }

    async fn ask(
        &self,
        kind: Approval,
        topic: String,
        question: &str,
        activity: &Activity,
    ) -> Result<Found> {
        let (session, question) = (&self.session, self.clean(question, 2000));
        activity.retitle("asking you");
        if kind == Approval::Tasks {
            self.write_plan(None)?;
        }
        self.take_step(Step::Asked { topic, question: question.clone() })?;
        session.notify("question", &format!("question: {question}"));
        match &self.listen {
            Some(listen) => {
                session.tell(&question);
                listen();
            }
            None if session.plan.work.ask => {
                session.tell(format!("{question}\nReply with `upslope answer \"…\"`."));
            }
            None => return Ok(Found::Unanswered),
        }
        activity.wait_for(Some(Wait { cause: format!("your answer to: {question}"), until: None }));
        while self.progress(|at| at.answer.is_none()) {
            if session.must_end() == Some(Cause::Asked) {
                return Ok(Found::GaveUp);
            }
            session.nap().await?;
        }
        Ok(Found::Done)
    }

    async fn deploy(&self, activity: &Activity) -> Result<Found> {
        activity.retitle("deploy");
        let command = self.keys.deploy.as_deref().expect("only then has a lane the phase");
        let ran = self.run_on(&self.head(), command, FIRST_TIME_BOX, activity).await?;
        let output = text::tail(ran.output.trim_end(), 2000);
        if !ran.end.success() {
            return Err(Error::failed(format!("`deploy` failed ({}):\n{output}", ran.end))
                .fix("mend that, then run the same command with `--approve deploy`"));
        }
        if !output.is_empty() {
            self.session.tell(output);
        }
        Ok(Found::Deployed)
    }
}
