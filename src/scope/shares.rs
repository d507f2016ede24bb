//! The places that `share` names.

use std::path::{Path, PathBuf};

use super::Patterns;
use crate::error::{Error, Result};
use crate::files::normalise;
use crate::plan::Work;
use crate::repo::Repo;

/// Those in the checkout, from its top; and those beside it, by absolute path.
pub(super) fn of(work: &Work, repo: &Repo) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    if work.is_on_hosts() {
        return on_hosts(work, repo);
    }
    let (beside, inside): (Vec<_>, Vec<_>) =
        work.share.iter().cloned().partition(|typed| is_beside(&place(typed, repo), repo));
    if let Some(typed) = beside.iter().find(|typed| !place(typed, repo).exists()) {
        return Err(Error::usage(format!("`share: {typed}` matches nothing"))
            .fix("correct the path, which starts in this folder, or make the folder first"));
    }
    let inside = Patterns::new("share", &inside, repo)?.existing("share", repo)?;
    Ok((inside, beside.iter().map(|typed| place(typed, repo)).collect()))
}

/// They need not be on this machine.
fn on_hosts(work: &Work, repo: &Repo) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let (mut inside, mut beside) = (Vec::new(), Vec::new());
    for typed in &work.share {
        let place = shared_from_host(typed, repo);
        if typed.contains(['*', '?']) || repo.folder().starts_with(&place) {
            let cause =
                format!("`share: {typed}` is a glob, or holds the project; on a host it cannot");
            return Err(Error::usage(cause).fix("name each file or folder that the host has"));
        }
        match place.strip_prefix(&repo.root) {
            Ok(path) => inside.push(path.to_owned()),
            Err(_beside) => beside.push(place),
        }
    }
    Ok((inside, beside))
}

/// Where the checkout would have what `share` names on a host. A path that is neither in it nor
/// beside it is linked under its last name.
pub fn shared_from_host(typed: &str, repo: &Repo) -> PathBuf {
    let place = place(typed, repo);
    match place.starts_with(&repo.root) || is_beside(&place, repo) {
        true => place,
        false => repo.folder().join(place.file_name().unwrap_or_default()),
    }
}

fn place(typed: &str, repo: &Repo) -> PathBuf {
    normalise(&repo.folder().join(typed))
}

fn is_beside(path: &Path, repo: &Repo) -> bool {
    let parent = repo.root.parent().unwrap_or(&repo.root);
    path.starts_with(parent) && path != parent && !path.starts_with(&repo.root)
}
