//! Changes that looked good but were too small to prove. Their gains add up and the noise does
//! not, so a few are tried together as a cycle of their own.

use crate::journal::{Outcome, Verdict};

const MOST_TOGETHER: usize = 6;
const MOST_WAITING: usize = 12;
/// A near miss was picked for looking good, so its estimate is lowered this share of the way to the
/// low end of its interval. This figure and the next were tuned on `benches/gain`.
const LUCK: f64 = 0.05;
/// Trying them takes as long as this many ordinary trials.
const TRIALS_DISPLACED: f64 = 2.0;

#[derive(Default)]
pub(super) struct NearMisses {
    /// Cycles, the most promising first, each with the gain to expect of it.
    waiting: Vec<(f64, u32)>,
    /// Follows the gain of an ordinary trial, counting one that is not kept as none.
    usual_gain: f64,
    trials: u32,
}

impl NearMisses {
    /// Hears the verdict on each single change.
    pub(crate) fn hear(&mut self, cycle: u32, verdict: &Verdict) {
        let gain = verdict.gain;
        let kept = if verdict.outcome == Outcome::Better { gain.estimate } else { 0.0 };
        self.trials += 1;
        self.usual_gain += (kept - self.usual_gain) / f64::from(self.trials.min(50));
        let promise = gain.estimate - LUCK * (gain.estimate - gain.low);
        if verdict.outcome == Outcome::TooClose && promise > 0.0 {
            let rank = self.waiting.partition_point(|(other, _)| *other >= promise);
            self.waiting.insert(rank, (promise, cycle));
            self.waiting.truncate(MOST_WAITING);
        }
    }

    /// The best few, once together they promise a gain that the judge can prove, and more than
    /// new proposals would bring in the same time.
    pub(super) fn worth_trying(&self, detectable: f64) -> Option<Vec<u32>> {
        let best = &self.waiting[..self.waiting.len().min(MOST_TOGETHER)];
        let promise: f64 = best.iter().map(|(promise, _)| promise).sum();
        let is_worth_it =
            best.len() > 1 && promise >= detectable + TRIALS_DISPLACED * self.usual_gain;
        is_worth_it.then(|| best.iter().map(|(_, cycle)| *cycle).collect())
    }

    /// A near miss gets one more chance, not two.
    pub(crate) fn remove(&mut self, cycles: &[u32]) {
        self.waiting.retain(|(_, cycle)| !cycles.contains(cycle));
    }
}
