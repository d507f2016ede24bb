//! What the repeats so far say about the noise.
//!
//! Nobody tells the judge whether the machine drifts or whether the noise grows with the level, so
//! it follows a few models at once and trusts each by how well it has forecast past runs.

use std::collections::VecDeque;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Scale {
    /// The noise has the same size at every level.
    Plain,
    /// The noise is a share of the level, as with timings. Needs scores of one sign.
    Log,
}

impl Scale {
    pub(super) fn apply(self, score: f64) -> f64 {
        match self {
            Scale::Plain => score,
            Scale::Log => score.signum() * score.abs().ln(),
        }
    }

    /// `score` moved by `change` on this scale.
    pub(super) fn shift(self, score: f64, change: f64) -> f64 {
        match self {
            Scale::Plain => score + change,
            Scale::Log => score * (score.signum() * change).min(50.0).exp(),
        }
    }

    /// Score per unit of this scale, near `score`.
    pub(super) fn slope(self, score: f64) -> f64 {
        match self {
            Scale::Plain => 1.0,
            Scale::Log => score.abs(),
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct NoiseModel {
    pub scale: Scale,
    /// The variance that the machine's speed gains each run, over the variance of one run.
    pub drift: f64,
    pub prior: f64,
}

/// Each drift on the plain scale, then each on the log scale.
pub(super) const MODELS: [NoiseModel; 8] = [
    NoiseModel { scale: Scale::Plain, drift: 0.0, prior: 0.19 },
    NoiseModel { scale: Scale::Plain, drift: 0.03, prior: 0.22 },
    NoiseModel { scale: Scale::Plain, drift: 0.12, prior: 0.43 },
    NoiseModel { scale: Scale::Plain, drift: 0.5, prior: 0.16 },
    NoiseModel { scale: Scale::Log, drift: 0.0, prior: 0.19 },
    NoiseModel { scale: Scale::Log, drift: 0.03, prior: 0.22 },
    NoiseModel { scale: Scale::Log, drift: 0.12, prior: 0.43 },
    NoiseModel { scale: Scale::Log, drift: 0.5, prior: 0.16 },
];

pub(super) type PerModel = [f64; MODELS.len()];

/// What one repeated run showed.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Repeat {
    /// Its squared surprise, as an estimate of the variance of one run.
    pub squares: PerModel,
    /// Its distance from the same version's previous run.
    pub step: f64,
}

const REPEATS_KEPT: usize = 80;
/// What is left of older evidence after each repeat. The size of the noise changes faster than its
/// kind does.
const REPEAT_FADE: f64 = 0.97;
const CREDIT_FADE: f64 = 0.995;
/// No model is ruled out for good: the eval may change its ways.
const LEAST_CREDIT: f64 = -12.0;

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Noise {
    /// Newest first.
    repeats: VecDeque<Repeat>,
    /// The log-likelihood of each model's forecasts, relative to the best.
    credit: PerModel,
    variance: PerModel,
    freedom: f64,
}

impl Noise {
    pub(super) fn learn(&mut self, repeats: Vec<Repeat>, likelihood: PerModel) {
        if repeats.is_empty() {
            return;
        }
        let fade = CREDIT_FADE.powi(repeats.len() as i32);
        let credit: PerModel = std::array::from_fn(|m| self.credit[m] * fade + likelihood[m]);
        let best = credit.into_iter().fold(f64::MIN, f64::max);
        self.credit = credit.map(|credit| (credit - best).max(LEAST_CREDIT));

        repeats.into_iter().for_each(|repeat| self.repeats.push_front(repeat));
        self.repeats.truncate(REPEATS_KEPT);
        let weights = std::iter::successors(Some(1.0), |weight| Some(weight * REPEAT_FADE));
        let weights: Vec<f64> = weights.take(self.repeats.len()).collect();
        self.freedom = weights.iter().sum();
        self.variance = std::array::from_fn(|m| {
            let squares: Vec<f64> = self.repeats.iter().map(|repeat| repeat.squares[m]).collect();
            let cap = outlier_cap(&squares);
            let total: f64 = squares.iter().zip(&weights).map(|(s, w)| s.min(cap) * w).sum();
            total / self.freedom
        });
    }

    /// How many repeats the variance rests on, counting old ones for less.
    pub(super) fn freedom(&self) -> f64 {
        self.freedom
    }

    pub(super) fn variance(&self, model: usize) -> f64 {
        self.variance[model]
    }

    pub(super) fn trust(&self, model: usize) -> f64 {
        MODELS[model].prior * self.credit[model].exp()
    }

    /// How firmly the runs have shown drift, beyond what is assumed at the start: 0 to 1.
    pub(super) fn drift_shown(&self) -> f64 {
        let share = |weight: &dyn Fn(usize) -> f64| {
            let all = 0..MODELS.len();
            let drifting = all.clone().filter(|m| MODELS[*m].drift > 0.1);
            drifting.map(weight).sum::<f64>() / all.map(weight).sum::<f64>()
        };
        let assumed = share(&|m| MODELS[m].prior);
        ((share(&|m| self.trust(m)) - assumed) / (1.0 - assumed)).max(0.0)
    }

    /// The sd of one run at this level: that of successive differences, over √2.
    pub(super) fn sd(&self, score: f64) -> f64 {
        self.spread(score, |drift| 1.0 + drift / 2.0)
    }

    /// The sd of a version's runs over seeds. Runs in a row on one seed would pass for drift, so
    /// only the models without any are asked.
    pub(super) fn steady_sd(&self, score: f64) -> f64 {
        let (plain, log) = (0, MODELS.len() / 2);
        let trust = |first: usize| (first..first + log).map(|m| self.trust(m)).sum::<f64>();
        let sd = |m: usize| self.variance[m].sqrt() * MODELS[m].scale.slope(score);
        (trust(plain) * sd(plain) + trust(log) * sd(log)) / (trust(plain) + trust(log))
    }

    /// The sd of one run about the mean of `runs` runs whose middle lies `ticks` in the past.
    pub(super) fn forecast_sd(&self, score: f64, runs: usize, ticks: f64) -> f64 {
        self.spread(score, |drift| 1.0 + 1.0 / runs as f64 + drift * ticks)
    }

    fn spread(&self, score: f64, variances: impl Fn(f64) -> f64) -> f64 {
        let (mut total, mut trust) = (0.0, 0.0);
        for (m, model) in MODELS.iter().enumerate() {
            let sd = (self.variance[m] * variances(model.drift)).sqrt() * model.scale.slope(score);
            let weight = self.trust(m);
            total += weight * sd;
            trust += weight;
        }
        total / trust
    }

    pub(super) fn repeats(&self) -> impl Iterator<Item = &Repeat> + Clone {
        self.repeats.iter()
    }
}

/// The step between printed values, if repeats sometimes tie and sometimes do not.
pub(super) fn rounding_step<'a>(repeats: impl Iterator<Item = &'a Repeat> + Clone) -> Option<f64> {
    let mut steps = repeats.map(|repeat| repeat.step);
    let smallest = steps.clone().filter(|step| *step > 0.0).reduce(f64::min);
    smallest.filter(|_| steps.any(|step| step == 0.0))
}

/// The most that one square may count for: the largest few are held to a multiple of the rest.
fn outlier_cap(squares: &[f64]) -> f64 {
    if squares.len() < 5 {
        return f64::INFINITY;
    }
    let mut squares = squares.to_vec();
    let rest = squares.len() - 1 - squares.len() / 6;
    let (rest, ..) = squares.select_nth_unstable_by(rest, f64::total_cmp);
    30.0 * rest.iter().sum::<f64>() / rest.len() as f64
}
