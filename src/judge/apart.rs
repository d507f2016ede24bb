//! Whether two versions plainly give different values, from few runs and no model of the noise.

use statrs::function::factorial::binomial;

use super::stats::{all_equal, mean, t_tail};

/// The chance of luck that is allowed to Student's t at one look, and to the ranks in all.
const DOUBT: f64 = 5e-5;
const RANK_DOUBT: f64 = 2e-4;

/// True if every value of one side lies beyond every value of the other, by more than luck gives.
/// None asks for another run of each side; seven or eight of each always settle it.
pub fn are_apart(one: &[f64], other: &[f64]) -> Option<bool> {
    let is_below = |low: &[f64], high: &[f64]| low.iter().all(|a| high.iter().all(|b| a < b));
    if !is_below(one, other) && !is_below(other, one) {
        return Some(false);
    }
    if one.len() < 2 || other.len() < 2 {
        return None;
    }
    let orders = binomial((one.len() + other.len()) as u64, one.len() as u64);
    // Two outliers of a heavy tail agree by luck too often for Student's t.
    let is_enough = |values: &[f64]| values.len() > 2 || all_equal(values);
    let is_wide = is_enough(one) && is_enough(other) && student(one, other) < DOUBT;
    (2.0 / orders < RANK_DOUBT || is_wide).then_some(true)
}

/// The chance of a gap this wide between the means of one normal noise.
fn student(one: &[f64], other: &[f64]) -> f64 {
    let length = |values: &[f64]| {
        let centre = mean(values);
        values.iter().fold(0.0, |length: f64, value| length.hypot(value - centre))
    };
    let (n, m) = (one.len() as f64, other.len() as f64);
    let sd = length(one).hypot(length(other)) / (n + m - 2.0).sqrt();
    // Rounded values can agree by luck, and hide noise of half their last digit.
    let step = one.iter().chain(other).map(|&value| last_digit(value)).fold(1.0, f64::min);
    let t = (mean(one) - mean(other)).abs() / sd.max(step / 2.0) / (1.0 / n + 1.0 / m).sqrt();
    if t.is_nan() { 1.0 } else { 2.0 * t_tail(t.min(1e9), n + m - 2.0) }
}

fn last_digit(value: f64) -> f64 {
    let decimals = value.to_string().split_once('.').map_or(0, |(_, decimals)| decimals.len());
    0.1_f64.powi(decimals as i32)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In how many of 20,000 probes a version that is `shift` away is found apart.
    fn found(shift: f64, draw: fn(&mut fastrand::Rng) -> f64) -> usize {
        let mut rng = fastrand::Rng::with_seed(7);
        let probe = |_: &u32| {
            let (mut broken, mut start) = (Vec::new(), vec![draw(&mut rng), draw(&mut rng)]);
            loop {
                broken.push(draw(&mut rng) + shift);
                start.push(draw(&mut rng));
                if let Some(answer) = are_apart(&broken, &start) {
                    return answer;
                }
            }
        };
        (0..20_000).filter(probe).count()
    }

    fn normal(rng: &mut fastrand::Rng) -> f64 {
        94.0 + (0..12).map(|_| rng.f64()).sum::<f64>()
    }

    #[test]
    fn noise_of_any_shape_passes_less_than_once_in_a_thousand() {
        let coarse = |rng: &mut fastrand::Rng| f64::from(rng.u8(12..14));
        let skewed = |rng: &mut fastrand::Rng| 100.0 + 1.0 / rng.f64();
        for draw in [normal, coarse, skewed] {
            let passed = found(0.0, draw);
            assert!(passed < 20, "{passed}");
        }
    }

    #[test]
    fn a_plain_difference_is_found() {
        assert!(found(7.0, normal) > 19_800);
        assert_eq!(are_apart(&[0.0; 2], &[110.0; 4]), Some(true));
        assert_eq!(are_apart(&[13.0; 2], &[12.0; 4]), None);
        assert_eq!(are_apart(&[13.0; 7], &[12.0; 9]), Some(true));
    }
}
