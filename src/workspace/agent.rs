//! The copy in which an agent edits. Only the allowed part of what it does there comes out.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use walkdir::WalkDir;

use super::base::{Base, For};
use super::check_space;
use super::equipment::Equipment;
use super::inventory::{Class, is_build_folder, is_environment};
use super::mirror::{Mirror, is_readable_file, mode_of};
use super::stamps::Scan;
use crate::error::{Doing, Error, Result};
use crate::files::{self, Stamp};
use crate::journal::Reason;
use crate::repo::{Changes, Id};
use crate::scope::Scope;
use crate::secrets::Secrets;

const MOST_BYTES: u64 = 50 << 20;

pub struct AgentCopy {
    pub(super) name: String,
    pub(super) mirror: Mirror,
    pub(super) scope: Arc<Scope>,
    /// Left out like the paths that the scope hides.
    unseen: Vec<PathBuf>,
    /// None in a copy in which nothing has been run.
    pub(super) equipment: Option<Equipment>,
    secrets: Arc<Secrets>,
    /// The commit that the copy's own git folder is at, and how that folder looked.
    lent: Option<(Id, Vec<Stamp>)>,
    hides_history: bool,
    /// What the last look found, if no agent has been let in since.
    pub(super) seen: Option<Scan>,
    /// When the copy was made.
    began: SystemTime,
}

/// What an agent did to its copy.
#[derive(Debug, Default)]
pub struct Edit {
    /// The part that it was allowed to make.
    pub changes: Changes,
    /// The first rule that it broke.
    pub offence: Option<Reason>,
    /// Files outside `file` that it left, and that were dropped.
    pub dropped: Vec<PathBuf>,
    /// New files that `file` covers but git ignores. They were dropped too.
    pub ignored: Vec<PathBuf>,
}

impl AgentCopy {
    pub fn open(
        base: Arc<Base>,
        name: &str,
        scope: Arc<Scope>,
        unseen: Vec<PathBuf>,
        secrets: Arc<Secrets>,
    ) -> Result<AgentCopy> {
        let mut mirror = Mirror::open(base.clone(), name, For::Agent)?;
        let mut hides_history = scope.hides_anything();
        let mut environment: Option<&Path> = None;
        for (path, &item) in &base.inventory.items {
            let is_package = environment.is_some_and(|folder| path.starts_with(folder));
            if item.class == Class::Ignored || is_package {
                continue;
            } else if item.class == Class::Untracked
                && item.is_folder
                && is_environment(&base.root.join(path))
            {
                environment = Some(path);
            } else if scope.is_hidden(path) || unseen.contains(path) {
                hides_history |= item.class == Class::Tracked;
            } else {
                mirror.adopt(path, item)?;
            }
        }
        Ok(AgentCopy {
            name: name.to_owned(),
            unseen,
            equipment: None,
            mirror,
            scope,
            secrets,
            lent: None,
            hides_history,
            seen: None,
            began: SystemTime::now(),
        })
    }

    pub fn root(&self) -> &Path {
        &self.mirror.root
    }

    pub fn hides_history(&self) -> bool {
        self.hides_history
    }

    /// Forgets all that was done here. The files become those of `files`; git's HEAD is `head`.
    pub fn reset(&mut self, head: &Id, files: &Id) -> Result<()> {
        self.tidy()?;
        self.seen = None;
        let as_lent = Some((head.clone(), self.git_folder()?));
        if self.lent != as_lent {
            self.switch(head)?;
            files::remove(&self.mirror.root.join(".git"))?;
            match self.hides_history {
                true => self.mirror.base.repo.lend_without_history(&self.mirror.root)?,
                false => self.mirror.base.repo.lend_history(&self.mirror.root, head)?,
            }
            self.lent = Some((head.clone(), self.git_folder()?));
        }
        self.switch(files)?;
        let room = self.mirror.root.parent().expect("a copy is in a room");
        self.mirror.base.outside.furnish(room, For::Agent)?;
        self.furnish_links(room)?;
        check_space(&self.mirror.root)
    }

    pub(super) fn is_hidden(&self, path: &Path) -> bool {
        self.scope.is_hidden(path) || self.unseen.iter().any(|unseen| unseen == path)
    }

    pub(super) fn switch(&mut self, commit: &Id) -> Result<()> {
        let (scope, unseen) = (&self.scope, &self.unseen);
        let shown = |path: &Path| !scope.is_hidden(path) && unseen.iter().all(|it| it != path);
        self.mirror.switch(commit, &shown).map(drop)
    }

    fn git_folder(&self) -> Result<Vec<Stamp>> {
        let git_dir = self.mirror.root.join(".git");
        if files::look(&git_dir).doing("read a copy")?.is_none() {
            return Ok(Vec::new());
        }
        let walk = WalkDir::new(&git_dir).follow_links(false).max_depth(2).into_iter();
        let walk = walk.filter_entry(|entry| entry.file_name() != "objects");
        let stamp = |entry: Result<walkdir::DirEntry, walkdir::Error>| {
            let found = fs::symlink_metadata(entry.doing("read a copy")?.path());
            Ok(Stamp::of(&found.doing("read a copy")?))
        };
        walk.map(stamp).collect()
    }

    /// The edit of an agent that has finished.
    pub fn collect(&mut self) -> Result<Edit> {
        if !self.mirror.root.parent().is_some_and(Path::is_dir) {
            let cause =
                format!("{} was deleted while an agent worked there", self.mirror.root.display());
            return Err(Error::halted(cause).fix("run the same command again, which makes it anew"));
        }
        check_space(&self.mirror.root)?;
        let scan = self.mirror.scan()?;
        let edit = self.edit_in(&scan)?;
        self.seen = Some(scan);
        Ok(edit)
    }

    /// The edit so far of an agent that is still at work.
    pub fn peek(&mut self) -> Result<Edit> {
        let scan = self.mirror.scan()?;
        self.edit_in(&scan)
    }

    fn edit_in(&self, scan: &Scan) -> Result<Edit> {
        let Mirror { root, base, commit, .. } = &self.mirror;
        let mut edit = Edit::default();
        let mut offences = Vec::new();
        let mut touched = Vec::new();
        let mut new_places = scan.strays.clone();
        for path in scan.changed.iter().filter(|path| !self.is_equipment(path)) {
            if self.mirror.stamps.stamp(path) == Some(Stamp::Folder) {
                // It is gone, or is something else now. What it held is listed by itself.
                new_places.push(path.clone());
            } else if self.is_aged_out(path)? {
                continue;
            } else if !self.mirror.is_reached_directly(path)? || !self.mirror.is_intact(path)? {
                touched.push(path.clone());
            }
        }

        let (new, dropped): (Vec<_>, Vec<_>) =
            self.files_in(&new_places)?.into_iter().partition(|path| {
                self.scope.is_editable(path) || self.scope.protection(path).is_some()
            });
        let ignored = base.repo.ignored_in(root, &new)?;
        let (planted, new): (Vec<_>, Vec<_>) =
            new.into_iter().partition(|path| ignored.contains(path) && !self.scope.names(path));
        (edit.dropped, edit.ignored) = (dropped, planted);

        for path in touched.into_iter().chain(new) {
            let shown = path.strip_prefix(&base.repo.prefix).unwrap_or(&path).display().to_string();
            let in_submodule = || {
                base.inventory.class_of(&path) == Some(Class::Tracked)
                    || self.scope.is_in_submodule(&path)
            };
            if let Some(why) = self.scope.protection(&path) {
                offences.push(Reason::Protected { path: shown, why: why.to_string() });
            } else if self.scope.is_editable(&path) {
                let found = files::look(&root.join(&path)).doing("read a copy")?;
                let breach = |bytes: &[u8]| -> Result<Option<Reason>> {
                    let Some(why) = self.scope.breach(&path, bytes) else { return Ok(None) };
                    // A keep of an earlier release may have changed those parts already.
                    let before = base.repo.read_text(commit, &path)?.unwrap_or_default();
                    let is_new = self.scope.breach(&path, before.as_bytes()).is_none();
                    Ok(is_new.then(|| Reason::Protected { path: shown.clone(), why: why.into() }))
                };
                match found.filter(|_| self.mirror.is_reached_directly(&path).unwrap_or(false)) {
                    None => {
                        offences.extend(breach(&[])?);
                        edit.changes.insert(path, None);
                    }
                    Some(found) if !is_readable_file(&found) => {
                        offences.push(Reason::NotAFile(shown));
                    }
                    Some(found) if found.len() > MOST_BYTES => {
                        offences.push(Reason::FileTooLarge {
                            path: shown,
                            megabytes: MOST_BYTES >> 20,
                        });
                    }
                    Some(found) => {
                        let bytes = fs::read(root.join(&path)).doing(format!("read {shown}"))?;
                        if self.gains_secret(&path, &bytes)? {
                            offences.push(Reason::Secret(shown));
                            continue;
                        }
                        offences.extend(breach(&bytes)?);
                        let entry = base.repo.write(&path, &bytes, mode_of(&found))?;
                        edit.changes.insert(path, Some(entry));
                    }
                }
            } else if in_submodule() || base.repo.entry(commit, &path)?.is_some() {
                offences.push(Reason::OutsideFile(shown));
            } else {
                edit.dropped.push(path);
            }
        }
        edit.offence = offences.into_iter().next();
        Ok(edit)
    }

    /// Gone from the base too, where no agent reaches, so a cleaner of old files took it.
    fn is_aged_out(&self, path: &Path) -> Result<bool> {
        let base = &self.mirror.base;
        Ok(base.inventory.class_of(path).is_some()
            && self.mirror.look(path)?.is_none()
            && base.has_lost(path, self.began)?)
    }

    /// Checked before git gets the bytes, since even a rejected attempt is stored.
    fn gains_secret(&self, path: &Path, bytes: &[u8]) -> Result<bool> {
        let count = |text: &str| self.secrets.count_in(text);
        let is_new =
            || self.mirror.base.repo.entry(&self.mirror.commit, path).map(|it| it.is_none());
        if count(&path.to_string_lossy()) > 0 && is_new()? {
            return Ok(true);
        }
        let now = count(&String::from_utf8_lossy(bytes));
        let before = || self.mirror.base.repo.read_text(&self.mirror.commit, path);
        Ok(now > 0 && now > count(&before()?.unwrap_or_default()))
    }

    /// The files at or under `places`, without what build tools made.
    fn files_in(&self, places: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let mut found = Vec::new();
        let mut pending = places.to_vec();
        while let Some(path) = pending.pop() {
            let full = self.mirror.root.join(&path);
            let is_made = || {
                let made = [".git", "__pycache__"].iter().any(|name| path.ends_with(name));
                made || is_build_folder(&full) || is_environment(&full)
            };
            match files::look(&full).doing("read a copy")? {
                None => {}
                Some(_) if is_made() => {}
                Some(found) if !found.is_dir() && self.is_equipment(&path) => {}
                Some(folder) if folder.is_dir() => {
                    files::unlock(&full, &folder).doing("read a copy")?;
                    let names = files::names_in(&full).doing("read a copy")?;
                    pending.extend(names.into_iter().map(|name| path.join(name)));
                }
                Some(_) => found.push(path),
            }
        }
        found.sort();
        Ok(found)
    }
}
