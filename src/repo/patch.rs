//! A diff made without a process, for those who need thousands.

use std::path::Path;

use git2::{Blob, Patch, Repository};

use super::{Entry, Id, Mode, Repo, oid};
use crate::error::{Doing, Result};

impl Repo {
    /// For reading only: unlike `diff`, it shows neither renames nor modes.
    pub fn quick_diff(&self, from: &Id, to: &Id) -> Result<String> {
        let mut diff = Vec::new();
        for (path, new) in self.changes(from, to)? {
            let old = self.entry(from, &path)?;
            diff.extend(patch(&self.store(), &path, [old, new]).doing(format!("compare {to}"))?);
        }
        Ok(String::from_utf8_lossy(&diff).into_owned())
    }
}

fn patch(
    store: &Repository,
    path: &Path,
    sides: [Option<Entry>; 2],
) -> Result<Vec<u8>, git2::Error> {
    let [old, new] = sides.map(|side| {
        let file = side.filter(|entry| entry.mode != Mode::Submodule);
        file.map(|entry| store.find_blob(oid(store, &entry.id)?)).transpose()
    });
    let (old, new) = (old?, new?);
    let [before, after] = [&old, &new].map(|blob| blob.as_ref().map_or(&[][..], Blob::content));
    let mut patch = Patch::from_buffers(before, Some(path), after, Some(path), None)?;
    Ok(patch.to_buf()?.to_vec())
}
