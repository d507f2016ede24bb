//! A climb's journal as a `Log`.

use std::sync::Arc;

use super::beside::Beside;
use super::log::{Log, Metric, RowStatus, Segment};
use super::rows::{Fresh, LogRow, Rows};
use crate::journal::{self, Gain, State};
use crate::text::one_line;

/// None before the baseline, and for a build with no metric. `name` is for headings.
pub fn of_climb(state: &State, name: &str) -> Option<Log> {
    let (metric, beside) = (Metric::of(state)?, Beside::of(state)?);
    let mut rows = Rows::default();
    for journal::Row { at, cycle, spend, .. } in &state.rows {
        let row = LogRow {
            id: &cycle.number.to_string(),
            time: Some(at.as_second() as f64),
            commit: cycle.commit.short(),
            value: cycle.metric,
            status: status(cycle.status),
            description: &cycle.description,
            reason: &cycle.reason.to_string(),
            duration: Some(cycle.seconds),
            gain: cycle.gain.map(|gain| gain.estimate),
            interval: cycle.gain.map(|gain| (gain.low, gain.high)),
            noise: cycle.noise,
            runs: Some(cycle.runs.into()),
            tokens: spend.tokens().map(|tokens| tokens as f64),
            cost: spend.dollars(),
            parent: cycle.side.as_ref().map(|step| step.base.cycle.into()),
            fresh: state.confirmation_of(cycle).map(|fresh| {
                let Gain { estimate: gain, low, high } = fresh.gain;
                Fresh {
                    start: fresh.before,
                    best: fresh.after,
                    gain,
                    low,
                    high,
                    pairs: fresh.pairs,
                    holdout: fresh.holdout,
                }
            }),
            ..LogRow::default()
        };
        rows.push(&row, 0);
    }
    rows.mark_leaps(0..state.rows.len());
    let segment = Segment::new(metric, &Arc::new(rows), 0..state.rows.len(), true);
    let (name, column) = (one_line(name, 1000), "metric".into());
    let spent = Some((state.elapsed, state.eval_runs()));
    Some(Log { name, own: true, column, segments: vec![segment], beside, spent, ..Log::default() })
}

impl Metric {
    pub(super) fn of(state: &State) -> Option<Metric> {
        let aim = state.settings.aim.as_ref()?;
        let unit = state.facts.as_ref().and_then(|facts| facts.layout.unit.as_deref());
        let unit = one_line(unit.unwrap_or_default(), 16);
        Some(Metric { name: one_line(&aim.metric, 60), unit, direction: aim.direction })
    }
}

/// A value of the metric with its unit, as the summary has it.
pub fn shown(state: &State, value: f64) -> Option<String> {
    let log = of_climb(state, "")?;
    Some(log.focus().with_unit(log.focus().show(value)))
}

/// Whether `log`, which was imported, is a copy of this climb's: told by its latest row.
pub fn is_of_climb(log: &Log, state: &State) -> bool {
    let last = log.focus().last_row();
    let is_last = |row: &journal::Row| {
        row.cycle.commit.short() == last.commit && last.time == Some(row.at.as_second() as f64)
    };
    state.rows.iter().any(is_last)
}

fn status(status: journal::Status) -> RowStatus {
    match status {
        journal::Status::Baseline => RowStatus::Baseline,
        journal::Status::Keep => RowStatus::Keep,
        journal::Status::Discard => RowStatus::Discard,
        journal::Status::Crash => RowStatus::Crash,
        journal::Status::Timeout => RowStatus::Timeout,
        journal::Status::Rejected => RowStatus::Rejected,
        journal::Status::NoChange => RowStatus::NoChange,
    }
}
