//! The summary for scripts.

use serde_json::{Map, Value, json};

use super::beside::Ends;
use super::digest;
use super::log::{Log, Segment};
use super::rows::LogRow;
use crate::{journal, text};

/// In all segments together.
const MOST_KEEPS: usize = 5000;

/// Figures that belong to one segment are null at the top when there are several.
pub fn summary_json(log: &Log) -> Value {
    let focus = log.focus();
    let statuses: Map<_, _> =
        digest::statuses(log).into_iter().map(|(word, n)| (word, n.into())).collect();
    let failures = digest::failures(log).into_iter();
    let failures: Vec<_> =
        failures.map(|(reason, count)| json!({"reason": reason, "count": count})).collect();
    let values = log.beside.values.iter().map(|(name, value)| (name.clone(), ends(value)));
    let cases = log.beside.cases.iter().map(|case| {
        let interval = case.gain.map(|gain| (gain.low, gain.high));
        json!({"name": case.name, "unit": focus.metric.unit, "first": case.before, "best": case.after, "interval": interval})
    });
    let mut summary = json!({
        "log": log.name,
        "column": log.column,
        "metric": focus.metric.name,
        "unit": focus.metric.unit,
        "direction": focus.metric.direction,
        "rows": log.row_count(),
        "kept": log.kept(),
        "statuses": statuses,
        "failures": failures,
        "seconds": digest::elapsed(log),
        "runs": digest::runs(log),
        "tokens": digest::spend(log, |row| row.tokens),
        "cost": digest::spend(log, |row| row.cost),
        "cases": cases.collect::<Value>(),
        "values": values.collect::<Map<_, _>>(),
        "holdout": log.beside.holdout.as_ref().map(ends),
        "artifacts": log.artifacts.as_ref().map(|folder| folder.to_string_lossy()),
        "skipped": log.skipped,
        "notes": log.notes,
    });
    let segments: Vec<_> = log.segments.iter().map(|one| segment(log, one)).collect();
    for key in ["first", "best", "last", "gain", "verdict", "confirmed", "fresh", "noise"] {
        summary[key] = if let [only] = &segments[..] { only[key].clone() } else { Value::Null };
    }
    summary["segments"] = segments.into();
    summary
}

fn ends(ends: &Ends) -> Value {
    let [first, best] = [&ends.first, &ends.best].map(|value| match value {
        Some(journal::Value::Number(reading)) => json!(reading.value),
        Some(journal::Value::Word(word)) => json!(word),
        None => Value::Null,
    });
    let mut both = json!({"first": first, "best": best});
    if let Some(unit) = ends.unit().filter(|unit| !unit.is_empty()) {
        both["unit"] = unit.into();
    }
    both
}

fn segment(log: &Log, segment: &Segment) -> Value {
    let verdict = digest::verdict(log, segment);
    let mut summary = json!({
        "name": digest::segment_title(segment),
        "metric": segment.metric.name,
        "unit": segment.metric.unit,
        "direction": segment.metric.direction,
        "rows": segment.row_count(),
        "kept": segment.kept(),
        "first": segment.value(segment.first),
        "best": segment.value(segment.best),
        "last": segment.value(segment.last),
        "gain": segment.gain(),
        "best_id": segment.best.map(|best| segment.row(best).label()),
        "attempts_since_best": digest::since_best(segment),
        "verdict": verdict,
        "confirmed": segment.closing.is_some() && verdict != digest::Trust::NotShown,
        "fresh": segment.closing,
        "noise": segment.noise,
    });
    let keeps: usize = log.segments.iter().map(|segment| segment.keeps).sum();
    let share = (MOST_KEEPS * segment.keeps).div_ceil(keeps.max(1));
    summary["keeps"] = segment.ranked(share).iter().map(|(_, row)| keep(row)).collect();
    summary
}

fn keep(row: &LogRow) -> Value {
    json!({
        "id": row.label(),
        "commit": text::one_line(row.commit, 64),
        "value": row.value,
        "gain": row.gain,
        "interval": row.interval,
        "mark": row.mark.map(|mark| mark.as_str()),
        "description": text::one_line(row.description, 2000),
    })
}
