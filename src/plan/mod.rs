//! Markdown, TOML and flags into one checked `Plan`.

mod check;
pub mod draft;
mod entry;
mod flags;
mod hosts;
mod keys;
mod markdown;
mod paths;
mod requirement;
mod salvage;
mod settings;
mod stored;
mod toml_file;
mod values;

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::error::{Doing, Error, Result};
use crate::files::{self, has_extension};
use crate::text;
use entry::Sheet;

pub use keys::{Flags, Key, Section};
pub use salvage::salvage;
pub use settings::*;
pub use stored::Stored;

const MOST_BYTES: u64 = 1 << 20;
const TOML_PLAN: &str = "upslope.toml";

/// The plan that `folder` holds: `upslope.toml`, or else the one Markdown file with a block.
pub fn discover(folder: &Path) -> Result<Option<PathBuf>> {
    if folder.join(TOML_PLAN).is_file() {
        return Ok(Some(folder.join(TOML_PLAN)));
    }
    let mut found = Vec::new();
    for path in files::paths_in(folder)? {
        if is_markdown(&path) && path.is_file() {
            let text = text::decode(&first_bytes(&path)?);
            found.extend(markdown::standing(&text).map(|standing| (standing, path)));
        }
    }
    let best = found.iter().map(|(standing, _)| *standing).max();
    let mut plans: Vec<PathBuf> =
        found.into_iter().filter(|(standing, _)| Some(*standing) == best).map(|f| f.1).collect();
    // A link and its target are one plan, as with CLAUDE.md and AGENTS.md.
    plans.sort_by_cached_key(|path| (path.canonicalize().ok(), path.is_symlink()));
    plans.dedup_by_key(|path| path.canonicalize().unwrap_or_else(|_| path.clone()));
    if plans.len() < 2 {
        return Ok(plans.pop());
    }
    let names: Vec<String> = plans.iter().map(|path| shown(folder, path)).collect();
    Err(Error::usage(format!("several files here hold a plan: {}", names.join(", ")))
        .fix(format!("name one, as in `upslope run {}`", names[0])))
}

/// Reads `source`, if any, lays `flags` over it, and checks the result. Paths start at `folder`.
pub fn load(folder: &Path, source: Option<&Path>, flags: &Flags) -> Result<Plan> {
    let Some(source) = source else {
        return check::plan(folder, None, Sheet::default(), flags.entries());
    };
    let path = std::path::absolute(folder.join(source)).doing("find the current folder")?;
    let name = shown(folder, &path);
    if !path.is_file() {
        let fix = match paths::near(folder, &name) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "name a Markdown or TOML file, or write one with `upslope init`".to_owned(),
        };
        let why = if path.exists() { "is not a file" } else { "does not exist" };
        return Err(Error::usage(format!("the plan {name} {why}")).fix(fix));
    }
    let sheet = sheet(&path, &name)?;
    check::plan(folder, Some(path), sheet, flags.entries())
}

/// The keys as a plan file has them, unchecked.
pub fn written(path: &Path) -> Result<Flags> {
    let mut keys = Flags::default();
    for entry in sheet(path, &path.display().to_string())?.entries {
        keys.set(entry.key, entry.value);
    }
    Ok(keys)
}

fn sheet(path: &Path, name: &str) -> Result<Sheet> {
    match is_toml(path) {
        true => toml_file::read(name, &read(path)?),
        false => markdown::read(name, &read(path)?),
    }
}

/// A plan's text without its blocks, even if they have faults. A TOML plan has no prose.
pub fn prose_of(text: &str) -> String {
    if toml_file::is_plan(text) { String::new() } else { markdown::prose(text) }
}

/// Whether Markdown text already holds a block of its own.
pub fn has_block(text: &str) -> bool {
    markdown::standing(text).is_some()
}

/// Checks the values that `flags` gives, without asking for the keys that it lacks.
pub fn check_flags(folder: &Path, flags: &Flags) -> Result<()> {
    let mut filled = flags.clone();
    for key in draft::unanswered(flags) {
        filled.set(key, if key == Key::File { "*" } else { key.example() });
    }
    load(folder, None, &filled).map(drop)
}

pub fn is_markdown(path: &Path) -> bool {
    has_extension(path, &["md", "markdown"])
}

pub fn is_toml(path: &Path) -> bool {
    has_extension(path, &["toml"])
}

/// The text of a plan file.
pub fn read(path: &Path) -> Result<String> {
    let bytes = first_bytes(path)?;
    if bytes.len() as u64 > MOST_BYTES {
        return Err(Error::usage(format!(
            "{} is over 1 MiB, the limit for a plan",
            path.display()
        ))
        .fix("move the reference material to other files, and name them in the plan"));
    }
    let text = text::decode(&bytes);
    if text.contains('\0') {
        return Err(Error::usage(format!("{} holds NUL bytes, so it is not text", path.display()))
            .fix("save the plan as plain text in UTF-8"));
    }
    Ok(text)
}

fn first_bytes(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| Error::usage(format!("cannot read {}: {error}", path.display())))?;
    Ok(bytes)
}

fn shown(folder: &Path, path: &Path) -> String {
    let inside = path.strip_prefix(folder).ok().filter(|inside| inside != &Path::new(""));
    inside.unwrap_or(path).display().to_string()
}
