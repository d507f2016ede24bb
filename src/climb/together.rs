//! Makes a candidate of earlier changes, with no agent: several near misses, or one misjudged loser.

use std::time::Instant;

use super::Climb;
use super::candidate::Candidate;
use crate::error::Result;
use crate::plan::AgentSpec;
use crate::repo::Id;
use crate::session::held;
use crate::text;

/// A change that has had its cycle.
pub struct Part {
    cycle: u32,
    agent: AgentSpec,
    description: String,
    against: Id,
    commit: Id,
}

impl Part {
    pub fn new(candidate: &Candidate, cycle: u32) -> Part {
        Part {
            cycle,
            agent: candidate.agent.clone(),
            description: candidate.description.clone(),
            against: candidate.against.commit.clone(),
            commit: candidate.commit.clone(),
        }
    }
}

impl Climb {
    /// Those of `parts` that merge onto the best, in order; none if fewer than two do, unless
    /// there was only one.
    pub(super) fn put_together(&self, ticket: u32, parts: Vec<Part>) -> Result<Option<Candidate>> {
        let (repo, began, against) = (&self.session.repo, Instant::now(), self.incumbent());
        let mut tree = repo.tree_of(&against.commit)?;
        let (mut merged, is_alone) = (Vec::new(), parts.len() == 1);
        for part in parts {
            let with_it = repo.merge(&part.against, &part.commit, &tree)?;
            if let Some(with_it) = with_it.filter(|with_it| *with_it != tree) {
                tree = with_it;
                merged.push(part);
            }
        }
        if merged.len() < if is_alone { 1 } else { 2 } {
            return Ok(None);
        }
        merged.sort_by_key(|part| part.cycle);
        let cycles: Vec<String> = merged.iter().map(|part| part.cycle.to_string()).collect();
        let changes = merged.iter().map(|part| text::head(&part.description, 240 / merged.len()));
        let changes = changes.collect::<Vec<_>>().join("; ");
        let description = match is_alone {
            true => {
                format!("Cycle {} again, since the eval's level has moved: {changes}", cycles[0])
            }
            false => format!("Cycles {} together: {changes}", cycles.join(", ")),
        };
        // If any part would have been reviewed alone, the whole is.
        let reviewed = merged.iter().find(|part| self.reviewer_of(&part.agent).is_some());
        let agent = &reviewed.unwrap_or(&merged[0]).agent;
        let commit = self.commit(&tree, &against, &description)?;
        held(&self.under_way).insert(ticket, (description.clone(), None));
        Ok(Some(Candidate {
            ticket,
            agent: agent.clone(),
            author: agent.clone(),
            knobs: self.knobs_of(&commit)?,
            commit,
            description,
            against,
            tree,
            began,
            runs: 0,
            trials: Vec::new(),
            // No agent knows this change, so none is asked to fix it.
            has_had_fix: true,
            has_won: false,
        }))
    }
}
