//! Finds out whether `setup` makes something from `file`. If it does, what it made holds for one
//! version only, and it becomes a step of each version's build.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::shelf::changed_at;
use crate::error::{Doing, Result};
use crate::workspace::aftermath::mark_unread;
use crate::workspace::built::{self, Built, Written};
use crate::workspace::eval::EvalCopy;
use crate::workspace::mirror::is_readable_file;
use crate::workspace::prepared::Prepared;

/// How `setup` is run again.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::workspace) enum Rerun {
    /// Without the files that it wrote after it had read `file`: it may skip what is there.
    Without(Vec<std::ffi::OsString>),
    /// Without anything that it made, since it fails a second time.
    FromScratch,
}

/// Whether `setup` reads `file`.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum SetupReads {
    #[default]
    No,
    Yes,
    Unknown,
}

impl EvalCopy {
    pub fn setup_reads(&self) -> SetupReads {
        match self.prepared.rerun {
            None => SetupReads::No,
            Some(_) if self.shows_reads() => SetupReads::Yes,
            Some(_) => SetupReads::Unknown,
        }
    }

    /// Called before `setup`. Returns how long to wait: until a file's date, each read is its first.
    pub fn watch_sources(&mut self) -> Result<Duration> {
        self.prepared.watched = self.sources().into_iter().map(Into::into).collect();
        for path in self.sources() {
            if self.mirror.look(&path)?.is_some_and(|found| is_readable_file(&found)) {
                mark_unread(&self.mirror.root.join(&path)).doing("date a copy's file")?;
                self.mirror.accept(&path)?;
            }
        }
        Ok(self.ahead())
    }

    /// Whether `file` has grown by something that `setup` may have read unseen.
    pub(in crate::workspace) fn has_unwatched_sources(&self) -> bool {
        let Prepared { commands, rerun, watched, .. } = &self.prepared;
        let is_watched = |path: &PathBuf| watched.contains(path.as_os_str());
        commands.setup.is_some() && rerun.is_none() && !self.sources().iter().all(is_watched)
    }

    /// `tools` has sorted what `setup` has `written`.
    pub(in crate::workspace) fn find_rerun(
        &self,
        written: &[Written],
        tools: &Built,
    ) -> Result<Option<Rerun>> {
        if self.prepared.commands.setup.is_none() {
            return Ok(None);
        }
        if !self.shows_reads() {
            return Ok(Some(Rerun::Without(Vec::new())));
        }
        let mut reads = Vec::new();
        for path in self.sources() {
            let found =
                self.mirror.look(&path)?.filter(|it| is_readable_file(it) && it.atime() > 0);
            reads.extend(found.map(|found| (found.atime(), found.atime_nsec())));
        }
        let Some(first_read) = reads.into_iter().min() else { return Ok(None) };
        let is_derived = |Written { path, found }: &&Written| {
            let is_tools = built::is_object(path) || tools.folders().any(|it| path.starts_with(it));
            let is_own = !is_tools && !self.scope.is_warm(path) && !self.is_tracked(path);
            is_own && found.as_ref().is_some_and(|it| !it.is_dir() && changed_at(it) >= first_read)
        };
        let derived = written.iter().filter(is_derived).map(|one| one.path.clone().into());
        Ok(Some(Rerun::Without(derived.collect())))
    }

    /// What a build starts without.
    pub(super) fn derived_paths(&self) -> Vec<PathBuf> {
        match &self.prepared.rerun {
            None => Vec::new(),
            Some(Rerun::Without(paths)) => paths.iter().map(PathBuf::from).collect(),
            Some(Rerun::FromScratch) => {
                let made = self.prepared.paths.iter().filter(|path| !self.is_tracked(path));
                made.filter(|path| !self.scope.is_warm(path)).cloned().collect()
            }
        }
    }

    /// After `setup` has failed a second run on the start. False if there is nothing left to try.
    pub fn rerun_setup_from_scratch(&mut self) -> Result<bool> {
        if self.prepared.rerun.replace(Rerun::FromScratch) == Some(Rerun::FromScratch) {
            return Ok(false);
        }
        self.shelf().has_tried_start = false;
        self.prepared.mark_ready().map(|()| true)
    }
}
