//! After each run, a verdict or the side to run next. Exact evals are settled here.

use super::noisy::next_noisy;
use super::{Costs, Gain, Judge, Outcome, Question, Side, Step, Trial, Verdict};
use crate::plan::MinGain;

impl Judge {
    pub fn next(&self, trial: &Trial, costs: &Costs) -> Step {
        let Some(place) = trial.place().filter(|_| !trial.values(Side::Candidate).is_empty())
        else {
            return Step::Run(Side::Candidate);
        };
        if self.stays_exact(trial, place) {
            self.next_exact(trial, place)
        } else {
            next_noisy(self, trial, place, self.effort(costs))
        }
    }

    fn next_exact(&self, trial: &Trial, place: &str) -> Step {
        let (candidate, mut known) = (trial.values(Side::Candidate), trial.values(Side::Incumbent));
        known.extend(self.memory.exact_value(trial.incumbent, place));
        if known.len() < if self.repeated { 1 } else { 2 } {
            return Step::Run(Side::Incumbent);
        }
        let verdict = self.exact_verdict(trial, known[0], candidate[0]);
        let needs_proof = match self.rules.question {
            Question::Better => Outcome::Better,
            Question::NotWorse => Outcome::Worse,
        };
        let may_repeat = self.rules.most_runs.is_none_or(|most| most > 1);
        if verdict.outcome == needs_proof && candidate.len() < 2 && may_repeat {
            return Step::Run(Side::Candidate);
        }
        Step::Decided(verdict)
    }

    fn exact_verdict(&self, trial: &Trial, incumbent: f64, value: f64) -> Verdict {
        let gain = self.rules.direction.gain(incumbent, value).clamp(f64::MIN, f64::MAX);
        // 0.3 - 0.2 falls just short of 0.1 in binary.
        let least = self.least_gain(incumbent) * (1.0 - 1e-9);
        let outcome = match gain {
            0.0 => Outcome::Tie,
            ..0.0 => Outcome::Worse,
            _ if gain < least => Outcome::TooSmall,
            _ => Outcome::Better,
        };
        Verdict {
            outcome,
            value,
            incumbent,
            gain: Gain::exact(gain),
            runs: trial.runs.len() as u32,
        }
    }

    pub(super) fn least_gain(&self, incumbent: f64) -> f64 {
        match (self.rules.question, self.rules.min_gain) {
            (Question::NotWorse, _) => 0.0,
            (Question::Better, MinGain::Absolute(gain)) => gain,
            (Question::Better, MinGain::Fraction(share)) => share * incumbent.abs(),
        }
    }
}
