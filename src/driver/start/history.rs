//! The climb's commits and branch at a start: a new starting point, an archive, or catching up.

use std::fs;

use crate::driver::Purpose;
use crate::driver::branch::{refuse_if_checked_out, stamp};
use crate::error::{Doing, Error, Result};
use crate::files;
use crate::journal::{FORMAT, Home, Journal, Pushed, Settings, Start, place_of};
use crate::plan::Stored;
use crate::repo::{Repo, Snapshot};

/// A new journal, with words on what was archived to make room for it.
pub(crate) fn begin(
    repo: &Repo,
    home: &Home,
    snapshot: &Snapshot,
    settings: Settings,
    purpose: Purpose,
    pushed: Option<&Pushed>,
) -> Result<(Journal, Vec<String>)> {
    if repo.resolve("refs/heads/upslope")?.is_some() {
        return Err(Error::usage(
            "git cannot make branches under upslope/ beside one named upslope",
        )
        .fix("rename yours, as in `git branch -m upslope upslope-work`"));
    }
    let start = start(repo, snapshot, settings, pushed)?;
    let said = clear(repo, home, purpose)?;
    home.make()?;
    Ok((Journal::create(&home.journal(), start)?, said))
}

fn start(
    repo: &Repo,
    snapshot: &Snapshot,
    settings: Settings,
    pushed: Option<&Pushed>,
) -> Result<Start> {
    let head = pushed.map(|pushed| pushed.start.clone()).or(snapshot.head.clone());
    let commit = match &head {
        Some(head) if pushed.is_some() || repo.tree_of(head)? == snapshot.tree => head.clone(),
        _ if Stored::of(&settings)?.plan.work.push.is_some() => {
            return Err(Error::usage("`push` would publish your uncommitted edits")
                .fix("commit or stash them first, or remove `push`"));
        }
        _ => {
            let message = "Uncommitted edits that the climb started from\n";
            let commit = repo.commit(&snapshot.tree, &Vec::from_iter(&head), message)?;
            head.iter().try_for_each(|head| repo.make_durable(head, &commit))?;
            commit
        }
    };
    Ok(Start {
        format: FORMAT,
        id: stamp(),
        place: place_of(repo),
        from_branch: repo.current_branch()?,
        head,
        commit,
        settings,
        earlier: pushed.map(|pushed| pushed.so_far.clone()),
    })
}

/// Moves an earlier climb of this name out of the way, and says where it went.
fn clear(repo: &Repo, home: &Home, purpose: Purpose) -> Result<Vec<String>> {
    let mut said = Vec::new();
    let label = format!("{}-{}", home.name, stamp());
    let branch = format!("upslope/{}", home.name);
    if purpose == Purpose::Work && repo.resolve(&format!("refs/heads/{branch}"))?.is_some() {
        refuse_if_checked_out(repo, &branch)?;
        repo.rename_branch(&branch, &format!("upslope-archive/{label}"))?;
        said.push(format!("The earlier branch is now upslope-archive/{label}"));
    }
    // A journal that cannot be read is archived like any other.
    let is_void = home.state().is_ok_and(|state| state.is_none_or(|state| state.is_void()));
    if is_void || purpose == Purpose::Rehearse {
        return files::remove(&home.folder).map(|()| said);
    }
    let archive = Home::all_in(repo).join(".archive");
    fs::create_dir_all(&archive)
        .and_then(|()| fs::rename(&home.folder, archive.join(&label)))
        .doing("archive the earlier climb")?;
    said.push(format!("The earlier journal is now in {}", archive.join(label).display()));
    Ok(said)
}
