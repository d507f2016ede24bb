//! The cache folder is the user's to delete, and the system's to age out, even during a climb.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::base::{Base, duplicate};
use super::inventory::Class;
use crate::error::{Doing, Error, Result};
use crate::files;
use crate::repo::Mode;

/// Keeps a copy from reading a file that another is still bringing back.
static MENDING: Mutex<()> = Mutex::new(());

impl Base {
    pub(super) fn keep_folder(&self) -> Result<()> {
        let made = files::make_private_folder(&self.folder);
        made.doing(format!("make the folder for copies, {}", self.folder.display()))
    }

    /// Whether the base lacks one of its items, or has had to bring it back since `time`.
    pub(super) fn has_lost(&self, path: &Path, time: SystemTime) -> Result<bool> {
        let found = files::look(&self.root.join(path)).doing("read a copy")?;
        let changed =
            |found: fs::Metadata| Duration::new(found.ctime() as u64, found.ctime_nsec() as u32);
        Ok(found.is_none_or(|found| UNIX_EPOCH + changed(found) > time))
    }

    /// Where the base has one of its items, which is brought back first if it has gone.
    pub(super) fn source_of(&self, path: &Path) -> Result<PathBuf> {
        let _alone = MENDING.lock().unwrap_or_else(PoisonError::into_inner);
        let (item, to) = (self.inventory.items[path], self.root.join(path));
        if files::look(&to).doing("read a copy")?.is_some() {
            return Ok(to);
        }
        self.keep_folder()?;
        let folder = if item.is_folder { &to } else { to.parent().expect("it is in the base") };
        fs::create_dir_all(folder).doing("mend a copy")?;
        if let Some(target) = self.links.get(path) {
            return symlink(target, &to).doing("mend a copy").map(|()| to);
        }
        let entry = match item.class {
            _ if item.is_folder => return Ok(to),
            Class::Tracked => self.repo.entry(&self.start, path)?,
            _ => None,
        };
        let from = self.repo.root.join(path);
        match (entry, files::look(&from).doing("read the checkout")?) {
            (Some(entry), _) if entry.mode != Mode::Link => {
                self.place(&self.root, path, &entry, SystemTime::now())?;
            }
            (_, Some(found)) if found.is_file() => (found.modified())
                .and_then(|modified| duplicate(&from, &to, modified))
                .doing(format!("copy {}", path.display()))?,
            _ => {
                let cause = format!("{} has gone from {}", path.display(), self.root.display());
                return Err(
                    Error::halted(cause).fix("run the same command again, which copies anew")
                );
            }
        }
        Ok(to)
    }
}
