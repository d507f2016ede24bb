//! Picks JSON objects out of other output, however they are wrapped, and without their bulk.

use serde_json::Value as Json;

const LONGEST: usize = 16 << 20;
/// The lists of every single timing, which can be most of a document.
const BULK: [&[u8]; 5] = [
    br#""data":"#,
    br#""times":"#,
    br#""samples":"#,
    br#""exit_codes":"#,
    br#""memory_usage_byte":"#,
];

#[derive(Default)]
pub(super) struct JsonScan {
    kept: Vec<u8>,
    /// None outside a document.
    depth: usize,
    /// The depth of the list that is being left out.
    skipping: Option<usize>,
    in_string: bool,
    is_escaped: bool,
    /// The line has more than blanks, so that no document starts in it.
    is_mid_line: bool,
}

impl JsonScan {
    /// Takes a line, or a part of one. Returns the objects that end in it.
    pub(super) fn feed(&mut self, bytes: &[u8]) -> Vec<Json> {
        let mut documents = Vec::new();
        for &byte in bytes {
            if self.depth == 0 && self.is_mid_line {
                break;
            }
            documents.extend(self.take(byte));
        }
        self.is_mid_line &= !matches!(bytes.last(), Some(b'\n' | b'\r'));
        documents
    }

    fn take(&mut self, byte: u8) -> Option<Json> {
        let is_blank = byte.is_ascii_whitespace();
        if self.in_string {
            self.in_string = byte != b'"' || self.is_escaped;
            self.is_escaped = byte == b'\\' && !self.is_escaped;
        } else if is_blank {
            return None;
        } else if byte == b'{' && !self.awaits_value() {
            // Whatever was open was not JSON after all.
            *self = JsonScan { depth: 1, ..JsonScan::default() };
        } else if self.depth == 0 || !b"{}[]\",:+-.0123456789EINaefilnrstuy".contains(&byte) {
            *self = JsonScan { is_mid_line: true, ..JsonScan::default() };
            return None;
        } else {
            self.in_string = byte == b'"';
            self.depth += usize::from(matches!(byte, b'{' | b'['));
            self.depth -= usize::from(matches!(byte, b'}' | b']'));
        }
        if byte == b'\n' || self.kept.len() > LONGEST {
            *self = JsonScan { is_mid_line: true, ..JsonScan::default() };
            return None;
        }
        self.keep(byte);
        (self.depth == 0).then(|| parse(&std::mem::take(&mut self.kept)))?
    }

    fn awaits_value(&self) -> bool {
        self.depth > 0 && matches!(self.kept.last(), Some(b':' | b',' | b'['))
    }

    fn keep(&mut self, byte: u8) {
        if self.skipping.is_some_and(|depth| self.depth >= depth) {
            return;
        }
        let is_bulk = |key: &&[u8]| self.kept.ends_with(key);
        self.skipping = (byte == b'[' && BULK.iter().any(is_bulk)).then_some(self.depth);
        self.kept.push(byte);
    }
}

/// Python and Google Benchmark write `NaN` and `Infinity`, which JSON does not have.
fn parse(bytes: &[u8]) -> Option<Json> {
    crate::text::lazy_regex!(NOT_FINITE = r#"":-?(?:NaN|Infinity)"#);
    serde_json::from_str(&NOT_FINITE.replace_all(&String::from_utf8_lossy(bytes), "\":null")).ok()
}
