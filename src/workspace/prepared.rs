//! What `setup` made in a copy. Every run starts from it, so what a run changes of it is put back.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::builds::Rerun;
use super::mirror::{bring, is_readable_file};
use super::{Base, built};
use crate::error::{Doing, Result};
use crate::files;
use crate::plan::Work;

/// Past this, a changed file is brought back by running `setup` again.
const MOST_BYTES_SAVED: u64 = 200 << 20;

/// The plan's commands that make a copy ready for runs.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Commands {
    pub setup: Option<String>,
    pub compile: Option<String>,
    /// Where they run, if not here. A copy that was made for one machine is of no use to another.
    pub host: Option<String>,
}

impl Commands {
    pub fn of(work: &Work) -> Commands {
        Commands { setup: work.setup.clone(), compile: work.compile.clone(), host: None }
    }

    /// Whether a new copy would be costly. One copy then serves all versions, each with its own build.
    pub fn are_any(&self) -> bool {
        self.setup.is_some() || self.compile.is_some()
    }
}

pub(super) struct Prepared {
    /// From the top of the copy.
    pub paths: BTreeSet<PathBuf>,
    /// When the copy was last found ready. None until `setup` has run.
    pub ready_at: Option<Metadata>,
    pub commands: Commands,
    /// None if `setup` does not read `file`.
    pub rerun: Option<Rerun>,
    /// The files of which that is known.
    pub watched: BTreeSet<OsString>,
    /// What `setup` took.
    pub seconds: f64,
    shared: Vec<PathBuf>,
    room: PathBuf,
}

/// Kept beside the copy, so that a restart need not run `setup` again.
#[derive(Serialize, Deserialize)]
struct Ready {
    commands: Commands,
    rerun: Option<Rerun>,
    watched: BTreeSet<OsString>,
    seconds: f64,
    shared: Vec<PathBuf>,
    /// As bytes, since a name need not be text.
    made: Vec<Vec<u8>>,
}

impl Prepared {
    pub(super) fn read(base: &Base, name: &str, commands: Commands) -> Result<Prepared> {
        let room = base.folder.join(name);
        // A copy with a marker that cannot be understood is rebuilt like one without.
        let ready = files::read(&marker_of(&room))?;
        let ready = ready.and_then(|ready| serde_json::from_slice::<Ready>(&ready).ok());
        let ready = ready.filter(|ready| ready.commands == commands && ready.shared == base.shared);
        let ready_at = files::look(&marker_of(&room)).doing("read a copy")?;
        Ok(Prepared {
            ready_at: ready_at.filter(|_| ready.is_some()),
            rerun: ready.as_ref().and_then(|ready| ready.rerun.clone()),
            watched: ready.as_ref().map(|ready| ready.watched.clone()).unwrap_or_default(),
            seconds: ready.as_ref().map_or(0.0, |ready| ready.seconds),
            paths: (ready.into_iter().flat_map(|ready| ready.made))
                .map(|bytes| OsString::from_vec(bytes).into())
                .collect(),
            commands,
            shared: base.shared.clone(),
            room,
        })
    }

    /// Takes `paths` as made by `setup`. Those that `is_bulk` picks are not worth a second copy.
    pub(super) fn save(
        &mut self,
        root: &Path,
        paths: BTreeSet<PathBuf>,
        is_bulk: &dyn Fn(&Path) -> bool,
    ) -> Result<()> {
        let mut spare = MOST_BYTES_SAVED;
        for path in paths.iter().filter(|path| !is_bulk(path)) {
            let (from, to) = (root.join(path), self.saved(path));
            let mut save = || {
                let Some(found) = files::look(&from)? else { return Ok(()) };
                // Cargo rewrites its files in the normal course of things.
                let cost = if built::is_in_opaque(root, path) { 0 } else { found.len() };
                if !(is_readable_file(&found) || found.is_symlink()) || cost > spare {
                    return Ok(());
                }
                spare -= cost;
                fs::create_dir_all(to.parent().expect("it is in a folder"))?;
                bring(&from, &to, found.modified()?)
            };
            save().doing(format!("save {}", path.display()))?;
        }
        self.paths = paths;
        self.mark_ready()
    }

    pub(super) fn mark_ready(&mut self) -> Result<()> {
        let made = self.paths.iter().map(|path| path.as_os_str().as_bytes().to_vec()).collect();
        let ready = Ready {
            commands: self.commands.clone(),
            rerun: self.rerun.clone(),
            watched: self.watched.clone(),
            seconds: self.seconds,
            shared: self.shared.clone(),
            made,
        };
        files::write_json(&marker_of(&self.room), &ready)?;
        self.ready_at = files::look(&marker_of(&self.room)).doing("read a copy")?;
        Ok(())
    }

    pub(super) fn is_marked_ready(&self) -> bool {
        marker_of(&self.room).exists()
    }

    /// False when there is no saved copy of the file.
    pub(super) fn put_back(&self, root: &Path, path: &Path) -> Result<bool> {
        let (from, to) = (self.saved(path), root.join(path));
        let put_back = || {
            let Some(found) = files::look(&from)? else { return Ok(false) };
            files::make_folders_for(root, path)?;
            files::clear(&to)?;
            bring(&from, &to, found.modified()?).map(|()| true)
        };
        put_back().doing(format!("put back {}", path.display()))
    }

    /// Flat, since a path may lead out of the copy.
    fn saved(&self, path: &Path) -> PathBuf {
        saved_in(&self.room).join(crate::text::digest(path.as_os_str().as_bytes()))
    }

    pub(super) fn discard(room: &Path) -> Result<()> {
        files::remove(&marker_of(room))?;
        files::remove(&saved_in(room))
    }
}

fn marker_of(room: &Path) -> PathBuf {
    room.with_added_extension("ready")
}

fn saved_in(room: &Path) -> PathBuf {
    room.with_added_extension("setup")
}
