//! A Kalman filter that follows two versions on one machine whose speed wanders.

use super::Side;

/// One run, as a score.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Observation {
    pub side: Side,
    /// The place's own count of runs, which stands in for a clock.
    pub tick: u64,
    pub score: f64,
    pub seed: Option<u32>,
    /// Taken in this trial, so the noise model has not learned from it yet.
    pub fresh: bool,
}

pub(super) fn scores(points: &[Observation], side: Side) -> Vec<f64> {
    points.iter().filter(|point| point.side == side).map(|point| point.score).collect()
}

pub(super) fn fresh_scores(points: &[Observation], side: Side) -> Vec<f64> {
    let fresh = points.iter().filter(|point| point.fresh && point.side == side);
    fresh.map(|point| point.score).collect()
}

/// Variances are in units of the variance of one run.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Filter {
    /// The variance that the machine's speed gains each tick.
    drift: f64,
    tick: Option<u64>,
    level: [Option<f64>; 2],
    variance: [f64; 2],
    covariance: f64,
}

/// How far a run fell from its forecast.
#[derive(Debug, Clone, Copy)]
pub(super) struct Surprise {
    pub error: f64,
    pub variance: f64,
}

impl Filter {
    pub(super) fn new(drift: f64) -> Filter {
        Filter { drift, ..Filter::default() }
    }

    /// A side's first run has no forecast, and so no surprise.
    pub(super) fn add(&mut self, side: Side, tick: u64, value: f64) -> Option<Surprise> {
        let wander = self.drift * self.tick.map_or(0, |last| tick - last) as f64;
        self.tick = Some(tick);
        self.variance = self.variance.map(|variance| variance + wander);
        self.covariance += wander;

        let (this, other) = (side as usize, 1 - side as usize);
        let Some(level) = self.level[this] else {
            (self.level[this], self.variance[this], self.covariance) = (Some(value), 1.0, 0.0);
            return None;
        };
        let (error, variance) = (value - level, self.variance[this] + 1.0);
        self.level[this] = Some(level + error * self.variance[this] / variance);
        self.level[other] = self.level[other].map(|at| at + error * self.covariance / variance);
        self.variance[other] -= self.covariance.powi(2) / variance;
        self.variance[this] /= variance;
        self.covariance /= variance;
        Some(Surprise { error, variance })
    }

    /// The candidate's level less the parent's; 0 until both have run.
    pub(super) fn gain(&self) -> f64 {
        match self.level {
            [Some(candidate), Some(parent)] => candidate - parent,
            _ => 0.0,
        }
    }

    pub(super) fn gain_variance(&self) -> f64 {
        self.variance[0] + self.variance[1] - 2.0 * self.covariance
    }

    /// How much one more run of `side` would shrink the gain's variance.
    pub(super) fn worth(&self, side: Side) -> f64 {
        let variance = self.variance[side as usize];
        (variance - self.covariance).powi(2) / (variance + self.drift + 1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Side::{Candidate, Parent};

    fn filtered(drift: f64, runs: &[(Side, u64, f64)]) -> Filter {
        let mut filter = Filter::new(drift);
        for &(side, tick, value) in runs {
            filter.add(side, tick, value);
        }
        filter
    }

    const RUNS: [(Side, u64, f64); 5] = [
        (Parent, 0, 1.0),
        (Parent, 1, 2.0),
        (Candidate, 1000, 9.0),
        (Parent, 1001, 6.0),
        (Candidate, 1002, 7.0),
    ];

    #[test]
    fn without_drift_it_compares_the_two_means() {
        let filter = filtered(0.0, &RUNS);
        assert!((filter.gain() - 5.0).abs() < 1e-12);
        assert!((filter.gain_variance() - (1.0 / 2.0 + 1.0 / 3.0)).abs() < 1e-12);
    }

    #[test]
    fn with_drift_old_runs_count_for_little() {
        let filter = filtered(0.5, &RUNS);
        assert!((filter.gain() - 2.0).abs() < 0.05);
        assert!(filter.worth(Parent) > filter.worth(Candidate));
    }
}
