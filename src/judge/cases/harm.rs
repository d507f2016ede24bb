//! How much worse one case is in one set of runs than in another, and how sure that is.

use crate::journal::Direction;
use crate::judge::compare::trim;
use crate::judge::stats::{all_equal, sd, t_tail};

/// Older runs count for no more than this many degrees of freedom: noise changes with the code.
const LONGEST_MEMORY: f64 = 24.0;

/// Turns a case's values into costs: higher is worse, and a difference is a share of the value.
#[derive(Debug, Clone, Copy)]
pub(super) struct Scale {
    direction: Direction,
    /// The largest size, for a case that reaches zero and so has no logarithm.
    size: Option<f64>,
}

impl Scale {
    pub(super) fn of<'a>(
        direction: Direction,
        values: impl Iterator<Item = &'a f64> + Clone,
    ) -> Scale {
        let size = values.clone().fold(f64::MIN_POSITIVE, |size, value| size.max(value.abs()));
        Scale { direction, size: values.into_iter().any(|value| *value <= 0.0).then_some(size) }
    }

    pub(super) fn cost(self, value: f64) -> f64 {
        self.direction.gain(self.size.map_or(value.ln(), |size| value / size), 0.0)
    }

    pub(super) fn costs(self, values: &[f64]) -> Vec<f64> {
        values.iter().map(|value| self.cost(*value)).collect()
    }

    /// The value that costs `more` than this one.
    pub(super) fn shifted(self, value: f64, more: f64) -> f64 {
        let shift = self.direction.gain(more, 0.0);
        self.size.map_or(value * shift.exp(), |size| value + shift * size)
    }
}

/// The mean without the highest and the lowest fifth.
pub(super) fn level(values: &[f64]) -> f64 {
    trim(values, values.len() / 5).0
}

/// The variance that one run adds to a [`level`].
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Spread {
    squares: f64,
    freedom: f64,
}

impl Spread {
    /// With these runs of one version, by Yuen's estimate.
    #[must_use]
    pub(super) fn and(self, costs: &[f64]) -> Spread {
        if costs.len() < 2 {
            return self;
        }
        // Under coarse rounding, trimming can remove every sign of the noise.
        let cut = Some(costs.len() / 5).filter(|cut| !all_equal(&trim(costs, *cut).1)).unwrap_or(0);
        let (all, left) = (costs.len() as f64, (costs.len() - 2 * cut) as f64);
        let squares = sd(&trim(costs, cut).1).powi(2) * (all - 1.0) * all / left;
        Spread { squares: self.squares + squares, freedom: self.freedom + left - 1.0 }
    }

    #[must_use]
    pub(super) fn faded(self) -> Spread {
        let share = (LONGEST_MEMORY / self.freedom).min(1.0);
        Spread { squares: self.squares * share, freedom: self.freedom * share }
    }

    pub(super) fn is_zero(self) -> bool {
        self.squares == 0.0
    }

    fn variance(self) -> Option<f64> {
        (self.freedom > 0.0).then(|| self.squares / self.freedom)
    }
}

/// A difference of costs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Harm {
    pub estimate: f64,
    pub error: f64,
    pub freedom: f64,
}

impl Harm {
    pub(super) const NONE: Harm = Harm { estimate: 0.0, error: 0.0, freedom: LONGEST_MEMORY };

    /// Both sides have run. `known` is from earlier runs of the case.
    pub(super) fn between(rival: &[f64], candidate: &[f64], known: Spread) -> Harm {
        let own = Spread::default().and(rival).and(candidate);
        let pooled = known.and(rival).and(candidate);
        // A quiet past must not vouch for runs with an outlier among them.
        let variance = pooled.variance().unwrap_or(f64::INFINITY);
        let variance = variance.max(own.variance().unwrap_or(0.0) / 2.0);
        Harm {
            estimate: level(candidate) - level(rival),
            error: (variance / rival.len() as f64 + variance / candidate.len() as f64).sqrt(),
            freedom: pooled.freedom.max(1.0),
        }
    }

    /// This harm on top of one that other runs showed.
    #[must_use]
    pub(super) fn after(self, earlier: Harm) -> Harm {
        let error = self.error.hypot(earlier.error);
        Harm { estimate: self.estimate + earlier.estimate, error, ..self }
    }

    /// The chance that luck alone puts the estimate this far above `bound`.
    pub(super) fn doubt_above(self, bound: f64) -> f64 {
        match (self.estimate - bound) / self.error {
            errors if errors.is_finite() => t_tail(errors, self.freedom),
            _ => f64::from(self.estimate <= bound),
        }
    }
}
