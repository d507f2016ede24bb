//! What is known of a room on a host, and of how it stands to the room here.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::host::Host;
use super::link::{Link, Outcome};
use super::listing::{Extent, Found, Listing, SECOND};
use super::script::Script;
use super::store::Key;
use crate::files::Stamp;

/// Paths are from the room. `OsString` hashes faster than `PathBuf`.
#[derive(Default)]
pub(super) struct Twin {
    /// The room's folder on the host. It is safe in a script as it is.
    pub name: String,
    pub room: PathBuf,
    /// The copy's git folder leads to the objects on this machine, so it stays here.
    pub git: PathBuf,
    /// What the host has.
    pub view: HashMap<OsString, Found>,
    /// The host's latest listing has arrived, so the next need only hold the changes.
    pub is_listed: bool,
    pub is_absent: bool,
    /// Files and links that were once seen to be the same on both sides.
    pub pairs: HashMap<OsString, Pair>,
    /// The last job was a step of a build.
    pub is_building: bool,
    /// See [`crate::runner::Errand::Watch`].
    pub watched: Vec<(PathBuf, bool)>,
}

pub(super) struct Pair {
    pub here: Stamp,
    pub key: Key,
    /// By this machine's clock.
    pub modified: i64,
    pub there: Found,
}

/// For each path whose line differs, what was there before. A folder sorts before what it holds.
pub(super) type Differences = BTreeMap<PathBuf, Option<Found>>;

impl Twin {
    pub(super) fn of(root: &Path) -> Twin {
        let room = room_of(root).to_owned();
        let git = root.strip_prefix(&room).expect("a copy is in its room").join(".git");
        Twin { name: name_of(&room), room, git, ..Twin::default() }
    }

    /// Runs `script`, which prints nothing, and brings the view up to date.
    pub(super) async fn list_after(
        &mut self,
        mut script: Script,
        host: &Host,
        link: &mut Link,
    ) -> Outcome<Differences> {
        let name = &self.name;
        if !std::mem::take(&mut self.is_listed) {
            script.plain(&format!("rm -f {name}.seen"));
        }
        let action = format!("keep the copy on {}", host.name());
        let reply = link.ask(script.plain(&format!("list {name}"))).await?.ok(action)?;
        let listing = Listing::parse(&reply).ok_or_else(|| host.makes_no_sense("list of files"))?;
        host.hear_time(listing.time);

        let mut before: HashMap<OsString, Found> = match listing.extent {
            Extent::Changes => {
                listing.outdated.iter().filter_map(|path| self.view.remove_entry(path)).collect()
            }
            _ => std::mem::take(&mut self.view),
        };
        let mut differences = Differences::new();
        for (path, found) in listing.present {
            if !Path::new(&path).starts_with(&self.git) {
                let was = before.remove(&path);
                differences.extend((was != Some(found)).then(|| (PathBuf::from(&path), was)));
                self.view.insert(path, found);
            }
        }
        differences.extend(before.into_iter().map(|(path, was)| (path.into(), Some(was))));
        (self.is_listed, self.is_absent) = (true, listing.extent == Extent::Absent);
        Ok(differences)
    }
}

pub(super) fn room_of(root: &Path) -> &Path {
    root.parent().expect("a copy is in a room")
}

pub(super) fn name_of(room: &Path) -> String {
    let name = room.file_name().unwrap_or_default().to_string_lossy();
    format!("copy-{}", name.replace(|c: char| !c.is_ascii_alphanumeric(), "-"))
}

pub(super) fn modified(found: &Metadata) -> i64 {
    found.mtime().saturating_mul(SECOND).saturating_add(found.mtime_nsec())
}

/// Of the file or link at `path` in `room`.
pub(super) fn key_of(room: &Path, path: &Path, found: &Metadata) -> io::Result<Key> {
    let mut hash = Sha256::new();
    hash.update([path.as_os_str().as_bytes(), b"\0", &found.mode().to_le_bytes()].concat());
    if found.is_symlink() {
        hash.update(std::fs::read_link(room.join(path))?.as_os_str().as_bytes());
    } else {
        let (mut file, mut bytes) = (open_unnoticed(&room.join(path))?, [0; 32 << 10]);
        while let length @ 1.. = file.read(&mut bytes)? {
            hash.update(&bytes[..length]);
        }
    }
    Ok(Key::from_le_bytes(hash.finalize()[..16].try_into().expect("a digest is longer")))
}

/// The start learns from a file's read time whether the eval uses it. Where sending a file counts
/// as a read, the start only takes more trials.
pub(super) fn open_unnoticed(file: &Path) -> io::Result<File> {
    use std::os::unix::fs::OpenOptionsExt;
    #[cfg(target_os = "linux")]
    let flags = libc::O_NOATIME;
    #[cfg(not(target_os = "linux"))]
    let flags = 0;
    File::options().read(true).custom_flags(flags).open(file).or_else(|_| File::open(file))
}

/// Does work on many files where it holds up no other slot, and no link's beats.
pub(super) async fn off_thread<R: Send + 'static>(work: impl FnOnce() -> R + Send + 'static) -> R {
    let done = tokio::task::spawn_blocking(work).await;
    done.unwrap_or_else(|failed| std::panic::resume_unwind(failed.into_panic()))
}
