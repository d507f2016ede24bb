//! Changes that looked good but were too small to prove. Their gains add up and the noise does
//! not, so a few are tried together as a cycle of their own. No I/O, so it can be simulated.

use crate::judge::{Outcome, Verdict};

const MOST_TOGETHER: usize = 6;
const MOST_WAITING: usize = 12;
/// A near miss was picked for looking good, so its estimate is lowered this share of the way to the
/// low end of its interval. This figure and the next were tuned on `benches/gain`.
const LUCK: f64 = 0.05;
/// Trying them takes as long as this many ordinary trials.
const TRIALS_DISPLACED: f64 = 2.0;

pub struct NearMisses<T> {
    /// The most promising first, each with the gain to expect of it.
    waiting: Vec<(f64, T)>,
    /// Follows the gain of an ordinary trial, counting one that is not kept as none.
    usual_gain: f64,
    trials: u32,
}

impl<T> Default for NearMisses<T> {
    fn default() -> Self {
        NearMisses { waiting: Vec::new(), usual_gain: 0.0, trials: 0 }
    }
}

impl<T> NearMisses<T> {
    /// Hears the verdict on each single change. A near miss gets one more chance, not two.
    pub fn hear(&mut self, verdict: &Verdict, change: impl FnOnce() -> T) {
        let gain = verdict.gain;
        let kept = if verdict.outcome == Outcome::Better { gain.estimate } else { 0.0 };
        self.trials += 1;
        self.usual_gain += (kept - self.usual_gain) / f64::from(self.trials.min(50));
        let promise = gain.estimate - LUCK * (gain.estimate - gain.low);
        if verdict.outcome == Outcome::TooClose && promise > 0.0 {
            let rank = self.waiting.partition_point(|(other, _)| *other >= promise);
            self.waiting.insert(rank, (promise, change()));
            self.waiting.truncate(MOST_WAITING);
        }
    }

    /// The best few, once together they promise a gain that the judge can prove, and more than
    /// new proposals would bring in the same time.
    pub fn take(&mut self, detectable: f64) -> Option<Vec<T>> {
        let count = self.waiting.len().min(MOST_TOGETHER);
        let promise: f64 = self.waiting[..count].iter().map(|(promise, _)| promise).sum();
        let is_worth_it = count > 1 && promise >= detectable + TRIALS_DISPLACED * self.usual_gain;
        is_worth_it.then(|| self.waiting.drain(..count).map(|(_, change)| change).collect())
    }
}
