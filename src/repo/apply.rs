//! Brings a climb's commits into the user's branch: all of them, or nothing.
//!
//! The commits are made in a scratch worktree, where the user's hooks and signing run and may
//! refuse. The checkout changes only once they all exist.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::git::{Git, paths_in};
use super::{Changes, Id, Repo};
use crate::error::{Doing, Error, Result};

/// The change from one commit or tree to another, to be committed with `message`.
pub struct Pick {
    pub from: Id,
    pub to: Id,
    pub message: String,
}

impl Repo {
    /// Returns the new commits: none when the branch has every change already.
    pub fn apply(&self, start: &Id, picks: &[Pick], by_hand: &str) -> Result<Vec<Id>> {
        let refuse = |cause: String, fix: &str| {
            Error::failed(format!("{cause}; nothing was changed")).fix(fix)
        };
        let head = self.resolve("HEAD")?.ok_or_else(|| {
            refuse("this branch has no commit yet".into(), "commit your files, then apply again")
        })?;
        for marker in ["MERGE_HEAD", "CHERRY_PICK_HEAD", "rebase-merge", "rebase-apply"] {
            if self.git_dir.join(marker).exists() {
                let cause = "a merge, rebase or cherry-pick is under way".into();
                return Err(refuse(cause, "finish or abort it, then apply again"));
            }
        }

        let mut tree = self.tree_of(&head)?;
        let mut steps = Vec::new();
        for pick in picks {
            let Some(merged) = self.merge(&pick.from, &pick.to, &tree)? else {
                let subject = pick.message.lines().next().unwrap_or_default();
                let paths = listed(self.changes(&pick.from, &pick.to)?.keys());
                let cause = format!("\"{subject}\" conflicts with your branch in {paths}");
                return Err(refuse(cause, by_hand));
            };
            if merged != tree {
                steps.push((merged.clone(), pick.message.as_str()));
                tree = merged;
            }
        }
        if steps.is_empty() {
            return Ok(Vec::new());
        }

        // Refuse before any hook runs, and again after, since a hook may edit the files.
        self.working_changes(&head, &tree, start)?;
        let commits = self.commit_as_user(&head, &steps)?;
        let tip = commits.last().expect("there is a step");
        let (on_disk, wanted) = self.working_changes(&head, tip, start)?;
        self.move_checkout(&head, tip, &on_disk, &wanted)?;
        Ok(commits)
    }

    /// The values of one trailer in the history of the user's branch.
    pub fn trailers(&self, key: &str) -> Result<Vec<String>> {
        let format = format!("--format=%(trailers:key={key},valueonly)");
        let log = self.git().args(["log", "--ignore-missing", "--no-show-signature", &format]);
        let values = log.args([&format!("--grep=^{key}: "), "HEAD"]).text()?;
        Ok(values.split_whitespace().map(str::to_owned).collect())
    }

    /// The tree on disk, and the tree that should be there once the branch is at `tip`.
    fn working_changes(&self, head: &Id, tip: &Id, start: &Id) -> Result<(Id, Id)> {
        let taken = self.changes(head, tip)?;
        let present = taken.keys().filter(|path| self.root.join(path).is_file());
        let on_disk = self.snapshot(&present.cloned().collect::<Vec<_>>())?.tree;
        let local = |path: &PathBuf| Ok((path.clone(), self.entry(&on_disk, path)?));
        let local: Changes = taken.keys().map(local).collect::<Result<_>>()?;
        let edited = self.changes(head, &on_disk)?;

        let staged = self.git().args(["diff-index", "--cached", "--name-only", "-z", "HEAD"]);
        for path in paths_in(&staged.run()?).filter(|path| taken.contains_key(path)) {
            let index = self.git().args(["rev-parse", "--quiet", "--verify"]);
            let index = index.arg(format!(":0:{}", path.display())).optional_text()?;
            if index.is_some() && index != local[&path].as_ref().map(|entry| entry.id.0.clone()) {
                let cause = format!("{} is partly staged; nothing was changed", path.display());
                return Err(Error::failed(cause).fix("commit it or stage it whole, then apply"));
            }
        }

        // The files on disk may still hold the uncommitted edits that the climb started from.
        for base in [head, start] {
            let (theirs, ours) = (self.edit(base, &taken)?, self.edit(base, &local)?);
            if let Some(merged) = self.merge(base, &theirs, &ours)? {
                let wanted = self.edit(&on_disk, &self.changes(&ours, &merged)?)?;
                return Ok((on_disk, wanted));
            }
        }
        let paths = listed(taken.keys().filter(|path| edited.contains_key(*path)));
        Err(Error::failed(format!(
            "your uncommitted edits to {paths} conflict with the climb's; nothing was changed"
        ))
        .fix("commit or stash those edits, then apply again"))
    }

    fn commit_as_user(&self, head: &Id, steps: &[(Id, &str)]) -> Result<Vec<Id>> {
        let scratch = tempfile::tempdir().doing("make a temporary folder")?;
        let worktree = scratch.path().join("upslope-apply");
        let hooks = ["rev-parse", "--path-format=absolute", "--git-path", "hooks"];
        let hooks = Git::as_user(&self.root).args(hooks).text()?;
        self.git().args(["worktree", "add", "--detach"]).arg(&worktree).arg(&head.0).run()?;
        let commit = |(tree, message): &(Id, &str)| {
            Git::at(&worktree).args(["read-tree", "--reset", "-u", &tree.0]).run()?;
            Git::as_user(&worktree)
                .args(["-c", &format!("core.hooksPath={hooks}")])
                .args(["commit", "--quiet", "--cleanup=whitespace", "--file=-"])
                .input(*message)
                .run()
                .map_err(|error| {
                    let said = error.cause.split_once(": ").map_or("", |(_, said)| said);
                    Error::failed(format!("git refused the commit; nothing was changed:\n{said}"))
                        .fix("mend what git or your hook asks for, then apply again")
                })?;
            Git::at(&worktree).args(["rev-parse", "HEAD"]).id()
        };
        let commits =
            self.link_ignored(&worktree).and_then(|()| steps.iter().map(commit).collect());
        self.git().args(["worktree", "remove", "--force"]).arg(&worktree).run()?;
        commits
    }

    /// Hooks run linters from the project's own environment.
    fn link_ignored(&self, worktree: &Path) -> Result<()> {
        for name in [".venv", "node_modules"] {
            if self.root.join(name).exists() && !worktree.join(name).exists() {
                std::os::unix::fs::symlink(self.root.join(name), worktree.join(name))
                    .doing(format!("link {name} for the hooks"))?;
            }
        }
        Ok(())
    }

    fn move_checkout(&self, head: &Id, tip: &Id, on_disk: &Id, wanted: &Id) -> Result<()> {
        let mut paths: BTreeSet<PathBuf> = self.changes(on_disk, wanted)?.into_keys().collect();
        let written: Vec<PathBuf> = paths.iter().cloned().collect();
        paths.extend(self.changes(head, tip)?.into_keys());
        let staged: Vec<PathBuf> = paths.into_iter().collect();
        let from_list = ["--pathspec-from-file=-", "--pathspec-file-nul"];
        let git = || self.git().env("GIT_LITERAL_PATHSPECS", "1");

        // The index is first, since another git that holds its lock would stop us here.
        git().args(["reset", "--quiet", &tip.0]).args(from_list).input_paths(&staged).run()?;
        git().args(["update-ref", "-m", "upslope apply", "HEAD", &tip.0, &head.0]).run()?;
        let (mut kept, mut gone) = (Vec::new(), Vec::new());
        for path in written {
            if self.entry(wanted, &path)?.is_some() { kept.push(path) } else { gone.push(path) }
        }
        for path in gone {
            std::fs::remove_file(self.root.join(&path))
                .doing(format!("remove {}", path.display()))?;
        }
        if !kept.is_empty() {
            let restore = git().args(["restore", "--worktree", &format!("--source={wanted}")]);
            restore.args(from_list).input_paths(&kept).run()?;
        }
        Ok(())
    }
}

fn listed<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> String {
    paths.map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ")
}
