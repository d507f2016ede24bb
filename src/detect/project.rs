//! The files below the folder where upslope was started, as the detectors see them.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use regex::Regex;
use tokio_util::sync::CancellationToken;
use walkdir::WalkDir;

use crate::error::{Error, Result};
use crate::files::has_extension;
use crate::process::{self, Captured, Job};
use crate::repo::Repo;
use crate::scope::{is_test, read_script};
use crate::text;
use crate::workspace::Inventory;

/// Folders of other people's code, or of built files.
const FOREIGN: &str =
    "vendor third_party thirdparty 3rdparty extern external deps _deps node_modules venv target";
const FOR_CHECKS: &str = "bench benches benchmark benchmarks fixture fixtures __fixtures__ \
    testutil testutils unittest";
/// CMake may download what a project depends on.
const TOOL_TIME_BOX: Duration = Duration::from_secs(1200);

pub struct Project {
    pub folder: PathBuf,
    /// From `folder`. None is ignored by git.
    pub(super) files: BTreeSet<PathBuf>,
    pub repo: Option<Repo>,
}

impl Project {
    pub fn open(folder: &Path) -> Result<Project> {
        let repo = process::which("git").map_or(Ok(None), |_| Repo::find(folder))?;
        let files: Vec<PathBuf> = match &repo {
            Some(repo) => {
                let all = repo.listing()?.tracked.into_iter().chain(repo.untracked()?);
                all.filter_map(|path| Some(path.strip_prefix(&repo.prefix).ok()?.into())).collect()
            }
            // A folder that cannot be read only costs a guess.
            None => (WalkDir::new(folder).min_depth(1).max_depth(6).into_iter())
                .filter_entry(|entry| !is_hidden(entry.file_name()))
                .flatten()
                .filter_map(|entry| Some(entry.path().strip_prefix(folder).ok()?.into()))
                .collect(),
        };
        let counts = |path: &PathBuf| folder.join(path).is_file();
        Ok(Project {
            files: files.into_iter().filter(counts).collect(),
            folder: folder.into(),
            repo,
        })
    }

    pub(super) fn has(&self, path: impl AsRef<Path>) -> bool {
        self.folder.join(path).exists()
    }

    /// Empty for what is missing, large or binary. What cannot be read is in no copy either.
    pub(super) fn text(&self, path: impl AsRef<Path>) -> String {
        read_script(&self.folder.join(path)).ok().flatten().unwrap_or_default()
    }

    /// The project's own files of these kinds.
    pub(super) fn own<'a>(&'a self, kinds: &'a [&str]) -> impl Iterator<Item = &'a PathBuf> {
        self.files.iter().filter(|path| has_extension(path, kinds) && !is_foreign(path))
    }

    pub(super) fn holding(&self, kinds: &[&str], sign: &Regex) -> Vec<PathBuf> {
        self.own(kinds).filter(|path| sign.is_match(&self.text(path))).cloned().collect()
    }

    /// All that `from` leads to, where `next` gives the files that one file uses.
    pub(super) fn reached(
        &self,
        from: &[PathBuf],
        next: impl Fn(&Path, &str) -> Vec<PathBuf>,
    ) -> Vec<PathBuf> {
        let (mut seen, mut pending) = (BTreeSet::new(), from.to_vec());
        while let Some(path) = pending.pop() {
            if seen.insert(path.clone()) {
                pending.extend(next(&path, &self.text(&path)));
            }
        }
        seen.into_iter().collect()
    }

    /// Whether it is too large for the copies.
    pub(super) fn is_left_out(&self, path: &str) -> Result<bool> {
        let Some(repo) = &self.repo else { return Ok(false) };
        let path = repo.prefix.join(path);
        let is_aside = |other: &Path| !other.starts_with(&path) && !path.starts_with(other);
        Ok(!Inventory::take(repo, std::iter::empty(), false, &is_aside)?.left_out.is_empty())
    }

    pub(super) async fn run(&self, command: &str) -> Result<Captured> {
        let job = Job::shell(command, &self.folder, TOOL_TIME_BOX);
        process::capture(job, &CancellationToken::new()).await
    }

    /// What a build tool prints about the project.
    pub(super) async fn ask(&self, tool: &str, arguments: &str) -> Result<String> {
        let ran = self.run(&format!("{tool} {arguments}")).await?;
        if ran.finished.end.success() {
            return Ok(ran.out);
        }
        let said = text::tail(ran.err.trim_end(), 2000);
        Err(Error::failed(format!(
            "this project has benchmarks, but {tool} cannot read it:\n{said}"
        ))
        .fix(format!("install {tool} and what it asks for, or give the command with `--eval`")))
    }
}

pub(super) fn is_foreign(path: &Path) -> bool {
    is_in(path, FOREIGN) || path.iter().any(is_hidden)
}

/// A test or a benchmark, or what makes their inputs, by its name or its folder's.
pub(super) fn is_check(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    is_test(path)
        || is_in(path, FOR_CHECKS)
        || stem.split(['_', '-', '.']).any(|word| FOR_CHECKS.split(' ').any(|name| word == name))
        || ["conftest", "tests", "test"].contains(&&*stem)
}

fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

fn is_in(path: &Path, folders: &str) -> bool {
    path.iter().rev().skip(1).any(|part| folders.split(' ').any(|name| part == name))
}
