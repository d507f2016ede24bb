//! upslope's own store of git objects.
//!
//! `git gc --prune=now` deletes every object that no ref holds, at any moment. So all that upslope
//! makes goes to a store that gc does not look at, and is copied to the user's when a ref needs it.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use git2::{Buf, ObjectType, Oid, Repository};

use super::{Id, Repo, oid};
use crate::error::{Doing, Result};
use crate::files::{if_present, remove};

/// How long a write is tried again. gc takes locks, and removes temporary files and empty folders.
const PATIENCE: Duration = Duration::from_secs(1);

impl Repo {
    pub(super) fn own_objects(&self) -> PathBuf {
        self.own_folder().join("objects")
    }

    pub(super) fn own_folder(&self) -> PathBuf {
        self.common_dir.join("upslope-objects")
    }

    /// Lets `store` read upslope's own objects, if there are any yet.
    pub(super) fn see_own_objects(&self) -> Result<()> {
        let store = self.store();
        let odb = store.odb().doing("open the git repository")?;
        odb.add_disk_alternate(&self.own_objects().to_string_lossy())
            .doing("open upslope's objects")
    }

    /// The handle that writes. It is made on first use, so that reading needs no right to write.
    pub(super) fn own(&self) -> Result<MutexGuard<'_, Repository>> {
        Repo::check_unmoved(&self.git_dir)?;
        if self.own.get().is_none() {
            let folder = self.own_folder();
            if fs::read(folder.join("HEAD")).unwrap_or_default().is_empty() {
                self.skeleton(&folder, "ref: refs/heads/none").doing("make a store for objects")?;
            }
            let own = Repository::open_bare(&folder).doing("open upslope's objects")?;
            self.see_own_objects()?;
            self.own.get_or_init(|| Mutex::new(own));
        }
        Ok(self.own.get().expect("set above").lock().expect("no panic while the store is held"))
    }

    /// The caller holds the lock of every climb. What a ref holds is in the user's store too.
    pub fn remove_own_objects(&self) -> Result<()> {
        remove(&self.own_folder())
    }

    /// Copies to the user's store all that a commit or a tree needs, and returns those objects.
    pub(super) fn publish(&self, version: &Id) -> Result<Vec<Oid>> {
        Repo::check_unmoved(&self.git_dir)?;
        let store = self.store();
        let copy = || {
            let users = Repository::open(&self.git_dir)?;
            let (from, to) = (store.odb()?, users.odb()?);
            let is_own = |id: Oid| loose(self.own_objects(), id).exists();
            let (mut needed, mut next) = (Vec::new(), vec![(oid(&store, version)?, true)]);
            while let Some((id, has_parts)) = next.pop() {
                if !is_own(id) {
                    continue;
                }
                needed.push(id);
                let Some(object) = has_parts.then(|| store.find_object(id, None)).transpose()?
                else {
                    continue;
                };
                if let Some(commit) = object.as_commit() {
                    let parents = commit.parent_ids().filter(|parent| !to.exists(*parent));
                    next.extend(parents.chain([commit.tree_id()]).map(|id| (id, true)));
                }
                let entries = object.as_tree().into_iter().flat_map(|tree| tree.iter());
                next.extend(entries.map(|at| (at.id(), at.kind() == Some(ObjectType::Tree))));
            }
            // Parts first, so that a kill leaves no commit without them.
            for id in needed.iter().rev().filter(|id| !to.exists(**id)) {
                let object = from.read(*id)?;
                to.write(object.kind(), object.data())?;
            }
            Ok::<_, git2::Error>(needed)
        };
        patiently(copy).doing("write to the git repository")
    }

    /// For a commit that a ref has just been pointed at. A gc that began earlier has not seen that
    /// ref, and may yet delete the commit's files; but it leaves a pack alone that is newer than itself.
    pub(super) fn outlast_gc(&self, commit: &Id) -> Result<()> {
        let is_collecting = self.common_dir.join("gc.pid").exists();
        let needed = self.publish(commit)?;
        if !is_collecting || needed.is_empty() {
            return Ok(());
        }
        let store = self.store();
        let pack = || {
            let (mut builder, mut bytes) = (store.packbuilder()?, Buf::new());
            needed.iter().try_for_each(|id| builder.insert_object(*id, None))?;
            builder.write_buf(&mut bytes)?;
            let odb = store.odb()?;
            let mut writer = odb.packwriter()?;
            writer.write_all(&bytes).map_err(|error| git2::Error::from_str(&error.to_string()))?;
            writer.commit().map(drop)
        };
        patiently(pack).doing("write to the git repository")
    }

    /// Puts a commit's new objects on the disk, so that a power cut cannot leave the journal
    /// naming a commit that is gone.
    pub fn make_durable(&self, parent: &Id, commit: &Id) -> Result<()> {
        let earlier = self.publish(parent)?;
        for id in self.publish(commit)?.into_iter().filter(|id| !earlier.contains(id)) {
            // A packed object has no file of its own.
            let file = File::open(loose(self.common_dir.join("objects"), id));
            if_present(file.and_then(|file| file.sync_all())).doing("flush a git object")?;
        }
        Ok(())
    }
}

fn loose(objects: PathBuf, id: Oid) -> PathBuf {
    let hex = id.to_string();
    objects.join(&hex[..2]).join(&hex[2..])
}

pub(super) fn patiently<T, E>(mut write: impl FnMut() -> Result<T, E>) -> Result<T, E> {
    let began = Instant::now();
    loop {
        match write() {
            Err(_) if began.elapsed() < PATIENCE => std::thread::sleep(PATIENCE / 50),
            written => return written,
        }
    }
}
