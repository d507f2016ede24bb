//! Notices an eval that reads nothing of its version's build, as with `docker build`. What it runs
//! is then somewhere else, where no shelf can bring it back.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use super::Kept;
use crate::error::{Doing, Result};
use crate::workspace::aftermath::mark_unread;
use crate::workspace::built::is_in_opaque;
use crate::workspace::eval::EvalCopy;
use crate::workspace::mirror::is_readable_file;

impl EvalCopy {
    fn is_in_doubt(&self) -> bool {
        let is_open = self.shelf.as_ref().is_some_and(|it| !it.is_read && !it.builds_outside);
        is_open && self.has_build_steps()
    }

    /// The build's files, but for cargo's own records, with whether each has been read.
    fn products_to_watch(&self) -> Result<Vec<(PathBuf, bool)>> {
        let mut products = Vec::new();
        for (path, kept) in self.shelf.iter().flat_map(|shelf| &shelf.now.files) {
            let found = self.mirror.look(path)?.filter(|_| matches!(kept, Kept::File { .. }));
            let found = found.filter(is_readable_file).filter(|found| {
                found.mode() & 0o100 != 0 || !is_in_opaque(&self.mirror.root, path)
            });
            products.extend(found.map(|found| (path.clone(), found.atime() > 0)));
        }
        Ok(products)
    }

    /// Called before a run of the eval.
    pub(in crate::workspace) fn watch_products(&mut self) -> Result<()> {
        if !self.is_in_doubt() {
            return Ok(());
        }
        for (path, _) in self.products_to_watch()? {
            mark_unread(&self.mirror.root.join(&path)).doing("date a copy's file")?;
        }
        // All, since a file may have two names.
        let all = Vec::from_iter(self.shelf().now.files.keys().cloned());
        all.iter().try_for_each(|path| self.mirror.accept(path))
    }

    /// Called after a good one. True the first time that it shows the build to be elsewhere.
    pub fn find_build_unread(&mut self) -> Result<bool> {
        if !self.is_in_doubt() {
            return Ok(false);
        }
        let products = self.products_to_watch()?;
        let is_read = products.iter().any(|(_, is_read)| *is_read)
            || !(products.is_empty() || self.shows_reads());
        let shelf = self.shelf();
        (shelf.is_read, shelf.builds_outside) = (is_read, !is_read);
        if is_read { Ok(false) } else { shelf.write_index().map(|()| true) }
    }
}
