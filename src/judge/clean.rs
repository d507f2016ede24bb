//! Sets aside what would mislead a mean: cold first runs, outliers, and a past that no longer holds.

use std::collections::VecDeque;

use super::Side;
use super::effort::tune;
use super::filter::{Point, fresh_scores, scores};
use super::noise::Noise;
use super::stats::{mean, median, robust_sd, sd};

/// Whether a version's first run on a place tends to be worse than its later ones.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct WarmUp {
    /// For the last few versions that ran twice: how much worse the first run was, if clearly so.
    penalties: VecDeque<Option<f64>>,
}

impl WarmUp {
    /// What a first run usually loses, if most do.
    pub fn penalty(&self) -> Option<f64> {
        let cold: Vec<f64> = self.penalties.iter().flatten().copied().collect();
        (2 * cold.len() > self.penalties.len()).then(|| median(&cold))
    }

    /// Learns from all the runs of a version that was new to its place.
    pub fn learn(&mut self, noise: &Noise, scores: &[f64]) {
        let [first, rest @ ..] = scores else { return };
        if rest.is_empty() {
            return;
        }
        let loss = mean(rest) - first;
        let as_usual = self.penalty().is_some_and(|usual| loss > usual / 3.0);
        self.penalties.push_front((as_usual || starts_cold(noise, scores)).then_some(loss));
        self.penalties.truncate(5);
    }
}

/// Whether the first score is far worse than the rest.
fn starts_cold(noise: &Noise, scores: &[f64]) -> bool {
    let [first, rest @ ..] = scores else { return false };
    let rest = &rest[..rest.len().min(8)];
    let freedom = noise.freedom() + rest.len() as f64 - 1.0;
    if rest.is_empty() || freedom < 1.0 {
        return false;
    }
    let level = mean(rest);
    let spread = noise.sd(level).max(if rest.len() > 1 { sd(rest) } else { 0.0 });
    level - first > (4.0 + tune("CK", 8.0) / freedom) * spread
}

/// The points worth fitting: the incumbent's earlier runs, then the trial's.
pub fn clean(noise: &Noise, warm_up: &WarmUp, mut points: Vec<Point>) -> Vec<Point> {
    for side in [Side::Candidate, Side::Incumbent] {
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
    for side in [Side::Candidate, Side::Incumbent] {
        pull_in_outliers(noise, &mut points, side);
    }
    points
}

/// Whether the incumbent's fresh runs are far from its last earlier ones.
fn has_jumped(noise: &Noise, points: &[Point]) -> bool {
    let earlier: Vec<&Point> = points.iter().filter(|point| !point.fresh).rev().take(5).collect();
    let fresh = fresh_scores(points, Side::Incumbent);
    if earlier.is_empty() || fresh.is_empty() || noise.freedom() == 0.0 {
        return false;
    }
    let then = median(&earlier.iter().map(|point| point.score).collect::<Vec<_>>());
    let ticks = points[points.len() - 1].tick - earlier[earlier.len() / 2].tick;
    let spread = noise.forecast_sd(then, earlier.len(), ticks as f64);
    (median(&fresh) - then).abs() > (tune("J", 4.0) + 16.0 / noise.freedom()) * spread
}

fn pull_in_outliers(noise: &Noise, points: &mut [Point], side: Side) {
    let scores = scores(points, side);
    if scores.len() < 4 {
        return;
    }
    let centre = median(&scores);
    let freedom = noise.freedom() + scores.len() as f64 - 1.0;
    let spread = noise.sd(centre).max(robust_sd(&scores, centre));
    let reach = (tune("W", 3.0) + 12.0 / freedom) * spread;
    // With no spread at all, the odd values are the only sign of noise.
    if reach > 0.0 {
        for point in points.iter_mut().filter(|point| point.side == side) {
            point.score = point.score.clamp(centre - reach, centre + reach);
        }
    }
}
