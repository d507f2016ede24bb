//! Picks JSON objects out of other output, however they are wrapped, and without their bulk.

use serde_json::Value as Json;

const LONGEST: usize = 16 << 20;
/// The lists of every single timing, which can be most of a document.
const BULK: [&[u8]; 6] = [
    br#""measurements":"#,
    br#""data":"#,
    br#""times":"#,
    br#""samples":"#,
    br#""exit_codes":"#,
    br#""memory_usage_byte":"#,
];

#[derive(Default)]
pub(super) struct JsonScan {
    kept: Vec<u8>,
    /// Zero outside a document.
    depth: usize,
    /// The depth of the list that is being left out.
    skipping: Option<usize>,
    in_string: bool,
    is_escaped: bool,
    /// The length of `kept`, `depth` and `skipping` after the latest line or object.
    sound: (usize, usize, Option<usize>),
}

impl JsonScan {
    /// Takes a line, or a part of one. Returns the objects that end in it.
    pub(super) fn feed(&mut self, bytes: &[u8]) -> Vec<Json> {
        let mut documents = Vec::new();
        if self.depth == 0 && !bytes.contains(&b'{') {
            return documents;
        }
        for &byte in bytes {
            if self.depth == 0 && byte != b'{' {
                continue;
            }
            if !self.take(byte) {
                // Other output has come between two lines of the document, or this is none.
                (self.depth, self.skipping) = (self.sound.1, self.sound.2);
                (self.in_string, self.is_escaped) = (false, false);
                self.kept.truncate(self.sound.0);
                if self.depth > 0 {
                    break;
                }
            } else if self.depth == 0 || self.kept.len() > LONGEST {
                documents.extend(parse(&std::mem::take(self).kept));
            }
        }
        documents
    }

    /// False for a byte that JSON cannot have here.
    fn take(&mut self, byte: u8) -> bool {
        if self.in_string {
            self.in_string = byte != b'"' || self.is_escaped;
            self.is_escaped = byte == b'\\' && !self.is_escaped;
            self.keep(byte);
            return byte != b'\n';
        }
        if byte == b'{' && !self.awaits_value() {
            // Whatever was open was not JSON after all.
            *self = JsonScan::default();
        }
        if !byte.is_ascii_whitespace() {
            let opens_object = self.kept.last() == Some(&b'{') && self.skipping.is_none();
            let fitting: &[u8] =
                if opens_object { b"\"}" } else { br#"{}[]",:+-.0123456789EINaefilnrstuy"# };
            if !fitting.contains(&byte) {
                return false;
            }
            self.in_string = byte == b'"';
            self.depth += usize::from(matches!(byte, b'{' | b'['));
            self.depth -= usize::from(matches!(byte, b'}' | b']'));
            self.keep(byte);
        }
        if byte == b'\n' && is_prose(&self.kept[self.sound.0..]) {
            return false;
        }
        if matches!(byte, b'\n' | b'}') {
            self.sound = (self.kept.len(), self.depth, self.skipping);
        }
        true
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

/// A line that happens to have only the letters of `true`, `false` and `null`.
fn is_prose(line: &[u8]) -> bool {
    let word = line.strip_suffix(b",").unwrap_or(line);
    word.first().is_some_and(u8::is_ascii_alphabetic)
        && serde_json::from_slice::<Json>(word).is_err()
}

/// Python and Google Benchmark write `NaN` and `Infinity`, which JSON does not have.
fn parse(bytes: &[u8]) -> Option<Json> {
    crate::text::lazy_regex!(NOT_FINITE = r#"":-?(?:NaN|Infinity)"#);
    serde_json::from_str(&NOT_FINITE.replace_all(&String::from_utf8_lossy(bytes), "\":null")).ok()
}
