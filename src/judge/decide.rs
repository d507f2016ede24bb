//! After each run, a verdict or the side to run next.

use super::noisy::next_noisy;
use super::paired::next_paired;
use super::{Costs, Judge, MinGain, Question, Side, Trial, TrialStep};

impl Judge {
    pub fn next(&self, trial: &Trial, costs: &Costs) -> TrialStep {
        let Some(place) = trial.place().filter(|_| !trial.values(Side::Candidate).is_empty())
        else {
            // A likely winner runs last, so that the gates find what it built.
            let parent_opens = trial.is_rematch && trial.runs.is_empty() && self.is_exact();
            return TrialStep::Run(if parent_opens { Side::Parent } else { Side::Candidate });
        };
        if self.stays_exact(trial) {
            self.next_exact(trial, place, costs)
        } else {
            next_paired(self, trial, place, costs)
                .unwrap_or_else(|| next_noisy(self, trial, place, costs))
        }
    }

    pub(super) fn least_gain(&self, parent: f64) -> f64 {
        match (self.rules.question, self.rules.min_gain) {
            (Question::NotWorse, _) => 0.0,
            (Question::Better, MinGain::Absolute(gain)) => gain,
            (Question::Better, MinGain::Fraction(share)) => share * parent.abs(),
        }
    }
}
