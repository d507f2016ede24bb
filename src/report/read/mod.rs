//! A file into a `Log`: first into tables of text, then by what each column turns out to be.

mod cells;
mod columns;
mod delimited;
mod direction;
mod json_lines;
mod metric;
mod order;
mod rows;
mod status;
mod time;
mod vocabulary;

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use csv::StringRecord;

use self::columns::{Columns, Role};
use super::analysis::{self, Series};
use super::log::{Log, Row, Status};
use crate::error::{Doing, Error, Result};
use crate::judge::Direction;
use crate::text;

const MOST_MEGABYTES: u64 = 256;
const MOST_COLUMNS: usize = 500;

/// What the user says about a log, in place of what would be inferred.
#[derive(Debug, Clone, Default)]
pub struct Hints {
    pub metric: Option<String>,
    pub direction: Option<Direction>,
}

/// The lines under one header or config line.
#[derive(Default)]
struct Table {
    header: Vec<String>,
    /// Each with its line number.
    records: Vec<(u64, StringRecord)>,
    /// None for JSON.
    delimiter: Option<u8>,
    declared: Declared,
    /// The file ends in this table's last record, with no line end.
    open_ended: bool,
}

/// What a comment or a config line says about the metric.
#[derive(Default, Clone)]
struct Declared {
    metric: Option<String>,
    unit: Option<String>,
    direction: Option<Direction>,
}

/// Rows of one metric, before the direction is settled.
struct Part {
    group: String,
    column: String,
    metric: String,
    unit: String,
    declared: Option<Direction>,
    rows: Vec<Row>,
}

/// What reading has found out besides the rows.
#[derive(Default)]
struct Findings {
    notes: Vec<String>,
    skipped: Vec<u64>,
    rows: usize,
}

pub fn read(path: &Path, hints: &Hints) -> Result<Log> {
    let name = path.display().to_string();
    let most = MOST_MEGABYTES << 20;
    let too_large = || {
        Error::usage(format!("{name} is larger than {MOST_MEGABYTES} MB"))
            .fix("name a results log, or a file with its header and a part of its rows")
    };
    let file = File::open(path).doing(format!("read {name}")).map_err(|error| {
        Error::usage(error.cause).fix("name a results log, such as results.tsv")
    })?;
    if file.metadata().doing(format!("read {name}"))?.len() > most {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    if file.take(most + 1).read_to_end(&mut bytes).doing(format!("read {name}"))? as u64 > most {
        return Err(too_large());
    }
    if bytes.starts_with(b"PK\x03\x04") {
        return Err(Error::usage(format!("{name} is a workbook or an archive, not text"))
            .fix("save the sheet as CSV or TSV"));
    }
    parse(&name, &text::decode(&bytes), hints)
}

/// Reads a log that is already in memory; `name` is for messages.
pub fn parse(name: &str, text: &str, hints: &Hints) -> Result<Log> {
    let name = text::one_line(name, 1000);
    assemble(&name, &text.replace("\r\n", "\n").replace('\r', "\n"), hints)
        .map_err(|error| Error { cause: format!("{name}: {}", error.cause), ..error })
}

fn assemble(name: &str, text: &str, hints: &Hints) -> Result<Log> {
    let no_rows = || {
        Error::usage("the log has no experiments yet").fix("try again once it has its first row")
    };
    if text.trim().is_empty() {
        return Err(no_rows());
    }
    let mut found = Findings::default();
    let tables = match json_lines::recognises(text) {
        true => json_lines::tables(text, &mut found.skipped)?,
        false => delimited::tables(text, &mut found.skipped)?,
    };

    let (mut own, mut side_by_side) = (true, false);
    let mut parts: Vec<Part> = Vec::new();
    let mut places = HashMap::new();
    for table in tables.iter().filter(|table| !table.records.is_empty()) {
        let columns = Columns::of(table, hints, &mut found.notes)?;
        own &= columns.own;
        side_by_side |= columns.at(Role::Workload).is_some();
        // A config line starts afresh; a new header goes on unless it brings a new metric.
        if table.delimiter.is_none() {
            places.clear();
        }
        for part in rows::parts(table, &columns, &mut found)? {
            let key = (part.group.clone(), part.metric.clone(), part.declared.map(|d| d.as_str()));
            match *places.entry(key).or_insert(parts.len()) {
                place if place == parts.len() => parts.push(part),
                place => parts[place].rows.extend(part.rows),
            }
        }
    }
    let column = parts.last().ok_or_else(no_rows)?.column.clone();

    let Findings { mut notes, mut skipped, .. } = found;
    let unknown = vocabulary::settle(&mut parts, &mut notes);
    let directions = direction::settle(&parts, hints, own, &mut notes).map_err(|mut error| {
        error.cause.extend(unknown.map(|words| format!(" (status {words} is unknown)")));
        error
    })?;
    if parts.iter().flat_map(|part| &part.rows).any(|row| row.status == Status::Undecided) {
        notes.push("Undecided rows count as kept if they gained.".into());
    }
    let mut segments = Vec::new();
    for (part, direction) in parts.into_iter().zip(directions) {
        let Part { group, metric, unit, rows, .. } = part;
        let series = Series { name: group, metric, unit, direction, rows };
        segments.extend(analysis::segments(series, own, &mut notes));
    }
    let focus = (0..segments.len())
        .max_by_key(|&index| {
            let segment = &segments[index];
            (segment.first.is_some(), if side_by_side { segment.rows.len() } else { index })
        })
        .expect("each part gives a segment");
    skipped.sort_unstable();
    if !skipped.is_empty() {
        notes.push(format!("Skipped {}.", lines(&skipped, "line")));
    }
    let mut seen = std::collections::HashSet::new();
    notes.retain(|note| seen.insert(note.clone()));
    notes.truncate(12);
    Ok(Log { name: name.to_owned(), own, column, notes, skipped, segments, focus })
}

/// `4 lines (line 2, 7, 9, …)`.
fn lines(numbers: &[u64], noun: &str) -> String {
    let listed: Vec<_> = numbers.iter().take(3).map(u64::to_string).collect();
    let more = if numbers.len() > listed.len() { ", …" } else { "" };
    format!("{} (line {}{more})", text::count(numbers.len(), noun), listed.join(", "))
}

fn too_wide() -> Error {
    Error::usage(format!("the log has more than {MOST_COLUMNS} columns"))
        .fix("keep the metric, status and description columns and drop the rest")
}

impl Table {
    /// The trimmed cells of one column in the first records: enough to tell what it holds.
    fn sample(&self, column: usize) -> impl Iterator<Item = &str> {
        self.records.iter().take(2000).map(move |(_, record)| cell(record, Some(column)))
    }
}

fn cell(record: &StringRecord, column: Option<usize>) -> &str {
    column.and_then(|column| record.get(column)).unwrap_or("").trim()
}
