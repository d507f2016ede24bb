//! Tells whether the best version's figures move while the agent works, from a few of its runs.
//!
//! A run beside the agent that falls outside the noise is followed by one with the agent at rest.
//! If that is off too, it is the machine that has changed. If not, it may still have been an
//! outlier, so it takes two such pairs in a row.

const TRIALS_BETWEEN_CHECKS: u32 = 50;
const PAIRS_TO_PROVE: u32 = 2;

#[derive(Debug, Default)]
pub(super) struct Shift {
    trials_until_check: u32,
    is_suspected: bool,
    pairs: u32,
}

impl Shift {
    pub(crate) fn is_due(&self) -> bool {
        self.trials_until_check == 0
    }

    pub(super) fn count_trial(&mut self) {
        self.trials_until_check = self.trials_until_check.saturating_sub(1);
    }

    /// The next check is to run with the agent at rest.
    pub(super) fn is_suspected(&self) -> bool {
        self.is_suspected
    }

    pub(super) fn is_proven(&self) -> bool {
        self.pairs >= PAIRS_TO_PROVE
    }

    pub(super) fn forbids_overlap(&self) -> bool {
        self.is_suspected || self.is_proven()
    }

    /// Takes whether a check fell outside the noise. Returns whether all is well, so that the
    /// trial may go on from that run. If not, it goes back to the queue.
    pub(super) fn clears(&mut self, differs: bool) -> bool {
        match (std::mem::take(&mut self.is_suspected), differs) {
            (false, true) => self.is_suspected = true,
            (true, false) => self.pairs += 1,
            _ => (self.pairs, self.trials_until_check) = (0, TRIALS_BETWEEN_CHECKS),
        }
        self.trials_until_check > 0
    }
}
