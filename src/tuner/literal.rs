//! Numbers and strings as programs write them.

use std::borrow::Cow;

use super::marker::with_strings;
use crate::text::lazy_regex;

/// Whole numbers past this are not exact as `f64`.
pub(super) const LARGEST_WHOLE: f64 = (1u64 << 53) as f64;

lazy_regex!(TOKEN = with_strings(r"STRING|[\w.+/-]+"));
lazy_regex!(PLAIN_FLOAT = r"^-?(?:0|[1-9]\d*)\.\d+$");

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Number<'a> {
    pub value: f64,
    /// As written, without the suffix.
    digits: &'a str,
    /// Written with a point, so that a typed language takes it for a float.
    pub point: bool,
    /// The exponent's letter: `e`, or one that also gives the type, as in Fortran's `1d-8` and
    /// Julia's `0.5f0`.
    pub exponent: Option<char>,
    /// A type or a unit: `f`, `_u32`, `px`.
    pub suffix: &'a str,
}

impl Number<'_> {
    pub(super) fn is_float(&self) -> bool {
        self.point || self.exponent.is_some()
    }

    pub(super) fn is_whole(&self) -> bool {
        self.value.fract() == 0.0 && self.value.abs() < LARGEST_WHOLE
    }

    /// A spelling that is read as a number wherever `present` is, and as the same type if the value
    /// allows. A marker is a comment, so no parser has passed the spelling that it has.
    pub(super) fn in_place_of(&self, present: Option<Number>) -> String {
        let was_float = present.map(|present| present.is_float());
        let needs_point = was_float == Some(true) && matches!(self.suffix, "" | "f" | "F");
        let exponent = exponent_among(present.into_iter().chain([*self]));
        let digits = self.digits.trim_start_matches('+');
        let digits = if was_float == Some(false) && self.exponent.is_some() && self.is_whole() {
            self.value.to_string()
        } else if PLAIN_FLOAT.is_match(digits) && matches!(exponent, None | Some('e')) {
            digits.to_owned()
        } else if self.is_float() || needs_point {
            float(self.value, exponent)
        } else if present.is_some_and(|present| present.digits.contains('_')) {
            digits.to_owned()
        } else {
            digits.replace('_', "")
        };
        digits + self.suffix
    }
}

/// The letter for the exponents of numbers that stand in for these. One that gives a type comes first.
pub(super) fn exponent_among<'a>(numbers: impl Iterator<Item = Number<'a>>) -> Option<char> {
    numbers.filter_map(|number| number.exponent).min_by_key(|letter| *letter == 'e')
}

/// Reads `-0.5f`, `1e-4`, `1d-4`, `1_000`, `0x40u` or `"8"`.
pub(super) fn number(text: &str) -> Option<Number<'_>> {
    let text = unquoted(text);
    let number = in_other_base(text).or_else(|| decimal(text))?;
    let plain = number.suffix.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_' || b == b'%');
    (plain && number.value.is_finite()).then_some(number)
}

fn in_other_base(text: &str) -> Option<Number<'_>> {
    let base = match text.get(..2)? {
        "0x" | "0X" => 16,
        "0o" => 8,
        "0b" | "0B" => 2,
        _ => return None,
    };
    let end = text[2..].find(|c: char| !c.is_digit(base) && c != '_').map_or(text.len(), |n| n + 2);
    let (digits, suffix) = text.split_at(text[..end].trim_end_matches('_').len());
    let value = u64::from_str_radix(&digits[2..].replace('_', ""), base).ok()? as f64;
    Some(Number { value, digits, point: false, exponent: None, suffix })
}

fn decimal(text: &str) -> Option<Number<'_>> {
    let bytes = text.as_bytes();
    let (mut end, mut point, mut exponent) = (0, false, None);
    loop {
        match bytes[end..] {
            [b'0'..=b'9', ..] | [b'-' | b'+', b'0'..=b'9' | b'.', ..] => {}
            [b'_', b'0'..=b'9', ..] if end > 0 => {}
            [b'.', ..] => point = true,
            // Rust's `1f32` and a duration's `1d12h` have no exponent.
            [letter @ (b'e' | b'E'), b'0'..=b'9', ..]
            | [letter @ (b'e' | b'E' | b'd' | b'D' | b'f'), b'-' | b'+', b'0'..=b'9', ..]
            | [letter @ (b'd' | b'D' | b'f'), b'0'..=b'9']
            | [letter @ (b'd' | b'D'), b'0'..=b'9', b'0'..=b'9'] => {
                exponent = Some(char::from(letter.to_ascii_lowercase()));
            }
            _ => break,
        }
        end += 1;
    }
    let (digits, suffix) = text.split_at(end);
    let for_rust = |_| digits.replace('_', "").replace(['d', 'D', 'f'], "e").parse();
    let value: f64 = digits.parse().or_else(for_rust).ok()?;
    Some(Number { value: value + 0.0, digits, point, exponent, suffix })
}

/// The quotation mark around `text`, or nothing.
pub(super) fn quote(text: &str) -> &str {
    match text.as_bytes() {
        [first @ (b'"' | b'\'' | b'`'), .., last] if first == last => &text[..1],
        _ => "",
    }
}

pub(super) fn unquoted(text: &str) -> &str {
    let mark = quote(text).len();
    &text[mark..text.len() - mark]
}

pub(super) fn is_boolean(text: &str) -> bool {
    text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false")
}

/// Whether two spellings mean one value: `32` and `32.0`, `"a"` and `a`, `True` and `true`.
pub(super) fn same(a: &str, b: &str) -> bool {
    let (a, b) = (unquoted(a), unquoted(b));
    let is_compound = |text: &str| text.contains(|c: char| !c.is_alphanumeric());
    a == b
        || (is_boolean(a) && a.eq_ignore_ascii_case(b))
        || match (number(a), number(b)) {
            (Some(a), Some(b)) => (a.value, a.suffix) == (b.value, b.suffix),
            _ => is_compound(a) && is_compound(b) && respelt(a) == respelt(b),
        }
}

/// A word or an expression, such as `[0.9, 1e-8]`, with its numbers spelt for any format.
pub(super) fn respelt(text: &str) -> Cow<'_, str> {
    TOKEN.replace_all(text, |token: &regex::Captures| {
        let is_bare = |number: &Number| number.suffix.is_empty() && quote(&token[0]).is_empty();
        number(&token[0]).filter(is_bare).map_or(token[0].to_owned(), |n| n.in_place_of(None))
    })
}

/// A spelling that C, Rust, Python, JSON, TOML and both versions of YAML read as a float: digits on
/// both sides of the point, and a sign on the exponent. Not every format has exponents, so there is
/// none without a letter for it.
pub(super) fn float(value: f64, exponent: Option<char>) -> String {
    let text = if exponent.is_some() { format!("{value:?}") } else { value.to_string() };
    let (mantissa, power) = text.split_once('e').unwrap_or((&text, "0"));
    let point = if mantissa.contains('.') { "" } else { ".0" };
    let sign = if power.starts_with(['-', '0']) { "" } else { "+" };
    match exponent.filter(|letter| *letter != 'e' || power != "0") {
        Some(letter) => format!("{mantissa}{point}{letter}{sign}{power}"),
        None => format!("{mantissa}{point}"),
    }
}
