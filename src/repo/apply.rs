//! Brings a climb's commits into the user's branch: all of them, or nothing.
//!
//! The commits are made in a scratch worktree, where the user's hooks and signing run and may
//! refuse. The checkout changes only once they all exist.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::git::{Git, paths_in};
use super::own::patiently;
use super::{Changes, Entry, Id, Repo, ignore_pattern, is_file_or_link};
use crate::error::{Doing, Error, Result};
use crate::files::{self, remove};

const WORKTREE: &str = "upslope-apply";

/// The change from one commit or tree to another, to be committed with `message`.
pub struct Pick {
    pub from: Id,
    pub to: Id,
    pub message: String,
}

/// A file that is not merged by lines: the function makes the change on any version of it.
pub(super) type Redo<'a> = (&'a Path, &'a dyn Fn(&Entry) -> Result<Entry>);

/// The right to apply. The processes that a killed `apply` leaves hold it until they end.
pub struct Turn {
    lock: File,
    scratch: PathBuf,
}

/// Picks that merge into the branch and into the user's uncommitted edits.
pub struct Merged<'a> {
    head: Id,
    /// The climb's start, and the last version that is taken.
    climb: (Id, Id),
    redo: Option<Redo<'a>>,
    /// The tree and the message of each commit to make.
    steps: Vec<(Id, String)>,
    /// The files that the picks change, and that end up other than as they were measured.
    pub unmeasured: Vec<PathBuf>,
}

impl Merged<'_> {
    pub fn squash(&mut self, message: String) {
        let (tree, _) = self.steps.pop().expect("there is a step");
        self.steps = vec![(tree, message)];
    }
}

impl Repo {
    /// Undoes or finishes an `apply` that was interrupted. No other may be running, and `scratch`
    /// is the same folder each time.
    pub fn take_turn(&self, scratch: &Path) -> Result<Turn> {
        let lock = File::create(self.common_dir.join(WORKTREE).with_extension("lock"));
        let lock = lock.and_then(|lock| lock.lock().map(|()| lock)).doing("lock the checkout")?;
        self.settle_swap()?;
        self.clear_scratch(scratch)?;
        Ok(Turn { lock, scratch: scratch.to_owned() })
    }

    /// None when the branch has every change already.
    pub fn merge_picks<'a>(
        &self,
        start: &Id,
        picks: &[Pick],
        redo: Option<Redo<'a>>,
        by_hand: &str,
    ) -> Result<Option<Merged<'a>>> {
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
            let merged =
                self.merge_or_conflicts(&pick.from, &pick.to, &tree)?.map_err(|paths| {
                    let (subject, paths) =
                        (pick.message.lines().next().unwrap_or(""), listed(&paths));
                    refuse(format!("\"{subject}\" conflicts with your branch in {paths}"), by_hand)
                })?;
            if merged != tree {
                steps.push((merged.clone(), pick.message.clone()));
                tree = merged;
            }
        }
        let Some(last) = picks.last().filter(|_| !steps.is_empty()) else { return Ok(None) };

        let (_, wanted) = self.working_changes(&head, &tree, (start, &last.to), redo)?;
        let mut unmeasured = Vec::new();
        for path in self.changes(&head, &tree)?.into_keys() {
            let measured = self.entry(&last.to, &path)?;
            let differs = [self.entry(&tree, &path)?, self.entry(&wanted, &path)?]
                .iter()
                .any(|entry| entry.as_ref().map(|e| &e.id) != measured.as_ref().map(|e| &e.id));
            if differs && redo.is_none_or(|(redone, _)| redone != path) {
                unmeasured.push(path);
            }
        }
        let climb = (start.clone(), last.to.clone());
        Ok(Some(Merged { head, climb, redo, steps, unmeasured }))
    }

    /// Returns the new commits.
    pub fn apply(&self, merged: &Merged, turn: &Turn) -> Result<Vec<Id>> {
        let Merged { head, climb: (start, best), redo, steps, .. } = merged;
        let made = self.commit_as_user(head, steps, turn).and_then(|commits| {
            let tip = commits.last().expect("there is a step");
            // Anew, since a hook may have edited the files, and so may the user while it ran.
            let (on_disk, wanted) = self.working_changes(head, tip, (start, best), *redo)?;
            self.move_checkout([head, tip, &on_disk, &wanted], &turn.lock).map(|()| commits)
        });
        // Only now, since the worktree keeps the commits from gc.
        let cleared = self.clear_scratch(&turn.scratch);
        made.and_then(|commits| cleared.map(|()| commits))
    }

    /// The values of one trailer in the history of the user's branch.
    pub fn trailers(&self, key: &str) -> Result<Vec<String>> {
        // Not git's own reading of trailers, which misses those in a message that quotes several.
        let opening = format!("{key}: ");
        let log =
            self.git().args(["log", "--ignore-missing", "--no-show-signature", "--format=%B"]);
        let messages = log.args([&format!("--grep={opening}"), "HEAD"]).text()?;
        let values = messages.lines().filter_map(|line| line.trim().strip_prefix(&opening));
        Ok(values.map(str::to_owned).collect())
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
        let mut conflicts = None;
        for base in [head, start] {
            let (theirs, ours) = (self.edit(base, &theirs)?, self.edit(base, &ours)?);
            match self.merge_or_conflicts(base, &theirs, &ours)? {
                Ok(merged) => {
                    plain.extend(self.changes(&ours, &merged)?);
                    let wanted = self.edit(&on_disk, &plain)?;
                    return Ok((on_disk, wanted));
                }
                Err(paths) => drop(conflicts.get_or_insert(paths)),
            }
        }
        let paths = listed(&conflicts.unwrap_or_default());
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

    fn commit_as_user(&self, head: &Id, steps: &[(Id, String)], turn: &Turn) -> Result<Vec<Id>> {
        // A name of its own: the `git commit` of a killed try may still be in a hook.
        let worktree = turn.scratch.join(format!("{WORKTREE}-{:08x}", fastrand::u32(..)));
        let links = turn.scratch.join("links");
        let hooks = ["rev-parse", "--path-format=absolute", "--git-path", "hooks"];
        let hooks = Git::as_user(&self.root).args(hooks).text()?;
        let made = files::make_private_folder(&turn.scratch);
        made.doing("make a scratch folder")?;
        let add = Git::at(&self.root).holding(&turn.lock)?.args(["worktree", "add", "--detach"]);
        add.arg(&worktree).arg(&head.0).run()?;
        self.link_untracked(&worktree, &links, head, steps)?;
        let commit = |(tree, message): &(Id, String)| {
            self.publish(tree)?;
            let git = Git::at(&worktree).holding(&turn.lock)?;
            git.args(["read-tree", "--reset", "-u", &tree.0]).run()?;
            let committed = Git::as_user(&worktree)
                .setting(format!("core.hooksPath={hooks}"))
                .setting("maintenance.auto=false")
                .setting(format!("core.excludesFile={}", links.display()))
                .args(["commit", "--quiet", "--cleanup=whitespace", "--file=-"])
                .input(&**message)
                .answer(&[0])?;
            if let Err(said) = committed {
                // git does not always say when the cause is a full disk.
                tempfile::tempfile_in(&self.git_dir)
                    .and_then(|mut file| file.write_all(&[0; 16 << 10]))
                    .doing("commit")?;
                let cause = format!("git refused the commit; nothing was changed:\n{said}");
                return Err(Error::failed(cause).fix(
                    "mend what git or your hook asks for, then apply again; \
                     `--squash -m TEXT` sets the subject",
                ));
            }
            Git::at(&worktree).args(["rev-parse", "HEAD"]).id()
        };
        steps.iter().map(commit).collect()
    }

    /// Not with `git worktree remove`, which refuses a worktree that is half made.
    fn clear_scratch(&self, scratch: &Path) -> Result<()> {
        let worktrees = self.common_dir.join("worktrees");
        for entry in fs::read_dir(&worktrees).into_iter().flatten() {
            let entry = entry.doing("list the worktrees")?;
            // A worktree of the user's may have any name, but is not in upslope's cache.
            let at = fs::read(entry.path().join("gitdir")).unwrap_or_default();
            let at = super::path_of(&at);
            let cache = at.ancestors().nth(3).and_then(Path::file_name);
            let is_scratch =
                at == Path::new("") || cache == scratch.parent().and_then(Path::file_name);
            if is_scratch && entry.file_name().as_encoded_bytes().starts_with(WORKTREE.as_bytes()) {
                patiently(|| remove(&entry.path()))?;
            }
        }
        patiently(|| remove(scratch))
    }

    /// Hooks run untracked scripts, and linters from the project's own environment. The links
    /// are listed in `excludes`, so that a hook's `git add .` passes over them.
    fn link_untracked(
        &self,
        worktree: &Path,
        excludes: &Path,
        head: &Id,
        steps: &[(Id, String)],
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
}

fn listed(paths: &BTreeSet<PathBuf>) -> String {
    paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ")
}
