//! The copy in which evals run. No agent ever works in it.
//!
//! Each run starts from the commit, the user's inputs and what `setup` made. Whatever a run writes
//! in the copy or beside it is undone before the next, unless `warm` names it or a build tool made
//! it. Paths are from the top of the copy, so those beside it start with `..`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::base::{Base, For};
use super::builds::{Kept, Shelf, Version};
use super::built::{self, Built};
use super::elsewhere::Elsewhere;
use super::inventory::{Class, is_environment};
use super::mirror::Mirror;
use super::outputs::Outputs;
use super::prepared::{Commands, Prepared};
use super::virtualenv;
use crate::error::{Doing, Result};
use crate::files::{self, Stamp};
use crate::repo::Id;
use crate::scope::Scope;

pub struct EvalCopy {
    pub(super) mirror: Mirror,
    pub(super) scope: Arc<Scope>,
    pub(super) prepared: Prepared,
    pub(super) built: Built,
    /// Each version's own build, where there is a `setup` or a `compile`.
    pub(super) shelf: Option<Shelf>,
    /// What the last eval wrote. Its gates may read it; the next eval never does.
    pub(super) products: BTreeSet<PathBuf>,
    /// The user's old outputs, which are not here, and the shapes that picked them.
    pub(super) withheld: (BTreeSet<PathBuf>, Outputs),
    /// The user's environments.
    pub(super) environments: Vec<PathBuf>,
    /// What stands beside the copy for the checkout's neighbours.
    pub(super) neighbours: BTreeSet<PathBuf>,
    /// The files and folders in those, and whether each is a folder.
    pub(super) in_neighbours: BTreeMap<PathBuf, bool>,
    /// The version whose eval last ran to a good end here.
    pub(super) last_run: Option<Id>,
    /// A run has begun, and what it wrote has not been looked at: it may have been cut short.
    pub(super) is_in_use: bool,
    pub(super) elsewhere: Elsewhere,
    /// Something is lost that only `setup` can make.
    pub is_spoilt: bool,
    name: String,
}

impl EvalCopy {
    pub fn open(
        base: Arc<Base>,
        name: &str,
        commands: Commands,
        scope: Arc<Scope>,
    ) -> Result<Self> {
        let prepared = Prepared::read(&base, name, commands.clone())?;
        if prepared.ready_at.is_none() {
            EvalCopy::discard(&base, name)?;
        }
        let open_shelf = || Shelf::open(&base.folder.join(name), base.repo.tree_of(&base.start)?);
        let mut copy = EvalCopy {
            shelf: commands.are_any().then(open_shelf).transpose()?,
            mirror: Mirror::open(base.clone(), name, For::Eval)?,
            scope: scope.clone(),
            prepared,
            built: Built::default(),
            products: BTreeSet::new(),
            withheld: Default::default(),
            environments: Vec::new(),
            neighbours: BTreeSet::new(),
            in_neighbours: BTreeMap::new(),
            last_run: None,
            is_in_use: false,
            elsewhere: Elsewhere::default(),
            is_spoilt: false,
            name: name.to_owned(),
        };
        copy.take_items()?;
        copy.link_shared()?;
        copy.take_neighbours()?;
        files::remove(&copy.mirror.root.join(".git"))?;
        base.repo.lend_history(&copy.mirror.root, &base.start)?;
        if copy.is_set_up() {
            copy.take_up_again()?;
            copy.is_spoilt |= copy.has_unwatched_sources();
        }
        if copy.is_spoilt {
            EvalCopy::discard(&base, name)?;
            return EvalCopy::open(base, name, commands, scope);
        }
        Ok(copy)
    }

    fn take_items(&mut self) -> Result<()> {
        let base = self.mirror.base.clone();
        for (path, &item) in &base.inventory.items {
            let is_own = self.environment_of(path).is_some() || self.prepared.paths.contains(path);
            let ready_at = self.prepared.ready_at.as_ref().filter(|_| is_own && !item.is_folder);
            // A package manager or `setup` may have changed it here.
            let keeps = match ready_at {
                Some(ready_at) => {
                    let source =
                        fs::symlink_metadata(base.source_of(path)?).doing("read a copy")?;
                    // With a shelf, what a run has installed is part of its version's build.
                    let is_shelved = self.shelf.is_some() && !self.prepared.paths.contains(path);
                    let is_sound = |own: Metadata| !is_shelved || !is_changed_since(&own, ready_at);
                    !is_changed_since(&source, ready_at)
                        && self.mirror.look(path)?.is_some_and(is_sound)
                }
                None => false,
            };
            if keeps {
                self.mirror.accept(path)?
            } else {
                self.bring_back(path)?
            }
            let is_new_folder = item.is_folder
                && item.class != Class::Tracked
                && self.environment_of(path).is_none();
            // By the checkout, since the base may have lost the mark.
            if is_new_folder && is_environment(&base.repo.root.join(path)) {
                self.environments.push(path.clone());
            }
        }
        // A binary that came along from the checkout, or that a kill left, may be of any version.
        self.mirror.last_used = self.mirror.last_used.max(self.mirror.newest);
        for (path, item) in &base.inventory.items {
            let is_source = item.class == Class::Tracked && !item.is_folder;
            if is_source && self.scope.is_editable(path) && !self.prepared.paths.contains(path) {
                self.mirror.restore(path)?;
            }
        }
        Ok(())
    }

    fn link_shared(&mut self) -> Result<()> {
        let Mirror { base, root, stamps, .. } = &mut self.mirror;
        for path in &base.shared {
            let link = || {
                files::make_folders_for(root, path)?;
                files::clear(&root.join(path))?;
                symlink(base.repo.root.join(path), root.join(path))
            };
            link().doing(format!("link {}", path.display()))?;
            for above in path.ancestors().filter(|above| *above != "") {
                stamps.accept(root, above).doing("read a copy")?;
            }
        }
        Ok(())
    }

    /// Starts to watch the room. An earlier process's leavings cannot be told from a neighbour's
    /// private version, so both go, and the neighbours are made anew.
    fn take_neighbours(&mut self) -> Result<()> {
        let mut staying = BTreeSet::new();
        for path in self.beside()? {
            let full = self.mirror.root.join(&path);
            let is_ours = self.prepared.paths.contains(&path) || built::is_managed(&full);
            match self.is_set_up() {
                true if is_ours && !full.is_symlink() => drop(staying.insert(path)),
                true => files::remove(&full)?,
                false => {}
            }
        }
        self.mirror.stamps.watch_beside(&self.mirror.root);
        self.renew_neighbours(&staying)
    }

    /// Has the room's missing neighbours made, and takes all that is new but `others` for one.
    fn renew_neighbours(&mut self, others: &BTreeSet<PathBuf>) -> Result<()> {
        self.mirror.base.make_room(&self.name, For::Eval)?;
        let mut new = self.beside()?;
        new.retain(|path| !others.contains(path) && self.mirror.stamps.stamp(path).is_none());
        self.neighbours.extend(new.iter().cloned());
        for one in self.take_in(new)? {
            let kind = one.found.map(|found| found.file_type()).filter(|kind| !kind.is_symlink());
            self.in_neighbours.extend(kind.map(|kind| (one.path, kind.is_dir())));
        }
        let old = self.withheld.0.iter().rev().filter(|path| path.starts_with(".."));
        old.cloned().collect::<Vec<_>>().iter().try_for_each(|path| self.remove(path))
    }

    fn beside(&self) -> Result<Vec<PathBuf>> {
        let root = &self.mirror.root;
        let names = files::names_in(&root.join("..")).doing("read a copy")?;
        let others = names.into_iter().filter(|name| Some(&**name) != root.file_name());
        Ok(others.map(|name| Path::new("..").join(name)).collect())
    }

    /// After a restart: of all that has changed since `setup`, only a build tool's files stay.
    fn take_up_again(&mut self) -> Result<()> {
        let ready_at = self.prepared.ready_at.clone().expect("the copy is set up");
        let mut changed = Vec::new();
        for path in self.prepared.paths.clone() {
            let is_sound = |found: Metadata| found.is_dir() || !is_changed_since(&found, &ready_at);
            match self.mirror.look(&path)?.is_some_and(is_sound) {
                true => self.mirror.accept(&path)?,
                false => changed.push(path),
            }
        }
        changed.extend(self.mirror.scan()?.strays);
        let written = self.take_in(changed)?;
        if self.shelf.is_some() {
            self.return_to_start(&written)?;
        } else {
            self.sort(&written, false);
            self.products.extend(self.built.perishable.outdated_by(&["any file".into()]));
            self.drop_products()?;
        }
        if self.is_spoilt { Ok(()) } else { self.prepared.mark_ready() }
    }

    pub fn discard(base: &Base, name: &str) -> Result<()> {
        // The marker first, so that a half-removed copy is never taken for a ready one.
        Prepared::discard(&base.folder.join(name))?;
        Shelf::discard(&base.folder.join(name))?;
        files::remove(&base.folder.join(name))
    }

    pub fn root(&self) -> &Path {
        &self.mirror.root
    }

    pub fn is_set_up(&self) -> bool {
        self.prepared.ready_at.is_some()
    }

    /// Whether something has cleaned the cache folder.
    pub fn is_lost(&self) -> bool {
        !self.prepared.is_marked_ready() || !self.mirror.root.is_dir()
    }

    /// Takes all that the `setup` command left as part of the copy.
    pub fn accept_setup(&mut self, seconds: f64) -> Result<()> {
        let scan = self.mirror.scan()?;
        let written = self.take_in([scan.changed, scan.strays].concat())?;
        if !written.is_empty() {
            self.mirror.last_used = SystemTime::now();
        }
        let mut tools = Built::default();
        tools.sort(&self.mirror.root, &written, false);
        (self.prepared.rerun, self.prepared.seconds) =
            (self.find_rerun(&written, &tools)?, seconds);
        let made = written.into_iter().filter(|one| one.found.is_some()).map(|one| one.path);
        self.prepared.save(&self.mirror.root, made.collect(), &|path| tools.is_package(path))?;
        self.seed_warm()
    }

    /// Gets ready for a run of `commit`, without the user's files that `outputs` makes. Returns how
    /// far in the future its files are dated.
    pub fn switch(&mut self, commit: &Id, outputs: &Outputs, start: RunStart) -> Result<Duration> {
        if self.is_in_use || start.is_unguarded {
            self.undo_unknown_writes()?;
        }
        if !start.keeps_products {
            self.withhold(outputs);
            if self.shelf.is_some() {
                self.bring_build(&start.built)?;
            } else if *commit != self.mirror.commit {
                let differing = self.mirror.base.repo.changes(&self.mirror.commit, commit)?;
                let differing: Vec<PathBuf> = differing.into_keys().collect();
                let outdated = self.built.perishable.outdated_by(&differing);
                self.products.extend(outdated);
            }
            self.drop_products()?;
        }
        self.mirror.switch(commit, &|_| true)?;
        self.elsewhere.before_run(&self.mirror, &self.scope, &start)?;
        if !start.keeps_products {
            self.watch_products()?;
        }
        self.is_in_use = true;
        Ok(self.ahead())
    }

    pub(super) fn ahead(&self) -> Duration {
        self.mirror.newest.duration_since(SystemTime::now()).unwrap_or_default()
    }

    pub(super) fn undo_unknown_writes(&mut self) -> Result<()> {
        let scan = self.mirror.scan()?;
        self.undo(scan.changed.into_iter().chain(scan.strays).collect())
    }

    fn withhold(&mut self, outputs: &Outputs) {
        if self.withheld.1 == *outputs {
            return;
        }
        let old: BTreeSet<_> =
            self.users_paths().into_keys().filter(|path| outputs.makes(path)).collect();
        self.products.extend(old.symmetric_difference(&self.withheld.0).cloned());
        self.withheld = (old, outputs.clone());
    }

    pub fn drop_products(&mut self) -> Result<()> {
        let products = std::mem::take(&mut self.products);
        self.undo(products)
    }

    /// Makes each of `paths` what it is at the start of a run.
    pub(super) fn undo(&mut self, paths: BTreeSet<PathBuf>) -> Result<()> {
        let mut neighbours = BTreeSet::new();
        let mut wanted = Vec::new();
        for path in paths.iter().rev() {
            let is_users = self.mirror.should_exist(path) && !self.withheld.0.contains(path);
            let is_linked = self.mirror.base.shared.iter().any(|link| link.starts_with(path));
            let is_given = is_users || is_linked || self.prepared.paths.contains(path);
            if self.kept(path).map_or(is_given, |kept| *kept != Kept::Gone) {
                wanted.push(path);
            } else if let Some(neighbour) = self.neighbour_of(path) {
                self.remove(path)?;
                neighbours.insert(neighbour);
            } else {
                self.remove(path)?;
            }
        }
        for path in wanted.into_iter().rev() {
            self.put_back(path)?;
        }
        if !neighbours.is_empty() {
            for neighbour in &neighbours {
                self.mirror.stamps.forget_all_in(neighbour);
            }
            let others =
                self.beside()?.into_iter().filter(|path| !neighbours.contains(path)).collect();
            self.renew_neighbours(&others)?;
        }
        Ok(())
    }

    /// A folder stays for as long as it holds something that does.
    fn remove(&mut self, path: &Path) -> Result<()> {
        let full = self.mirror.root.join(path);
        // A folder above it may have become a link that leads out of the copy.
        if self.mirror.is_reached_directly(path)? {
            let is_watched_folder = self.mirror.stamps.stamp(path) == Some(Stamp::Folder)
                && self.mirror.look(path)?.is_some_and(|found| found.is_dir());
            if is_watched_folder && !files::names_in(&full).doing("read a copy")?.is_empty() {
                return Ok(());
            }
            files::remove(&full)?;
        }
        self.mirror.stamps.forget(path);
        Ok(())
    }

    fn put_back(&mut self, path: &Path) -> Result<()> {
        let root = &self.mirror.root;
        if self.mirror.base.shared.iter().any(|link| link.starts_with(path)) {
            self.link_shared()
        } else if self.kept(path).is_some() {
            self.put_back_kept(path)
        } else if self.prepared.paths.contains(path) && !self.mirror.is_changed(path) {
            let is_folder = self.mirror.look(path)?.is_some_and(|found| found.is_dir());
            self.is_spoilt |= !is_folder && !self.prepared.put_back(root, path)?;
            self.mirror.accept(path)
        } else if self.is_users(path) {
            self.bring_back(path)
        } else {
            self.mirror.restore(path)
        }
    }

    fn bring_back(&mut self, path: &Path) -> Result<()> {
        let base = self.mirror.base.clone();
        self.mirror.adopt(path, base.inventory.items[path])?;
        if let Some(environment) = self.environment_of(path) {
            virtualenv::relocate(&base, &self.mirror.root, environment, path)
                .doing(format!("copy {}", path.display()))?;
            self.mirror.accept(path)?;
        }
        Ok(())
    }

    /// Whether `path` came from the checkout, and git does not track it.
    pub(super) fn is_users(&self, path: &Path) -> bool {
        let class = self.mirror.base.inventory.class_of(path);
        class.is_some_and(|class| class != Class::Tracked) && !self.mirror.is_changed(path)
    }

    pub(super) fn is_tracked(&self, path: &Path) -> bool {
        self.mirror.should_exist(path) && !self.is_users(path)
    }

    pub(super) fn environment_of(&self, path: &Path) -> Option<&Path> {
        self.environments.iter().map(PathBuf::as_path).find(|folder| path.starts_with(folder))
    }

    pub(super) fn neighbour_of(&self, path: &Path) -> Option<PathBuf> {
        let is_withheld = path.ancestors().any(|above| self.withheld.0.contains(above));
        self.neighbours
            .get(&path.iter().take(2).collect::<PathBuf>())
            .filter(|_| !is_withheld)
            .cloned()
    }
}

pub struct RunStart {
    pub command: String,
    /// Whose build the run uses.
    pub built: Version,
    /// A gate may use what the eval built or trained.
    pub keeps_products: bool,
    /// No sandbox has kept agents out since the last run.
    pub is_unguarded: bool,
    /// No other run goes on at the same time.
    pub is_alone: bool,
}

fn is_changed_since(file: &Metadata, marker: &Metadata) -> bool {
    (file.ctime(), file.ctime_nsec()) > (marker.mtime(), marker.mtime_nsec())
}
