//! Diffs for reading: the usual one, one that hides nothing, and a quick one.

use std::path::Path;

use git2::{Blob, Patch, Repository};

use super::{Entry, Git, Id, Mode, Repo, oid};
use crate::error::{Doing, Result};

impl Repo {
    pub fn diff(&self, from: &Id, to: &Id) -> Result<String> {
        self.diffing(from, to, &[]).text()
    }

    /// Every changed byte, whatever the attributes say. What is not plain text is escaped.
    pub fn whole_diff(&self, from: &Id, to: &Id) -> Result<String> {
        Ok(escaped(&self.diffing(from, to, &["--text", "--no-textconv", "--no-relative"]).run()?))
    }

    fn diffing(&self, from: &Id, to: &Id, options: &[&str]) -> Git {
        let plain = ["diff", "--no-ext-diff", "--no-color", "--src-prefix=a/", "--dst-prefix=b/"];
        self.git().args(plain).args(options).args([&from.0, &to.0])
    }

    /// For reading only: unlike `diff`, it shows neither renames nor modes.
    pub fn quick_diff(&self, from: &Id, to: &Id) -> Result<String> {
        let mut diff = Vec::new();
        for (path, new) in self.changes(from, to)? {
            let old = self.entry(from, &path)?;
            old.iter().chain(&new).try_for_each(|entry| self.fetch_file(entry))?;
            diff.extend(patch(&self.store(), &path, [old, new]).doing(format!("compare {to}"))?);
        }
        Ok(String::from_utf8_lossy(&diff).into_owned())
    }
}

fn escaped(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            match c {
                '\n' | '\t' => text.push(c),
                _ if c.is_ascii_control() => text.extend((c as u8).escape_ascii().map(char::from)),
                // These reorder or hide the text around them.
                '\u{80}'..='\u{9f}'
                | '\u{200b}'..='\u{200f}'
                | '\u{2028}'..='\u{202e}'
                | '\u{2066}'..='\u{2069}' => {
                    text.extend(c.escape_unicode());
                }
                _ => text.push(c),
            }
        }
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text
}

fn patch(
    store: &Repository,
    path: &Path,
    sides: [Option<Entry>; 2],
) -> Result<Vec<u8>, git2::Error> {
    let [old, new] = sides.map(|side| {
        let file = side.filter(|entry| entry.mode != Mode::Submodule);
        file.map(|entry| store.find_blob(oid(store, &entry.id)?)).transpose()
    });
    let (old, new) = (old?, new?);
    let [before, after] = [&old, &new].map(|blob| blob.as_ref().map_or(&[][..], Blob::content));
    let mut patch = Patch::from_buffers(before, Some(path), after, Some(path), None)?;
    Ok(patch.to_buf()?.to_vec())
}
