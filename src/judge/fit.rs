//! The runs of one trial weighed under every noise model.

use statrs::function::gamma::ln_gamma;

use super::Side;
use super::filter::{Filter, Observation, scores};
use super::noise::{MODELS, Noise, NoiseModel, PerModel, Repeat, Scale, rounding_step};
use super::stats::{all_equal, mean, smallest_gap, t_tail, t_width};

/// Keeps divisions finite when every repeat has agreed.
const LEAST_VARIANCE: f64 = 1e-30;

/// The gain as one model sees it, on that model's scale.
#[derive(Debug, Clone, Copy)]
struct View {
    model: NoiseModel,
    filter: Filter,
    weight: f64,
    /// Of one run.
    sd: f64,
    freedom: f64,
}

impl View {
    fn error(&self) -> f64 {
        self.sd * self.filter.gain_variance().sqrt()
    }
}

#[derive(Debug)]
pub(super) struct Fit {
    /// Empty until some version has run twice. The weights sum to 1.
    views: Vec<View>,
    /// The candidate's mean score, or else the parent's.
    pub score: f64,
    pub repeats: Vec<Repeat>,
    /// The log-likelihood of the repeats.
    pub likelihood: PerModel,
}

impl Fit {
    pub(super) fn new(noise: &Noise, points: &[Observation]) -> Fit {
        let (candidate, parent) = (scores(points, Side::Candidate), scores(points, Side::Parent));
        let score = mean(if candidate.is_empty() { &parent } else { &candidate });
        // A steady parent says nothing about the noise of an unsteady candidate.
        let muted = all_equal(&parent) && !all_equal(&candidate);
        let counts = |point: &Observation| point.fresh && !(muted && point.side == Side::Parent);
        let mut repeats = blank_repeats(points, counts);
        let least_sd = least_sd(noise, &repeats, points);
        let has_log = points.iter().all(|point| point.score * score.signum() > 1e-50);

        let mut views = Vec::new();
        let mut likelihood = [f64::NEG_INFINITY; MODELS.len()];
        for (m, model) in MODELS.into_iter().enumerate() {
            if model.scale == Scale::Log && !has_log {
                // The model sits this trial out, and falls a little behind its plain twin.
                let usual = if noise.freedom() > 0.0 { noise.variance(m) } else { 1.0 };
                repeats.iter_mut().for_each(|repeat| repeat.squares[m] = usual);
                likelihood[m] = likelihood[m - MODELS.len() / 2] - 1.0;
                continue;
            }
            let mut filter = Filter::new(model.drift);
            let (mut sides, mut widths) = ([Squares::default(); 2], 0.0);
            let mut blanks = repeats.iter_mut();
            for point in points {
                let surprise = filter.add(point.side, point.tick, model.scale.apply(point.score));
                if let Some(surprise) = surprise.filter(|_| counts(point))
                    && let Some(repeat) = blanks.next()
                {
                    repeat.squares[m] = surprise.error.powi(2) / surprise.variance;
                    sides[point.side as usize].count += 1.0;
                    sides[point.side as usize].sum += repeat.squares[m];
                    widths += (surprise.variance.sqrt() * model.scale.slope(point.score)).ln();
                }
            }
            let floor = (least_sd / model.scale.slope(score)).powi(2).clamp(LEAST_VARIANCE, 1e250);
            for story in stories(noise.freedom(), noise.variance(m), sides, floor) {
                let fitness = story.fitness - widths;
                likelihood[m] = log_add(likelihood[m], fitness);
                let Squares { count: freedom, sum } = story.squares;
                let (weight, sd) = (noise.trust(m).ln() + fitness, (sum / freedom).sqrt());
                views.push(View { model, filter, weight, sd, freedom });
            }
        }
        let total = views.iter().map(|view| view.weight).fold(f64::NEG_INFINITY, log_add);
        views.iter_mut().for_each(|view| view.weight = (view.weight - total).exp());
        views.retain(|view| view.weight > 1e-6);
        Fit { views, score, repeats, likelihood }
    }

    pub(super) fn knows_noise(&self) -> bool {
        !self.views.is_empty()
    }

    fn average(&self, of: impl Fn(&View) -> f64) -> f64 {
        self.views.iter().map(|view| view.weight * of(view)).sum()
    }

    /// The chance that the true gain, times `sign`, is not positive.
    pub(super) fn doubt(&self, sign: f64) -> f64 {
        self.average(|view| t_tail(sign * view.filter.gain() / view.error(), view.freedom))
    }

    /// The log odds of an effect of `sds` (signed) against none. When the smallest gain worth
    /// keeping, `least`, is larger, the effect grows towards it.
    pub(super) fn odds(&self, sds: f64, least: f64) -> f64 {
        self.average(|view| {
            let least = least / view.model.scale.slope(self.score.abs() + least) / view.sd;
            let effect = sds.signum() * least.clamp(sds.abs(), 2.0 * sds.abs());
            // Drift hides effects for longer, so it earns some slack.
            let slack = 0.2 * view.model.drift.sqrt() * effect.signum();
            let variance = view.filter.gain_variance();
            effect * (view.filter.gain() / view.sd + slack - effect / 2.0) / variance
        })
    }

    /// The side whose next run tells most about the gain.
    pub(super) fn best_side(&self) -> Side {
        let worth = |side| self.average(|view| view.filter.worth(side));
        // The parent's runs also serve later trials.
        if worth(Side::Parent) * 1.5 > worth(Side::Candidate) {
            Side::Parent
        } else {
            Side::Candidate
        }
    }

    pub(super) fn gain(&self) -> f64 {
        self.gain_plus(0.0)
    }

    /// The gain moved by this many standard errors.
    pub(super) fn gain_plus(&self, errors: f64) -> f64 {
        self.average(|view| {
            let shifted = |change| view.model.scale.shift(self.score, change);
            shifted(errors * view.error()) - shifted(-view.filter.gain())
        })
    }

    pub(super) fn interval(&self) -> (f64, f64) {
        let freedom = 1.0 / self.average(|view| 1.0 / view.freedom);
        // Stopping when the runs look good costs coverage, so 95% takes a nominal 97%.
        let width = t_width(0.97, freedom.max(1.0));
        (self.gain_plus(-width), self.gain_plus(width))
    }
}

/// Squared surprises: evidence on the variance of one run.
#[derive(Debug, Clone, Copy, Default)]
struct Squares {
    count: f64,
    sum: f64,
}

impl Squares {
    fn plus(self, other: Squares) -> Squares {
        Squares { count: self.count + other.count, sum: self.sum + other.sum }
    }

    /// The log of the normal likelihood with the variance integrated out, up to a constant.
    fn mass(self) -> f64 {
        ln_gamma(self.count / 2.0) - self.count / 2.0 * self.sum.ln()
    }
}

/// One account of how the noise in this trial relates to the noise before it.
struct Story {
    /// What the variance rests on.
    squares: Squares,
    /// The log of its chance times the likelihood of the trial's repeats.
    fitness: f64,
}

/// Usually the noise is as it was. But the machine may have changed it, or the candidate may be
/// noisier than the parent, and then the past counts for little.
fn stories(
    freedom: f64,
    variance: f64,
    [candidate, parent]: [Squares; 2],
    floor: f64,
) -> Vec<Story> {
    let floored = |all: Squares| Squares { sum: all.sum.max(all.count * floor), ..all };
    let both = candidate.plus(parent);
    if freedom == 0.0 {
        let story = |squares: Squares| Story { squares, fitness: squares.mass() };
        return (both.count > 0.0).then(|| story(floored(both))).into_iter().collect();
    }
    let tell = |chance: f64, count: f64, new: Squares| {
        let past = floored(Squares { count, sum: count * variance });
        let squares = floored(past.plus(new));
        Story { squares, fitness: chance.ln() + squares.mass() - past.mass() }
    };
    let mut stories = vec![tell(1.0, freedom, both)];
    if both.count > 0.0 {
        stories.push(tell(0.025, 1.0, both));
    }
    if candidate.count > 0.0 {
        let mut noisier = tell(0.015, 0.3, candidate);
        noisier.fitness += tell(1.0, freedom, parent).fitness;
        noisier.squares.sum = noisier.squares.sum.max(noisier.squares.count * variance);
        stories.push(noisier);
    }
    stories
}

/// An entry for each counted run that follows another of its side.
fn blank_repeats(points: &[Observation], counts: impl Fn(&Observation) -> bool) -> Vec<Repeat> {
    let mut previous = [None; 2];
    let repeat = |point: &Observation| {
        let before = previous[point.side as usize].replace(point.score)?;
        let step = (point.score - before).abs();
        counts(point).then(|| Repeat { squares: PerModel::default(), step })
    };
    points.iter().filter_map(repeat).collect()
}

/// Rounded values that happen to agree are no proof of less noise than half the rounding step.
fn least_sd(noise: &Noise, repeats: &[Repeat], points: &[Observation]) -> f64 {
    let Some(step) = rounding_step(noise.repeats().chain(repeats)) else { return 0.0 };
    let all: Vec<f64> = points.iter().map(|point| point.score).collect();
    smallest_gap(&all).map_or(step, |gap| gap.min(step)) / 2.0
}

fn log_add(a: f64, b: f64) -> f64 {
    let (low, high) = (a.min(b), a.max(b));
    if low == f64::NEG_INFINITY { high } else { high + (low - high).exp().ln_1p() }
}
