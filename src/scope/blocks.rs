//! `EVOLVE-BLOCK` markers, as OpenEvolve and ShinkaEvolve use them: in a file that has them, only
//! what stands between a start and its end may change.

use std::ops::Range;

use crate::text::lazy_regex;

lazy_regex!(
    MARKER = {
        let opener = r"(?:#+|//[/!]?|[/(]\*+|<!--|--|;+|%+|!)\s*";
        let (word, closer) = (r"EVOLVE-BLOCK-(START|END)\b", r"\s*(?:\*+[/)]|-->)?\s*$");
        // Words may follow only in a comment line, so that prose about the markers is none.
        format!(r"^\s*{opener}{word}|(?:^\s*|\s{opener}){word}{closer}")
    }
);

/// Whether `line` starts a block or ends one, if it is a marker.
fn starts(line: &str) -> Option<bool> {
    if line.matches("EVOLVE-BLOCK-").count() != 1 {
        return None;
    }
    let marker = MARKER.captures(line.trim_start_matches('\u{feff}'))?;
    Some(marker.extract::<1>().1 == ["START"])
}

/// Each line with its ending, and whether it may change. A block with no end runs to the file's.
fn lines(text: &str) -> impl Iterator<Item = (&str, bool)> {
    let mut depth = 0_usize;
    text.split_inclusive('\n').map(move |line| {
        let marker = starts(line);
        match marker {
            Some(true) => depth += 1,
            Some(false) => depth = depth.saturating_sub(1),
            None => {}
        }
        (line, marker.is_none() && depth > 0)
    })
}

pub fn has_blocks(text: &str) -> bool {
    text.contains("EVOLVE-BLOCK-START") && text.lines().any(|line| starts(line) == Some(true))
}

/// The bytes of `text` that may change: all of them, if it has no block.
pub fn open_spans(text: &str) -> Vec<Range<usize>> {
    if !has_blocks(text) {
        return std::iter::once(0..text.len()).collect();
    }
    let mut end = 0;
    let span = |(line, is_open): (&str, bool)| {
        end += line.len();
        is_open.then_some(end - line.len()..end)
    };
    lines(text).filter_map(span).collect()
}

/// The markers and all that is outside them. Line endings and the white space at the file's end
/// do not count, since editors change those unasked.
pub(super) fn frame(text: &str) -> Vec<String> {
    let fixed = lines(text.trim_end()).filter(|(_, is_open)| !is_open);
    fixed.map(|(line, _)| line.trim_end_matches(['\r', '\n']).to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markers_are_found_in_each_language_s_comments() {
        for line in [
            "# EVOLVE-BLOCK-START",
            "\u{feff}#EVOLVE-BLOCK-START\r\n",
            "    // EVOLVE-BLOCK-START: the kernel",
            "/* EVOLVE-BLOCK-START */",
            "<!-- EVOLVE-BLOCK-START -->",
            "(* EVOLVE-BLOCK-START *)",
            "! EVOLVE-BLOCK-START",
            "EVOLVE-BLOCK-START",
            "def f():  # EVOLVE-BLOCK-START",
        ] {
            assert_eq!(starts(line), Some(true), "{line}");
            assert_eq!(starts(&line.replace("START", "END")), Some(false), "{line}");
        }
    }

    #[test]
    fn talk_of_markers_is_none() {
        for line in [
            "# Only code between EVOLVE-BLOCK-START and the end changes",
            "# EVOLVE-BLOCK-START and EVOLVE-BLOCK-END enclose it",
            "EVOLVE-BLOCK-START marks the place",
            "START = \"# EVOLVE-BLOCK-START\"",
            "if ' # EVOLVE-BLOCK-START' in line:",
        ] {
            assert!(!has_blocks(line), "{line}");
        }
    }

    #[test]
    fn blocks_may_be_several_nested_or_unclosed() {
        let text = "a\n<\nb\n<\nc\n>\nd\n>\ne\n>\nf\n<\ng";
        let text = text.replace('<', "# EVOLVE-BLOCK-START").replace('>', "# EVOLVE-BLOCK-END");
        let open: String = open_spans(&text).into_iter().map(|span| &text[span]).collect();
        assert_eq!(open, "b\nc\nd\ng");
    }
}
