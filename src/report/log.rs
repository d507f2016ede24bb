//! A log as every view sees it, whichever loop wrote it.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use super::beside::Beside;
use super::rows::{Fresh, LogRow, Rows};
use crate::journal::Direction;
use crate::text;

#[derive(Debug, Clone, Default)]
pub struct Log {
    /// The path as it was typed.
    pub name: String,
    /// upslope wrote it, so a judge stands behind each keep.
    pub own: bool,
    /// The column that holds the metric.
    pub column: String,
    /// What was inferred, from what, and which flag overrides it.
    pub notes: Vec<String>,
    /// Lines that are neither an experiment, a header, a comment nor blank.
    pub skipped: usize,
    /// Never empty.
    pub segments: Vec<Segment>,
    /// The segment to lead with: the latest, or the largest of several that ran side by side.
    pub focus: usize,
    /// Only a journal has it.
    pub beside: Beside,
    /// All the seconds and eval runs, where more is known than the rows have.
    pub spent: Option<(f64, u64)>,
    /// The folder of the best version's saved outputs.
    pub artifacts: Option<std::path::PathBuf>,
}

#[derive(Debug, Clone)]
pub struct Metric {
    pub name: String,
    pub unit: String,
    pub direction: Direction,
}

/// One or more rows whose values can be compared with each other.
#[derive(Debug, Clone)]
pub struct Segment {
    /// What sets it apart from the log's other segments; may be empty.
    pub name: String,
    pub metric: Metric,
    pub noise: Option<NoiseBand>,
    /// The index of the first, the best and the last kept row, each of which has a value.
    pub first: Option<usize>,
    pub best: Option<usize>,
    pub last: Option<usize>,
    /// How many changes were kept.
    pub keeps: usize,
    /// The latest fresh comparison, and the index of the keep that it measured.
    pub fresh: Option<(usize, Fresh)>,
    /// The same comparison, if no keep came after it.
    pub closing: Option<Fresh>,
    rows: Arc<Rows>,
    range: Range<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum RowStatus {
    Baseline,
    /// Announces a new baseline without being counted as kept.
    Reset,
    Keep,
    Discard,
    Crash,
    Timeout,
    Rejected,
    NoChange,
    /// The log records no decision, at most that the result was correct.
    Undecided,
    #[default]
    Other,
}

/// Why a keep is doubtful.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    WithinNoise,
    Tied,
    Lost,
    /// It only measured the best again.
    Repeat,
    Unmeasured,
    Leap,
}

#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct NoiseBand {
    /// Of one run; 0 for an exact eval.
    pub sd: f64,
    /// Half the width of the band that the charts draw.
    pub margin: f64,
    /// Labels of the first rows it was estimated from; empty where the log states it.
    pub repeats: Vec<String>,
    #[serde(skip)]
    pub repeat_count: usize,
}

impl RowStatus {
    pub fn is_kept(self) -> bool {
        matches!(self, RowStatus::Baseline | RowStatus::Keep)
    }

    /// Whether later rows are measured against such a row.
    pub fn stands(self) -> bool {
        self.is_kept() || self == RowStatus::Reset
    }

    pub fn word(self) -> &'static str {
        match self {
            RowStatus::Baseline => "baseline",
            RowStatus::Reset => "reset",
            RowStatus::Keep => "keep",
            RowStatus::Discard => "discard",
            RowStatus::Crash => "crash",
            RowStatus::Timeout => "timeout",
            RowStatus::Rejected => "rejected",
            RowStatus::NoChange => "no-change",
            RowStatus::Undecided | RowStatus::Other => "no status",
        }
    }

    pub fn is_baseline(self) -> bool {
        matches!(self, RowStatus::Baseline | RowStatus::Reset)
    }

    pub fn is_failure(self) -> bool {
        matches!(self, RowStatus::Crash | RowStatus::Timeout | RowStatus::Rejected)
    }
}

impl Mark {
    pub const ALL: [Mark; 6] =
        [Mark::WithinNoise, Mark::Tied, Mark::Lost, Mark::Repeat, Mark::Unmeasured, Mark::Leap];

    pub fn as_str(self) -> &'static str {
        match self {
            Mark::WithinNoise => "within noise",
            Mark::Tied => "tied",
            Mark::Lost => "lost",
            Mark::Repeat => "repeat",
            Mark::Unmeasured => "unmeasured",
            Mark::Leap => "implausible",
        }
    }
}

impl Log {
    pub fn focus(&self) -> &Segment {
        &self.segments[self.focus]
    }

    /// Every row, segment by segment.
    pub fn rows(&self) -> impl Iterator<Item = LogRow<'_>> {
        self.segments.iter().flat_map(|segment| segment.rows(|_| true).map(|(_, row)| row))
    }

    pub fn row_count(&self) -> usize {
        self.segments.iter().map(Segment::row_count).sum()
    }

    /// Keeps and baselines.
    pub fn kept(&self) -> usize {
        self.segments.iter().map(Segment::kept).sum()
    }
}

impl Segment {
    /// `judged` keeps were each compared side by side, so the last is the best even where drift
    /// gave it a worse value.
    pub fn new(metric: Metric, rows: &Arc<Rows>, range: Range<usize>, judged: bool) -> Segment {
        let (mut first, mut best, mut last, mut record) = (None, None, None, None);
        let (mut keeps, mut fresh, mut closing, mut sd) = (0, None, None, None);
        for (index, row) in rows.iter(range.clone()).enumerate() {
            if let Some(value) = row.standing() {
                if first.is_none() || row.status == RowStatus::Keep {
                    last = Some(index);
                }
                if judged || record.is_none_or(|from| metric.direction.gain(from, value) > 0.0) {
                    (best, record) = (Some(index), Some(value));
                }
                first.get_or_insert(index);
            }
            if row.status == RowStatus::Keep && first != Some(index) {
                (keeps, closing) = (keeps + 1, row.fresh);
            }
            fresh = row.fresh.map(|fresh| (index, fresh)).or(fresh);
            sd = row.noise.or(sd);
        }
        let noise =
            sd.map(|sd| NoiseBand { sd, margin: 2.0 * sd, repeats: vec![], repeat_count: 0 });
        let (name, rows) = (String::new(), rows.clone());
        Segment { name, metric, noise, first, best, last, keeps, fresh, closing, rows, range }
    }

    pub fn row_count(&self) -> usize {
        self.range.len()
    }

    /// Keeps and baselines.
    pub fn kept(&self) -> usize {
        self.rows.heads[self.range.clone()].iter().filter(|head| head.status.is_kept()).count()
    }

    /// As it was logged, which may be without a gain.
    pub fn row(&self, index: usize) -> LogRow<'_> {
        self.rows.get(self.range.start + index)
    }

    pub fn last_row(&self) -> LogRow<'_> {
        self.row(self.row_count() - 1)
    }

    /// The rows of the wanted statuses by their index, with each gain that the log leaves out.
    pub fn rows(&self, wanted: fn(RowStatus) -> bool) -> impl Iterator<Item = (usize, LogRow<'_>)> {
        let heads = self.rows.heads[self.range.clone()].iter().enumerate();
        let mut best = None;
        let needed = heads.filter(move |(_, head)| wanted(head.status) || head.status.stands());
        needed.filter_map(move |(index, _)| {
            let mut row = self.row(index);
            if let (None, Some(from), Some(to)) = (row.gain, best, row.value) {
                row.gain =
                    (!row.status.is_baseline()).then(|| self.metric.direction.gain(from, to));
            }
            best = row.standing().or(best);
            wanted(row.status).then_some((index, row))
        })
    }

    pub fn value(&self, index: Option<usize>) -> Option<f64> {
        self.row(index?).value
    }

    /// Kept changes in order, without the row that the segment starts from.
    pub(super) fn kept_changes(&self) -> impl Iterator<Item = (usize, LogRow<'_>)> {
        self.rows(|status| status == RowStatus::Keep)
            .filter(|&(index, _)| Some(index) != self.first)
    }

    /// At most `most` kept changes, the largest gain first.
    pub fn ranked(&self, most: usize) -> Vec<(usize, LogRow<'_>)> {
        let gain = |row: &LogRow| row.gain.unwrap_or(f64::NEG_INFINITY);
        foremost(self.kept_changes(), most, |a, b| gain(&b.1).total_cmp(&gain(&a.1)))
    }

    /// From the first value to the best, as logged.
    pub fn gain(&self) -> Option<f64> {
        Some(self.metric.direction.gain(self.value(self.first)?, self.value(self.best)?))
    }

    /// A value with the digits that were logged, less those that a stated noise makes idle.
    pub fn show(&self, value: f64) -> String {
        let digits = match &self.noise {
            Some(noise) if noise.repeats.is_empty() && noise.sd > 0.0 => {
                (value.abs().log10().floor() - noise.sd.log10().floor() + 2.0).clamp(3.0, 9.0)
            }
            _ => 9.0,
        };
        text::figure(value, digits as usize)
    }

    pub fn with_unit(&self, figure: String) -> String {
        with_unit(figure, &self.metric.unit)
    }
}

/// `figure` followed by the unit, if there is one.
pub(super) fn with_unit(figure: String, unit: &str) -> String {
    match unit {
        "" => figure,
        "%" => figure + "%",
        unit => format!("{figure} {unit}"),
    }
}

/// The start of what sorting all `items` would give, without room for all of them.
pub(super) fn foremost<T>(
    items: impl Iterator<Item = T>,
    most: usize,
    order: impl Fn(&T, &T) -> Ordering,
) -> Vec<T> {
    let (mut items, mut chosen) = (items.peekable(), Vec::new());
    while items.peek().is_some() {
        chosen.extend(items.by_ref().take(1000));
        chosen.sort_by(&order);
        chosen.truncate(most);
    }
    chosen
}
