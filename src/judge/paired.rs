//! The sequential test for an eval whose noise comes mostly from its seed.
//!
//! A candidate is screened on seeds that the parent has run, at one run for each difference. The
//! search may have been fitted to those, so a keep also takes a pair of runs on a new seed.

use statrs::function::erf::erfc;

use super::effort::Effort;
use super::filter::{Observation, scores};
use super::noisy::LONGEST_ABSENCE;
use super::sharing::Scatter;
use super::stats::{lattice_step, mean};
use super::{Costs, Gain, Judge, Outcome, Side, Trial, TrialStep, Verdict};

/// Once the chance of luck is this low, the new seed's pair is likely to complete the proof.
const PROMISING: f64 = 0.02;
/// Smaller gains take more looks, and each look is another chance for luck.
const STRICTER: f64 = 0.5;
const UNSHARED_WEIGHT: f64 = 8.0;
/// The parent's runs that its level is taken from.
const RECENT: usize = 12;

/// The gain if the candidate leaves this much of the noise unshared.
struct Estimate {
    chance: f64,
    gain: f64,
    error: f64,
    own_sd: f64,
    is_unshared: bool,
}

impl Estimate {
    fn chance_below(&self, gain: f64) -> f64 {
        0.5 * erfc((self.gain - gain) / self.error / std::f64::consts::SQRT_2)
    }
}

/// The runs of a trial that share a seed.
pub(super) struct Pairs {
    /// The parent's score and the candidate's.
    all: Vec<(f64, f64)>,
    /// The gains on seeds that no earlier trial has used.
    new: Vec<f64>,
    /// The parent's recent scores.
    parent: Vec<f64>,
    floor: f64,
}

impl Pairs {
    pub(super) fn of(judge: &Judge, trial: &Trial, points: &[Observation]) -> Option<Pairs> {
        let (mut all, mut new) = (Vec::new(), Vec::new());
        for own in points.iter().filter(|point| point.side == Side::Candidate) {
            let is_twin =
                |point: &&Observation| point.side == Side::Parent && point.seed == own.seed;
            let Some((twin, seed)) = points.iter().rfind(is_twin).zip(own.seed) else { continue };
            all.push((twin.score, own.score));
            let is_new = judge.memory.places_with_seed(trial.parent, seed) == 0;
            new.extend(is_new.then_some(own.score - twin.score));
        }
        let mut parent = scores(points, Side::Parent);
        parent.drain(..parent.len().saturating_sub(RECENT.max(all.len())));
        let printed = || points.iter().map(|point| judge.value(point.score)).collect::<Vec<_>>();
        let floor = || judge.score(lattice_step(&printed())).abs() / 2.0;
        (!all.is_empty()).then(|| Pairs { floor: floor(), all, new, parent })
    }

    /// None from one pair, which has no spread.
    pub(super) fn scatter(&self) -> Option<Scatter> {
        (self.all.len() > 1).then(|| Scatter::of(&self.all, self.floor))
    }
}

pub(super) struct PairedFit {
    pairs: Pairs,
    estimates: Vec<Estimate>,
    /// Of the parent, as its row has it.
    level: f64,
}

impl PairedFit {
    /// None where pairing does not pay, or no seed has been run by both sides.
    pub(super) fn new(judge: &Judge, trial: &Trial, points: &[Observation]) -> Option<PairedFit> {
        let pairs = judge.pairs_runs().then(|| Pairs::of(judge, trial, points))??;
        let (parents, candidates): (Vec<f64>, Vec<f64>) = pairs.all.iter().copied().unzip();
        let (usual, known) = (mean(&pairs.parent), pairs.parent.len() as f64);
        let sd = judge.noise.steady_sd(usual);
        let sizes = judge.sharing.given(&Scatter::of(&pairs.all, pairs.floor), sd)?;
        // What is not shared is held against all of the parent's runs, as it is without seeds.
        let estimates = sizes.into_iter().map(|(left, chance)| Estimate {
            chance,
            gain: mean(&candidates) - usual - left.shared * (mean(&parents) - usual),
            error: sd
                * (left.sd.powi(2) / parents.len() as f64 + (1.0 - left.shared).powi(2) / known)
                    .sqrt(),
            is_unshared: left.shared < 0.5,
            own_sd: sd * left.own_sd(),
        });
        // Rows are compared with each other, so the parent keeps its figure while its runs allow.
        let slack = 2.0 * sd / known.sqrt();
        let level = match judge.shown {
            Some((version, shown)) if version == trial.parent => {
                shown.clamp(usual - slack, usual + slack)
            }
            _ => usual,
        };
        Some(PairedFit { estimates: estimates.collect(), pairs, level })
    }

    fn average(&self, of: impl Fn(&Estimate) -> f64) -> f64 {
        self.estimates.iter().map(|estimate| estimate.chance * of(estimate)).sum()
    }

    fn gain(&self) -> f64 {
        if self.is_tie() { 0.0 } else { self.average(|estimate| estimate.gain) }
    }

    fn is_tie(&self) -> bool {
        self.pairs.all.iter().all(|(parent, candidate)| parent == candidate)
    }

    /// A first gain far smaller than the usual noise of a pair shows that this change has little.
    fn is_too_close_for_luck(&self) -> bool {
        let [(parent, candidate)] = self.pairs.all[..] else { return false };
        parent < candidate && candidate - parent < 0.02 * self.average(|at| at.error)
    }

    /// The candidate's score on an average seed.
    pub(super) fn score(&self) -> f64 {
        self.level + self.gain()
    }

    fn chance_below(&self, gain: f64) -> f64 {
        self.average(|at| at.chance_below(gain))
    }

    /// The chance of luck. The changes that share nothing may be the very ones that do nothing, as
    /// an unused layer is, so their part of it counts for more.
    fn doubt(&self) -> f64 {
        self.average(|at| at.chance_below(0.0) * if at.is_unshared { UNSHARED_WEIGHT } else { 1.0 })
    }

    /// The log odds of a gain of `sds` of a run's own noise against none, as in `Fit::odds`.
    fn odds(&self, sds: f64, least: f64) -> f64 {
        let of_gain = self.average(|at| {
            let effect = least.clamp(sds * at.own_sd, 2.0 * sds * at.own_sd);
            1.0 / (1.0 + (effect * (effect / 2.0 - at.gain) / at.error.powi(2)).exp())
        });
        (of_gain / (1.0 - of_gain).max(0.0)).ln()
    }

    /// Stopping when the runs look good costs coverage, so 95% takes a nominal 97%.
    fn interval(&self) -> (f64, f64) {
        let reach = |at: &Estimate| (at.gain - self.gain()).abs() + 3.0 * at.error;
        let (gain, reach) = (self.gain(), self.estimates.iter().map(reach).fold(0.0, f64::max));
        let end = |chance: f64| {
            let (mut low, mut high) = (gain - reach, gain + reach);
            for _ in 0..16 {
                let middle = low.midpoint(high);
                *(if self.chance_below(middle) < chance { &mut low } else { &mut high }) = middle;
            }
            low.midpoint(high)
        };
        (end(0.015).min(gain), end(0.985).max(gain))
    }
}

pub(super) fn next_paired(
    judge: &Judge,
    trial: &Trial,
    place: &str,
    costs: &Costs,
) -> Option<TrialStep> {
    let effort = judge.effort(costs);
    let runs = |side| trial.values(side).len() as u32;
    let run = |side| (runs(side) < effort.most_runs).then_some(TrialStep::Run(side));
    let twin = [Side::Parent, Side::Candidate]
        .into_iter()
        .find(|side| judge.owed_seed(trial, *side).is_some());
    let points = judge.points(trial, place);
    let Some(fit) = PairedFit::new(judge, trial, &points) else {
        return twin.filter(|_| judge.pairs_runs()).and_then(run);
    };
    let least = judge.score(judge.least_gain(judge.value(fit.level))).abs();
    let Effort { sought, patience, most_runs, .. } = effort;
    let (gain, doubt, Pairs { all, new, .. }) = (fit.gain(), fit.doubt(), &fit.pairs);

    // Old seeds may sharpen an effect but must not be the source of it.
    let fewest_new = (1 + u32::from(effort.generous)).min(most_runs) as usize;
    let holds_on_new = new.len() >= fewest_new && mean(new) > gain / 2.0;
    let is_repeated = all.len() > fewest_new || all.len() >= most_runs as usize;
    let proven = holds_on_new && is_repeated && doubt < effort.doubt * STRICTER;
    let is_last = runs(Side::Candidate) as usize + fewest_new >= most_runs as usize;
    let another_pair = || {
        let needs_new = !holds_on_new && (doubt < PROMISING || is_last);
        let has_old = !needs_new && judge.unused_seed(trial).is_some();
        let opener = twin.unwrap_or(if has_old { Side::Candidate } else { Side::Parent });
        run(Side::Candidate).and(run(opener))
    };
    let wanted = if proven {
        let is_near_least = least > 0.0 && (0.07..0.93).contains(&fit.chance_below(least));
        (is_near_least && 2 * runs(Side::Candidate) < most_runs).then(another_pair).flatten()
    } else if fit.is_too_close_for_luck() || (!fit.is_tie() && fit.odds(sought, least) >= -patience)
    {
        another_pair()
    } else {
        // A machine that has slowed down would make losers of all candidates for good.
        let last_run = points.iter().rfind(|point| point.side == Side::Parent)?.tick;
        let is_absent = points[points.len() - 1].tick - last_run > LONGEST_ABSENCE;
        let ends_streak =
            judge.losers.len() >= costs.losers_to_check() && judge.is_clear_loser(trial, place);
        run(Side::Parent).filter(|_| runs(Side::Parent) == 0 && (is_absent || ends_streak))
    };
    Some(wanted.unwrap_or_else(|| {
        let (low, high) = fit.interval();
        let outcome = match proven {
            true if gain >= least => Outcome::Better,
            true => Outcome::TooSmall,
            false if fit.is_tie() => Outcome::Tie,
            false if high < 0.0 => Outcome::Worse,
            false if low > 0.0 && high < least => Outcome::TooSmall,
            false => Outcome::TooClose,
        };
        TrialStep::Decided(Verdict {
            outcome,
            value: judge.value(fit.score()),
            parent: judge.value(fit.level),
            gain: Gain { estimate: judge.size(gain), low: judge.size(low), high: judge.size(high) },
            runs: trial.runs.len() as u32,
        })
    }))
}
