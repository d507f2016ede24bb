//! The user's environment, as it must be for a command in a copy.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Variables through which an activated project would lead back into the checkout.
const SEARCH_PATHS: [&str; 5] =
    ["PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"];

pub fn for_copy(checkout: &Path, copy: &Path) -> Vec<(OsString, Option<OsString>)> {
    let moved = |path: PathBuf| match path.strip_prefix(checkout) {
        Ok(inside) if copy.join(inside).exists() => copy.join(inside).components().collect(),
        _ => path,
    };
    let mut changes = Vec::new();
    for name in SEARCH_PATHS {
        let Some(value) = env::var_os(name) else { continue };
        // Joining fails only for a copy whose path has a colon, which no search path can hold.
        changes.extend(
            env::join_paths(env::split_paths(&value).map(moved))
                .map(|new| (name.into(), Some(new))),
        );
    }
    // Copies that shared one would be served each other's builds.
    if env::var_os("CARGO_TARGET_DIR").is_some() {
        changes.push(("CARGO_TARGET_DIR".into(), Some(copy.with_file_name(".target").into())));
    }
    changes
}
