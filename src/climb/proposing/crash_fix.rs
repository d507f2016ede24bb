//! A crash gets one chance of a fix within its cycle.

use std::sync::Arc;

use minijinja::context;

use super::prompt;
use super::propose::{Errand, short_name};
use crate::agent::{Failure, prompts};
use crate::climb::Climb;
use crate::climb::candidate::{Candidate, Finding, Step};
use crate::error::Result;
use crate::journal::Status;
use crate::session::Activity;
use crate::text;

impl Climb {
    pub(in crate::climb) async fn fix(
        self: &Arc<Self>,
        mut candidate: Candidate,
        crash: Finding,
        activity: &Activity,
    ) -> Result<Step> {
        let (session, agent, ticket) = (&self.session, candidate.agent.clone(), candidate.ticket);
        activity.retitle(format!("cycle {ticket}: asking {} for a fix", short_name(&agent)));
        let seat = self.workshop.seat().await?;
        let diff = session.repo.diff(&candidate.against.commit, &candidate.commit)?;
        let values = context! {
            description => &candidate.description,
            reason => &crash.reason,
            diff => prompt::clipped_diff(&diff, 12_000),
            output => text::tail(crash.output.trim_end(), 6000),
            ..self.prompt_values(ticket, &agent, &candidate.against).await?
        };
        let prompt = prompts::render("fix", prompts::FIX, values)?;
        let errand =
            Errand { ticket, prompt, against: &candidate.against, files: &candidate.commit };

        let has_colleagues = session.plan.work.proposers.len() > 1;
        let reply = loop {
            // A fix is not worth keeping other agents from their turns.
            if (has_colleagues && !session.is_ready(&agent))
                || session.first_ready(std::slice::from_ref(&agent), activity).await?.is_none()
            {
                return Ok(Step::Settled(candidate, crash));
            }
            let reply = self.have_edited(&agent, &errand, &seat, activity).await?;
            match reply.failure {
                None => break reply,
                Some(Failure::Limit { .. } | Failure::Outage(_)) => {}
                Some(_) => return Ok(Step::Settled(candidate, crash)),
            }
        };
        let what_was_fixed = self.take_notes(&reply)?;
        let edit = seat.collect().await?;
        let tree = session.repo.edit(&candidate.commit, &edit.changes)?;
        let finding = self.screen(&edit, &candidate.against.commit, &tree)?;
        let gave_up = finding.as_ref().is_some_and(|finding| finding.status == Status::NoChange);
        if gave_up || (tree == candidate.tree && finding.is_none()) {
            return Ok(Step::Settled(candidate, crash));
        }
        if what_was_fixed != candidate.description {
            let both =
                format!("{} (fixed: {what_was_fixed})", text::head(&candidate.description, 180));
            candidate.description = text::head(&both, 300);
        }
        candidate.commit = self.commit(&tree, &candidate.against, &candidate.description)?;
        candidate.knobs = self.knobs_of(&candidate.commit)?;
        (candidate.tree, candidate.has_had_fix) = (tree, true);
        Ok(Step::Queue(candidate, finding))
    }
}
