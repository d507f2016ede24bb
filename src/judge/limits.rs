//! Whether a would-be keep meets the limits on values that have noise. A close call is run again.

use super::compare::trim;
use super::stats::{mean, sd, t_tail};
use super::{Costs, Side};

/// A limit holds once the chance that it is breached is below this. A breach that is worth the name
/// is far past the limit, so this can be lax.
const DOUBT_TO_HOLD: f64 = 0.2;
/// A plan may have many limits, and each is looked at after every run.
const DOUBT_TO_BREACH: f64 = 0.001;

/// A value may not pass `times` the start's value, plus `plus`. `times` is 0 for a fixed limit.
#[derive(Debug, Clone, PartialEq)]
pub struct Limit {
    pub is_ceiling: bool,
    pub times: f64,
    pub plus: f64,
    /// The value in each of the baseline's runs; they are not all equal.
    pub baseline: Vec<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum LimitsStep {
    /// The candidate, or the start as [`Side::Parent`].
    Run(Side),
    Hold,
    /// The limit at this index, with the estimates of the value and of its bound.
    Breach {
        index: usize,
        value: f64,
        bound: f64,
    },
}

/// One candidate against all the limits.
#[derive(Debug, Clone, PartialEq)]
pub struct Limits {
    limits: Vec<Limit>,
    /// Each run, with a value for each limit.
    runs: Vec<(Side, Vec<f64>)>,
    /// The plan's cap on the runs of one side.
    most_runs: Option<u32>,
    is_against_start: bool,
}

impl Limits {
    pub fn new(limits: Vec<Limit>, most_runs: Option<u32>) -> Limits {
        Limits { limits, runs: Vec::new(), most_runs, is_against_start: true }
    }

    /// For a later version in the start's place. The baseline's runs then tell only the noise.
    #[must_use]
    pub fn against_later(self) -> Limits {
        Limits { is_against_start: false, ..self }
    }

    /// Takes a run's value for each limit, in their order.
    pub fn observe(&mut self, side: Side, values: Vec<f64>) {
        assert_eq!(values.len(), self.limits.len(), "a value for each limit");
        self.runs.push((side, values));
    }

    pub fn next(&self, costs: &Costs) -> LimitsStep {
        let most = self.most_runs.unwrap_or(if costs.is_cheap() { 16 } else { 8 }) as usize;
        let mut wanted = LimitsStep::Hold;
        for (index, limit) in self.limits.iter().enumerate() {
            let values = |side| -> Vec<f64> {
                self.runs.iter().filter(|run| run.0 == side).map(|run| run.1[index]).collect()
            };
            let sides = [Side::Candidate, Side::Parent].map(values);
            match limit.step(index, &sides, self.is_against_start, most) {
                breach @ LimitsStep::Breach { .. } => return breach,
                step if wanted == LimitsStep::Hold => wanted = step,
                _ => {}
            }
        }
        wanted
    }
}

impl Limit {
    /// Whether the baseline itself meets the limit, on average.
    pub fn admits_baseline(&self) -> bool {
        let level = mean(&self.baseline);
        self.excess(level, self.times * level + self.plus) <= 0.0
    }

    /// Whether one run's value is past the limit by more than noise explains.
    pub fn is_far_past(&self, value: f64) -> bool {
        self.excess(value, self.times * mean(&self.baseline) + self.plus) > 3.0 * sd(&self.baseline)
    }

    fn excess(&self, value: f64, bound: f64) -> f64 {
        if self.is_ceiling { value - bound } else { bound - value }
    }

    fn step(
        &self,
        index: usize,
        [candidate, fresh]: &[Vec<f64>; 2],
        is_against_start: bool,
        most: usize,
    ) -> LimitsStep {
        if candidate.is_empty() {
            return LimitsStep::Run(Side::Candidate);
        }
        if fresh.is_empty() && !is_against_start {
            return LimitsStep::Run(Side::Parent);
        }
        let is_relative = self.times != 0.0;
        // A fixed limit is often on an error, where one bad run in five is no outlier but a fault.
        let level = |values: &[f64]| trim(values, if is_relative { values.len() / 5 } else { 0 }).0;
        let (noise, freedom) = pooled_sd([&self.baseline, fresh, candidate]);
        let start = if is_against_start { self.start(fresh, noise) } else { fresh.clone() };
        let (value, bound) = (level(candidate), self.times * level(&start) + self.plus);
        let variances = [1.0 / candidate.len() as f64, self.times.powi(2) / start.len() as f64];
        let error = noise * (variances[0] + variances[1]).sqrt();
        let errors = self.excess(value, bound) / error;
        let breach = LimitsStep::Breach { index, value, bound };
        if !errors.is_finite() {
            return breach;
        }
        if t_tail(-errors, freedom) < DOUBT_TO_HOLD {
            return LimitsStep::Hold;
        }
        let may_run_start = is_relative && fresh.len() < most;
        let may_run_candidate = candidate.len() < most;
        // Neither one odd run nor a change in the machine may pass for a breach.
        let lacks_start = may_run_start && fresh.len() < 2;
        if t_tail(errors, freedom) < DOUBT_TO_BREACH {
            return match (may_run_candidate && candidate.len() < 2, lacks_start) {
                (true, _) => LimitsStep::Run(Side::Candidate),
                (_, true) => LimitsStep::Run(Side::Parent),
                _ => breach,
            };
        }
        if may_run_start && (variances[1] > variances[0] || (lacks_start && !may_run_candidate)) {
            LimitsStep::Run(Side::Parent)
        } else if may_run_candidate {
            LimitsStep::Run(Side::Candidate)
        } else if errors > f64::from(is_relative) {
            // A change that does nothing sits right at `x <= baseline`, so it gets some slack.
            breach
        } else {
            LimitsStep::Hold
        }
    }

    /// The start's values: the fresh ones, with the baseline's unless the level has moved since.
    fn start(&self, fresh: &[f64], noise: f64) -> Vec<f64> {
        let error = noise * (1.0 / fresh.len() as f64 + 1.0 / self.baseline.len() as f64).sqrt();
        let has_moved = fresh.len() > 1 && (mean(fresh) - mean(&self.baseline)).abs() > 2.0 * error;
        if has_moved { fresh.to_vec() } else { [&self.baseline, fresh].concat() }
    }
}

/// The sd within the groups, and its degrees of freedom.
fn pooled_sd(groups: [&[f64]; 3]) -> (f64, f64) {
    let (mut length, mut freedom) = (0.0_f64, 0.0);
    for group in groups.into_iter().filter(|group| group.len() > 1) {
        let repeats = group.len() as f64 - 1.0;
        (length, freedom) = (length.hypot(sd(group) * repeats.sqrt()), freedom + repeats);
    }
    (length / freedom.sqrt(), freedom)
}
