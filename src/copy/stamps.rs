//! Notices what was written in a copy. It trusts nothing that a program there could forge: a
//! file's change time cannot be set back.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::files;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stamp {
    Folder,
    File { inode: u64, size: u64, changed: (i64, i64), modified: (i64, i64) },
}

impl Stamp {
    pub fn of(found: &Metadata) -> Stamp {
        if found.is_dir() {
            return Stamp::Folder;
        }
        Stamp::File {
            inode: found.ino(),
            size: found.len(),
            changed: (found.ctime(), found.ctime_nsec()),
            modified: (found.mtime(), found.mtime_nsec()),
        }
    }
}

#[derive(Default)]
pub struct Stamps {
    /// With the number of the scan that last saw each. `OsString` hashes faster than `PathBuf`.
    known: HashMap<OsString, (Stamp, u64)>,
    unwatched: HashSet<OsString>,
    scans: u64,
}

#[derive(Debug, Default)]
pub struct Scan {
    /// Known paths that were written, replaced or removed. Folders come before what they held.
    pub changed: Vec<PathBuf>,
    /// New files, and new folders without what they hold.
    pub strays: Vec<PathBuf>,
}

impl Stamps {
    /// Takes `path` as it is now for how it should be.
    pub fn accept(&mut self, root: &Path, path: &Path) -> io::Result<()> {
        let key = path.as_os_str();
        self.unwatched.remove(key);
        match files::look(&root.join(path))? {
            Some(found) => drop(self.known.insert(key.to_owned(), (Stamp::of(&found), 0))),
            None => drop(self.known.remove(key)),
        }
        Ok(())
    }

    pub fn forget(&mut self, path: &Path) {
        self.known.remove(path.as_os_str());
    }

    pub fn unwatch(&mut self, path: &Path) {
        self.forget(path);
        self.unwatched.insert(path.as_os_str().to_owned());
    }

    pub fn stamp(&self, path: &Path) -> Option<Stamp> {
        self.known.get(path.as_os_str()).map(|(stamp, _)| *stamp)
    }

    pub fn scan(&mut self, root: &Path) -> io::Result<Scan> {
        self.scans += 1;
        let mut scan = Scan::default();
        self.walk(root, Path::new(""), &mut scan)?;
        let unseen = self.known.iter().filter(|(_, (_, seen))| *seen != self.scans);
        scan.changed.extend(unseen.map(|(path, _)| PathBuf::from(path)));
        scan.changed.sort();
        scan.strays.sort();
        Ok(scan)
    }

    fn walk(&mut self, root: &Path, folder: &Path, scan: &mut Scan) -> io::Result<()> {
        let mut path = folder.to_owned();
        for entry in fs::read_dir(root.join(folder))? {
            let entry = entry?;
            path.push(entry.file_name());
            match self.known.get_mut(path.as_os_str()) {
                Some((stamp, seen)) => {
                    *seen = self.scans;
                    let found = entry.metadata()?;
                    if *stamp != Stamp::of(&found) {
                        scan.changed.push(path.clone());
                    } else if found.is_dir() {
                        files::unlock(&entry.path(), &found)?;
                        self.walk(root, &path, scan)?;
                    }
                }
                None if self.unwatched.contains(path.as_os_str()) => {}
                None => scan.strays.push(path.clone()),
            }
            path.pop();
        }
        Ok(())
    }
}
