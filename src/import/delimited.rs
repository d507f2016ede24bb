//! Tab-, comma-, semicolon- and bar-separated text into tables.

use csv::{ReaderBuilder, StringRecord};

use super::columns::ColumnRole;
use super::{Declared, Hints, Lines, MOST_COLUMNS, Table};
use super::{add_within_limit, cells, direction, status, too_wide};
use crate::error::{Doing, Error, Result};
use crate::report::RowStatus;
use crate::text::lazy_regex;

const DELIMITERS: [u8; 4] = *b"\t;,|";
/// How far down the header may be.
const PREAMBLE: usize = 200;

// What an agent's `echo` leaves where it meant a tab.
lazy_regex!(FAILED_TAB = r"\\t| {2,}");

pub(super) fn tables(text: &str, hints: &Hints, skipped: &mut Lines) -> Result<Vec<Table>> {
    let (delimiter, first_line, assumed) = layout(text, hints.column())?;
    let mut reader = ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .quoting(matches!(delimiter, b',' | b';') || well_quoted(text.as_bytes(), delimiter))
        .from_reader(text.as_bytes());
    let table = |header| Table { header, delimiter: Some(delimiter), ..Table::default() };
    let mut tables: Vec<Table> = assumed.into_iter().map(table).collect();
    let mut declared = Declared::default();
    let mut open_line = None;
    let mut record = StringRecord::new();
    while reader.read_record(&mut record).doing("split the lines into cells")? {
        // The reader's position is where it began to look, before any blank lines.
        let start = record.position().expect("a record that was read has a position");
        let blanks = text.as_bytes()[start.byte() as usize..].iter().take_while(|&&b| b == b'\n');
        let line = start.line() + blanks.count() as u64;
        open_line = None;
        let Some(opening) = record.iter().map(str::trim).find(|cell| !cell.is_empty()) else {
            continue;
        };
        let is_first_header = line == first_line && tables.is_empty();
        if !is_first_header && is_comment(opening) {
            declare(&mut declared, opening);
            continue;
        }
        if line < first_line {
            skipped.add(line);
            continue;
        }
        repair(&mut record);
        if record.len() > MOST_COLUMNS && is_first_header {
            return Err(too_wide());
        }
        if is_first_header || is_later_header(&record) {
            let mut header: Vec<_> =
                record.iter().map(|name| name.trim_start_matches('#').trim().to_owned()).collect();
            header
                .truncate(header.iter().rposition(|name| !name.is_empty()).map_or(0, |at| at + 1));
            if tables.last().is_none_or(|table| table.header != header) {
                add_within_limit(&mut tables, table(header))?;
            }
            continue;
        }
        let Some(mut current) = tables.last_mut() else {
            skipped.add(line);
            continue;
        };
        if current.lines.is_some() && current.declared.direction != declared.direction {
            let header = current.header.clone();
            add_within_limit(&mut tables, table(header))?;
            current = tables.last_mut().expect("a table was just added");
        }
        if current.lines.is_none() {
            current.declared = declared.clone();
        }
        current.push(line, &record);
        open_line = Some(line);
    }
    if let Some(last) = tables.last_mut() {
        last.open_line = open_line.filter(|_| !text.ends_with('\n'));
    }
    Ok(tables)
}

/// `#12` is an id, and `#NUM!` is what a spreadsheet makes of a commit like `12e4567`.
fn is_comment(cell: &str) -> bool {
    let errors = ["N/A", "NUM!", "VALUE!", "REF!", "NAME?", "DIV/0!"];
    cell.strip_prefix('#').is_some_and(|rest| {
        !rest.starts_with(|c: char| c.is_ascii_digit()) && !errors.contains(&rest)
    })
}

fn declare(declared: &mut Declared, comment: &str) {
    let Some((key, value)) = comment.split_once([':', '=']) else { return };
    if ColumnRole::of(key) == Some(ColumnRole::Direction) {
        declared.direction = direction::stated(value).or(declared.direction);
    }
}

fn repair(record: &mut StringRecord) {
    if record.len() == 1 && FAILED_TAB.find_iter(&record[0]).nth(1).is_some() {
        *record = FAILED_TAB.split(&record[0]).collect();
    }
}

/// Stricter than for the first: a crash with no value can read "error", "change".
fn is_later_header(record: &StringRecord) -> bool {
    // Nearly every row ends here, on its first cell.
    if record.iter().any(|cell| cell.starts_with(|c: char| c.is_ascii_digit())) {
        return false;
    }
    let names_a_status = |cell| {
        matches!(
            ColumnRole::of(cell),
            Some(ColumnRole::Status | ColumnRole::Check | ColumnRole::Commit)
        )
    };
    record.iter().any(names_a_status) && header_score(record.iter()) >= 2
}

/// How many known column names a line has; none if it holds a number or a decision.
fn header_score<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> usize {
    if cells.clone().any(cells::is_number) {
        return 0;
    }
    let decides = |cell| ColumnRole::of(cell).is_none() && status::is_word(cell);
    let mut roles: Vec<_> = cells.clone().filter_map(ColumnRole::of).collect();
    roles.dedup();
    if cells.clone().filter(|&cell| decides(cell)).count() > roles.len() / 2 {
        0
    } else {
        roles.len()
    }
}

/// The delimiter, the table's first line and, for a table with no header, the usual one or,
/// where the metric is given by its `column`, one that only counts.
fn layout(text: &str, column: Option<usize>) -> Result<(u8, u64, Option<Vec<String>>)> {
    let split = |line: &str, delimiter: u8| -> Vec<String> {
        let cells = line.split(char::from(delimiter)).take(MOST_COLUMNS + 1);
        let mut record = cells.map(|cell| cell.trim().trim_matches('"')).collect();
        repair(&mut record);
        record.iter().map(str::to_owned).collect()
    };
    let mut plain_header = None;
    for (number, line) in (1..).zip(text.lines().take(PREAMBLE)) {
        let commented = is_comment(line.trim_start_matches('"'));
        let delimiters = DELIMITERS.into_iter().filter(|&d| d == b'\t' || !commented);
        for (delimiter, cells) in delimiters.map(|d| (d, split(line, d))) {
            if header_score(cells.iter().map(String::as_str)) >= 2 {
                return Ok((delimiter, number, None));
            }
            if commented || cells.iter().filter(|cell| !cell.is_empty()).count() < 2 {
                continue;
            }
            if !cells.iter().any(|cell| cells::is_number(cell)) {
                // A keep with no value is a row. A column may be named `commit` or `best` too, but
                // then it stands further left than a status, and under no other header.
                let is_below = plain_header.is_some_and(|(_, _, width)| width == cells.len());
                let keeps = |cell: &String| {
                    status::of(cell) == RowStatus::Keep
                        && ColumnRole::of(cell) != Some(ColumnRole::Commit)
                };
                if !cells.iter().skip(if is_below { 0 } else { 3 }).any(keeps) {
                    plain_header = Some((delimiter, number, cells.len()));
                }
                break;
            }
            let decides = |cell: &String| {
                status::is_word(cell)
                    || (!cells::is_number(cell) && status::flag(&status::word(cell)).is_some())
            };
            let above =
                plain_header.filter(|&(d, _, width)| d == delimiter && width == cells.len());
            let usual = match (above, cells.len()) {
                (Some((_, header, _)), _) if cells.iter().any(decides) || header == 1 => {
                    return Ok((delimiter, header, None));
                }
                (_, width) if column.is_some_and(|column| column < width) => {
                    let header = (1..=width).map(|nth| format!("column {nth}"));
                    return Ok((delimiter, number, Some(header.collect())));
                }
                (_, 6) if decides(&cells[3]) => {
                    "timestamp commit metric status description duration"
                }
                (_, 5) if decides(&cells[3]) => "commit metric memory_gb status description",
                (_, 7) if decides(&cells[5]) => {
                    "iteration commit metric delta guard status description"
                }
                (_, 8) if decides(&cells[6]) => {
                    "iteration commit metric delta guard guard-metric status description"
                }
                _ => break,
            };
            return Ok((delimiter, number, Some(usual.split(' ').map(str::to_owned).collect())));
        }
    }
    Err(Error::usage(format!("no header of a results table in the first {PREAMBLE} lines")).fix(
        "start the table with its column names, such as commit, metric, status, description; \
              or give the number of the metric's column, as in --metric 3",
    ))
}

/// Whether quotes wrap cells, as a spreadsheet writes them. A loop that appends raw text leaves
/// stray ones, which must not swallow the rows that follow.
fn well_quoted(bytes: &[u8], delimiter: u8) -> bool {
    let ends_cell = |byte: Option<&u8>| byte.is_none_or(|&b| b == delimiter || b == b'\n');
    let mut at = 0;
    while let Some(offset) = bytes[at..].iter().position(|&byte| byte == b'"') {
        let open = at + offset;
        at = open + 1;
        if open > 0 && !ends_cell(bytes.get(open - 1)) {
            continue;
        }
        loop {
            let Some(offset) = bytes[at..].iter().position(|&byte| byte == b'"') else {
                return !bytes[open..].contains(&b'\n');
            };
            at += offset + 1;
            if bytes.get(at) != Some(&b'"') {
                break;
            }
            at += 1;
        }
        let inside = &bytes[open..at];
        if !ends_cell(bytes.get(at)) || (inside.contains(&b'\n') && inside.contains(&delimiter)) {
            return false;
        }
    }
    true
}
