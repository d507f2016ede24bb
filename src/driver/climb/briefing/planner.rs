//! The optional `planner`: a list of ideas at the start, and a new one at each stall.

use super::prompt;
use crate::agent::{Access, prompts};
use crate::driver::climb::actions::{Acting, short_name, subject};
use crate::driver::{CopyHandle, Request};
use crate::error::Result;
use crate::journal::{Event, Parent};
use crate::text;

/// Cycles without a keep before a new list. On a long plateau the gap doubles, up to the second.
const STALL: u32 = 6;
const LONGEST_GAP: u32 = 48;
const LONGEST_LIST: usize = 5000;

pub(crate) async fn plan_if_due(job: &Acting, best: &Parent, copy: &CopyHandle) -> Result<()> {
    let session = &job.climb.session;
    let Some(planner) = &session.plan.work.planner else { return Ok(()) };
    let _one_list_at_a_time = job.climb.planning.lock().await;
    let is_due = session.with_state(|state| match &state.ideas {
        None => true,
        Some((written_at, _)) => {
            let streak = state.since_best().len() as u32;
            let since_list = streak.min(state.cycles() - written_at);
            since_list >= (streak - since_list).clamp(STALL, LONGEST_GAP)
        }
    });
    // A planner that waits on a limit does not hold up the others; it is asked again later.
    if !is_due || !session.is_ready(planner) {
        return Ok(());
    }
    job.retitle(&format!("asking {} for ideas", short_name(planner)));
    let values = prompt::values(job, planner, best, 0).await?;
    let request = Request {
        role: "plan".into(),
        cycle: job.attempt,
        subject: subject(job.attempt),
        prompt: prompts::render("ideas", prompts::IDEAS, values)?,
        access: Access::ReadOnly,
        wants_verdict: false,
        takes_late_edit: false,
        tools: None,
        head: best.commit.clone(),
        files: best.commit.clone(),
    };
    let reply = session.call(planner, &request, copy, &job.activity).await?;
    if reply.failure.is_some() {
        return Ok(());
    }
    session.record(Event::Ideas { text: text::head(text::inert(&reply.text).trim(), LONGEST_LIST) })
}
