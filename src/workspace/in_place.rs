//! `in_place`: a candidate's files are swapped into the checkout for one run, and out again.
//!
//! The originals reach the disk before the first swap, so any later upslope command can put them
//! back after a kill.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind::{DirectoryNotEmpty, NotFound};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::base::Base;
use crate::error::{Doing, Error, Result};
use crate::files::{self, read};
use crate::repo::{Id, Mode, Repo};
use crate::scope::Scope;
use crate::text::digest;

const UNDO_OR_RESTART: &str = "your edit is untouched; undo it and run again, \
                               or climb from it with `upslope run --fresh`";

pub struct InPlace {
    base: Arc<Base>,
    /// The `file` paths, and the digest of each as the user had it when the climb was taken up.
    watched: Vec<(PathBuf, Option<String>)>,
    _only_one: File,
}

#[derive(Serialize, Deserialize)]
struct Swap {
    path: PathBuf,
    /// The original's permissions; none when there was no such file.
    original: Option<u32>,
    /// The digest of what was put there; none when the file was taken away.
    placed: Option<String>,
    /// The outermost folder that had to be made for it.
    made: Option<PathBuf>,
}

impl InPlace {
    /// The checkout's `file` paths must be as in one of `versions`: the start, or an applied keep.
    pub fn open(base: Arc<Base>, scope: &Scope, versions: &[Id]) -> Result<InPlace> {
        let lock = try_lock(&base.repo)?.ok_or_else(|| {
            Error::failed("another climb is running in place in this checkout")
                .fix("wait for it, or end it with `upslope stop`")
        })?;
        put_back(&base.repo)?;
        let files = base.files_at(&base.start)?.into_iter().filter(|path| scope.is_editable(path));
        let editable = files.filter(|path| !base.repo.root.join(path).is_symlink());
        let now = |path: PathBuf| {
            let bytes = read(&base.repo.root.join(&path))?;
            let blob = bytes.as_ref().map(|bytes| base.repo.write(&path, bytes, Mode::File));
            let blob = blob.transpose()?.map(|entry| entry.id);
            for version in versions {
                if base.repo.entry(version, &path)?.map(|entry| entry.id) == blob {
                    return Ok((path, bytes.as_deref().map(digest)));
                }
            }
            Err(edited(&path).fix(UNDO_OR_RESTART))
        };
        let watched = editable.map(now).collect::<Result<_>>()?;
        Ok(InPlace { base, watched, _only_one: lock })
    }

    /// Undoes the swap of a climb that was killed, if there is one.
    pub fn recover(repo: &Repo) -> Result<()> {
        if !vault(repo).exists() {
            return Ok(());
        }
        try_lock(repo)?.map_or(Ok(()), |_lock| put_back(repo))
    }

    pub fn swap_in(&self, commit: &Id) -> Result<()> {
        let Base { repo, start, .. } = &*self.base;
        let vault = vault(repo);
        fs::create_dir_all(&vault).doing("make a folder for your originals")?;
        let mut paths: Vec<PathBuf> = repo.changes(start, commit)?.into_keys().collect();
        paths.extend(self.watched.iter().map(|(path, _)| path.clone()));
        paths.sort();
        paths.dedup();

        let content = |version: &Id, path: &Path| {
            let entry = repo.entry(version, path)?;
            entry.map(|entry| Ok((repo.read(path, &entry)?, entry.mode))).transpose()
        };
        let (mut swaps, mut wanted) = (Vec::new(), Vec::new());
        for path in paths {
            let users = read(&repo.root.join(&path))?;
            let new = content(commit, &path)?;
            let then = self.watched.binary_search_by(|(watched, _)| watched.cmp(&path));
            if then.is_ok_and(|index| self.watched[index].1 != users.as_deref().map(digest)) {
                return Err(edited(&path).fix(UNDO_OR_RESTART));
            }
            if new.as_ref().map(|(bytes, _)| bytes) == users.as_ref() {
                continue;
            }
            let save = |bytes: &Vec<u8>| {
                let mode = fs::metadata(repo.root.join(&path))?.permissions().mode();
                let saved = vault.join(swaps.len().to_string());
                files::clear(&saved)?;
                files::create(&saved, bytes, 0o600, SystemTime::now())?.sync_all().map(|()| mode)
            };
            let original = users.as_ref().map(save).transpose().doing("save your original")?;
            let missing = path.ancestors().skip(1).filter(|above| !repo.root.join(above).exists());
            let made = missing.last().map(Path::to_owned);
            let placed = new.as_ref().map(|(bytes, _)| digest(bytes));
            swaps.push(Swap { path, original, placed, made });
            wanted.push(new);
        }
        let record = serde_json::to_vec(&swaps).doing("record the swap")?;
        files::write_durably(&vault.join("swaps.json"), &record).doing("record the swap")?;

        for (swap, new) in swaps.iter().zip(wanted) {
            let new = new.map(|(bytes, mode)| match mode {
                Mode::Executable => (bytes, 0o755),
                _ => (bytes, 0o644),
            });
            replace(&repo.root.join(&swap.path), new)?;
        }
        Ok(())
    }

    pub fn swap_out(&self) -> Result<()> {
        put_back(&self.base.repo)?;
        // An edit to a file that was not swapped may have been measured too.
        for (path, then) in &self.watched {
            if read(&self.base.repo.root.join(path))?.as_deref().map(digest) != *then {
                return Err(edited(path).fix(UNDO_OR_RESTART));
            }
        }
        Ok(())
    }
}

fn vault(repo: &Repo) -> PathBuf {
    repo.git_dir.join("upslope-originals")
}

fn try_lock(repo: &Repo) -> Result<Option<File>> {
    let lock = File::create(vault(repo).with_extension("lock")).doing("lock the checkout")?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => Ok(None),
        locked => locked.map(|()| Some(lock)).doing("lock the checkout"),
    }
}

fn put_back(repo: &Repo) -> Result<()> {
    let vault = vault(repo);
    let swaps: Option<Vec<Swap>> = files::read_json(&vault.join("swaps.json"))?;
    let Some(swaps) = swaps else { return files::remove(&vault) };
    let mut halt = None;
    for (number, swap) in swaps.iter().enumerate() {
        let (file, saved) = (repo.root.join(&swap.path), vault.join(number.to_string()));
        files::remove(&draft_of(&file))?;
        let original = swap.original.map(|mode| fs::read(&saved).map(|bytes| (bytes, mode)));
        let original = original.transpose().doing("read your original")?;
        let now = read(&file)?;
        if now.as_deref().map(digest) == swap.placed {
            replace(&file, original)?;
        } else if now != original.map(|(bytes, _)| bytes) {
            halt = Some(edited(&swap.path).fix(match swap.original {
                Some(_) => format!(
                    "it holds a candidate plus that edit, and your original is {}; \
                     save what you need, copy the original back, and run again",
                    saved.display()
                ),
                None => "a candidate added it; save what you need, remove it, and run again".into(),
            }));
        }
    }
    if let Some(halt) = halt {
        return Err(halt);
    }
    for swap in &swaps {
        let Some(made) = &swap.made else { continue };
        for folder in swap.path.ancestors().skip(1).take_while(|above| above.starts_with(made)) {
            match fs::remove_dir(repo.root.join(folder)) {
                Err(kept) if matches!(kept.kind(), DirectoryNotEmpty | NotFound) => {}
                removed => removed.doing(format!("remove {}", folder.display()))?,
            }
        }
    }
    // The record goes first: without it, the rest is only litter.
    files::remove(&vault.join("swaps.json"))?;
    files::remove(&vault)
}

fn edited(path: &Path) -> Error {
    Error::halted(format!("{} was edited while upslope runs the eval in place", path.display()))
}

fn draft_of(file: &Path) -> PathBuf {
    file.with_added_extension("upslope-swap")
}

fn replace(file: &Path, content: Option<(Vec<u8>, u32)>) -> Result<()> {
    let replace = || {
        let Some((bytes, mode)) = content else { return files::clear(file) };
        let before = files::look(file)?.map(|found| found.modified()).transpose()?;
        // The user's own caches must not serve a candidate either.
        let modified = files::later_second(before.unwrap_or(UNIX_EPOCH).max(SystemTime::now()));
        fs::create_dir_all(file.parent().expect("a file is in a folder"))?;
        files::create(&draft_of(file), &bytes, mode, modified)?.sync_all()?;
        fs::rename(draft_of(file), file)
    };
    replace().doing(format!("write {}", file.display()))
}
