//! Branches, and the refs that keep discarded attempts from being collected.

use git2::ErrorCode;

use super::own::patiently;
use super::{Id, Repo, oid};
use crate::error::{Doing, Result};
use crate::files::remove;

impl Repo {
    pub fn resolve(&self, name: &str) -> Result<Option<Id>> {
        match self.store().refname_to_id(name) {
            Err(error) if matches!(error.code(), ErrorCode::NotFound | ErrorCode::UnbornBranch) => {
                Ok(None)
            }
            found => found.map(|id| Some(id.into())).doing(format!("read {name}")),
        }
    }

    /// Points one of upslope's own refs at a commit. The caller holds the climb's lock.
    pub fn point(&self, name: &str, commit: &Id) -> Result<()> {
        let write = || {
            self.publish(commit)?;
            // One lock guards all of a reftable, and left by a kill it would stop the user's git
            // too. The git program is in a process group of its own, and finishes.
            if self.common_dir.join("reftable").is_dir() {
                let update = ["update-ref", "-m", "upslope", name, &commit.0];
                return self.git().args(update).run().map(drop);
            }
            let store = self.store();
            let written =
                oid(&store, commit).and_then(|id| store.reference(name, id, true, "upslope"));
            written.map(drop).doing(format!("write {name}"))
        };
        // gc locks a ref for a moment. Nobody else writes this one, so a lock that stays is a kill's.
        let lock = self.common_dir.join(format!("{name}.lock"));
        match patiently(write) {
            Err(_) if lock.exists() => remove(&lock).and_then(|()| write())?,
            written => written?,
        }
        self.outlast_gc(commit)
    }

    /// The refs in a folder such as `refs/upslope`.
    pub fn refs_in(&self, folder: &str) -> Result<Vec<(String, Id)>> {
        let listed = ["for-each-ref", "--format=%(refname) %(objectname)", folder];
        let listed = self.git().args(listed).text()?;
        let refs = listed.lines().filter_map(|line| line.split_once(' '));
        Ok(refs.map(|(name, id)| (name.to_owned(), Id(id.to_owned()))).collect())
    }

    pub fn delete_refs(&self, names: &[String]) -> Result<()> {
        let orders: String = names.iter().map(|name| format!("delete {name}\n")).collect();
        self.git().args(["update-ref", "--stdin"]).input(orders).run().map(drop)
    }

    pub fn rename_branch(&self, from: &str, to: &str) -> Result<()> {
        self.git().args(["branch", "--move", from, to]).run().map(drop)
    }

    /// The branch that the user is on.
    pub fn current_branch(&self) -> Result<Option<String>> {
        self.git().args(["symbolic-ref", "--quiet", "--short", "HEAD"]).optional_text()
    }

    /// Whether moving the branch would move the HEAD of one of the user's worktrees.
    pub fn is_checked_out(&self, branch: &str) -> Result<bool> {
        let worktrees = self.git().args(["worktree", "list", "--porcelain"]).text()?;
        Ok(worktrees.lines().any(|line| line.strip_prefix("branch refs/heads/") == Some(branch)))
    }
}
