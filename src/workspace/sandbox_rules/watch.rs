//! Without a sandbox, notices a run that writes the checkout, and tells it from the user at work.
//!
//! The system does not say who wrote a file. A change is laid to a run if it happened during the
//! run, if the file is never seen to change between runs, and if either the project spells out the
//! way to it, or it was changed at the same moment of two runs in a row.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::error::{Doing, Error, Result};
use crate::files::{self, Stamp};
use crate::journal::Tsv;
use crate::repo::Id;
use crate::workspace::Base;
use crate::workspace::inventory::{is_build_folder, is_environment};

/// The nearest to the top; they are looked at twice for each run.
const MOST_PATHS: usize = 100_000;
/// How long a suspect file is watched with nothing running.
const QUIET: Duration = Duration::from_secs(1);

/// Each path, with the time of its last change in seconds.
type Look = HashMap<PathBuf, (Stamp, f64)>;

pub struct CheckoutWatch {
    base: Arc<Base>,
    log: PathBuf,
    last: Option<Look>,
    began: f64,
    /// Seen to change while nothing ran.
    users: HashSet<PathBuf>,
    /// What changed during the run before: how long after its start, and before its end.
    earlier: HashMap<PathBuf, (f64, f64)>,
}

impl CheckoutWatch {
    pub(super) fn new(base: Arc<Base>, log: PathBuf) -> CheckoutWatch {
        let (last, began, users, earlier) = Default::default();
        CheckoutWatch { base, log, last, began, users, earlier }
    }

    pub fn before_run(&mut self) -> Result<()> {
        let changed = self.changes()?;
        self.users.extend(changed.into_keys());
        self.began = now();
        Ok(())
    }

    /// Halts if the run, which was of `commit`, has changed the checkout.
    pub fn after_run(&mut self, commit: &Id) -> Result<()> {
        let ended = now();
        let changed = self.changes()?.into_iter().filter(|(path, _)| !self.users.contains(path));
        let changed: HashMap<PathBuf, (f64, f64)> =
            changed.map(|(path, at)| (path, (at - self.began, ended - at))).collect();
        let earlier = std::mem::replace(&mut self.earlier, changed.clone());
        if changed.is_empty() {
            return Ok(());
        }
        let mut text = self.base.mentions.clone();
        for path in self.base.repo.changes(&self.base.start, commit)?.keys() {
            text.extend(self.base.repo.read_text(commit, path)?);
        }
        let names_checkout = text.contains(&*self.base.repo.root.to_string_lossy());
        let slack = 0.5 + 0.02 * (ended - self.began);
        let is_suspect = |(path, (after, before)): &(PathBuf, (f64, f64))| {
            let is_named =
                || text.contains(&*path.file_name().unwrap_or_default().to_string_lossy());
            let recurs = earlier.get(path).is_some_and(|then| {
                (then.0 - after).abs() < slack || (then.1 - before).abs() < slack
            });
            recurs || (names_checkout && is_named())
        };
        let mut suspects: Vec<PathBuf> =
            changed.into_iter().filter(is_suspect).map(|(path, _)| path).collect();
        if !suspects.is_empty() {
            std::thread::sleep(QUIET);
            self.before_run()?;
            suspects.retain(|path| !self.users.contains(path));
        }
        let Some(path) = suspects.iter().min() else { return Ok(()) };
        let path = path.display();
        Err(Error::halted(format!(
            "a run has changed {path} in your checkout; there is no sandbox to stop it"
        ))
        .fix(format!(
            "check that file, and make the eval use a relative path, or add `share: {path}`; \
                 if you changed it yourself, just run the same command again"
        )))
    }

    /// What has changed since the last look, and when.
    fn changes(&mut self) -> Result<HashMap<PathBuf, f64>> {
        let look = self.look().doing("look over the checkout")?;
        let mut changed = HashMap::new();
        if let Some(last) = &self.last {
            let differs =
                |path: &PathBuf| look.get(path).map(|is| is.0) != last.get(path).map(|was| was.0);
            for path in look.keys().chain(last.keys()).filter(|path| differs(path)) {
                // A file was removed when its folder last changed.
                let at = path.ancestors().find_map(|above| look.get(above));
                changed.insert(path.clone(), at.map_or_else(now, |(_, at)| *at));
            }
        }
        self.last = Some(look);
        Ok(changed)
    }

    fn look(&self) -> std::io::Result<Look> {
        let root = &self.base.repo.root;
        let (mut look, mut pending) = (Look::new(), VecDeque::from([PathBuf::new()]));
        while let Some(path) = pending.pop_front().filter(|_| look.len() < MOST_PATHS) {
            let full = root.join(&path);
            let mut take = || {
                let found = fs::symlink_metadata(&full)?;
                if !found.is_dir() || !self.log.starts_with(&full) {
                    let at = found.ctime() as f64 + found.ctime_nsec() as f64 / 1e9;
                    look.insert(path.clone(), (Stamp::of(&found), at));
                }
                if found.is_dir()
                    && (full == *root || !is_build_folder(&full) && !is_environment(&full))
                {
                    let inside = files::names_in(&full)?.into_iter().map(|name| path.join(name));
                    pending.extend(inside.filter(|path| self.watches(path)));
                }
                std::io::Result::Ok(())
            };
            files::within_reach(take())?;
        }
        Ok(look)
    }

    fn watches(&self, path: &Path) -> bool {
        !path.ends_with(".git")
            && !path.ends_with("__pycache__")
            && !self.base.shared.iter().any(|shared| shared == path)
            && !Tsv::owns(&self.log, &self.base.repo.root.join(path))
    }
}

fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0.0, |since| since.as_secs_f64())
}
