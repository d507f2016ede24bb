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

/// # Panics
/// With no values.
pub fn median(values: &[f64]) -> f64 {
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

/// What the last digit that is not zero counts: 0.01 for 1.25, and 10 for 120.
pub(super) fn last_digit(value: f64) -> f64 {
    let text = format!("{:e}", value.abs());
    let (digits, exponent) = text.split_once('e').expect("the value is finite");
    let decimals = digits.len().saturating_sub(2) as i32;
    10_f64.powi(exponent.parse::<i32>().expect("an exponent is an integer") - decimals)
}

/// The step by which the values can differ: their last digit, or more if they are all whole
/// multiples of it apart, as accuracies on a small test set are.
pub(super) fn lattice_step(values: &[f64]) -> f64 {
    let values = sorted(values);
    let digits = values.iter().filter(|value| **value != 0.0).map(|value| last_digit(*value));
    let size = values[0].abs().max(values[values.len() - 1].abs());
    let digit = digits.reduce(f64::min).unwrap_or(1.0).max(size * 1e-7);
    let gaps = || values.windows(2).map(|pair| pair[1] - pair[0]).filter(|gap| *gap > 1.5 * digit);
    let Some(smallest) = gaps().reduce(f64::min).filter(|_| gaps().count() > 1) else {
        return digit;
    };
    let fits = |step: &f64| {
        gaps().all(|gap| {
            let rounding = digit * (1.0 + gap / smallest);
            rounding < step / 4.0 && (gap - (gap / step).round() * step).abs() <= rounding
        })
    };
    (1..=6).map(|parts| smallest / f64::from(parts)).find(fits).unwrap_or(digit)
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
