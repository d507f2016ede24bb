//! Timestamps as seconds since 1970. Only differences are shown, so no zone means UTC.

use jiff::civil::DateTime;
use jiff::fmt::strtime;
use jiff::{Timestamp, tz::TimeZone};

use super::cells::{self, Decimal};

const DATES: [&str; 8] =
    ["%Y/%m/%d", "%Y-%m-%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%b %d, %Y", "%Y%m%d"];
const TIMES: [&str; 7] =
    [" %H:%M:%S", " %H:%M", " %I:%M:%S %p", " %I:%M %p", "_%H%M%S", "-%H%M%S", ""];

/// One time for each cell. None if the column's dates are unreadable, or could be read two ways.
pub fn column(cells: &[&str], decimal: Decimal) -> Option<Vec<Option<f64>>> {
    let times: Vec<_> = cells.iter().map(|cell| standard(cell, decimal)).collect();
    let is_local =
        |at: usize| times[at].is_none() && cells[at].contains(|c: char| c.is_ascii_digit());
    let Some(first) = (0..cells.len()).find(|&at| is_local(at)) else { return Some(times) };
    let formats = DATES.iter().flat_map(|date| TIMES.map(|time| format!("{date}{time}")));
    let formats = formats.filter(|format| local(cells[first], format).is_some());
    let mut readings = formats.filter_map(|format| {
        let read =
            |at| if is_local(at) { local(cells[at], &format).map(Some) } else { Some(times[at]) };
        (0..cells.len()).map(read).collect::<Option<Vec<_>>>()
    });
    let reading = readings.next()?;
    let span = |times: &[Option<f64>]| {
        Some(times.iter().flatten().next_back()? - times.iter().flatten().next()?)
    };
    readings.all(|other| span(&other) == span(&reading)).then_some(reading)
}

pub fn standard(cell: &str, decimal: Decimal) -> Option<f64> {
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

fn local(cell: &str, format: &str) -> Option<f64> {
    in_utc(strtime::parse(format, cell).ok()?.to_datetime().ok()?)
}

fn in_utc(time: DateTime) -> Option<f64> {
    Some(TimeZone::UTC.to_timestamp(time).ok()?.as_duration().as_secs_f64())
}
