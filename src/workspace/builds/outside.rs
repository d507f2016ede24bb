//! Notices a build that puts what the eval uses outside the copy, as `go build -o /tmp/bench` or
//! `pip install .` into an active environment does. Such a version cannot be put aside and brought
//! back, so it is built again after each other version.

use std::collections::BTreeSet;
use std::env;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use regex::Captures;
use walkdir::WalkDir;

use super::shelf::changed_at;
use crate::error::Result;
use crate::scope::read_script;
use crate::text::lazy_regex;
use crate::workspace::eval::EvalCopy;

const MOST_ENTRIES: usize = 20_000;
const ANY_DEPTH: usize = 8;

lazy_regex!(
    ROOTED = r#"(?m)(?:^|[\s="':>(]|\s-[a-zA-Z])((?:/|~/|\$\{?\w+\}?"?)[^\s"';|&:,<>()]*)"#
);
lazy_regex!(VARIABLE = r#"^~|\$\{?(\w+)\}?"?"#);

impl EvalCopy {
    pub fn builds_outside(&mut self) -> bool {
        self.shelf.as_ref().is_some_and(|shelf| shelf.builds_outside)
    }

    /// For a host, which must look itself: the places that are named, and whether the build had
    /// commands. None unless `find_build_outside` would look.
    pub fn build_to_check(&self, eval: &str) -> Result<Option<(Vec<String>, bool)>> {
        let Some(shelf) = self.shelf.as_ref().filter(|it| !it.builds_outside) else {
            return Ok(None);
        };
        match shelf.unchecked {
            Some((_, ended)) if ended.is_some() || shelf.now.has_products() => {
                Ok(Some((self.named_places(eval)?, ended.is_some())))
            }
            _ => Ok(None),
        }
    }

    pub fn note_build_outside(&mut self) -> Result<()> {
        self.shelf().builds_outside = true;
        self.shelf().write_index()
    }

    /// Called after a good run of `eval`. Returns the file that shows it, the first time that one does.
    pub fn find_build_outside(&mut self, eval: &str, has_warm: bool) -> Result<Option<PathBuf>> {
        let Some(shelf) = self.shelf.as_mut().filter(|it| !it.builds_outside) else {
            return Ok(None);
        };
        let Some((began, ended)) = shelf.unchecked.take() else { return Ok(None) };
        if ended.is_none() && !shelf.now.has_products() {
            return Ok(None);
        }
        let is_built_and_used = |path: &Path, found: &Metadata| {
            let (written, read) = (changed_at(found), (found.atime(), found.atime_nsec()));
            let is_built = written >= began && ended.is_none_or(|ended| written <= ended);
            let is_used = found.mode() & 0o100 != 0 || read > ended.unwrap_or(written);
            let is_package = path.extension().is_some_and(|ending| ending == "dist-info");
            is_built && (is_package || (found.is_file() && is_used))
        };
        let mut entries = self.places(eval, has_warm)?.into_iter().flat_map(|(place, depth)| {
            // What cannot be listed, a build cannot have written.
            WalkDir::new(place).max_depth(depth).into_iter().take(MOST_ENTRIES).flatten()
        });
        let Some(entry) = entries.find(|entry| {
            entry.path().metadata().is_ok_and(|found| is_built_and_used(entry.path(), &found))
        }) else {
            return Ok(None);
        };
        self.note_build_outside().map(|()| Some(entry.into_path()))
    }

    /// The words of the commands and their settings that may be paths from the root.
    fn named_places(&self, eval: &str) -> Result<Vec<String>> {
        let (base, root) = (&self.mirror.base, &self.mirror.root);
        let commands = &self.prepared.commands;
        let mut texts = vec![eval.to_owned()];
        texts.extend(commands.setup.iter().chain(&commands.compile).cloned());
        let tops = [Some(root.join(&base.repo.prefix)), env::home_dir()].into_iter().flatten();
        let settings = tops.flat_map(|top| [top.join(".cargo/config.toml"), top.join("Makefile")]);
        for file in self.scope.scripts().iter().cloned().chain(settings) {
            texts.extend(read_script(&file)?);
        }
        let named = texts.iter().flat_map(|text| ROOTED.captures_iter(text));
        Ok(BTreeSet::from_iter(named.map(|found| found[1].to_owned())).into_iter().collect())
    }

    /// Where a build might write that is not stored with it, and how deep to look there.
    fn places(&self, eval: &str, has_warm: bool) -> Result<BTreeSet<(PathBuf, usize)>> {
        let (base, root) = (&self.mirror.base, &self.mirror.root);
        let mut places = Vec::from_iter(self.named_places(eval)?.iter().map(|it| expanded(it)));
        places.retain(|path| {
            let is_systems = ["/dev", "/proc", "/sys"].iter().any(|top| path.starts_with(top));
            let is_wide = base.folder.starts_with(path) || base.repo.root.starts_with(path);
            path.is_absolute() && !is_systems && !is_wide && *path != env::temp_dir()
        });
        let shared = base.shared.iter().chain(self.scope.shared_beside());
        places.extend(shared.map(|path| base.repo.root.join(path)));
        if has_warm {
            places.extend(self.warm_paths()?.into_iter().map(|path| root.join(path)));
        }

        let mut places: BTreeSet<_> = places.into_iter().map(|path| (path, ANY_DEPTH)).collect();
        for programs in env::split_paths(&env::var_os("PATH").unwrap_or_default()) {
            let libraries = WalkDir::new(programs.with_file_name("lib")).max_depth(1).into_iter();
            let pythons = libraries.flatten().map(walkdir::DirEntry::into_path).filter(|path| {
                path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"python"))
            });
            places.extend(pythons.map(|python| (python, 2)).chain([(programs, 1)]));
        }
        Ok(places)
    }
}

fn expanded(word: &str) -> PathBuf {
    let value = |found: &Captures| {
        // A script's own variable leaves a path that starts with it unknown, and so relative.
        let unknown = if found.get_match().start() == 0 { "?" } else { "" };
        env::var(found.get(1).map_or("HOME", |name| name.as_str())).unwrap_or(unknown.into())
    };
    VARIABLE.replace_all(word, value).into_owned().into()
}
