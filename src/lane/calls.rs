//! The three ways in which a lane calls an agent: to read, to judge, and to edit. Each call is a
//! fresh conversation in a clean copy. None means that the session is to end rather than wait.

use std::sync::Arc;

use super::Build;
use super::definition::Phase;
use super::verify::VerifyTool;
use crate::agent::{Access, Failure, Reply};
use crate::driver::{Activity, Request};
use crate::error::Result;
use crate::plan::AgentSpec;
use crate::repo::Id;
use crate::text;

const TRIES_FOR_A_VERDICT: usize = 3;
const LONGEST_REASON: usize = 6000;

pub enum Judgement {
    Approved,
    Rejected(String),
    /// With what the reviewer said last instead.
    Missing(String),
}

pub struct Edited {
    pub agent: String,
    pub tree: Id,
    pub summary: String,
    pub offence: Option<String>,
}

pub fn subject_of_task(number: u32) -> String {
    format!("task {number}")
}

/// A request to read `files`, where `git diff` compares with `head`.
pub fn request(role: &str, cycle: u32, subject: String, prompt: String, at: [&Id; 2]) -> Request {
    let (role, [head, files]) = (role.to_owned(), at.map(Id::clone));
    let (access, wants_verdict, tools) = (Access::ReadOnly, false, None);
    Request { role, cycle, subject, prompt, access, wants_verdict, tools, head, files }
}

impl Build {
    pub(super) async fn phase_request(&self, phase: &Phase) -> Result<Request> {
        let round = self.progress(|at| at.refusals.values().map(|(count, _)| count).sum::<u32>());
        let (subject, prompt) = (format!("phase {}", phase.name), self.phase_prompt(phase).await?);
        let at = [&self.session.base.start, &self.head()];
        Ok(request(phase.role_name(), round + 1, subject, prompt, at))
    }

    pub(super) async fn read(
        &self,
        agent: &AgentSpec,
        request: &Request,
        activity: &Activity,
    ) -> Result<Option<Reply>> {
        let copy = self.copies.for_agent().await?;
        self.session.insist(agent, request, &copy, activity).await
    }

    pub(super) async fn judge(
        &self,
        agent: &AgentSpec,
        request: Request,
        activity: &Activity,
    ) -> Result<Option<Judgement>> {
        let request = Request { wants_verdict: true, ..request };
        let mut said = String::new();
        for _ in 0..TRIES_FOR_A_VERDICT {
            let Some(reply) = self.read(agent, &request, activity).await? else { return Ok(None) };
            let Some(verdict) = reply.verdict() else {
                said = reply.description();
                continue;
            };
            // Whatever stands above the verdict may hold the detail of its reasons.
            let above = reply.text.trim_end().rsplit_once("\n{").map_or("", |(above, _)| above);
            let reason =
                if verdict.reason.is_empty() { "no reason given" } else { &verdict.reason };
            let reasons = format!("{reason}\n\n{}", text::tail(above, LONGEST_REASON / 2));
            return Ok(Some(match verdict.approve {
                true => Judgement::Approved,
                false => Judgement::Rejected(self.clean(&reasons, LONGEST_REASON)),
            }));
        }
        let said = if said.is_empty() { "nothing".into() } else { format!("\"{said}\"") };
        Ok(Some(Judgement::Missing(format!(
            "the reviewer gave no valid verdict in {TRIES_FOR_A_VERDICT} tries; it said {said}"
        ))))
    }

    /// One call, so that another builder can take over from one that is resting.
    pub(super) async fn edit(
        self: &Arc<Self>,
        agent: &AgentSpec,
        request: Request,
        activity: &Activity,
    ) -> Result<Result<Edited, Failure>> {
        let (session, copy) = (&self.session, self.copies.for_agent().await?);
        let files = request.files.clone();
        let tool = VerifyTool::new(self.clone(), copy.clone(), files.clone(), activity.clone());
        let request = Request { access: Access::Edit, tools: Some(Arc::new(tool)), ..request };
        let reply = session.call(agent, &request, &copy, activity).await?;
        if let Some(failure) = reply.failure {
            return Ok(Err(failure));
        }
        let mut edit = copy.collect().await?;
        // Builders like to tick their own task. That is no reason to throw their work away.
        if let Some(offence) =
            edit.offence.take_if(|why| matches!(why, crate::journal::Reason::Protected { .. }))
        {
            session.warn(format!("{}: {offence}; that part is left out", request.subject));
        }
        if edit.offence.is_some() {
            edit.changes.clear();
        }
        let tree = session.repo.edit(&files, &edit.changes)?;
        let agent = self.clean(&agent.to_string(), 100);
        Ok(Ok(Edited {
            agent,
            tree,
            summary: reply.description(),
            offence: edit.offence.map(|why| why.to_string()),
        }))
    }
}
