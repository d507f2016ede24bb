//! A table's records into rows, leaving out prose, totals and a half-written last line.

use std::collections::HashMap;

use csv::StringRecord;

use super::cells::{self, Reading};
use super::columns::{self, Columns, Role};
use super::{Findings, Part, Table, cell, direction, lines, order, status, time};
use crate::error::{Error, Result};
use crate::report::{Fresh, Row, Status};
use crate::text;

/// The columns that only upslope writes.
const JUDGED: [&str; 11] = [
    "gain",
    "gainlow",
    "gainhigh",
    "noise",
    "runs",
    "confirmedstart",
    "confirmedbest",
    "confirmedgain",
    "confirmedlow",
    "confirmedhigh",
    "confirmedpairs",
];

/// The table's rows, apart for each metric name, segment or workload that it names.
pub fn parts(table: &Table, columns: &Columns, found: &mut Findings) -> Result<Vec<Part>> {
    let mut reader = Reader::new(table, columns);
    let mut rows = Vec::with_capacity(table.records.len());
    for (index, (line, record)) in table.records.iter().enumerate() {
        let row = if reader.is_unfinished(index) { None } else { reader.row(*line, record)? };
        match row {
            Some(row) => rows.push((row, record)),
            None => found.skipped.push(*line),
        }
    }
    let column = text::one_line(&table.header[columns.metric], 60);
    if let Some(example) = &reader.unreadable_example {
        let which = lines(&reader.unreadable, "cell");
        found
            .notes
            .push(format!("Left without a value: {which} of {column}, such as `{example}`."));
    }
    if reader.has_bare && reader.has_converted {
        found.notes.push(format!("Units differ; a bare number is taken to be in {}.", reader.unit));
    }
    if let Some(at) = columns.at(Role::Time) {
        let cells: Vec<_> = rows.iter().map(|(_, record)| cell(record, Some(at))).collect();
        match time::column(&cells, columns.decimals[at]) {
            Some(times) => rows.iter_mut().zip(times).for_each(|((row, _), time)| row.time = time),
            None => found
                .notes
                .push("The timestamps are unclear; write them like 2026-01-31 09:00.".into()),
        }
    }
    found.notes.extend(order::restore(&mut rows));
    for (row, _) in &mut rows {
        found.rows += 1;
        row.position = found.rows;
        if row.label.is_empty() {
            row.label = row.position.to_string();
        }
    }

    let declared = Some(&table.declared).filter(|_| columns.primary);
    let about = |role| columns.at(role).filter(|_| columns.primary);
    let grouping = [columns.at(Role::Workload), columns.at(Role::Segment), about(Role::MetricName)];
    // An empty cell belongs with the row above it or, at the top, with the first that is filled.
    let mut key = grouping.map(|at| {
        rows.iter().map(|(_, record)| cell(record, at)).find(|cell| !cell.is_empty()).unwrap_or("")
    });
    let mut spellings: HashMap<_, _> = key.iter().map(|&name| (columns::key(name), name)).collect();
    let (mut parts, mut places) = (Vec::<Part>::new(), HashMap::new());
    for (mut row, record) in rows {
        for (name, at) in key.iter_mut().zip(grouping) {
            let given = cell(record, at);
            if !given.is_empty() && given != *name {
                *name = *spellings.entry(columns::key(given)).or_insert(given);
            }
        }
        let place = *places.entry(key).or_insert(parts.len());
        if place == parts.len() {
            let named = Some(key[2]).filter(|name| !name.is_empty());
            let metric = named.or(declared.and_then(|d| d.metric.as_deref())).unwrap_or(&column);
            let unit = declared.and_then(|d| d.unit.as_deref()).unwrap_or(&reader.unit);
            parts.push(Part {
                group: text::one_line(if key[0].is_empty() { key[1] } else { key[0] }, 60),
                column: column.clone(),
                metric: text::one_line(unguarded(metric), 60),
                unit: text::one_line(unit, 16),
                declared: declared.and_then(|d| d.direction),
                rows: Vec::new(),
            });
        }
        let part = &mut parts[place];
        match unguarded(cell(record, about(Role::Unit))) {
            "" => {}
            unit if part.unit.is_empty() => part.unit = text::one_line(unit, 16),
            unit if unit == part.unit || !reader.unit.is_empty() || columns.own => {}
            unit => match row.value.map(|value| cells::convert(value, unit, &part.unit)) {
                Some(None) => {
                    let (unit, usual) = (text::one_line(unit, 16), &part.unit);
                    if unit != *usual {
                        found
                            .notes
                            .push(format!("Left without a value: rows in {unit}, not {usual}."));
                        row.value = None;
                    }
                }
                converted => row.value = converted.flatten(),
            },
        }
        part.declared =
            part.declared.or_else(|| direction::stated(cell(record, about(Role::Direction))));
        part.rows.push(row);
    }
    if grouping[0].is_none()
        && let [only] = &mut parts[..]
    {
        only.group.clear();
    }
    Ok(parts)
}

/// Drops the apostrophe that keeps a spreadsheet from running a cell as a formula.
fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'')
        .filter(|rest| rest.starts_with(['=', '+', '-', '@', '"']))
        .unwrap_or(cell)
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
    unreadable: Vec<u64>,
    unreadable_example: Option<String>,
}

impl<'a> Reader<'a> {
    fn new(table: &'a Table, columns: &'a Columns) -> Self {
        let duration = columns.at(Role::Duration).map(|at| table.header[at].to_lowercase());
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
            unreadable: Vec::new(),
            unreadable_example: None,
        }
    }

    /// The file stops inside this record.
    fn is_unfinished(&self, index: usize) -> bool {
        let records = &self.table.records;
        if !self.table.open_ended || index + 1 < records.len() {
            return false;
        }
        let record = &records[index].1;
        let above = index.checked_sub(1).map_or(usize::MAX, |above| records[above].1.len());
        let ends_in_status = self.columns.status() == Some(record.len() - 1);
        let word = status::word(cell(record, self.columns.status()));
        let is_cut = |whole: &&str| whole.len() > word.len() && whole.starts_with(&word);
        record.len() < above.min(self.table.header.len())
            || (ends_in_status
                && ["keep", "kept", "discard", "crash", "baseline"].iter().any(is_cut))
    }

    fn row(&mut self, line: u64, record: &StringRecord) -> Result<Option<Row>> {
        let columns = self.columns;
        let field = |role| cell(record, columns.at(role));
        let number = |at: Option<usize>| cells::number(cell(record, at), columns.decimals[at?]);
        let written = cell(record, Some(columns.metric));
        let reading = cells::multiplied(cells::read(written, columns.decimals[columns.metric]));
        let (word, description) = self.word_and_description(record);
        let measured = matches!(reading, Reading::Number(value, _) if value != 0.0);
        let status = self.status(&word, measured, &description);
        if !self.is_experiment(record, &word, status, &reading) {
            return Ok(None);
        }
        let converted = match &reading {
            Reading::Number(value, unit) => self.in_common_unit(*value, unit),
            _ => None,
        };
        let value = match reading {
            _ if converted.is_some() => converted,
            Reading::Blank => None,
            Reading::Ambiguous => {
                let cause = format!(
                    "line {line}: the comma in `{written}` could mark decimals or thousands"
                );
                return Err(Error::usage(cause)
                    .fix("save the numbers with a decimal point and no thousands mark"));
            }
            _ if status.is_failure() => None,
            _ => {
                self.unreadable.push(line);
                self.unreadable_example.get_or_insert_with(|| text::one_line(written, 24));
                None
            }
        };
        // Other loops write 0, or 99, for a run that gave nothing; only a decision makes it real.
        let decided = status.is_kept() || status == Status::Discard;
        let zero_is_real = columns.own
            || columns.status().is_none()
            || (decided && columns.status() != columns.at(Role::Check));
        let is_placeholder = !columns.own && matches!(status, Status::Crash | Status::Timeout);
        let [gain, low, high, noise, runs, fresh @ ..] = self.judged.map(number);
        let id = field(Role::Id).trim_start_matches('#').trim_end_matches(".0");
        let duration = columns.at(Role::Duration).filter(|&at| at != columns.metric);
        Ok(Some(Row {
            label: match id {
                "" | "-" => String::new(),
                _ if id.len() < 12 && id.bytes().all(|byte| byte.is_ascii_digit()) => id.to_owned(),
                _ => text::one_line(id, 16),
            },
            position: 0,
            cycle: id.parse().ok().filter(|_| columns.own),
            time: None,
            commit: field(Role::Commit).to_owned(),
            value: value.filter(|&value| (value != 0.0 || zero_is_real) && !is_placeholder),
            status,
            word: if word.is_empty() { "no status".to_owned() } else { word },
            description,
            reason: unguarded(field(Role::Reason)).to_owned(),
            duration: duration.and_then(|at| {
                cells::seconds(cell(record, duration), columns.decimals[at], self.duration_unit)
            }),
            gain,
            interval: low.zip(high),
            noise,
            runs,
            tokens: number(columns.at(Role::Tokens)),
            cost: number(columns.at(Role::Cost)),
            fresh: match fresh {
                [Some(start), Some(best), Some(gain), Some(low), Some(high), Some(pairs)] => {
                    Some(Box::new(Fresh { start, best, gain, low, high, pairs: pairs as u32 }))
                }
                _ => None,
            },
            mark: None,
        }))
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

    /// These two are found even in a row with more or fewer cells than the header.
    fn word_and_description(&self, record: &StringRecord) -> (String, String) {
        let (mut status_at, mut text_at) =
            (self.columns.status(), self.columns.at(Role::Description));
        let width = self.table.header.len();
        let ragged = self.table.delimiter.is_some() && record.len() != width;
        if ragged
            && let Some(usual) = status_at
            && status::of(cell(record, status_at)) == Status::Other
            && let Some(at) = (usual + record.len()).checked_sub(width)
            && status::is_word(cell(record, Some(at)))
        {
            status_at = Some(at);
            text_at = text_at.map(|text| if text > usual { text + at - usual } else { text });
        }
        let word = self.columns.word(cell(record, status_at));
        let description = match text_at {
            Some(at) if ragged && at + 1 == width => {
                let rest = record.iter().skip(at).filter(|cell| !cell.trim().is_empty());
                match self.table.delimiter {
                    // The surplus comes from commas in the text, or else from columns added later.
                    Some(b',') if rest.clone().skip(1).all(|cell| cell.starts_with(' ')) => {
                        rest.collect::<Vec<_>>().join(",")
                    }
                    _ => rest.last().unwrap_or("").to_owned(),
                }
            }
            _ => unguarded(cell(record, text_at)).to_owned(),
        };
        (word, description)
    }

    fn status(&self, word: &str, measured: bool, description: &str) -> Status {
        let is_check = self.columns.status() == self.columns.at(Role::Check);
        match status::classify(word, measured) {
            _ if self.columns.status().is_none() => Status::Undecided,
            Status::Undecided if !self.columns.undecided => Status::Other,
            Status::Undecided if description.starts_with("REVERT") => Status::Discard,
            // A wrong result failed, however fast it was.
            Status::Discard if is_check && word.starts_with("fail") => Status::Rejected,
            status => status,
        }
    }

    fn is_experiment(
        &self,
        record: &StringRecord,
        word: &str,
        status: Status,
        reading: &Reading,
    ) -> bool {
        let mut filled = record.iter().map(str::trim).filter(|cell| !cell.is_empty());
        let opening = filled.next().unwrap_or("");
        let others = filled.count();
        let sums_up = || {
            let opening = opening.trim_end_matches(':');
            ["total", "totals", "sum", "average", "mean"]
                .iter()
                .any(|w| opening.eq_ignore_ascii_case(w))
        };
        let has_value = matches!(reading, Reading::Number(..) | Reading::Ambiguous);
        match status {
            _ if others == 0 => false,
            Status::Other | Status::Undecided if word.is_empty() => has_value && !sums_up(),
            Status::Other => {
                let is_rule =
                    opening.len() > 2 && opening.chars().all(|c| matches!(c, '-' | ':' | '='));
                let full =
                    self.table.delimiter.is_none() || record.len() + 1 >= self.table.header.len();
                !is_rule && !sums_up() && (has_value || (full && word.matches(' ').count() < 3))
            }
            _ => true,
        }
    }
}
