//! One folder that is kept equal to the base plus a commit's changes.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use super::base::{Base, For, duplicate};
use super::inventory::{Class, Item};
use super::stamps::{Scan, Stamps};
use crate::error::{Doing, Result};
use crate::files;
use crate::repo::{Changes, Id, Mode};

/// Larger files are taken for the same when their size and time are.
const MOST_BYTES_COMPARED: u64 = 32 << 20;

pub(super) struct Mirror {
    pub base: Arc<Base>,
    pub root: PathBuf,
    pub commit: Id,
    pub stamps: Stamps,
    /// When a program last ran here and may have cached what it read.
    pub last_used: SystemTime,
    /// The latest modification time given to a file.
    pub newest: SystemTime,
    /// No file that has been removed had a later time.
    last_removed: SystemTime,
    overlay: Changes,
}

impl Mirror {
    /// An empty record of the copy called `name`; `adopt` fills it.
    pub(super) fn open(base: Arc<Base>, name: &str, whom: For) -> Result<Mirror> {
        base.keep_folder()?;
        let root = base.make_room(name, whom)?;
        let mut stamps = Stamps::default();
        stamps.unwatch(Path::new(".git"));
        let used = fs::read_dir(&root).doing("read a copy")?.next().is_some();
        let last_used = if used { SystemTime::now() } else { UNIX_EPOCH };
        let (commit, overlay) = (base.start.clone(), Changes::new());
        let (newest, last_removed) = (UNIX_EPOCH, UNIX_EPOCH);
        Ok(Mirror { base, root, commit, stamps, last_used, newest, last_removed, overlay })
    }

    /// Makes one of the base's items present and right, keeping what already is.
    pub(super) fn adopt(&mut self, path: &Path, item: Item) -> Result<()> {
        let (from, to) = (self.base.source_of(path)?, self.root.join(path));
        let mut adopt = || {
            // A folder above it may have become a link that leads out of the copy.
            if self.last_used != UNIX_EPOCH {
                files::make_folders_for(&self.root, path)?;
            }
            match files::look(&to)? {
                _ if item.is_folder => files::make_folders(&self.root, path)?,
                Some(_) if alike(&from, &to)? => {}
                // A first copy keeps the time, so that builds are as fresh as in the checkout. An
                // ignored file always does: an old binary with a new time would pass for up to date.
                _ if self.last_used == UNIX_EPOCH || item.class == Class::Ignored => {
                    files::clear(&to)?;
                    bring(&from, &to, fs::symlink_metadata(&from)?.modified()?)?
                }
                _ => return Ok(false),
            }
            self.stamps.accept(&self.root, path).map(|()| true)
        };
        match adopt().doing(format!("copy {}", path.display()))? {
            true => Ok(()),
            false => self.restore(path),
        }
    }

    pub(super) fn scan(&mut self) -> Result<Scan> {
        self.base.keep_folder()?;
        // Even the top may have been removed, locked, or replaced by a link.
        let top = self.root.strip_prefix(&self.base.folder).expect("a copy is among the copies");
        files::make_folders(&self.base.folder, top)
            .and_then(|()| files::unlock(&self.root, &fs::metadata(&self.root)?))
            .and_then(|()| self.stamps.scan(&self.root))
            .doing(format!("read the copy in {}", self.root.display()))
    }

    /// Moves to `commit`, and returns the paths that differ.
    pub(super) fn switch(
        &mut self,
        commit: &Id,
        shown: &dyn Fn(&Path) -> bool,
    ) -> Result<Vec<PathBuf>> {
        if *commit == self.commit {
            return Ok(Vec::new());
        }
        let overlay = self.base.repo.changes(&self.base.start, commit)?;
        let paths: BTreeSet<_> = overlay.keys().chain(self.overlay.keys()).collect();
        let differing =
            paths.into_iter().filter(|path| overlay.get(*path) != self.overlay.get(*path));
        let differing: Vec<PathBuf> = differing.filter(|path| shown(path)).cloned().collect();
        (self.overlay, self.commit) = (overlay, commit.clone());
        // Removals first: a folder may give way to a file of its name, or the reverse.
        let (present, absent): (Vec<_>, Vec<_>) =
            differing.iter().partition(|path| self.should_exist(path));
        absent.into_iter().chain(present).try_for_each(|path| self.restore(path))?;
        Ok(differing)
    }

    pub(super) fn look(&self, path: &Path) -> Result<Option<fs::Metadata>> {
        files::look(&self.root.join(path)).doing("read a copy")
    }

    /// Takes `path` as it is now for how it should be.
    pub(super) fn accept(&mut self, path: &Path) -> Result<()> {
        self.stamps.accept(&self.root, path).doing("read a copy")
    }

    /// The paths in which this commit differs from the start.
    pub(super) fn changed_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.overlay.keys()
    }

    pub(super) fn is_changed(&self, path: &Path) -> bool {
        self.overlay.contains_key(path)
    }

    pub(super) fn should_exist(&self, path: &Path) -> bool {
        match self.overlay.get(path) {
            Some(entry) => entry.is_some(),
            None => self.base.inventory.items.contains_key(path),
        }
    }

    /// Writes `path` anew as it is at this commit, with a time that no cache has seen.
    pub(super) fn restore(&mut self, path: &Path) -> Result<()> {
        let action = || format!("restore {} in a copy", path.display());
        let to = self.root.join(path);
        if !self.should_exist(path) {
            self.stamps.forget(path);
            self.last_removed = self.newest;
            return if self.is_reached_directly(path)? { files::remove(&to) } else { Ok(()) };
        }

        files::make_folders_for(&self.root, path).doing(action())?;
        let before = files::look(&to).doing(action())?.map(|found| found.modified());
        let before = before.transpose().doing(action())?.unwrap_or(self.last_removed);
        let modified = files::later_second(before.max(self.last_used));
        self.newest = self.newest.max(modified);
        match self.overlay.get(path) {
            Some(Some(entry)) if entry.mode != Mode::Submodule => {
                self.base.place(&self.root, path, entry, modified)?;
            }
            None if !self.base.inventory.items[path].is_folder => {
                let from = self.base.source_of(path)?;
                files::clear(&to).and_then(|()| bring(&from, &to, modified)).doing(action())?;
            }
            _ => files::make_folders(&self.root, path).doing(action())?,
        }
        let mut upwards = path.ancestors().filter(|above| *above != "");
        upwards.try_for_each(|above| self.stamps.accept(&self.root, above)).doing(action())
    }

    /// False when a folder on the way has been replaced by a link.
    pub(super) fn is_reached_directly(&self, path: &Path) -> Result<bool> {
        for above in path.ancestors().skip(1) {
            let found = files::look(&self.root.join(above)).doing("read a copy")?;
            if !found.is_some_and(|found| found.is_dir()) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether `path` holds what it should, however often it was rewritten.
    pub(super) fn is_intact(&self, path: &Path) -> Result<bool> {
        let file = self.root.join(path);
        let action = || format!("read {} in a copy", path.display());
        let Some(found) = files::look(&file).doing(action())? else { return Ok(false) };
        match self.overlay.get(path) {
            Some(Some(entry)) if is_readable_file(&found) => {
                let wanted = self.base.repo.read(path, entry)?;
                Ok(mode_of(&found) == entry.mode
                    && found.len() == wanted.len() as u64
                    && fs::read(&file).doing(action())? == wanted)
            }
            None if self.should_exist(path) => {
                alike(&self.base.source_of(path)?, &file).doing(action())
            }
            _ => Ok(false),
        }
    }
}

pub(super) fn is_readable_file(found: &fs::Metadata) -> bool {
    found.is_file() && found.mode() & 0o400 != 0
}

pub(super) fn mode_of(found: &fs::Metadata) -> Mode {
    if found.permissions().mode() & 0o100 == 0 { Mode::File } else { Mode::Executable }
}

pub(super) fn bring(from: &Path, to: &Path, modified: SystemTime) -> io::Result<()> {
    match from.is_symlink() {
        true => symlink(fs::read_link(from)?, to),
        false => duplicate(from, to, modified),
    }
}

pub(super) fn alike(one: &Path, other: &Path) -> io::Result<bool> {
    let (first, second) = (fs::symlink_metadata(one)?, fs::symlink_metadata(other)?);
    Ok(if first.file_type() != second.file_type() {
        false
    } else if first.is_symlink() {
        fs::read_link(one)? == fs::read_link(other)?
    } else if !first.is_file() {
        true
    } else if first.len() != second.len() || mode_of(&first) != mode_of(&second) {
        false
    } else if first.len() > MOST_BYTES_COMPARED {
        (first.mtime(), first.mtime_nsec()) == (second.mtime(), second.mtime_nsec())
    } else {
        is_readable_file(&second) && fs::read(one)? == fs::read(other)?
    })
}
