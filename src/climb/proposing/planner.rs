//! The optional `planner`: a list of ideas at the start, and a new one at each stall.

use super::propose::{short_name, subject};
use crate::agent::{Access, prompts};
use crate::climb::Climb;
use crate::error::Result;
use crate::journal::Event;
use crate::session::{Activity, Desk, Request};
use crate::text;

/// Cycles without a keep before a new list. On a long plateau the gap doubles, up to the second.
const STALL: u32 = 6;
const LONGEST_GAP: u32 = 48;
const LONGEST_LIST: usize = 5000;

impl Climb {
    pub(in crate::climb) async fn plan_if_due(
        &self,
        ticket: u32,
        desk: &Desk,
        activity: &Activity,
    ) -> Result<()> {
        let session = &self.session;
        let Some(planner) = &session.plan.work.planner else { return Ok(()) };
        let _one_list_at_a_time = self.planning.lock().await;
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
        activity.retitle(format!("cycle {ticket}: asking {} for ideas", short_name(planner)));
        let best = self.incumbent();
        let values = self.prompt_values(ticket, planner, &best).await?;
        let request = Request {
            role: "plan".into(),
            cycle: ticket,
            subject: subject(ticket),
            prompt: prompts::render("ideas", prompts::IDEAS, values)?,
            access: Access::ReadOnly,
            wants_verdict: false,
            tools: None,
            head: best.commit.clone(),
            files: best.commit,
        };
        let reply = session.call(planner, &request, desk, activity).await?;
        if reply.failure.is_some() {
            return Ok(());
        }
        session.record(Event::Ideas {
            text: text::head(text::inert(&reply.text).trim(), LONGEST_LIST),
        })
    }
}
