//! A reader for each benchmark tool. To add one, write its file and list it in `TOOLS`.

mod go;

use serde_json::Value as Json;

use super::TIME;
use super::rows::Row;

pub(super) const TOOLS: &[Tool] = &[go::TOOL];

/// Follows a tool's name where its JSON is read.
pub(super) const JSON: &str = " JSON";

pub(super) struct Tool {
    pub name: &'static str,
    /// Its output has one of these near the start, with or without colour. Until any tool's
    /// shows, the readers are spared the work.
    pub clues: &'static [&'static str],
    pub reader: fn() -> Box<dyn Reader>,
}

/// Sees all of the output, whoever printed it, and must take only what is surely its tool's.
pub(super) trait Reader: Send {
    /// A line as a terminal would show it. The last one is blank.
    fn line(&mut self, line: &str, said: &mut Said);

    fn json(&mut self, _document: &Json, _said: &mut Said) {}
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

/// As tools print them: with a decimal point, and maybe with commas between the thousands.
pub(super) fn number(text: &str) -> Option<f64> {
    text.replace(',', "").parse().ok()
}
