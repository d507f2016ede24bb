//! Who takes each role of a lane. An agent that is missing is never replaced unasked.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::definition::{BUILT_IN, Gate, Lane, Phase, Role};
use super::prompt;
use crate::agent;
use crate::error::{Error, Result};
use crate::plan::{AgentSpec, Plan, Reviewer};
use crate::text;

impl Role {
    fn key(self) -> &'static str {
        match self {
            Role::Planner => "planner",
            Role::Builder => "agent",
            Role::Reviewer => "reviewer",
            Role::Tester => "tester",
        }
    }

    fn named_in(self, plan: &Plan) -> Result<Option<AgentSpec>> {
        let work = &plan.work;
        Ok(match (self, &work.reviewer) {
            (Role::Planner, _) => work.planner.clone(),
            (Role::Builder, _) => builders(plan).next().cloned(),
            (Role::Tester, _) => plan.build.as_ref().and_then(|build| build.tester.clone()),
            (Role::Reviewer, Reviewer::Agent(reviewer)) => Some(reviewer.clone()),
            (Role::Reviewer, Reviewer::Proposer) => None,
            (Role::Reviewer, Reviewer::None) => {
                return Err(Error::usage("this lane has reviews, so `reviewer` cannot be `none`")
                    .fix(
                        "name a reviewer, or copy the lane with `--print-lane` and take them out",
                    ));
            }
        })
    }
}

fn builders(plan: &Plan) -> impl Iterator<Item = &AgentSpec> {
    plan.work.proposers.iter().filter(|agent| **agent != AgentSpec::Tune)
}

impl Lane {
    /// The lane as it runs for `plan`. `drafts` is whether the task list is still to be written.
    pub fn fit(mut self, plan: &Plan, drafts: bool) -> Result<Lane> {
        self.complete(plan, drafts)?;
        for mut phase in std::mem::take(&mut self.phases) {
            let agent = phase.role.map(|role| self.agent_for(&phase, role, plan)).transpose()?;
            if agent != Some(None) {
                let others = builders(plan).skip(1).filter(|_| phase.role == Some(Role::Builder));
                phase.agents = agent.flatten().into_iter().chain(others.cloned()).collect();
                self.phases.push(phase);
            }
        }
        self.parallel = plan.work.in_flight.map_or(self.parallel, |n| n as usize).clamp(1, 256);
        Ok(self)
    }

    /// Adds the phases that the plan calls for and the lane's file need not list.
    fn complete(&mut self, plan: &Plan, drafts: bool) -> Result<()> {
        let at = |lane: &Lane, gate| lane.phases.iter().position(|phase| phase.gate == gate);
        if drafts && at(self, Gate::Plan).is_none() {
            let (role, prompt) = (Some(Role::Planner), prompt::built_in("plan")?.to_owned());
            self.phases.insert(0, Phase { role, prompt, ..Phase::plain("(draft)", Gate::Plan) });
        }
        let deploys = plan.build.as_ref().is_some_and(|build| build.deploy.is_some());
        for (gate, name, is_wanted) in
            [(Gate::Climb, "(climb)", plan.target.is_some()), (Gate::Deploy, "(deploy)", deploys)]
        {
            if !is_wanted {
                self.phases.retain(|phase| phase.gate != gate);
            } else if at(self, gate).is_none() && at(self, Gate::Change).is_some() {
                let place = at(self, Gate::Deploy).unwrap_or(self.phases.len());
                self.phases.insert(place, Phase::plain(name, gate));
            }
        }
        Ok(())
    }

    /// None for an optional phase that nobody takes.
    fn agent_for(&self, phase: &Phase, role: Role, plan: &Plan) -> Result<Option<AgentSpec>> {
        if let Some(named) = role.named_in(plan)? {
            return Ok(Some(named));
        }
        let fault = |cause: String| Error::usage(format!("the lane {}: {cause}", self.name));
        match (phase.preferred.as_ref().or(self.roles.get(&role)), role) {
            (Some(written), _) => match written.parse::<AgentSpec>() {
                Ok(AgentSpec::Tune) => Err(fault("`tune` cannot take a role".into())),
                Ok(agent) => Ok(Some(agent)),
                Err(error) => Err(Error { fix: error.fix, ..fault(error.cause) }),
            },
            (None, _) if phase.optional => Ok(None),
            (None, Role::Planner | Role::Tester) => self.agent_for(phase, Role::Builder, plan),
            (None, _) => Err(fault(format!("nobody is named for the phase `{}`", phase.name))
                .fix(format!("name its agent under `[roles]`, or pass --{}", role.key()))),
        }
    }

    pub fn builder(&self) -> Option<&AgentSpec> {
        self.task_phases().chain(&self.phases).find_map(|phase| phase.agents.first())
    }

    pub fn agents(&self) -> Vec<AgentSpec> {
        self.phases.iter().flat_map(|phase| phase.agents.clone()).collect()
    }

    /// Why the lane cannot start, if an agent is the reason, and what would work instead.
    pub async fn explain_absence(&self, plan: &Plan, folder: &Path) -> Option<Error> {
        let drafts = self.with(Gate::Plan).is_some();
        let others = BUILT_IN.iter().filter(|(name, _)| *name != "project");
        let others: Vec<Lane> =
            others.flat_map(|(name, _)| Lane::load(name, folder)?.fit(plan, drafts)).collect();
        // Each role is a fresh conversation, so one program can take them all.
        let alone = [(AgentSpec::Codex(None), "codex"), (AgentSpec::Gemini(None), "mixed")];
        let mut faults = BTreeMap::new();
        let mut fault_of = async |agent: &AgentSpec| {
            if let Entry::Vacant(entry) = faults.entry(agent.to_string()) {
                entry.insert(agent::backend(agent).check(folder).await.err());
            }
            faults[&agent.to_string()].clone()
        };
        let (mut first, mut roles, mut working) = (None, BTreeSet::new(), Vec::new());
        for (role, agent) in self.phases.iter().flat_map(|p| p.agents.iter().map(|a| (p.role, a))) {
            if let Some(fault) = fault_of(agent).await {
                first.get_or_insert((agent, fault));
                roles.extend(role);
            }
        }
        let (absent, error) = first?;
        'lanes: for lane in others {
            for agent in lane.agents() {
                let None = fault_of(&agent).await else { continue 'lanes };
            }
            working.push(format!("`--lane {}`", lane.name));
        }
        for (agent, lane) in alone {
            if working.is_empty() && fault_of(&agent).await.is_none() {
                let roles = format!("--planner {agent} --agent {agent} --reviewer {agent}");
                working.push(format!("`--lane {lane} {roles}`"));
            }
        }
        let mut fixes = Vec::from_iter(error.fix);
        let lack = match (working.is_empty(), &absent) {
            (_, AgentSpec::Cmd(_) | AgentSpec::Api(_) | AgentSpec::Acp(_)) => "",
            (true, _) => "; no built-in lane works here as it stands",
            (false, _) => {
                fixes.push(format!("{} would work here", working.join(" or ")));
                ""
            }
        };
        let flags: Vec<String> =
            roles.iter().map(|role| format!("--{} AGENT", role.key())).collect();
        fixes.push(format!(
            "pass {}, where AGENT is claude, codex, gemini, api:MODEL or cmd:COMMAND{lack}",
            flags.join(" ")
        ));
        let name = text::one_line(&absent.to_string(), 60);
        let cause = format!("the lane {} needs `{name}`, but {}", self.name, error.cause);
        Some(Error::new(error.kind, cause).fix(fixes.join("\n  or: ")))
    }
}
