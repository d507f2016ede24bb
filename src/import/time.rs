//! Timestamps as seconds since 1970. Only differences are shown, so no zone means UTC.

use jiff::civil::DateTime;
use jiff::fmt::strtime;
use jiff::{Timestamp, tz::TimeZone};

use super::cells::{self, Decimal};

const DATES: [&str; 8] =
    ["%Y/%m/%d", "%Y-%m-%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%b %d, %Y", "%Y%m%d"];
const TIMES: [&str; 7] =
    [" %H:%M:%S", " %H:%M", " %I:%M:%S %p", " %I:%M %p", "_%H%M%S", "-%H%M%S", ""];

/// A date in some country's own way of writing it.
pub(super) fn is_local(cell: &str, decimal: Decimal) -> bool {
    cell.contains(|c: char| c.is_ascii_digit()) && standard(cell, decimal).is_none()
}

/// The format of a column's local dates. None if they are unreadable, or could be read two ways.
pub(super) fn format(cells: impl Iterator<Item = String>, decimal: Decimal) -> Option<String> {
    let formats = DATES.iter().flat_map(|date| TIMES.map(|time| format!("{date}{time}")));
    // Each with the first and the last time that it gives.
    let mut formats: Vec<_> = formats.map(|format| (format, None, 0.0)).collect();
    for cell in cells.filter(|cell| cell.contains(|c: char| c.is_ascii_digit())) {
        formats.retain_mut(|(format, first, last)| {
            let time = read(&cell, decimal, format);
            time.inspect(|&time| (*first, *last) = (first.or(Some(time)), time)).is_some()
        });
    }
    let mut spans = formats.iter().map(|(_, first, last)| first.map(|first| last - first));
    let span = spans.next()?;
    spans.all(|other| other == span).then(|| formats[0].0.clone())
}

pub(super) fn read(cell: &str, decimal: Decimal, format: &str) -> Option<f64> {
    standard(cell, decimal)
        .or_else(|| in_utc(strtime::parse(format, cell).ok()?.to_datetime().ok()?))
}

pub(super) fn standard(cell: &str, decimal: Decimal) -> Option<f64> {
    if let Ok(time) = cell.parse::<Timestamp>() {
        return Some(time.as_duration().as_secs_f64());
    }
    if cell.get(4..5) == Some("-") {
        return in_utc(cell.trim_end_matches(" UTC").parse().ok()?);
    }
    match cells::number(cell, decimal)? {
        // A spreadsheet counts days from the end of 1899.
        days @ 3e4..8e4 => Some(((days - 25569.0) * 86400.0).round()),
        seconds @ 5e8..1e10 => Some(seconds),
        milliseconds @ 5e11..1e13 => Some(milliseconds / 1000.0),
        _ => None,
    }
}

fn in_utc(time: DateTime) -> Option<f64> {
    Some(TimeZone::UTC.to_timestamp(time).ok()?.as_duration().as_secs_f64())
}
