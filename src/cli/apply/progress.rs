//! Which of a climb's commits the user's branch has.

use std::collections::{BTreeSet, HashSet};

use crate::error::Result;
use crate::journal::{State, Status};
use crate::repo::{Id, Repo};

/// Names a commit of the climb, then the climb and the cycle, which outlast a rebuilt branch.
/// Alone, as upslope 0.1.0 wrote it, the commit stands for those before it too.
const TRAILER: &str = "Upslope-Applied";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Uptake {
    New,
    Applied,
    Reverted,
}

/// A commit on the climb's branch.
pub(crate) struct BranchCommit {
    pub parent: Id,
    pub commit: Id,
    /// None for a task of a build.
    pub cycle: Option<u32>,
    pub standing: Uptake,
}

impl BranchCommit {
    pub(crate) fn trailer(&self, state: &State) -> String {
        let cycle = self.cycle.map(|cycle| format!("/{cycle}")).unwrap_or_default();
        format!("{TRAILER}: {} {}{cycle}\n", self.commit, state.start.id)
    }
}

/// The steps, oldest first, and the dropped cycles that the user's branch holds.
pub(crate) fn of(repo: &Repo, state: &State) -> Result<(Vec<BranchCommit>, BTreeSet<u32>)> {
    let (mut steps, cycles) = by_history(repo, state)?;
    let Some(head) = repo.resolve("HEAD")? else { return Ok((steps, cycles)) };
    let tree = repo.tree_of(&head)?;
    // The user may have taken the keeps by hand.
    for last in (0..steps.len()).rev() {
        if steps[last].standing == Uptake::Applied {
            break;
        }
        if repo.merge(&state.start.commit, &steps[last].commit, &tree)?.as_ref() == Some(&tree) {
            steps[..=last].iter_mut().for_each(|step| step.standing = Uptake::Applied);
            break;
        }
    }
    find_reverted(repo, &mut steps, &tree)?;

    let mut dropped = BTreeSet::new();
    for keep in state.attempts().filter(|keep| cycles.contains(&keep.number)) {
        if repo.merge(&keep.commit, &keep.parent.commit, &tree)?.as_ref() != Some(&tree) {
            dropped.insert(keep.number);
        }
    }
    Ok((steps, dropped))
}

/// The same by commits and trailers alone, which writes nothing and sees no revert.
fn by_history(repo: &Repo, state: &State) -> Result<(Vec<BranchCommit>, BTreeSet<u32>)> {
    let mut steps: Vec<BranchCommit> = Vec::new();
    for commit in repo.commits_between(&state.start.commit, &state.tip)? {
        let parent = steps.last().map_or(&state.start.commit, |last| &last.commit).clone();
        let cycle = state.keeps().find(|keep| keep.commit == commit).map(|keep| keep.number);
        steps.push(BranchCommit { parent, commit, cycle, standing: Uptake::New });
    }
    let Some(head) = repo.resolve("HEAD")? else { return Ok((steps, BTreeSet::new())) };

    // Each commit that stands for itself and for all before it, by a merge or by an old trailer.
    let merged = repo.commits_between(&state.start.commit, &head)?;
    let mut wholly: HashSet<String> = merged.iter().map(Id::to_string).collect();
    let mut cycles = BTreeSet::new();
    for trailer in repo.trailers(TRAILER)? {
        let Some((commit, origin)) = trailer.split_once(' ') else {
            wholly.insert(trailer);
            continue;
        };
        match steps.iter_mut().find(|step| step.commit.to_string() == commit) {
            Some(step) => step.standing = Uptake::Applied,
            None => {
                let own = origin.split_once('/').filter(|(climb, _)| *climb == state.start.id);
                cycles.extend(own.and_then(|(_, cycle)| cycle.parse::<u32>().ok()));
            }
        }
    }
    let earlier = || state.superseded.iter().map(|row| &row.cycle);
    let first_kept = || earlier().filter(|cycle| cycle.status == Status::Keep).chain(state.keeps());
    let is_rebuilt = |commit: &Id| steps.iter().all(|step| step.commit != *commit);
    let last = first_kept()
        .filter(|keep| is_rebuilt(&keep.commit) && wholly.contains(&keep.commit.to_string()));
    let last = last.map(|keep| keep.number).max().unwrap_or(0);
    cycles.extend(first_kept().map(|keep| keep.number).filter(|cycle| *cycle <= last));

    let mut has_the_rest = false;
    for step in steps.iter_mut().rev() {
        has_the_rest |= wholly.contains(&step.commit.to_string());
        if step.cycle.is_some_and(|cycle| cycles.remove(&cycle)) || has_the_rest {
            step.standing = Uptake::Applied;
        }
    }
    Ok((steps, cycles))
}

/// Takes the applied steps out of `tree`, the last first. One that leaves it as it is was not there.
fn find_reverted(repo: &Repo, steps: &mut [BranchCommit], tree: &Id) -> Result<()> {
    let mut tree = tree.clone();
    // Steps that could not be taken out. If an earlier one is gone, these were built on it.
    let mut unclear: Vec<&mut BranchCommit> = Vec::new();
    for step in steps.iter_mut().rev().filter(|step| step.standing == Uptake::Applied) {
        match repo.merge(&step.commit, &step.parent, &tree)? {
            None => unclear.push(step),
            Some(without) if without != tree => tree = without,
            Some(_) => {
                let Some(mut with) = repo.merge(&step.parent, &step.commit, &tree)? else {
                    continue;
                };
                if with == tree {
                    continue;
                }
                step.standing = Uptake::Reverted;
                for later in unclear.iter_mut().rev() {
                    if let Some(more) = repo.merge(&later.parent, &later.commit, &with)? {
                        (with, later.standing) = (more, Uptake::Reverted);
                    }
                }
            }
        }
    }
    Ok(())
}
