//! Hands the output to each tool's reader, line by line, once any tool has shown itself.

use std::sync::LazyLock;

use regex::{Regex, bytes};

use super::Case;
use super::json::JsonScan;
use super::rows::Rows;
use super::tools::{JSON, Reader, Said, TOOLS};
use crate::metric::window;

/// Output is looked at in blocks of a fixed size, so that where it was cut makes no difference.
const BLOCK: usize = 64 * 1024;
const LONGEST_LINE: usize = 16 * 1024;
const MOST_AFTER: usize = 8 * 1024;

pub(in crate::metric) struct ToolScan {
    block: Vec<u8>,
    /// While no tool has shown itself: the block before, where its first lines may be.
    earlier: Option<Vec<u8>>,
    line: Vec<u8>,
    json: JsonScan,
    readers: Vec<Box<dyn Reader>>,
    rows: Rows,
    after: String,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(in crate::metric) struct Scanned {
    pub cases: Vec<Case>,
    pub has_too_many: bool,
    /// The last of what was printed after the tools' own output.
    pub after: String,
}

impl ToolScan {
    pub(in crate::metric) fn new(pattern: Option<Regex>) -> ToolScan {
        ToolScan {
            block: Vec::new(),
            earlier: Some(Vec::new()),
            line: Vec::new(),
            json: JsonScan::default(),
            readers: TOOLS.iter().map(|tool| (tool.reader)()).collect(),
            rows: Rows::new(pattern),
            after: String::new(),
        }
    }

    pub(in crate::metric) fn feed(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let (now, later) = bytes.split_at(bytes.len().min(BLOCK - self.block.len()));
            self.block.extend_from_slice(now);
            if self.block.len() == BLOCK {
                self.end_block();
            }
            bytes = later;
        }
    }

    pub(in crate::metric) fn finish(mut self) -> Scanned {
        // The blank line ends whatever a reader still holds.
        self.feed(b"\n\n");
        self.end_block();
        let has_too_many = self.rows.has_too_many;
        Scanned { cases: self.rows.finish(), has_too_many, after: self.after }
    }

    fn end_block(&mut self) {
        static CLUES: LazyLock<bytes::Regex> = LazyLock::new(|| {
            let clues = TOOLS.iter().flat_map(|tool| tool.clues).map(|clue| regex::escape(clue));
            bytes::Regex::new(&clues.collect::<Vec<_>>().join("|")).expect("a valid pattern")
        });
        let block = std::mem::take(&mut self.block);
        if let Some(mut both) = self.earlier.take() {
            let from = both.len().saturating_sub(100);
            both.extend_from_slice(&block);
            // Far cheaper than the search, and enough to rule out a dump of raw data.
            let has_words = both.contains(&b' ') || both.contains(&b'"');
            match has_words && CLUES.is_match(&both[from..]) {
                true => self.read(&both),
                false => self.earlier = Some(block),
            }
        } else {
            self.read(&block);
        }
    }

    fn read(&mut self, bytes: &[u8]) {
        for part in bytes.split_inclusive(|&byte| byte == b'\n') {
            // Of a long line, such as a progress bar that is drawn again and again, the end counts.
            self.line.extend_from_slice(part);
            self.line.drain(..self.line.len().saturating_sub(LONGEST_LINE));
            if part.ends_with(b"\n") {
                self.end_line();
            }
            for document in self.json.feed(part) {
                self.ask(JSON, |reader, said| _ = reader.json(&document, said));
            }
        }
    }

    fn end_line(&mut self) {
        let text = window::clean(&self.line);
        self.line.clear();
        for line in text.lines() {
            if self.after.len() > MOST_AFTER {
                self.after.drain(..self.after.floor_char_boundary(self.after.len() / 2));
            }
            self.after.extend([line, "\n"]);
            self.ask("", |reader, said| reader.line(line, said));
        }
    }

    fn ask(&mut self, form: &str, ask: impl Fn(&mut dyn Reader, &mut Said)) {
        for (tool, reader) in TOOLS.iter().zip(&mut self.readers) {
            let mut said = Said::default();
            ask(reader.as_mut(), &mut said);
            if said.is_own {
                self.after.clear();
            }
            for row in said.rows {
                self.rows.add(&format!("{}{form}", tool.name), tool.repeats, row);
            }
        }
    }
}
