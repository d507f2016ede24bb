//! Plain file operations. None follows a link that an agent or an eval may have planted.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::error::{Doing, Result};

/// What is at `path` itself, if anything.
pub fn look(path: &Path) -> io::Result<Option<fs::Metadata>> {
    match fs::symlink_metadata(path) {
        Err(none) if matches!(none.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        found => found.map(Some),
    }
}

/// Removes a file, a link or a folder, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    clear(path).doing(format!("remove {}", path.display()))
}

pub fn clear(path: &Path) -> io::Result<()> {
    match look(path)? {
        None => Ok(()),
        Some(found) if !found.is_dir() => fs::remove_file(path),
        Some(found) => {
            // Go's module cache, for one, makes its folders read-only.
            unlock(path, &found)?;
            fs::read_dir(path)?.try_for_each(|entry| clear(&entry?.path()))?;
            fs::remove_dir(path)
        }
    }
}

pub fn names_in(folder: &Path) -> io::Result<Vec<OsString>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect()
}

pub fn unlock(folder: &Path, found: &fs::Metadata) -> io::Result<()> {
    match found.permissions().mode() & 0o700 {
        0o700 => Ok(()),
        _ => fs::set_permissions(folder, Permissions::from_mode(0o755)),
    }
}

/// Makes each part of `folder` a real folder, so that no planted link can lead a write outside.
pub fn make_folders(root: &Path, folder: &Path) -> io::Result<()> {
    let mut path = root.to_owned();
    for part in folder.components() {
        path.push(part);
        if !look(&path)?.is_some_and(|found| found.is_dir()) {
            clear(&path)?;
            fs::create_dir(&path)?;
        }
    }
    Ok(())
}

/// A modification time in a later second than `after`. Python's bytecode cache and some builds of
/// make count whole seconds, and would otherwise serve the version that was there before.
pub fn later_second(after: SystemTime) -> SystemTime {
    let second = after.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs());
    SystemTime::now().max(UNIX_EPOCH + Duration::from_secs(second + 1))
}

pub fn create(path: &Path, bytes: &[u8], mode: u32, modified: SystemTime) -> io::Result<File> {
    let mut file = File::create_new(path)?;
    file.write_all(bytes)?;
    file.set_permissions(Permissions::from_mode(mode))?;
    file.set_modified(modified)?;
    Ok(file)
}

/// Readers see the old content or the new, never a part.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let draft = path.with_added_extension("part");
    fs::write(&draft, bytes)
        .and_then(|()| fs::rename(&draft, path))
        .doing(format!("write {}", path.display()))
}

/// Resolves `.` and `..` without asking the file system.
pub fn normalise(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(normal.pop()),
            part => normal.push(part),
        }
    }
    normal
}

/// Changes whenever a file is written, since its change time cannot be set back.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stamp {
    Folder,
    File { inode: u64, size: u64, changed: i64, modified: i64 },
}

impl Stamp {
    pub fn of(found: &fs::Metadata) -> Stamp {
        if found.is_dir() {
            return Stamp::Folder;
        }
        Stamp::File {
            inode: found.ino(),
            size: found.len(),
            changed: nanoseconds(found.ctime(), found.ctime_nsec()),
            modified: nanoseconds(found.mtime(), found.mtime_nsec()),
        }
    }
}

/// Only ever compared for equality, so it may wrap.
fn nanoseconds(seconds: i64, rest: i64) -> i64 {
    seconds.wrapping_mul(1_000_000_000).wrapping_add(rest)
}
