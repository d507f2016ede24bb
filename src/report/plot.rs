//! A segment as the data of a chart, for any medium: points, steps and a scale.

use super::log::{Log, Mark, RowStatus, Segment};
use super::rows::LogRow;

/// Past this many rows, a chart takes an even sample of the kept ones and of the others.
const SAMPLE: usize = 10_000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Point {
    /// Into the segment's rows; also the place along the x axis.
    pub index: usize,
    pub value: Option<f64>,
    pub gain: Option<f64>,
    pub status: RowStatus,
    pub mark: Option<Mark>,
}

#[derive(Debug, Clone)]
pub struct Plot {
    pub points: Vec<Point>,
    /// Each row where the best so far changes, and what it changes to.
    pub steps: Vec<(usize, f64)>,
    /// The ends of each link of a side line, as rows and their values.
    pub side_links: Vec<[(usize, f64); 2]>,
    /// The values at the bottom and the top. Outliers lie beyond them.
    pub low: f64,
    pub high: f64,
    pub logarithmic: bool,
    /// Half the width of the noise band at each step; 0 for none.
    pub margins: Vec<f64>,
    rows: usize,
}

impl Plot {
    /// None when no row has a value.
    pub fn of(log: &Log, segment: &Segment) -> Option<Plot> {
        let stride = segment.row_count().div_ceil(SAMPLE);
        let overall = segment.noise.as_ref().map_or(0.0, |noise| noise.margin);
        let (mut points, mut margins) = (Vec::new(), Vec::new());
        let mut steps: Vec<(usize, f64)> = Vec::new();
        let mut sampled = [None; 2];
        for (index, row) in segment.rows(|_| true) {
            let is_new = sampled[usize::from(row.status.is_kept())].replace(index / stride)
                != Some(index / stride);
            if is_new || Some(index) == segment.best {
                let LogRow { value, gain, status, mark, .. } = row;
                points.push(Point { index, value, gain, status, mark });
            }
            // Each keep that a judge made is a step, even one whose logged value is worse.
            let beats = |to| {
                steps.last().is_none_or(|step| segment.metric.direction.gain(step.1, to) > 0.0)
            };
            match (row.standing().filter(|&value| log.own || beats(value)), &mut steps[..]) {
                (Some(value), [_, .., last]) if last.0 / stride == index / stride => {
                    *last = (index, value)
                }
                (Some(value), _) => {
                    steps.push((index, value));
                    margins.push(overall);
                }
                _ => {}
            }
            // Noise often grows with the value, so a step takes what was last stated while it stood.
            if let Some((margin, sd)) = margins.last_mut().zip(row.noise).filter(|_| overall > 0.0)
            {
                *margin = 2.0 * sd;
            }
        }
        let side_links = side_links(segment, &points);
        let all = sorted(points.iter().filter_map(|point| point.value));
        let median = *all.get(all.len() / 2)?;
        let keeps = points.iter().filter_map(|p| p.value.filter(|_| p.status == RowStatus::Keep));
        let mut kept =
            sorted(keeps.chain(segment.value(segment.first)).chain(segment.value(segment.best)));
        kept.dedup();
        if kept.is_empty() {
            kept.push(median);
        }
        let spread = |values: &[f64]| values[values.len() - 1] / values[0];
        // Where one leap makes all the spread, even a log scale would flatten the rest.
        let is_one_leap =
            kept.len() >= 8 && spread(&kept[1..]).min(spread(&kept[..kept.len() - 1])) < 4.0;
        let logarithmic = kept[0] > 0.0 && spread(&kept) > 20.0 && !is_one_leap;
        let (low, high) = match logarithmic {
            true => (kept[0] / 1.3, (kept[kept.len() - 1] * 1.3).min(f64::MAX)),
            false => linear_range(&points, &all, &kept),
        };
        let rows = segment.row_count();
        Some(Plot { points, steps, side_links, low, high, logarithmic, margins, rows })
    }

    /// 0 at the bottom and 1 at the top; beyond those for an outlier.
    pub fn height(&self, value: f64) -> f64 {
        match self.logarithmic {
            true if value <= 0.0 => -1.0,
            true => (value.ln() - self.low.ln()) / (self.high.ln() - self.low.ln()),
            // Halved first, so that the widest range of floats does not overflow.
            false => (value / 2.0 - self.low / 2.0) / (self.high / 2.0 - self.low / 2.0),
        }
    }

    /// 0 at the first row and 1 at the last.
    pub fn across(&self, index: usize) -> f64 {
        index as f64 / (self.rows - 1).max(1) as f64
    }

    /// About `wanted` round values inside the range.
    pub fn ticks(&self, wanted: usize) -> Vec<f64> {
        if !self.logarithmic {
            return round_values(self.low, self.high, wanted);
        }
        let powers = self.low.log10().floor() as i32..=self.high.log10().ceil() as i32;
        let few = self.high / self.low < 10f64.powf(wanted as f64 / 2.0);
        let leads: &[f64] = if few { &[1.0, 3.0] } else { &[1.0] };
        let ticks = powers.flat_map(|power| leads.iter().map(move |lead| lead * 10f64.powi(power)));
        let ticks: Vec<_> = ticks.filter(|tick| (self.low..=self.high).contains(tick)).collect();
        ticks.iter().copied().step_by(ticks.len() / (wanted + 2) + 1).collect()
    }
}

/// The row that this one was built on, if that was a step on a side line.
pub(super) fn side_parent(segment: &Segment, index: usize) -> Option<usize> {
    let row = segment.row(index);
    let (cycle, parent) = (row.id.parse::<usize>().ok()?, row.parent? as usize);
    let found = index.checked_sub(cycle.checked_sub(parent)?)?;
    let base = segment.row(found);
    (base.status == RowStatus::Discard && base.id.parse() == Ok(parent)).then_some(found)
}

/// A line leaves the best version just before its first step.
fn side_links(segment: &Segment, points: &[Point]) -> Vec<[(usize, f64); 2]> {
    let end = |index: usize| Some((index, segment.row(index).value?));
    let mut links = Vec::new();
    for point in points {
        let Some(base) = side_parent(segment, point.index) else { continue };
        if side_parent(segment, base).is_none() {
            let best = (0..base).rev().find_map(|index| segment.row(index).standing());
            let start = best.map(|best| (base - 1, best)).zip(end(base)).map(<[_; 2]>::from);
            links.extend(start.filter(|start| !links.contains(start)));
        }
        links.extend(end(base).zip(end(point.index)).map(<[_; 2]>::from));
    }
    links
}

/// Multiples of 1, 2 or 5 times a power of ten.
pub(super) fn round_values(low: f64, high: f64, wanted: usize) -> Vec<f64> {
    let rough = (high - low) / wanted as f64;
    let power = 10f64.powf(rough.log10().floor());
    let lead = [1.0, 2.0, 5.0].into_iter().find(|lead| lead * power * 1.4 >= rough).unwrap_or(10.0);
    let step = lead * power;
    let values = (0..2 * wanted + 1).map(|nth| ((low / step).ceil() + nth as f64) * step);
    values.filter(|value| *value <= high).collect()
}

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_unstable_by(f64::total_cmp);
    values
}

/// The climb, widened to the attempts near it. Both slices are sorted and not empty.
fn linear_range(points: &[Point], all: &[f64], mut kept: &[f64]) -> (f64, f64) {
    // One leap far larger than the rest of the climb would flatten it.
    if let [least, second, .., second_most, most] = *kept
        && kept.len() >= 8
        && second < second_most
    {
        if second - least > 4.0 * (most - second) {
            kept = &kept[1..];
        } else if most - second_most > 4.0 * (second_most - least) {
            kept = &kept[..kept.len() - 1];
        }
    }
    let (bottom, top) = (kept[0], kept[kept.len() - 1]);
    let misses = points.iter().filter(|point| !point.status.is_kept());
    let misses = misses.filter_map(|miss| Some(miss.gain.unwrap_or(miss.value? - top).abs()));
    let misses = sorted(misses.filter(|&miss| miss > 0.0));
    let usual_miss = misses.get(misses.len().saturating_sub(1) / 2).copied().unwrap_or(0.0);
    let reach = (0.25 * (top - bottom)).max(4.0 * usual_miss);
    let near = all.iter().copied().filter(|value| (bottom - reach..=top + reach).contains(value));
    let (low, high) = near.fold((bottom, top), |(low, high), v| (low.min(v), high.max(v)));
    let pad = match high > low {
        true => 0.06 * high - 0.06 * low,
        false => (0.05 * high.abs()).max(if high == 0.0 { 1.0 } else { 0.0 }),
    };
    ((low - pad).max(f64::MIN), (high + pad).min(f64::MAX))
}
