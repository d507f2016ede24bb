//! The only place that knows git.
//!
//! git2 handles objects and refs. Whatever touches working files or an index goes through the git
//! program, because git2 skips filters and damages LFS and sparse checkouts.

mod apply;
mod checkout;
mod content;
mod git;
mod lend;
mod merge;
mod objects;
mod own;
mod patch;
mod refs;
mod remote;
mod search;
mod swap;

use std::ffi::OsStr;
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock};

use git2::{Index, Oid, Repository};
use serde::{Deserialize, Serialize};

pub use apply::Pick;
pub use checkout::{Listing, Snapshot, ignore_pattern};
pub use objects::{Changes, Entry, Mode};
pub use remote::{LONG_FETCH, SHORT_FETCH};
pub use swap::serve_swap;

use crate::error::{Doing, Error, Result};
use git::Git;

/// The id of a commit, tree or blob, in hex.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Id(String);

impl Id {
    pub fn short(&self) -> &str {
        self.0.get(..12).unwrap_or(&self.0)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl From<Oid> for Id {
    fn from(oid: Oid) -> Self {
        Id(oid.to_string())
    }
}

pub struct Repo {
    /// The top of the user's checkout.
    pub root: PathBuf,
    /// The folder where upslope was started, from `root`.
    pub prefix: PathBuf,
    pub git_dir: PathBuf,
    /// Shared by all of the repository's worktrees.
    pub common_dir: PathBuf,
    store: Mutex<Repository>,
    own: OnceLock<Mutex<Repository>>,
    converts_everything: OnceLock<bool>,
}

impl Repo {
    pub fn open(folder: &Path) -> Result<Repo> {
        Repo::find(folder)?.ok_or_else(|| {
            Error::usage(format!("{} is not in a git repository", folder.display()))
                .fix("run `git init && git add . && git commit -m start` there first")
        })
    }

    pub fn find(folder: &Path) -> Result<Option<Repo>> {
        let asked = Git::at(folder)
            .args(["rev-parse", "--path-format=absolute"])
            .args(["--show-toplevel", "--git-dir", "--git-common-dir", "--show-prefix"])
            .run();
        let answer = match asked {
            Err(error) if error.cause.contains("not a git repository") => return Ok(None),
            other => other?,
        };
        let paths: Vec<PathBuf> = answer.split(|&byte| byte == b'\n').map(path_of).collect();
        // Before 2.31, git prints back the option that it does not know.
        let (true, [root, git_dir, common_dir, prefix, ..]) = (paths[0].is_absolute(), &paths[..])
        else {
            let version = Git::at(folder).arg("version").text()?;
            return Err(Error::failed(format!("{version} is too old"))
                .fix("install git 2.31 or later, and put it first on the PATH"));
        };

        static OPTIONS: OnceLock<Result<()>> = OnceLock::new();
        // SAFETY: every use of git2 starts here, after this call has finished.
        let set = || unsafe {
            // The cache would grow all night with objects that are read once.
            git2::opts::enable_caching(false);
            // A tree may name objects that are in the other store, or not yet fetched.
            git2::opts::strict_object_creation(false);
            // git has just judged the owner, by settings that git2 does not all read.
            git2::opts::set_verify_owner_validation(false).doing("set up git2")
        };
        OPTIONS.get_or_init(set).clone()?;

        let repo = Repo {
            root: root.clone(),
            prefix: prefix.components().collect(),
            git_dir: git_dir.clone(),
            common_dir: common_dir.clone(),
            store: Mutex::new(open_store(git_dir).doing("open the git repository")?),
            own: OnceLock::new(),
            converts_everything: OnceLock::new(),
        };
        repo.see_own_objects().map(|()| Some(repo))
    }

    /// Halts once the repository with this git folder is no longer there.
    pub fn check_unmoved(git_dir: &Path) -> Result<()> {
        if git_dir.join("HEAD").exists() {
            return Ok(());
        }
        let cause = format!("the repository was moved or deleted: {} is gone", git_dir.display());
        Err(Error::halted(cause).fix(
            "run the same command in its new place; `upslope clean` removes the old place's copies",
        ))
    }

    /// Makes `folder` a repository with all its files in one commit.
    pub fn create(folder: &Path, message: &str) -> Result<()> {
        Git::at(folder).args(["init", "--quiet"]).run()?;
        Git::at(folder).commit_everything(message)
    }

    /// The folder where upslope was started.
    pub fn folder(&self) -> PathBuf {
        self.root.join(&self.prefix).components().collect()
    }

    fn git(&self) -> Git {
        match self.own_objects() {
            own if own.is_dir() => Git::at(&self.root).borrowing(&own),
            _ => Git::at(&self.root),
        }
    }

    /// For a call that makes objects.
    fn writing_git(&self) -> Result<Git> {
        drop(self.own()?);
        let git = Git::at(&self.root).borrowing(&self.common_dir.join("objects"));
        Ok(git.env("GIT_OBJECT_DIRECTORY", self.own_objects()))
    }

    fn store(&self) -> MutexGuard<'_, Repository> {
        self.store.lock().expect("no panic while the repository is held")
    }
}

fn open_store(git_dir: &Path) -> Result<Repository, git2::Error> {
    let store = Repository::open(git_dir)?;
    // git2 cannot read a split or sparse index, and must never write the user's.
    store.set_index(&mut Index::new_ext(store.object_format())?)?;
    Ok(store)
}

fn is_file_or_link(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| !found.is_dir())
}

fn oid(store: &Repository, id: &Id) -> Result<Oid, git2::Error> {
    Oid::from_str_ext(&id.0, store.object_format())
}

fn path_of(bytes: &[u8]) -> PathBuf {
    PathBuf::from(OsStr::from_bytes(bytes))
}
