//! Hands the copies of a trial start to the next one, so that `setup` and the first build are paid
//! for once. They stay where they are, since what was built there may hold their path.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::Base;
use crate::error::{Doing, Result};
use crate::files;
use crate::plan::Plan;
use crate::text::digest;

/// Among a climb's copies: the digest of all that they were made from.
const ORIGIN: &str = "origin";

/// The folder for the copies of the climb whose journal is in `home`.
pub fn folder_for(checkout: &Path, home: &Path) -> Result<PathBuf> {
    let name = checkout.file_name().unwrap_or_default().to_string_lossy();
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    // With the path, so that a copied repository does not share them.
    let digest = digest(home.with_file_name(label_of(home)?).as_os_str().as_encoded_bytes());
    Ok(super::cache_root()?.join(format!("{name:.24}-{digest:.10}")))
}

fn label_of(home: &Path) -> Result<String> {
    let own = || home.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Ok(files::read_text(&home.with_added_extension("copies"))?.unwrap_or_else(own))
}

/// When a start last took stock of the copies of `home`, if they are worth taking over.
pub fn spare_since(checkout: &Path, home: &Path) -> Result<Option<SystemTime>> {
    let found = files::look(&folder_for(checkout, home)?.join(ORIGIN));
    found.and_then(|found| found.map(|it| it.modified()).transpose()).doing("look for copies")
}

/// The caller holds both locks.
pub fn hand_over(checkout: &Path, from: &Path, to: &Path) -> Result<()> {
    if from == to {
        return Ok(());
    }
    files::remove(&folder_for(checkout, to)?)?;
    let (label, unused) = (label_of(from)?, format!("{:016x}", fastrand::u64(..)));
    files::write_atomically(&from.with_added_extension("copies"), unused.as_bytes())?;
    files::write_atomically(&to.with_added_extension("copies"), label.as_bytes())
}

impl Base {
    /// At a new climb's start: removes the copies that it has taken over, unless they were made
    /// from the same files in the same way. Returns whether there are any left.
    pub fn vet_spare_copies(&self, plan: &Plan) -> Result<bool> {
        let (work, files) = (&plan.work, plan.target.as_ref().map(|target| &target.files));
        let commands = (&work.setup, &work.compile, &work.runner, work.sandbox);
        let variables = ["PATH", "VIRTUAL_ENV", "CONDA_PREFIX"].map(std::env::var_os);
        let paths = (files, &work.share, &work.warm, self.repo.folder());
        let mut origin = format!("{commands:?} {variables:?} {paths:?}");
        // `init` writes the plan after its trial.
        let is_plan = |path: &Path| plan.source.as_ref() == Some(&self.repo.root.join(path));
        for (path, _) in self.inventory.items.iter().filter(|(path, _)| !is_plan(path)) {
            let found = files::look(&self.repo.root.join(path)).doing("list the checkout")?;
            if let Some(file) = found.filter(|found| !found.is_dir()) {
                let looks = (path, file.len(), file.mode(), file.mtime(), file.mtime_nsec());
                origin = digest(format!("{origin} {looks:?}").as_bytes());
            }
        }

        let is_same = files::read_text(&self.folder.join(ORIGIN))?.as_ref() == Some(&origin);
        let mut is_ready = false;
        for path in files::paths_in(&self.folder)? {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            is_ready |= name.ends_with(".ready");
            if !is_same && (name.starts_with("slot-") || name == "warm") {
                files::remove(&path)?;
            }
        }
        files::write_atomically(&self.folder.join(ORIGIN), origin.as_bytes())?;
        Ok(is_same && is_ready)
    }
}
