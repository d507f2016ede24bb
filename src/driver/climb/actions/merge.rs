//! Moves an attempt onto a newer parent, so that what is measured is what would be committed.

use super::{Acting, edit, tune};
use crate::driver::climb::start::intro;
use crate::engine::ActionEnd;
use crate::error::Result;
use crate::journal::{Event, Parent, Proposal, Reason, Source, Verdict};
use crate::plan::AgentSpec;

pub(crate) fn merge(job: &Acting, onto: Parent, win: Option<Verdict>) -> Result<ActionEnd> {
    let (session, before) = (&job.climb.session, job.proposal());
    let repo = &session.repo;
    if let Err(lost) = repo.diff(&before.parent.commit, &before.commit) {
        // Only a keep is flushed to the disk, so a power cut can take it, as can `clean --attempts`.
        let offence = Some(Reason::Unfinished(format!("git no longer has it ({lost})")));
        let (source, tree) = (Source::Merge, repo.tree_of(&onto.commit)?);
        return edit::submit(job, Proposal { source, parent: onto, tree, offence, ..before })
            .map(|()| ActionEnd::Done);
    }
    let is_setting =
        before.agent == AgentSpec::TUNE && !matches!(before.source, Source::Carried(_));
    let moved =
        Proposal { source: Source::Merge, parent: onto.clone(), seconds: 0.0, ..before.clone() };
    let moved = match () {
        () if before.parent == onto => Some(moved),
        () if is_setting => tune::move_setting(&job.climb, moved)?,
        () => {
            let tree = repo.merge(&before.parent.commit, &before.commit, &onto.commit)?;
            tree.map(|tree| Proposal { tree, knobs: None, ..moved })
        }
    };
    let Some(mut moved) = moved else {
        let conflict = Event::Returned { attempt: job.attempt, reason: Reason::Conflict(win) };
        return session.record(conflict).map(|()| ActionEnd::Done);
    };
    // `file` may have been narrowed since an earlier process took the edit.
    let changed = repo.changes(&onto.commit, &moved.tree)?;
    let outside = changed.keys().find(|path| !job.climb.copies.scope.is_editable(path));
    moved.offence = match outside {
        Some(path) => Some(Reason::OutsideFile(intro::as_typed(session, path))),
        None => changed.is_empty().then_some(Reason::InBestAlready),
    };
    edit::submit(job, moved).map(|()| ActionEnd::Done)
}
