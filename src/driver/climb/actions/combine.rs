//! Makes an attempt of earlier changes, with no agent: several near misses, one misjudged loser, or
//! one step of a side line.

use super::{Acting, edit};
use crate::engine::ActionEnd;
use crate::error::Result;
use crate::journal::{Cycle, Event, Parent, Proposal, Source};
use crate::text;

/// Takes those of `cycles` that merge onto the parent, in order.
pub(super) fn combine(job: &Acting, parent: Parent, cycles: Vec<u32>) -> Result<ActionEnd> {
    let (session, is_alone) = (&job.climb.session, cycles.len() == 1);
    let mut tree = session.repo.tree_of(&parent.commit)?;
    let mut parts: Vec<Cycle> = Vec::new();
    for number in &cycles {
        let part = session.with_state(|state| state.rows[*number as usize].cycle.clone());
        let base = &part.built_on().commit;
        if !(session.repo.has(&part.commit)? && session.repo.has(base)?) {
            continue;
        }
        let with_it = session.repo.merge(base, &part.commit, &tree)?;
        if let Some(with_it) = with_it.filter(|with_it| *with_it != tree) {
            tree = with_it;
            parts.push(part);
        }
    }
    if parts.len() < if is_alone { 1 } else { 2 } {
        return session.record(Event::Uncombined { cycles }).map(|()| ActionEnd::Done);
    }
    parts.sort_by_key(|part| part.number);
    let numbers = parts.iter().map(|part| part.number.to_string()).collect::<Vec<_>>().join(", ");
    let changes = parts.iter().map(|part| text::head(&part.description, 240 / parts.len()));
    let changes = changes.collect::<Vec<_>>().join("; ");
    let description = match is_alone {
        true if parts[0].side.is_some() => {
            format!("Cycle {numbers} without its side line: {changes}")
        }
        true => format!("Cycle {numbers} again, since the eval's level has moved: {changes}"),
        false => format!("Cycles {numbers} together: {changes}"),
    };
    let author = edit::author_of_all(&session.plan.work, parts.iter().map(|part| &*part.agent));
    let draft = edit::draft(job, author, parent, tree, description);
    edit::submit(job, Proposal { source: Source::Earlier(cycles), ..draft })
        .map(|()| ActionEnd::Done)
}
