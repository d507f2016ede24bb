//! Which files are environment files. They are masked, and hidden from agents.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::error::{Doing, Result};

/// By its name alone. A sample, which holds no real values, is not one.
pub fn is_environment_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_sample = [".example", ".sample", ".template"].iter().any(|end| name.ends_with(end));
    let variant = name.strip_prefix(".envrc").or(name.strip_prefix(".env"));
    let is_variant = variant.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-']));
    !is_sample && (is_variant || name.ends_with(".env"))
}

/// The environment files in a checkout, ignored ones and links to files too, as paths from `root`.
/// A linked folder may be of any size, so only its top is searched.
pub fn environment_files(root: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    let mut walks = vec![(WalkDir::new(root), true)];
    while let Some((walk, enters_links)) = walks.pop() {
        for entry in walk.min_depth(1).into_iter().filter_entry(|entry| !is_foreign(entry)) {
            let entry = match entry {
                Err(error) if is_out_of_reach(&error) => continue,
                other => other.doing("look for environment files")?,
            };
            let path = entry.path();
            if is_environment_file(path) && path.is_file() {
                found.push(path.strip_prefix(root).expect("the walk began there").to_owned());
            } else if enters_links && entry.file_type().is_symlink() && path.is_dir() {
                walks.push((WalkDir::new(path).max_depth(1), false));
            }
        }
    }
    found.sort();
    Ok(found)
}

/// git's own folder, and installed packages, whose files are not the user's.
fn is_foreign(entry: &DirEntry) -> bool {
    [".git", "node_modules", "site-packages"].iter().any(|name| entry.file_name() == *name)
}

/// What upslope cannot read, no eval or agent can.
fn is_out_of_reach(error: &walkdir::Error) -> bool {
    let kind = error.io_error().map(std::io::Error::kind);
    matches!(kind, Some(ErrorKind::NotFound | ErrorKind::PermissionDenied))
}
