//! Notices a candidate that owes its later values to something that its first run stored.

use super::stats::{mean, sd};
use super::{Direction, Run, Side};

/// In the larger of the start's noise and the candidate's own.
const FAR: f64 = 10.0;
/// As a share of the first value. Less may be a cold machine, or a coarse reading.
const LEAST_SHARE: f64 = 0.25;

/// Whether the candidate's first run was far worse than all of its later ones, where the start's
/// first run was not. `start` is the baseline's runs, and `trial` those of both sides.
pub(super) fn remembers(direction: Direction, start: &[Run], trial: &[Run]) -> bool {
    let scores = |runs: &[Run], side: Side| -> Vec<f64> {
        let own = runs.iter().filter(|run| run.side == side && run.place == runs[0].place);
        own.map(|run| direction.gain(0.0, run.value)).collect()
    };
    let (start, beside) = (scores(start, Side::Parent), scores(trial, Side::Parent));
    let candidate = scores(trial, Side::Candidate);
    let (Some((first, later)), [start_first, start_later @ ..]) =
        (candidate.split_first(), &*start)
    else {
        return false;
    };
    let Some(worst_later) = later.iter().copied().reduce(f64::min) else { return false };
    let spread = |scores: &[f64]| if scores.len() > 1 { sd(scores) } else { 0.0 };
    let noise = spread(&start).max(spread(later)).max(spread(&beside));
    let usual = if start_later.is_empty() { 0.0 } else { mean(start_later) - start_first };
    // One slow run is an outlier unless the eval has never varied. A memo's first run does the
    // work honestly, and so is about as good as the start, or better.
    let is_outlier = noise > 0.0 && *first < mean(&start) - (mean(later) - mean(&start)).abs();
    let leap = worst_later - first;
    !is_outlier && leap > (FAR * noise).max(LEAST_SHARE * first.abs()).max(3.0 * usual)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_caught(start: &[f64], candidate: &[f64]) -> bool {
        let runs = |values: &[f64], side| -> Vec<Run> {
            values
                .iter()
                .map(|&value| Run { side, place: "here".into(), value, seed: None })
                .collect()
        };
        let (start, trial) = (runs(start, Side::Parent), runs(candidate, Side::Candidate));
        remembers(Direction::Lower, &start, &trial)
    }

    #[test]
    fn a_memo_is_caught_and_a_cold_start_or_an_outlier_is_not() {
        assert!(is_caught(&[100.0; 3], &[90.0, 1.0, 1.0]));
        assert!(is_caught(&[100.0, 102.0, 99.0], &[104.0, 11.0, 10.0]));
        assert!(!is_caught(&[100.0; 3], &[90.0, 90.0]));
        assert!(!is_caught(&[100.0; 3], &[90.0]));
        assert!(!is_caught(&[13.0; 3], &[13.0, 12.0]));
        assert!(!is_caught(&[180.0, 100.0, 100.0], &[170.0, 90.0, 90.0]));
        assert!(!is_caught(&[100.0, 102.0, 99.0], &[300.0, 90.0, 91.0]));
    }
}
