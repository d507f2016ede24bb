//! Decides what happens next: inputs in, effects out, with no I/O, clock or lock.
//!
//! The engine learns only from lines of the journal, so a restart is a replay. All else that it
//! holds is which actions and slots are in use, and a restart ends those.

mod effect;
mod fold;
mod next;
mod policy;
mod row;
mod schedule;
mod shift;

use std::collections::{BTreeMap, BTreeSet};

pub use effect::{Action, Cause, Conditions, Effect, End, Input, Outlook};
pub use schedule::Capacity;

use crate::gate::{Attempt, Judges};
use crate::journal::State;
use crate::plan::{Target, Work};
use policy::{Climb, Policy};
use schedule::Schedule;

pub struct Engine {
    target: Target,
    work: Work,
    policy: Box<dyn Policy + Send>,
    judges: Judges,
    schedule: Schedule,
    /// Those with no row yet, in the order in which they came.
    attempts: Vec<Attempt>,
    numbers: Numbers,
    in_flight: InFlight,
}

/// What ends with the process.
#[derive(Default)]
struct InFlight {
    /// By attempt.
    actions: BTreeMap<u32, Action>,
    /// The attempts that have a slot.
    slots: BTreeSet<u32>,
    /// Those of them that have their row, or must wait their turn again.
    yielding: BTreeSet<u32>,
    /// The attempts that gave up a wait.
    given_up: BTreeSet<u32>,
    /// The tuner has said so since the last row.
    has_nothing_left: bool,
    has_cut_short: bool,
    announced_overlap: Option<bool>,
}

/// Attempts are numbered from 1 with no gap, though a call may fail and leave its number free.
#[derive(Default)]
struct Numbers {
    highest: u32,
    gaps: BTreeSet<u32>,
}

impl Engine {
    pub fn new(target: Target, work: Work, capacity: Capacity) -> Engine {
        Engine {
            policy: Box::new(Climb::default()),
            judges: Judges::new(&target),
            schedule: Schedule::new(capacity),
            attempts: Vec::new(),
            numbers: Numbers::default(),
            in_flight: InFlight::default(),
            target,
            work,
        }
    }

    pub fn hear(&mut self, input: Input) {
        match input {
            Input::Recorded(event) => self.fold(event),
            Input::Ended { attempt, end } => self.end_action(attempt, end),
            Input::Amended(target) => self.target = target.clone(),
        }
    }

    pub fn judges(&self) -> &Judges {
        &self.judges
    }

    pub fn outlook(&self) -> Outlook {
        let outlook = Outlook::of(&self.judges.eval, self.schedule.costs());
        Outlook { is_exact: outlook.is_exact && self.judges.holdout.is_exact(), ..outlook }
    }

    /// Why no attempt is to begin, whatever the clock and the budget say.
    pub fn ending(&self, state: &State) -> Option<Cause> {
        self.policy.ending(&self.target, state, self.in_flight.has_nothing_left)
    }

    fn end_action(&mut self, attempt: u32, end: End) {
        self.in_flight.actions.remove(&attempt);
        match end {
            End::Done => {}
            End::GaveUp => drop(self.in_flight.given_up.insert(attempt)),
            End::NothingLeft => self.in_flight.has_nothing_left = true,
        }
    }
}

impl InFlight {
    fn give_slot_back(&mut self, attempt: u32) {
        self.yielding.extend(self.slots.get(&attempt));
    }
}

impl Numbers {
    fn take(&mut self, number: u32) {
        self.gaps.extend(self.highest + 1..number);
        self.gaps.remove(&number);
        self.highest = self.highest.max(number);
    }

    fn free(&self) -> impl Iterator<Item = u32> {
        self.gaps.iter().copied().chain(self.highest + 1..)
    }
}
