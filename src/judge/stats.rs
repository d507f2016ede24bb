//! Small summaries of samples, and Student's t.

use statrs::distribution::{ChiSquared, ContinuousCDF, StudentsT};

/// Centred on the first value, so that equal values give exactly that value.
pub(super) fn mean(values: &[f64]) -> f64 {
    let count = values.len() as f64;
    values[0] + values.iter().map(|value| (value - values[0]) / count).sum::<f64>()
}

/// The sample standard deviation of two or more values.
pub(super) fn sd(values: &[f64]) -> f64 {
    let centre = mean(values);
    let length = values.iter().fold(0.0, |length: f64, value| length.hypot(value - centre));
    length / (values.len() as f64 - 1.0).sqrt()
}

pub(super) fn sorted(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted
}

pub(super) fn median(values: &[f64]) -> f64 {
    let sorted = sorted(values);
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}

/// The median distance from `centre`, scaled to match the sd of normal noise.
pub(super) fn robust_sd(values: &[f64], centre: f64) -> f64 {
    1.4826 * median(&values.iter().map(|value| (value - centre).abs()).collect::<Vec<_>>())
}

pub(super) fn all_equal(values: &[f64]) -> bool {
    values.iter().all(|value| *value == values[0])
}

/// The smallest distance between two unequal values.
pub(super) fn smallest_gap(values: &[f64]) -> Option<f64> {
    let sorted = sorted(values);
    sorted.windows(2).map(|pair| pair[1] - pair[0]).filter(|gap| *gap > 0.0).reduce(f64::min)
}

/// The chance that Student's t exceeds `t`.
pub(super) fn t_tail(t: f64, freedom: f64) -> f64 {
    student(freedom).sf(t)
}

/// The half-width of an interval with this much coverage, in standard errors.
pub(super) fn t_width(coverage: f64, freedom: f64) -> f64 {
    student(freedom).inverse_cdf(coverage.midpoint(1.0))
}

/// The ends of an interval for the true sd with this much coverage, over the estimated sd.
pub(super) fn sd_range(coverage: f64, freedom: f64) -> (f64, f64) {
    let squares = ChiSquared::new(freedom).expect("callers have at least one degree of freedom");
    let end = |chance| (freedom / squares.inverse_cdf(chance)).sqrt();
    (end(coverage.midpoint(1.0)), end((1.0 - coverage) / 2.0))
}

fn student(freedom: f64) -> StudentsT {
    StudentsT::new(0.0, 1.0, freedom).expect("callers have at least one degree of freedom")
}
