//! Which column is which: by its name where that is known, or else by what it holds.

use super::cells::{self, Decimal};
use super::{Hints, Notes, Table, cell, metric, status, time};
use crate::error::{Error, Result};
use crate::report::RowStatus;
use crate::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ColumnRole {
    Id,
    Time,
    Commit,
    Metric,
    MetricName,
    Unit,
    Direction,
    Status,
    /// Yes or no.
    Kept,
    /// Whether the result was right; stands in where there is no status.
    Check,
    Description,
    Reason,
    Duration,
    Tokens,
    Cost,
    Segment,
    /// Several things tuned in turns, each with its own values.
    Workload,
    /// A number that is never the metric.
    Aside,
}

/// Names without case or punctuation; within a role, the likeliest first.
const NAMES: [(ColumnRole, &str); 18] = [
    (
        ColumnRole::Id,
        "cycle iteration iter run experiment exp id n no step trial round attempt index idx num runid expid experimentid expnum",
    ),
    (
        ColumnRole::Time,
        "timestamp timestamputc timestampiso datetime ts date when time timeutc utc startedat finishedat createdat",
    ),
    (
        ColumnRole::Commit,
        "commit commithash commitsha commitid gitcommit githash gitsha hash sha shortsha rev revision",
    ),
    (ColumnRole::Metric, "metric metricvalue primarymetric metricafter value"),
    (ColumnRole::MetricName, "metricname"),
    (ColumnRole::Unit, "unit metricunit"),
    (ColumnRole::Direction, "direction metricdirection bestdirection"),
    (ColumnRole::Status, "status decision outcome verdict result action state"),
    (ColumnRole::Kept, "kept keep accepted improved iskept isbest"),
    (ColumnRole::Check, "correctness"),
    (
        ColumnRole::Description,
        "description desc changedescription hypothesis change changes changesummary summary idea notes note message comment what",
    ),
    (ColumnRole::Reason, "reason failurereason error"),
    (
        ColumnRole::Duration,
        "duration durations durationsec durationsecs durationseconds durationms durationmin elapsed elapseds elapsedsec elapsedseconds walltime walltimes seconds secs",
    ),
    (ColumnRole::Tokens, "tokens iterationtokens"),
    (ColumnRole::Cost, "costusd cost"),
    (ColumnRole::Segment, "segment"),
    (ColumnRole::Workload, "kerneltype workload"),
    (ColumnRole::Aside, "delta deltapct confidence seed guard guardmetric metricbefore"),
];

pub(super) fn key(name: &str) -> String {
    name.chars()
        .map(cells::narrow)
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

impl ColumnRole {
    pub(super) fn of(name: &str) -> Option<ColumnRole> {
        ColumnRole::ranked(name).map(|(role, _)| role)
    }

    fn ranked(name: &str) -> Option<(ColumnRole, usize)> {
        let key = key(Some(name).filter(|name| name.len() <= 30)?);
        NAMES.iter().find_map(|&(role, names)| {
            Some((role, names.split(' ').position(|known| known == key)?))
        })
    }
}

pub(super) struct Columns {
    pub metric: usize,
    /// The metric column is the one that the log's own declarations speak of.
    pub primary: bool,
    /// The layout is upslope's.
    pub own: bool,
    /// The log has no word for a keep, or only a column that tells whether results were right.
    pub undecided: bool,
    pub decimals: Vec<Decimal>,
    roles: Vec<(ColumnRole, usize)>,
    pub(super) keys: Vec<String>,
}

impl Columns {
    pub(super) fn of(table: &Table, hints: &Hints, notes: &mut Notes) -> Result<Columns> {
        let usual = cells::table_decimal(table);
        let all = 0..table.header.len();
        let mut ranked: Vec<_> = all
            .clone()
            .filter_map(|at| Some((ColumnRole::ranked(&table.header[at])?, at)))
            .collect();
        ranked.sort_by_key(|&((_, rank), _)| rank);
        let mut columns = Columns {
            metric: 0,
            primary: true,
            own: false,
            undecided: false,
            decimals: all.clone().map(|at| cells::column_decimal(table, at, usual)).collect(),
            roles: ranked.into_iter().map(|((role, _), at)| (role, at)).collect(),
            keys: table.header.iter().map(|name| key(name)).collect(),
        };
        let numeric: Vec<_> = all.filter(|&at| mostly(table, at, cells::is_number)).collect();
        columns.check_names(table, &numeric);
        columns.find_status(table);
        columns.undecided = columns.at(ColumnRole::Kept).is_none()
            && columns.at(ColumnRole::Status).is_none_or(|at| {
                !table.sample(at).any(|cell| status::of(&columns.word(cell)) == RowStatus::Keep)
            });
        columns.choose_metric(table, hints, &numeric, notes)?;
        if columns.primary {
            // A metric named `cost` is not money spent, nor one named `step` an id.
            columns.roles.retain(|&(role, at)| at != columns.metric || role == ColumnRole::Metric);
        }
        columns.find_times(table, &numeric);
        columns.find_description(table, &numeric);
        let ours = ["metric", "cycle", "metricname", "direction", "reason"];
        columns.own = columns.primary && ours.iter().all(|key| columns.named(key).is_some());
        Ok(columns)
    }

    pub(super) fn at(&self, role: ColumnRole) -> Option<usize> {
        self.roles.iter().find(|&&(has, _)| has == role).map(|&(_, column)| column)
    }

    /// `key` is in lower case, without punctuation.
    pub(super) fn named(&self, key: &str) -> Option<usize> {
        self.keys.iter().position(|has| has == key)
    }

    pub(super) fn status(&self) -> Option<usize> {
        self.at(ColumnRole::Status).or(self.at(ColumnRole::Kept)).or(self.at(ColumnRole::Check))
    }

    /// A cell of the status column as a word, with yes and no as what they mean there.
    pub(super) fn word(&self, cell: &str) -> String {
        let word = status::word(cell);
        match (status::flag(&word), self.status() == self.at(ColumnRole::Check)) {
            (None, _) => word,
            (Some(yes), true) => if yes { "pass" } else { "fail" }.to_owned(),
            (Some(yes), false) => if yes { "keep" } else { "discard" }.to_owned(),
        }
    }

    pub(super) fn role(&self, column: usize) -> Option<ColumnRole> {
        self.roles.iter().find(|&&(_, at)| at == column).map(|&(role, _)| role)
    }

    /// Names with two meanings: `result`, `time` and `change` may be numbers, and `metric` a name.
    fn check_names(&mut self, table: &Table, numeric: &[usize]) {
        let several = self.roles.iter().filter(|(role, _)| *role == ColumnRole::Metric).count() > 1;
        self.roles.retain_mut(|(role, at)| match (*role, numeric.contains(at)) {
            (ColumnRole::Status | ColumnRole::Reason | ColumnRole::Check, true) => false,
            (ColumnRole::Description, true) => !self.keys[*at].starts_with("change"),
            (ColumnRole::Time, true) => {
                self.keys[*at] != "time" || mostly(table, *at, metric::is_epoch)
            }
            (ColumnRole::Metric, false) if several => {
                *role = ColumnRole::MetricName;
                true
            }
            _ => true,
        });
    }

    /// The column with the most decisions in it; a guard's "pass" and "fail" are none.
    fn find_status(&mut self, table: &Table) {
        let decisions = |at: usize| {
            let words = table.sample(at).take(200).filter(|cell| status::is_word(cell));
            words.map(status::of).filter(|&s| s.is_kept() || s == RowStatus::Discard).count()
        };
        let open = (0..self.keys.len())
            .filter(|&at| matches!(self.role(at), None | Some(ColumnRole::Status)));
        let likely = open.filter(|&at| {
            self.role(at).is_some()
                || (self.at(ColumnRole::Check).is_none() && mostly(table, at, status::is_word))
        });
        if let Some((1.., at)) =
            likely.rev().map(|at| (decisions(at), at)).max_by_key(|pair| pair.0)
        {
            self.roles.insert(0, (ColumnRole::Status, at));
        }
    }

    /// Timestamps and durations under names that are not listed.
    fn find_times(&mut self, table: &Table, numeric: &[usize]) {
        let is_date = |cell: &str| time::standard(cell, Decimal::Point).is_some();
        let mut open =
            (0..self.keys.len()).filter(|at| self.role(*at).is_none() && !numeric.contains(at));
        if self.at(ColumnRole::Time).is_none()
            && let Some(at) = open.find(|&at| mostly(table, at, is_date))
        {
            self.roles.push((ColumnRole::Time, at));
        }
        if self.is_six_columns(table, numeric)
            && self.metric != 5
            && metric::is_timing(&table.header[5])
        {
            self.roles.push((ColumnRole::Duration, 5));
        }
    }

    fn find_description(&mut self, table: &Table, numeric: &[usize]) {
        let open =
            (0..self.keys.len()).filter(|at| self.role(*at).is_none() && !numeric.contains(at));
        let wordy = open.map(|at| (table.sample(at).filter(|cell| cell.contains(' ')).count(), at));
        if let (None, Some((1.., at))) = (self.at(ColumnRole::Description), wordy.max()) {
            self.roles.push((ColumnRole::Description, at));
        }
    }

    fn choose_metric(
        &mut self,
        table: &Table,
        hints: &Hints,
        numeric: &[usize],
        notes: &mut Notes,
    ) -> Result<()> {
        let listed = |columns: &[usize]| {
            let names: Vec<_> = columns.iter().map(|&at| table.header[at].as_str()).collect();
            text::one_line(&names.join(", "), 300)
        };
        let candidates = self.candidates(table, numeric);
        let declared = table.declared.metric.as_deref().and_then(|name| self.named(&key(name)));
        let named = self.at(ColumnRole::Metric).or(declared).filter(|at| {
            numeric.contains(at) || candidates.is_empty() || self.keys[*at] == "metric"
        });
        let inferred = named.or_else(|| self.likeliest(table, &candidates));

        if let Some(wanted) = &hints.metric {
            let logged = self.at(ColumnRole::MetricName).and_then(|at| table.sample(at).next());
            let is_primary =
                table.declared.metric.as_deref().or(logged).map(key) == Some(key(wanted));
            let exact = table.header.iter().position(|name| name == wanted);
            let column = inferred.filter(|_| is_primary).or(exact).or(self.named(&key(wanted)));
            let column = column.or(hints.column());
            self.metric = column
                .filter(|at| numeric.contains(at) || Some(*at) == named)
                .ok_or_else(|| {
                    Error::usage(format!("no column of numbers is named `{wanted}`"))
                        .fix(format!("give --metric one of: {}", listed(numeric)))
                })?;
            self.primary = Some(self.metric) == inferred || named.is_none();
            return Ok(());
        }
        self.metric = inferred.ok_or_else(|| match numeric {
            [] => Error::usage("no column holds numbers, so there is no metric to follow")
                .fix("try again once a row has a value, or check that this is a results log"),
            _ => Error::usage("no column is named like a metric")
                .fix(format!("give --metric one of: {}", listed(numeric))),
        })?;
        if named.is_none() && candidates.len() > 1 {
            let why = match candidates.iter().all(|&at| at >= self.metric) {
                true => "is the first",
                false => "is the likeliest",
            };
            let count = candidates.len();
            notes.add(format!("It {why} of {count} numeric columns; --metric picks another."));
        }
        Ok(())
    }
}

/// Whether the test holds for at least half of the cells that say something.
pub(super) fn mostly(table: &Table, column: usize, test: impl Fn(&str) -> bool) -> bool {
    let rows = table.head.iter();
    // A line of prose fills one cell, and says nothing about that column.
    let rows = rows.filter(|record| record.iter().filter(|cell| !cell.is_empty()).nth(1).is_some());
    let filled = rows
        .map(|record| cell(record, Some(column)))
        .filter(|cell| cells::read(cell, Decimal::Point) != cells::CellValue::Blank);
    let (all, passed) = filled
        .take(200)
        .fold((0, 0), |(all, passed), cell| (all + 1, passed + usize::from(test(cell))));
    passed > 0 && 2 * passed >= all
}
