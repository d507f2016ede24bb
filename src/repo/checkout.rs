//! Reads the user's checkout without changing it.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use super::git::{Git, paths_in, records_in};
use super::{Id, Repo, is_file_or_link, path_of};
use crate::error::{Doing, Error, Result};
use crate::files::if_present;

/// Paths from the top of the checkout; those inside submodules too.
#[derive(Default)]
pub struct Listing {
    pub tracked: HashSet<PathBuf>,
    /// Files, and folders that are ignored as a whole.
    pub ignored: HashSet<PathBuf>,
}

pub struct Snapshot {
    pub head: Option<Id>,
    /// The tracked files as they are on disk, and the untracked ones that were asked for.
    pub tree: Id,
}

/// The line of a `.gitignore` at the top that matches `path` and nothing else.
pub fn ignore_pattern(path: &Path) -> String {
    let escaped = |c: char| "\\*?[ !#".contains(c).then_some('\\').into_iter().chain([c]);
    ['/'].into_iter().chain(path.to_string_lossy().chars().flat_map(escaped)).collect()
}

impl Repo {
    pub fn listing(&self) -> Result<Listing> {
        let mut listing = Listing::default();
        self.list_into(Path::new(""), &mut listing)?;
        Ok(listing)
    }

    fn list_into(&self, folder: &Path, listing: &mut Listing) -> Result<()> {
        let git = || Git::at(&self.root.join(folder)).args(["ls-files", "-z"]);
        let ignored = ["--others", "--ignored", "--exclude-standard", "--directory"];
        listing.ignored.extend(paths_in(&git().args(ignored).run()?).map(|path| folder.join(path)));
        for record in records_in(&git().arg("--stage").run()?) {
            let tab = record.iter().position(|&byte| byte == b'\t').expect("git's stage format");
            let path = folder.join(path_of(&record[tab + 1..]));
            if !record.starts_with(b"160000") {
                listing.tracked.insert(path);
            } else if self.root.join(&path).join(".git").exists() {
                self.list_into(&path, listing)?;
            }
        }
        Ok(())
    }

    /// Files that git neither tracks nor ignores.
    pub fn untracked(&self) -> Result<Vec<PathBuf>> {
        let listed = self.git().args(["ls-files", "-z", "--others", "--exclude-standard"]).run()?;
        let files = records_in(&listed).filter(|path| !path.ends_with(b"/"));
        Ok(files.map(path_of).collect())
    }

    /// A marked file is taken as the index has it, unless it is among `asked`.
    pub fn snapshot(&self, asked: &[PathBuf]) -> Result<Snapshot> {
        if !self.git().args(["ls-files", "--unmerged"]).run()?.is_empty() {
            return Err(Error::usage("the checkout has unresolved merge conflicts")
                .fix("finish or abort the merge first"));
        }
        let scratch = tempfile::tempdir().doing("make a temporary folder")?;
        let index = scratch.path().join("index");
        self.copy_index(&index)?;
        let git = || self.writing_git().map(|git| git.env("GIT_INDEX_FILE", &index));
        git()?.args(["add", "--update"]).run()?;
        if !asked.is_empty() {
            // Merely unmarked, they would be judged by a size and time that git has not kept up.
            let mut marked = self.marked()?;
            let marked = asked.iter().filter(|path| marked.remove(*path).is_some());
            let marked: Vec<PathBuf> = marked.cloned().collect();
            for (option, paths) in [("--force-remove", &*marked), ("--add", asked)] {
                if !paths.is_empty() {
                    git()?
                        .args(["update-index", option, "-z", "--stdin"])
                        .input_paths(paths)
                        .run()?;
                }
            }
        }
        Ok(Snapshot { head: self.resolve("HEAD")?, tree: git()?.arg("write-tree").id()? })
    }

    pub(super) fn copy_index(&self, to: &Path) -> Result<()> {
        let users = self.git_dir.join("index");
        if !users.exists() {
            return Ok(());
        }
        // git trusts only those entries that are older than the index file.
        fs::copy(&users, to)
            .and_then(|_| File::open(to)?.set_modified(fs::metadata(&users)?.modified()?))
            .doing("copy the git index")
    }

    /// The files on disk that git is told to overlook, each with the options that say so.
    pub(super) fn marked(&self) -> Result<BTreeMap<PathBuf, &'static [&'static str]>> {
        let listed = self.git().args(["ls-files", "-z", "-v"]).run()?;
        let marked = records_in(&listed).filter_map(|record| {
            let marks: &[&str] = match record[0] {
                b'h' => &["--assume-unchanged"],
                b'S' => &["--skip-worktree"],
                b's' => &["--assume-unchanged", "--skip-worktree"],
                _ => return None,
            };
            Some((path_of(&record[2..]), marks))
        });
        Ok(marked.filter(|(path, _)| is_file_or_link(&self.root.join(path))).collect())
    }

    /// The marked files whose content is not the one in git. That content must never be committed.
    pub fn local_only(&self) -> Result<Vec<PathBuf>> {
        let marked: Vec<PathBuf> = self.marked()?.into_keys().collect();
        if marked.is_empty() {
            return Ok(marked);
        }
        let (in_git, on_disk) = (self.snapshot(&[])?.tree, self.snapshot(&marked)?.tree);
        let mut changes = self.changes(&in_git, &on_disk)?;
        Ok(marked.into_iter().filter(|path| changes.remove(path).is_some()).collect())
    }

    /// Which of `paths` git would ignore in a copy, given that copy's `.gitignore` files.
    pub fn ignored_in(&self, copy: &Path, paths: &[PathBuf]) -> Result<HashSet<PathBuf>> {
        if paths.is_empty() {
            return Ok(HashSet::new());
        }
        // `./` keeps a name that starts with a colon from being read as pathspec magic.
        let paths: Vec<_> = paths.iter().map(|path| Path::new(".").join(path)).collect();
        let ignored = Git::at(copy)
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", copy)
            .args(["check-ignore", "--no-index", "-z", "--stdin"])
            .input_paths(&paths)
            .run_allowing(&[0, 1])?;
        Ok(paths_in(&ignored).map(|path| path.components().skip(1).collect()).collect())
    }

    pub fn is_tracked(&self, path: &Path) -> Result<bool> {
        let listed = self.git().env("GIT_LITERAL_PATHSPECS", "1").args(["ls-files", "--"]);
        Ok(!listed.arg(path).run()?.is_empty())
    }

    /// Keeps upslope's own files out of `git status` without touching a tracked file.
    pub fn exclude(&self, pattern: &str) -> Result<()> {
        let folder = self.common_dir.join("info");
        let add = || {
            let known = if_present(fs::read(folder.join("exclude")))?.unwrap_or_default();
            if String::from_utf8_lossy(&known).lines().any(|line| line == pattern) {
                return Ok(());
            }
            fs::create_dir_all(&folder)?;
            let mut file =
                OpenOptions::new().create(true).append(true).open(folder.join("exclude"))?;
            let gap = if known.last().is_none_or(|&last| last == b'\n') { "" } else { "\n" };
            file.write_all(format!("{gap}{pattern}\n").as_bytes())
        };
        add().doing("add the log to .git/info/exclude")
    }
}
