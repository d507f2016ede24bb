//! A file's bytes into and out of git, through the user's filters and line-ending rules.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use git2::AttrCheckFlags;

use super::{Entry, Id, Mode, Repo, oid};
use crate::error::{Doing, Result};

impl Repo {
    /// The bytes that a checkout of `entry` at `path` would hold.
    pub fn read(&self, path: &Path, entry: &Entry) -> Result<Vec<u8>> {
        if entry.mode == Mode::Link || !self.converts(path)? {
            let store = self.store();
            return match oid(&store, &entry.id).and_then(|id| store.find_blob(id)) {
                Ok(blob) => Ok(blob.content().to_vec()),
                // Only the program can fetch what a partial clone lacks, or say why not.
                Err(_) => self.git().args(["cat-file", "blob", &entry.id.0]).run(),
            };
        }
        // `autocrlf` leaves a file with plain line ends as it is until git next checks it out, and
        // a script that works now would fail with carriage returns.
        let git = match self.has_plain_line_ends(path) {
            true => self.git().setting("core.autocrlf=input"),
            false => self.git(),
        };
        git.args(["cat-file", "--filters"]).arg(path_option(path)).arg(&entry.id.0).run()
    }

    /// Whether the checkout has this file, and starts it without a carriage return.
    fn has_plain_line_ends(&self, path: &Path) -> bool {
        let mut start = Vec::new();
        let file = File::open(self.root.join(path));
        file.and_then(|file| file.take(8192).read_to_end(&mut start)).is_ok()
            && !start.contains(&b'\r')
    }

    pub fn read_text(&self, version: &Id, path: &Path) -> Result<Option<String>> {
        let entry = self.entry(version, path)?.filter(|entry| entry.mode != Mode::Submodule);
        let bytes = entry.map(|entry| self.read(path, &entry)).transpose()?;
        Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// Stores `bytes` as `git add` would store them at `path`.
    pub fn write(&self, path: &Path, bytes: &[u8], mode: Mode) -> Result<Entry> {
        let id = if mode != Mode::Link && self.converts(path)? {
            let hash =
                self.writing_git()?.args(["hash-object", "-w", "--stdin"]).arg(path_option(path));
            hash.input(bytes).id()?
        } else {
            self.own()?.blob(bytes).doing(format!("store {} in git", path.display()))?.into()
        };
        Ok(Entry { id, mode })
    }

    /// Most paths have no conversion, and need no process for each read and write.
    fn converts(&self, path: &Path) -> Result<bool> {
        let everything = match self.converts_everything.get() {
            Some(known) => *known,
            None => {
                let keys = r"^core\.(autocrlf|attributesfile)$";
                let set = self.git().args(["config", "--get-regexp", keys]).optional_text()?;
                let any = set.is_some_and(|set| set.lines().any(|line| !line.ends_with(" false")));
                *self.converts_everything.get_or_init(|| any)
            }
        };
        let store = self.store();
        for name in ["filter", "text", "eol", "crlf", "ident", "working-tree-encoding"] {
            let value = store.get_attr_bytes(path, name, AttrCheckFlags::FILE_THEN_INDEX);
            if value.doing(format!("read the attributes of {}", path.display()))?.is_some() {
                return Ok(true);
            }
        }
        Ok(everything)
    }
}

fn path_option(path: &Path) -> OsString {
    let mut option = OsString::from("--path=");
    option.push(path);
    option
}
