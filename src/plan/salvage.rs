//! Every fault of a plan at once, where `load` stops at the first.

use std::path::Path;

use super::entry::{Assignment, Origin, Sheet};
use super::keys::{Flags, Key, Section};
use super::{Plan, check};
use crate::error::{Error, Result};

/// The faults of each key by itself, and the plan without those keys, which is fit only for
/// further checks. A fault that lies between keys, or in the file's form, is the error.
pub fn salvage(folder: &Path, source: Option<&Path>, flags: &Flags) -> Result<(Plan, Vec<Error>)> {
    let read = |path: &Path| super::sheet(&folder.join(path), &super::shown(folder, path));
    let mut sheet = source.map(read).transpose()?.unwrap_or_default();
    sheet.entries.retain(|entry| flags.get(entry.key).is_empty());
    sheet.entries.extend(flags.entries());

    let builds = check::mentions(&sheet, Section::Build);
    let is_used = |section: Section| match section {
        Section::Build => builds,
        _ => !builds || check::mentions(&sheet, Section::Target),
    };
    let with = |mut entries: Vec<Assignment>| {
        for &key in Key::ALL.iter().filter(|key| key.is_required() && is_used(key.section())) {
            let value = match key {
                _ if entries.iter().any(|entry| entry.key == key) => continue,
                Key::File => "*",
                _ if key.is_command() => "true",
                _ => key.example(),
            };
            entries.push(Assignment { key, value: value.into(), origin: Origin::Flag(key) });
        }
        check::plan(folder, None, Sheet { entries, ..Sheet::default() }, Vec::new())
    };
    let sections = [Section::Target, Section::Build].into_iter().filter(|&it| is_used(it));
    let mut faults: Vec<Error> =
        sections.filter_map(|it| check::refuse_missing(folder, &sheet, it).err()).collect();
    let mut sound = Vec::new();
    for &key in Key::ALL {
        let entries: Vec<_> = sheet.entries.iter().filter(|it| it.key == key).cloned().collect();
        let groups = entries.chunk_by(|_, _| !key.repeats());
        for group in groups {
            match with(group.to_vec()) {
                Ok(_) => sound.extend_from_slice(group),
                Err(fault) => faults.push(fault),
            }
        }
    }
    Ok((with(sound)?, faults))
}
