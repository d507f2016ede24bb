//! Finds what a room on a host needs to be the same as the room here.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::listing::Kind;
use super::stand_in::StandIn;
use super::store::Key;
use super::twin::{Pair, Twin, key_of, modified};
use crate::files::Stamp;
use crate::scope::is_environment_file;

#[derive(Default)]
pub(super) struct Needs {
    /// What is there and must go, an outermost folder for all in it.
    pub spare: Vec<PathBuf>,
    pub folders: Vec<PathBuf>,
    pub files: Vec<Wanted>,
    /// Files that are there, and need another time.
    pub misdated: Vec<Wanted>,
}

/// A file or a link as it is here.
pub(super) struct Wanted {
    pub path: PathBuf,
    pub found: Metadata,
    pub key: Key,
    pub stand_in: Option<StandIn>,
}

impl Wanted {
    /// Whether upslope has made it look unread, to learn if the next run reads it.
    pub(super) fn is_watched(&self) -> bool {
        self.found.is_file() && self.found.atime() == 0
    }
}

impl Needs {
    pub(super) fn is_empty(&self) -> bool {
        self.spare.len() + self.folders.len() + self.files.len() + self.misdated.len() == 0
    }
}

impl Twin {
    /// `may_go` says which environment files the user wants on the host.
    pub(super) fn compare(&mut self, may_go: &dyn Fn(&Path) -> bool) -> io::Result<Needs> {
        let here = self.sendable(may_go)?;
        let mut needs = Needs::default();
        let mut staying: HashSet<&OsStr> = HashSet::with_capacity(here.len());
        for (path, found) in &here {
            let there = self.view.get(path.as_os_str()).copied();
            if found.is_dir() {
                match there.is_some_and(|there| there.kind == Kind::Folder) {
                    true => drop(staying.insert(path.as_os_str())),
                    false => needs.folders.push(path.clone()),
                }
                continue;
            }
            let pair = self.pairs.get(path.as_os_str());
            let pair = pair.filter(|pair| there.is_some_and(|there| pair.there.is_still(&there)));
            if pair.is_some_and(|pair| pair.here == Stamp::of(found)) {
                staying.insert(path.as_os_str());
                continue;
            }
            let wanted = Wanted {
                key: key_of(&self.room, path, found)?,
                stand_in: StandIn::at(&self.room.join(path), found)?,
                path: path.clone(),
                found: found.clone(),
            };
            // After a restart there are no pairs, but a stand-in says what it stands for.
            let in_place = wanted.stand_in.as_ref().zip(there);
            let in_place = in_place.filter(|(stand_in, there)| stand_in.found.is_still(there));
            let dated = (pair.filter(|pair| pair.key == wanted.key).map(|pair| pair.modified))
                .or(in_place.map(|(stand_in, _)| stand_in.modified));
            let Some((dated, there)) = dated.zip(there) else {
                needs.files.push(wanted);
                continue;
            };
            staying.insert(path.as_os_str());
            if found.is_file() && (dated != modified(found) || wanted.is_watched()) {
                needs.misdated.push(wanted);
            } else {
                let pair = Pair { here: Stamp::of(found), key: wanted.key, modified: dated, there };
                self.pairs.insert(path.into(), pair);
            }
        }
        let is_outermost = |path: &&Path| {
            path.parent().is_none_or(|up| up == "" || staying.contains(up.as_os_str()))
        };
        let spare = self.view.keys().filter(|path| !staying.contains(path.as_os_str()));
        needs.spare = spare.map(Path::new).filter(is_outermost).map(Path::to_owned).collect();
        self.pairs.retain(|path, _| staying.contains(path.as_os_str()));
        Ok(needs)
    }

    /// What the room holds for the host. A folder comes before what is in it.
    fn sendable(&self, may_go: &dyn Fn(&Path) -> bool) -> io::Result<Vec<(PathBuf, Metadata)>> {
        let git = self.room.join(&self.git);
        let walk = WalkDir::new(&self.room).min_depth(1).into_iter();
        let (mut all, mut secret) = (Vec::new(), BTreeSet::new());
        for entry in walk.filter_entry(|entry| entry.path().as_os_str() != git) {
            let entry = entry?;
            let (full, found) = (entry.path(), fs::symlink_metadata(entry.path())?);
            let path = full.strip_prefix(&self.room).expect("the walk starts there");
            if !found.is_dir() && is_environment_file(path) && !may_go(full) {
                // A link's file is just as secret under its own name.
                secret.extend(fs::canonicalize(full));
            }
            if found.is_dir() || found.is_file() || found.is_symlink() {
                all.push((path.to_owned(), found));
            }
        }
        for file in secret {
            let Ok(path) = file.strip_prefix(&self.room) else { continue };
            let found = fs::symlink_metadata(&file)?;
            if found.is_file() && StandIn::at(&file, &found)?.is_none() {
                all.retain(|(other, _)| other != path);
            }
        }
        Ok(all)
    }
}
