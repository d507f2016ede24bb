//! Notices what was written in a copy. It trusts nothing that a program there could forge: a
//! file's change time cannot be set back.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::thread;

use crate::files::{self, Stamp};

const PATHS_PER_THREAD: usize = 1000;
const MOST_THREADS: usize = 8;

#[derive(Default)]
pub(super) struct Stamps {
    /// With the number of the scan that last saw each. `OsString` hashes faster than `PathBuf`.
    known: HashMap<OsString, (Stamp, AtomicU64)>,
    unwatched: HashSet<OsString>,
    scans: u64,
    /// The folder above is scanned too, as `..`.
    watches_beside: bool,
}

#[derive(Debug, Default)]
pub(super) struct Scan {
    /// Known paths that were written, replaced or removed. Folders come before what they held.
    pub changed: Vec<PathBuf>,
    /// New files, and new folders without what they hold.
    pub strays: Vec<PathBuf>,
}

impl Stamps {
    /// Takes `path` as it is now for how it should be.
    pub(super) fn accept(&mut self, root: &Path, path: &Path) -> io::Result<()> {
        let key = path.as_os_str();
        self.unwatched.remove(key);
        match files::look(&root.join(path))? {
            Some(found) => drop(self.known.insert(key.to_owned(), (Stamp::of(&found), 0.into()))),
            None => drop(self.known.remove(key)),
        }
        Ok(())
    }

    pub(super) fn forget(&mut self, path: &Path) {
        self.known.remove(path.as_os_str());
    }

    pub(super) fn forget_all_in(&mut self, folder: &Path) {
        self.known.retain(|path, _| !Path::new(path).starts_with(folder));
    }

    pub(super) fn watch_beside(&mut self, root: &Path) {
        self.watches_beside = true;
        self.unwatch(&Path::new("..").join(root.file_name().expect("a copy has a name")));
    }

    pub(super) fn unwatch(&mut self, path: &Path) {
        self.forget(path);
        self.unwatched.insert(path.as_os_str().to_owned());
    }

    pub(super) fn stamp(&self, path: &Path) -> Option<Stamp> {
        self.known.get(path.as_os_str()).map(|(stamp, _)| *stamp)
    }

    /// Goes down one depth at a time, and shares out each depth's folders among threads.
    pub(super) fn scan(&mut self, root: &Path) -> io::Result<Scan> {
        self.scans += 1;
        let threads = match self.known.len() / PATHS_PER_THREAD {
            0 | 1 => 1,
            wanted => wanted.min(MOST_THREADS).min(thread::available_parallelism()?.get()),
        };
        let mut scan = Scan::default();
        let mut folders = vec![PathBuf::new()];
        folders.extend(self.watches_beside.then(|| PathBuf::from("..")));
        while !folders.is_empty() {
            let (count, next) = (folders.len(), AtomicUsize::new(0));
            let work = || {
                let (mut scan, mut deeper) = (Scan::default(), Vec::new());
                while let Some(folder) = folders.get(next.fetch_add(1, Relaxed)) {
                    self.look_in(root, folder, &mut scan, &mut deeper)?;
                }
                io::Result::Ok((scan, deeper))
            };
            let shares = thread::scope(|scope| {
                let others: Vec<_> = (1..threads.min(count)).map(|_| scope.spawn(work)).collect();
                let others = others.into_iter().map(|other| other.join().expect("no scan panics"));
                [work()].into_iter().chain(others).collect::<io::Result<Vec<_>>>()
            })?;
            folders.clear();
            for (share, deeper) in shares {
                scan.changed.extend(share.changed);
                scan.strays.extend(share.strays);
                folders.extend(deeper);
            }
        }
        let unseen = self.known.iter().filter(|(_, (_, seen))| seen.load(Relaxed) != self.scans);
        scan.changed.extend(unseen.map(|(path, _)| PathBuf::from(path)));
        scan.changed.sort();
        scan.strays.sort();
        Ok(scan)
    }

    fn look_in(
        &self,
        root: &Path,
        folder: &Path,
        scan: &mut Scan,
        deeper: &mut Vec<PathBuf>,
    ) -> io::Result<()> {
        let mut path = folder.to_owned();
        for entry in fs::read_dir(root.join(folder))? {
            let entry = entry?;
            path.push(entry.file_name());
            match self.known.get(path.as_os_str()) {
                Some((stamp, seen)) => {
                    seen.store(self.scans, Relaxed);
                    let found = entry.metadata()?;
                    if *stamp != Stamp::of(&found) {
                        scan.changed.push(path.clone());
                    } else if found.is_dir() {
                        files::unlock(&entry.path(), &found)?;
                        deeper.push(path.clone());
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scan_shared_among_threads_misses_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let (root, mut stamps) = (folder.path(), Stamps::default());
        for number in 0..2 * PATHS_PER_THREAD {
            let path = PathBuf::from(format!("{}/{}/{number}", number % 7, number % 5));
            fs::create_dir_all(root.join(&path).parent().unwrap()).unwrap();
            fs::write(root.join(&path), "").unwrap();
            path.ancestors().take(3).for_each(|path| stamps.accept(root, path).unwrap());
        }
        let strays: Vec<PathBuf> = (0..7).map(|top| format!("{top}/4/new").into()).collect();
        strays.iter().for_each(|path| fs::write(root.join(path), "").unwrap());
        fs::write(root.join("1/1/1"), "longer").unwrap();
        fs::remove_file(root.join("6/1/6")).unwrap();
        let scan = stamps.scan(root).unwrap();
        assert_eq!(scan.changed, ["1/1/1", "6/1/6"].map(PathBuf::from));
        assert_eq!(scan.strays, strays);
    }
}
