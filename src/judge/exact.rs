//! The test for an eval whose repeats have all agreed. They may have agreed by luck, and the level
//! may move, so a known value stands in for a run of the parent only beside a loser.

use super::stats::{all_equal, last_digit};
use super::{Costs, Gain, Judge, Outcome, Question, Side, Trial, TrialStep, Verdict};

/// The chance, at most, that a reading which flips between two values gives a climb a keep.
const DOUBT: f64 = 0.002;
/// Values this many units of their last digit apart may be neighbours on a coarse scale.
const FEW_STEPS: f64 = 5.0;

/// How far the eval has shown that it repeats.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Agreement {
    /// Runs that gave the value known for their version, since the level last moved.
    repeats: usize,
    has_shifted: bool,
}

impl Judge {
    /// Whether the eval is still exact, counting this trial's runs. A parent that repeats a
    /// new value has moved with the machine or the data, which is not noise.
    pub(super) fn stays_exact(&self, trial: &Trial) -> bool {
        let repeats = |side| all_equal(&trial.values(side));
        self.is_exact() && repeats(Side::Parent) && repeats(Side::Candidate)
    }

    fn has_shifted(&self, trial: &Trial, place: &str) -> bool {
        let known = self.memory.exact_value(trial.parent, place);
        known.zip(trial.values(Side::Parent).first()).is_some_and(|(then, now)| then != *now)
    }

    /// One run at a new value may be a shift or noise.
    pub(super) fn is_shift_in_doubt(&self, trial: &Trial, place: &str) -> bool {
        self.has_shifted(trial, place) && trial.values(Side::Parent).len() == 1
    }

    pub(super) fn next_exact(&self, trial: &Trial, place: &str, costs: &Costs) -> TrialStep {
        let (candidate, fresh) = (trial.values(Side::Candidate), trial.values(Side::Parent));
        let known = self.memory.exact_value(trial.parent, place);
        let Some(parent) = fresh.first().copied().or(known) else {
            return TrialStep::Run(Side::Parent);
        };
        let is_unrepeated = !self.repeated && fresh.len() + usize::from(known.is_some()) < 2;
        if is_unrepeated || self.is_shift_in_doubt(trial, place) {
            return TrialStep::Run(Side::Parent);
        }
        let verdict = self.exact_verdict(trial, parent, candidate[0]);
        let needs_proof = verdict.outcome
            == match self.rules.question {
                Question::Better => Outcome::Better,
                Question::NotWorse => Outcome::Worse,
            };
        if fresh.is_empty() && (needs_proof || self.losers.len() + 1 >= costs.losers_to_check()) {
            return TrialStep::Run(Side::Parent);
        }
        if !needs_proof || self.is_proven(trial, place, &verdict, costs) {
            return TrialStep::Decided(verdict);
        }
        // In turn, since a reading may stay at one value for a while.
        match self.rules.most_runs {
            Some(most) if candidate.len() >= most as usize => TrialStep::Decided(verdict),
            _ if fresh.len() < candidate.len() => TrialStep::Run(Side::Parent),
            _ => TrialStep::Run(Side::Candidate),
        }
    }

    fn is_proven(&self, trial: &Trial, place: &str, verdict: &Verdict, costs: &Costs) -> bool {
        let has_shifted = self.has_shifted(trial, place);
        if trial.is_rematch && !has_shifted {
            return true;
        }
        let may_flip = has_shifted
            || self.agreement.has_shifted
            || are_neighbours(verdict.parent, verdict.value);
        let earlier = if has_shifted { 0 } else { self.agreement.repeats };
        let others = earlier + trial.values(Side::Parent).len();
        let repeats = trial.values(Side::Candidate).len() - 1;
        repeats > 0 && (!(may_flip || costs.is_cheap()) || luck(repeats, others) < DOUBT)
    }

    fn exact_verdict(&self, trial: &Trial, parent: f64, value: f64) -> Verdict {
        let gain = self.rules.direction.gain(parent, value).clamp(f64::MIN, f64::MAX);
        // 0.3 - 0.2 falls just short of 0.1 in binary.
        let least = self.least_gain(parent) * (1.0 - 1e-9);
        let outcome = match gain {
            0.0 => Outcome::Tie,
            ..0.0 => Outcome::Worse,
            _ if gain < least => Outcome::TooSmall,
            _ => Outcome::Better,
        };
        let runs = trial.runs.len() as u32;
        Verdict { outcome, value, parent, gain: Gain::exact(gain), runs }
    }

    pub(super) fn learn_exact(&mut self, trial: &Trial, place: &str, kept: bool) {
        if self.has_shifted(trial, place) {
            self.memory.mark_stale();
            self.agreement = Agreement { repeats: 0, has_shifted: true };
        }
        let tick = self.memory.next_tick(place) - 1;
        for (side, version) in [(Side::Parent, trial.parent), (Side::Candidate, trial.candidate)] {
            let runs: Vec<_> = trial.values(side).into_iter().map(|v| (tick, v, None)).collect();
            let Some(&(_, value, _)) = runs.first() else { continue };
            self.memory.join_places(version, place, value);
            let is_known = self.memory.exact_value(version, place).is_some();
            self.agreement.repeats += runs.len() - usize::from(!is_known);
            self.repeated |= self.agreement.repeats > 0;
            if kept || side == Side::Parent {
                self.memory.record(version, place, &runs, false);
            }
        }
    }
}

/// The chance that a reading which flips between two values gives one of them `repeats` times and
/// the other `others` times, at the rate of flipping that makes this likeliest.
fn luck(repeats: usize, others: usize) -> f64 {
    let rate = repeats as f64 / (repeats + others) as f64;
    rate.powf(repeats as f64) * (1.0 - rate).powf(others as f64)
}

/// Whether rounding, or the ticks of a clock, could give these two values for one true value.
fn are_neighbours(one: f64, other: f64) -> bool {
    let gap = (one - other).abs();
    let ticks = one.abs() / gap;
    let is_one_tick = (ticks - ticks.round()).abs() < 1e-9 * ticks;
    is_one_tick || gap <= FEW_STEPS * last_digit(one).min(last_digit(other))
}
