//! Where a printed name begins, and what ties it to a value.

use super::number::{self, Style};
use super::{Value, units};
use crate::text::lazy_regex;

const MOST_NAMES: usize = 64;
const LONGEST_VALUE: usize = 400;
const BLANKS: [char; 3] = [' ', '\t', '\u{a0}'];

pub(super) enum Link<'a> {
    /// `name=value`, `name: value`
    Assigned { value: &'a str, unit: Option<&'a str> },
    /// `name value`, `| name | value |`
    Adjacent { value: &'a str, unit: Option<&'a str> },
}

/// Whether a name that follows `before` is whole, unlike the `loss` of `val/loss` or `--loss`.
pub(super) fn starts_name(before: &str) -> bool {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut back = before.chars().rev();
    match (back.next(), back.next(), back.next()) {
        (Some(last), ..) if in_word(last) => false,
        (Some('-'), Some('-'), third) => third == Some('-'),
        (Some('/' | '.' | '-' | '@'), Some(second), _) => !in_word(second),
        _ => true,
    }
}

/// Whether the word before a name makes it another quantity, as in `val loss`. `final` does not.
pub(super) fn is_qualified(before: &str) -> bool {
    let spaced = before.trim_end_matches(BLANKS);
    // A tab parts columns, not the words of a name.
    if !matches!(&before[spaced.len()..], " " | "\u{a0}") {
        return false;
    }
    let spaced = spaced.trim_end_matches('.');
    let letters = spaced.bytes().rev().take(12).take_while(u8::is_ascii_alphabetic).count();
    let (lead, word) = spaced.split_at(spaced.len() - letters);
    // In `mode=test loss=3` the word is another name's value.
    !lead.ends_with('=') && is_qualifier(word)
}

pub(super) fn is_qualifier(word: &str) -> bool {
    const QUALIFIERS: [&str; 32] = [
        "val",
        "valid",
        "validation",
        "train",
        "training",
        "test",
        "eval",
        "dev",
        "holdout",
        "best",
        "worst",
        "avg",
        "average",
        "mean",
        "median",
        "min",
        "max",
        "peak",
        "std",
        "running",
        "smoothed",
        "ema",
        "batch",
        "initial",
        "previous",
        "prev",
        "old",
        "baseline",
        "reference",
        "ref",
        "target",
        "expected",
    ];
    QUALIFIERS.iter().any(|known| known.eq_ignore_ascii_case(word))
}

/// Reads what follows a name. The value runs to the end of its line.
pub(super) fn link(after: &str) -> Option<Link<'_>> {
    let closed = after.trim_start_matches(['"', '\'', '`', '*']);
    let (unit, rest) = match bracketed_unit(closed.trim_start_matches(BLANKS)) {
        Some((unit, rest)) => (Some(unit), rest),
        None => (None, closed),
    };
    let signed = rest.trim_start_matches(BLANKS);
    if signed.starts_with("::") || signed.starts_with("==") || signed.starts_with("://") {
        return None;
    }
    let signs = ["=>", ":=", "->", "=", ":", "：", "→"];
    if let Some(value) = signs.iter().find_map(|sign| signed.strip_prefix(sign)) {
        return Some(Link::Assigned { value: assigned(value), unit });
    }
    let value = signed.trim_start_matches(['|', '│']).trim_start_matches(BLANKS);
    (value.len() < rest.len()).then(|| Link::Adjacent { value: first_line(value), unit })
}

/// The `(ms)` of `time (ms): 12`, and what follows it.
fn bracketed_unit(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix(['(', '['])?;
    let end = first_line(inside).find([')', ']'])?;
    units::is_unit(&inside[..end]).then(|| (&inside[..end], &inside[end + 1..]))
}

/// The rest of the line or, where that is empty, a number alone on the next one.
fn assigned(after_sign: &str) -> &str {
    let rest = after_sign.trim_start_matches('*').trim_start_matches(BLANKS);
    let next = rest.strip_prefix('\n').map(|next| first_line(next).trim());
    next.filter(|next| number::parse_reading(next).is_some()).unwrap_or_else(|| first_line(rest))
}

/// The last line of `text` or, of a very long one, its last words.
pub(super) fn line_before(text: &str) -> &str {
    let from = text.floor_char_boundary(text.len().saturating_sub(LONGEST_VALUE));
    match text[from..].rsplit_once('\n') {
        Some((_, line)) => line,
        None if from == 0 => text,
        None => text[from..].split_once(' ').map_or("", |(_, whole_words)| whole_words),
    }
}

pub(super) fn first_line(text: &str) -> &str {
    let text = &text[..text.floor_char_boundary(LONGEST_VALUE)];
    text.split_once('\n').map_or(text, |(line, _)| line)
}

/// The last value of each of the names printed last, in the order printed.
pub(super) fn latest(text: &str, style: Style) -> Vec<(String, Value)> {
    lazy_regex!(NAME = r"[\p{L}_](?:[\w./@-]*\w)?");
    let mut latest: Vec<(String, Value)> = Vec::new();
    let found: Vec<_> = NAME.find_iter(text).collect();
    for name in found.into_iter().rev().filter(|name| name.len() <= 80) {
        let Some(Link::Assigned { value, unit }) = link(&text[name.end()..]) else { continue };
        let seen = latest.iter().any(|(seen, _)| seen == name.as_str());
        if seen || value.is_empty() || value.starts_with('{') || !starts_name(&text[..name.start()])
        {
            continue;
        }
        latest.push((name.as_str().to_owned(), number::value(value, unit, style)));
        if latest.len() == MOST_NAMES {
            break;
        }
    }
    latest.reverse();
    latest
}

/// The numbers on lines that hold nothing but names and values. Beside a benchmark tool's report,
/// only those are the eval's own.
pub(super) fn set_apart(text: &str, style: Style) -> Vec<(String, Value)> {
    lazy_regex!(LINE = r"(?m)^(?:[A-Za-z_][\w.]*(?:=|: )[-+.0-9]\S*(?: [^\s=:]+)?,? ?)+$");
    let lines: Vec<&str> = LINE.find_iter(text).map(|line| line.as_str()).collect();
    latest(&lines.join("\n"), style)
}
