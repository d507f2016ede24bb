//! A reader for each benchmark tool. To add one, write its file and list it in `TOOLS`.

mod cargo;
mod criterion;
mod divan;
mod go;
mod google;
mod hyperfine;
mod libtest;
mod pyperf;
mod pytest;
mod vitest;

use serde_json::Value as Json;

use super::TIME;
use super::row::{Row, number};

pub(super) const TOOLS: &[Tool] = &[
    criterion::TOOL,
    divan::TOOL,
    go::TOOL,
    google::TOOL,
    hyperfine::TOOL,
    libtest::TOOL,
    pyperf::TOOL,
    pytest::TOOL,
    vitest::TOOL,
];

/// Follows a tool's name where its JSON is read.
pub(super) const JSON: &str = " JSON";

pub(super) struct Tool {
    pub name: &'static str,
    /// Its output has one of these near the start, with or without colour. Until any tool's
    /// shows, the readers are spared the work.
    pub clues: &'static [&'static str],
    /// It may print one case several times. Otherwise a second print is of another case.
    pub repeats: bool,
    pub reader: fn() -> Box<dyn Reader>,
}

/// Sees all of the output, whoever printed it, and must take only what is surely its tool's.
pub(super) trait Reader: Send {
    /// A line as a terminal would show it. The last one is blank.
    fn line(&mut self, line: &str, said: &mut Said);

    /// Gives up, with none, at the first sign that the document is not its tool's.
    fn json(&mut self, _document: &Json, _said: &mut Said) -> Option<()> {
        None
    }
}

/// What a reader makes of a line or a document.
#[derive(Default)]
pub(super) struct Said {
    pub rows: Vec<Row>,
    /// It is the tool's, so no figure in it is the eval's own result.
    pub is_own: bool,
}

impl Said {
    fn row(&mut self, row: Row) {
        self.is_own = true;
        self.rows.push(row);
    }
}
