//! A Gaussian process that predicts a setting's score from the settings tried.
//!
//! Two settings are alike by a product with a factor per knob, `1 - weight * distance`. Small
//! weights make the knobs add up, and large ones make them interact; the fit finds which. A
//! rugged model is not fitted: it takes every knob to interact, and any step to matter.

use statrs::function::erf::erfc;

use super::Knob;

/// A setting's position along each knob, from 0 to 1.
pub(super) type Place = Vec<f64>;

pub(super) struct Scored {
    pub place: Place,
    /// Standardised.
    pub score: f64,
    pub same_code: bool,
}

/// The variance added to a score that was measured on other code.
const STALE_NOISE: f64 = 0.3;
/// Keeps the matrix invertible where scores have no noise.
const LEAST_NOISE: f64 = 1e-4;
const FIT_ROUNDS: usize = 10;

// Normal priors, as mean and standard deviation, on the logarithm or log-odds of each.
const SIGNAL: (f64, f64) = (0.7, 1.0);
const NOISE: (f64, f64) = (-4.0, 2.0);
const WEIGHT: (f64, f64) = (0.0, 1.5);
const REACH: (f64, f64) = (-1.0, 1.0);

// What a rugged model assumes: the log-odds of each weight, and the roughness.
const RUGGED_WEIGHT: f64 = 2.0;
const ROUGHNESS: f64 = 0.6;

struct Axis {
    ordered: bool,
    weight: f64,
    /// The squared distance at which half of the weight applies.
    reach: f64,
    /// The distance of the smallest step. The fit takes it to be 0.
    roughness: f64,
}

impl Axis {
    fn distance(&self, a: f64, b: f64) -> f64 {
        let square = (a - b) * (a - b);
        match self.ordered && a != b {
            true => self.roughness + (1.0 - self.roughness) * square / (square + self.reach),
            false => f64::from(a != b),
        }
    }
}

pub(super) struct Model {
    signal: f64,
    noise: f64,
    axes: Vec<Axis>,
    places: Vec<Place>,
    /// The rows of the covariance's Cholesky factor, and the scores solved against it.
    factor: Vec<Vec<f64>>,
    solved: Vec<f64>,
}

impl Model {
    /// Finds the most probable parameters by steps along the signs of the gradient.
    pub(super) fn fit(samples: &[Scored], knobs: &[Knob]) -> Model {
        let priors = priors(knobs.len(), WEIGHT.0);
        let mut parameters: Vec<_> = priors.iter().map(|prior| prior.0).collect();
        let mut steps = vec![0.0f64; priors.len()];
        for _ in 0..FIT_ROUNDS {
            let gradient = Model::new(samples, knobs, &parameters, 0.0).gradient();
            for (index, &(mean, deviation)) in priors.iter().enumerate() {
                let slope = gradient[index] - (parameters[index] - mean) / (deviation * deviation);
                steps[index] = match steps[index] {
                    0.0 => 0.3 * deviation * slope.signum(),
                    step if step * slope > 0.0 => step * 1.1,
                    step => step * -0.5,
                };
                parameters[index] += steps[index];
            }
        }
        Model::new(samples, knobs, &parameters, 0.0)
    }

    pub(super) fn rugged(samples: &[Scored], knobs: &[Knob]) -> Model {
        let means: Vec<_> =
            priors(knobs.len(), RUGGED_WEIGHT).iter().map(|prior| prior.0).collect();
        Model::new(samples, knobs, &means, ROUGHNESS)
    }

    fn new(samples: &[Scored], knobs: &[Knob], parameters: &[f64], roughness: f64) -> Model {
        let axis = |(pair, Knob { domain, .. }): (&[f64], &Knob)| Axis {
            ordered: domain.is_ordered(),
            roughness: if domain.is_continuous() { 0.0 } else { roughness },
            weight: 1.0 / (1.0 + (-pair[0]).exp()),
            reach: pair[1].exp(),
        };
        let mut model = Model {
            signal: parameters[0].exp(),
            noise: parameters[1].exp(),
            axes: parameters[2..].chunks(2).zip(knobs).map(axis).collect(),
            places: Vec::new(),
            factor: Vec::new(),
            solved: Vec::new(),
        };
        for sample in samples {
            let stale = if sample.same_code { 0.0 } else { STALE_NOISE };
            model.add(&sample.place, Some(sample.score), stale);
        }
        model
    }

    /// Takes a pending setting to score as predicted, which makes its neighbours less of a lead.
    pub(super) fn expect(&mut self, place: &[f64]) {
        self.add(place, None, 0.0);
    }

    fn add(&mut self, place: &[f64], score: Option<f64>, extra_noise: f64) {
        let mut row = self.solve(place);
        let variance = (self.signal - dot(&row, &row)).max(0.0);
        let deviation = (variance + self.noise + LEAST_NOISE + extra_noise).sqrt();
        self.solved.push(score.map_or(0.0, |score| (score - dot(&row, &self.solved)) / deviation));
        row.push(deviation);
        self.factor.push(row);
        self.places.push(place.to_vec());
    }

    pub(super) fn mean(&self, place: &[f64]) -> f64 {
        dot(&self.solve(place), &self.solved)
    }

    /// The expected amount by which `place` beats `best`.
    pub(super) fn expected_gain(&self, place: &[f64], best: f64) -> f64 {
        let row = self.solve(place);
        let deviation = (self.signal - dot(&row, &row)).max(1e-12).sqrt();
        let z = (dot(&row, &self.solved) - best) / deviation;
        let density = (-0.5 * z * z).exp() / std::f64::consts::TAU.sqrt();
        deviation * (z * 0.5 * erfc(-z / std::f64::consts::SQRT_2) + density)
    }

    fn covariance(&self, a: &[f64], b: &[f64]) -> f64 {
        let mut product = self.signal;
        for (index, axis) in self.axes.iter().enumerate() {
            product *= 1.0 - axis.weight * axis.distance(a[index], b[index]);
        }
        product
    }

    fn solve(&self, place: &[f64]) -> Vec<f64> {
        self.substitute(|index| self.covariance(place, &self.places[index]))
    }

    fn substitute(&self, right_side: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut solution = Vec::with_capacity(self.factor.len() + 1);
        for (index, row) in self.factor.iter().enumerate() {
            solution.push((right_side(index) - dot(&solution, row)) / row[index]);
        }
        solution
    }

    /// The gradient of the log likelihood, in the order of the parameters.
    fn gradient(&self) -> Vec<f64> {
        let unit = |one| self.substitute(|index| f64::from(index == one));
        let inverse: Vec<_> = (0..self.places.len()).map(unit).collect();
        let pulls: Vec<_> = inverse.iter().map(|column| dot(column, &self.solved)).collect();
        let mut gradient = vec![0.0; 2 + 2 * self.axes.len()];
        for (i, a) in self.places.iter().enumerate() {
            let surprise = |j: usize| pulls[i] * pulls[j] - dot(&inverse[i][i..], &inverse[j][i..]);
            gradient[0] += 0.5 * surprise(i) * self.signal;
            gradient[1] += 0.5 * surprise(i) * self.noise;
            for (j, b) in self.places[..i].iter().enumerate() {
                let share = surprise(j) * self.covariance(a, b);
                gradient[0] += share;
                for (index, axis) in self.axes.iter().enumerate() {
                    let distance = axis.distance(a[index], b[index]);
                    let part = share * axis.weight * distance / (1.0 - axis.weight * distance);
                    gradient[2 + 2 * index] -= part * (1.0 - axis.weight);
                    gradient[3 + 2 * index] += part * (1.0 - distance);
                }
            }
        }
        gradient
    }
}

/// The more knobs there are, the less each is expected to matter.
fn priors(knobs: usize, weight: f64) -> Vec<(f64, f64)> {
    let weight = (weight - (knobs as f64 / 4.0).ln(), WEIGHT.1);
    [SIGNAL, NOISE].into_iter().chain((0..knobs).flat_map(|_| [weight, REACH])).collect()
}

/// Over the length of `a`. An index loop, because iterators are slow in a debug build.
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let (mut sum, mut index) = (0.0, a.len());
    while index > 0 {
        index -= 1;
        sum += a[index] * b[index];
    }
    sum
}
