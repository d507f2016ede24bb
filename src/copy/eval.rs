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
use super::caches::{Caches, is_tool_managed};
use super::inventory::{Class, is_environment};
use super::mirror::Mirror;
use super::{files, virtualenv};
use crate::error::{Doing, Result};
use crate::repo::Id;
use crate::scope::Scope;

pub struct EvalCopy {
    mirror: Mirror,
    /// What the last eval rewrote and added. Its gates may read them; the next eval never does.
    written: BTreeSet<PathBuf>,
    strays: Vec<PathBuf>,
    caches: Caches,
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
            let is_package = environment.is_some_and(|folder| path.starts_with(folder));
            let is_own = is_package || made_by_setup.contains(path);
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
            if is_package {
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
        let mut copy = EvalCopy {
            mirror,
            written,
            strays: Vec::new(),
            caches: Caches::default(),
            setup,
            is_set_up,
        };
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

    /// Moves to `commit`, without what the last run left unless `keeps_products`. Returns how far in
    /// the future its files are dated.
    pub fn switch(&mut self, commit: &Id, keeps_products: bool) -> Result<Duration> {
        if !keeps_products {
            self.drop_products()?;
        }
        self.mirror.switch(commit, &|_| true)?;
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
        self.strays = scan.strays;
        for path in scan.changed {
            if self.caches.holds(&path) {
                let Mirror { root, stamps, .. } = &mut self.mirror;
                if !self.caches.survives(root, &path, stamps).doing("read a copy")? {
                    self.strays.push(path);
                }
                continue;
            }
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
                self.written.insert(path);
            } else {
                self.mirror.restore(&path)?;
            }
        }
        if outputs.is_none() {
            let units = self.strays.iter().map(|path| base.inventory.unit_of(path));
            rewritten.extend(
                units.filter(|unit| base.inventory.class_of(unit).is_some()).map(Path::to_owned),
            );
        }
        rewritten.retain(|path| outputs.is_none_or(|outputs| !outputs.contains(path)));
        Ok(rewritten.into_iter().collect())
    }

    /// Lets the ignored files that the last run added stay: it was of a proven version.
    pub fn keep_caches(&mut self) -> Result<()> {
        let Mirror { root, stamps, base, .. } = &mut self.mirror;
        let new: Vec<_> =
            self.strays.iter().filter(|path| self.caches.may_take(path)).cloned().collect();
        for path in base.repo.ignored_in(root, &new)? {
            self.strays.retain(|stray| *stray != path);
            self.strays.extend(self.caches.take(root, &path, stamps).doing("read a copy")?);
        }
        Ok(())
    }

    fn drop_products(&mut self) -> Result<()> {
        for path in std::mem::take(&mut self.strays) {
            // A folder above it may have become a link that leads out of the copy.
            let full = self.mirror.root.join(&path);
            if !self.mirror.is_reached_directly(&path)? {
                continue;
            } else if is_tool_managed(&full) {
                self.mirror.stamps.unwatch(&path);
            } else {
                files::remove(&full)?;
            }
        }
        for path in std::mem::take(&mut self.written) {
            let item = self.mirror.base.inventory.items.get(&path).copied();
            match item.filter(|item| item.class == Class::Ignored && !item.is_folder) {
                Some(item) => {
                    let parent = path.parent().unwrap_or(Path::new(""));
                    files::make_folders(&self.mirror.root, parent).doing("mend a copy")?;
                    self.mirror.adopt(&path, item)?;
                }
                None => self.mirror.restore(&path)?,
            }
        }
        Ok(())
    }
}

fn marker_in(room: &Path) -> PathBuf {
    room.with_added_extension("ready")
}
