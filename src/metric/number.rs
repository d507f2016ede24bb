//! One printed value into a number and its unit, or a refusal. Never a value's first digits.

use super::{Reading, Value, units};
use crate::text::{self, lazy_regex};

#[derive(Debug, PartialEq)]
pub(super) enum Parsed {
    Number(Reading),
    NotFinite(String),
    Text(String),
}

/// How `1,234` reads, the one form that has two meanings.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Style {
    CommaGroups,
    DecimalComma,
}

impl Style {
    /// Decimal commas if the output's other values have some and none has a decimal point.
    pub(super) fn of(output: &str) -> Style {
        lazy_regex!(COMMA = r"[=:] *-?(?:0,[0-9]+|[0-9]+,(?:[0-9]{1,2}|[0-9]{4,}))(?:[^0-9,.]|$)");
        lazy_regex!(POINT = r"[=:] *-?[0-9,]+\.[0-9]");
        match output.contains(',') && COMMA.is_match(output) && !POINT.is_match(output) {
            true => Style::DecimalComma,
            false => Style::CommaGroups,
        }
    }
}

/// Whether `text` is a whole number with more digits than a float keeps, as a checksum may be.
pub fn is_long_integer(text: &str) -> bool {
    text.len() > 15 && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Reads the value of a name other than the metric. `unit` is one printed apart from it.
pub(super) fn value(text: &str, unit: Option<&str>, style: Style) -> Value {
    match parse(text, unit, style) {
        Parsed::Number(_) if is_long_integer(&first_word(text)) => Value::Word(first_word(text)),
        Parsed::Number(reading) => Value::Number(reading),
        Parsed::NotFinite(word) | Parsed::Text(word) => Value::Word(word),
    }
}

/// Reads text that is one finite number with an optional unit, and nothing else.
pub fn parse_reading(text: &str) -> Option<Reading> {
    let (reading, rest) = reading(text.trim(), Style::CommaGroups)?;
    (rest.is_empty() && reading.value.is_finite()).then_some(reading)
}

/// Whether `text` starts with a number that is not part of a sentence or of a row of numbers.
pub(super) fn stands_alone(text: &str) -> bool {
    let rest = match reading(text, Style::CommaGroups) {
        Some((_, rest)) => rest,
        None => return not_finite(text).is_some(),
    };
    !rest.trim_start().starts_with(char::is_alphanumeric)
}

/// The numbers in one unit that follow each other at the start of `text`, each with its text.
pub(super) fn row(mut text: &str) -> Vec<(Reading, &str)> {
    let mut cells: Vec<(Reading, &str)> = Vec::new();
    while let Some((reading, rest)) = reading(text, Style::CommaGroups) {
        let is_in_prose = rest.trim_start().starts_with(char::is_alphabetic);
        if is_in_prose || cells.first().is_some_and(|(first, _)| first.unit != reading.unit) {
            break;
        }
        cells.push((reading, &text[..text.len() - rest.len()]));
        text = rest.trim_start_matches([' ', '\t', '|', '│', ',']);
    }
    cells
}

/// Reads the value at the start of `text`.
pub(super) fn parse(text: &str, unit: Option<&str>, style: Style) -> Parsed {
    lazy_regex!(WRAPPERS = r#"^(?:[A-Za-z][A-Za-z0-9_.]*\(|[\["'`*~≈])*"#);
    let opening = WRAPPERS.find(text).map_or("", |found| found.as_str());
    let inner = &text[opening.len()..];
    if let Some(word) = not_finite(inner) {
        return Parsed::NotFinite(word.to_owned());
    }
    match reading(inner, style) {
        Some((reading, rest)) if closes(opening, rest) => match reading.value.is_finite() {
            true => Parsed::Number(Reading {
                unit: reading.unit.or(unit.map(str::to_owned)),
                ..reading
            }),
            false => Parsed::NotFinite(inner[..inner.len() - rest.len()].to_owned()),
        },
        _ => Parsed::Text(first_word(text)),
    }
}

/// Whether the wrapper holds this one number: `[0.5]` does, `[0.5, 0.7]` and `Size(3, 4)` do not.
fn closes(opening: &str, rest: &str) -> bool {
    match opening.chars().last() {
        Some('[') => rest.starts_with(']'),
        Some('(') => match rest.strip_prefix(',') {
            Some(more) => more.trim_start().starts_with(char::is_alphabetic),
            None => rest.starts_with(')'),
        },
        _ => true,
    }
}

fn not_finite(text: &str) -> Option<&str> {
    lazy_regex!(WORD = r"^[-+−]?(?:(?i-u:nan|inf|infinity)(?-u:\b)|∞|1\.#[A-Z]+)");
    WORD.find(text).map(|found| found.as_str())
}

fn first_word(text: &str) -> String {
    let quoted =
        ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.split_once(quote));
    let word = match quoted {
        Some((inside, _)) => inside,
        None if text.starts_with(['[', '(', '{']) => text,
        None => {
            // Digits in groups stay together, so that a message shows what was refused.
            let ends = |&(at, c): &(usize, char)| {
                let digit_follows = text[at + c.len_utf8()..].starts_with(|c: char| c.is_numeric());
                let in_number = digit_follows && text[..at].ends_with(|c: char| c.is_numeric());
                (c.is_whitespace() || ",;|".contains(c)) && !in_number
            };
            let end = text.char_indices().find(ends).map_or(text.len(), |(at, _)| at);
            text[..end].trim_end_matches(['.', '!', '}', ']', ')', '"', '\''])
        }
    };
    text::one_line(word, 160)
}

/// The number at the start of `text`, and what follows it and its unit.
fn reading(text: &str, style: Style) -> Option<(Reading, &str)> {
    lazy_regex!(
        NUMBER = concat!(
            r"^([-+−–]?)([$€£]?)([-−]?)",
            r"(\.?[0-9](?:[0-9_,.'’\u{a0}\u{2009}\u{202f}]*[0-9])?\.?)",
            r"(?:[eE]([-+−]?[0-9]+))?"
        )
    );
    if let Some((seconds, rest)) = units::clock(text) {
        let reading = Reading { value: seconds, unit: Some("s".into()) };
        return ends_cleanly(rest).then_some((reading, rest));
    }
    let parts = NUMBER.captures(text)?;
    let rest = &text[parts[0].len()..];
    if is_split_by_space(&parts[4], rest) {
        return None;
    }
    let sign = if matches!(&parts[1], "" | "+") && parts[3].is_empty() { "" } else { "-" };
    let digits = plain_digits(parts[4].trim_end_matches('.'), style)?;
    let exponent = parts.get(5).map_or("0".into(), |found| found.as_str().replace('−', "-"));
    let value: f64 = format!("{sign}{digits}e{exponent}").parse().ok()?;

    let (times, unit, rest) = suffix(rest);
    let value = if times == 1.0 { value } else { units::without_float_dust(value * times) };
    let currency = Some(parts[2].to_owned()).filter(|symbol| !symbol.is_empty());
    ends_cleanly(rest).then(|| (Reading { value, unit: unit.or(currency) }, rest))
}

/// `1 234` is one number in some countries and two in others.
fn is_split_by_space(digits: &str, rest: &str) -> bool {
    lazy_regex!(GROUP = r"^ [0-9]{3}(?:[ ,.]|$)");
    digits.len() <= 3 && digits.bytes().all(|b| b.is_ascii_digit()) && GROUP.is_match(rest)
}

/// Drops group separators and makes the decimal mark a point.
fn plain_digits(digits: &str, style: Style) -> Option<String> {
    lazy_regex!(
        GROUPED = r"^[1-9][0-9]{0,2}(?:(?:,[0-9]{3})+|(?:,[0-9]{2})+,[0-9]{3})(?:\.[0-9]+)?$"
    );
    lazy_regex!(DECIMAL_COMMA = r"^(?:[0-9]+|[1-9][0-9]{0,2}(?:\.[0-9]{3})+),[0-9]+$");
    let digits = digits.replace(['_', '\'', '’', '\u{a0}', '\u{2009}', '\u{202f}'], "");
    if !digits.contains(',') {
        return Some(digits);
    }
    let decimal = DECIMAL_COMMA.is_match(&digits);
    if GROUPED.is_match(&digits) && !(decimal && style == Style::DecimalComma) {
        return Some(digits.replace(',', ""));
    }
    decimal.then(|| digits.replace('.', "").replace(',', "."))
}

/// What follows the digits: a multiplier such as `k`, a unit, and the rest.
fn suffix(text: &str) -> (f64, Option<String>, &str) {
    lazy_regex!(SPREAD = r"^ *(?:±|\+/?-) *[0-9.]+(?:[eE][-+]?[0-9]+)?");
    lazy_regex!(OUT_OF = r"^ ?/ ?([0-9]+(?:\.[0-9]+)?)");
    if let Some(total) = OUT_OF.captures(text) {
        // With the total as its unit, 45/50 is never compared with 45/60.
        return (1.0, Some(format!("/{}", &total[1])), &text[total[0].len()..]);
    }
    if let Some(spread) = SPREAD.find(text) {
        let rest = &text[spread.end()..];
        // In `12 ± 3%` the percentage is the spread's alone.
        return rest.strip_prefix('%').map_or_else(|| unit(1.0, rest), |rest| (1.0, None, rest));
    }
    let multiplier = word(text).and_then(|(word, rest)| Some((units::multiplier(word)?, rest)));
    multiplier.map_or_else(|| unit(1.0, text), |(times, rest)| unit(times, rest))
}

fn unit(times: f64, text: &str) -> (f64, Option<String>, &str) {
    match word(text) {
        Some((word, rest)) if units::is_unit(word) => (times, Some(word.replace('×', "x")), rest),
        _ => (times, None, text),
    }
}

/// The next word, unless it is the name of the next value.
fn word(text: &str) -> Option<(&str, &str)> {
    let spaced = text.trim_start_matches([' ', '\t', '\u{a0}', '\u{202f}']);
    let in_word = |c: char| c.is_alphanumeric() || "_/%×°".contains(c);
    let (word, rest) = spaced.split_at(spaced.find(|c| !in_word(c)).unwrap_or(spaced.len()));
    let is_name = spaced.len() < text.len() && rest.trim_start().starts_with(['=', ':']);
    (!is_name).then_some((word, rest))
}

/// False where the token goes on, as in `0x1f`, `1.2-rc1`, `2024-05-01` and `3rd`.
fn ends_cleanly(rest: &str) -> bool {
    let mut chars = rest.chars();
    match (chars.next(), chars.next()) {
        (Some(next), _) if next.is_alphanumeric() || next == '_' => false,
        (Some('-' | '+' | '/' | ':' | '.' | '^' | '*'), Some(then)) => !then.is_alphanumeric(),
        _ => true,
    }
}
