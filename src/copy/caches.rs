//! Which of the ignored files that runs leave behind may stay for the next run.
//!
//! A download or an object file should stay. A checkpoint must not: one candidate's would be scored
//! for the next. So a file stays only if a proven version wrote it and no run has changed it since.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::files;
use super::inventory::{is_build_folder, is_environment};
use super::stamps::Stamps;
use crate::text::digest;

/// A file that is rewritten with the same bytes, as a stamp file is, has not changed. Only so many
/// small ones are read to know that.
const MOST_BYTES_READ: u64 = 1 << 20;
const MOST_FILES_READ: usize = 500;

#[derive(Default)]
pub struct Caches {
    /// With the digest, where it is known.
    kept: HashMap<PathBuf, Option<String>>,
    changeable: HashSet<PathBuf>,
}

impl Caches {
    pub fn holds(&self, path: &Path) -> bool {
        self.kept.contains_key(path)
    }

    pub fn may_take(&self, path: &Path) -> bool {
        !self.changeable.contains(path) && !path.ends_with("__pycache__")
    }

    /// Keeps `top` and what it holds. Returns the paths under it that must still go.
    pub fn take(
        &mut self,
        root: &Path,
        top: &Path,
        stamps: &mut Stamps,
    ) -> io::Result<Vec<PathBuf>> {
        let (mut pending, mut refused) = (vec![top.to_owned()], Vec::new());
        while let Some(path) = pending.pop() {
            let full = root.join(&path);
            let Some(found) = files::look(&full)? else { continue };
            if !self.may_take(&path) || (found.is_dir() && is_tool_managed(&full)) {
                refused.push(path);
                continue;
            }
            if found.is_dir() {
                files::unlock(&full, &found)?;
                for entry in fs::read_dir(&full)? {
                    pending.push(path.join(entry?.file_name()));
                }
            }
            let content = if self.kept.len() < MOST_FILES_READ { digest_of(&full)? } else { None };
            stamps.accept(root, &path)?;
            self.kept.insert(path, content);
        }
        Ok(refused)
    }

    /// Looks at a kept path that a run has written. False when it is no cache after all.
    pub fn survives(&mut self, root: &Path, path: &Path, stamps: &mut Stamps) -> io::Result<bool> {
        if self.kept[path].is_some() && self.kept[path] == digest_of(&root.join(path))? {
            return stamps.accept(root, path).map(|()| true);
        }
        self.kept.remove(path);
        self.changeable.insert(path.to_owned());
        stamps.forget(path);
        Ok(false)
    }
}

/// A build folder or an environment: its tool knows what in it is stale.
pub fn is_tool_managed(folder: &Path) -> bool {
    is_build_folder(folder) || is_environment(folder)
}

fn digest_of(file: &Path) -> io::Result<Option<String>> {
    let small =
        files::look(file)?.filter(|found| found.is_file() && found.len() <= MOST_BYTES_READ);
    small.map(|_| fs::read(file).map(|bytes| digest(&bytes))).transpose()
}
