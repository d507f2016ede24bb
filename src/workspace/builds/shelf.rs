//! Stores the builds of a few versions beside a copy. They share each file that they have in common.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::error::{Doing, Result};
use crate::files;
use crate::repo::Id;
use crate::workspace::built::{Perishable, Written};
use crate::workspace::mirror::{alike, bring, is_readable_file};

/// Besides the start's: the best's, the candidate's, and two that may be asked for again.
const MOST_BUILDS: usize = 4;
const INDEX: &str = "start.json";
/// The compiler or its flags may change between two starts, so an earlier one's build is brought up
/// to date before it is used.
static THIS_PROCESS: LazyLock<u64> = LazyLock::new(|| fastrand::u64(..));

/// A moment by the file system's clock, which lags behind the system's.
pub(super) type Moment = (i64, i64);

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::workspace) enum Kept {
    Gone,
    Folder,
    /// `inode` tells the very file that was stored, for as long as nothing touches it.
    File {
        name: u64,
        inode: Option<(u64, Moment)>,
    },
}

impl PartialEq for Kept {
    fn eq(&self, other: &Kept) -> bool {
        match (self, other) {
            (Kept::File { name, .. }, Kept::File { name: other, .. }) => name == other,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Build {
    /// None until it is whole.
    pub tree: Option<Id>,
    /// All by which the copy differs from the version as `setup` left it.
    pub files: BTreeMap<PathBuf, Kept>,
    pub dates: BTreeMap<PathBuf, SystemTime>,
    pub perishable: Perishable,
    pub rewrote: Vec<PathBuf>,
    pub written_until: Option<SystemTime>,
    /// Seconds, with `setup`.
    pub longest: f64,
}

impl Build {
    pub(super) fn has_products(&self) -> bool {
        let mut files = self.files.iter().filter(|(_, kept)| matches!(kept, Kept::File { .. }));
        files.any(|(path, _)| !files::has_extension(path, &["pyc"]))
    }
}

pub(in crate::workspace) struct Shelf {
    folder: PathBuf,
    pub(super) start_tree: Id,
    /// The one build that outlasts the process. No candidate has had a hand in it.
    pub(super) start: Build,
    pub(super) has_tried_start: bool,
    /// The one used last is last.
    others: Vec<Build>,
    /// The one in the copy.
    pub(super) now: Build,
    /// The tree that is being built, and since when.
    pub(super) building: Option<(Id, Moment)>,
    /// When the latest build began and, if it had commands, ended; until a run has shown what it uses.
    pub(super) unchecked: Option<(Moment, Option<Moment>)>,
    /// Runs use something that is built outside the copy, which no shelf can bring back.
    pub(super) builds_outside: bool,
    /// An eval has been seen to read a file of its build.
    pub(super) is_read: bool,
    pub(super) latest_date: SystemTime,
}

fn folder_of(room: &Path) -> PathBuf {
    room.with_added_extension("builds")
}

pub(super) fn changed_at(found: &fs::Metadata) -> Moment {
    (found.ctime(), found.ctime_nsec())
}

impl Shelf {
    pub(in crate::workspace) fn open(room: &Path, start_tree: Id) -> Result<Shelf> {
        let folder = folder_of(room);
        // An index that cannot be understood costs a build, like one that is missing.
        let index = files::read(&folder.join(INDEX))?;
        let index = index.and_then(|index| serde_json::from_slice(&index).ok());
        let (maker, builds_outside, mut start): (u64, bool, Build) = index.unwrap_or_default();
        start.tree.take_if(|tree| maker != *THIS_PROCESS || *tree != start_tree || builds_outside);
        Ok(Shelf {
            folder,
            start_tree,
            has_tried_start: start.tree.is_some(),
            start,
            others: Vec::new(),
            now: Build::default(),
            building: None,
            unchecked: None,
            is_read: false,
            builds_outside,
            // An earlier process may have given out the next second.
            latest_date: if maker == 0 { UNIX_EPOCH } else { SystemTime::now() },
        })
    }

    pub(in crate::workspace) fn discard(room: &Path) -> Result<()> {
        files::remove(&folder_of(room))
    }

    pub(super) fn can_serve(&self, tree: &Id) -> bool {
        let is_it = |build: &Build| build.tree.as_ref() == Some(tree);
        match self.builds_outside {
            true => is_it(&self.now),
            false => is_it(&self.start) || self.others.iter().any(is_it),
        }
    }

    pub(super) fn take_down(&mut self, tree: &Id) -> Option<Build> {
        if self.start.tree.as_ref() == Some(tree) {
            return Some(self.start.clone());
        }
        let at = self.others.iter().position(|build| build.tree.as_ref() == Some(tree))?;
        self.others[at..].rotate_left(1);
        self.others.last().cloned()
    }

    /// Stores the list of the build in the copy, and lets go of the files that no build needs.
    pub(super) fn put_up(&mut self) -> Result<()> {
        if self.now.tree.as_ref() == Some(&self.start_tree) {
            self.start = self.now.clone();
            self.write_index()?;
        } else {
            self.others.retain(|build| build.tree != self.now.tree);
            self.others.push(self.now.clone());
            self.others.drain(..self.others.len().saturating_sub(MOST_BUILDS));
        }
        let kept = self.others.iter().chain([&self.start]).flat_map(|build| build.files.values());
        let needed: HashSet<PathBuf> = kept.filter_map(|kept| self.stored(kept)).collect();
        let mut spare = files::paths_in(&self.folder)?;
        spare.retain(|path| !needed.contains(path) && !path.ends_with(INDEX));
        spare.iter().try_for_each(|path| files::remove(path))
    }

    pub(super) fn write_index(&self) -> Result<()> {
        fs::create_dir_all(&self.folder).doing("store a build")?;
        match serde_json::to_vec(&(*THIS_PROCESS, self.builds_outside, &self.start)) {
            Ok(index) => files::write_atomically(&self.folder.join(INDEX), &index),
            Err(name_is_no_text) => {
                tracing::warn!("the start's build will not outlast a restart: {name_is_no_text}");
                files::remove(&self.folder.join(INDEX))
            }
        }
    }

    fn stored(&self, kept: &Kept) -> Option<PathBuf> {
        let Kept::File { name, .. } = kept else { return None };
        Some(self.folder.join(format!("{name:016x}")))
    }

    /// False for what cannot be copied, such as a socket.
    pub(super) fn keep(&mut self, root: &Path, Written { path, found }: &Written) -> Result<bool> {
        let kept = match found {
            None => Kept::Gone,
            Some(found) if found.is_dir() => Kept::Folder,
            Some(found) if is_readable_file(found) || found.is_symlink() => {
                let inode = Some((found.ino(), changed_at(found)));
                let kept = Kept::File { name: fastrand::u64(..), inode };
                let to = self.stored(&kept).expect("it is a file");
                fs::create_dir_all(&self.folder)
                    .and_then(|()| bring(&root.join(path), &to, found.modified()?))
                    .doing(format!("store {} of a build", path.display()))?;
                kept
            }
            Some(_) => return Ok(false),
        };
        self.now.files.insert(path.clone(), kept);
        Ok(true)
    }

    /// If it is a program, makes `put_back` write it anew.
    pub(super) fn forget_inode_of_program(&mut self, Written { path, found }: &Written) -> bool {
        let is_program = found.as_ref().is_some_and(|it| it.is_file() && it.mode() & 0o100 != 0);
        match self.now.files.get_mut(path) {
            Some(Kept::File { inode, .. }) if is_program => inode.take().is_some(),
            _ => false,
        }
    }

    /// Whether the build has this file as it is, as when cargo has only linked it again.
    pub(super) fn holds(&self, root: &Path, path: &Path) -> Result<bool> {
        let Some(stored) = self.now.files.get(path).and_then(|kept| self.stored(kept)) else {
            return Ok(false);
        };
        let holds = || {
            let file = root.join(path);
            let Some((old, new)) = files::look(&stored)?.zip(files::look(&file)?) else {
                return Ok(false);
            };
            Ok::<_, std::io::Error>(old.modified()? == new.modified()? && alike(&stored, &file)?)
        };
        holds().doing(format!("read {} of a build", path.display()))
    }

    /// False when the stored file has been lost.
    pub(super) fn put_back(&self, root: &Path, path: &Path) -> Result<bool> {
        let (kept, to) = (&self.now.files[path], root.join(path));
        let put_back = || {
            let (Kept::File { inode, .. }, Some(from)) = (kept, self.stored(kept)) else {
                return files::make_folders(root, path).map(|()| true);
            };
            files::make_folders_for(root, path)?;
            if files::look(&to)?.is_some_and(|it| *inode == Some((it.ino(), changed_at(&it)))) {
                return Ok(true);
            }
            let Some(found) = files::look(&from)? else { return Ok(false) };
            files::clear(&to)?;
            bring(&from, &to, found.modified()?).map(|()| true)
        };
        put_back().doing(format!("put back {}", path.display()))
    }

    /// In a later second than the build in the copy, and than any date given before.
    pub(super) fn new_date(&mut self) -> SystemTime {
        let after = self.latest_date.max(self.now.written_until.unwrap_or(UNIX_EPOCH));
        self.latest_date = files::later_second(after);
        self.latest_date
    }

    pub(super) fn clock(&self) -> Result<Moment> {
        let trial = self.folder.join("clock");
        let written = fs::create_dir_all(&self.folder).and_then(|()| fs::write(&trial, "."));
        let found = written.and_then(|()| fs::metadata(&trial));
        found.map(|found| changed_at(&found)).doing(format!("write in {}", self.folder.display()))
    }
}
