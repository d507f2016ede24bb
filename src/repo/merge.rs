//! Three-way merges of trees. They read only the files that a side changed, since a partial clone
//! lacks the others.

use std::collections::BTreeSet;
use std::path::PathBuf;

use git2::{IndexConflict, MergeOptions, Repository};

use super::objects::tree;
use super::{Changes, Entry, Id, Mode, Repo, path_of};
use crate::error::{Doing, Result};

impl Repo {
    /// The tree of `onto` with the change from `base` to `changed` made; `None` on a conflict.
    pub fn merge(&self, base: &Id, changed: &Id, onto: &Id) -> Result<Option<Id>> {
        Ok(self.merge_or_conflicts(base, changed, onto)?.ok())
    }

    /// The merged tree, or else the files that conflict.
    pub(super) fn merge_or_conflicts(
        &self,
        base: &Id,
        changed: &Id,
        onto: &Id,
    ) -> Result<Result<Id, BTreeSet<PathBuf>>> {
        let (theirs, ours) = (self.changes(base, changed)?, self.changes(base, onto)?);
        let both = || theirs.keys().filter(|path| ours.contains_key(*path));
        let may_be_renamed = both().any(|path| theirs[path].is_none() != ours[path].is_none());
        let mut parts = Vec::new();
        for version in [base, onto, changed] {
            let mut files = Changes::new();
            for path in theirs.keys().chain(ours.keys()) {
                files.extend(self.entry(version, path)?.map(|entry| (path.clone(), Some(entry))));
            }
            let is_read = |path: &PathBuf| {
                may_be_renamed || theirs.contains_key(path) && ours.contains_key(path)
            };
            let read = files.iter().filter(|(path, _)| is_read(path));
            read.flat_map(|(_, entry)| entry).try_for_each(|entry| self.fetch_file(entry))?;
            parts.push(self.tree_with(None, &files)?);
        }
        let merge = |store: &Repository| {
            let [base, ours, theirs] = [0, 1, 2].map(|side| tree(store, &parts[side]));
            let mut options = MergeOptions::new();
            options.find_renames(may_be_renamed);
            let mut merged = store.merge_trees(&base?, &ours?, &theirs?, Some(&options))?;
            let mut paths = BTreeSet::new();
            for conflict in merged.conflicts()? {
                let IndexConflict { ancestor, our, their } = conflict?;
                paths.extend(our.or(their).or(ancestor).map(|side| path_of(&side.path)));
            }
            if paths.is_empty() { merged.write_tree_to(store).map(Ok) } else { Ok(Err(paths)) }
        };
        let merged = merge(&self.merger()?).doing("merge two changes")?;
        match merged {
            Ok(merged) => self.edit(onto, &self.changes(&parts[1], &merged.into())?).map(Ok),
            Err(paths) => Ok(Err(paths)),
        }
    }

    /// A handle that reads all objects and writes to upslope's own, as git2 stores merged files.
    fn merger(&self) -> Result<Repository> {
        let open = || {
            let own = Repository::open_bare(self.own_folder())?;
            let (odb, merger) = (own.odb()?, super::open_store(&self.git_dir)?);
            odb.add_disk_alternate(&self.common_dir.join("objects").to_string_lossy())?;
            merger.set_odb(&odb).map(|()| merger)
        };
        open().doing("open upslope's objects")
    }

    /// Only the git program can fetch what a partial clone lacks, or say why not.
    pub(super) fn fetch_file(&self, entry: &Entry) -> Result<()> {
        if entry.mode == Mode::Submodule || self.has(&entry.id)? {
            return Ok(());
        }
        self.git().args(["cat-file", "-s", &entry.id.0]).run().map(drop)
    }
}
