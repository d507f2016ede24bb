//! Two versions compared on fresh pairs of runs, with nothing carried over from the climb.

use super::stats::{all_equal, mean, sd, sorted, t_width};
use super::{Comparison, Direction, Gain, HoldoutComparison};

/// Compares `(before, after)` pairs by Yuen's paired test on trimmed means. Pairing cancels drift,
/// and from seven pairs on, trimming keeps an outlier from moving the result.
///
/// One pair has no spread, so its interval is a point: pass one only for an exact eval.
///
/// # Panics
/// With no pairs.
pub fn compare(direction: Direction, pairs: &[(f64, f64)]) -> Comparison {
    with_coverage(0.95, direction, pairs)
}

pub(super) fn compare_holdout(direction: Direction, pairs: &[(f64, f64)]) -> HoldoutComparison {
    let Comparison { before, after, gain, .. } = with_coverage(0.99, direction, pairs);
    HoldoutComparison { before, after, is_worse: gain.high < 0.0 }
}

fn with_coverage(coverage: f64, direction: Direction, pairs: &[(f64, f64)]) -> Comparison {
    assert!(!pairs.is_empty(), "a comparison needs at least one pair of runs");
    let (trimmed, has_spread) = trimmed_by(coverage, direction, pairs, pairs.len() / 7);
    // Under coarse rounding, trimming can remove every sign of the noise.
    if has_spread { trimmed } else { trimmed_by(coverage, direction, pairs, 0).0 }
}

fn trimmed_by(
    coverage: f64,
    direction: Direction,
    pairs: &[(f64, f64)],
    cut: usize,
) -> (Comparison, bool) {
    let (befores, afters): (Vec<f64>, Vec<f64>) = pairs.iter().copied().unzip();
    let (before, befores) = trim(&befores, cut);
    let (after, afters) = trim(&afters, cut);
    let changes: Vec<f64> = befores.iter().zip(&afters).map(|(from, to)| to - from).collect();
    let has_spread = !all_equal(&changes);
    let (all, left) = (pairs.len() as f64, (pairs.len() - 2 * cut) as f64);
    let margin = if has_spread {
        t_width(coverage, left - 1.0) * sd(&changes) * ((all - 1.0) / (left * (left - 1.0))).sqrt()
    } else {
        0.0
    };
    let estimate = direction.gain(before, after);
    let gain = Gain { estimate, low: estimate - margin, high: estimate + margin };
    (Comparison { before, after, gain, pairs: pairs.len() as u32, holdout: None }, has_spread)
}

/// The mean without `cut` values at each end, and the values with those ends pulled in.
pub(super) fn trim(values: &[f64], cut: usize) -> (f64, Vec<f64>) {
    let sorted = sorted(values);
    let middle = &sorted[cut..sorted.len() - cut];
    let (low, high) = (middle[0], middle[middle.len() - 1]);
    (mean(middle), values.iter().map(|value| value.clamp(low, high)).collect())
}
