//! The lines under one header or config line, as text in cells.

use csv::StringRecord;

use crate::journal::Direction;

/// ASCII's own separators, which no log has a use for.
const CELL: char = '\x1f';
const RECORD: char = '\x1e';
/// No view shows more of a cell.
const MOST_CELL_BYTES: usize = 8000;
/// Enough records to tell what a column holds.
const HEAD: usize = 2000;

#[derive(Default)]
pub(super) struct Table {
    pub header: Vec<String>,
    /// None for JSON.
    pub delimiter: Option<u8>,
    pub declared: Declared,
    /// The line of the last record, if the file ends in it with no line end.
    pub open_line: Option<u64>,
    /// The first records, once the table is `sampled`.
    pub head: Vec<StringRecord>,
    /// All records in one string, with an empty one for each line between them.
    pub text: String,
    /// The lines of the first and the last record.
    pub lines: Option<(u64, u64)>,
}

/// What a comment or a config line says about the metric.
#[derive(Default, Clone)]
pub(super) struct Declared {
    pub metric: Option<String>,
    pub unit: Option<String>,
    pub direction: Option<Direction>,
}

impl Table {
    pub(super) fn push<'a>(&mut self, line: u64, cells: impl IntoIterator<Item = &'a str>) {
        let (_, last) = self.lines.get_or_insert((line, line));
        self.text.extend((std::mem::replace(last, line)..line).map(|_| RECORD));
        for cell in cells {
            let cell = &cell[..cell.floor_char_boundary(MOST_CELL_BYTES)];
            self.text.extend(cell.split([CELL, RECORD]));
            self.text.push(CELL);
        }
        // The end of the record ends its last cell too.
        self.text.truncate(self.text.strip_suffix(CELL).unwrap_or(&self.text).len());
    }

    /// Each record with its line number.
    pub(super) fn records(&self) -> impl Iterator<Item = (u64, StringRecord)> + Clone {
        let lines = (self.lines.map_or(0, |(first, _)| first)..).zip(self.text.split(RECORD));
        lines.filter(|(_, cells)| !cells.is_empty()).map(|(line, cells)| {
            let mut record = StringRecord::with_capacity(cells.len(), self.header.len());
            record.extend(cells.split(CELL));
            (line, record)
        })
    }

    pub(super) fn sampled(mut self) -> Table {
        self.head = self.records().take(HEAD).map(|(_, record)| record).collect();
        self
    }

    /// The trimmed cells of one column in the first records.
    pub(super) fn sample(&self, column: usize) -> impl Iterator<Item = &str> {
        self.head.iter().map(move |record| cell(record, Some(column)))
    }

    pub(super) fn column(&self, column: usize) -> impl Iterator<Item = &str> {
        self.text.split(RECORD).filter_map(move |cells| Some(cells.split(CELL).nth(column)?.trim()))
    }
}

pub(super) fn cell(record: &StringRecord, column: Option<usize>) -> &str {
    column.and_then(|column| record.get(column)).unwrap_or("").trim()
}
