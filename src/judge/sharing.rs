//! How much of the noise a candidate shares with its parent when both run on one seed.
//!
//! That depends on the change: a new learning rate keeps the draw, and one more layer shifts every
//! random number after it. So what is learned is a chance for each size of what is left over.

use std::collections::VecDeque;

use super::stats::mean;

const SIZES: usize = 48;
/// The sizes from here on are far apart. They are for a change that only adds a constant.
const TINY: usize = 40;
/// The index of the size at which nothing is shared. Those before it allow for a poorly known sd.
const UNSHARED: usize = 8;
const TRIALS_KEPT: usize = 60;
/// How often a candidate may be unlike the usual one, each with its prior.
const ODD_RATES: [(f64, f64); 3] = [(0.01, 0.5), (0.15, 0.3), (0.6, 0.2)];
/// Pairing pays from this size down, where about 70% of the variance is shared.
const PAYS_FROM: usize = UNSHARED + 2;

type PerSize = [f64; SIZES];

/// What the parent's run on a seed leaves unknown of a candidate's, in sd of one run.
#[derive(Debug, Clone, Copy)]
pub(super) struct Leftover {
    pub sd: f64,
    /// The correlation of the two runs, which is the share of the variance that they have in common.
    pub shared: f64,
}

impl Leftover {
    fn all(floor: f64) -> [Leftover; SIZES] {
        static SDS: std::sync::LazyLock<PerSize> = std::sync::LazyLock::new(|| {
            let steps = |size: usize| (size + 8 * (size + 1).saturating_sub(TINY)) as f64;
            std::array::from_fn(|size| (0.2 * (UNSHARED as f64 - steps(size))).exp())
        });
        SDS.map(|sd| Leftover { sd: sd.max(floor), shared: (1.0 - sd * sd).max(0.0).sqrt() })
    }

    /// The sd of the part of one run that is its own.
    pub(super) fn own_sd(self) -> f64 {
        self.sd / (1.0 + self.shared).sqrt()
    }
}

/// How two versions' scores varied over the same seeds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Scatter {
    /// The parent's mean score.
    level: f64,
    freedom: f64,
    /// Sums of products about the means, of the parent's scores and of the differences.
    parent: f64,
    cross: f64,
    difference: f64,
    /// The least that rounding leaves unknown.
    floor: f64,
}

impl Scatter {
    /// Each pair is the parent's score and the candidate's.
    pub(super) fn of(pairs: &[(f64, f64)], floor: f64) -> Scatter {
        let (parents, gains): (Vec<f64>, Vec<f64>) = pairs.iter().map(|(p, c)| (*p, c - p)).unzip();
        let (level, gain) = (mean(&parents), mean(&gains));
        let sum =
            |of: fn(f64, f64) -> f64| pairs.iter().map(|(p, c)| of(p - level, c - p - gain)).sum();
        let (parent, cross, difference) = (sum(|p, _| p * p), sum(|p, d| p * d), sum(|_, d| d * d));
        Scatter { level, freedom: pairs.len() as f64 - 1.0, parent, cross, difference, floor }
    }

    /// Of each size, relative to the likeliest, if one run has this sd.
    fn likelihood(&self, sd: f64) -> PerSize {
        relative(Leftover::all(self.floor / sd).map(|left| {
            let rest = 1.0 - left.shared;
            let squares = self.difference + rest * (2.0 * self.cross + rest * self.parent);
            -self.freedom * left.sd.ln() - squares / (2.0 * (left.sd * sd).powi(2))
        }))
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Sharing {
    /// Newest first.
    trials: VecDeque<Scatter>,
    /// How far apart the baseline's runs on one seed were.
    repeats: Vec<f64>,
    /// The chance of each size for the next candidate. None until the noise is known.
    chances: Option<PerSize>,
}

impl Sharing {
    pub(super) fn add_repeat(&mut self, step: f64) {
        self.repeats.push(step);
    }

    pub(super) fn add_trial(&mut self, scatter: Scatter) {
        self.trials.push_front(scatter);
        self.trials.truncate(TRIALS_KEPT);
    }

    pub(super) fn has_seen_trials(&self) -> bool {
        self.trials.len() >= 3
    }

    /// Weighs all the evidence anew, since the sd that it is held against has changed. `sd` gives
    /// that of one run at a level, from `freedom` repeats. `start` is the baseline's level.
    pub(super) fn weigh(&mut self, sd: impl Fn(f64) -> f64, freedom: f64, start: f64) {
        let sizes = Leftover::all(0.0);
        let unshared =
            scaled(relative(sizes.map(|left| -freedom * (left.sd.ln() + 0.5 / left.sd.powi(2)))));
        let within = |sizes: std::ops::Range<usize>, size| {
            f64::from(sizes.contains(&size)) / sizes.len() as f64
        };
        let odd: PerSize = std::array::from_fn(|size| {
            0.55 * unshared[size]
                + 0.4 * within(UNSHARED..SIZES, size)
                + 0.05 * within(0..UNSHARED, size)
        });
        let by_repeats = self.by_repeats(sd(start));
        let usual: PerSize = std::array::from_fn(|size| {
            let shared =
                0.55 * within(UNSHARED..UNSHARED + 14, size) + 0.1 * within(UNSHARED..SIZES, size);
            (0.35 * unshared[size] + shared) * by_repeats[size]
        });

        let mut stories = ODD_RATES.map(|(_, prior)| usual.map(|chance| chance * prior));
        for trial in &self.trials {
            let likelihood = trial.likelihood(sd(trial.level));
            let if_odd: f64 = odd.iter().zip(likelihood).map(|(odd, fit)| odd * fit).sum();
            for (story, (rate, _)) in stories.iter_mut().zip(ODD_RATES) {
                let fits = story.iter_mut().zip(likelihood);
                fits.for_each(|(chance, fit)| *chance *= (1.0 - rate) * fit / if_odd + rate);
            }
        }
        let mut chances = [0.0; SIZES];
        for (story, (rate, _)) in stories.iter().zip(ODD_RATES) {
            let all: f64 = story.iter().sum();
            for size in 0..SIZES {
                chances[size] += (1.0 - rate) * story[size] + rate * all * odd[size];
            }
        }
        self.chances = Some(scaled(chances)).filter(|all| all.iter().all(|one| one.is_finite()));
    }

    /// Two versions share no more than two runs of one version do, and often as much.
    fn by_repeats(&self, sd: f64) -> PerSize {
        let squares: f64 = self.repeats.iter().map(|step| (step / sd).powi(2) / 2.0).sum();
        if squares == 0.0 {
            return [1.0; SIZES];
        }
        let fit = |own: f64| -(self.repeats.len() as f64) * own.ln() - squares / (2.0 * own * own);
        let fits = relative(Leftover::all(0.0).map(|left| fit(left.own_sd())));
        std::array::from_fn(|size| 0.7 * fits[size] + 0.3 * mean(&fits[size..]))
    }

    /// Whether a candidate is likely enough to share most of the noise.
    pub(super) fn pays(&self) -> bool {
        self.chances.is_some_and(|chances| chances[PAYS_FROM..].iter().sum::<f64>() > 0.45)
    }

    /// The middle one of the sizes that the next candidate may have.
    pub(super) fn typical(&self) -> Option<Leftover> {
        let mut sum = 0.0;
        let middle = self.chances?.iter().position(|chance| {
            sum += chance;
            sum >= 0.5
        });
        Some(Leftover::all(0.0)[middle?])
    }

    /// The sizes that this candidate may have, each with its chance.
    pub(super) fn given(&self, scatter: &Scatter, sd: f64) -> Option<Vec<(Leftover, f64)>> {
        let (before, likelihood) = (self.chances?, scatter.likelihood(sd));
        let after = scaled(std::array::from_fn(|size| before[size] * likelihood[size]));
        let sizes = Leftover::all(scatter.floor / sd).into_iter().zip(after);
        Some(sizes.filter(|(_, chance)| *chance > 1e-7).collect())
            .filter(|all: &Vec<_>| !all.is_empty())
    }
}

/// Logs, as ratios to the largest.
fn relative(logs: PerSize) -> PerSize {
    let most = logs.into_iter().fold(f64::NEG_INFINITY, f64::max);
    logs.map(|log| (log - most).exp())
}

/// To a sum of 1.
fn scaled(weights: PerSize) -> PerSize {
    let sum: f64 = weights.iter().sum();
    weights.map(|weight| weight / sum)
}
