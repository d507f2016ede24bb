//! Which agents are resting after a limit or a failure, and until when.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::agent::{Failure, Reply};
use crate::driver::control::live::Wait;
use crate::driver::{Activity, Session, held};
use crate::error::{Error, Result};
use crate::plan::AgentSpec;
use crate::text;

const FAILURES_TO_HALT: u32 = 3;
const HANGS_TO_HALT: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_secs(2);
const LONGEST_WAIT: Duration = Duration::from_secs(600);

/// Each agent's standing, and the warnings that have been given.
#[derive(Default)]
pub(crate) struct Roster(Mutex<HashMap<String, Standing>>, Mutex<HashSet<String>>);

#[derive(Default)]
struct Standing {
    rest: Option<(Timestamp, String)>,
    /// In a row: calls that did not go through, and those of them that waiting cannot explain.
    setbacks: u32,
    failures: u32,
    hangs: u32,
    is_excused: bool,
}

pub fn backoff(setbacks: u32) -> Duration {
    (FIRST_WAIT * 2_u32.pow(setbacks.clamp(1, 16) - 1)).min(LONGEST_WAIT)
}

impl Session {
    pub(crate) fn is_ready(&self, agent: &AgentSpec) -> bool {
        self.rest_of(agent).is_none()
    }

    /// True once for an agent whose failures in a row would halt the work: a build's task may be
    /// what it fails on. Unless a call goes through, its next failure does halt.
    pub fn excuse(&self, agent: &AgentSpec) -> bool {
        held(&self.roster.0).get_mut(&agent.to_string()).is_some_and(|standing| {
            standing.failures >= FAILURES_TO_HALT
                && !std::mem::replace(&mut standing.is_excused, true)
        })
    }

    fn rest_of(&self, agent: &AgentSpec) -> Option<(Timestamp, String)> {
        let rest = held(&self.roster.0).get(&agent.to_string())?.rest.clone();
        rest.filter(|(until, _)| *until > Timestamp::now())
    }

    /// The first of `agents` that is ready, waiting for one if need be. None when the session is
    /// to end rather than wait.
    pub(crate) async fn first_ready<'a>(
        &self,
        agents: &'a [AgentSpec],
        activity: &Activity,
    ) -> Result<Option<&'a AgentSpec>> {
        let mut has_waited = false;
        let ready = loop {
            let ready = agents.iter().find(|agent| self.is_ready(agent));
            // A pause lets a cycle finish, but no call begins when a wait runs out during it.
            if ready.is_some() && !(has_waited && self.is_pausing()) {
                break ready;
            }
            if self.must_end().is_some() {
                break None;
            }
            if let Some((until, cause)) =
                agents.iter().filter_map(|agent| self.rest_of(agent)).min()
            {
                activity.wait_for(Some(Wait { cause, until: Some(until) }));
            }
            has_waited = true;
            self.nap().await?;
        };
        activity.wait_for(None);
        Ok(ready)
    }

    /// Takes note of how a call went. Halts for what needs a person.
    pub(in crate::driver) fn weigh(&self, agent: &AgentSpec, reply: &Reply) -> Result<()> {
        let is_news = |warning: &&String| held(&self.roster.1).insert(warning.to_string());
        reply.warnings.iter().filter(is_news).for_each(|warning| self.warn(warning));
        let mut roster = held(&self.roster.0);
        let Some(failure) = &reply.failure else {
            roster.remove(&agent.to_string());
            return Ok(());
        };
        // A call that ran into the end of the budget is no fault, and nothing will be waited for.
        let is_ending = self.must_end().is_some();
        let name = text::one_line(&self.secrets.mask(&agent.to_string()), 60);
        let said = self.secrets.mask(&failure.to_string());
        let standing = roster.entry(agent.to_string()).or_default();
        // Calls that were under way together meet the same trouble, and count once.
        let is_new = standing.rest.as_ref().is_none_or(|(until, _)| *until <= Timestamp::now());
        // An agent that was at work all along is slow, not stalled: waiting would only cost more.
        let is_slow = *failure == Failure::Stalled && reply.usage.tokens.is_some_and(|n| n > 0);
        standing.setbacks += u32::from(is_new);
        let mut until = Timestamp::now() + backoff(standing.setbacks);
        match failure {
            Failure::Cancelled => return Ok(()),
            Failure::NeedsPerson(_) => {
                return Err(Error::halted(format!("`{name}` cannot go on: {said}"))
                    .fix("mend that, then `upslope run` goes on from here"));
            }
            Failure::Limit { until: Some(reset), .. } if *reset > Timestamp::now() => {
                until = *reset + Duration::from_secs(1);
            }
            _ if is_slow || matches!(failure, Failure::Failed(_)) => {
                standing.failures += u32::from(is_new && !is_ending);
            }
            Failure::Stalled => standing.hangs += u32::from(is_new && !is_ending),
            _ => {}
        }
        if standing.hangs >= HANGS_TO_HALT {
            return Err(Error::halted(format!("`{name}` hung {HANGS_TO_HALT} times in a row: {said}"))
                .fix("see that it answers, or raise `agent_timeout`; then `upslope run` goes on from here"));
        }
        if standing.failures >= FAILURES_TO_HALT {
            let is_missing = said.contains("No such file") || said.contains("not found");
            let fix = match agent {
                _ if is_slow => "raise `agent_timeout`",
                AgentSpec::Cmd(_) | AgentSpec::Acp(_) if is_missing => {
                    "it runs in a copy that has no ignored files, so name such a file by its absolute path"
                }
                _ => "mend that",
            };
            return Err(Error::halted(format!(
                "`{name}` failed {FAILURES_TO_HALT} times in a row: {said}"
            ))
            .fix(format!("{fix}, then `upslope run` goes on from here")));
        }
        // The programs' refusals come with their name already.
        let said = said
            .split_once(": ")
            .filter(|(who, _)| name.starts_with(who))
            .map_or(&*said, |(_, rest)| rest);
        let cause = format!("{name}: {}", text::one_line(said, 200));
        let clock = until.to_zoned_datetime(TimeZone::system()).strftime("%a %H:%M:%S").to_string();
        let next =
            if is_ending { String::new() } else { format!("; waiting until {clock} to ask again") };
        self.warn(format!("{cause}{next}"));
        standing.rest = standing.rest.take().max(Some((until, cause)));
        Ok(())
    }
}
