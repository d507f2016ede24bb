//! Splits rows into segments, and works out what each keep added and whether to believe it.

use std::sync::LazyLock;

use regex::Regex;

use super::log::{Mark, Noise, Row, Segment, Status};
use crate::judge::Direction;
use crate::text;

/// A later baseline this close to the incumbent measures it again; further off, the eval changed.
const SAME_BASELINE: f64 = 0.005;

/// Descriptions of runs that changed nothing, or only the seed.
static REPEAT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?ix)
        ^((random|rng|change|changed|try|set|use|different|new|another)\ ){0,3}seed
            (\ (only|change|from))?[\ =:]*(\d+(\ ?(to|->|→)\ ?\d+)?)?\ *($|\(|only)
        | seed-only | (^|[.—]\ ?)no\ code\ changes? | ^no\ changes?\ *($|[(:,.])
        | ^(re-?run|repeat|replicate|re-?measure)(\ of)?(\ the)?
            (\ (baseline|best|previous|same|incumbent|run|config))*(\ \#?\d+)?\ *($|[(:,.])
        | ^baseline\ \(?(re-?run|repeat|again)
        | ^((final|clean|continued|session|\d+)\ ){0,3}(confirmation|verification)(\ run)?\ *($|[(:.—])
        | ^(noise|variance)\ (check|test|run)",
    )
    .expect("a valid pattern")
});

/// Rows that share a metric, before they are split at new baselines.
pub struct Series {
    pub name: String,
    pub metric: String,
    pub unit: String,
    pub direction: Direction,
    pub rows: Vec<Row>,
}

pub fn segments(mut series: Series, own: bool, notes: &mut Vec<String>) -> Vec<Segment> {
    let mut rows = std::mem::take(&mut series.rows);
    decide(&mut rows, series.direction);
    let mut segments = Vec::new();
    for start in starts(&rows, series.direction, own).into_iter().rev() {
        let rows = if start == 0 { std::mem::take(&mut rows) } else { rows.split_off(start) };
        let mut segment = Segment {
            name: match (start, series.name.as_str()) {
                (0, name) => name.to_owned(),
                (_, "") => "new baseline".to_owned(),
                (_, name) => format!("{name}, new baseline"),
            },
            metric: series.metric.clone(),
            unit: series.unit.clone(),
            direction: series.direction,
            rows,
            noise: None,
            first: None,
            best: None,
            last: None,
        };
        follow(&mut segment, own);
        match own {
            true => segment.noise = stated_noise(&segment.rows),
            false => doubt(&mut segment, notes),
        }
        segments.push(segment);
    }
    segments.reverse();
    segments
}

/// Where the log records no decision, a row that beats the incumbent counts as kept.
fn decide(rows: &mut [Row], direction: Direction) {
    let mut incumbent = None;
    for row in rows {
        if row.status == Status::Undecided {
            row.status = match (incumbent, row.value) {
                (_, None) => Status::Other,
                (None, Some(_)) => Status::Baseline,
                (Some(from), Some(to)) if direction.gain(from, to) > 0.0 => Status::Keep,
                _ => Status::Discard,
            };
            if row.status != Status::Other {
                row.word = format!("{:?}", row.status).to_lowercase();
            }
        }
        incumbent = row.standing().or(incumbent);
    }
}

fn moved(from: f64, to: f64) -> bool {
    (to - from).abs() > SAME_BASELINE * from.abs()
}

/// The index of each segment's first row.
fn starts(rows: &[Row], direction: Direction, own: bool) -> Vec<usize> {
    let last_keep = rows.iter().rposition(|row| row.status == Status::Keep);
    let beats = |record: Option<f64>, to| record.is_none_or(|from| direction.gain(from, to) > 0.0);
    let mut starts = vec![0];
    let (mut incumbent, mut record) = (None, None);
    let mut tried = false;
    for (index, row) in rows.iter().enumerate() {
        if let Some(from) = incumbent.filter(|_| tried && row.status.is_baseline()) {
            let splits = match row.value {
                _ if own => true,
                None => row.status == Status::Reset,
                // A worse baseline that nothing was kept on starts no climb, and cannot be the best.
                Some(to) => moved(from, to) && (Some(index) < last_keep || beats(record, to)),
            };
            if splits {
                starts.push(index);
                (incumbent, record, tried) = (None, None, false);
            }
        }
        record = row.standing().filter(|&value| beats(record, value)).or(record);
        tried |= incumbent.is_some() && !row.status.is_baseline();
        incumbent = row.standing().or(incumbent);
    }
    starts
}

/// Finds the first, best and last value, and each gain that the log does not state.
fn follow(segment: &mut Segment, own: bool) {
    let direction = segment.direction;
    let (mut incumbent, mut record) = (None, None);
    for (index, row) in segment.rows.iter_mut().enumerate() {
        if let (None, Some(from), Some(to)) = (row.gain, incumbent, row.value)
            && !row.status.is_baseline()
        {
            row.gain = Some(direction.gain(from, to));
        }
        let Some(value) = row.standing() else { continue };
        if incumbent.is_none() || row.status == Status::Keep {
            segment.last = Some(index);
        }
        // upslope compares side by side, so under drift a real keep can show a worse value.
        if own || record.is_none_or(|record| direction.gain(record, value) > 0.0) {
            (segment.best, record) = (Some(index), Some(value));
        }
        segment.first.get_or_insert(index);
        incumbent = Some(value);
    }
}

fn stated_noise(rows: &[Row]) -> Option<Noise> {
    let sd = rows.iter().rev().find_map(|row| row.noise)?;
    Some(Noise { sd, margin: 2.0 * sd, repeats: Vec::new() })
}

/// Estimates the noise from the log's repeats, and marks the keeps that show no gain.
fn doubt(segment: &mut Segment, notes: &mut Vec<String>) {
    let (mut squares, mut repeats) = (0.0, Vec::new());
    let (mut incumbent, mut tried) = (None, false);
    for row in &mut segment.rows {
        if let (Some(from), Some(to)) = (incumbent, row.value) {
            if row.status.is_baseline() && tried && moved(from, to) {
                notes.push(format!(
                    "The baseline changes at #{} to {}; nothing was kept from there on.",
                    row.label,
                    text::figure(to, 9)
                ));
                break;
            }
            let measured = matches!(row.status, Status::Keep | Status::Discard) && to != 0.0;
            if row.status.is_baseline() || (measured && REPEAT.is_match(&row.description)) {
                squares += (to - from).powi(2);
                repeats.push(row.label.clone());
                row.mark = (row.status == Status::Keep).then_some(Mark::Repeat);
            }
        }
        tried |= incumbent.is_some() && !row.status.is_baseline();
        incumbent = row.standing().or(incumbent);
    }
    if !repeats.is_empty() {
        // Each repeat is a difference of two runs, and so is each gain.
        let spread = (squares / repeats.len() as f64).sqrt();
        segment.noise = Some(Noise { sd: spread / 2f64.sqrt(), margin: 2.0 * spread, repeats });
    }
    let margin = segment.noise.as_ref().map_or(0.0, |noise| noise.margin);
    for row in segment.rows.iter_mut().filter(|row| row.status == Status::Keep) {
        row.mark = row.mark.or(match row.gain {
            None if row.value.is_none() => Some(Mark::Unmeasured),
            Some(0.0) => Some(Mark::Tied),
            Some(gain) if gain < 0.0 => Some(Mark::Lost),
            Some(gain) if gain <= margin => Some(Mark::WithinNoise),
            _ => None,
        });
    }
}
