//! For `doctor`: all that a plan needs and does not find, where a start stops at the first.

use std::collections::BTreeMap;
use std::path::Path;

use super::agents;
use crate::error::Error;
use crate::plan::{AgentSpec, Key, Plan};
use crate::scope::absent_from;

/// Fills in the default agent. Returns the version of each agent that works, and the others' faults.
pub async fn check_agents(
    plan: &mut Plan,
    more: Vec<AgentSpec>,
    folder: &Path,
) -> (BTreeMap<String, String>, Vec<Error>) {
    let mut faults = Vec::from_iter(agents::choose(&mut plan.work, None).err());
    let (mut versions, mut seen) = (BTreeMap::new(), Vec::new());
    for agent in agents::all_of(&plan.work).into_iter().chain(more) {
        if !seen.contains(&agent) {
            match agents::check(std::slice::from_ref(&agent), &plan.work, folder).await {
                Ok(version) => versions.extend(version),
                Err(fault) => faults.push(fault),
            }
            seen.push(agent);
        }
    }
    if plan.work.proposers.is_empty() {
        // So that the rest can be rehearsed, which calls no agent.
        plan.work.proposers.push(AgentSpec::Claude(None));
    }
    (versions, faults)
}

/// The programs and scripts that the plan's commands name and that are not there.
pub fn absent_programs(plan: &Plan, folder: &Path) -> Vec<Error> {
    let (target, build) = (plan.target.as_ref(), plan.build.as_ref());
    let commands = [
        (Key::Setup, plan.work.setup.as_ref()),
        (Key::Compile, plan.work.compile.as_ref()),
        (Key::Eval, target.map(|target| &target.eval)),
        (Key::Guard, target.and_then(|target| target.guard.as_ref())),
        (Key::Holdout, target.and_then(|target| target.holdout.as_ref())),
        (Key::Verify, build.map(|build| &build.verify)),
        (Key::Deploy, build.and_then(|build| build.deploy.as_ref())),
        (Key::Notify, plan.work.notify.as_ref()),
    ];
    let mut faults = Vec::new();
    for (key, command) in commands.into_iter().filter_map(|(key, it)| Some((key.name(), it?))) {
        faults.extend(absent_from(command, folder).into_iter().map(|(name, why)| {
            Error::failed(format!("`{key}` runs `{name}`, which {why}"))
                .fix(format!("install or write it, or correct `{key}`"))
        }));
    }
    faults
}
