//! Brings a climb's commits into the user's branch: all of them, or nothing.
//!
//! The commits are made in a scratch worktree, where the user's hooks and signing run and may
//! refuse. The checkout changes only once they all exist.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::git::{Git, paths_in};
use super::{Changes, Entry, Id, Repo, ignore_pattern};
use crate::error::{Doing, Error, Result};

/// The change from one commit or tree to another, to be committed with `message`.
pub struct Pick {
    pub from: Id,
    pub to: Id,
    pub message: String,
}

/// A file that is not merged by lines: the function makes the change on any version of it.
pub type Redo<'a> = (&'a Path, &'a dyn Fn(&Entry) -> Result<Entry>);

impl Repo {
    /// Returns the new commits: none when the branch has every change already. `scratch` is a
    /// folder that does not exist; the same one each time takes over from an interrupted try.
    pub fn apply(
        &self,
        start: &Id,
        picks: &[Pick],
        redo: Option<Redo>,
        scratch: &Path,
        by_hand: &str,
    ) -> Result<Vec<Id>> {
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
                let paths = listed(self.conflicts(&pick.from, &pick.to, &tree)?.iter());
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
        let climb = (start, &picks.last().expect("there is a step").to);
        self.working_changes(&head, &tree, climb, redo)?;
        let commits = self.commit_as_user(&head, &steps, scratch)?;
        let tip = commits.last().expect("there is a step");
        let (on_disk, wanted) = self.working_changes(&head, tip, climb, redo)?;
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
    fn working_changes(
        &self,
        head: &Id,
        tip: &Id,
        (start, best): (&Id, &Id),
        redo: Option<Redo>,
    ) -> Result<(Id, Id)> {
        let mut taken = self.changes(head, tip)?;
        self.check_room_for(&taken)?;
        let climbed = self.changes(start, best)?;
        let present = taken.keys().chain(climbed.keys());
        let present = present.filter(|path| is_file_or_link(&self.root.join(path)));
        let on_disk = self.snapshot(&present.cloned().collect::<Vec<_>>())?.tree;
        // A keep may have undone an uncommitted edit, so that the branch shows no change there.
        for (path, new) in climbed {
            let is_as_found = self.entry(&on_disk, &path)? == self.entry(start, &path)?;
            if is_as_found && self.entry(tip, &path)? == new {
                taken.insert(path, new);
            }
        }
        let mut redone = Changes::new();
        if let Some((path, redo)) = redo
            && let Some(local) = self.entry(&on_disk, path)?
        {
            let new = redo(&local)?;
            if new != local {
                taken.insert(path.to_owned(), self.entry(tip, path)?);
            }
            redone.insert(path.to_owned(), Some(new));
        }
        let local = |path: &PathBuf| Ok((path.clone(), self.entry(&on_disk, path)?));
        let local: Changes = taken.keys().map(local).collect::<Result<_>>()?;

        let staged = self.git().args(["diff-index", "--cached", "--name-only", "-z", "HEAD"]);
        for path in paths_in(&staged.run()?).filter(|path| taken.contains_key(path)) {
            let index = self.git().args(["rev-parse", "--quiet", "--verify"]);
            let index = index.arg(format!(":0:{}", path.display())).optional_text()?;
            if index.is_some() && index != local[&path].as_ref().map(|entry| entry.id.0.clone()) {
                let cause = format!("{} is partly staged; nothing was changed", path.display());
                return Err(Error::failed(cause).fix("commit it or stage it whole, then apply"));
            }
        }

        // A file that is still as the climb found it has no edit that the best version lacks.
        let (mut plain, mut theirs, mut ours) = (Changes::new(), Changes::new(), Changes::new());
        for (path, new) in taken {
            let is_as_found = local[&path] == self.entry(start, &path)?;
            if let Some(redone) = redone.remove(&path) {
                plain.insert(path, redone);
            } else if local[&path] == self.entry(head, &path)?
                || (is_as_found && new == self.entry(best, &path)?)
            {
                plain.insert(path, new);
            } else {
                ours.insert(path.clone(), local[&path].clone());
                theirs.insert(path, new);
            }
        }
        // Other edits were made on top of the branch, or of those that the climb started from.
        for base in [head, start] {
            let (theirs, ours) = (self.edit(base, &theirs)?, self.edit(base, &ours)?);
            if let Some(merged) = self.merge(base, &theirs, &ours)? {
                plain.extend(self.changes(&ours, &merged)?);
                let wanted = self.edit(&on_disk, &plain)?;
                return Ok((on_disk, wanted));
            }
        }
        let (theirs, ours) = (self.edit(head, &theirs)?, self.edit(head, &ours)?);
        let paths = listed(self.conflicts(head, &theirs, &ours)?.iter());
        Err(Error::failed(format!(
            "your uncommitted edits to {paths} conflict with the climb's; nothing was changed"
        ))
        .fix("commit or stash those edits, then apply again"))
    }

    /// git would delete a folder that stands where a file belongs, and the reverse.
    fn check_room_for(&self, taken: &Changes) -> Result<()> {
        for path in taken.iter().filter(|(_, new)| new.is_some()).map(|(path, _)| path) {
            let mut obstacles: Vec<_> = path.ancestors().map(|at| self.root.join(at)).collect();
            obstacles.pop();
            if !is_file_or_link(&obstacles[0]) && obstacles[0].exists() {
                for below in WalkDir::new(self.root.join(path)).follow_links(false) {
                    obstacles.push(below.doing("read the checkout")?.into_path());
                }
            }
            for obstacle in obstacles.iter().filter(|obstacle| is_file_or_link(obstacle)) {
                let obstacle = obstacle.strip_prefix(&self.root).expect("joined above");
                if !taken.contains_key(obstacle) {
                    let (obstacle, path) = (obstacle.display(), path.display());
                    let cause = format!("{obstacle} is in the way of {path}; nothing was changed");
                    return Err(Error::failed(cause).fix("move it, then apply again"));
                }
            }
        }
        Ok(())
    }

    fn commit_as_user(&self, head: &Id, steps: &[(Id, &str)], scratch: &Path) -> Result<Vec<Id>> {
        let (worktree, links) = (scratch.join("upslope-apply"), scratch.join("links"));
        let hooks = ["rev-parse", "--path-format=absolute", "--git-path", "hooks"];
        let hooks = Git::as_user(&self.root).args(hooks).text()?;
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(scratch)
            .doing("make a scratch folder")?;
        let add = self.git().args(["worktree", "add", "--force", "--detach"]);
        add.arg(&worktree).arg(&head.0).run()?;
        let commit = |(tree, message): &(Id, &str)| {
            Git::at(&worktree).args(["read-tree", "--reset", "-u", &tree.0]).run()?;
            Git::as_user(&worktree)
                .setting(format!("core.hooksPath={hooks}"))
                .setting(format!("core.excludesFile={}", links.display()))
                .args(["commit", "--quiet", "--cleanup=whitespace", "--file=-"])
                .input(*message)
                .run()
                .map_err(|error| {
                    let said = error.cause.split_once(": ").map_or("", |(_, said)| said);
                    Error::failed(format!("git refused the commit; nothing was changed:\n{said}"))
                        .fix(
                            "mend what git or your hook asks for, then apply again; \
                             `--squash -m TEXT` sets the subject",
                        )
                })?;
            Git::at(&worktree).args(["rev-parse", "HEAD"]).id()
        };
        let linked = self.link_untracked(&worktree, &links, head, steps);
        let commits = linked.and_then(|()| steps.iter().map(commit).collect());
        self.git().args(["worktree", "remove", "--force"]).arg(&worktree).run()?;
        commits
    }

    /// Hooks run untracked scripts, and linters from the project's own environment. The links
    /// are listed in `excludes`, so that a hook's `git add .` passes over them.
    fn link_untracked(
        &self,
        worktree: &Path,
        excludes: &Path,
        head: &Id,
        steps: &[(Id, &str)],
    ) -> Result<()> {
        let mut written = Changes::new();
        for (tree, _) in steps {
            written.extend(self.changes(head, tree)?);
        }
        let untracked = self.git().args(["ls-files", "-z", "--others", "--directory"]).run()?;
        let mut patterns = String::new();
        for path in paths_in(&untracked) {
            let link = worktree.join(&path);
            let is_free = link.parent().is_some_and(Path::is_dir) && !is_file_or_link(&link);
            if is_free && !link.exists() && !written.keys().any(|file| file.starts_with(&path)) {
                std::os::unix::fs::symlink(self.root.join(&path), link)
                    .doing(format!("link {} for the hooks", path.display()))?;
                patterns += &(ignore_pattern(&path) + "\n");
            }
        }
        fs::write(excludes, patterns).doing("list the links for the hooks")
    }

    fn move_checkout(&self, head: &Id, tip: &Id, on_disk: &Id, wanted: &Id) -> Result<()> {
        let mut paths: BTreeSet<PathBuf> = self.changes(on_disk, wanted)?.into_keys().collect();
        let written: Vec<PathBuf> = paths.iter().cloned().collect();
        paths.extend(self.changes(head, tip)?.into_keys());
        let staged: Vec<PathBuf> = paths.into_iter().collect();
        let from_list = ["--pathspec-from-file=-", "--pathspec-file-nul"];
        let git = || self.git().env("GIT_LITERAL_PATHSPECS", "1");

        let move_head = |to: &Id, from: &Id| {
            git().args(["update-ref", "-m", "upslope apply", "HEAD", &to.0, &from.0]).run()
        };
        move_head(tip, head)?;
        let reset = git().args(["reset", "--quiet", &tip.0]).args(from_list).input_paths(&staged);
        // Another git may hold the lock on the index.
        if let Err(error) = reset.run() {
            return move_head(head, tip).and(Err(error));
        }
        let (mut kept, mut gone) = (Vec::new(), Vec::new());
        for path in written {
            if self.entry(wanted, &path)?.is_some() { kept.push(path) } else { gone.push(path) }
        }
        for path in gone {
            fs::remove_file(self.root.join(&path)).doing(format!("remove {}", path.display()))?;
        }
        if !kept.is_empty() {
            let restore = git().args(["restore", "--worktree", &format!("--source={wanted}")]);
            restore.arg("--ignore-skip-worktree-bits").args(from_list).input_paths(&kept).run()?;
        }
        Ok(())
    }
}

fn is_file_or_link(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| !found.is_dir())
}

fn listed<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> String {
    paths.map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ")
}
