//! Settles which agents a plan uses, and checks each before any work is done.

use std::collections::BTreeMap;
use std::path::Path;

use crate::agent;
use crate::error::{Error, Result};
use crate::plan::{AgentSpec, Reviewer, Work};

/// Fills in the default agent. A climb that goes on keeps the agents it had.
pub(super) fn choose(work: &mut Work, earlier: Option<&Work>) -> Result<()> {
    if !work.proposers.is_empty() {
        return Ok(());
    }
    work.proposers = match (earlier, agent::first_installed()) {
        (Some(earlier), _) => earlier.proposers.clone(),
        (None, Some(installed)) => vec![installed],
        (None, None) => {
            return Err(Error::halted(
                "no agent is named, and none of claude, codex and gemini is installed",
            )
            .fix(
                "install one and log in; or add `agent: tune` (built in, needs no account), \
                     `agent: api:MODEL` or `agent: cmd:COMMAND` to the plan",
            ));
        }
    };
    Ok(())
}

pub(super) fn all_of(work: &Work) -> Vec<AgentSpec> {
    let reviewer = match &work.reviewer {
        Reviewer::Agent(reviewer) => Some(reviewer),
        Reviewer::Proposer | Reviewer::None => None,
    };
    work.proposers.iter().chain(reviewer).chain(&work.planner).cloned().collect()
}

/// Returns each agent's version.
pub(crate) async fn check(
    agents: &[AgentSpec],
    work: &Work,
    folder: &Path,
) -> Result<BTreeMap<String, String>> {
    let mut versions = BTreeMap::new();
    for spec in agents.iter().filter(|spec| **spec != AgentSpec::Tune) {
        if versions.contains_key(&spec.to_string()) {
            continue;
        }
        let backend = agent::backend(spec);
        if work.budget.dollars.is_some() && !backend.reports_cost() {
            let instead = if backend.reports_tokens() { "`2M tokens` or " } else { "" };
            return Err(Error::usage(format!(
                "a budget in money cannot be enforced: `{spec}` does not report its cost"
            ))
            .fix(format!("set `budget` to {instead}a time such as `8h`")));
        }
        if work.budget.tokens.is_some() && !backend.reports_tokens() {
            return Err(Error::usage(format!(
                "a budget in tokens cannot be enforced: `{spec}` does not report them"
            ))
            .fix("set `budget` to a time such as `8h`"));
        }
        let or_another = |fix| format!("{fix}; or set `agent` to {}", agent::alternatives(spec));
        let checked = backend.check(folder).await;
        let version = checked.map_err(|error| Error { fix: error.fix.map(or_another), ..error })?;
        versions.insert(spec.to_string(), version);
    }
    Ok(versions)
}
