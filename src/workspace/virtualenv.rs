//! A virtualenv's commands name it by its absolute path. Left so, the copy's `pip install` would
//! install into the user's.

use std::path::Path;
use std::{fs, io};

use super::Base;
use crate::files;

/// Anything larger is a program, not a launcher.
const MOST_BYTES: u64 = 64 << 10;

/// If `path` is a launcher or an `activate` script of `environment`, points it at the copy's own.
pub(super) fn relocate(
    base: &Base,
    copy: &Path,
    environment: &Path,
    path: &Path,
) -> io::Result<()> {
    if path.parent() != Some(&environment.join("bin")) {
        return Ok(());
    }
    let found = fs::symlink_metadata(base.root.join(path))?;
    if !found.is_file() || found.len() > MOST_BYTES {
        return Ok(());
    }
    let Ok(text) = String::from_utf8(fs::read(base.root.join(path))?) else { return Ok(()) };
    let [from, to] = [&base.repo.root, copy].map(|top| top.join(environment).display().to_string());
    // A launcher quotes the path only if it had a space when it was written.
    if !text.contains(&from) || (to.contains(' ') && !from.contains(' ')) {
        return Ok(());
    }
    let file = copy.join(path);
    files::clear(&file)?;
    fs::write(&file, text.replace(&from, &to))?;
    fs::set_permissions(&file, found.permissions())
}
