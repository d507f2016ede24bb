//! Looks for text in the tracked files.

use std::path::PathBuf;

use super::Repo;
use super::git::paths_in;
use crate::error::Result;

impl Repo {
    /// The tracked text files that hold one of `texts` on a line, as they are on disk.
    pub fn files_holding(&self, texts: &[&str]) -> Result<Vec<PathBuf>> {
        let lines = texts.iter().filter(|text| !text.contains(['\n', '\0']));
        let lines: String = lines.map(|line| format!("{line}\n")).collect();
        if lines.is_empty() {
            return Ok(Vec::new());
        }
        // On standard input, since other users can read a command line.
        let grep = ["grep", "--no-color", "--no-recurse-submodules", "-lzIF", "-f", "-"];
        Ok(paths_in(&self.git().args(grep).input(lines).run_allowing(&[0, 1])?).collect())
    }
}
