//! Gives each version its own build, all at the one path of a slot's copy.
//!
//! A build is what `compile` wrote, what build tools added in the version's runs, and the dates that
//! its sources had. All three come back together, so a tool that goes by dates finds the folder as
//! it left it. A new version starts from the build of its nearest ancestor, never from a loser's,
//! and its changed sources get a date that no other content has had.

mod derived;
mod outside;
mod shelf;
mod unread;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

pub(super) use derived::Rerun;
pub use derived::SetupReads;
pub(super) use shelf::{Kept, Shelf};

use super::built::{self, Written};
use super::eval::EvalCopy;
use super::inventory::Class;
use super::outputs::as_text;
use crate::error::{Doing, Result};
use crate::repo::Id;
use shelf::Build;

/// How far back a build to start from is looked for.
const MOST_ANCESTORS: usize = 500;

/// A version, and the files of it that are built.
#[derive(Clone)]
pub struct Version {
    pub commit: Id,
    pub files: Id,
}

/// A build that the copy is ready for.
pub struct Building {
    /// Otherwise it is the start, from whose build the wanted one will begin.
    pub is_wanted: bool,
    pub is_start: bool,
    pub reruns_setup: bool,
    /// What `setup` and the start's build took at most, in seconds.
    pub longest: f64,
    /// Its sources are dated this far in the future.
    pub ahead: Duration,
}

impl EvalCopy {
    fn shelf(&mut self) -> &mut Shelf {
        self.shelf.as_mut().expect("only a copy with a shelf has builds")
    }

    pub(super) fn kept(&self, path: &Path) -> Option<&Kept> {
        self.shelf.as_ref()?.now.files.get(path)
    }

    fn has_build_steps(&self) -> bool {
        self.prepared.commands.compile.is_some() || self.prepared.rerun.is_some()
    }

    /// Gets ready for the next build that `wanted` needs, if any. `with_start`: the start's is first.
    pub fn begin_build(
        &mut self,
        wanted: &Version,
        with_start: bool,
        is_unguarded: bool,
    ) -> Result<Option<Building>> {
        let base = self.mirror.base.clone();
        let Some(shelf) = &mut self.shelf else { return Ok(None) };
        let tree = base.repo.tree_of(&wanted.files)?;
        if shelf.can_serve(&tree) {
            return Ok(None);
        }
        let is_start_due = !std::mem::replace(&mut shelf.has_tried_start, true) && with_start;
        let is_wanted = !is_start_due || tree == shelf.start_tree;
        let tree = if is_wanted { tree } else { shelf.start_tree.clone() };
        let (is_start, longest) = (tree == shelf.start_tree, shelf.start.longest);

        if self.is_in_use || is_unguarded {
            self.undo_unknown_writes()?;
        }
        let mut build = self.build_to_start_from(wanted, is_start)?;
        let changed = match &build.tree {
            Some(from) if !self.shelf().builds_outside => base.repo.changes(from, &tree)?,
            _ => {
                let mut changed = base.repo.changes(&base.start, &tree)?;
                changed.extend(self.sources().into_iter().map(|path| (path, None)));
                changed
            }
        };
        let changed: Vec<PathBuf> = changed.into_keys().collect();
        self.outdate(&mut build, &changed);
        (build.tree, build.rewrote) = (None, Vec::new());
        self.take_up(&tree, build, changed)?;

        let reruns_setup = self.prepared.rerun.is_some();
        let began = self.shelf().clock()?;
        self.shelf().building = Some((tree, began));
        self.is_in_use = self.has_build_steps();
        Ok(Some(Building { is_wanted, is_start, reruns_setup, longest, ahead: self.ahead() }))
    }

    fn build_to_start_from(&mut self, wanted: &Version, is_start: bool) -> Result<Build> {
        // Where the eval builds, no ancestor need have run in this slot, and its tool judges.
        if !is_start && !self.has_build_steps() {
            return Ok(self.shelf().now.clone());
        }
        let base = self.mirror.base.clone();
        let mut next = Some(wanted.commit.clone()).filter(|_| !is_start);
        for _ in 0..MOST_ANCESTORS {
            let Some(commit) = next.filter(|commit| *commit != base.start) else { break };
            if let Some(build) = self.shelf().take_down(&base.repo.tree_of(&commit)?) {
                return Ok(build);
            }
            next = base.repo.parent_of(&commit)?;
        }
        Ok(self.shelf().start.clone())
    }

    /// Takes out of `build` what its tools might not know to be out of date.
    fn outdate(&self, build: &mut Build, changed: &[PathBuf]) {
        if build.tree.is_none() && self.has_build_steps() {
            build.perishable.add_objects(self.given_objects());
        }
        // A Makefile's usual gap is a header; for other files, a build command is taken at its word.
        let mut suspect = changed.to_vec();
        suspect.retain(|path| !self.has_build_steps() || built::is_c_family(path));
        let gone = build.perishable.outdated_by(&suspect).into_iter().chain(self.derived_paths());
        build.files.extend(gone.map(|path| (path, Kept::Gone)));
        if self.prepared.rerun == Some(Rerun::FromScratch) {
            let is_setups =
                |path: &Path| self.prepared.paths.contains(path) && !self.is_tracked(path);
            let inside = build.files.iter_mut().filter(|(path, _)| path.ancestors().any(is_setups));
            inside.for_each(|(_, kept)| *kept = Kept::Gone);
        }
        for path in changed.iter().flat_map(|path| path.ancestors()) {
            build.files.remove(path);
        }
    }

    /// The objects that came with the checkout or from `setup`, and that have a source here.
    fn given_objects(&self) -> Vec<PathBuf> {
        let items = self.mirror.base.inventory.items.keys();
        let sources = items.clone().filter(|path| built::is_c_family(path));
        let names: BTreeSet<_> = sources.filter_map(|path| path.file_prefix()).collect();
        let given = items.filter(|path| self.is_users(path)).chain(&self.prepared.paths);
        let given =
            given.filter(|path| built::is_object(path) || path.extension() == Some("d".as_ref()));
        let has_source = |path: &&PathBuf| path.file_prefix().is_some_and(|it| names.contains(it));
        given
            .filter(has_source)
            .filter(|path| self.environment_of(path).is_none())
            .cloned()
            .collect()
    }

    /// Shelves what the commands wrote since `begin_build`, unless they failed.
    pub fn end_build(&mut self, has_passed: bool, seconds: f64) -> Result<()> {
        let (tree, began) = self.shelf().building.take().expect("a build has begun");
        let mut written = Vec::new();
        if std::mem::take(&mut self.is_in_use) {
            self.mirror.last_used = SystemTime::now();
            let scan = self.mirror.scan()?;
            written = self.take_in([scan.changed, scan.strays].concat())?;
            written.retain(|one| !self.scope.is_warm(&one.path) || self.is_tracked(&one.path));
        }
        self.products.extend(written.iter().map(|one| one.path.clone()));
        if !has_passed {
            return Ok(());
        }

        self.built.sort(&self.mirror.root, &written, false);
        // Whatever `compile` puts in a tagged folder starts the next build too.
        if self.has_build_steps() {
            self.built.perishable.take_of_version();
        }
        for one in written {
            if self.is_tampering(&one.path)? {
                let unit = as_text(self.mirror.base.inventory.unit_of(&one.path));
                self.shelf().now.rewrote.push(unit);
            } else if self.keep(&one)? {
                self.products.remove(&one.path);
                // A program runs at another speed from the pages that its linker wrote than from
                // a copy, and the version that it is compared with will be a copy.
                if self.shelf().forget_inode_of_program(&one) {
                    self.products.insert(one.path);
                }
            }
        }
        let ended = self.has_build_steps().then(|| self.shelf().clock()).transpose()?;
        let seconds = seconds + self.prepared.seconds;
        let shelf = self.shelf();
        shelf.unchecked = Some((began, ended));
        (shelf.now.tree, shelf.now.longest) = (Some(tree), shelf.now.longest.max(seconds));
        self.shelve()
    }

    /// A build may rewrite its own sources, and such given files as the start's build does.
    fn is_tampering(&self, path: &Path) -> Result<bool> {
        let start = &self.shelf.as_ref().expect("a build has a shelf").start;
        let unit = self.mirror.base.inventory.unit_of(path);
        let next = start.files.range(unit.to_owned()..).next();
        let is_usual = next.is_some_and(|(made, _)| made.starts_with(unit));
        let is_free = self.scope.is_editable(path) || self.environment_of(path).is_some();
        let is_guarded = start.tree.is_some() && !is_usual && !is_free;
        Ok(is_guarded && self.mirror.should_exist(path) && !self.mirror.is_intact(path)?)
    }

    /// Adds a path to the build that is in the copy. False if it is of a kind that cannot be kept.
    fn keep(&mut self, one: &Written) -> Result<bool> {
        let is_linked = self.mirror.base.shared.iter().any(|link| link.starts_with(&one.path));
        let root = self.mirror.root.clone();
        Ok(!is_linked && self.shelf().keep(&root, one)?)
    }

    /// Adds to the version's build what has a reason to stay of all that a run wrote.
    pub(super) fn add_to_build(&mut self, written: &[Written]) -> Result<()> {
        if self.prepared.commands.compile.is_some() {
            self.products.extend(self.built.perishable.take_of_version());
        }
        let (root, mut has_grown) = (self.mirror.root.clone(), false);
        for one in written {
            if self.products.contains(&one.path) || self.scope.is_warm(&one.path) {
                continue;
            }
            let is_news = !self.shelf().holds(&root, &one.path)?;
            has_grown |= is_news;
            if is_news && !self.keep(one)? {
                self.products.insert(one.path.clone());
            }
        }
        if has_grown { self.shelve() } else { Ok(()) }
    }

    fn shelve(&mut self) -> Result<()> {
        let perishable = self.built.perishable.clone();
        let shelf = self.shelf();
        (shelf.now.perishable, shelf.now.written_until) = (perishable, Some(SystemTime::now()));
        shelf.put_up()
    }

    /// What the version's build changed of the given files, against the rules.
    pub(super) fn rewritten_by_build(&self) -> Vec<PathBuf> {
        self.shelf.iter().flat_map(|shelf| shelf.now.rewrote.clone()).collect()
    }

    /// Puts a version that has been built in the copy.
    pub(super) fn bring_build(&mut self, version: &Version) -> Result<()> {
        let tree = self.mirror.base.repo.tree_of(&version.files)?;
        if self.shelf().now.tree.as_ref() == Some(&tree) {
            return Ok(());
        }
        let build = self.shelf().take_down(&tree).expect("it has just been built or found");
        self.take_up(&tree, build, Vec::new())
    }

    /// Makes the copy hold `tree` and `build`, with the `changed` sources newer than all of that.
    fn take_up(&mut self, tree: &Id, build: Build, mut changed: Vec<PathBuf>) -> Result<()> {
        self.built.perishable = build.perishable.clone();
        let before = std::mem::replace(&mut self.shelf().now, build);
        let now = &self.shelf.as_ref().expect("a build has a shelf").now;
        let paths = before.files.keys().chain(now.files.keys());
        let differing = paths.filter(|path| before.files.get(*path) != now.files.get(*path));
        self.products.extend(differing.cloned());
        // With nothing built here, a tool may be building elsewhere, and must see what changed.
        let has_dates = now.has_products();
        self.drop_products()?;

        let switched = self.mirror.switch(tree, &|_| true)?;
        self.undo(switched.iter().filter(|path| self.kept(path).is_some()).cloned().collect())?;
        if !has_dates || self.shelf().builds_outside {
            self.shelf().now.dates.clear();
            changed.extend(switched);
        }
        self.date_sources(&changed)
    }

    fn date_sources(&mut self, changed: &[PathBuf]) -> Result<()> {
        let mut wanted = std::mem::take(&mut self.shelf().now.dates);
        // A build script may watch a whole folder.
        let with_folders = |paths: &[PathBuf]| -> BTreeSet<PathBuf> {
            let all = paths.iter().flat_map(|path| path.ancestors());
            all.filter(|path| *path != "").map(Path::to_owned).collect()
        };
        if !changed.is_empty() {
            let date = self.shelf().new_date();
            wanted.extend(with_folders(changed).into_iter().map(|path| (path, date)));
        }
        self.mirror.newest = self.shelf().latest_date;

        let mut sources = self.sources();
        sources.extend(self.mirror.changed_paths().cloned());
        let mut dates = BTreeMap::new();
        for path in with_folders(&sources) {
            let is_rewritten = matches!(self.kept(&path), Some(Kept::File { .. }));
            let found = self.mirror.look(&path)?.filter(|found| !found.is_symlink());
            let Some(found) = found.filter(|_| !is_rewritten) else { continue };
            let action = || format!("date {} in a copy", path.display());
            let has = found.modified().doing(action())?;
            let date = wanted.get(&path).copied().unwrap_or(has);
            if date != has {
                let file = File::open(self.mirror.root.join(&path));
                file.and_then(|file| file.set_modified(date)).doing(action())?;
                self.mirror.accept(&path)?;
            }
            dates.insert(path, date);
        }
        self.shelf().now.dates = dates;
        Ok(())
    }

    /// The start's files that an agent may change.
    pub(super) fn sources(&self) -> Vec<PathBuf> {
        let items = self.mirror.base.inventory.items.iter();
        let files = items.filter(|(_, item)| item.class == Class::Tracked && !item.is_folder);
        files.map(|(path, _)| path).filter(|path| self.scope.is_editable(path)).cloned().collect()
    }

    /// After a restart, all that has changed since `setup` gives way to the start's build.
    pub(super) fn return_to_start(&mut self, written: &[Written]) -> Result<()> {
        let paths = written.iter().map(|one| one.path.clone());
        let shelf = self.shelf.as_ref().expect("a build has a shelf");
        self.products.extend(paths.filter(|path| !self.scope.is_warm(path)));
        let (tree, start) = (shelf.start_tree.clone(), shelf.start.clone());
        self.take_up(&tree, start, Vec::new())
    }

    pub(super) fn put_back_kept(&mut self, path: &Path) -> Result<()> {
        let root = self.mirror.root.clone();
        self.is_spoilt |= !self.shelf().put_back(&root, path)?;
        let mut upwards = path.ancestors().filter(|above| *above != "" && *above != "..");
        upwards.try_for_each(|above| self.mirror.accept(above))
    }
}
