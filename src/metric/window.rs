//! Cuts a stream into overlapping pieces, in constant memory and with no regard to lines.

use crate::text;

const PIECE: usize = 16 * 1024;
/// Context on each side of a piece; also the longest match that is sure to be found.
const MARGIN: usize = 2 * 1024;
/// The end of the output, which is held back and scanned for every name.
const TAIL: usize = 64 * 1024;
const BATCH: usize = 64 * PIECE;

#[derive(Default)]
pub(super) struct Window {
    bytes: Vec<u8>,
    /// What lies before this was scanned, and is kept only as context.
    start: usize,
}

/// A stretch of raw output with its context.
pub(super) struct Piece<'a> {
    pub raw: &'a [u8],
    body: std::ops::Range<usize>,
}

impl Window {
    pub(super) fn push(&mut self, bytes: &[u8], mut scan: impl FnMut(&[Piece])) {
        for chunk in bytes.chunks(BATCH) {
            self.bytes.extend_from_slice(chunk);
            while self.bytes.len() >= self.start + BATCH + TAIL {
                let end = self.border(self.start + BATCH);
                scan(&self.pieces(end));
                let kept = self.border(end - MARGIN);
                self.bytes.drain(..kept);
                self.start = end - kept;
            }
        }
    }

    /// The pieces that `push` has not handed out.
    pub(super) fn rest(&self) -> Vec<Piece<'_>> {
        self.pieces(self.bytes.len())
    }

    pub(super) fn tail(&self) -> String {
        let from = self.bytes.len().saturating_sub(TAIL);
        let tail = clean(&self.bytes[from..]);
        match tail.split_once(char::is_whitespace) {
            // The cut may have fallen inside a name.
            Some((_, whole)) if from > 0 => whole.to_owned(),
            _ => tail,
        }
    }

    fn pieces(&self, end: usize) -> Vec<Piece<'_>> {
        let mut pieces = Vec::new();
        let mut from = self.start;
        while from < end {
            let to = self.border(from + PIECE).min(end);
            let before = self.border(from.saturating_sub(MARGIN));
            let raw = &self.bytes[before..self.border(to + MARGIN)];
            pieces.push(Piece { raw, body: from - before..to - before });
            from = to;
        }
        pieces
    }

    /// The nearest place at or before `at` that is inside no character, colour code or CRLF.
    fn border(&self, at: usize) -> usize {
        if at >= self.bytes.len() {
            return self.bytes.len();
        }
        let near = at.saturating_sub(48)..=at;
        let starts_character = |&i: &usize| self.bytes[i] & 0xc0 != 0x80 && self.bytes[i] != b'\n';
        let escape = near.clone().rfind(|&i| self.bytes[i] == 0x1b);
        let border = escape.or_else(|| near.clone().rfind(starts_character));
        if at == 0 { 0 } else { border.unwrap_or(at) }
    }
}

impl Piece<'_> {
    /// The text as a terminal would show it, and the part of it that belongs to this piece.
    pub(super) fn text(&self) -> (String, std::ops::Range<usize>) {
        let mut text = clean(&self.raw[..self.body.start]);
        let start = text.len();
        text.push_str(&clean(&self.raw[self.body.clone()]));
        let end = text.len();
        text.push_str(&clean(&self.raw[self.body.end..]));
        (text, start..end)
    }
}

/// Whether `clean` would change more than broken characters.
pub(super) fn has_controls(raw: &[u8]) -> bool {
    b"\x1b\r\x08".iter().any(|control| raw.contains(control))
}

pub(super) fn clean(raw: &[u8]) -> String {
    let text = String::from_utf8_lossy(raw);
    // A backspace ends what stood before it, as a carriage return does.
    if has_controls(raw) { text::inert(&text.replace('\x08', "\n")) } else { text.into() }
}
