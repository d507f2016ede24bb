//! The files in which a command's seed may be written.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Source, code, may_hold_seed};
use crate::error::Result;
use crate::files::{has_extension, normalise};
use crate::scope::commands::simple_commands;
use crate::scope::scripts::{ScriptReader, is_installed, is_shell, is_test};
use crate::text::lazy_regex;

/// A larger file of settings is data.
const MOST_SETTINGS_BYTES: usize = 64 << 10;
const MOST_FILES: usize = 2000;

/// The scripts that `command` runs in `folder`, the `editable` files, and what those import,
/// include or name. All paths are absolute.
pub fn sources_behind(
    command: &str,
    folder: &Path,
    editable: &[PathBuf],
    read: ScriptReader<'_>,
) -> Result<Vec<Source>> {
    let mut pending: Vec<PathBuf> = named_by(command, folder);
    pending.extend(
        editable.iter().filter(|path| !is_test(path.strip_prefix(folder).unwrap_or(path))).cloned(),
    );
    let (mut seen, mut sources, mut next) = (BTreeSet::new(), Vec::new(), 0);
    while let Some(path) = pending.get(next).cloned().filter(|_| sources.len() < MOST_FILES) {
        next += 1;
        if !may_hold_seed(&path) || is_installed(&path) || !seen.insert(path.clone()) {
            continue;
        }
        let Some(text) = read(&path)? else { continue };
        let is_settings = has_extension(&path, &["json", "txt", "yaml", "yml", "toml"]);
        if is_settings && text.len() > MOST_SETTINGS_BYTES {
            continue;
        }
        let (own, code) = (path.parent().unwrap_or(folder), code::without_comments(&path, &text));
        for from in BTreeSet::from([own, folder]) {
            if is_shell(&path, &text) {
                pending.extend(named_by(&code, from));
            }
            pending.extend(used_by(&code).into_iter().map(|used| normalise(&from.join(used))));
        }
        sources.push(Source { path, text });
    }
    Ok(sources)
}

fn named_by(command: &str, folder: &Path) -> Vec<PathBuf> {
    lazy_regex!(VALUE = r#"=["']?([\w./-]+\.\w+)"#);
    let commands = simple_commands(command, folder).into_iter();
    let words = commands.flat_map(|simple| [simple.runnable, simple.named].concat());
    let values = VALUE.captures_iter(command).map(|found| normalise(&folder.join(&found[1])));
    words.chain(values).collect()
}

/// Python's modules, and any code or settings that a string names, as `#include` does.
fn used_by(code: &str) -> Vec<String> {
    lazy_regex!(IMPORT = r"(?m)^[ \t]*(?:from[ \t]+\.?([\w.]*)[ \t]+)?import[ \t]+\(?([\w., ]+)");
    lazy_regex!(
        NAMED = r#"["']([\w./-]+\.(?:py|sh|ya?ml|toml|json|ini|cfg|gin|h|hpp|cuh|m?js))["']"#
    );
    let mut used: Vec<String> =
        NAMED.captures_iter(code).map(|found| found[1].to_owned()).collect();
    for import in IMPORT.captures_iter(code) {
        let package = import.get(1).map_or("", |package| package.as_str());
        let names = import[2].split(',').filter_map(|name| name.split_whitespace().next());
        for module in names.map(|name| format!("{package}.{name}")).chain([package.to_owned()]) {
            let path = module.trim_start_matches('.').replace('.', "/");
            for top in ["", "src/"].into_iter().filter(|_| !path.is_empty()) {
                used.extend([format!("{top}{path}.py"), format!("{top}{path}/__init__.py")]);
            }
        }
    }
    used
}
