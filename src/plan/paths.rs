//! Values that name paths: splitting lists, and finding what a mistyped one meant.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::text;

/// The paths in a comma-separated list. Commas inside `{a,b}`, `[a,b]` or quotes do not split.
pub(super) fn list(folder: &Path, value: &str) -> Result<Vec<String>> {
    let exists = |path: &str| folder.join(path).symlink_metadata().is_ok();
    if value.contains(',') && exists(value) {
        return Ok(vec![value.to_owned()]);
    }
    let mut paths = Vec::new();
    for item in split(value) {
        let words: Vec<&str> = item.split_whitespace().collect();
        let each_is_a_path = words.iter().all(|word| exists(word) || word.contains('*'));
        match words.len() > 1 && !exists(&item) && each_is_a_path {
            true => paths.extend(words.into_iter().map(str::to_owned)),
            false => paths.push(item),
        }
    }
    if paths.is_empty() {
        return Err(Error::usage("the list names no path").fix("name a path, or remove the line"));
    }
    Ok(paths.iter().map(|path| inside(folder, path)).collect())
}

pub(super) fn split(value: &str) -> Vec<String> {
    let (mut items, mut item) = (Vec::new(), String::new());
    let (mut depth, mut closer) = (0_usize, None);
    for c in value.chars() {
        match c {
            _ if closer == Some(c) => closer = None,
            _ if closer.is_some() => item.push(c),
            '"' | '\'' | '“' | '‘' if item.trim().is_empty() => closer = Some(closing_quote(c)),
            ',' | ';' | '\n' if depth == 0 => items.push(std::mem::take(&mut item)),
            _ => {
                depth =
                    (depth + usize::from("{[".contains(c))).saturating_sub("}]".contains(c).into());
                item.push(c);
            }
        }
    }
    items.push(item);
    items.iter().map(|item| item.trim().to_owned()).filter(|item| !item.is_empty()).collect()
}

pub(super) fn closing_quote(opening: char) -> char {
    match opening {
        '“' => '”',
        '‘' => '’',
        straight => straight,
    }
}

/// Expands `~/`, as a shell would.
pub(super) fn typed(path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

/// An absolute path under `folder` becomes relative, so that it means the same in a copy.
fn inside(folder: &Path, path: &str) -> String {
    let path = typed(path);
    match path.strip_prefix(folder) {
        Ok(rest) if rest == Path::new("") => ".".to_owned(),
        Ok(rest) if path.is_absolute() => rest.display().to_string(),
        _ => path.display().to_string(),
    }
}

/// Refuses a malformed glob, and a literal path that is not there unless it is yet to be built.
pub(super) fn check(folder: &Path, path: &str, must_exist: bool) -> Result<()> {
    if folder.join(path).symlink_metadata().is_ok() {
        return Ok(());
    }
    if ["!", ":!", ":^", ":(exclude)"].iter().any(|sign| path.starts_with(sign)) {
        let cause = format!("`{}`: a list of paths has no negation", text::one_line(path, 200));
        return Err(Error::usage(cause).fix(
            "remove it, and list only the paths that you mean, or narrow the glob; \
             a script that `eval` names is protected even where a glob covers it",
        ));
    }
    if path.contains(['*', '?', '[', '{']) {
        return globset::Glob::new(path).map(drop).map_err(|error| {
            Error::usage(format!(
                "`{}` is not a valid glob: {}",
                text::head(path, 200),
                error.kind()
            ))
            .fix("write it as in `src/**/*.c`")
        });
    }
    if must_exist { Err(missing(folder, path)) } else { Ok(()) }
}

/// A file that upslope will read, as an absolute path.
pub(super) fn file(folder: &Path, value: &str) -> Result<PathBuf> {
    let path = folder.join(typed(value));
    match (path.is_file(), path.exists()) {
        (true, _) => Ok(path),
        (_, true) => Err(Error::usage(format!("`{value}` is not a file")).fix("name a file")),
        _ => Err(missing(folder, value)),
    }
}

fn missing(folder: &Path, path: &str) -> Error {
    let fix = match near(folder, path) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("give its path from {}, where upslope was started", folder.display()),
    };
    Error::usage(format!("`{}` does not exist", text::one_line(path, 200))).fix(fix)
}

/// The existing path most like `path`: a slip away from it, or of its name in another folder.
pub(super) fn near(folder: &Path, path: &str) -> Option<String> {
    const MOST_VISITED: usize = 20_000;
    let wanted = text::head(path, 200).trim_start_matches("./").replace('\\', "/").to_lowercase();
    let name = |path: &str| path.rsplit('/').next().unwrap_or(path).to_owned();
    let wanted_name = name(&wanted);
    let skipped = |item: &walkdir::DirEntry| {
        let name = item.file_name().to_string_lossy();
        name.starts_with('.') || ["target", "node_modules", "venv"].contains(&&*name)
    };
    let walk = walkdir::WalkDir::new(folder).min_depth(1).max_depth(6).into_iter();
    // A folder that cannot be read only costs a suggestion.
    let items = walk.filter_entry(|item| !skipped(item)).take(MOST_VISITED).flatten();
    let scored = items.filter_map(|item| {
        let found = item.path().strip_prefix(folder).ok()?.to_str()?.to_owned();
        let slips = strsim::osa_distance(&name(&found).to_lowercase(), &wanted_name);
        let close = slips <= (wanted_name.len() / 4).min(3) && found != path;
        close.then(|| (slips, strsim::osa_distance(&found.to_lowercase(), &wanted), found))
    });
    scored.min().map(|(.., found)| found)
}
