//! A table's experiments into rows: their values in one unit, their times, and their parts.

use std::collections::HashMap;

use csv::StringRecord;

use super::cells::{self, CellValue};
use super::columns::{self, ColumnRole, Columns};
use super::sift::{Gist, Sieve, unguarded};
use super::{Gathered, Lines, Notes, Part, Table, add_within_limit, cell, direction, order, time};
use crate::error::{Error, Result};
use crate::report::{Fresh, LogRow, RowStatus};
use crate::text;

/// The columns that only upslope writes.
const JUDGED: [&str; 12] = [
    "gain",
    "gainlow",
    "gainhigh",
    "noise",
    "runs",
    "parent",
    "confirmedstart",
    "confirmedbest",
    "confirmedgain",
    "confirmedlow",
    "confirmedhigh",
    "confirmedpairs",
];

/// Adds the table's rows, in a part for each metric name, segment or workload that it names. A part
/// goes on with an equal one from `joins_from` on.
pub(super) fn add(
    table: Table,
    columns: &Columns,
    joins_from: usize,
    found: &mut Gathered,
) -> Result<()> {
    let start = found.rows.heads.len();
    let mut parts = Reader::new(&table, columns).read(found)?;
    // Sorting needs the room.
    drop(table);
    let range = start..found.rows.heads.len();
    if let Some(note) = order::restore(&mut found.rows, range.clone(), columns.own) {
        found.notes.add(note);
    }
    if let ([only], None) = (&mut parts[..], columns.at(ColumnRole::Workload)) {
        only.group.clear();
    }
    let mut places = Vec::new();
    for part in parts {
        let is_equal = |other: &Part| {
            (&other.group, &other.metric, other.declared)
                == (&part.group, &part.metric, part.declared)
        };
        let equal = found.parts[joins_from..].iter().position(is_equal);
        places.push(equal.map_or(found.parts.len(), |at| joins_from + at) as u16);
        if equal.is_none() {
            add_within_limit(&mut found.parts, part)?;
        }
    }
    for (head, position) in found.rows.heads[range].iter_mut().zip(start as u32 + 1..) {
        (head.part, head.position) = (places[usize::from(head.part)], position);
    }
    Ok(())
}

struct Reader<'a> {
    table: &'a Table,
    columns: &'a Columns,
    judged: [Option<usize>; JUDGED.len()],
    /// Seconds in a duration that has no unit of its own.
    duration_unit: f64,
    /// The unit of all values, once one is written beside any.
    unit: String,
    has_bare: bool,
    has_converted: bool,
    unreadable: Lines,
    unreadable_example: Option<String>,
}

impl<'a> Reader<'a> {
    fn new(table: &'a Table, columns: &'a Columns) -> Self {
        let duration = columns.at(ColumnRole::Duration).map(|at| table.header[at].to_lowercase());
        let suffix = duration.as_deref().and_then(|name| {
            name.split(|c: char| !c.is_alphabetic()).rfind(|word| !word.is_empty())
        });
        Reader {
            table,
            columns,
            judged: JUDGED.map(|key| columns.named(key).filter(|_| columns.own)),
            duration_unit: suffix.and_then(cells::unit_seconds).unwrap_or(1.0),
            unit: String::new(),
            has_bare: false,
            has_converted: false,
            unreadable: Lines::default(),
            unreadable_example: None,
        }
    }

    fn read(mut self, found: &mut Gathered) -> Result<Vec<Part>> {
        let (table, columns) = (self.table, self.columns);
        let column = text::one_line(&table.header[columns.metric], 60);
        let declared = Some(&table.declared).filter(|_| columns.primary);
        let about = |role| columns.at(role).filter(|_| columns.primary);
        let grouping = [
            columns.at(ColumnRole::Workload),
            columns.at(ColumnRole::Segment),
            about(ColumnRole::MetricName),
        ];
        // An empty cell belongs with the row above it or, at the top, with the first that is filled.
        let first = |at: usize| table.column(at).find(|cell| !cell.is_empty());
        let mut names = grouping.map(|at| at.and_then(first).unwrap_or("").to_owned());
        let (mut parts, mut places) = (Vec::<Part>::new(), HashMap::new());
        let (mut place, mut above) = (None, usize::MAX);
        let sieve = Sieve { table, columns };
        let clock = self.clock(&sieve, &mut found.notes);
        for (line, record) in table.records() {
            let is_cut = table.open_line == Some(line) && sieve.is_unfinished(&record, above);
            above = record.len();
            let Some(gist) = sieve.gist(&record).filter(|_| !is_cut) else {
                found.skipped.add(line);
                continue;
            };
            for (name, given) in names.iter_mut().zip(grouping.map(|at| cell(&record, at))) {
                if !given.is_empty() && given != name {
                    (*name, place) = (given.to_owned(), None);
                }
            }
            let key = || names.each_ref().map(|name| columns::key(name));
            let place = *place.get_or_insert_with(|| *places.entry(key()).or_insert(parts.len()));
            if place == parts.len() {
                let [workload, segment, metric] = names.each_ref().map(String::as_str);
                let metric = Some(metric).filter(|name| !name.is_empty());
                let metric =
                    metric.or(declared.and_then(|d| d.metric.as_deref())).unwrap_or(&column);
                let part = Part {
                    group: text::one_line(if workload.is_empty() { segment } else { workload }, 60),
                    column: column.clone(),
                    metric: text::one_line(unguarded(metric), 60),
                    unit: text::one_line(
                        declared.and_then(|d| d.unit.as_deref()).unwrap_or(""),
                        16,
                    ),
                    declared: declared.and_then(|d| d.direction),
                    ..Part::default()
                };
                add_within_limit(&mut parts, part)?;
            }
            let part = &mut parts[place];
            let direction = || direction::stated(cell(&record, about(ColumnRole::Direction)));
            part.declared = part.declared.or_else(direction);
            let value = self.value(line, &record, &gist)?;
            let unit = unguarded(cell(&record, about(ColumnRole::Unit)));
            let id = match cell(&record, columns.at(ColumnRole::Id))
                .trim_start_matches('#')
                .trim_end_matches(".0")
            {
                "" | "-" => String::new(),
                id if id.len() < 12 && id.bytes().all(|byte| byte.is_ascii_digit()) => {
                    id.to_owned()
                }
                id => text::one_line(id, 16),
            };
            let row = LogRow {
                id: &id,
                value: self.in_unit_of(part, value, unit, &mut found.notes),
                time: clock.as_ref().and_then(|(at, format)| {
                    time::read(cell(&record, Some(*at)), columns.decimals[*at], format)
                }),
                ..self.row(&record, &gist)
            };
            found.rows.push(&row, place as u16);
        }
        if let Some(example) = &self.unreadable_example {
            let which = self.unreadable.words("cell");
            found
                .notes
                .add(format!("Left without a value: {which} of {column}, such as `{example}`."));
        }
        if self.has_bare && self.has_converted {
            found
                .notes
                .add(format!("Units differ; a bare number is taken to be in {}.", self.unit));
        }
        if !self.unit.is_empty() && declared.is_none_or(|declared| declared.unit.is_none()) {
            parts.iter_mut().for_each(|part| part.unit = text::one_line(&self.unit, 16));
        }
        Ok(parts)
    }

    /// The column of timestamps, and the format of those that follow no standard.
    fn clock(&self, sieve: &Sieve, notes: &mut Notes) -> Option<(usize, String)> {
        let at = self.columns.at(ColumnRole::Time)?;
        let decimal = self.columns.decimals[at];
        if !self.table.column(at).any(|cell| time::is_local(cell, decimal)) {
            return Some((at, String::new()));
        }
        let rows = self.table.records().filter(|(_, record)| sieve.gist(record).is_some());
        let format = time::format(rows.map(|(_, record)| cell(&record, Some(at)).into()), decimal);
        if format.is_none() {
            notes.add("The timestamps are unclear; write them like 2026-01-31 09:00.".into());
        }
        Some((at, format?))
    }

    fn value(&mut self, line: u64, record: &StringRecord, gist: &Gist) -> Result<Option<f64>> {
        let (columns, Gist { reading, status, .. }) = (self.columns, gist);
        let written = cell(record, Some(columns.metric));
        let converted = match reading {
            CellValue::Number(value, unit) => self.in_common_unit(*value, unit),
            _ => None,
        };
        let value = match reading {
            _ if converted.is_some() => converted,
            CellValue::Blank => None,
            CellValue::Ambiguous => {
                let cause = format!(
                    "line {line}: the comma in `{written}` could mark decimals or thousands"
                );
                return Err(Error::usage(cause)
                    .fix("save the numbers with a decimal point and no thousands mark"));
            }
            _ if status.is_failure() => None,
            _ => {
                self.unreadable.add(line);
                self.unreadable_example.get_or_insert_with(|| text::one_line(written, 24));
                None
            }
        };
        // Other loops write 0, or 99, for a run that gave nothing; only a decision makes it real.
        let decided = status.is_kept() || *status == RowStatus::Discard;
        let zero_is_real = columns.own
            || columns.status().is_none()
            || (decided && columns.status() != columns.at(ColumnRole::Check));
        let is_placeholder =
            !columns.own && matches!(status, RowStatus::Crash | RowStatus::Timeout);
        Ok(value.filter(|&value| (value != 0.0 || zero_is_real) && !is_placeholder))
    }

    /// `unit` is what the row has in the table's column of units.
    fn in_unit_of(
        &self,
        part: &mut Part,
        value: Option<f64>,
        unit: &str,
        notes: &mut Notes,
    ) -> Option<f64> {
        if unit.is_empty() || unit == part.unit {
            return value;
        }
        let unit = text::one_line(unit, 16);
        if part.unit.is_empty() {
            part.unit.clone_from(&unit);
        }
        if unit == part.unit || !self.unit.is_empty() || self.columns.own {
            return value;
        }
        cells::convert(value?, &unit, &part.unit).or_else(|| {
            notes.add(format!("Left without a value: rows in {unit}, not {}.", part.unit));
            None
        })
    }

    /// All but the id, the value and the time.
    fn row<'r>(&self, record: &'r StringRecord, gist: &'r Gist) -> LogRow<'r> {
        let columns = self.columns;
        let number = |at: Option<usize>| cells::number(cell(record, at), columns.decimals[at?]);
        let [gain, low, high, noise, runs, parent, fresh @ ..] = self.judged.map(number);
        let duration = columns.at(ColumnRole::Duration).filter(|&at| at != columns.metric);
        LogRow {
            commit: cell(record, columns.at(ColumnRole::Commit)),
            status: gist.status,
            word: &gist.word,
            description: &gist.description,
            reason: unguarded(cell(record, columns.at(ColumnRole::Reason))),
            duration: duration.and_then(|at| {
                cells::seconds(cell(record, duration), columns.decimals[at], self.duration_unit)
            }),
            gain,
            interval: low.zip(high),
            noise,
            runs,
            parent,
            tokens: number(columns.at(ColumnRole::Tokens)),
            cost: number(columns.at(ColumnRole::Cost)),
            fresh: Fresh::of(fresh),
            ..LogRow::default()
        }
    }

    /// The common unit is the one that the log declares or the column's name ends in, or else the first.
    fn in_common_unit(&mut self, value: f64, unit: &str) -> Option<f64> {
        if unit.is_empty() || unit == self.unit {
            self.has_bare |= unit.is_empty();
            return Some(value);
        }
        if self.unit.is_empty() {
            let name = &self.table.header[self.columns.metric];
            let suffix = name.split(['_', ' ', '(', ')', '[', ']']).rfind(|word| !word.is_empty());
            let declared = self.table.declared.unit.as_deref().filter(|_| self.columns.primary);
            let named =
                declared.or(suffix).filter(|named| cells::convert(1.0, unit, named).is_some());
            self.unit = named.unwrap_or(unit).to_owned();
        }
        let converted = cells::convert(value, unit, &self.unit)?;
        self.has_converted |= converted != value;
        Some(converted)
    }
}
