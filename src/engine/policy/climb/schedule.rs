//! What may start now, given what is in flight and what runs and proposals cost.

use super::shift::Shift;
use crate::judge::Costs;

/// Overlap saves the shorter of thinking and measuring. Less than this is not worth a stale proposal.
const LEAST_SHARE_SAVED: f64 = 0.04;
const LEAST_SECONDS_SAVED: f64 = 0.1;
const TIMED_BEFORE_OVERLAP: u32 = 1;
const CONFLICTS_TO_JUDGE_BY: u32 = 3;
/// How much more the time is worth spending that the slot would otherwise idle away.
const IDLE_TIME_WEIGHT: f64 = 4.0;
/// The slot holds a climb back when a run takes this many seconds, and a proposal under three runs.
const DEAR_RUN: f64 = 30.0;
const RUNS_TO_KEEP_UP: f64 = 3.0;

#[derive(Debug, Clone, Copy)]
pub struct Capacity {
    /// The plan's `agents`; none leaves it to the costs.
    pub agents: Option<usize>,
    pub slots: usize,
    /// The agent has a shell on the machine that measures.
    pub agent_disturbs: bool,
    /// A run waits in a cluster's queue, so the agent cannot be timed to think beside it.
    pub is_remote: bool,
    /// A first guess.
    pub costs: Costs,
}

/// The work in flight.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Load {
    /// Agent calls under way: proposals, fixes and reviews.
    pub asking: usize,
    /// Fixes and reviews that wait for an agent.
    pub follow_ups: usize,
    /// Would-be keeps that wait for their review, or are in it.
    pub in_review: usize,
    /// Candidates that wait for a slot.
    pub queued: usize,
    /// Winners that wait their turn to be measured on a newer best.
    pub overtaken: usize,
    pub measuring: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Mode {
    /// Propose this many, one after another; then measure them; never both at once.
    Turns(usize),
    /// Keep this many proposals in flight while measuring.
    Overlap(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Beginning {
    FollowUp,
    /// A proposal, or near misses together.
    Cycle,
    Trial,
}

pub(super) struct Schedule {
    capacity: Capacity,
    run: Average,
    proposal: Average,
    trial: Average,
    merges: u32,
    conflicts: u32,
    pub shift: Shift,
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
    pub(crate) fn new(capacity: Capacity) -> Schedule {
        let (run, proposal, trial, merges, conflicts, shift) = Default::default();
        Schedule { capacity, run, proposal, trial, merges, conflicts, shift }
    }

    /// After a restart, the agent and the machine may be others.
    pub(super) fn begin_again(&mut self) {
        *self = Schedule::new(self.capacity);
    }

    fn mode(&self) -> Mode {
        match self.capacity.agents {
            Some(1) => Mode::Turns(1),
            Some(agents) => Mode::Overlap(agents),
            None if self.overlap_pays() => Mode::Overlap(1),
            None => Mode::Turns(self.capacity.slots),
        }
    }

    pub(super) fn overlaps(&self) -> bool {
        matches!(self.mode(), Mode::Overlap(_))
    }

    /// Whether the plan leaves `agents` to the costs, and has one slot.
    pub(super) fn is_single_file(&self) -> bool {
        self.capacity.agents.is_none() && self.capacity.slots == 1
    }

    pub(super) fn overlap_in_words(&self) -> &'static str {
        match (self.overlaps(), self.shift.is_proven()) {
            (true, _) => "Overlap is on: the agent now thinks while the eval runs",
            (false, true) => {
                "Overlap is off: the best version's figures shift while the agent works"
            }
            (false, false) if self.conflicts_often() => "Overlap is off: changes often conflict",
            (false, false) => "Overlap is off: it no longer saves time",
        }
    }

    fn overlap_pays(&self) -> bool {
        if self.capacity.agent_disturbs || self.shift.forbids_overlap() || self.conflicts_often() {
            return false;
        }
        let (thinking, measuring) = (self.proposal.value, self.trial.or(self.capacity.costs.run));
        let saved = thinking.min(measuring);
        self.capacity.slots > 1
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

    /// The most urgent job that may start. With `has_room`, another cycle may begin.
    pub(crate) fn next(&self, load: Load, has_room: bool) -> Option<Beginning> {
        if load.follow_ups > 0 && self.may_follow_up(load) {
            Some(Beginning::FollowUp)
        } else if has_room && self.may_propose(load) {
            Some(Beginning::Cycle)
        } else {
            (load.queued > 0 && self.may_measure(load)).then_some(Beginning::Trial)
        }
    }

    fn may_follow_up(&self, load: Load) -> bool {
        match self.mode() {
            Mode::Turns(_) => load.asking == 0 && load.measuring == 0,
            Mode::Overlap(agents) => load.asking < agents,
        }
    }

    fn may_propose(&self, load: Load) -> bool {
        load.follow_ups == 0
            && load.overtaken < self.capacity.slots
            && match self.mode() {
                Mode::Turns(batch) => load.asking + load.measuring == 0 && load.queued < batch,
                Mode::Overlap(agents) => {
                    load.asking < agents && load.asking + load.queued < agents + self.spare()
                }
            }
    }

    /// When the agent is the slower of the two, it does not wait for one long trial to end.
    fn spare(&self) -> usize {
        let costs = self.costs();
        usize::from(self.capacity.agents.is_none() && costs.proposal > costs.run)
    }

    /// Not during a review: the parent is most likely about to change.
    fn may_measure(&self, load: Load) -> bool {
        load.measuring < self.capacity.slots
            && load.in_review == 0
            && match self.mode() {
                Mode::Turns(_) => load.asking + load.follow_ups == 0,
                Mode::Overlap(_) => true,
            }
    }

    /// What the judge weighs another run against.
    pub(super) fn costs(&self) -> Costs {
        let guess = self.capacity.costs;
        let agents = self.capacity.agents.unwrap_or(1) as f64;
        let proposal = self.proposal.or(guess.proposal) * self.capacity.slots as f64 / agents;
        let run = self.run.or(guess.run);
        Costs { run, proposal }
    }

    /// The same at this moment. Under overlap, a run is nearly free while the slot would
    /// otherwise wait for the agent, and dear while candidates wait for the slot.
    pub(super) fn trial_costs(&self, queued: usize) -> Costs {
        let Costs { run, proposal } = self.costs();
        let proposal = match self.mode() {
            Mode::Turns(_) => proposal,
            Mode::Overlap(_) if queued == 0 => {
                proposal + IDLE_TIME_WEIGHT * (proposal - run).max(0.0)
            }
            Mode::Overlap(_) if run >= DEAR_RUN && proposal < RUNS_TO_KEEP_UP * run => 0.0,
            Mode::Overlap(_) => proposal,
        };
        Costs { run, proposal }
    }

    pub(super) fn timed_run(&mut self, seconds: f64) {
        self.run.add(seconds);
    }

    pub(super) fn timed_proposal(&mut self, seconds: f64) {
        self.proposal.add(seconds);
    }

    pub(super) fn timed_trial(&mut self, seconds: f64) {
        self.trial.add(seconds);
        self.shift.count_trial();
    }

    pub(super) fn merged(&mut self, cleanly: bool) {
        self.merges += 1;
        self.conflicts += u32::from(!cleanly);
    }

    /// Whether the best version should open a trial, to show if upslope's own choice to overlap
    /// moves the figures.
    pub(super) fn wants_shift_check(&self, asking: usize) -> bool {
        let is_own_choice = self.is_single_file() && !self.capacity.is_remote;
        self.shift.is_suspected() || (is_own_choice && asking > 0 && self.shift.is_due())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn proposal_cost(agents: Option<usize>, run: f64, proposal: f64, queued: usize) -> f64 {
        let costs = Costs { run, proposal };
        let mut schedule = Schedule::new(Capacity {
            agents,
            slots: 1,
            agent_disturbs: false,
            is_remote: false,
            costs,
        });
        schedule.timed_proposal(proposal);
        schedule.trial_costs(queued).proposal
    }

    #[test]
    fn only_a_backlog_of_dear_runs_makes_the_judge_hasty() {
        assert_eq!(proposal_cost(None, 300.0, 120.0, 1), 0.0);
        assert_eq!(proposal_cost(None, 300.0, 120.0, 0), 120.0);
        assert_eq!(proposal_cost(Some(1), 300.0, 120.0, 1), 120.0);
        assert_eq!(proposal_cost(None, 3.0, 1.0, 1), 1.0);
        assert_eq!(proposal_cost(None, 60.0, 3000.0, 1), 3000.0);
    }

    #[test]
    fn an_idle_slot_makes_runs_cheap_only_under_overlap() {
        assert!(proposal_cost(None, 10.0, 100.0, 0) > 100.0);
        assert_eq!(proposal_cost(Some(1), 10.0, 100.0, 0), 100.0);
    }
}
