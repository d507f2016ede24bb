//! The jobs of a build. Each tells what it found, and decides nothing.

use std::collections::BTreeSet;
use std::time::Instant;

use super::Build;
use crate::driver::climb::runs;
use crate::driver::live::Wait;
use crate::driver::{Activity, Cause};
use crate::engine::{Approval, BuildJob, JobEnd};
use crate::error::{Error, Kind, Result};
use crate::gate::task::TaskWork;
use crate::journal::Whose;
use crate::journal::build::Step;
use crate::lane::{Phase, trace};
use crate::repo::Id;
use crate::slot::FIRST_TIME_BOX;
use crate::text;

/// One job under way: for a task, or else for the plan or all that was built.
#[derive(Clone)]
pub(super) struct Doing {
    pub build: Build,
    pub work: Option<TaskWork>,
    pub activity: Activity,
}

impl std::ops::Deref for Doing {
    type Target = Build;

    fn deref(&self) -> &Build {
        &self.build
    }
}

impl Doing {
    pub(crate) async fn carry_out(&self, job: BuildJob) -> Result<JobEnd> {
        self.retitle("working");
        match job {
            BuildJob::Edit { phase, role } => self.excuse(&phase, self.edit(&phase, &role).await),
            BuildJob::Review(phase) => self.excuse(&phase, self.review(&phase).await),
            BuildJob::Read { phase, drafts } => self.read(&phase, drafts).await,
            BuildJob::Verify => self.verify().await,
            BuildJob::Merge { onto } => self.off_thread(|job| job.merge(onto)).await,
            BuildJob::Untick(held) => self.off_thread(|job| job.untick(held)).await,
            BuildJob::ReadTests => self.off_thread(Doing::read_tests).await,
            BuildJob::Measure(commit) => self.measure(&commit).await,
            BuildJob::Rest => self.rest().await,
            BuildJob::Ask { kind, topic, question } => self.ask(kind, topic, &question).await,
            BuildJob::Deploy => self.deploy().await,
        }
    }

    pub(crate) fn work(&self) -> &TaskWork {
        self.work.as_ref().expect("this job is only for a task")
    }

    /// The two ends of the task's diff, or of all that was built.
    pub(crate) fn span(&self) -> [Id; 2] {
        match &self.work {
            Some(TaskWork { attempt, .. }) => [attempt.base.clone(), attempt.latest().clone()],
            None => [self.session.base.start.clone(), self.head()],
        }
    }

    pub(crate) fn retitle(&self, doing: &str) {
        self.activity.retitle(self.work.as_ref().map_or(
            doing.into(),
            |TaskWork { task, .. }| {
                format!("task {}: {doing}: {}", task.number, text::head(&task.title, 40))
            },
        ));
    }

    /// For work with git, which would hold up every other job.
    pub(crate) async fn off_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Doing) -> T + Send + 'static,
    ) -> T {
        let job = self.clone();
        crate::workspace::off_thread(move || work(&job)).await
    }

    fn excuse(&self, phase: &Phase, called: Result<JobEnd>) -> Result<JobEnd> {
        called.or_else(|error| {
            let may_be = error.kind == Kind::Halted && self.work.is_some();
            let is_excused = may_be && phase.agents.iter().any(|one| self.session.excuse(one));
            is_excused.then(|| JobEnd::Crashed(self.clean(&error.cause, 6000))).ok_or(error)
        })
    }

    /// Only committed tests count.
    fn read_tests(&self) -> Result<JobEnd> {
        let (repo, head, mut cited) = (&self.session.repo, self.head(), BTreeSet::new());
        for (path, _) in repo.files(&head)? {
            let read = || Ok(repo.read_text(&head, &path)?.unwrap_or_default());
            cited.extend(trace::cited_by_tests(&path, read)?);
        }
        Ok(JobEnd::Cited(cited))
    }

    async fn measure(&self, commit: &Id) -> Result<JobEnd> {
        self.retitle("running the eval");
        let (activity, mut slot) = (&self.activity, self.copies.slot().await);
        let task = runs::RunOf { commit, of: Whose::Candidate, beside: None, seed: None, activity };
        runs::value_of(&self.session, &mut slot, task).await.map(JobEnd::Measured)
    }

    async fn rest(&self) -> Result<JobEnd> {
        let (interval, began) = (self.keys.interval.unwrap_or_default(), Instant::now());
        let until = Some(jiff::Timestamp::now() + interval);
        self.activity.wait_for(Some(Wait { cause: "the interval between rounds".into(), until }));
        while began.elapsed() < interval || self.session.is_pausing() {
            if self.session.must_end().is_some() {
                return Ok(JobEnd::GaveUp);
            }
            self.session.nap().await?;
        }
        Ok(JobEnd::Done)
    }

    async fn ask(&self, kind: Approval, topic: String, question: &str) -> Result<JobEnd> {
        let (session, question) = (&self.session, self.clean(question, 2000));
        self.retitle("asking you");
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
            None => return Ok(JobEnd::Unanswered),
        }
        let cause = format!("your answer to: {question}");
        self.activity.wait_for(Some(Wait { cause, until: None }));
        while self.progress(|at| at.answer.is_none()) {
            if session.must_end() == Some(Cause::Asked) {
                return Ok(JobEnd::GaveUp);
            }
            session.nap().await?;
        }
        Ok(JobEnd::Done)
    }

    async fn deploy(&self) -> Result<JobEnd> {
        self.retitle("deploy");
        let command = self.keys.deploy.as_deref().expect("only then has a lane the phase");
        let ran = self.run_on(&self.head(), command, FIRST_TIME_BOX, &self.activity).await?;
        let output = text::tail(ran.output.trim_end(), 2000);
        if !ran.end.success() {
            return Err(Error::failed(format!("`deploy` failed ({}):\n{output}", ran.end))
                .fix("mend that, then run the same command with `--approve deploy`"));
        }
        if !output.is_empty() {
            self.session.tell(output);
        }
        Ok(JobEnd::Deployed)
    }
}
