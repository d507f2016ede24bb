//! Gives a copy a git folder of its own, so that `git diff` and `git describe` work there and
//! nothing done there can reach the user's refs.

use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use git2::ObjectFormat;

use super::git::Git;
use super::{Id, Repo};
use crate::error::{Doing, Result};

impl Repo {
    /// With the history of `head`, borrowed from the user's objects. `copy/.git` must not exist.
    pub fn lend_history(&self, copy: &Path, head: &Id) -> Result<()> {
        let format = "--format=%(objectname) %(refname)";
        let tags = self.git().args(["for-each-ref", format, "refs/tags"]).run()?;
        drop(self.own()?);
        let write = || {
            let git_dir = copy.join(".git");
            self.skeleton(&git_dir, &head.0)?;
            let objects = self.common_dir.join("objects");
            let stores = [objects, self.own_objects()].map(|at| at.as_os_str().as_bytes().to_vec());
            fs::write(git_dir.join("objects/info/alternates"), stores.join(&b'\n'))?;
            fs::write(git_dir.join("packed-refs"), &tags)?;
            let shallow = self.common_dir.join("shallow");
            if shallow.exists() {
                fs::copy(shallow, git_dir.join("shallow"))?;
            }
            io::Result::Ok(())
        };
        write().doing(format!("make a git folder in {}", copy.display()))?;
        Git::at(copy).args(["read-tree", "HEAD"]).run().map(drop)
    }

    /// With one commit of the files that are there: history would show what is hidden.
    pub fn lend_without_history(&self, copy: &Path) -> Result<()> {
        self.skeleton(&copy.join(".git"), "ref: refs/heads/work")
            .doing(format!("make a git folder in {}", copy.display()))?;
        Git::at(copy).commit_everything("The current best")
    }

    pub(super) fn skeleton(&self, git_dir: &Path, head: &str) -> io::Result<()> {
        fs::create_dir_all(git_dir.join("objects/info"))?;
        fs::create_dir_all(git_dir.join("refs"))?;
        let format = match self.store().object_format() {
            ObjectFormat::Sha256 => "1\n[extensions]\n\tobjectformat = sha256",
            _ => "0",
        };
        let config = format!("[core]\n\trepositoryformatversion = {format}\n");
        fs::write(git_dir.join("config"), config)?;
        fs::write(git_dir.join("HEAD"), format!("{head}\n"))
    }
}
