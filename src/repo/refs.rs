//! Branches, and the refs that keep discarded attempts from being collected.

use std::fs;
use std::io::ErrorKind;

use git2::ErrorCode;

use super::{Id, Repo, oid};
use crate::error::{Doing, Result};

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
        // One lock guards all of a reftable, and left by a kill it would stop the user's git too.
        // The git program is in a process group of its own, and finishes.
        if self.common_dir.join("reftable").is_dir() {
            return self
                .git()
                .args(["update-ref", "-m", "upslope", name, &commit.0])
                .run()
                .map(drop);
        }
        // Nobody else writes this ref, so a lock on it was left by a kill.
        match fs::remove_file(self.common_dir.join(format!("{name}.lock"))) {
            Err(none) if matches!(none.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
            removed => removed.doing(format!("remove the stale lock on {name}"))?,
        }
        let store = self.store();
        oid(&store, commit)
            .and_then(|id| store.reference(name, id, true, "upslope"))
            .map(drop)
            .doing(format!("write {name}"))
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
