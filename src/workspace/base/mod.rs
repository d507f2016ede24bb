//! The frozen checkout, from which every other copy is made and mended.

mod mentions;
mod outside;
mod routes;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use mentions::Mentions;
pub use outside::LINKED;
pub(super) use outside::{For, Outside};
use routes::Routes;

use super::inventory::{Class, Inventory, Item, is_environment};
use crate::error::{Doing, Error, Result};
use crate::files;
use crate::plan::Plan;
use crate::repo::{Entry, Id, Mode, Repo};
use crate::scope::Scope;

pub struct Base {
    pub repo: Arc<Repo>,
    /// The commit whose files the base holds.
    pub start: Id,
    /// The folder of all of this climb's copies.
    pub folder: PathBuf,
    pub root: PathBuf,
    pub inventory: Inventory,
    /// The user's, when evals run on other machines, where they would not work. No copy has them.
    pub virtualenvs: Vec<PathBuf>,
    /// Paths that evals reach in the checkout itself.
    pub shared: Vec<PathBuf>,
    /// The target that each link has in a copy.
    pub(super) links: BTreeMap<PathBuf, PathBuf>,
    pub outside: Outside,
    /// The plan, the environment and the project's nearest files, as one text.
    pub(super) mentions: String,
}

impl Base {
    /// `on_disk` is the tree that the checkout holds now; it may have moved on from `start`.
    pub fn freeze(
        repo: Arc<Repo>,
        folder: &Path,
        (start, on_disk): (&Id, &Id),
        scope: &Scope,
        skip: &dyn Fn(&Path) -> bool,
        plan: &Plan,
        sandboxed: bool,
    ) -> Result<Base> {
        // The copies hold the user's .env files.
        let made = files::make_private_folder(folder);
        let folder = made.and_then(|()| folder.canonicalize()).doing(format!(
            "make the folder for copies, {} (XDG_CACHE_HOME moves it)",
            folder.display()
        ))?;
        if folder.starts_with(&repo.root) {
            let cause = format!("the copies would be inside the checkout, in {}", folder.display());
            return Err(Error::usage(cause).fix("set XDG_CACHE_HOME to a folder outside it"));
        }
        let shared = scope.shared().to_vec();
        let trial = folder.join("clone-trial");
        let clones = reflink_copy::reflink(repo.git_dir.join("HEAD"), &trial).is_ok();
        files::remove(&trial)?;
        let skip = |path: &Path| skip(path) || shared.iter().any(|shared| shared == path);
        let started = repo.files(start)?.into_iter().map(|(path, _)| path);
        let mut inventory = Inventory::take(&repo, started, clones, &skip)?;
        let is_on_hosts = plan.work.is_on_hosts();
        let virtualenvs = match is_on_hosts {
            true => take_out_virtualenvs(&mut inventory, &repo.root),
            false => Vec::new(),
        };
        let root = root_in(&folder.join("base"), &repo);
        let (start_id, (links, outside, mentions)) = (start.clone(), Default::default());
        let mut base = Base {
            repo,
            start: start_id,
            folder,
            root,
            inventory,
            virtualenvs,
            shared,
            links,
            outside,
            mentions,
        };

        let mut moved_on = base.repo.changes(on_disk, start)?;
        // A submodule's files are taken as they are now.
        moved_on
            .retain(|_, entry| entry.as_ref().is_none_or(|entry| entry.mode != Mode::Submodule));
        let items = &mut base.inventory.items;
        for (path, entry) in &moved_on {
            match (entry, items.get_mut(path)) {
                // Tracked only since the start, like an eval script that has now been committed.
                (None, Some(item)) if !scope.is_editable(path) => item.class = Class::Untracked,
                (_, Some(item)) if item.is_folder => items.retain(|at, _| !at.starts_with(path)),
                _ => drop(items.remove(path)),
            }
        }
        let mut links = BTreeMap::new();
        for link in base.inventory.links.iter().filter(|link| items.contains_key(*link)) {
            // One that has just gone is found missing below.
            links.extend(fs::read_link(base.repo.root.join(link)).map(|to| (link.clone(), to)));
        }
        for (path, entry) in &moved_on {
            if let Some(entry) = entry.as_ref().filter(|entry| entry.mode == Mode::Link) {
                links.insert(path.clone(), OsStr::from_bytes(&base.repo.read(path, entry)?).into());
            }
        }
        let mentions = Mentions::gather(&base.repo.root, &base.inventory, scope.scripts(), plan)?;
        base.outside = base
            .reroute(&mut links, &mentions, scope, sandboxed, is_on_hosts)
            .doing("follow the ways out of the checkout")?;
        base.mentions = mentions.text;
        base.take_files(&links).doing("copy the checkout")?;
        for (path, entry) in moved_on {
            if let Some(entry) = entry {
                base.place(&base.root, &path, &entry, SystemTime::now())?;
                if let Some(target) = links.get(&path) {
                    relink(target, &base.root.join(&path)).doing("copy the checkout")?;
                }
                base.admit(&path);
            }
        }
        Ok(Base { links, ..base })
    }

    /// Gives each link the target that it has in a copy, from which none leads to a write outside.
    fn reroute(
        &self,
        links: &mut BTreeMap<PathBuf, PathBuf>,
        mentions: &Mentions,
        scope: &Scope,
        sandboxed: bool,
        is_on_hosts: bool,
    ) -> io::Result<Outside> {
        // A host has no sandbox, and may have the user's files at the same paths.
        let sandboxed = sandboxed && !is_on_hosts;
        let (checkout, top) = (&self.repo.root, root_in(Path::new(""), &self.repo));
        let shared =
            self.shared.iter().chain(scope.shared_beside()).map(|path| checkout.join(path));
        let followed = &self.inventory.followed;
        let mut routes = Routes::new((checkout, &top), followed, shared, &self.folder, sandboxed);
        routes.add_neighbours(mentions, scope.shared_beside(), !is_on_hosts)?;
        for (link, target) in links {
            let (at, share) = (top.join(link), self.inventory.unit_of(link));
            *target = routes.route((&checkout.join(link), target), &at, share)?;
            if scope.is_hidden(link) || self.inventory.class_of(link) == Some(Class::Ignored) {
                routes.withhold(&at, target, scope.is_hidden(link));
            }
        }
        routes.finish()
    }

    fn admit(&mut self, file: &Path) {
        for path in file.ancestors().filter(|path| *path != "") {
            let item = Item { class: Class::Tracked, is_folder: path != file };
            self.inventory.items.insert(path.to_owned(), item);
        }
    }

    /// Brings the base up to date, copying only what changed since the last start.
    fn take_files(&mut self, links: &BTreeMap<PathBuf, PathBuf>) -> io::Result<()> {
        fs::create_dir_all(&self.root)?;
        let mut vanished = Vec::new();
        for (path, item) in &self.inventory.items {
            let (from, to) = (self.repo.root.join(path), self.root.join(path));
            let take = || {
                if item.is_folder {
                    return files::make_folders(&self.root, path);
                }
                if let Some(target) = links.get(path) {
                    return relink(target, &to);
                }
                let source = fs::metadata(&from)?;
                let unchanged = files::look(&to)?.is_some_and(|have| {
                    let looks = |file: &fs::Metadata| (file.len(), file.mode(), file.mtime());
                    let changed = |file: &fs::Metadata| (file.ctime(), file.ctime_nsec());
                    looks(&have) == looks(&source) && changed(&have) > changed(&source)
                });
                if unchanged {
                    return Ok(());
                }
                files::clear(&to)?;
                duplicate(&from, &to, source.modified()?)
            };
            match take() {
                Err(gone) if gone.kind() == ErrorKind::NotFound => vanished.push(path.clone()),
                other => other.map_err(|error| named(error, path))?,
            }
        }
        for path in vanished {
            self.inventory.items.remove(&path);
        }
        Ok(())
    }

    /// Writes a file from git into the copy at `root`.
    pub(super) fn place(
        &self,
        root: &Path,
        path: &Path,
        entry: &Entry,
        modified: SystemTime,
    ) -> Result<()> {
        let bytes = self.repo.read(path, entry)?;
        let place = || {
            let to = root.join(path);
            files::make_folders_for(root, path)?;
            files::clear(&to)?;
            match entry.mode {
                Mode::Link => symlink(OsStr::from_bytes(&bytes), to),
                Mode::Executable => files::create(&to, &bytes, 0o755, modified).map(drop),
                _ => files::create(&to, &bytes, 0o644, modified).map(drop),
            }
        };
        place().doing(format!("write {} in a copy", path.display()))
    }

    /// Makes the folder for the copy called `name`, and returns the copy's top.
    pub(super) fn make_room(&self, name: &str, whom: For) -> Result<PathBuf> {
        let room = self.folder.join(name);
        let root = root_in(&room, &self.repo);
        fs::create_dir_all(&root).doing(format!("make a copy in {}", room.display()))?;
        // An earlier start may have had a sandbox, or a `share` line, that this one lacks.
        for path in files::paths_in(&room)? {
            let is_own = self.outside.owns(path.file_name().unwrap_or_default());
            if path.is_symlink() && path != root && !is_own {
                files::remove(&path)?;
            }
        }
        self.outside.furnish(&room, whom)?;
        Ok(root)
    }

    /// The text of a file as it is in `commit`, or else as it was in the checkout.
    pub fn text_of(&self, commit: &Id, path: &Path) -> Result<Option<String>> {
        if let Some(text) = self.repo.read_text(commit, path)? {
            return Ok(Some(text));
        }
        match self.inventory.items.get(path) {
            Some(item) if item.class != Class::Tracked => {
                crate::scope::read_script(&self.root.join(path))
            }
            _ => Ok(None),
        }
    }

    /// Every file that a copy at `commit` holds and git does not ignore.
    pub fn files_at(&self, commit: &Id) -> Result<Vec<PathBuf>> {
        let items = self.inventory.items.iter();
        let items = items.filter(|(_, item)| !item.is_folder && item.class != Class::Ignored);
        let mut present: BTreeMap<_, _> = items.map(|(path, _)| (path.clone(), true)).collect();
        let changes = self.repo.changes(&self.start, commit)?;
        present.extend(changes.into_iter().map(|(path, entry)| (path, entry.is_some())));
        Ok(present.into_iter().filter(|(_, there)| *there).map(|(path, _)| path).collect())
    }
}

fn take_out_virtualenvs(inventory: &mut Inventory, checkout: &Path) -> Vec<PathBuf> {
    let folders =
        inventory.items.iter().filter(|(_, item)| item.is_folder && item.class != Class::Tracked);
    let all = folders.map(|(path, _)| path).chain(inventory.left_out.iter().map(|left| &left.path));
    let is_one =
        |path: &&PathBuf| !path.ends_with("node_modules") && is_environment(&checkout.join(path));
    let found: Vec<PathBuf> = all.filter(is_one).cloned().collect();
    inventory.items.retain(|path, _| !found.iter().any(|folder| path.starts_with(folder)));
    inventory.left_out.retain(|left| !found.contains(&left.path));
    found
}

/// A copy has the checkout's name, which some build tools take for the project's.
fn root_in(room: &Path, repo: &Repo) -> PathBuf {
    room.join(repo.root.file_name().unwrap_or(OsStr::new("checkout")))
}

pub(super) fn duplicate(from: &Path, to: &Path, modified: SystemTime) -> io::Result<()> {
    if reflink_copy::reflink_or_copy(from, to)?.is_none() {
        fs::set_permissions(to, fs::metadata(from)?.permissions())?;
    }
    File::open(to)?.set_modified(modified)
}

fn relink(target: &Path, link: &Path) -> io::Result<()> {
    if fs::read_link(link).is_ok_and(|now| now == target) {
        return Ok(());
    }
    files::clear(link).and_then(|()| symlink(target, link))
}

fn named(error: io::Error, path: &Path) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
