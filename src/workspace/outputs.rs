//! What the eval is known to write. A file that it makes for itself is no input, so the user's old
//! copy of one must not reach a run: a candidate would be scored on it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use crate::text::lazy_regex;

// Steps, dates and hashes.
lazy_regex!(NUMBER = "[0-9a-f]{8,}|[0-9]+");

/// As a list of paths, those that start with `/` are the shapes of what the eval makes from nothing.
/// The others it rewrites. All are text, since the journal holds them.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Outputs(HashSet<PathBuf>);

impl Outputs {
    pub fn new(listed: &[PathBuf]) -> Outputs {
        Outputs(listed.iter().cloned().collect())
    }

    pub fn listed(&self) -> impl Iterator<Item = PathBuf> {
        self.0.iter().cloned()
    }

    fn add_made(&mut self, path: &Path) {
        self.0.insert(shape_of(path));
    }

    pub fn makes(&self, path: &Path) -> bool {
        !self.0.is_empty() && shape_of(path).ancestors().any(|above| self.0.contains(above))
    }

    pub fn rewrites(&self, path: &Path) -> bool {
        self.0.contains(&as_text(path))
    }
}

pub(super) fn as_text(path: &Path) -> PathBuf {
    path.to_string_lossy().into_owned().into()
}

/// `/out/step-*.pt` for `out/step-300.pt`.
fn shape_of(path: &Path) -> PathBuf {
    format!("/{}", NUMBER.replace_all(&path.to_string_lossy(), "*")).into()
}

/// What one run of the baseline did with the files that git does not track.
#[derive(Default)]
pub struct Use {
    /// The user's files that it read or overwrote.
    pub touched: Vec<PathBuf>,
    /// New files and folders, each after the folder that holds it.
    pub added: Vec<PathBuf>,
}

/// Finds the user's old outputs, by running the baseline without the files that it uses.
pub struct Survey {
    /// The user's untracked and ignored paths, and whether each is a folder.
    users: BTreeMap<PathBuf, bool>,
    suspects: BTreeSet<PathBuf>,
    tried: HashSet<PathBuf>,
    pub outputs: Outputs,
}

impl Survey {
    pub fn new(users: BTreeMap<PathBuf, bool>) -> Survey {
        let (suspects, tried, outputs) = Default::default();
        Survey { users, suspects, tried, outputs }
    }

    /// Learns from a run that gave a value without the paths in `absent`. True if it was given
    /// just what later runs will be.
    pub fn learn(&mut self, absent: &Outputs, used: &Use) -> bool {
        let added: HashSet<PathBuf> = used.added.iter().map(|path| shape_of(path)).collect();
        let is_added = |path: &Path| added.contains(&shape_of(path));
        // A shape that one of the user's files has, too, is an output only once a run does without.
        let mut unsettled = HashSet::new();
        for (path, is_folder) in &self.users {
            if !absent.makes(path) || !(*is_folder || is_added(path)) {
                unsettled.extend(shape_of(path).ancestors().map(Path::to_owned));
            }
            if !absent.makes(path) && is_added(path) {
                self.suspects.insert(path.clone());
            }
        }
        self.suspects.extend(used.touched.iter().cloned());
        for path in &used.added {
            if !unsettled.contains(&shape_of(path)) && !self.outputs.makes(path) {
                self.outputs.add_made(path);
            }
        }
        self.users.keys().all(|path| absent.makes(path) == self.outputs.makes(path))
    }

    /// What to leave out of the next run: a whole folder first, and its parts if that fails.
    pub fn next_trial(&mut self) -> Option<Outputs> {
        let open = self.suspects.iter().filter(|path| !self.outputs.makes(path));
        let places = open.flat_map(|path| path.ancestors());
        let places = places.filter(|path| self.users.contains_key(*path));
        let untried = places.filter(|path| !self.tried.contains(&shape_of(path)));
        let place = untried.min_by_key(|path| path.iter().count())?;
        self.tried.insert(shape_of(place));
        let mut absent = self.outputs.clone();
        absent.add_made(place);
        Some(absent)
    }

    /// The outermost of the user's paths that are old outputs.
    pub fn old_outputs(&self) -> Vec<PathBuf> {
        let is_outermost = |path: &&PathBuf| {
            self.outputs.makes(path) && !path.parent().is_some_and(|up| self.outputs.makes(up))
        };
        self.users.keys().filter(is_outermost).cloned().collect()
    }
}
