//! Spare copies of files on a host, so that nothing large crosses the link twice.
//!
//! The store has a folder for each batch, in which files have their paths from a room. A batch is
//! either what was sent at once, or what one job made. Nothing here is trusted: a file that does not
//! arrive from the store is sent again, or made again.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::script::Script;
use super::stand_in::StandIn;
use crate::error::{Doing, Result};
use crate::files;

/// Of a file's path, rights and content.
pub(super) type Key = u128;

const MOST_BATCHES_SENT: usize = 6;
/// Batches that are made between two searches for those that are still needed.
const BATCHES_PER_SEARCH: usize = 8;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Store {
    /// Oldest first.
    sent: Vec<Batch>,
    made: BTreeSet<String>,
    made_since_search: usize,
    #[serde(skip)]
    index: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Batch {
    pub name: String,
    pub bytes: u64,
    /// Each with its time by this machine's clock.
    pub files: HashMap<Key, i64>,
}

pub(super) fn new_name() -> String {
    format!("{:016x}", fastrand::u64(..))
}

pub(super) fn folder_of(batch: &str) -> String {
    format!("store/{batch}")
}

impl Store {
    pub(super) fn open(index: PathBuf) -> Result<Store> {
        // An index that cannot be understood only costs a second sending.
        let read = files::read(&index)?.and_then(|json| serde_json::from_slice(&json).ok());
        Ok(Store { index, ..read.unwrap_or_default() })
    }

    /// The batch that has this file, and the file's time there.
    pub(super) fn find(&self, key: Key) -> Option<(&str, i64)> {
        self.sent.iter().find_map(|batch| Some((&*batch.name, *batch.files.get(&key)?)))
    }

    pub(super) fn forget(&mut self, name: &str) {
        self.sent.retain(|batch| batch.name != name);
    }

    /// `script` gets the removal of what that makes spare. The largest stays: it is the project.
    pub(super) fn add_sent(&mut self, batch: Batch, script: &mut Script) -> Result<()> {
        self.sent.push(batch);
        if self.sent.len() > MOST_BATCHES_SENT {
            let oldest =
                usize::from(self.sent.iter().all(|other| other.bytes <= self.sent[0].bytes));
            script.on_each("remove", [folder_of(&self.sent.remove(oldest).name)]);
        }
        self.save()
    }

    pub(super) fn add_made(&mut self, name: String) -> Result<()> {
        self.made.insert(name);
        self.made_since_search += 1;
        self.save()
    }

    fn save(&self) -> Result<()> {
        let folder = self.index.parent().expect("it is among the copies");
        files::make_private_folder(folder).doing(format!("make {}", folder.display()))?;
        files::write_json(&self.index, self)
    }

    pub(super) fn is_search_due(&self) -> bool {
        self.made_since_search >= BATCHES_PER_SEARCH
    }

    pub(super) fn drop_unneeded(&mut self, needed: &BTreeSet<String>) -> Script {
        let mut script = Script::default();
        script.on_each("remove", self.made.difference(needed).map(|name| folder_of(name)));
        self.made.retain(|name| needed.contains(name));
        self.made_since_search = 0;
        script
    }
}

/// The batches that the stand-ins in `folder` name. Other slots are at work there, so a file may go
/// while it is looked at.
pub(super) fn named_in(folder: &Path) -> BTreeSet<String> {
    let batch = |entry: walkdir::DirEntry| {
        StandIn::at(entry.path(), &entry.path().symlink_metadata().ok()?).ok()??.batch
    };
    WalkDir::new(folder).into_iter().flatten().filter_map(batch).collect()
}
