//! Gets one change from whichever agent's turn it is. A call that does not go through records
//! nothing, and the engine asks again.

use std::time::Instant;

use minijinja::context;

use super::{Acting, edit, tune};
use crate::agent::prompts;
use crate::driver::climb::briefing::{planner, profile, prompt};
use crate::engine::{ActionEnd, Cause};
use crate::error::Result;
use crate::journal::{Parent, Verdict, gain_in_words};
use crate::plan::AgentSpec;

pub(super) async fn propose(job: &Acting, parent: Parent, thinking: usize) -> Result<ActionEnd> {
    take_turns(job, parent, thinking, "").await
}

/// The agent gets its diff and what it gained, since the idea has been paid for.
pub(super) async fn redo(
    job: &Acting,
    parent: Parent,
    verdict: Option<Verdict>,
) -> Result<ActionEnd> {
    let earlier = job.proposal();
    if earlier.agent == AgentSpec::TUNE {
        return propose(job, parent, 0).await;
    }
    let (from, to) = (earlier.parent.commit, earlier.commit);
    let diff = job.off_thread(move |job| job.climb.session.repo.diff(&from, &to)).await?;
    let values = context! {
        description => earlier.description,
        gain => verdict.map(|verdict| gain_in_words(&verdict, true)).unwrap_or_default(),
        diff => prompt::clipped_diff(&diff, 30_000),
    };
    take_turns(job, parent, 0, &prompts::render("redo", prompts::REDO, values)?).await
}

async fn take_turns(
    job: &Acting,
    parent: Parent,
    thinking: usize,
    ending: &str,
) -> Result<ActionEnd> {
    let session = &job.climb.session;
    let mut agents = session.plan.work.proposers.clone();
    let turn = (job.attempt as usize - 1) % agents.len();
    agents.rotate_left(turn);
    // The tuner cannot read a diff.
    agents.retain(|agent| ending.is_empty() || *agent != AgentSpec::Tune);
    while !agents.is_empty() {
        let Some(agent) = agents.iter().find(|agent| session.is_ready(agent)) else {
            // The best version may be another by the end of the wait.
            job.retitle("waiting for an agent");
            let ready = session.first_ready(&agents, &job.activity).await?;
            return Ok(if ready.is_some() { ActionEnd::Done } else { ActionEnd::GaveUp });
        };
        if *agent != AgentSpec::Tune {
            return ask(job, agent, parent, thinking, ending).await.map(|()| ActionEnd::Done);
        }
        let (parent, _turn) = (parent.clone(), job.climb.tuning.lock().await);
        if job.off_thread(move |job| tune::propose(job, parent)).await? {
            return Ok(ActionEnd::Done);
        }
        agents.retain(|agent| *agent != AgentSpec::Tune);
    }
    Ok(ActionEnd::NothingLeft)
}

async fn ask(
    job: &Acting,
    agent: &AgentSpec,
    parent: Parent,
    thinking: usize,
    ending: &str,
) -> Result<()> {
    let (session, began) = (&job.climb.session, Instant::now());
    let copy = job.climb.copies.for_agent().await?;
    profile::take_if_due(job, &parent).await?;
    planner::plan_if_due(job, &parent, &copy).await?;
    // The planner may have used up the budget, or met a limit that this agent shares.
    if session.must_end().is_some_and(|cause| cause != Cause::Asked) || !session.is_ready(agent) {
        return Ok(());
    }
    job.retitle(&format!("asking {}", edit::short_name(agent)));
    let prompt = prompt::proposal(job, agent, &parent, thinking).await? + ending;
    let reply = edit::ask(job, agent, prompt, (&parent, &parent.commit), &copy).await?;
    if reply.failure.is_some() {
        return Ok(());
    }
    let (edited, agent) = (copy.collect().await?, agent.clone());
    job.off_thread(move |job| {
        let session = &job.climb.session;
        let tree = session.repo.edit(&parent.commit, &edited.changes)?;
        let mut draft = edit::draft(job, &agent, parent, tree, edit::take_notes(session, &reply)?);
        draft.offence = edit::offence_in(session, &edited, &draft)?;
        draft.seconds = began.elapsed().as_secs_f64();
        edit::submit(job, draft)
    })
    .await
}
