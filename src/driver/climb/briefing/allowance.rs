//! How long an agent may have a slot for its tries, runs and profiles in one call.

use std::time::Duration;

use crate::driver::climb::{Climb, runs};
use crate::text;

/// On top of one run of the eval.
const TO_EXPERIMENT: Duration = Duration::from_secs(360);
/// The user who sets a short `timeout` wants short cycles.
const MOST_TIME_BOXES: u32 = 5;

pub(super) struct Allowance {
    pub left: Duration,
    /// The eval's, which holds for each use.
    pub time_box: Duration,
    run: Duration,
}

impl Allowance {
    /// A run of the eval takes about `run` seconds.
    pub(super) fn new(climb: &Climb, run: f64) -> Allowance {
        let time_box = runs::time_box(climb);
        let run = Duration::try_from_secs_f64(run).unwrap_or_default().min(time_box);
        Allowance { left: (run + TO_EXPERIMENT).min(time_box * MOST_TIME_BOXES), time_box, run }
    }

    pub(super) fn tries(&self) -> usize {
        self.left.div_duration_f64(self.run.max(Duration::from_secs(1))) as usize
    }

    /// Why the eval may not run. Once begun, it gets its whole time box, or it would tell nothing.
    pub(super) fn refuses_eval(&self) -> Option<String> {
        (self.left.is_zero() || self.left < self.run).then(|| {
            let (left, run) = (span(self.left), span(self.run));
            format!("Not run: the eval takes {run}, and you have {left} left. Finish your change.")
        })
    }

    /// Returns the line that ends the answer.
    pub(super) fn charge(&mut self, seconds: f64, time_box: Duration) -> String {
        self.left = self.left.saturating_sub(Duration::from_secs_f64(seconds));
        let (took, time_box, left) = (text::span(seconds), span(time_box), span(self.left));
        format!("[Wall time: {took}. Time box: {time_box}. Time left for tries and runs: {left}.]")
    }
}

pub(super) fn span(time: Duration) -> String {
    text::span(time.as_secs_f64())
}
