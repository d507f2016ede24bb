//! Paths and globs as typed in the plan, matched against paths from the top of the checkout.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use walkdir::WalkDir;

use crate::error::{Doing, Error, Result};
use crate::files::normalise;
use crate::repo::Repo;

pub struct Patterns {
    literals: Vec<PathBuf>,
    globs: Vec<GlobMatcher>,
    /// As typed: the literals, then the globs.
    typed: Vec<String>,
}

impl Patterns {
    pub fn new(key: &str, typed: &[String], repo: &Repo) -> Result<Patterns> {
        let is_literal = |text: &&String| {
            !text.contains(['*', '?', '[', '{']) || repo.folder().join(text).exists()
        };
        let inside = |folder: &Path, root: &Path, text: &str| {
            let path = normalise(&folder.join(text));
            path.strip_prefix(root).map(Path::to_owned).map_err(|_| {
                Error::usage(format!("`{key}: {text}` is outside {}", repo.root.display()))
                    .fix("name a path inside the repository")
            })
        };
        let (literals, globs): (Vec<&String>, Vec<&String>) = typed.iter().partition(is_literal);
        let glob = |text: &&String| {
            let prefix = globset::escape(&repo.prefix.to_string_lossy());
            let pattern = inside(&repo.root.join(prefix), &repo.root, text)?;
            let glob = GlobBuilder::new(&pattern.to_string_lossy()).literal_separator(true).build();
            glob.map(|glob| glob.compile_matcher())
                .map_err(|error| Error::usage(format!("`{key}: {text}`: {}", error.kind())))
        };
        let literal = |text: &&String| inside(&repo.folder(), &repo.root, text);
        Ok(Patterns {
            literals: literals.iter().map(literal).collect::<Result<_>>()?,
            globs: globs.iter().map(glob).collect::<Result<_>>()?,
            typed: literals.into_iter().chain(globs).cloned().collect(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.typed.is_empty()
    }

    pub(super) fn literals(&self) -> &[PathBuf] {
        &self.literals
    }

    pub fn names(&self, path: &Path) -> bool {
        self.literals.iter().any(|literal| literal == path)
    }

    pub fn covers(&self, path: &Path) -> bool {
        (0..self.typed.len()).any(|pattern| self.matches(pattern, path))
    }

    /// A pattern that matches a folder covers all that is in it.
    fn matches(&self, pattern: usize, path: &Path) -> bool {
        match self.literals.get(pattern) {
            Some(literal) => path.starts_with(literal),
            None => {
                let glob = &self.globs[pattern - self.literals.len()];
                path.ancestors().any(|above| above != "" && glob.is_match(above))
            }
        }
    }

    /// What each path or glob covers among `paths`.
    pub(super) fn each_among(&self, paths: &[PathBuf]) -> Vec<Vec<PathBuf>> {
        let covered =
            |pattern| paths.iter().filter(|path| self.matches(pattern, path)).cloned().collect();
        (0..self.typed.len()).map(covered).collect()
    }

    pub(super) fn first_without_match(&self, paths: &[PathBuf]) -> Option<&str> {
        let unmatched = |pattern: &usize| !paths.iter().any(|path| self.matches(*pattern, path));
        (0..self.typed.len()).find(unmatched).map(|pattern| &*self.typed[pattern])
    }

    /// The outermost paths in the checkout that match. A pattern with none is a typing mistake.
    pub fn existing(&self, key: &str, repo: &Repo) -> Result<Vec<PathBuf>> {
        let there = |path: &&PathBuf| repo.root.join(path).symlink_metadata().is_ok();
        let mut found: Vec<PathBuf> = self.literals.iter().filter(there).cloned().collect();
        let mut walk = WalkDir::new(&repo.root).min_depth(1).into_iter();
        while let Some(entry) = self.globs.first().and_then(|_| walk.next()) {
            let entry = entry.doing("list the checkout")?;
            let path = entry.path().strip_prefix(&repo.root).expect("the walk starts there");
            let matched = self.globs.iter().any(|glob| glob.is_match(path));
            found.extend(matched.then(|| path.to_owned()));
            if entry.file_type().is_dir() && (matched || entry.file_name() == ".git") {
                walk.skip_current_dir();
            }
        }
        found.sort();
        match self.first_without_match(&found) {
            None => Ok(found),
            Some(typed) => Err(Error::usage(format!("`{key}: {typed}` matches nothing"))
                .fix("correct the path, which starts in this folder, or make the folder first")),
        }
    }
}
