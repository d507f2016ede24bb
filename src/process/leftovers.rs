//! Lets a restarted upslope wait until the jobs of a killed one are gone.

use std::ffi::OsStr;
use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use crate::error::{Doing, Error, Result};
use crate::files::if_present;

static PRESENCE: Mutex<Option<PathBuf>> = Mutex::new(None);

/// Waits until no keeper holds the file at `path`, then has every later keeper hold it for as long
/// as its job has a process. Call it with the climb's lock held, before touching the copies.
pub async fn wait_for_leftovers(path: &Path) -> Result<()> {
    let action = format!("lock {}", path.display());
    let path = std::path::absolute(path).doing(&action)?;
    let file = File::options().append(true).create(true).open(&path).doing(&action)?;
    let deadline = tokio::time::Instant::now() + Duration::from_secs(90);
    loop {
        match file.try_lock() {
            Ok(()) => break,
            Err(TryLockError::Error(error)) => return Err(error).doing(action),
            Err(TryLockError::WouldBlock) if tokio::time::Instant::now() > deadline => {
                return Err(Error::halted("processes of an earlier run have not ended")
                    .fix(format!("`fuser -v {}` lists their keepers; end them", path.display())));
            }
            Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(10)).await,
        }
    }
    file.unlock().doing(action)?;
    *PRESENCE.lock().expect("no holder panics") = Some(path);
    Ok(())
}

pub(super) fn presence() -> Option<PathBuf> {
    PRESENCE.lock().expect("no holder panics").clone()
}

/// Takes a keeper's share of the lock. If the file has been removed, nobody can be waiting on it.
pub(super) fn announce(path: &OsStr) -> io::Result<Option<File>> {
    if_present(File::open(path))?.map(|file| file.lock_shared().map(|()| file)).transpose()
}
