//! The start and end of an output of any length, in bounded memory.

use std::collections::VecDeque;

#[derive(Debug, Clone)]
pub struct Tail {
    start: Vec<u8>,
    end: VecDeque<u8>,
    start_limit: usize,
    end_limit: usize,
    dropped: u64,
}

impl Tail {
    /// Keeps at most `bytes`: a quarter from the start, and the rest from the end.
    pub fn new(bytes: usize) -> Tail {
        let start_limit = bytes / 4;
        let end_limit = bytes - start_limit;
        Tail { start: Vec::new(), end: VecDeque::new(), start_limit, end_limit, dropped: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let (first, rest) = bytes.split_at(bytes.len().min(self.start_limit - self.start.len()));
        self.start.extend(first);
        let excess = (self.end.len() + rest.len()).saturating_sub(self.end_limit);
        let old = excess.min(self.end.len());
        self.end.drain(..old);
        self.end.extend(&rest[excess - old..]);
        self.dropped += excess as u64;
    }

    /// The last `bytes` of what was kept, or a little less.
    pub fn latest(&self, bytes: usize) -> String {
        let start = if self.dropped == 0 { &self.start[..] } else { &[] };
        let mut latest: Vec<u8> =
            start.iter().chain(&self.end).rev().take(bytes).copied().collect();
        latest.reverse();
        let is_whole = latest.len() < bytes && self.dropped == 0;
        let shown = if is_whole { &latest } else { without_broken_start(&latest) };
        String::from_utf8_lossy(without_broken_end(shown)).into_owned()
    }

    /// What was kept, with a line in place of what was not.
    pub fn text(&self) -> String {
        let (older, newer) = self.end.as_slices();
        if self.dropped == 0 {
            return String::from_utf8_lossy(&[&self.start, older, newer].concat()).into_owned();
        }
        let end = [older, newer].concat();
        let (start, shown) = (whole_start(&self.start), whole_end(&end));
        let left_out =
            self.dropped + (self.start.len() - start.len() + end.len() - shown.len()) as u64;
        let gap = if start.is_empty() || start.ends_with(b"\n") { "" } else { "\n" };
        let (start, shown) = (String::from_utf8_lossy(start), String::from_utf8_lossy(shown));
        format!("{start}{gap}[… {left_out} bytes left out …]\n{shown}")
    }
}

/// Without its last, broken line, if that costs less than half; else without a broken character.
fn whole_start(bytes: &[u8]) -> &[u8] {
    match bytes.iter().rposition(|&byte| byte == b'\n') {
        Some(at) if at >= bytes.len() / 2 => &bytes[..=at],
        _ => without_broken_end(bytes),
    }
}

/// The same for the first line of the end.
fn whole_end(bytes: &[u8]) -> &[u8] {
    match bytes.iter().position(|&byte| byte == b'\n') {
        Some(at) if at < bytes.len() / 2 => &bytes[at + 1..],
        _ => without_broken_start(bytes),
    }
}

/// A piece of a character or colour code at a cut would keep the masking from knowing what is left
/// of a secret there.
fn without_broken_end(bytes: &[u8]) -> &[u8] {
    let colour = bytes.iter().rposition(|byte| !is_in_colour(byte)).filter(|&at| bytes[at] == 0x1b);
    let broken = bytes.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
    &bytes[..colour.unwrap_or(bytes.len() - broken)]
}

fn without_broken_start(bytes: &[u8]) -> &[u8] {
    match bytes.iter().take(24).position(|byte| !is_in_colour(byte)) {
        Some(at) if b"mK".contains(&bytes[at]) => &bytes[at + 1..],
        _ => &bytes[bytes.iter().take(3).take_while(|&&byte| byte & 0xc0 == 0x80).count()..],
    }
}

fn is_in_colour(byte: &u8) -> bool {
    byte.is_ascii_digit() || b"[;".contains(byte)
}
