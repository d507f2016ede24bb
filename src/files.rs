//! Plain file operations. Those that remove or make folders follow no link, since an agent or an
//! eval may have planted it.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Doing, Result};
use crate::text;

/// None for what is not there.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(none) if none.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// None also for what is closed to the user, and so to every job.
pub fn within_reach<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use ErrorKind::{NotADirectory, PermissionDenied};
    match result {
        Err(closed) if matches!(closed.kind(), NotADirectory | PermissionDenied) => Ok(None),
        other => if_present(other),
    }
}

pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    if_present(fs::read(path)).doing(format!("read {}", path.display()))
}

pub fn read_text(path: &Path) -> Result<Option<String>> {
    Ok(read(path)?.as_deref().map(text::decode))
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let parsed = read(path)?.map(|bytes| serde_json::from_slice(&bytes));
    parsed.transpose().doing(format!("read {}", path.display()))
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_atomically(path, &serde_json::to_vec(value).doing(format!("write {}", path.display()))?)
}

/// The paths in a folder, in order; none if it is not there.
pub fn paths_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let names = if_present(names_in(folder)).doing(format!("list {}", folder.display()))?;
    let mut paths = Vec::from_iter(names.iter().flatten().map(|name| folder.join(name)));
    paths.sort();
    Ok(paths)
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|one| own.eq_ignore_ascii_case(one)))
}

/// With the folders above it, for the user alone.
pub fn make_private_folder(path: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(path)
}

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
        Some(found) if !found.is_dir() => if_present(fs::remove_file(path)).map(drop),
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

/// The same for the folder that is to hold the file at `path`.
pub fn make_folders_for(root: &Path, path: &Path) -> io::Result<()> {
    make_folders(root, path.parent().unwrap_or(Path::new("")))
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

/// The same, and it outlasts a power cut.
pub fn write_durably(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft = path.with_added_extension("part");
    let mut file = File::create(&draft)?;
    file.write_all(bytes)?;
    file.sync_all()?;
    fs::rename(draft, path)?;
    File::open(path.parent().expect("a file is in a folder"))?.sync_all()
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
