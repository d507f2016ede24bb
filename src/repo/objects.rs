//! Trees and commits: compare, edit, merge.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use git2::{ErrorCode, ObjectType, Oid, Repository, Signature, Tree};

use super::git::{FALLBACK_EMAIL, FALLBACK_NAME};
use super::{Id, Repo, oid, path_of};
use crate::error::{Doing, Result};

const FOLDER: i32 = 0o040000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    File = 0o100644,
    Executable = 0o100755,
    Link = 0o120000,
    Submodule = 0o160000,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub id: Id,
    pub mode: Mode,
}

/// What each path becomes; `None` removes it.
pub type Changes = BTreeMap<PathBuf, Option<Entry>>;

impl Repo {
    /// The tree of a commit; a tree's own id.
    pub fn tree_of(&self, version: &Id) -> Result<Id> {
        let store = self.store();
        tree(&store, version).map(|tree| tree.id().into()).doing(format!("read {version}"))
    }

    pub fn entry(&self, version: &Id, path: &Path) -> Result<Option<Entry>> {
        // The top folder, as in `pytest .`, is no file; git2 takes it for a mistake.
        if path == "" {
            return Ok(None);
        }
        let store = self.store();
        match tree(&store, version).and_then(|tree| tree.get_path(path)) {
            Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
            found => {
                let found = found.doing(format!("read {} in {version}", path.display()))?;
                Ok(entry_of(found.id(), found.filemode()))
            }
        }
    }

    /// What turns one commit or tree into another.
    pub fn changes(&self, from: &Id, to: &Id) -> Result<Changes> {
        self.changes_from(Some(from), to)
    }

    pub fn files(&self, version: &Id) -> Result<Vec<(PathBuf, Entry)>> {
        let all = self.changes_from(None, version)?;
        Ok(all.into_iter().filter_map(|(path, entry)| Some((path, entry?))).collect())
    }

    fn changes_from(&self, from: Option<&Id>, to: &Id) -> Result<Changes> {
        let store = self.store();
        let compare = || {
            let from = from.map(|from| tree(&store, from)).transpose()?;
            let mut changes = Changes::new();
            differences(&store, Path::new(""), from, Some(tree(&store, to)?), &mut changes)?;
            Ok::<_, git2::Error>(changes)
        };
        compare().doing(format!("read the files of {to}"))
    }

    /// The tree of `version` with `changes` made.
    pub fn edit(&self, version: &Id, changes: &Changes) -> Result<Id> {
        self.tree_with(Some(version), changes)
    }

    pub(super) fn tree_with(&self, version: Option<&Id>, changes: &Changes) -> Result<Id> {
        let (own, store) = (self.own()?, self.store());
        let changes: Vec<_> = changes.iter().map(|(path, entry)| (&**path, entry)).collect();
        let write = || {
            let top = version.map(|version| tree(&store, version)).transpose()?;
            edited(&own, &store, top, &changes)?.map_or_else(|| own.treebuilder(None)?.write(), Ok)
        };
        write().map(Id::from).doing("write a git tree")
    }

    /// A commit with no hooks and no signature, in the user's name if they have one.
    pub fn commit(&self, tree_id: &Id, parents: &[&Id], message: &str) -> Result<Id> {
        let (own, store) = (self.own()?, self.store());
        let write = || {
            let author = match store.author_from_env() {
                Ok(author) => author,
                Err(_no_identity) => Signature::now(FALLBACK_NAME, FALLBACK_EMAIL)?,
            };
            let parents = parents
                .iter()
                .map(|parent| store.find_commit(oid(&store, parent)?))
                .collect::<Result<Vec<_>, _>>()?;
            let parents: Vec<_> = parents.iter().collect();
            let tree = tree(&store, tree_id)?;
            let text = store.commit_create_buffer(&author, &author, message, &tree, &parents)?;
            own.odb()?.write(ObjectType::Commit, &text)
        };
        write().map(Id::from).doing("write a git commit")
    }

    /// False for an attempt that `clean --attempts` has let git collect.
    pub fn has(&self, object: &Id) -> Result<bool> {
        let store = self.store();
        let found = store.odb().and_then(|odb| Ok(odb.exists(oid(&store, object)?)));
        found.doing("read the git repository")
    }

    pub fn message(&self, commit: &Id) -> Result<String> {
        let store = self.store();
        let found = oid(&store, commit).and_then(|id| store.find_commit(id));
        let found = found.doing(format!("read commit {commit}"))?;
        Ok(String::from_utf8_lossy(found.message_bytes()).into_owned())
    }

    /// The first parent; none for a first commit.
    pub fn parent_of(&self, commit: &Id) -> Result<Option<Id>> {
        let store = self.store();
        let found = oid(&store, commit).and_then(|id| store.find_commit(id));
        Ok(found.doing(format!("read commit {commit}"))?.parent_ids().next().map(Id::from))
    }

    /// The commits that `tip` has and `base` lacks, oldest first.
    pub fn commits_between(&self, base: &Id, tip: &Id) -> Result<Vec<Id>> {
        let listed =
            self.git().args(["rev-list", "--reverse", &format!("{base}..{tip}")]).text()?;
        Ok(listed.lines().map(|line| Id(line.to_owned())).collect())
    }

    /// The subjects of `tip` and the commits before it, newest first.
    pub fn recent_subjects(&self, tip: &Id, most: usize) -> Result<String> {
        let log = ["log", "--no-show-signature", "--format=%s", &format!("--max-count={most}")];
        self.git().args(log).arg(&tip.0).text()
    }
}

pub(super) fn tree<'a>(store: &'a Repository, version: &Id) -> Result<Tree<'a>, git2::Error> {
    store.find_object(oid(store, version)?, None)?.peel_to_tree()
}

fn entry_of(id: Oid, mode: i32) -> Option<Entry> {
    let modes = [Mode::File, Mode::Executable, Mode::Link, Mode::Submodule];
    let mode = modes.into_iter().find(|known| *known as i32 == mode)?;
    Some(Entry { id: id.into(), mode })
}

/// Unlike git2's diff, this never opens a folder that is the same on both sides.
fn differences(
    store: &Repository,
    folder: &Path,
    from: Option<Tree<'_>>,
    to: Option<Tree<'_>>,
    changes: &mut Changes,
) -> Result<(), git2::Error> {
    let listed = |tree: &Option<Tree<'_>>| -> BTreeMap<Vec<u8>, (Oid, i32)> {
        let entries = tree.iter().flat_map(|tree| tree.iter());
        entries.map(|entry| (entry.name_bytes().to_vec(), (entry.id(), entry.filemode()))).collect()
    };
    let (before, after) = (listed(&from), listed(&to));
    for name in before.keys().chain(after.keys().filter(|name| !before.contains_key(*name))) {
        let (old, new) = (before.get(name).copied(), after.get(name).copied());
        if old == new {
            continue;
        }
        let path = folder.join(path_of(name));
        let as_file = |side: Option<(Oid, i32)>| side.and_then(|(id, mode)| entry_of(id, mode));
        let as_folder = |side: Option<(Oid, i32)>| {
            side.filter(|(_, mode)| *mode == FOLDER).map(|(id, _)| store.find_tree(id)).transpose()
        };
        differences(store, &path, as_folder(old)?, as_folder(new)?, changes)?;
        if as_file(old) != as_file(new) {
            changes.insert(path, as_file(new));
        }
    }
    Ok(())
}

/// `None` when nothing is left in the folder.
fn edited(
    own: &Repository,
    store: &Repository,
    folder: Option<Tree<'_>>,
    changes: &[(&Path, &Option<Entry>)],
) -> Result<Option<Oid>, git2::Error> {
    let mut builder = own.treebuilder(folder.as_ref())?;
    let mut below: BTreeMap<&Path, Vec<(&Path, &Option<Entry>)>> = BTreeMap::new();
    for &(path, entry) in changes {
        let mut parts = path.components();
        let name = Path::new(parts.next().expect("a path has a first part").as_os_str());
        match entry {
            _ if parts.as_path() != "" => {
                below.entry(name).or_default().push((parts.as_path(), entry));
            }
            Some(entry) => drop(builder.insert(name, oid(store, &entry.id)?, entry.mode as i32)?),
            None if builder.get(name)?.is_some() => builder.remove(name)?,
            None => {}
        }
    }
    for (name, changes) in below {
        let old = builder.get(name)?.filter(|old| old.filemode() == FOLDER).map(|old| old.id());
        match edited(own, store, old.map(|old| store.find_tree(old)).transpose()?, &changes)? {
            Some(new) => drop(builder.insert(name, new, FOLDER)?),
            None if old.is_some() => builder.remove(name)?,
            None => {}
        }
    }
    if builder.is_empty() { Ok(None) } else { builder.write().map(Some) }
}
