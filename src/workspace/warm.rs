//! Hands what the baseline put in `warm` paths to each new copy, so that a download is paid for once.
//! It is saved before any candidate runs, so the closing copies are still untouched by them.

use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::eval::EvalCopy;
use super::mirror::{bring, is_readable_file};
use crate::error::{Doing, Result};
use crate::files;

impl EvalCopy {
    pub fn save_warm(&mut self) -> Result<()> {
        let saved = self.saved_warm();
        // Under another name until it is whole.
        let draft = saved.with_added_extension("part");
        files::remove(&saved)?;
        files::remove(&draft)?;
        std::fs::create_dir(&draft)
            .and_then(|()| self.copy_warm(&self.mirror.root, &draft))
            .and_then(|_| std::fs::rename(&draft, &saved))
            .doing("save the `warm` paths")
    }

    pub(super) fn seed_warm(&mut self) -> Result<()> {
        if !self.saved_warm().is_dir() {
            return Ok(());
        }
        let seeded = self.copy_warm(&self.saved_warm(), &self.mirror.root);
        let seeded = seeded.doing("copy the `warm` paths")?;
        let all = seeded.iter().flat_map(|path| path.ancestors()).filter(|path| *path != "");
        all.into_iter().try_for_each(|path| self.mirror.accept(path))
    }

    /// Takes the `warm` paths back to what the baseline left.
    pub fn reset_warm(&mut self) -> Result<()> {
        if self.saved_warm().is_dir() {
            for path in self.warm_paths()? {
                files::remove(&self.mirror.root.join(&path))?;
                self.mirror.stamps.forget_all_in(&path);
            }
        }
        self.seed_warm()
    }

    /// The outermost ones that did not come from the checkout.
    pub(super) fn warm_paths(&self) -> Result<Vec<PathBuf>> {
        let (root, mut found) = (&self.mirror.root, Vec::new());
        let mut walk = WalkDir::new(root).min_depth(1).into_iter();
        while let Some(entry) = walk.next() {
            let entry = entry.doing("read a copy")?;
            let path = entry.path().strip_prefix(root).expect("the walk starts there");
            let is_linked = self.mirror.base.shared.iter().any(|link| link.starts_with(path));
            if self.scope.is_warm(path) && !self.mirror.should_exist(path) && !is_linked {
                found.push(path.to_owned());
                if entry.file_type().is_dir() {
                    walk.skip_current_dir();
                }
            }
        }
        Ok(found)
    }

    fn saved_warm(&self) -> PathBuf {
        self.mirror.base.folder.join("warm")
    }

    /// Copies what `to` lacks, and lists it.
    fn copy_warm(&self, from: &Path, to: &Path) -> io::Result<Vec<PathBuf>> {
        let mut copied = Vec::new();
        for entry in WalkDir::new(from).follow_links(false).min_depth(1) {
            let entry = entry?;
            let path = entry.path().strip_prefix(from).expect("the walk starts there");
            let is_new = self.scope.is_warm(path) && !self.mirror.should_exist(path);
            if !is_new || files::look(&to.join(path))?.is_some() {
                continue;
            }
            let found = std::fs::symlink_metadata(entry.path())?;
            if found.is_dir() {
                files::make_folders(to, path)?;
            } else if is_readable_file(&found) || found.is_symlink() {
                files::make_folders_for(to, path)?;
                bring(entry.path(), &to.join(path), found.modified()?)?;
            }
            copied.push(path.to_owned());
        }
        Ok(copied)
    }
}
