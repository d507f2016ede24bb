//! Whether higher or lower is better: as declared, as the keeps show, or as the name suggests.

use std::collections::HashMap;

use super::{Hints, Notes, Part};
use crate::error::{Error, Result};
use crate::journal::Direction;
use crate::report::{Metric, RowStatus, Rows};

const LOWER: &str = "loss bpb bpc ppl perplexity error errors err rmse mse mae mape nll wer cer fid \
    latency time duration runtime elapsed ms us µs ns sec secs seconds cycles bytes kb mb gb size \
    memory cost allocations allocs failures warnings regret p50 p95 p99";
const HIGHER: &str = "acc accuracy score f1 auc auroc precision recall map iou dice bleu rouge psnr \
    ssim r2 reward sharpe elo quality coverage pass passed win throughput speedup flops gflops tflops \
    ops qps rps tps fps bandwidth mfu";

/// `higher`, `lower_is_better`, `maximize`.
pub(super) fn stated(text: &str) -> Option<Direction> {
    let text = text.trim().to_lowercase();
    let begins = |stems: [&str; 3]| stems.iter().any(|stem| text.starts_with(stem));
    match (begins(["high", "max", "up"]), begins(["low", "min", "down"])) {
        (true, _) => Some(Direction::Higher),
        (_, true) => Some(Direction::Lower),
        _ => None,
    }
}

pub(super) fn suggested(name: &str) -> Option<Direction> {
    let name = name.to_lowercase();
    let words: Vec<_> =
        name.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty()).collect();
    if let [.., before, "s" | "sec" | "second"] = words[..]
        && ["per", "tok", "toks", "tokens", "ops", "req", "it", "mb", "gb"].contains(&before)
    {
        return Some(Direction::Higher);
    }
    if let [_, .., "s"] = words[..] {
        return Some(Direction::Lower);
    }
    let names = |list: &str| list.split(' ').any(|known| words.contains(&known));
    match (names(HIGHER), names(LOWER)) {
        (true, false) => Some(Direction::Higher),
        (false, true) => Some(Direction::Lower),
        _ => None,
    }
}

/// How keeps and discards stood against the best: below it, level, above it.
#[derive(Default)]
pub(super) struct Votes {
    keeps: [usize; 3],
    discards: [usize; 3],
}

impl Votes {
    pub(super) fn count(rows: impl Iterator<Item = (RowStatus, Option<f64>)>) -> Votes {
        let mut votes = Votes::default();
        votes.add(rows);
        votes
    }

    fn add(&mut self, rows: impl Iterator<Item = (RowStatus, Option<f64>)>) {
        let mut best: Option<f64> = None;
        // A row that may have been kept leaves it open what the next discard lost to.
        let mut is_sure = true;
        for (status, value) in rows {
            if let (Some(from), Some(to)) = (best, value) {
                let side = usize::from(to >= from) + usize::from(to > from);
                match status {
                    RowStatus::Keep => self.keeps[side] += 1,
                    // A discarded 0 is often a crash.
                    RowStatus::Discard if to != 0.0 && is_sure => self.discards[side] += 1,
                    RowStatus::Other | RowStatus::Undecided => is_sure = false,
                    _ => {}
                }
            }
            if status.is_baseline() || (status == RowStatus::Keep && value.is_some()) {
                (best, is_sure) = (value, true);
            }
        }
    }

    /// The share of decisions that the better direction explains, keeps and discards weighing alike.
    pub(super) fn fit(&self) -> f64 {
        let (keeps, discards) =
            (self.keeps.iter().sum::<usize>(), self.discards.iter().sum::<usize>());
        if keeps < 3 || discards == 0 {
            return 0.0;
        }
        let share = |better: usize| {
            let wrongly_discarded = self.discards[better] as f64 / discards as f64;
            (self.keeps[better] as f64 / keeps as f64 + 1.0 - wrongly_discarded) / 2.0
        };
        share(0).max(share(2))
    }

    /// How much of the evidence agrees on one direction.
    pub(super) fn explained(&self) -> usize {
        self.support(Direction::Higher).max(self.support(Direction::Lower))
    }

    /// A keep counts double: discards have other causes besides the metric.
    fn support(&self, direction: Direction) -> usize {
        let better = if direction == Direction::Higher { 2 } else { 0 };
        2 * self.keeps[better] + self.discards[2 - better]
    }

    fn infer(&self, metric: &str) -> Result<(Direction, &'static str)> {
        let (up, down) = (self.support(Direction::Higher), self.support(Direction::Lower));
        let (most, least) = (up.max(down), up.min(down));
        let leader = if up > down { Direction::Higher } else { Direction::Lower };
        let clear = most > 0 && most >= 2 * least;
        match suggested(metric) {
            Some(named) if clear && named == leader => Ok((named, "by its name and the keeps")),
            Some(_) if most >= 4 && most >= 4 * least => {
                Ok((leader, "by the keeps, against its name"))
            }
            Some(named) => Ok((named, "by its name")),
            None if clear => Ok((leader, "by the keeps")),
            None => {
                let rows = match most {
                    0 => "no keep or discard shows it",
                    _ => "its keeps and discards point both ways",
                };
                let cause = format!(
                    "cannot tell whether a higher or a lower `{metric}` is better: the log does not say, and {rows}"
                );
                Err(Error::usage(cause).fix("add --direction higher or --direction lower"))
            }
        }
    }
}

/// Each part's metric, with its direction. Parts that share a metric pool their evidence.
pub(super) fn settle(
    rows: &Rows,
    parts: &[Part],
    hints: &Hints,
    own: bool,
    notes: &mut Notes,
) -> Result<Vec<Metric>> {
    let mut votes: HashMap<&str, Votes> = HashMap::new();
    for part in parts {
        let rows = rows.iter(part.rows.clone()).map(|row| (row.status, row.value));
        votes.entry(&part.metric).or_default().add(rows);
    }
    let mut metrics = Vec::new();
    let mut said = Vec::new();
    for part in parts {
        let (direction, why) = match (hints.direction, part.declared) {
            (Some(given), _) => (given, "as --direction says"),
            (None, Some(declared)) => (declared, "as the log declares"),
            (None, None) => votes[part.metric.as_str()].infer(&part.metric)?,
        };
        let column = part.column.trim_start_matches("column ");
        let note = format!("Column {column}; {} is better, {why}.", direction.as_str());
        if !(own && Some(direction) == part.declared) && said.len() < 3 && !said.contains(&note) {
            said.push(note);
        }
        metrics.push(Metric { name: part.metric.clone(), unit: part.unit.clone(), direction });
    }
    notes.0.splice(0..0, said);
    Ok(metrics)
}
