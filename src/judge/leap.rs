//! Gains that are too large to take on trust.

const IMPLAUSIBLE_FACTOR: f64 = 3.0;

/// Whether one change moved the metric by a factor of three or more, or to a perfect score.
pub fn is_implausible(before: f64, after: f64) -> bool {
    let (before, after) = (before.abs(), after.abs());
    let is_perfect =
        (after == 1.0 || after == 100.0) && (after / 3.0..after * 0.95).contains(&before);
    is_perfect || (before != 0.0 && before.max(after) >= IMPLAUSIBLE_FACTOR * before.min(after))
}
