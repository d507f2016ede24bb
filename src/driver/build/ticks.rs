//! Ticks go by task and not by line, so they fit any version of the list.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::journal::build::{Progress, TaskOrigin, TaskOutcome};
use crate::lane;
use crate::repo::{Entry, Id, Repo};
use crate::secrets::Secrets;

pub struct Ticks<'a> {
    repo: &'a Repo,
    secrets: &'a Secrets,
    /// The list, from the top of the checkout and through any link.
    pub path: PathBuf,
}

impl<'a> Ticks<'a> {
    /// None for a list outside the checkout.
    pub fn of(file: &Path, repo: &'a Repo, secrets: &'a Secrets) -> Option<Ticks<'a>> {
        let file = file.canonicalize().unwrap_or_else(|_deleted| file.to_owned());
        Some(Ticks { repo, secrets, path: file.strip_prefix(&repo.root).ok()?.to_owned() })
    }

    /// The user's own tasks that these commits do, or that any does.
    pub fn titles(progress: &Progress, among: Option<&[Id]>) -> Vec<String> {
        let counts = |TaskOutcome { attempt, .. }: &&TaskOutcome| {
            progress.task(attempt.task).is_some_and(|task| task.origin == TaskOrigin::Listed)
                && among.is_none_or(|commits| commits.contains(&attempt.commit))
        };
        let built = progress.done().chain(&progress.held);
        built.filter(counts).map(|outcome| outcome.title.clone()).collect()
    }

    /// This version of the list, with those of the tasks ticked that are open in it.
    pub fn set(&self, version: &Entry, titles: &[String]) -> Result<Entry> {
        let before = self.repo.read(&self.path, version)?;
        let after = titles.iter().fold(before.clone(), |file, title| {
            lane::ticked(&file, |item| self.secrets.mask(&item.title) == *title).unwrap_or(file)
        });
        match after == before {
            true => Ok(version.clone()),
            false => self.repo.write(&self.path, &after, version.mode),
        }
    }

    /// The list of `work` with one more tick. A task that was added or reworded since the start is
    /// not in it, so the list that the user has committed takes its place, with the `earlier` ticks.
    pub(super) fn add(&self, work: &Id, title: &str, earlier: &[String]) -> Result<Option<Entry>> {
        let Some(own) = self.repo.entry(work, &self.path)? else { return Ok(None) };
        let tick = |before: Entry| -> Result<Option<Entry>> {
            Ok(Some(self.set(&before, &[title.to_owned()])?).filter(|after| *after != before))
        };
        if let Some(ticked) = tick(own)? {
            return Ok(Some(ticked));
        }
        let Some(head) = self.repo.resolve("HEAD")? else { return Ok(None) };
        let Some(theirs) = self.repo.entry(&head, &self.path)? else { return Ok(None) };
        tick(self.set(&theirs, earlier)?)
    }
}
