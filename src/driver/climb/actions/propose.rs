//! Gets one change from whichever agent's turn it is. A call that does not go through records
//! nothing, and the engine asks again.

use std::time::Instant;

use minijinja::context;

use super::{Acting, edit, step, tune};
use crate::agent::prompts;
use crate::driver::climb::briefing::{planner, profile, prompt, side_line};
use crate::engine::{ActionEnd, Cause};
use crate::error::Result;
use crate::journal::{Parent, SideStep, Verdict, gain_in_words};
use crate::plan::AgentSpec;

/// What an agent is asked for.
enum Wanted {
    /// With the number of others that have been given the same prompt.
    Change(usize),
    /// With the words that end the prompt.
    Redo(String),
    Step(SideStep),
}

pub(super) async fn propose(job: &Acting, parent: Parent, thinking: usize) -> Result<ActionEnd> {
    take_turns(job, parent, Wanted::Change(thinking)).await
}

pub(super) async fn explore(job: &Acting, parent: Parent, step: SideStep) -> Result<ActionEnd> {
    match job.climb.session.repo.has(&step.base.commit)? {
        true => take_turns(job, parent, Wanted::Step(step)).await,
        false => {
            job.off_thread(|job| step::lost(job, parent, step)).await.map(|()| ActionEnd::Done)
        }
    }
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
    take_turns(job, parent, Wanted::Redo(prompts::render("redo", prompts::REDO, values)?)).await
}

async fn take_turns(job: &Acting, parent: Parent, wanted: Wanted) -> Result<ActionEnd> {
    let session = &job.climb.session;
    let mut agents = session.plan.work.proposers.clone();
    let turn = (job.attempt as usize - 1) % agents.len();
    agents.rotate_left(turn);
    // The tuner can neither read a diff nor follow a direction.
    agents.retain(|agent| matches!(wanted, Wanted::Change(_)) || *agent != AgentSpec::Tune);
    while !agents.is_empty() {
        let Some(agent) = agents.iter().find(|agent| session.is_ready(agent)) else {
            // The best version may be another by the end of the wait.
            job.retitle("waiting for an agent");
            let ready = session.first_ready(&agents, &job.activity).await?;
            return Ok(if ready.is_some() { ActionEnd::Done } else { ActionEnd::GaveUp });
        };
        if *agent != AgentSpec::Tune {
            return ask(job, agent, parent, wanted).await.map(|()| ActionEnd::Done);
        }
        let (parent, _turn) = (parent.clone(), job.climb.tuning.lock().await);
        if job.off_thread(move |job| tune::propose(job, parent)).await? {
            return Ok(ActionEnd::Done);
        }
        agents.retain(|agent| *agent != AgentSpec::Tune);
    }
    Ok(ActionEnd::NothingLeft)
}

async fn ask(job: &Acting, agent: &AgentSpec, parent: Parent, wanted: Wanted) -> Result<()> {
    let (session, began) = (&job.climb.session, Instant::now());
    let copy = job.climb.copies.for_agent().await?;
    profile::take_if_due(job, &parent).await?;
    let (thinking, ending, step) = match wanted {
        Wanted::Change(thinking) => (thinking, String::new(), None),
        Wanted::Redo(ending) => (0, ending, None),
        Wanted::Step(step) => (0, String::new(), Some(step)),
    };
    if step.is_none() {
        planner::plan_if_due(job, &parent, &copy).await?;
    }
    // The planner may have used up the budget, or met a limit that this agent shares.
    if session.must_end().is_some_and(|cause| cause != Cause::Asked) || !session.is_ready(agent) {
        return Ok(());
    }
    job.retitle(&format!("asking {}", edit::short_name(agent)));
    let prompt = prompt::proposal(job, agent, &parent, thinking, step.as_ref()).await? + &ending;
    let base = step.as_ref().map_or(&parent, |step| &step.base).clone();
    let mut reply = edit::ask(job, agent, prompt, (&base, &base.commit), &copy).await?;
    if reply.failure.is_some() {
        return Ok(());
    }
    let (edited, agent) = (copy.collect().await?, agent.clone());
    job.off_thread(move |job| {
        let session = &job.climb.session;
        let tree = session.repo.edit(&base.commit, &edited.changes)?;
        let direction = step.as_ref().and_then(|_| side_line::take_direction(session, &mut reply));
        let mut draft = edit::draft(job, &agent, base, tree, edit::take_notes(session, &reply)?);
        draft.offence = edit::offence_in(session, &edited, &draft)?;
        draft.seconds = began.elapsed().as_secs_f64();
        match step {
            Some(step) => step::submit(job, draft, parent, step, direction),
            None => edit::submit(job, draft),
        }
    })
    .await
}
