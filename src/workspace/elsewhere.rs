//! What a run leaves outside its copy: in its temporary folder, and under a fixed name in `/tmp`
//! or the user's cache folder. Only what a run itself made is ever removed.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::inventory::Class;
use super::mirror::Mirror;
use super::{Base, EvalCopy, RunStart};
use crate::error::{Doing, Result};
use crate::files::{self, Stamp};
use crate::scope::{Scope, read_script};
use crate::text::{digest, lazy_regex};

// `/tmp/NAME`, and NAME in the cache folder as shells and Python spell it.
lazy_regex!(
    FIXED_NAME = {
        let folders = r#"(?:^|[^\w./~)}])(/tmp/)|(\.cache|XDG_CACHE_HOME)["'})]*\s*[/,]\s*["']?"#;
        format!(r"(?:{folders})(\w[\w.-]*)")
    }
);
// `~/.NAME_cache` and `~/.NAME/cache`.
lazy_regex!(
    CACHE_AT_HOME = r#"(?:~|HOME|home\(\))["'})\]]*\s*[/,]\s*["']?\.(\w[\w.-]*/?cache[\w.-]*)"#
);
lazy_regex!(CACHE_FOLDER = r"\.cache\b|XDG_CACHE_HOME|user_cache_|UserCacheDir|cache_dir\(\)");
// The word that starts a string, or the value of a shell variable.
lazy_regex!(FIRST_WORD = r#"(?m)(?:["']|^\s*\w+=)([[:alnum:]]+)"#);
const MOST_FILES_READ: usize = 2000;
/// These key what they store by its content or its address, so it never goes stale.
const TOOLS_CACHES: [&str; 11] = [
    "ccache",
    "go-build",
    "huggingface",
    "matplotlib",
    "pip",
    "pypoetry",
    "sccache",
    "torch",
    "upslope",
    "uv",
    "zig",
];

/// A slot's TMPDIR. It is on the system's temporary disk, which is fast and has a path short
/// enough for sockets, under a name that a restart after a kill finds again.
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn of(room: &Path) -> Scratch {
        let name = format!("upslope-{:.12}", digest(room.as_os_str().as_encoded_bytes()));
        Scratch(std::env::temp_dir().join(name))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn empty(&self) -> Result<()> {
        files::clear(&self.0)
            .and_then(|()| DirBuilder::new().mode(0o700).create(&self.0))
            .doing(format!("make the temporary folder {}", self.0.display()))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let Err(error) = files::remove(&self.0) {
            tracing::warn!("{error}");
        }
    }
}

/// What a text says of places outside the copy.
#[derive(Default)]
struct Named {
    paths: BTreeSet<PathBuf>,
    /// What a name that it puts together for the cache folder may start with.
    words: BTreeSet<String>,
}

/// Watches the fixed paths that a version's code spells out.
#[derive(Default)]
pub(super) struct Elsewhere {
    /// By file, with the stamp at which it was read.
    named: HashMap<PathBuf, (Option<Stamp>, Named)>,
    in_command: Named,
    /// Those that were there when the run began. None if another run may have made the rest.
    before: Option<BTreeSet<PathBuf>>,
    /// Those that the command and the eval's own scripts name.
    in_scripts: BTreeSet<PathBuf>,
    /// The start's editable files.
    editable: Option<Vec<PathBuf>>,
}

impl EvalCopy {
    /// For a host, which must watch these paths itself.
    pub fn named_elsewhere(&self) -> Vec<(PathBuf, bool)> {
        self.elsewhere.named()
    }
}

impl Elsewhere {
    pub(super) fn before_run(
        &mut self,
        mirror: &Mirror,
        scope: &Scope,
        start: &RunStart,
    ) -> Result<()> {
        let base = &mirror.base;
        if start.is_alone && !start.keeps_products {
            sweep(base)?;
        }
        let editable = self.editable.get_or_insert_with(|| {
            let items = base.inventory.items.iter();
            let files = items.filter(|(_, item)| item.class == Class::Tracked && !item.is_folder);
            let files = files.map(|(path, _)| path).filter(|path| scope.is_editable(path));
            files.take(MOST_FILES_READ).cloned().collect()
        });
        self.named.retain(|file, _| mirror.should_exist(file));
        let scripts = scope.scripts().iter();
        let scripts: Vec<_> =
            scripts.map(|script| script.strip_prefix(&base.repo.root).unwrap_or(script)).collect();
        let code = editable.iter().chain(mirror.changed_paths()).map(PathBuf::as_path);
        for file in code.chain(scripts.iter().copied()) {
            let stamp = mirror.stamps.stamp(file);
            if self.named.get(file).is_none_or(|(read_at, _)| *read_at != stamp) {
                let text = read_script(&mirror.root.join(file))?.unwrap_or_default();
                self.named.insert(file.to_owned(), (stamp, named_in(&text)?));
            }
        }
        self.in_command = named_in(&start.command)?;
        let in_scripts = scripts.iter().map(|file| &self.named[*file].1).chain([&self.in_command]);
        self.in_scripts = in_scripts.flat_map(|named| named.paths.clone()).collect();
        self.before = start.is_alone.then(|| self.present()).transpose()?;
        Ok(())
    }

    /// Returns the named paths that will still be there for the next run.
    pub(super) fn after_run(&mut self, base: &Base) -> Result<Vec<PathBuf>> {
        let (before, present) = (self.before.take(), self.present()?);
        let is_for_results = |path: &PathBuf| path.is_dir() && self.may_hold_results(path);
        let (made, staying): (Vec<_>, _) = present.into_iter().partition(|path| {
            before.as_ref().is_some_and(|before| !before.contains(path)) && !is_for_results(path)
        });
        if !made.is_empty() {
            note(base, &made)?;
        }
        Ok(staying)
    }

    /// The named paths, each with whether a folder there is one for results.
    fn named(&self) -> Vec<(PathBuf, bool)> {
        let all = self.named.values().map(|(_, named)| named).chain([&self.in_command]);
        let paths: BTreeSet<&PathBuf> = all.flat_map(|named| &named.paths).collect();
        paths.into_iter().map(|path| (path.clone(), self.may_hold_results(path))).collect()
    }

    /// People send results to a folder on purpose.
    fn may_hold_results(&self, path: &Path) -> bool {
        path.parent() == Some(Path::new("/tmp"))
            && !path.to_string_lossy().contains("cache")
            && self.in_scripts.contains(path)
    }

    /// The named paths that exist.
    fn present(&self) -> Result<BTreeSet<PathBuf>> {
        let all = || self.named.values().map(|(_, named)| named).chain([&self.in_command]);
        let mut paths: BTreeSet<_> = all().flat_map(|named| named.paths.clone()).collect();
        let words: BTreeSet<&str> = all().flat_map(|named| &named.words).map(|w| &**w).collect();
        for folder in cache_folders()?.iter().filter(|_| !words.is_empty()) {
            let names =
                files::within_reach(files::names_in(folder)).doing("read the cache folder")?;
            for name in names.iter().flatten().filter_map(|name| name.to_str()) {
                let first = name.split(|c: char| !c.is_ascii_alphanumeric()).next();
                let is_named = first.is_some_and(|word| words.contains(word) && !is_tools(word));
                paths.extend((is_named && !is_tools(name)).then(|| folder.join(name)));
            }
        }
        paths.retain(|path| path.symlink_metadata().is_ok());
        Ok(paths)
    }
}

fn cache_folders() -> Result<Vec<PathBuf>> {
    let chosen = super::cache_root()?.parent().map(Path::to_owned);
    Ok(chosen.into_iter().chain(std::env::home_dir().map(|home| home.join(".cache"))).collect())
}

fn is_tools(name: &str) -> bool {
    TOOLS_CACHES.contains(&name)
}

fn named_in(text: &str) -> Result<Named> {
    let mut named = Named::default();
    for found in FIXED_NAME.captures_iter(text) {
        let name = &found[3];
        if found.get(1).is_some() {
            // Another program may be waiting on a lock.
            named.paths.extend((!name.ends_with("lock")).then(|| Path::new("/tmp").join(name)));
        } else if !is_tools(name) {
            named.paths.extend(cache_folders()?.iter().map(|folder| folder.join(name)));
        }
    }
    for found in CACHE_AT_HOME.captures_iter(text).filter(|found| !is_tools(&found[1])) {
        named.paths.extend(std::env::home_dir().map(|home| home.join(format!(".{}", &found[1]))));
    }
    if CACHE_FOLDER.is_match(text) {
        named.words.extend(FIRST_WORD.captures_iter(text).map(|found| found[1].to_owned()));
    }
    Ok(named)
}

/// Notes that a run made `paths`, for whichever copy runs next.
fn note(base: &Base, paths: &[PathBuf]) -> Result<()> {
    let mut noted = read_notes(base)?;
    for path in paths {
        noted.extend(last_change(path).map(|at| (path.clone(), at)));
    }
    files::write_json(&notes_of(base), &noted)
}

/// Removes what runs have made, unless something else has written there since.
fn sweep(base: &Base) -> Result<()> {
    for (path, at) in read_notes(base)? {
        if last_change(&path) == Some(at) {
            files::remove(&path)?;
        }
    }
    files::remove(&notes_of(base))
}

type Time = (i64, i64);

fn read_notes(base: &Base) -> Result<Vec<(PathBuf, Time)>> {
    Ok(files::read_json(&notes_of(base))?.unwrap_or_default())
}

fn notes_of(base: &Base) -> PathBuf {
    base.folder.join("outside.json")
}

/// None unless all of it is this user's, and can be read.
fn last_change(path: &Path) -> Option<Time> {
    let user = rustix::process::getuid().as_raw();
    let mut entries = WalkDir::new(path).follow_root_links(false).into_iter();
    entries.try_fold((0, 0), |latest: Time, entry| {
        let found = fs::symlink_metadata(entry.ok()?.path()).ok()?;
        (found.uid() == user).then(|| latest.max((found.ctime(), found.ctime_nsec())))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_right_in_tmp_or_the_cache_folder_counts() {
        let names = |text| {
            let paths = named_in(text).unwrap().paths;
            let names = paths.iter().map(|path| path.file_name().unwrap().to_str().unwrap().into());
            names.collect::<BTreeSet<String>>().into_iter().collect::<Vec<_>>().join(" ")
        };
        assert_eq!(names("open('/tmp/a.pt'); cat >/tmp/b/c ${TMPDIR:-/tmp}/d"), "a.pt b");
        assert_eq!(names("~/.cache/a ${XDG_CACHE_HOME:-$HOME/.cache}/b '.cache' / 'c'"), "a b c");
        assert_eq!(names("/var/tmp/a ./tmp/b $PWD/tmp/c /tmp/.. ~/.cache/huggingface"), "");
        assert_eq!(names("~/.a_cache ~/.b/cache ~/.ccache ~/.ssh /tmp/gpu.lock"), ".a_cache cache");
    }
}
