//! Divides what `file` covers into the parts that the probe proves, each by itself.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Scope, ScriptReader, scripts};
use crate::error::Result;
use crate::files::has_extension;

pub struct Part {
    pub files: Vec<PathBuf>,
    /// False where an eval may rightly leave it unread.
    pub must_be_read: bool,
}

impl Scope {
    /// A part for each path or glob as typed. Within a glob or a folder, only what could be read
    /// from elsewhere gets one more, so that the cost does not grow with the number of files.
    pub fn parts(
        &self,
        editable: &[PathBuf],
        root: &Path,
        eval: &str,
        read: ScriptReader<'_>,
    ) -> Result<Vec<Part>> {
        let those = |is_in: &dyn Fn(&Path) -> bool| -> Vec<PathBuf> {
            editable.iter().filter(|path| is_in(path)).cloned().collect()
        };
        let mut parts: Vec<Part> = Vec::new();
        let mut add = |files: Vec<PathBuf>, must_be_read| {
            if !files.is_empty() && parts.iter().all(|part| part.files != files) {
                parts.push(Part { files, must_be_read });
            }
        };
        for files in self.files.iter().flat_map(|typed| typed.each_among(editable)) {
            let must_be_read = !files.iter().all(|path| is_prose(path));
            add(files, must_be_read);
        }
        for module in self.modules_from_elsewhere(root, read)? {
            add(those(&|path| is_in_module(path, &module, editable)), true);
        }
        let mut texts = eval.to_owned();
        for script in &self.scripts {
            texts.extend(read(script)?);
        }
        add(those(&|path| texts.contains(&*root.join(path).to_string_lossy())), true);
        // A fresh clone would build it from changes that no run has measured.
        add(those(&|path| is_compiled(path) && is_built_beside(&root.join(path))), true);
        add(those(&is_compiled), false);
        Ok(parts)
    }

    /// The Python modules that the eval imports and does not find beside its script.
    fn modules_from_elsewhere(
        &self,
        root: &Path,
        read: ScriptReader<'_>,
    ) -> Result<BTreeSet<PathBuf>> {
        let named = self.named_files().iter().map(|path| root.join(path));
        let mut pending: Vec<PathBuf> = self.scripts.iter().cloned().chain(named).collect();
        let (mut seen, mut elsewhere) = (BTreeSet::new(), BTreeSet::new());
        while let Some(script) = pending.pop() {
            // In the code under test, an import inside a function may never run.
            let nested = self.scripts.contains(&script);
            for module in scripts::imports(&script, nested, read)? {
                if !seen.insert(module.clone()) || module.with_extension("").is_dir() {
                    continue;
                }
                match read(&module)? {
                    Some(_) => pending.push(module),
                    None => elsewhere.extend(module.file_stem().map(PathBuf::from)),
                }
            }
        }
        Ok(elsewhere)
    }
}

/// Whether `path` is `module`, or part of it, in a folder that an install would put on the path.
fn is_in_module(path: &Path, module: &Path, editable: &[PathBuf]) -> bool {
    let is_source_root = |folder: &Path| {
        let is_usual = ["src", "lib", "python"].iter().any(|name| folder.ends_with(name));
        (is_usual || folder == "") && !editable.contains(&folder.join("__init__.py"))
    };
    let is_module = |above: &Path| {
        above.file_stem() == Some(module.as_os_str()) && above.parent().is_some_and(is_source_root)
    };
    path.extension().is_some_and(|extension| extension == "py") && path.ancestors().any(is_module)
}

fn is_prose(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default();
    has_extension(path, &["md", "markdown", "rst", "adoc"])
        || ["readme", "license", "notes"].iter().any(|name| stem.eq_ignore_ascii_case(name))
}

/// Whether a Python extension, such as `fast.cpython-312.so`, lies beside its source.
fn is_built_beside(source: &Path) -> bool {
    let beside = source.parent().into_iter().flat_map(std::fs::read_dir).flatten().flatten();
    let mut built = beside.map(|entry| entry.path()).filter(|path| has_extension(path, &["so"]));
    built.any(|path| path.file_prefix() == source.file_prefix())
}

/// A source whose stale build may be run in its place.
fn is_compiled(path: &Path) -> bool {
    has_extension(path, &["c", "cc", "cpp", "cxx", "h", "hpp", "cu", "cuh", "pyx", "rs", "go"])
}
