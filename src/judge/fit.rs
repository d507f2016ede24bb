//! The runs of one trial weighed under every noise model.

use statrs::function::gamma::ln_gamma;

use super::Side;
use super::effort::tune;
use super::filter::{Filter, Point, scores};
use super::noise::{MODELS, Noise, PerModel, Repeat, Scale};
use super::stats::{all_equal, mean, smallest_gap, t_95, t_tail};

/// Keeps divisions finite when every repeat has agreed.
const LEAST_VARIANCE: f64 = 1e-30;

/// The gain as one model sees it, on that model's scale.
#[derive(Debug, Clone, Copy)]
struct View {
    scale: Scale,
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
pub struct Fit {
    /// Empty until some version has run twice.
    views: Vec<View>,
    /// The candidate's mean score, or else the incumbent's.
    pub score: f64,
    pub repeats: Vec<Repeat>,
    /// The log-likelihood of the repeats.
    pub likelihood: PerModel,
}

impl Fit {
    pub fn new(noise: &Noise, points: &[Point]) -> Fit {
        let sides = [scores(points, Side::Candidate), scores(points, Side::Incumbent)];
        let score = mean(if sides[0].is_empty() { &sides[1] } else { &sides[0] });
        // A steady incumbent says nothing about the noise of an unsteady candidate.
        let muted = all_equal(&sides[1]) && !all_equal(&sides[0]);
        let counts = |point: &Point| point.fresh && !(muted && point.side == Side::Incumbent);
        let mut repeats = repeats(points, counts);
        let count = repeats.len() as f64;
        let least_sd = least_sd(noise, &repeats, points);
        let has_log = points.iter().all(|point| point.score * score.signum() > 0.0);
        let logs: Vec<f64> = points.iter().map(|point| Scale::Log.apply(point.score)).collect();
        let pasts = pasts(noise.freedom(), count);

        let mut views = Vec::with_capacity(pasts.len() * MODELS.len());
        let mut likelihood = [f64::NEG_INFINITY; MODELS.len()];
        for (m, model) in MODELS.iter().enumerate() {
            if model.scale == Scale::Log && !has_log {
                repeats
                    .iter_mut()
                    .for_each(|repeat| repeat.squares[m] = noise.variance(m).max(1.0));
                continue;
            }
            let mut filter = Filter::new(model.drift);
            let (mut squares, mut widths, mut slots) = (0.0, 0.0, repeats.iter_mut());
            for (point, log) in points.iter().zip(&logs) {
                let value = if model.scale == Scale::Log { *log } else { point.score };
                if let Some(surprise) = filter.add(point.side, point.tick, value)
                    && counts(point)
                    && let Some(repeat) = slots.next()
                {
                    repeat.squares[m] = surprise.error.powi(2) / surprise.variance;
                    squares += repeat.squares[m];
                    widths += (surprise.variance.sqrt() * model.scale.slope(point.score)).ln();
                }
            }
            let slope = model.scale.slope(score);
            let floor = (least_sd / slope).powi(2).max(LEAST_VARIANCE);
            for past in &pasts {
                let before = past.freedom * noise.variance(m).max(floor);
                let freedom = past.freedom + count;
                let after = (before + squares).max(freedom * floor);
                let prior = if before > 0.0 { past.freedom / 2.0 * before.ln() } else { 0.0 };
                let fitness = past.constant + prior - freedom / 2.0 * after.ln() - widths;
                likelihood[m] = log_add(likelihood[m], fitness);
                let (weight, sd) = (noise.trust(m).ln() + fitness, (after / freedom).sqrt());
                views.push(View { scale: model.scale, filter, weight, sd, freedom });
            }
        }
        let total = views.iter().map(|view| view.weight).fold(f64::NEG_INFINITY, log_add);
        views.iter_mut().for_each(|view| view.weight = (view.weight - total).exp());
        views.retain(|view| view.weight > 1e-6);
        Fit { views, score, repeats, likelihood }
    }

    pub fn knows_noise(&self) -> bool {
        !self.views.is_empty()
    }

    fn average(&self, of: impl Fn(&View) -> f64) -> f64 {
        self.views.iter().map(|view| view.weight * of(view)).sum()
    }

    /// The chance that the true gain, times `sign`, is not positive.
    pub fn doubt(&self, sign: f64) -> f64 {
        self.average(|view| t_tail(sign * view.filter.gain() / view.error(), view.freedom))
    }

    /// The log odds of an effect of `sds` (signed), or of `least` if that is more, against none.
    pub fn odds(&self, sds: f64, least: f64) -> f64 {
        self.average(|view| {
            let least = least / view.scale.slope(self.score.abs() + least) / view.sd;
            let effect = sds.signum() * sds.abs().max(least.min(2.0 * sds.abs()));
            // While the sd is itself a guess, a gain must not be dropped for looking small by it.
            let variance = view.filter.gain_variance() * (1.0 + tune("DF", 2.0) / view.freedom);
            effect * (view.filter.gain() / view.sd - effect / 2.0) / variance
        })
    }

    /// The side whose next run tells most about the gain.
    pub fn best_side(&self) -> Side {
        let worth = |side| self.average(|view| view.filter.worth(side));
        // The incumbent's runs also serve later trials.
        if worth(Side::Incumbent) * tune("IB", 1.3) > worth(Side::Candidate) {
            Side::Incumbent
        } else {
            Side::Candidate
        }
    }

    pub fn gain(&self) -> f64 {
        self.bound(|_| 0.0)
    }

    /// The gain moved by this many standard errors.
    pub fn gain_plus(&self, errors: f64) -> f64 {
        self.bound(|_| errors)
    }

    pub fn interval(&self) -> (f64, f64) {
        let width = t_95(1.0 / self.average(|view| 1.0 / view.freedom));
        (self.gain_plus(-width), self.gain_plus(width))
    }

    fn bound(&self, errors: impl Fn(&View) -> f64) -> f64 {
        self.average(|view| {
            let incumbent = view.scale.shift(self.score, -view.filter.gain());
            view.scale.shift(self.score, errors(view) * view.error()) - incumbent
        })
    }
}

/// One belief about how far the past noise holds for this trial.
struct Past {
    freedom: f64,
    /// The part of the log-likelihood that is the same for all models.
    constant: f64,
}

/// Usually the noise is as it was. Now and then the candidate or the machine has changed it, and
/// the past is worth only one repeat.
fn pasts(freedom: f64, repeats: f64) -> Vec<Past> {
    if freedom == 0.0 {
        return if repeats == 0.0 { vec![] } else { vec![Past { freedom, constant: 0.0 }] };
    }
    let past = |freedom: f64, chance: f64| {
        let constant = chance.ln() + ln_gamma((freedom + repeats) / 2.0) - ln_gamma(freedom / 2.0);
        Past { freedom, constant }
    };
    let changed = tune("CH", 0.05);
    vec![past(freedom, 1.0 - changed), past(1.0, changed)]
}

/// A blank entry for each counted run that follows another of its side.
fn repeats(points: &[Point], counts: impl Fn(&Point) -> bool) -> Vec<Repeat> {
    let mut previous = [None; 2];
    let repeat = |point: &Point| {
        let before = previous[point.side as usize].replace(point.score)?;
        let step = (point.score - before).abs();
        counts(point).then(|| Repeat { squares: PerModel::default(), step })
    };
    points.iter().filter_map(repeat).collect()
}

/// Rounded values that happen to agree are no proof of less noise than half the rounding step.
fn least_sd(noise: &Noise, repeats: &[Repeat], points: &[Point]) -> f64 {
    let steps = || repeats.iter().map(|repeat| repeat.step);
    let here = steps().filter(|step| *step > 0.0).reduce(f64::min);
    let here = here.filter(|_| steps().any(|step| step == 0.0));
    let Some(step) = noise.rounding().or(here) else { return 0.0 };
    let all: Vec<f64> = points.iter().map(|point| point.score).collect();
    smallest_gap(&all).map_or(step, |gap| gap.min(step)) / 2.0
}

fn log_add(a: f64, b: f64) -> f64 {
    let (low, high) = (a.min(b), a.max(b));
    if low == f64::NEG_INFINITY { high } else { high + (low - high).exp().ln_1p() }
}
