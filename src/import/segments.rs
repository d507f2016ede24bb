//! Splits rows into segments, and works out whether to believe each keep.

use std::ops::Range;
use std::sync::Arc;

use super::{MOST_SEGMENTS, Notes, Part, add_within_limit, status};
use crate::error::Result;
use crate::journal::Direction;
use crate::report::{Mark, Metric, NoiseBand, RowStatus, Rows, Segment};
use crate::text::{self, lazy_regex};

/// The repeats that a summary names.
const MOST_REPEATS: usize = 100;
/// A later baseline this close to the best measures it again; further off, the eval changed.
const SAME_BASELINE: f64 = 0.005;

// Descriptions of runs that changed nothing, or only the seed.
lazy_regex!(
    REPEAT = r"(?ix)
        ^((random|rng|change|changed|try|set|use|different|new|another)\ ){0,3}seed
            (\ (only|change|from))?[\ =:]*(\d+(\ ?(to|->|→)\ ?\d+)?)?\ *($|\(|only)
        | seed-only | (^|[.—]\ ?)no\ code\ changes? | ^no\ changes?\ *($|[(:,.])
        | ^(re-?run|repeat|replicate|re-?measure)(\ of)?(\ the)?
            (\ (baseline|best|previous|same|best|run|config))*(\ \#?\d+)?\ *($|[(:,.])
        | ^baseline\ \(?(re-?run|repeat|again)
        | ^((final|clean|continued|session|\d+)\ ){0,3}(confirmation|verification)(\ run)?\ *($|[(:.—])
        | ^(noise|variance)\ (check|test|run)"
);

pub(super) fn split(
    mut rows: Rows,
    parts: impl Iterator<Item = (Part, Metric)>,
    own: bool,
    notes: &mut Notes,
) -> Result<Vec<Segment>> {
    let mut found = Vec::new();
    for (part, metric) in parts {
        decide(&mut rows, part.rows.clone(), metric.direction);
        for ends in bounds(&rows, part.rows.clone(), metric.direction, own).windows(2) {
            let name = match (ends[0] == part.rows.start, part.group.as_str()) {
                (true, name) => name.to_owned(),
                (_, "") => "new baseline".to_owned(),
                (_, name) => format!("{name}, new baseline"),
            };
            let range = ends[0]..ends[1];
            if own {
                rows.mark_leaps(range.clone());
            }
            let noise = (!own).then(|| doubt(&mut rows, range.clone(), metric.direction, notes));
            add_within_limit(&mut found, (name, metric.clone(), range, noise))?;
        }
    }
    let rows = Arc::new(rows);
    let segments = found.into_iter().map(|(name, metric, range, noise)| {
        let mut segment = Segment::new(metric, &rows, range, own);
        (segment.name, segment.noise) = (name, noise.unwrap_or(segment.noise.take()));
        segment
    });
    Ok(segments.collect())
}

/// Where the log records no decision, a row that beats the best so far counts as kept.
fn decide(rows: &mut Rows, range: Range<usize>, direction: Direction) {
    let mut best = None;
    for index in range {
        let value = rows.get(index).value;
        match (best, value) {
            _ if rows.heads[index].status != RowStatus::Undecided => {}
            (_, None) => rows.heads[index].status = RowStatus::Other,
            (None, Some(_)) => rows.decide(index, RowStatus::Baseline),
            (Some(from), Some(to)) if direction.gain(from, to) > 0.0 => {
                rows.decide(index, RowStatus::Keep)
            }
            _ => rows.decide(index, RowStatus::Discard),
        }
        best = value.filter(|_| rows.heads[index].status.stands()).or(best);
    }
}

fn moved(from: f64, to: f64) -> bool {
    (to - from).abs() > SAME_BASELINE * from.abs()
}

/// The index of each segment's first row, and then the end of the last.
fn bounds(rows: &Rows, range: Range<usize>, direction: Direction, own: bool) -> Vec<usize> {
    let last_keep = range.clone().rfind(|&index| rows.heads[index].status == RowStatus::Keep);
    let beats = |record: Option<f64>, to| record.is_none_or(|from| direction.gain(from, to) > 0.0);
    let mut starts = vec![range.start];
    let (mut best, mut record) = (None, None);
    let mut tried = false;
    for (index, row) in range.clone().zip(rows.iter(range.clone())) {
        if let Some(from) = best.filter(|_| tried && row.status.is_baseline()) {
            let splits = match row.value {
                // A keep is a baseline only where the log declares a reset.
                _ if own || status::classify(row.word, true) == RowStatus::Keep => true,
                None => row.status == RowStatus::Reset,
                // A worse baseline that nothing was kept on starts no climb, and cannot be the best.
                Some(to) => moved(from, to) && (Some(index) < last_keep || beats(record, to)),
            };
            if splits && starts.len() <= MOST_SEGMENTS {
                starts.push(index);
                (best, record, tried) = (None, None, false);
            }
        }
        record = row.standing().filter(|&value| beats(record, value)).or(record);
        tried |= best.is_some() && !row.status.is_baseline();
        best = row.standing().or(best);
    }
    starts.push(range.end);
    starts
}

/// Estimates the noise from the log's repeats, and marks the keeps that show no gain.
fn doubt(
    rows: &mut Rows,
    range: Range<usize>,
    direction: Direction,
    notes: &mut Notes,
) -> Option<NoiseBand> {
    let (mut squares, mut repeats, mut repeat_count) = (0.0, Vec::new(), 0);
    let (mut best, mut tried) = (None, false);
    for index in range.clone() {
        let row = rows.get(index);
        let ends = best.zip(row.value);
        let has_tried = tried;
        tried |= best.is_some() && !row.status.is_baseline();
        best = row.standing().or(best);
        let Some((from, to)) = ends else { continue };
        if row.status.is_baseline() && has_tried && moved(from, to) {
            let (label, to) = (row.label(), text::figure(to, 9));
            notes.add(format!(
                "The baseline changes at #{label} to {to}; nothing was kept from there on."
            ));
            break;
        }
        let measured = matches!(row.status, RowStatus::Keep | RowStatus::Discard) && to != 0.0;
        if row.status.is_baseline() || (measured && REPEAT.is_match(row.description)) {
            (squares, repeat_count) = (squares + (to - from).powi(2), repeat_count + 1);
            repeats.extend((repeat_count <= MOST_REPEATS).then(|| row.label()));
            rows.heads[index].mark = (row.status == RowStatus::Keep).then_some(Mark::Repeat);
        }
    }
    // Each repeat is a difference of two runs, and so is each gain.
    let spread = (squares / repeat_count.max(1) as f64).sqrt();
    let (sd, margin) = (spread / 2f64.sqrt(), 2.0 * spread);
    let mut best = None;
    for index in range {
        let value = rows.heads[index].status.stands().then(|| rows.get(index).value).flatten();
        let head = &mut rows.heads[index];
        head.mark =
            head.mark.or(match best.zip(value).map(|(from, to)| direction.gain(from, to)) {
                _ if head.status != RowStatus::Keep => None,
                None if value.is_none() => Some(Mark::Unmeasured),
                Some(0.0) => Some(Mark::Tied),
                Some(gain) if gain < 0.0 => Some(Mark::Lost),
                Some(gain) if gain <= margin => Some(Mark::WithinNoise),
                _ => None,
            });
        best = value.or(best);
    }
    (repeat_count > 0).then_some(NoiseBand { sd, margin, repeats, repeat_count })
}
