//! What a run leaves outside its copy: in its temporary folder, and under a fixed name in `/tmp`
//! or the user's cache folder. Only what a run itself made is ever removed.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::inventory::Class;
use super::mirror::Mirror;
use super::{Base, RunStart};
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
const MOST_FILES_READ: usize = 2000;
/// These key what they store by its content or its address, so it never goes stale.
const TOOLS_CACHES: [&str; 10] = [
    "ccache",
    "go-build",
    "huggingface",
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

/// Watches the fixed paths that a version's code spells out.
#[derive(Default)]
pub(super) struct Elsewhere {
    /// By file, with the stamp at which it was read.
    named: HashMap<PathBuf, (Option<Stamp>, BTreeSet<PathBuf>)>,
    /// Those that were not there when the run began.
    absent: Vec<PathBuf>,
    /// Those that the eval's own scripts name.
    in_scripts: BTreeSet<PathBuf>,
    /// The start's editable files.
    editable: Option<Vec<PathBuf>>,
}

impl Elsewhere {
    pub(super) fn before_run(
        &mut self,
        mirror: &Mirror,
        scope: &Scope,
        start: RunStart,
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
        self.in_scripts = scripts.iter().flat_map(|file| self.named[*file].1.clone()).collect();
        let absent = self.all_named().into_iter().filter(|path| path.symlink_metadata().is_err());
        self.absent = absent.filter(|_| start.is_alone).collect();
        Ok(())
    }

    /// Returns the named paths that will still be there for the next run.
    pub(super) fn after_run(&mut self, base: &Base) -> Result<Vec<PathBuf>> {
        let mut made = std::mem::take(&mut self.absent);
        // People send results to a folder on purpose.
        let is_for_results = |path: &PathBuf| {
            path.parent() == Some(Path::new("/tmp"))
                && path.is_dir()
                && self.in_scripts.contains(path)
        };
        made.retain(|path| path.symlink_metadata().is_ok() && !is_for_results(path));
        if !made.is_empty() {
            note(base, &made)?;
        }
        let staying = self.all_named().into_iter();
        Ok(staying.filter(|path| path.exists() && !made.contains(path)).collect())
    }

    fn all_named(&self) -> BTreeSet<PathBuf> {
        self.named.values().flat_map(|(_, named)| named).cloned().collect()
    }
}

/// The paths in `/tmp` and the cache folder that `text` spells out.
fn named_in(text: &str) -> Result<BTreeSet<PathBuf>> {
    let mut named = BTreeSet::new();
    for found in FIXED_NAME.captures_iter(text) {
        let name = &found[3];
        if found.get(1).is_some() {
            named.insert(Path::new("/tmp").join(name));
        } else if !TOOLS_CACHES.contains(&name) {
            named.insert(super::cache_root()?.with_file_name(name));
            named.extend(std::env::home_dir().map(|home| home.join(".cache").join(name)));
        }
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
            let paths = named_in(text).unwrap();
            let names = paths.iter().map(|path| path.file_name().unwrap().to_str().unwrap().into());
            names.collect::<BTreeSet<String>>().into_iter().collect::<Vec<_>>().join(" ")
        };
        assert_eq!(names("open('/tmp/a.pt'); cat >/tmp/b/c ${TMPDIR:-/tmp}/d"), "a.pt b");
        assert_eq!(names("~/.cache/a ${XDG_CACHE_HOME:-$HOME/.cache}/b '.cache' / 'c'"), "a b c");
        assert_eq!(names("/var/tmp/a ./tmp/b $PWD/tmp/c /tmp/.. ~/.cache/huggingface"), "");
    }
}
