//! One task through its phases: built, verified, reviewed, mended, simplified.

use std::sync::Arc;
use std::time::Instant;

use super::calls::{Edited, Judgement, request, subject_of_task};
use super::definition::{Gate, Phase};
use super::{Build, MOST_RETURNS, prompt, verify};
use crate::agent::Failure;
use crate::driver::{Activity, Cause, Request, held};
use crate::error::{Kind, Result};
use crate::journal::build::{Attempt, Step, Task, TaskStatus};
use crate::plan::AgentSpec;
use crate::repo::Id;
use crate::text;

/// How a builder's last line begins when it holds that nothing is left to do.
const ALREADY_DONE: &str = "ALREADY DONE";
const NO_CHANGE: &str = "the builder changed nothing";

/// What a task does after one step.
pub enum Next {
    GoOn,
    /// It is settled, or the session is to end and the journal has it for next time.
    Leave,
}

pub struct Job {
    pub(super) build: Arc<Build>,
    pub task: Task,
    pub attempt: Attempt,
    pub activity: Activity,
    phases: Vec<Phase>,
    saved_at: Instant,
}

impl Build {
    /// The first of a task's phases writes it, and mends it after a rejection.
    fn phases_of(&self, task: &Task) -> Vec<Phase> {
        let mut phases: Vec<Phase> = self.lane.task_phases().cloned().collect();
        if let Some(author) = self.lane.closing().find(|p| Some(&p.name) == task.author.as_ref()) {
            phases.retain(|phase| phase.gate == Gate::Verdict && author.gate != Gate::Tidy);
            phases.insert(0, author.clone());
        } else if !task.is_of_the_list() {
            phases.retain(|phase| matches!(phase.gate, Gate::Change | Gate::Verdict));
        }
        // Work that comes after the review of the whole diff needs one of its own.
        if let Some(releaser) = self.lane.releaser().filter(|_| !self.awaits_release()) {
            phases.push(Phase { prompt: prompt::REVIEW.into(), ..releaser.clone() });
        }
        if self.keys.escalate.is_some() && self.progress(|at| at.escalated.contains(&task.number)) {
            (phases[0].cast, phases[0].relief) = (self.keys.escalate.clone(), Vec::new());
        }
        phases
    }
}

impl Job {
    pub(super) fn new(build: Arc<Build>, task: Task) -> Job {
        let (head, number) = (build.head(), task.number);
        let attempt = build.progress(|progress| {
            let before = progress.rows.iter().rfind(|(_, row)| row.attempt.task == number);
            let earlier = before.map(|(_, row)| format!("It was given up: {}", row.reason));
            let begun = progress.attempts.get(&number).cloned();
            begun.unwrap_or_else(|| Attempt::new(number, head, earlier.unwrap_or_default()))
        });
        let activity = build.session.board.begin(subject_of_task(number));
        Job {
            phases: build.phases_of(&task),
            build,
            task,
            attempt,
            activity,
            saved_at: Instant::now(),
        }
    }

    pub(super) async fn run(mut self) -> Result<()> {
        loop {
            self.build.read_list_again();
            if self.build.is_withdrawn(&self.task) {
                self.say("has changed in the list, so the work on it is dropped");
                return Ok(());
            }
            let due = self.phases.iter().find(|phase| !self.attempt.passed.contains(&phase.name));
            let next = match (self.attempt.objection.clone(), due.cloned()) {
                (Some(objection), _) if self.attempt.rejections > MOST_RETURNS => {
                    self.settle(TaskStatus::Blocked, &objection, false)
                }
                (Some(objection), _) => self.mend(&objection).await,
                (None, None) => self.land().await,
                (None, Some(phase)) => self.go_through(&phase).await,
            };
            match next {
                Ok(Next::GoOn) => {}
                Ok(Next::Leave) => return Ok(()),
                Err(error) if error.kind == Kind::Halted && self.excuses_an_agent() => {
                    return self.settle(TaskStatus::Blocked, &error.cause, true).map(drop);
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// An agent that crashes on one task alone should not end the night for the others.
    fn excuses_an_agent(&self) -> bool {
        let mut agents = self.phases.iter().flat_map(Phase::crew);
        agents.any(|agent| self.build.session.excuse(agent))
    }

    async fn go_through(&mut self, phase: &Phase) -> Result<Next> {
        let is_first = phase.name == self.phases[0].name;
        if !is_first && self.is_empty() && !self.task.is_of_the_list() {
            return self.settle(TaskStatus::NoChange, "nothing needed changing", false);
        }
        if matches!(phase.gate, Gate::Change | Gate::Tests) {
            if is_first && !self.build.rest_between_rounds(&self.activity).await? {
                return Ok(Next::Leave);
            }
            let is_finding = self.task.author.is_none() && !self.task.is_of_the_list();
            let role = if is_finding { "fix" } else { phase.role_name() };
            return self.write(phase, role, &phase.prompt).await;
        }
        if !is_first && let Some(objection) = self.check(&self.attempt.commit).await? {
            return self.reject(objection);
        }
        match phase.gate {
            Gate::Verdict => match self.review(phase, &phase.prompt, &self.attempt).await? {
                Some(Judgement::Approved) => self.advance(phase),
                Some(Judgement::Rejected(why)) => self.reject(format!("rejected in review: {why}")),
                Some(Judgement::Missing(why)) => self.settle(TaskStatus::Blocked, &why, true),
                None => Ok(Next::Leave),
            },
            Gate::Tidy => self.tidy(phase).await,
            _ => self.advance(phase),
        }
    }

    async fn mend(&mut self, objection: &str) -> Result<Next> {
        let build = self.build.clone();
        // What fails may only lack the work of a task that is still under way.
        let may_lack = objection.starts_with(verify::FAILS) || objection.starts_with(NO_CHANGE);
        if may_lack {
            build.await_earlier_tasks(self.task.number, &self.activity).await?;
        }
        if !build.rest_between_rounds(&self.activity).await? {
            return Ok(Next::Leave);
        }
        // A reviewer's points are about these very lines, so they are mended first.
        if !self.catch_up()? && may_lack {
            return self.start_over();
        }
        let author = self.phases[0].clone();
        // Work that was mended is judged again, but the tests for it stand.
        let tests = self.phases.iter().filter(|phase| phase.gate == Gate::Tests);
        let tests: Vec<String> = tests.map(|phase| phase.name.clone()).collect();
        self.attempt.passed.retain(|name| tests.contains(name));
        self.write(&author, "fix", &author.fix).await
    }

    async fn write(&mut self, phase: &Phase, role: &str, template: &str) -> Result<Next> {
        let Some(edited) = self.edit(phase, role, template).await? else {
            return Ok(Next::Leave);
        };
        self.attempt.commit = self.commit(&edited.tree)?;
        self.attempt.objection = None;
        if phase.name == self.phases[0].name {
            self.attempt.agent = edited.agent;
            let is_news = role != "fix" || self.attempt.summary.is_empty() || self.is_empty();
            if is_news || self.attempt.summary.starts_with(ALREADY_DONE) {
                self.attempt.summary = edited.summary;
            }
        }
        // Such a claim is for a reviewer to confirm.
        let may_be_empty = !self.task.is_of_the_list()
            || (self.attempt.summary.starts_with(ALREADY_DONE)
                && self.build.lane.phases.iter().any(|phase| phase.gate == Gate::Verdict));
        match edited.offence {
            Some(offence) => self.reject(format!("the edit was thrown away: {offence}")),
            None if self.is_empty() && !may_be_empty => self.reject(NO_CHANGE.to_owned()),
            None => self.advance(phase),
        }
    }

    /// Builders take the tasks in turn, and one that is resting leaves its turn to the next.
    pub(super) async fn edit(
        &self,
        phase: &Phase,
        role: &str,
        template: &str,
    ) -> Result<Option<Edited>> {
        let session = &self.build.session;
        let mut crew: Vec<AgentSpec> = phase.crew().cloned().collect();
        let turn = (self.task.number as usize - 1) % crew.len();
        crew.rotate_left(turn);
        // `stop` lets the task finish; a spent budget does not.
        while session.must_end().is_none_or(|cause| cause == Cause::Asked)
            && let Some(agent) = session.first_ready(&crew, &self.activity).await?
        {
            let request = self.request(agent, role, template, &self.attempt).await?;
            match self.build.edit(agent, request, &self.activity).await? {
                Ok(edited) => return Ok(Some(edited)),
                Err(Failure::Cancelled) => break,
                Err(_rests) => {}
            }
        }
        Ok(None)
    }

    pub(super) async fn review(
        &self,
        phase: &Phase,
        template: &str,
        attempt: &Attempt,
    ) -> Result<Option<Judgement>> {
        let request = self.request(phase.agent(), "review", template, attempt).await?;
        self.build.judge(phase.agent(), request, &self.activity).await
    }

    async fn request(
        &self,
        agent: &AgentSpec,
        role: &str,
        template: &str,
        attempt: &Attempt,
    ) -> Result<Request> {
        let Task { number, title, .. } = &self.task;
        self.activity.retitle(format!("task {number}: {role}: {}", text::head(title, 40)));
        let prompt = self.build.task_prompt(template, agent, &self.task, attempt).await?;
        Ok(request(
            role,
            *number,
            subject_of_task(*number),
            prompt,
            [&attempt.base, &attempt.commit],
        ))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.attempt.commit == self.attempt.base
    }

    /// The work as one commit on its base, safe from git's garbage collection and a power cut.
    pub(super) fn commit(&self, tree: &Id) -> Result<Id> {
        let (repo, base) = (&self.build.session.repo, &self.attempt.base);
        if repo.tree_of(base)? == *tree {
            return Ok(base.clone());
        }
        let commit =
            repo.commit(tree, &[base], &format!("{}\n", text::head(&self.task.title, 200)))?;
        repo.make_durable(base, &commit).map(|()| commit)
    }

    pub(super) fn reject(&mut self, objection: String) -> Result<Next> {
        self.attempt.rejections += 1;
        if self.attempt.rejections <= MOST_RETURNS {
            self.say(&format!("back to the builder: {objection}"));
        }
        self.attempt.objection = Some(objection);
        *held(&self.build.last_round) = Some(Instant::now());
        self.save()
    }

    pub(super) fn advance(&mut self, phase: &Phase) -> Result<Next> {
        self.attempt.passed.push(phase.name.clone());
        self.save()
    }

    pub(super) fn save(&mut self) -> Result<Next> {
        self.count_time();
        let (label, attempt) = (format!("task-{}", self.task.number), &self.attempt);
        self.build.session.pin(&label, &attempt.commit)?;
        if let Some(tidied) = &attempt.tidied {
            self.build.session.pin(&format!("{label}-tidied"), tidied)?;
        }
        self.build.step(Step::Advanced(self.attempt.clone())).map(|()| Next::GoOn)
    }

    pub(super) fn count_time(&mut self) {
        let since = std::mem::replace(&mut self.saved_at, Instant::now());
        self.attempt.seconds += since.elapsed().as_secs_f64();
    }

    pub(super) fn say(&self, news: &str) {
        let line = text::one_line(news.lines().next().unwrap_or_default(), 200);
        self.build.session.tell(format!("task {:<3} {line}", self.task.number));
    }
}
