//! What may start now. No I/O and no clock, so it can be simulated.

use crate::judge::Costs;

/// Overlap saves the shorter of thinking and measuring. Less than this is not worth a stale proposal.
const LEAST_SHARE_SAVED: f64 = 0.04;
const LEAST_SECONDS_SAVED: f64 = 0.1;
const TIMED_BEFORE_OVERLAP: u32 = 1;
const CONFLICTS_TO_JUDGE_BY: u32 = 3;
const TRIALS_BETWEEN_SHIFT_CHECKS: u32 = 50;

pub struct Setting {
    /// The plan's `agents`; none leaves it to the costs.
    pub agents: Option<usize>,
    pub slots: usize,
    /// The agent has a shell on the machine that measures.
    pub agent_disturbs: bool,
    /// A first guess.
    pub costs: Costs,
}

/// The work in flight.
#[derive(Debug, Clone, Copy, Default)]
pub struct Load {
    /// Agent calls under way: proposals, fixes and reviews.
    pub asking: usize,
    /// Fixes and reviews that wait for an agent.
    pub follow_ups: usize,
    /// Would-be keeps that wait for their review, or are in it.
    pub in_review: usize,
    /// Candidates that wait for a slot.
    pub queued: usize,
    pub measuring: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Propose this many, one after another; then measure them; never both at once.
    Turns(usize),
    /// Keep this many proposals in flight while measuring.
    Overlap(usize),
}

pub struct Schedule {
    setting: Setting,
    run: Average,
    proposal: Average,
    trial: Average,
    merges: u32,
    conflicts: u32,
    shifts_figures: bool,
    trials_until_shift_check: u32,
}

/// Follows a cost that changes as the climb goes on.
#[derive(Default)]
struct Average {
    value: f64,
    count: u32,
}

impl Average {
    fn add(&mut self, value: f64) {
        self.count += 1;
        self.value += (value - self.value) / f64::from(self.count.min(10));
    }

    fn or(&self, guess: f64) -> f64 {
        if self.count == 0 { guess } else { self.value }
    }
}

impl Schedule {
    pub fn new(setting: Setting) -> Schedule {
        let (run, proposal, trial) = Default::default();
        let (merges, conflicts, shifts_figures, trials_until_shift_check) = Default::default();
        Schedule {
            setting,
            run,
            proposal,
            trial,
            merges,
            conflicts,
            shifts_figures,
            trials_until_shift_check,
        }
    }

    pub fn mode(&self) -> Mode {
        match self.setting.agents {
            Some(1) => Mode::Turns(1),
            Some(agents) => Mode::Overlap(agents),
            None if self.overlap_pays() => Mode::Overlap(1),
            None => Mode::Turns(self.setting.slots),
        }
    }

    fn overlap_pays(&self) -> bool {
        if self.setting.agent_disturbs || self.shifts_figures || self.conflicts_often() {
            return false;
        }
        let (thinking, measuring) = (self.proposal.value, self.trial.or(self.costs().run));
        let saved = thinking.min(measuring);
        self.setting.slots > 1
            || (self.proposal.count >= TIMED_BEFORE_OVERLAP
                && saved >= LEAST_SECONDS_SAVED
                && saved >= LEAST_SHARE_SAVED * (thinking + measuring))
    }

    /// More than one proposal in four is written twice.
    fn conflicts_often(&self) -> bool {
        self.conflicts >= CONFLICTS_TO_JUDGE_BY
            && self.conflicts * 2 > self.merges
            && self.conflicts * 4 > self.proposal.count
    }

    pub fn may_follow_up(&self, load: Load) -> bool {
        match self.mode() {
            Mode::Turns(_) => load.asking == 0 && load.measuring == 0,
            Mode::Overlap(agents) => load.asking < agents,
        }
    }

    pub fn may_propose(&self, load: Load) -> bool {
        load.follow_ups == 0
            && match self.mode() {
                Mode::Turns(batch) => load.asking + load.measuring == 0 && load.queued < batch,
                Mode::Overlap(agents) => load.asking + load.queued < agents,
            }
    }

    /// Not during a review: the incumbent is most likely about to change.
    pub fn may_measure(&self, load: Load) -> bool {
        load.measuring < self.setting.slots
            && load.in_review == 0
            && match self.mode() {
                Mode::Turns(_) => load.asking + load.follow_ups == 0,
                Mode::Overlap(_) => true,
            }
    }

    /// What the judge weighs another run against.
    pub fn costs(&self) -> Costs {
        let guess = self.setting.costs;
        let agents = self.setting.agents.unwrap_or(1) as f64;
        let proposal = self.proposal.or(guess.proposal) * self.setting.slots as f64 / agents;
        Costs { run: self.run.or(guess.run), proposal }
    }

    pub fn timed_run(&mut self, seconds: f64) {
        self.run.add(seconds);
    }

    pub fn timed_proposal(&mut self, seconds: f64) {
        self.proposal.add(seconds);
    }

    pub fn timed_trial(&mut self, seconds: f64) {
        self.trial.add(seconds);
    }

    pub fn merged(&mut self, cleanly: bool) {
        self.merges += 1;
        self.conflicts += u32::from(!cleanly);
    }

    /// Asked once for each trial that runs beside an agent: should the incumbent run first, to
    /// show whether upslope's own choice to overlap moves the figures?
    pub fn wants_shift_check(&mut self) -> bool {
        if self.setting.agents.is_some() || self.mode() != Mode::Overlap(1) {
            return false;
        }
        let is_due = self.trials_until_shift_check == 0;
        self.trials_until_shift_check =
            if is_due { TRIALS_BETWEEN_SHIFT_CHECKS } else { self.trials_until_shift_check - 1 };
        is_due
    }

    pub fn saw_shift(&mut self) {
        self.shifts_figures = true;
    }
}
