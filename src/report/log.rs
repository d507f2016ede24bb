//! A log as every view sees it, whichever loop wrote it.

use crate::judge::Direction;
use crate::text;

#[derive(Debug, Clone)]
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
    pub skipped: Vec<u64>,
    /// Never empty.
    pub segments: Vec<Segment>,
    pub(super) focus: usize,
}

/// Rows whose values can be compared with each other.
#[derive(Debug, Clone)]
pub struct Segment {
    /// What sets it apart from the log's other segments; may be empty.
    pub name: String,
    pub metric: String,
    pub unit: String,
    pub direction: Direction,
    /// Never empty.
    pub rows: Vec<Row>,
    pub noise: Option<Noise>,
    /// Indexes into `rows`, each of a row that has a value.
    pub first: Option<usize>,
    pub best: Option<usize>,
    pub last: Option<usize>,
}

#[derive(Debug, Clone, Default)]
pub struct Row {
    /// The log's own id for the row, or else its position.
    pub label: String,
    /// Its place among the log's rows, from 1.
    pub position: usize,
    /// Only in upslope's own log.
    pub cycle: Option<u32>,
    /// Seconds since 1970.
    pub time: Option<f64>,
    pub commit: String,
    pub value: Option<f64>,
    pub status: Status,
    /// The status in the log's own word, in lower case.
    pub word: String,
    /// As logged: pass it through `text::one_line` before showing it. Likewise `reason`.
    pub description: String,
    pub reason: String,
    pub duration: Option<f64>,
    /// Against the incumbent of that moment; positive is better.
    pub gain: Option<f64>,
    pub interval: Option<(f64, f64)>,
    pub noise: Option<f64>,
    pub runs: Option<f64>,
    pub tokens: Option<f64>,
    pub cost: Option<f64>,
    pub fresh: Option<Box<Fresh>>,
    pub mark: Option<Mark>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Status {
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

/// Why a keep in another loop's log is doubtful.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    WithinNoise,
    Tied,
    Lost,
    /// It only measured the incumbent again.
    Repeat,
    Unmeasured,
}

/// The closing comparison of the best version with the start.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
pub struct Fresh {
    pub start: f64,
    pub best: f64,
    pub gain: f64,
    pub low: f64,
    pub high: f64,
    pub pairs: u32,
}

#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct Noise {
    /// Of one run; 0 for an exact eval.
    pub sd: f64,
    /// Half the width of the band that the charts draw.
    pub margin: f64,
    /// Labels of the rows it was estimated from; empty where the log states it.
    pub repeats: Vec<String>,
}

impl Status {
    pub fn is_kept(self) -> bool {
        matches!(self, Status::Baseline | Status::Keep)
    }

    pub fn is_baseline(self) -> bool {
        matches!(self, Status::Baseline | Status::Reset)
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Status::Crash | Status::Timeout | Status::Rejected)
    }
}

impl Mark {
    pub const ALL: [Mark; 5] =
        [Mark::WithinNoise, Mark::Tied, Mark::Lost, Mark::Repeat, Mark::Unmeasured];

    pub fn as_str(self) -> &'static str {
        match self {
            Mark::WithinNoise => "within noise",
            Mark::Tied => "tied",
            Mark::Lost => "lost",
            Mark::Repeat => "repeat",
            Mark::Unmeasured => "unmeasured",
        }
    }
}

impl Row {
    /// Its value, if later rows are measured against it.
    pub fn standing(&self) -> Option<f64> {
        self.value.filter(|_| self.status.is_kept() || self.status == Status::Reset)
    }
}

impl Log {
    /// The segment to lead with: the latest, or the largest of several that ran side by side.
    pub fn focus(&self) -> &Segment {
        &self.segments[self.focus]
    }

    /// Every row, segment by segment.
    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        self.segments.iter().flat_map(|segment| &segment.rows)
    }

    /// Keeps and baselines.
    pub fn kept(&self) -> usize {
        self.rows().filter(|row| row.status.is_kept()).count()
    }
}

impl Segment {
    pub fn value(&self, index: Option<usize>) -> Option<f64> {
        self.rows[index?].value
    }

    /// Kept changes in order, without the row that the segment starts from.
    pub fn keeps(&self) -> impl DoubleEndedIterator<Item = (usize, &Row)> {
        let rows = self.rows.iter().enumerate();
        rows.filter(|&(index, row)| row.status == Status::Keep && Some(index) != self.first)
    }

    /// Kept changes, the largest gain first.
    pub fn ranked(&self) -> Vec<(usize, &Row)> {
        let mut keeps: Vec<_> = self.keeps().collect();
        let gain = |row: &Row| row.gain.unwrap_or(f64::NEG_INFINITY);
        keeps.sort_by(|a, b| gain(b.1).total_cmp(&gain(a.1)));
        keeps
    }

    /// From the first value to the best, as logged.
    pub fn gain(&self) -> Option<f64> {
        Some(self.direction.gain(self.value(self.first)?, self.value(self.best)?))
    }

    /// The latest fresh comparison, and the index of the keep that it measured.
    pub fn fresh(&self) -> Option<(usize, Fresh)> {
        let mut rows = self.rows.iter().enumerate().rev();
        rows.find_map(|(index, row)| Some((index, **row.fresh.as_ref()?)))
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

    /// `figure` followed by the unit, if there is one.
    pub fn with_unit(&self, figure: String) -> String {
        match self.unit.as_str() {
            "" => figure,
            "%" => figure + "%",
            unit => format!("{figure} {unit}"),
        }
    }
}
