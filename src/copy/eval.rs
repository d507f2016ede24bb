//! The copy in which evals run. It is reused, so ignored build caches stay warm, and no agent ever
//! works in it.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::base::Base;
use super::inventory::{Class, is_build_folder, is_environment};
use super::mirror::Mirror;
use super::{files, virtualenv};
use crate::error::{Doing, Result};
use crate::repo::Id;
use crate::scope::Scope;

pub struct EvalCopy {
    mirror: Mirror,
    /// Written by runs of this commit, which a guard may want to read; undone at the next commit.
    written: BTreeSet<PathBuf>,
    strays: Vec<PathBuf>,
    /// Whether the strays are from an earlier process, and so of any commit.
    is_inherited: bool,
    setup: Option<String>,
    is_set_up: bool,
}

/// Kept beside the copy once it is ready, so that a restart finds it warm.
#[derive(Serialize, Deserialize)]
struct Ready {
    setup: Option<String>,
    shared: Vec<PathBuf>,
    made_by_setup: BTreeSet<PathBuf>,
}

impl EvalCopy {
    pub fn open(base: Arc<Base>, name: &str, setup: Option<&str>, scope: &Scope) -> Result<Self> {
        let marker = marker_in(&base.folder.join(name));
        let ready = match fs::read(&marker) {
            Err(none) if none.kind() == ErrorKind::NotFound => None,
            // A copy with a marker that cannot be understood is rebuilt like one without.
            read => serde_json::from_slice::<Ready>(&read.doing("read a copy")?).ok(),
        };
        let ready =
            ready.filter(|ready| ready.setup.as_deref() == setup && ready.shared == base.shared);
        let ready_at = match ready {
            Some(_) => Some(fs::metadata(&marker).doing("read a copy")?),
            None => EvalCopy::discard(&base, name).map(|()| None)?,
        };
        let is_set_up = ready.is_some();
        let made_by_setup = ready.map(|ready| ready.made_by_setup).unwrap_or_default();

        let mut mirror = Mirror::open(base.clone(), name)?;
        let mut environment: Option<&Path> = None;
        for (path, &item) in &base.inventory.items {
            let from = base.root.join(path);
            let is_own = item.class == Class::Ignored || made_by_setup.contains(path);
            let keep = || {
                let Some(ready_at) = ready_at.as_ref().filter(|_| is_own) else { return Ok(false) };
                let source = fs::symlink_metadata(&from)?;
                let is_older = (source.ctime(), source.ctime_nsec())
                    <= (ready_at.mtime(), ready_at.mtime_nsec());
                io::Result::Ok(is_older && files::look(&mirror.root.join(path))?.is_some())
            };
            if !item.is_folder && keep().doing("read a copy")? {
                mirror.stamps.accept(&mirror.root, path).doing("read a copy")?;
            } else {
                mirror.adopt(path, item)?;
                if let Some(environment) = environment {
                    virtualenv::relocate(&base, &mirror.root, environment, path)
                        .doing(format!("copy {}", path.display()))?;
                }
            }
            if environment.is_some_and(|folder| path.starts_with(folder)) {
                mirror.stamps.forget(path);
            } else if item.is_folder && item.class != Class::Tracked && is_environment(&from) {
                environment = Some(path);
                mirror.stamps.unwatch(path);
            }
        }
        // A binary that came along from the checkout, or that a kill left, may be of any version.
        mirror.last_used = mirror.last_used.max(mirror.newest);
        for (path, item) in &base.inventory.items {
            let is_source = item.class == Class::Tracked && !item.is_folder;
            if is_source && scope.is_editable(path) && !made_by_setup.contains(path) {
                mirror.restore(path)?;
            }
        }
        for path in &base.shared {
            let link = || {
                files::make_folders(&mirror.root, path.parent().unwrap_or(Path::new("")))?;
                files::clear(&mirror.root.join(path))?;
                symlink(base.repo.root.join(path), mirror.root.join(path))
            };
            link().doing(format!("link {}", path.display()))?;
            for above in path.ancestors().skip(1).filter(|above| *above != "") {
                mirror.stamps.accept(&mirror.root, above).doing("read a copy")?;
            }
            mirror.stamps.unwatch(path);
        }
        for path in made_by_setup.iter().filter(|path| base.inventory.class_of(path).is_none()) {
            mirror.stamps.unwatch(path);
        }
        files::remove(&mirror.root.join(".git"))?;
        base.repo.lend_history(&mirror.root, &base.start)?;

        let (written, setup) = (BTreeSet::new(), setup.map(str::to_owned));
        let mut copy =
            EvalCopy { mirror, written, strays: Vec::new(), is_inherited: true, setup, is_set_up };
        if is_set_up {
            copy.strays = copy.mirror.scan()?.strays;
            copy.mark_ready(made_by_setup)?;
        }
        Ok(copy)
    }

    pub fn discard(base: &Base, name: &str) -> Result<()> {
        // The marker first, so that a half-removed copy is never taken for a ready one.
        files::remove(&marker_in(&base.folder.join(name)))?;
        files::remove(&base.folder.join(name))
    }

    pub fn root(&self) -> &Path {
        &self.mirror.root
    }

    pub fn is_set_up(&self) -> bool {
        self.is_set_up
    }

    /// Takes all that the `setup` command left as part of the copy.
    pub fn accept_setup(&mut self) -> Result<()> {
        let scan = self.mirror.scan()?;
        for path in &scan.changed {
            self.mirror.stamps.accept(&self.mirror.root, path).doing("read a copy")?;
        }
        scan.strays.iter().for_each(|path| self.mirror.stamps.unwatch(path));
        if self.setup.is_some() {
            self.mirror.last_used = SystemTime::now();
        }
        self.is_set_up = true;
        self.mark_ready(scan.changed.into_iter().chain(scan.strays).collect())
    }

    fn mark_ready(&self, made_by_setup: BTreeSet<PathBuf>) -> Result<()> {
        let (setup, shared) = (self.setup.clone(), self.mirror.base.shared.clone());
        let ready = serde_json::to_vec(&Ready { setup, shared, made_by_setup });
        let room = self.mirror.root.parent().expect("a copy is in a room");
        files::write_atomically(&marker_in(room), &ready.doing("describe a copy")?)
    }

    /// Undoes whatever was written here since the last run, when no sandbox kept agents out.
    pub fn undo_intrusions(&mut self) -> Result<()> {
        let scan = self.mirror.scan()?;
        let mut planted = scan.strays.iter().filter(|path| !self.strays.contains(path));
        planted.try_for_each(|path| files::remove(&self.mirror.root.join(path)))?;
        scan.changed.iter().try_for_each(|path| self.mirror.restore(path))
    }

    /// Moves to `commit`. Returns how far in the future its files are dated.
    pub fn switch(&mut self, commit: &Id, outputs: &[PathBuf]) -> Result<Duration> {
        if std::mem::take(&mut self.is_inherited) || *commit != self.mirror.commit {
            self.drop_strays(outputs)?;
            for path in std::mem::take(&mut self.written) {
                self.mirror.restore(&path)?;
            }
            self.mirror.switch(commit, &|_| true)?;
        }
        Ok(self.mirror.newest.duration_since(SystemTime::now()).unwrap_or_default())
    }

    /// Called after each run. Returns the paths that the run rewrote, an ignored folder as one, and
    /// puts back all but `outputs`: those that the eval is known to write.
    pub fn review_run(
        &mut self,
        scope: &Scope,
        outputs: Option<&[PathBuf]>,
    ) -> Result<Vec<PathBuf>> {
        self.mirror.last_used = SystemTime::now();
        files::check_space(&self.mirror.root)?;
        let base = self.mirror.base.clone();
        let scan = self.mirror.scan()?;
        let mut rewritten = BTreeSet::new();
        for path in scan.changed {
            let unit = base.inventory.unit_of(&path).to_owned();
            let is_output = outputs.is_none_or(|outputs| outputs.contains(&unit));
            let is_ignored = base.inventory.class_of(&path) == Some(Class::Ignored);
            // An eval script that was swapped and swapped back has still been tampered with.
            let is_script = scope.protection(&path).is_some();
            if is_script || outputs.is_none() || !self.mirror.is_intact(&path)? {
                rewritten.insert(unit);
            }
            if is_output && (is_ignored || !scope.is_editable(&path)) {
                self.mirror.stamps.accept(&self.mirror.root, &path).doing("read a copy")?;
                self.written.extend(Some(path).filter(|_| !is_ignored));
            } else {
                self.mirror.restore(&path)?;
            }
        }
        if outputs.is_none() {
            rewritten.extend(scan.strays.iter().map(|path| base.inventory.unit_of(path).into()));
        }
        self.strays = scan.strays;
        rewritten.retain(|path| outputs.is_none_or(|outputs| !outputs.contains(path)));
        Ok(rewritten.into_iter().collect())
    }

    /// Only a cache stays: a build folder, or an ignored path that the baseline wrote too. Anything
    /// else could be one candidate's gift to the next.
    fn drop_strays(&mut self, outputs: &[PathBuf]) -> Result<()> {
        let (strays, base) = (std::mem::take(&mut self.strays), self.mirror.base.clone());
        let is_known = |path: &&PathBuf| {
            !path.ends_with("__pycache__") && outputs.contains(&base.inventory.unit_of(path).into())
        };
        let known: Vec<PathBuf> = strays.iter().filter(is_known).cloned().collect();
        let ignored = base.repo.ignored_in(&self.mirror.root, &known)?;
        for path in strays {
            let full = self.mirror.root.join(&path);
            if ignored.contains(&path) || is_build_folder(&full) || is_environment(&full) {
                self.mirror.stamps.unwatch(&path);
            } else {
                files::remove(&full)?;
            }
        }
        Ok(())
    }
}

fn marker_in(room: &Path) -> PathBuf {
    room.with_added_extension("ready")
}
