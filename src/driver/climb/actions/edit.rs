//! From an agent's edit to a proposal in the journal.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::{Acting, tune};
use crate::agent::{Access, Reply};
pub(super) use crate::driver::climb::briefing::notes::{leave as leave_note, take as take_notes};
use crate::driver::climb::briefing::{scratch, tools::Tools};
use crate::driver::climb::start::intro;
use crate::driver::{CopyHandle, Request, Session};
use crate::error::Result;
use crate::gate::reviewer_for;
use crate::journal::{Event, Parent, Proposal, Reason, Source};
use crate::plan::{AgentSpec, Work};
use crate::repo::Id;
use crate::scope::seeds::{Source as Code, only_reseeds};
use crate::workspace::Edit;

/// What an attempt's calls are found by.
pub fn subject(attempt: u32) -> String {
    format!("proposal {attempt}")
}

pub(crate) fn short_name(agent: &AgentSpec) -> String {
    match agent {
        AgentSpec::Cmd(_) => "the command".to_owned(),
        agent => agent.to_string(),
    }
}

/// One call in which `agent` edits `files`, which is the parent's commit or a change to it.
pub(crate) async fn ask(
    job: &Acting,
    agent: &AgentSpec,
    prompt: String,
    (parent, files): (&Parent, &Id),
    copy: &CopyHandle,
) -> Result<Reply> {
    scratch::equip_for(job, agent, copy).await?;
    let tools = Arc::new(Tools::new(job.clone(), agent, copy.clone(), files.clone())?);
    let request = Request {
        role: if *files == parent.commit { "propose" } else { "fix" }.to_owned(),
        cycle: job.attempt,
        subject: subject(job.attempt),
        prompt,
        access: Access::Edit,
        wants_verdict: false,
        takes_late_edit: true,
        tools: Some(tools.clone()),
        head: parent.commit.clone(),
        files: files.clone(),
    };
    let reply = job.climb.session.call(agent, &request, copy, &job.activity).await;
    tools.finish().await;
    reply
}

/// If any part of a change would have been reviewed alone, the whole is.
pub(super) fn author_of_all<'a, 'b>(
    work: &'a Work,
    agents: impl Iterator<Item = &'b str>,
) -> &'a AgentSpec {
    let authors = agents.map(|agent| work.agent_named(agent));
    authors.min_by_key(|author| reviewer_for(work, author).is_none()).expect("a change has a part")
}

/// The first version of an attempt, with no rule looked at yet.
pub(super) fn draft(
    job: &Acting,
    agent: &AgentSpec,
    parent: Parent,
    tree: Id,
    description: String,
) -> Proposal {
    let agent = job.climb.session.secrets.mask(&agent.to_string());
    Proposal {
        attempt: job.attempt,
        source: Source::Agent,
        commit: parent.commit.clone(),
        parent,
        side: None,
        tree,
        author: agent.clone(),
        agent,
        description,
        knobs: None,
        offence: None,
        seconds: 0.0,
    }
}

/// Commits the draft's tree on its parent, where neither git nor a restart loses it.
pub(super) fn submit(job: &Acting, mut draft: Proposal) -> Result<()> {
    let (session, parent) = (&job.climb.session, &draft.parent.commit);
    draft.commit =
        session.repo.commit(&draft.tree, &[parent], &format!("{}\n", draft.description))?;
    if draft.agent != AgentSpec::TUNE {
        draft.knobs = tune::knobs_of(&job.climb, &draft.commit)?;
    }
    draft.offence = session.secrets.mask_all(&draft.offence)?;
    session.pin_attempt(draft.attempt, &draft.commit)?;
    session.record(Event::Proposed(Box::new(draft)))
}

/// The rule that an edit breaks, if that shows without a run.
pub(crate) fn offence_in(
    session: &Session,
    edit: &Edit,
    draft: &Proposal,
) -> Result<Option<Reason>> {
    if edit.offence.is_some() {
        return Ok(edit.offence.clone());
    }
    if let Some(path) = edit.ignored.first() {
        let path = intro::as_typed(session, path);
        leave_note(session, &format!("git ignores {path}, so it was left out of the change"))?;
    }
    let (repo, parent) = (&session.repo, &draft.parent.commit);
    let changed = repo.changes(parent, &draft.tree)?;
    if changed.is_empty() {
        let path =
            edit.dropped.first().map(|path| session.secrets.mask(&intro::as_typed(session, path)));
        return Ok(Some(Reason::NoChange(path)));
    }
    let seeded = session.with_state(|state| Some(state.facts.as_ref()?.seeds.files.clone()));
    let paths: BTreeSet<_> = changed.into_keys().chain(seeded.into_iter().flatten()).collect();
    let texts = |version| {
        let text = |path: &PathBuf| {
            let text = session.base.text_of(version, path)?.unwrap_or_default();
            Ok(Code { path: path.clone(), text })
        };
        paths.iter().map(text).collect::<Result<Vec<_>>>()
    };
    Ok(only_reseeds(&texts(parent)?, &texts(&draft.tree)?).then_some(Reason::SeedOnly))
}
