//! Which column is the metric, in a table that does not say.

use super::columns::{ColumnRole, Columns, mostly};
use super::{Table, cell, cells, direction, status};

/// Parts of names for what a run used, more often than for its result.
const USED: &str = "memory vram trainingseconds";
/// Parts of names for how a run was set up.
const SET_UP: &str = "budget epoch batchsize numsteps numparams learningrate weightdecay seqlen";
/// The same, as a name's whole words.
const KNOBS: &str = "lr batch bs wd dropout momentum warmup layers depth width heads hidden dim \
    temperature alpha beta beta1 beta2 gamma eps threads workers steps params block tile status exit";
const TIMING: &str =
    "duration dur time runtime walltime wall elapsed took sec secs seconds s ms min";

fn has_word(name: &str, list: &str) -> bool {
    let mut words = name.split(|c: char| !c.is_alphanumeric());
    words.any(|word| list.split(' ').any(|known| known.eq_ignore_ascii_case(word)))
}

pub(super) fn is_timing(name: &str) -> bool {
    has_word(name, TIMING)
}

/// Named like a score or a loss.
fn is_result(name: &str) -> bool {
    direction::suggested(name).is_some() && !is_timing(name) && !has_word(name, "size memory mb gb")
}

/// 0, 1, 2, … or 1, 2, 3, …
fn counts_rows(table: &Table, at: usize) -> bool {
    let values: Vec<_> = table.sample(at).map_while(|cell| cell.parse::<u32>().ok()).collect();
    values.len() >= 3
        && values[0] <= 1
        && values.windows(2).all(|pair| pair[1].checked_sub(pair[0]) == Some(1))
}

pub(super) fn is_epoch(cell: &str) -> bool {
    cell.parse::<f64>().is_ok_and(|value| value > 5e8)
}

impl Columns {
    /// Timestamp, commit, metric, status, description, duration: the third is the metric by its
    /// place, even under a name such as `cost` or `duration_ms`.
    pub(super) fn is_six_columns(&self, table: &Table, numeric: &[usize]) -> bool {
        let labels = |at: usize| {
            !numeric.contains(&at)
                || matches!(
                    self.role(at),
                    Some(ColumnRole::Time | ColumnRole::Id | ColumnRole::Commit)
                )
                || (at == 0 && mostly(table, at, is_epoch))
        };
        table.header.len() == 6
            && self.status() == Some(3)
            && labels(0)
            && labels(1)
            && numeric.contains(&2)
            && !numeric.contains(&4)
            && !(self.role(2) == Some(ColumnRole::Id) && counts_rows(table, 2))
            && !is_result(&table.header[5])
    }

    /// Columns of numbers that could be the metric, the likeliest first.
    pub(super) fn candidates(&self, table: &Table, numeric: &[usize]) -> Vec<usize> {
        if self.at(ColumnRole::Metric).is_none() && self.is_six_columns(table, numeric) {
            return vec![2];
        }
        let is_spend = |at| {
            matches!(
                self.role(at),
                Some(ColumnRole::Duration | ColumnRole::Cost | ColumnRole::Tokens)
            )
        };
        let doubt = |at: usize| {
            let (name, key) = (&table.header[at], &self.keys[at]);
            let holds = |list: &str| list.split(' ').any(|part| key.contains(part));
            match () {
                _ if key.starts_with("metric") => 0,
                _ if counts_rows(table, at) => 4,
                _ if holds(SET_UP) => 3,
                _ if has_word(name, KNOBS) && !is_result(name) && !is_timing(name) => 3,
                _ if is_spend(at) || holds(USED) => 2,
                _ => 1,
            }
        };
        let open = |&at: &usize| match self.role(at) {
            None => !self.keys[at].is_empty() && !self.keys[at].contains("delta"),
            Some(_) => is_spend(at) && self.at(ColumnRole::Metric).is_none(),
        };
        let mut candidates: Vec<_> = numeric.iter().copied().filter(open).collect();
        candidates.sort_by_cached_key(|&at| doubt(at));
        // Time or money after a likely metric is what the run cost.
        if let Some(&first) = candidates.first().filter(|&&first| doubt(first) < 2) {
            candidates.retain(|&at| at <= first || !is_spend(at));
        }
        candidates
    }

    /// Loops put their metric first. Another column wins if it explains the keeps far better, or
    /// no worse while it alone is named like a result.
    pub(super) fn likeliest(&self, table: &Table, candidates: &[usize]) -> Option<usize> {
        let first = *candidates.first()?;
        let records = || table.head.iter().take(500);
        let statuses: Vec<_> = records()
            .map(|record| status::classify(&self.word(cell(record, self.status())), false))
            .collect();
        let votes = |at: usize| {
            let values =
                records().map(|record| cells::number(cell(record, Some(at)), self.decimals[at]));
            direction::Votes::count(statuses.iter().copied().zip(values))
        };
        let fits = candidates.iter().rev().map(|&at| (votes(at).fit(), at));
        let (best, at) = fits.max_by(|a, b| a.0.total_cmp(&b.0))?;
        if best >= 0.9 && best - votes(first).fit() >= 0.2 {
            return Some(at);
        }
        let name = &table.header[first];
        let is_plain =
            direction::suggested(name).is_none() && !self.keys[first].starts_with("metric");
        let to_match = votes(first).explained();
        let rival = |&at: &usize| is_result(&table.header[at]) && votes(at).explained() >= to_match;
        Some(candidates.iter().copied().filter(|_| is_plain).find(rival).unwrap_or(first))
    }
}
