//! Numbers as loops and spreadsheets write them.

use super::Table;
use crate::journal;
use crate::metric::parse_reading;
use crate::text::lazy_regex;

// A sign, digits with any separators, an exponent, a unit or `/50`, and a remark or a `±`.
lazy_regex!(
    NUMBER = r"^[~≈$']?\s*([-+]?)((?:[0-9]{1,3}(?:[\s'_][0-9]{3})+|[0-9]*)(?:[.,][0-9]+)*)([eE][-+]?[0-9]+)?\s*([\p{L}%×][\p{L}/]{0,9}|/[0-9]+)?(?:\s+[(\[].*[)\]]|\s*±.*)?$"
);

/// The character between a number's whole part and its fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Decimal {
    Point,
    Comma,
    /// Nothing tells whether `1,234` is about one or about a thousand.
    Unknown,
}

#[derive(Debug, PartialEq)]
pub(super) enum CellValue {
    /// With its unit, which may be empty.
    Number(f64, String),
    /// Empty, or a way of saying that there is no value.
    Blank,
    Ambiguous,
    Unreadable,
}

/// Full-width forms and the typographic minus as ASCII.
pub(super) fn narrow(c: char) -> char {
    match c {
        '\u{ff01}'..='\u{ff5e}' => char::from((u32::from(c) - 0xfee0) as u8),
        '−' => '-',
        _ => c,
    }
}

pub(super) fn is_number(cell: &str) -> bool {
    matches!(read(cell.trim(), Decimal::Point), CellValue::Number(..))
}

pub(super) fn number(cell: &str, decimal: Decimal) -> Option<f64> {
    match read(cell, decimal) {
        CellValue::Number(value, _) => Some(value),
        _ => None,
    }
}

pub(super) fn read(cell: &str, decimal: Decimal) -> CellValue {
    let finite = |value: f64, unit: &str| match value.is_finite() {
        true => CellValue::Number(value, unit.to_owned()),
        false => CellValue::Blank,
    };
    if cell.is_empty() {
        return CellValue::Blank;
    }
    if let Ok(value) = cell.parse()
        && (decimal != Decimal::Comma || !cell.contains('.'))
    {
        return finite(value, "");
    }
    // Most text is turned away here, before the slower pattern.
    if cell.starts_with(|c: char| c.is_ascii_alphabetic()) || cell.len() > 80 {
        let blank =
            ["n/a", "na", "none", "null"].iter().any(|word| cell.eq_ignore_ascii_case(word));
        return if blank { CellValue::Blank } else { CellValue::Unreadable };
    }
    let cell: String = cell.chars().map(narrow).collect();
    if cell.chars().all(|c| matches!(c, '-' | '–' | '—' | '?')) {
        return CellValue::Blank;
    }
    let Some(parts) = NUMBER.captures(&cell) else { return compound_time(&cell) };
    let part = |index| parts.get(index).map_or("", |found| found.as_str());
    let mark = match (evidence(part(2)), decimal) {
        (Some(Decimal::Comma), _) | (None, Decimal::Comma) => ',',
        (None, Decimal::Unknown) if part(2).contains(',') => return CellValue::Ambiguous,
        _ => '.',
    };
    let whole = part(2).split(mark).next().unwrap_or("");
    if whole.split(['.', ',']).skip(1).any(|group| group.len() != 3) {
        return CellValue::Unreadable;
    }
    let digits = part(2).chars().filter(|&c| c.is_ascii_digit() || c == mark);
    let digits: String = digits.map(|c| if c == mark { '.' } else { c }).collect();
    match format!("{}{digits}{}", part(1), part(3)).parse() {
        Ok(value) => finite(value, part(4)),
        Err(_) => CellValue::Unreadable,
    }
}

/// `1m23s`. With colons it could as well be a time of day.
fn compound_time(cell: &str) -> CellValue {
    let reading = (cell.ends_with(['s', 'm']) && !cell.contains(':')).then(|| parse_reading(cell));
    match reading.flatten() {
        Some(journal::Reading { value, unit: Some(unit) }) if unit == "s" => {
            CellValue::Number(value, unit)
        }
        _ => CellValue::Unreadable,
    }
}

/// `value`, written in one unit, in another that measures the same thing.
pub(super) fn convert(value: f64, from: &str, to: &str) -> Option<f64> {
    journal::Reading { value, unit: Some(from.to_owned()) }.in_unit(Some(to)).ok()
}

/// Multiplies out the `k` of `1.2k`, so that it compares with `950`.
pub(super) fn multiplied(reading: CellValue) -> CellValue {
    match reading {
        CellValue::Number(value, unit) if matches!(&*unit, "k" | "K" | "M" | "G" | "T") => {
            parse_reading(&format!("{value}{unit}")).map_or(CellValue::Unreadable, |whole| {
                CellValue::Number(whole.value, String::new())
            })
        }
        other => other,
    }
}

/// The decimal mark that these digits prove, if they prove one.
fn evidence(digits: &str) -> Option<Decimal> {
    let last = digits.rfind(['.', ','])?;
    let (whole, fraction) = (&digits[..last], &digits[last + 1..]);
    let (this, other) = match &digits[last..=last] {
        "." => (Decimal::Point, Decimal::Comma),
        _ => (Decimal::Comma, Decimal::Point),
    };
    if whole.contains(&digits[last..=last]) {
        return Some(other);
    }
    let could_group =
        fraction.len() == 3 && (1..=3).contains(&whole.len()) && !whole.starts_with('0');
    (!could_group).then_some(this)
}

/// The mark that most of these cells prove.
fn proven<'a>(cells: impl Iterator<Item = &'a str>) -> Option<Decimal> {
    let (mut points, mut commas) = (0, 0);
    let cells = cells.filter(|cell| cell.len() <= 40 && cell.contains(['.', ',']));
    for cell in cells.filter(|cell| is_number(cell)).take(500) {
        match NUMBER.captures(cell).and_then(|parts| evidence(&parts[2])) {
            Some(Decimal::Comma) => commas += 1,
            Some(_) => points += 1,
            None => {}
        }
    }
    (points != commas).then_some(if points > commas { Decimal::Point } else { Decimal::Comma })
}

/// The table's decimal mark, for columns that prove none of their own.
pub(super) fn table_decimal(table: &Table) -> Decimal {
    let cells = || table.head.iter().flatten().map(str::trim);
    let has_commas = || cells().any(|cell| cell.contains(',') && is_number(cell));
    match table.delimiter {
        None => Decimal::Point,
        Some(delimiter) => proven(cells()).unwrap_or_else(|| match delimiter {
            b';' if has_commas() => Decimal::Comma,
            _ => Decimal::Unknown,
        }),
    }
}

pub(super) fn column_decimal(table: &Table, column: usize, otherwise: Decimal) -> Decimal {
    proven(table.sample(column)).unwrap_or(otherwise)
}

/// Seconds from `95`, `95s`, `1.5 min`, `1m 35s` or `0:01:35`.
pub(super) fn seconds(cell: &str, decimal: Decimal, bare: f64) -> Option<f64> {
    if cell.contains(':') {
        return cell
            .split(':')
            .try_fold(0.0, |sum, part| Some(sum * 60.0 + number(part, decimal)?));
    }
    match read(cell, decimal) {
        CellValue::Number(value, unit) if unit.is_empty() => Some(value * bare),
        CellValue::Number(value, unit) => Some(value * unit_seconds(&unit)?),
        CellValue::Blank => None,
        _ => cell.parse::<jiff::SignedDuration>().ok().map(|span| span.as_secs_f64()),
    }
}

pub(super) fn unit_seconds(unit: &str) -> Option<f64> {
    match unit {
        "ms" => Some(0.001),
        "s" | "sec" | "secs" | "seconds" => Some(1.0),
        "m" | "min" | "mins" | "minutes" => Some(60.0),
        "h" | "hours" => Some(3600.0),
        _ => None,
    }
}
