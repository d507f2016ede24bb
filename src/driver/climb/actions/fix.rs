//! Shows an agent the crash of its change.

use minijinja::context;

use super::{Acting, edit};
use crate::agent::{Failure, prompts};
use crate::driver::climb::briefing::prompt;
use crate::engine::ActionEnd;
use crate::error::Result;
use crate::journal::{Event, Proposal, Reason, Source};
use crate::text;

pub(crate) async fn fix(job: &Acting, crash: &Reason, output: &str) -> Result<ActionEnd> {
    let (session, crashed) = (&job.climb.session, job.proposal());
    let (work, unmended) = (&session.plan.work, Event::Unmended { attempt: job.attempt });
    let agent = work.agent_named(&crashed.agent);
    job.retitle(&format!("asking {} for a fix", edit::short_name(agent)));
    // A fix is not worth keeping other agents from their turns.
    if work.proposers.len() > 1 && !session.is_ready(agent) {
        return session.record(unmended).map(|()| ActionEnd::Done);
    }
    if session.first_ready(std::slice::from_ref(agent), &job.activity).await?.is_none() {
        return Ok(ActionEnd::GaveUp);
    }
    let copy = job.climb.copies.for_agent().await?;
    let (from, to) = (crashed.parent.commit.clone(), crashed.commit.clone());
    let diff = job.off_thread(move |job| job.climb.session.repo.diff(&from, &to)).await?;
    let values = context! {
        description => &crashed.description,
        reason => crash.to_string(),
        diff => prompt::clipped_diff(&diff, 12_000),
        output => text::tail(output.trim_end(), 6000),
        ..prompt::values(job, agent, &crashed.parent, 0).await?
    };
    let prompt = prompts::render("fix", prompts::FIX, values)?;
    let reply = edit::ask(job, agent, prompt, (&crashed.parent, &crashed.commit), &copy).await?;
    match reply.failure {
        None => {}
        Some(Failure::Limit { .. } | Failure::Outage(_)) => return Ok(ActionEnd::Done),
        Some(_) => return session.record(unmended).map(|()| ActionEnd::Done),
    }
    let edited = copy.collect().await?;
    job.off_thread(move |job| {
        let session = &job.climb.session;
        let what_was_fixed = edit::take_notes(session, &reply)?;
        let tree = session.repo.edit(&crashed.commit, &edited.changes)?;
        let mut fixed =
            Proposal { source: Source::Fix, tree, seconds: reply.seconds, ..crashed.clone() };
        fixed.offence = edit::offence_in(session, &edited, &fixed)?;
        match fixed.offence {
            Some(Reason::NoChange(_)) => return session.record(unmended),
            None if fixed.tree == crashed.tree => return session.record(unmended),
            _ => {}
        }
        if what_was_fixed != crashed.description {
            let both =
                format!("{} (fixed: {what_was_fixed})", text::head(&crashed.description, 180));
            fixed.description = text::head(&both, 300);
        }
        edit::submit(job, fixed)
    })
    .await
    .map(|()| ActionEnd::Done)
}
