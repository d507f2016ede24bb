//! Looks at what a run did to the eval's copy: what stays, what goes, and what it should not have
//! touched.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, FileTimes, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use super::built::{self, Written};
use super::eval::EvalCopy;
use super::inventory::Class;
use super::mirror::is_readable_file;
use super::outputs::{Outputs, Use, as_text};
use crate::error::{Doing, Result};
use crate::files;

const LONGEST_RECORD: u64 = 4096;

/// How a run ended.
pub struct RunEnd {
    /// None while they are being learnt.
    pub outputs: Option<Outputs>,
    /// The eval itself ran, and exited with 0.
    pub is_good_eval: bool,
    pub value: Option<f64>,
    /// `forget_reads` was called before it.
    pub was_watched: bool,
}

#[derive(Default)]
pub struct Aftermath {
    /// What it wrote besides its known outputs, an ignored folder as one.
    pub rewrote: Vec<PathBuf>,
    /// Files have gone that the eval is not known to remove.
    pub has_lost_files: bool,
    /// The files and folders that it added and that do not stay, with the bytes of each.
    pub added: Vec<(PathBuf, u64)>,
    pub used: Use,
    /// The paths in `/tmp` and the cache folder that the code names, and that stay.
    pub elsewhere: Vec<PathBuf>,
}

impl EvalCopy {
    pub fn look_over_run(&mut self, ending: &RunEnd) -> Result<Aftermath> {
        self.mirror.last_used = SystemTime::now();
        let (base, scope) = (self.mirror.base.clone(), self.scope.clone());
        let scan = self.mirror.scan()?;
        let strays: BTreeSet<PathBuf> = scan.strays.iter().cloned().collect();
        let written = self.take_in([scan.changed, scan.strays].concat())?;
        let is_repeat = ending.is_good_eval && self.last_run.as_ref() == Some(&self.mirror.commit);
        if ending.is_good_eval {
            self.last_run = Some(self.mirror.commit.clone());
        }
        self.sort(&written, is_repeat);
        if self.shelf.is_some() {
            self.add_to_build(&written)?;
        }

        let mut aftermath =
            Aftermath { elsewhere: self.elsewhere.after_run(&base)?, ..Aftermath::default() };
        if ending.was_watched {
            aftermath.used.touched = self.files_read()?;
        }
        let mut rewrote = BTreeSet::from_iter(self.rewritten_by_build());
        rewrote.retain(|path| ending.outputs.as_ref().is_none_or(|known| !known.rewrites(path)));
        let mut sources = BTreeSet::new();
        for Written { path, found } in &written {
            let is_given = self.mirror.should_exist(path) && !self.withheld.0.contains(path);
            let is_product = self.products.contains(path);
            let unit = base.inventory.unit_of(path);
            let is_known = ending.outputs.as_ref().is_none_or(|outputs| outputs.rewrites(unit));
            let is_needed = is_given || self.prepared.paths.contains(path);
            aftermath.has_lost_files |= is_needed && is_product && found.is_none() && !is_known;
            if !is_given {
                if path.ancestors().any(|above| strays.contains(above)) {
                    aftermath.used.added.push(path.clone());
                    let bytes = found.as_ref().filter(|found| found.is_file()).map(Metadata::len);
                    aftermath.added.extend(is_product.then(|| (path.clone(), bytes.unwrap_or(0))));
                } else if self.in_neighbours.contains_key(path) {
                    aftermath.used.touched.push(path.clone());
                }
                continue;
            }
            let is_users = self.is_users(path);
            aftermath.used.touched.extend(is_users.then(|| path.clone()));
            if !is_product || self.environment_of(path).is_some() {
                continue;
            }
            // An eval script that was swapped and swapped back has still been tampered with.
            let is_script = scope.protection(path).is_some();
            let is_record = || {
                let found = found.as_ref().filter(|_| is_users);
                found.is_some_and(|found| self.is_record(path, found, ending.value))
            };
            let is_offence =
                !is_known && (is_script || !(is_record() || self.mirror.is_intact(path)?));
            if is_offence || ending.outputs.is_none() {
                rewrote.insert(as_text(unit));
            }
            if is_offence || (scope.is_editable(path) && !is_users) {
                sources.insert(path.clone());
            }
        }
        // Not even a gate may see these changed.
        self.products.retain(|path| !sources.contains(path));
        self.undo(sources)?;
        self.is_in_use = false;
        Ok(Aftermath { rewrote: rewrote.into_iter().collect(), ..aftermath })
    }

    /// Takes these paths and all in them as they are now, and lists them.
    pub(super) fn take_in(&mut self, mut pending: Vec<PathBuf>) -> Result<Vec<Written>> {
        let mut written = BTreeMap::new();
        while let Some(path) = pending.pop() {
            let full = self.mirror.root.join(&path);
            let found = self.mirror.look(&path)?;
            self.mirror.accept(&path)?;
            if let Some(folder) = found.as_ref().filter(|found| found.is_dir()) {
                files::unlock(&full, folder).doing("read a copy")?;
                let is_warm = self.scope.is_warm(&path) && !self.mirror.should_exist(&path);
                if is_warm || (self.shelf.is_none() && built::is_opaque(&full)) {
                    self.mirror.stamps.unwatch(&path);
                    continue;
                }
                let names = files::names_in(&full).doing("read a copy")?;
                pending.extend(names.into_iter().map(|name| path.join(name)));
            }
            written.insert(path, found);
        }
        Ok(written.into_iter().map(|(path, found)| Written { path, found }).collect())
    }

    /// Marks as products all of `written` that has no reason to stay.
    pub(super) fn sort(&mut self, written: &[Written], is_repeat: bool) {
        let built = self.built.sort(&self.mirror.root, written, is_repeat);
        for Written { path, found } in written {
            let is_warm = self.scope.is_warm(path);
            let is_kept = (is_warm || built.contains(path)) && !self.is_tracked(path);
            // Only a package manager or cargo has a say in what is missing.
            let may_be_gone = found.is_some()
                || self.built.is_package(path)
                || built::is_in_opaque(&self.mirror.root, path);
            if is_kept && may_be_gone && self.neighbour_of(path).is_none() {
                self.products.remove(path);
                if is_warm {
                    self.prepared.paths.remove(path);
                }
            } else {
                self.products.insert(path.clone());
            }
        }
    }

    /// A best score or a best model: the run did not go on to read it, or it holds the run's value.
    fn is_record(&self, path: &Path, found: &Metadata, value: Option<f64>) -> bool {
        let is_unread = (found.atime(), found.atime_nsec()) < (found.mtime(), found.mtime_nsec());
        let is_new = found.created().is_ok_and(|born| found.accessed().ok() == Some(born));
        let holds = |value: f64| {
            let is_small = is_readable_file(found) && found.len() <= LONGEST_RECORD;
            let text = is_small.then(|| fs::read_to_string(self.mirror.root.join(path)).ok());
            let text = text.flatten().unwrap_or_default();
            let words = text.split(|c: char| !c.is_ascii_digit() && !".-e".contains(c));
            let mut numbers = words.filter_map(|word| word.parse::<f64>().ok());
            numbers.any(|number| (number - value).abs() <= value.abs() / 1000.0)
        };
        ((is_unread || is_new) && self.shows_reads()) || value.is_some_and(holds)
    }

    /// Whether the file system notes when a file was last read.
    pub(super) fn shows_reads(&self) -> bool {
        let trial = self.mirror.root.join(".git/read-trial");
        let read = fs::write(&trial, "?")
            .and_then(|()| mark_unread(&trial))
            .and_then(|()| fs::read(&trial))
            .and_then(|_| fs::metadata(&trial));
        read.is_ok_and(|found| found.atime() > 0)
    }

    /// The user's paths that might be old outputs, and whether each is a folder.
    pub fn users_paths(&self) -> BTreeMap<PathBuf, bool> {
        let items = &self.mirror.base.inventory.items;
        let is_input = |path: &Path| {
            let in_environment =
                self.environment_of(path).and_then(|top| path.strip_prefix(top).ok());
            in_environment.is_some_and(|inside| built::is_managers(inside, items[path].is_folder))
                || self.scope.is_warm(path)
                || self.scope.protection(path).is_some()
                || crate::scope::is_environment_file(path)
                || self.prepared.paths.contains(path)
                || self.kept(path).is_some()
        };
        let users = || items.iter().filter(|(_, item)| item.class != Class::Tracked);
        let inputs = users().map(|(path, _)| path).filter(|path| is_input(path));
        let inputs = inputs.chain(&self.mirror.base.shared);
        let needed: BTreeSet<&Path> = inputs.flat_map(|path| path.ancestors()).collect();
        let others = users().filter(|(path, _)| !needed.contains(path.as_path()));
        let others = others.map(|(path, item)| (path.clone(), item.is_folder));
        let beside = self.in_neighbours.clone().into_iter();
        others.chain(beside.filter(|(path, _)| self.kept(path).is_none())).collect()
    }

    /// Called before a run, so that `look_over_run` can tell which of the user's files it read.
    pub fn forget_reads(&mut self) -> Result<()> {
        for path in self.users_paths().into_keys() {
            if self.mirror.look(&path)?.is_some_and(|found| is_readable_file(&found)) {
                mark_unread(&self.mirror.root.join(&path)).doing("date a copy's file")?;
                self.mirror.accept(&path)?;
            }
        }
        Ok(())
    }

    fn files_read(&self) -> Result<Vec<PathBuf>> {
        let (shows_reads, mut read) = (self.shows_reads(), Vec::new());
        for path in self.users_paths().into_keys() {
            let is_read = |found: Metadata| found.is_file() && (found.atime() > 0 || !shows_reads);
            read.extend(self.mirror.look(&path)?.is_some_and(is_read).then_some(path));
        }
        Ok(read)
    }

    /// The build folders and environments that stay, and whether loose object files do.
    pub fn staying(&self) -> (BTreeSet<PathBuf>, bool) {
        (self.built.folders().cloned().collect(), self.built.has_objects())
    }
}

pub(super) fn mark_unread(file: &Path) -> std::io::Result<()> {
    File::open(file)?.set_times(FileTimes::new().set_accessed(UNIX_EPOCH))
}
