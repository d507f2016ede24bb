//! Sets aside what would mislead a mean: cold first runs, outliers, and a past that no longer holds.

use std::collections::VecDeque;

use super::Side;
use super::filter::{Observation, fresh_scores, scores};
use super::noise::Noise;
use super::stats::{mean, median, robust_sd, sd, smallest_gap};

/// Whether a version's first run on a place tends to be worse than its later ones.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct WarmUp {
    /// For the last few versions that ran twice: how much worse the first run was, if clearly so.
    penalties: VecDeque<Option<f64>>,
    tested: bool,
}

impl WarmUp {
    /// What a first run is expected to lose: if most have lost something, or the latest did.
    pub(super) fn penalty(&self) -> Option<f64> {
        let cold: Vec<f64> = self.penalties.iter().flatten().copied().collect();
        let is_cold = self.penalties.front()?.is_some() || 2 * cold.len() > self.penalties.len();
        is_cold.then(|| median(&cold))
    }

    /// Whether a freshly built candidate has ever run twice, and so could have shown a cold start.
    pub(super) fn is_tested(&self) -> bool {
        self.tested
    }

    /// Learns from all the runs of a side whose version was new to its place.
    pub(super) fn learn(&mut self, noise: &Noise, points: &[Observation], side: Side) {
        let Some((loss, spread)) = first_loss(noise, &scores(points, side)) else { return };
        let as_usual = self.penalty().is_some_and(|usual| loss > usual / 2.0);
        // A wrong suspicion costs only a run or two, so it takes less than dropping a run does.
        self.penalties.push_front((as_usual || loss > 4.0 * spread).then_some(loss));
        self.penalties.truncate(5);
        self.tested |= side == Side::Candidate;
    }
}

/// How much worse the first score is than the next few, and the sd to hold that against.
fn first_loss(noise: &Noise, scores: &[f64]) -> Option<(f64, f64)> {
    let rest = scores.get(1..scores.len().min(9)).filter(|rest| !rest.is_empty())?;
    if rest.len() == 1 && noise.freedom() == 0.0 {
        return None;
    }
    let level = mean(rest);
    Some((level - scores[0], noise.sd(level).max(if rest.len() > 1 { sd(rest) } else { 0.0 })))
}

fn starts_cold(noise: &Noise, scores: &[f64]) -> bool {
    let freedom = noise.freedom() + scores.len() as f64 - 2.0;
    first_loss(noise, scores).is_some_and(|(loss, spread)| loss > (4.0 + 8.0 / freedom) * spread)
}

/// The points worth fitting: the parent's earlier runs, then the trial's.
pub(super) fn clean(
    noise: &Noise,
    warm_up: &WarmUp,
    mut points: Vec<Observation>,
) -> Vec<Observation> {
    for side in [Side::Candidate, Side::Parent] {
        let Some(first) = points.iter().position(|point| point.side == side) else { continue };
        let scores = scores(&points, side);
        // Of two runs that disagree, either may be the odd one.
        let is_cold = || match scores.len() {
            1 => false,
            2 => warm_up.penalty().is_some(),
            _ => warm_up.penalty().is_some() || starts_cold(noise, &scores),
        };
        if points[first].fresh && is_cold() {
            points.remove(first);
        }
    }
    if has_jumped(noise, &points) {
        points.retain(|point| point.fresh);
    }
    for side in [Side::Candidate, Side::Parent] {
        pull_in_outliers(noise, &mut points, side);
    }
    points
}

/// Whether the parent's fresh runs are far from its last earlier ones.
fn has_jumped(noise: &Noise, points: &[Observation]) -> bool {
    let earlier: Vec<&Observation> =
        points.iter().filter(|point| !point.fresh).rev().take(5).collect();
    let fresh = fresh_scores(points, Side::Parent);
    if earlier.is_empty() || fresh.is_empty() || noise.freedom() == 0.0 {
        return false;
    }
    let then = median(&earlier.iter().map(|point| point.score).collect::<Vec<_>>());
    let ticks = points[points.len() - 1].tick - earlier[earlier.len() / 2].tick;
    let spread = noise.forecast_sd(then, earlier.len(), ticks as f64);
    (median(&fresh) - then).abs() > (5.0 + 16.0 / noise.freedom()) * spread
}

fn pull_in_outliers(noise: &Noise, points: &mut [Observation], side: Side) {
    let scores = scores(points, side);
    let fewest = if side == Side::Parent && noise.freedom() >= 5.0 { 3 } else { 4 };
    if scores.len() < fewest {
        return;
    }
    let centre = median(&scores);
    let freedom = noise.freedom() + scores.len() as f64 - 1.0;
    let own = robust_sd(&scores, centre);
    let mut spread = noise.sd(centre).max(own);
    if side == Side::Parent && scores.len() > 3 {
        // The outlier itself may be what inflated the noise.
        spread = spread.min(12.0 * own);
    }
    if own == 0.0 {
        // Most values tie, so the finest step in sight is the only measure of what is odd.
        let all: Vec<f64> = points.iter().map(|point| point.score).collect();
        spread = spread.max(smallest_gap(&all).unwrap_or(0.0) / 2.0);
    }
    let reach = (3.0 + 12.0 / freedom) * spread;
    for point in points.iter_mut().filter(|point| point.side == side) {
        point.score = point.score.clamp(centre - reach, centre + reach);
    }
}
