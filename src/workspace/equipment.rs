//! What an agent's copy needs besides the project's files if the eval is to work there: the
//! environments, the ignored files that the eval reads, and what `setup` makes. None of it is ever
//! part of an edit, and nothing hidden is among it.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::agent::{AgentCopy, Edit};
use super::base::duplicate;
use super::inventory::{Class, is_build_folder, is_environment};
use super::mirror::is_readable_file;
use super::outputs::Outputs;
use super::prepared::{Commands, Prepared};
use super::stamps::Scan;
use super::virtualenv;
use crate::error::{Doing, Result};
use crate::files;
use crate::repo::Id;

/// What the eval is known to use.
#[derive(Clone)]
pub struct Needs {
    /// The ignored files and folders that it reads. None: any of them.
    pub inputs: Option<Vec<PathBuf>>,
    /// Whether the other files of an ignored folder come along with one that it reads.
    pub takes_whole_folders: bool,
    pub outputs: Outputs,
    /// A link to a `share` path is safe only where a sandbox makes that read-only.
    pub is_sandboxed: bool,
}

pub(super) struct Equipment {
    needs: Needs,
    /// From the checkout.
    brought: BTreeSet<PathBuf>,
    environments: Vec<PathBuf>,
    prepared: Prepared,
    /// Something is lost that only `setup` can make.
    is_spoilt: bool,
}

impl AgentCopy {
    /// Readies the copy for a call. True if it still needs what `setup` makes, and then `accept_setup`.
    pub fn equip(&mut self, needs: Needs, commands: Commands) -> Result<bool> {
        let has_setup = commands.setup.is_some();
        self.tidy()?;
        if let Some(spoilt) = self.equipment.take_if(|equipment| equipment.is_spoilt) {
            spoilt.prepared.paths.iter().rev().try_for_each(|path| self.take_out(path))?;
        }
        if self.equipment.is_some() {
            return Ok(false);
        }
        let base = self.mirror.base.clone();
        Prepared::discard(&base.folder.join(&self.name))?;
        let is_top = |(path, item): &(&PathBuf, &super::inventory::Item)| {
            item.is_folder && item.class != Class::Tracked && is_environment(&base.root.join(path))
        };
        let environments = base.inventory.items.iter().filter(is_top).map(|(path, _)| path.clone());
        self.equipment = Some(Equipment {
            needs,
            brought: BTreeSet::new(),
            environments: environments.collect(),
            prepared: Prepared::read(&base, &self.name, commands)?,
            is_spoilt: false,
        });
        for path in base.inventory.items.keys().chain(&base.shared) {
            if self.mirror.stamps.stamp(path).is_none() && self.may_have(path) {
                self.bring(path)?;
            }
        }
        if has_setup {
            self.reset(&base.start, &base.start)?;
            self.equipped().is_spoilt = true;
        }
        Ok(has_setup)
    }

    pub fn is_equipped(&self) -> bool {
        self.equipment.is_some()
    }

    pub fn accept_setup(&mut self) -> Result<()> {
        let Scan { changed, strays } = self.mirror.scan()?;
        let (mut pending, mut made) = ([changed, strays].concat(), BTreeSet::new());
        while let Some(path) = pending.pop() {
            let full = self.mirror.root.join(&path);
            let is_source = self.mirror.base.inventory.class_of(&path) == Some(Class::Tracked);
            match self.mirror.look(&path)? {
                _ if self.is_withheld(&path) || (is_source && self.scope.is_editable(&path)) => {
                    self.take_out(&path)?;
                    continue;
                }
                None => self.mirror.accept(&path)?,
                Some(_) if is_build_folder(&full) => self.mirror.stamps.unwatch(&path),
                Some(found) if found.is_dir() => {
                    files::unlock(&full, &found).doing("read a copy")?;
                    let names = files::names_in(&full).doing("read a copy")?;
                    pending.extend(names.into_iter().map(|name| path.join(name)));
                    self.mirror.accept(&path)?
                }
                Some(_) => self.mirror.accept(&path)?,
            }
            made.extend(self.mirror.look(&path)?.map(|_| path));
        }
        // A build among these may be of any version.
        let base = self.mirror.base.clone();
        self.mirror.last_used = SystemTime::now();
        for (path, item) in &base.inventory.items {
            if item.class == Class::Tracked && !item.is_folder && self.scope.is_editable(path) {
                self.mirror.restore(path)?;
            }
        }
        let root = self.mirror.root.clone();
        let packages: Vec<PathBuf> =
            made.iter().filter(|path| is_environment(&root.join(path))).cloned().collect();
        let Equipment { prepared, environments, is_spoilt, .. } = self.equipped();
        environments.extend(packages);
        *is_spoilt = false;
        prepared.save(&root, made, &|path| environments.iter().any(|top| path.starts_with(top)))
    }

    /// Moves to an agent's edit so far: `commit`, and the files in `from` that it would leave out.
    /// What earlier commands have added here stays.
    pub fn follow(&mut self, commit: &Id, from: &Path, edit: &Edit) -> Result<()> {
        (self.seen, self.mirror.last_used) = (None, SystemTime::now());
        for path in self.mirror.scan()?.changed {
            if !self.is_equipment(&path) {
                self.mirror.restore(&path)?;
            }
        }
        self.switch(commit)?;
        for path in edit.dropped.iter().chain(&edit.ignored).filter(|it| !self.is_withheld(it)) {
            let (source, to) = (from.join(path), self.mirror.root.join(path));
            let copy = || {
                let found = files::look(&source)?.filter(is_readable_file);
                let Some(found) = found else { return Ok(()) };
                // A link on the way could lead to what the agent cannot read itself.
                if source.canonicalize()? != source {
                    return Ok(());
                }
                files::make_folders_for(&self.mirror.root, path)?;
                files::clear(&to).and_then(|()| duplicate(&source, &to, found.modified()?))
            };
            copy().doing(format!("copy {}", path.display()))?;
        }
        Ok(())
    }

    /// Undoes what was done here, but for builds and downloads that would take long to repeat.
    pub(super) fn tidy(&mut self) -> Result<()> {
        let seen = self.seen.take().filter(|_| self.mirror.root.is_dir());
        let scan = seen.map_or_else(|| self.mirror.scan(), Ok)?;
        if self.equipment.is_some() {
            self.mirror.last_used = SystemTime::now();
        }
        for path in &scan.strays {
            let full = self.mirror.root.join(path);
            let is_bytecode = path.ends_with("__pycache__") && self.environment_of(path).is_some();
            let is_dear = is_bytecode || self.scope.is_warm(path) || is_build_folder(&full);
            match self.equipment.is_some() && is_dear && !full.is_symlink() {
                true => self.mirror.stamps.unwatch(path),
                false => files::remove(&full)?,
            }
        }
        scan.changed.iter().try_for_each(|path| self.put_back(path))?;
        if let Some(Equipment { prepared, is_spoilt, .. }) = &mut self.equipment {
            let mut builds =
                prepared.paths.iter().filter(|it| self.mirror.stamps.stamp(it).is_none());
            *is_spoilt |= builds.any(|path| !self.mirror.root.join(path).exists());
        }
        self.seen = Some(Scan::default());
        Ok(())
    }

    /// Whether `path` is the eval's business rather than the agent's work.
    pub(super) fn is_equipment(&self, path: &Path) -> bool {
        let Some(Equipment { brought, prepared, needs, .. }) = &self.equipment else {
            return false;
        };
        let is_tracked = self.mirror.base.inventory.class_of(path) == Some(Class::Tracked);
        let is_given = |above: &Path| brought.contains(above) || prepared.paths.contains(above);
        match is_tracked || self.mirror.is_changed(path) {
            _ if self.scope.names(path) => false,
            true => needs.outputs.rewrites(path) && !self.scope.is_editable(path),
            false => path.ancestors().any(is_given) || needs.outputs.makes(path),
        }
    }

    pub(super) fn furnish_links(&self, room: &Path) -> Result<()> {
        let Some(Equipment { brought, .. }) = &self.equipment else { return Ok(()) };
        let (base, top) = (&self.mirror.base, self.mirror.root.file_name().unwrap_or_default());
        let place = |(link, target): (&PathBuf, &PathBuf)| {
            files::normalise(&Path::new(top).join(link).join("..").join(target))
        };
        let hidden: Vec<_> =
            base.links.iter().filter(|(link, _)| self.is_withheld(link)).map(place).collect();
        let wanted = base.links.iter().filter(|(link, _)| brought.contains(*link)).map(place);
        let wanted: Vec<_> = wanted.filter(|place| place.starts_with(super::LINKED)).collect();
        let is_in = |at: &Path, places: &[PathBuf]| places.iter().any(|it| at.starts_with(it));
        base.outside.furnish_those(room, &|at| is_in(at, &wanted) && !is_in(at, &hidden))
    }

    fn equipped(&mut self) -> &mut Equipment {
        self.equipment.as_mut().expect("the copy is equipped")
    }

    fn environment_of(&self, path: &Path) -> Option<PathBuf> {
        self.equipment.as_ref()?.environments.iter().find(|top| path.starts_with(top)).cloned()
    }

    /// A virtualenv may be called `.env`.
    pub(super) fn is_withheld(&self, path: &Path) -> bool {
        let is_folder =
            || self.mirror.root.join(path).is_dir() || self.environment_of(path).is_some();
        match path.ends_with(".env") && is_folder() {
            true => self.is_hidden(&path.join("bin")),
            false => self.is_hidden(path),
        }
    }

    fn may_have(&self, path: &Path) -> bool {
        let (base, needs) = (&self.mirror.base, &self.equipment.as_ref().expect("equipped").needs);
        if self.is_withheld(path) || needs.outputs.makes(path) {
            return false;
        }
        let Some(item) = base.inventory.items.get(path) else { return needs.is_sandboxed };
        let unit = base.inventory.unit_of(path);
        let leads_here = |input: &PathBuf| {
            let near = if needs.takes_whole_folders { unit } else { path };
            path.starts_with(input) || input.starts_with(near)
        };
        self.environment_of(path).is_some()
            || item.class == Class::Ignored
                && (self.scope.is_warm(path)
                    || self.scope.protection(path).is_some() && path == unit
                    // These leave no trace of being used.
                    || path == unit && (item.is_folder || base.links.contains_key(path))
                    || needs.inputs.as_ref().is_none_or(|inputs| inputs.iter().any(leads_here)))
    }

    fn bring(&mut self, path: &Path) -> Result<()> {
        let (base, root) = (self.mirror.base.clone(), self.mirror.root.clone());
        let action = || format!("copy {}", path.display());
        match base.inventory.items.get(path) {
            Some(item) => self.mirror.adopt(path, *item)?,
            None => files::make_folders_for(&root, path)
                .and_then(|()| files::clear(&root.join(path)))
                .and_then(|()| symlink(base.repo.root.join(path), root.join(path)))
                .doing(action())?,
        }
        if let Some(environment) = self.environment_of(path) {
            virtualenv::relocate(&base, &root, &environment, path).doing(action())?;
        }
        self.equipped().brought.insert(path.to_owned());
        path.ancestors().filter(|it| *it != "").try_for_each(|it| self.mirror.accept(it))
    }

    fn put_back(&mut self, path: &Path) -> Result<()> {
        let root = self.mirror.root.clone();
        match self.equipment.as_mut().filter(|_| !self.mirror.is_changed(path)) {
            Some(equipment) if equipment.prepared.paths.contains(path) => {
                equipment.is_spoilt |= !equipment.prepared.put_back(&root, path)?;
                self.mirror.accept(path)
            }
            Some(equipment) if equipment.brought.contains(path) => self.bring(path),
            _ => self.mirror.restore(path),
        }
    }

    /// Makes `path` what it is in a copy that was never equipped.
    fn take_out(&mut self, path: &Path) -> Result<()> {
        if let Some(equipment) = &mut self.equipment {
            equipment.brought.remove(path);
        }
        let is_tracked = self.mirror.base.inventory.class_of(path) == Some(Class::Tracked);
        if (is_tracked || self.mirror.is_changed(path)) && !self.is_hidden(path) {
            return self.mirror.restore(path);
        }
        self.mirror.stamps.forget(path);
        match self.mirror.is_reached_directly(path)? {
            true => files::remove(&self.mirror.root.join(path)),
            false => Ok(()),
        }
    }
}
