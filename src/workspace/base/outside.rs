//! What a copy has in place of the user's files outside the checkout: its neighbours, and whatever
//! its links lead to. Each is a private version, or a link that the sandbox makes read-only, or absent.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::io;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use super::duplicate;
use crate::error::{Doing, Result};
use crate::files;

/// The folder beside a copy for the private versions of what links lead to.
pub const LINKED: &str = ".linked";

#[derive(Default)]
pub struct Outside {
    /// By their paths from a room: the folder that holds a copy.
    pub(super) entries: BTreeMap<PathBuf, Entry>,
    /// The entries that agents do without, since only an ignored or hidden link leads there.
    pub(super) for_evals: BTreeSet<PathBuf>,
    /// The real places that links lead to, which the sandbox must make read-only.
    pub guarded: BTreeSet<PathBuf>,
    /// What has no private version, as `share` would name it, and whether it is clearly in use.
    pub limited: BTreeMap<PathBuf, bool>,
}

pub(super) enum Entry {
    Folder,
    /// A private version of this file of the user's.
    File(PathBuf),
    Link(PathBuf),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum For {
    Eval,
    Agent,
}

impl Outside {
    /// Whether `furnish` looks after the thing of this name in a room.
    pub fn owns(&self, name: &OsStr) -> bool {
        self.entries.contains_key(Path::new(name))
    }

    /// Makes them in `room` as the user has them, whatever has been written there.
    pub(crate) fn furnish(&self, room: &Path, whom: For) -> Result<()> {
        self.furnish_those(room, &|at| {
            whom == For::Eval || !at.ancestors().any(|above| self.for_evals.contains(above))
        })
    }

    pub(crate) fn furnish_those(
        &self,
        room: &Path,
        is_wanted: &dyn Fn(&Path) -> bool,
    ) -> Result<()> {
        for (at, entry) in self.entries.iter().filter(|(at, _)| is_wanted(at)) {
            self.put(room, at, entry).doing(format!("copy ../{}", at.display()))?;
        }
        Ok(())
    }

    /// Folders come first, so no write here passes through a link.
    fn put(&self, room: &Path, at: &Path, entry: &Entry) -> io::Result<()> {
        let to = room.join(at);
        match (entry, files::look(&to)?) {
            (Entry::Folder, Some(found)) if found.is_dir() => {
                files::unlock(&to, &found)?;
                for name in files::names_in(&to)? {
                    if !self.entries.contains_key(&at.join(&name)) {
                        files::clear(&to.join(name))?;
                    }
                }
                Ok(())
            }
            (Entry::Folder, _) => files::clear(&to).and_then(|()| fs::create_dir(&to)),
            (Entry::Link(target), _) if fs::read_link(&to).is_ok_and(|is| is == *target) => Ok(()),
            (Entry::Link(target), _) => files::clear(&to).and_then(|()| symlink(target, &to)),
            (Entry::File(from), found) => {
                let Some(source) = files::if_present(fs::metadata(from))? else {
                    return files::clear(&to);
                };
                let looks = |is: &fs::Metadata| (is.len(), is.mode(), is.mtime(), is.mtime_nsec());
                if found.is_some_and(|found| looks(&found) == looks(&source)) {
                    return Ok(());
                }
                files::clear(&to).and_then(|()| duplicate(from, &to, source.modified()?))
            }
        }
    }
}
