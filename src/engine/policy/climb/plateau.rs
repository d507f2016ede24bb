//! Tells when changes to the best version have stopped paying. The figures were tuned on
//! `benches/gain`.

use std::collections::VecDeque;

use crate::journal::{Cycle, Outcome, Reason, Status};

/// Changes in a row without a keep: so many times the usual gap between keeps, within these bounds.
const GAPS_TO_WAIT: f64 = 2.5;
const SHORTEST: f64 = 10.0;
const LONGEST: f64 = 30.0;
const GAPS_REMEMBERED: usize = 4;
/// Changes that are lost in the noise do not show a summit, so a climb of nothing else waits this
/// many times longer again.
const FOG: f64 = 5.0;
const VERDICTS_REMEMBERED: u32 = 30;

#[derive(Default)]
pub(super) struct Plateau {
    /// Changes to the best version since one of them was kept, and since any keep.
    drought: u32,
    since_keep: u32,
    gaps: VecDeque<u32>,
    /// The share of recent verdicts that were too close to call.
    too_close: f64,
    verdicts: u32,
}

impl Plateau {
    /// Hears of each keep, and of each change that a model made to the best version.
    pub(super) fn hear(&mut self, cycle: &Cycle) {
        self.drought += 1;
        self.since_keep += 1;
        if cycle.status == Status::Keep {
            let gap = std::mem::take(&mut self.since_keep);
            // A side line's keep is no sign that single changes pay again.
            if cycle.side.is_none() {
                self.gaps.push_front(gap);
                self.gaps.truncate(GAPS_REMEMBERED);
                self.drought = 0;
            }
        } else if let Reason::Judged(verdict) = cycle.reason {
            self.verdicts = VERDICTS_REMEMBERED.min(self.verdicts + 1);
            let is_close = f64::from(verdict.outcome == Outcome::TooClose);
            self.too_close += (is_close - self.too_close) / f64::from(self.verdicts);
        }
    }

    /// From 1 on, the climb is on a plateau.
    pub(super) fn extent(&self) -> f64 {
        let usual_gap = f64::from(self.gaps.iter().sum::<u32>()) / self.gaps.len().max(1) as f64;
        let wait = (GAPS_TO_WAIT * usual_gap).clamp(SHORTEST, LONGEST);
        f64::from(self.drought) / (wait * (1.0 + FOG * self.too_close.powi(3))).floor()
    }
}
