//! After each run, a verdict or the side to run next.

use super::noisy::next_noisy;
use super::paired::next_paired;
use super::{Costs, Judge, MinGain, Outcome, Question, Side, Trial, TrialStep, Verdict};

/// Each side gets this many runs before a change that looks twice as good is given up on.
const RUNS_FOR_A_LEAP: u32 = 4;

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
            let step = next_paired(self, trial, place, costs);
            match step.unwrap_or_else(|| next_noisy(self, trial, place, costs)) {
                TrialStep::Decided(verdict) => self.settle_far(trial, verdict),
                run => run,
            }
        }
    }

    /// A few noisy runs give an interval so wide that it can hold both nothing and a factor of two.
    fn settle_far(&self, trial: &Trial, verdict: Verdict) -> TrialStep {
        let is_open =
            verdict.outcome == Outcome::TooClose && self.rules.question == Question::Better;
        if !is_open || !verdict.is_far() {
            return TrialStep::Decided(verdict);
        }
        if verdict.gain.estimate < 0.0 {
            return TrialStep::Decided(Verdict { outcome: Outcome::Worse, ..verdict });
        }
        let most = self.rules.most_runs.map_or(RUNS_FOR_A_LEAP, |most| most.min(RUNS_FOR_A_LEAP));
        let runs = [Side::Candidate, Side::Parent].map(|side| (trial.values(side).len(), side));
        let behind =
            runs.into_iter().min_by_key(|side| side.0).filter(|side| side.0 < most as usize);
        behind.map_or(TrialStep::Decided(verdict), |(_, side)| TrialStep::Run(side))
    }

    pub(super) fn least_gain(&self, parent: f64) -> f64 {
        match (self.rules.question, self.rules.min_gain) {
            (Question::NotWorse, _) => 0.0,
            (Question::Better, MinGain::Absolute(gain)) => gain,
            (Question::Better, MinGain::Fraction(share)) => share * parent.abs(),
        }
    }
}
