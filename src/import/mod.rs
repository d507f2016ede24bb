//! Other tools' logs, and upslope's own away from its climb, into the `Log` that `report` shows:
//! first into tables of text, then into rows by what each column turns out to be.

mod cells;
mod columns;
mod delimited;
mod direction;
mod json_lines;
mod metric;
mod order;
mod rows;
mod segments;
mod sift;
mod status;
mod table;
mod time;
mod vocabulary;

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use self::columns::{ColumnRole, Columns};
use self::table::{Declared, Table, cell};
use crate::error::{Doing, Error, Result};
use crate::journal::Direction;
use crate::report::{Log, RowStatus, Rows};
use crate::text;

const MOST_MEGABYTES: u64 = 256;
const MOST_LINES: usize = 4_200_000;
const MOST_COLUMNS: usize = 500;
const MOST_SEGMENTS: usize = 2000;
const MOST_NOTES: usize = 12;

/// What the user says about a log, in place of what would be inferred.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Hints {
    pub metric: Option<String>,
    pub direction: Option<Direction>,
}

/// Rows of one metric and workload, before they are split at new baselines.
#[derive(Default)]
struct Part {
    group: String,
    column: String,
    metric: String,
    unit: String,
    declared: Option<Direction>,
    /// Its place in `Rows`, once all tables have been read.
    rows: Range<usize>,
}

/// What has been read so far.
#[derive(Default)]
struct Gathered {
    rows: Rows,
    parts: Vec<Part>,
    notes: Notes,
    skipped: Lines,
}

#[derive(Default)]
struct Notes(Vec<String>);

/// How many lines, and the first few.
#[derive(Default)]
struct Lines {
    count: usize,
    first: Vec<u64>,
}

pub fn read(path: &Path, hints: &Hints) -> Result<Log> {
    let name = path.display().to_string();
    let most = MOST_MEGABYTES << 20;
    let too_large = || too_much(format!("{name} is larger than {MOST_MEGABYTES} MB"));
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
    // Text that is UTF-8 already needs no second copy.
    let text = String::from_utf8(bytes).unwrap_or_else(|other| text::decode(other.as_bytes()));
    parse(&name, text, hints)
}

/// Reads a log that is already in memory; `name` is for messages.
pub fn parse(name: &str, text: impl Into<String>, hints: &Hints) -> Result<Log> {
    let name = text::one_line(name, 1000);
    assemble(&name, text.into(), hints)
        .map_err(|error| Error { cause: format!("{name}: {}", error.cause), ..error })
}

fn assemble(name: &str, text: String, hints: &Hints) -> Result<Log> {
    let mut found = Gathered::default();
    let (mut own, mut side_by_side, mut joins_from) = (true, false, 0);
    for table in tables(text, hints, &mut found.skipped)? {
        let table = table.sampled();
        if table.head.is_empty() {
            continue;
        }
        let columns = Columns::of(&table, hints, &mut found.notes)?;
        own &= columns.own;
        side_by_side |= columns.at(ColumnRole::Workload).is_some();
        // A config line starts afresh; a new header goes on unless it brings a new metric.
        if table.delimiter.is_none() {
            joins_from = found.parts.len();
        }
        rows::add(table, &columns, joins_from, &mut found)?;
    }
    let Gathered { mut rows, mut parts, mut notes, skipped } = found;
    rows.heads.sort_unstable_by_key(|head| (head.part, head.position));
    let mut start = 0;
    for heads in rows.heads.chunk_by(|a, b| a.part == b.part) {
        parts[usize::from(heads[0].part)].rows = start..start + heads.len();
        start += heads.len();
    }
    parts.retain(|part| !part.rows.is_empty());
    parts.sort_by_key(|part| rows.heads[part.rows.start].position);
    let column = parts.last().map(|part| part.column.clone()).ok_or_else(|| {
        Error::usage("the log has no experiments yet").fix("try again once it has its first row")
    })?;

    let unknown = vocabulary::settle(&mut rows, &parts, &mut notes);
    let metrics =
        direction::settle(&rows, &parts, hints, own, &mut notes).map_err(|mut error| {
            error.cause.extend(unknown.map(|words| format!(" (status {words} is unknown)")));
            error
        })?;
    if rows.heads.iter().any(|head| head.status == RowStatus::Undecided) {
        notes.add("Undecided rows count as kept if they gained.".into());
    }
    let segments = segments::split(rows, parts.into_iter().zip(metrics), own, &mut notes)?;
    let focus = (0..segments.len())
        .max_by_key(|&index| {
            let segment = &segments[index];
            (segment.first.is_some(), if side_by_side { segment.row_count() } else { index })
        })
        .expect("each part gives a segment");
    if skipped.count > 0 {
        notes.add(format!("Skipped {}.", skipped.words("line")));
    }
    let (name, notes, skipped) = (name.to_owned(), notes.0, skipped.count);
    Ok(Log { name, own, column, notes, skipped, segments, focus, ..Log::default() })
}

/// Takes the text, so that its room is free again before the rows are read.
fn tables(mut text: String, hints: &Hints, skipped: &mut Lines) -> Result<Vec<Table>> {
    for line_end in ["\r\n", "\r"] {
        if text.contains(line_end) {
            text = text.replace(line_end, "\n");
        }
    }
    let text = text.trim_start_matches('\u{feff}');
    if text.lines().nth(MOST_LINES).is_some() {
        return Err(too_much(format!("the log has more than {MOST_LINES} lines")));
    }
    match json_lines::recognises(text) {
        _ if text.trim().is_empty() => Ok(Vec::new()),
        true => json_lines::tables(text, skipped),
        false => delimited::tables(text, hints, skipped),
    }
}

fn too_much(cause: String) -> Error {
    Error::usage(cause).fix("name a results log, or a file with its header and a part of its rows")
}

fn too_wide() -> Error {
    Error::usage(format!("the log has more than {MOST_COLUMNS} columns"))
        .fix("keep the metric, status and description columns and drop the rest")
}

/// Adds a table, a part or a segment, each of which ends as at least one segment.
fn add_within_limit<T>(list: &mut Vec<T>, one: T) -> Result<()> {
    if list.len() == MOST_SEGMENTS {
        return Err(too_much(format!("the log has more than {MOST_SEGMENTS} segments")));
    }
    list.push(one);
    Ok(())
}

impl Hints {
    /// The column's index, where `metric` is its number.
    fn column(&self) -> Option<usize> {
        self.metric.as_ref()?.parse::<usize>().ok()?.checked_sub(1)
    }
}

impl Notes {
    fn add(&mut self, note: String) {
        if self.0.len() < MOST_NOTES && !self.0.contains(&note) {
            self.0.push(note);
        }
    }
}

impl Lines {
    fn add(&mut self, line: u64) {
        self.count += 1;
        self.first.insert(self.first.partition_point(|&earlier| earlier < line), line);
        self.first.truncate(3);
    }

    /// `4 lines (line 2, 7, 9, …)`.
    fn words(&self, noun: &str) -> String {
        let listed: Vec<_> = self.first.iter().map(u64::to_string).collect();
        let more = if self.count > listed.len() { ", …" } else { "" };
        format!("{} (line {}{more})", text::count(self.count, noun), listed.join(", "))
    }
}
