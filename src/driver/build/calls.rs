//! The three ways in which a lane calls an agent: to read, to review, and to edit. Each call is a
//! fresh conversation in a clean copy.

use std::sync::Arc;

use minijinja::{Value, context};

use super::describe::subject_of_task;
use super::jobs::Doing;
use super::verify::VerifyTool;
use crate::agent::{Access, Failure};
use crate::driver::{Cause, Request};
use crate::engine::{Edited, JobEnd};
use crate::error::Result;
use crate::journal::{Reason, Review};
use crate::lane::{self, Phase};
use crate::plan::AgentSpec;
use crate::text;

const LONGEST_REASON: usize = 6000;
const LONGEST_REPLY: usize = 200_000;

impl Doing {
    /// A request to read, with the values for the prompt that it still lacks.
    async fn prepare(
        &self,
        phase: &Phase,
        agent: &AgentSpec,
        drafts: bool,
    ) -> Result<(Request, Value)> {
        let (cycle, subject) = match &self.work {
            Some(work) => (work.task.number, subject_of_task(work.task.number)),
            None => {
                let rounds =
                    self.progress(|at| at.refusals.values().map(|(count, _)| count).sum::<u32>());
                (rounds + 1, format!("phase {}", phase.name))
            }
        };
        let (role, [head, files]) = (phase.role_name().to_owned(), self.span());
        let guidance = self.session.guidance(&self.head(), &self.copies.scope).await?;
        let values = self.off_thread(move |job| job.values(guidance, drafts)).await?;
        let (access, (prompt, wants_verdict, tools)) = (Access::ReadOnly, Default::default());
        let request = Request {
            role,
            cycle,
            subject,
            prompt,
            access,
            wants_verdict,
            takes_late_edit: false,
            tools,
            head,
            files,
        };
        Ok((request, context! { has_tools => !matches!(agent, AgentSpec::Cmd(_)), ..values }))
    }

    pub(super) async fn read(&self, phase: &Phase, drafts: bool) -> Result<JobEnd> {
        self.retitle(lane::shown(&phase.name));
        let (agent, copy) = (&phase.agents[0], self.copies.for_agent().await?);
        let (request, values) = self.prepare(phase, agent, drafts).await?;
        let request = Request { prompt: lane::fill(&phase.prompt, values)?, ..request };
        let reply = self.session.insist(agent, &request, &copy, &self.activity).await?;
        Ok(reply
            .map_or(JobEnd::GaveUp, |reply| JobEnd::Reply(self.clean(&reply.text, LONGEST_REPLY))))
    }

    pub(super) async fn review(&self, phase: &Phase) -> Result<JobEnd> {
        self.retitle(&phase.name);
        let agent = &phase.agents[0];
        let changes = self.progress(|at| if self.work.is_some() { 1 } else { at.tasks.len() });
        let (request, values) = self.prepare(phase, agent, false).await?;
        // A prompt with no place for the diff would be the same for each part.
        let to = if phase.prompt.contains("diff") { &request.files } else { &request.head };
        let (from, to) = (request.head.clone(), to.clone());
        let diff = self.off_thread(move |job| job.session.repo.whole_diff(&from, &to)).await?;
        let request = |diff: &str, part: usize, parts: usize| {
            let prompt =
                lane::fill(&phase.prompt, context! { diff, part, parts, ..values.clone() })?;
            Ok(Request { prompt, wants_verdict: true, ..request.clone() })
        };
        let reviewed =
            self.copies.review(agent, &diff, changes.max(1), request, &self.activity).await?;
        let Some((mut review, reply)) = reviewed else { return Ok(JobEnd::GaveUp) };
        if let Review::Rejected(why) = &mut review {
            // Whatever stands above the verdict may hold the detail of its reasons.
            let above = reply.text.trim_end().rsplit_once("\n{").map_or("", |(above, _)| above);
            let reason = if why.is_empty() { "no reason given" } else { &*why };
            let reasons = format!("{reason}\n\n{}", text::tail(above, LONGEST_REASON / 2));
            *why = self.clean(&reasons, LONGEST_REASON);
        }
        let said = Some(reply.description()).filter(|said| !said.is_empty());
        Ok(JobEnd::Reviewed(review, said.map_or("nothing".into(), |said| format!("\"{said}\""))))
    }

    /// Builders take the tasks in turn, and one that is resting leaves its turn to the next.
    pub(super) async fn edit(&self, phase: &Phase, role: &str) -> Result<JobEnd> {
        self.retitle(role);
        let (session, mut agents) = (&self.session, phase.agents.clone());
        agents.rotate_left((self.work().task.number as usize - 1) % phase.agents.len());
        // `stop` lets the task finish; a spent budget does not.
        while session.must_end().is_none_or(|cause| cause == Cause::Asked)
            && let Some(agent) = session.first_ready(&agents, &self.activity).await?
        {
            let (mut request, values) = self.prepare(phase, agent, false).await?;
            let copy = self.copies.for_agent().await?;
            let tool = VerifyTool { job: self.clone(), copy: copy.clone(), runs: 0.into() };
            (request.role, request.prompt) = (role.into(), lane::fill(&phase.prompt, values)?);
            (request.access, request.tools) = (Access::Edit, Some(Arc::new(tool) as _));
            let reply = session.call(agent, &request, &copy, &self.activity).await?;
            match reply.failure {
                Some(Failure::Cancelled) => break,
                Some(_rests) => continue,
                None => {}
            }
            let mut edit = copy.collect().await?;
            // Builders like to tick their own task. That is no reason to throw their work away.
            if let Some(offence) =
                edit.offence.take_if(|why| matches!(why, Reason::Protected { .. }))
            {
                session.warn(format!("{}: {offence}; that part is left out", request.subject));
            }
            let offence = edit.offence.map(|why| self.clean(&why.to_string(), LONGEST_REASON));
            let commit = match offence.is_some() || edit.changes.is_empty() {
                true => request.files,
                false => self.off_thread(move |job| job.commit_edit(&edit.changes)).await?,
            };
            let (agent, summary) = (self.clean(&agent.to_string(), 100), reply.description());
            return Ok(JobEnd::Edited(Edited { agent, commit, summary, offence }));
        }
        Ok(JobEnd::GaveUp)
    }
}
