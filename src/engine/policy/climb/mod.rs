//! Climbing: each attempt is one change to the best version or to a side line, and is kept if it
//! passes the gates.

mod action;
mod fold;
mod near_misses;
mod next;
mod plateau;
mod row;
mod schedule;
mod search;
mod shift;
mod side_lines;

use std::collections::BTreeSet;

pub use action::{Action, ActionEnd, Outlook};
pub use schedule::Capacity;

use super::{Policy, UnderWay};
use crate::engine::{Cause, Conditions};
use crate::gate::{Attempt, Judges};
use crate::journal::{Event, State};
use crate::plan::{Target, Work};
use schedule::Schedule;
use search::Search;

type Effect = crate::engine::Effect<Action>;

pub struct Climbing {
    target: Target,
    work: Work,
    search: Search,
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

impl Climbing {
    pub fn new(target: Target, work: Work, capacity: Capacity) -> Climbing {
        Climbing {
            search: Search::default(),
            judges: Judges::new(&target),
            schedule: Schedule::new(capacity),
            attempts: Vec::new(),
            numbers: Numbers::default(),
            in_flight: InFlight::default(),
            target,
            work,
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
        self.search.ending(&self.target, state, self.in_flight.has_nothing_left)
    }
}

impl Policy for Climbing {
    type Action = Action;
    type End = ActionEnd;
    type Amendment = Target;

    fn recorded(&mut self, event: &Event) {
        self.fold(event);
    }

    fn amended(&mut self, target: Target) {
        self.target = target;
    }

    /// `state` has a baseline.
    fn next(
        &mut self,
        state: &State,
        conditions: &Conditions,
        actions: &UnderWay<Action>,
    ) -> Option<Effect> {
        let effect = self.announce().or_else(|| self.drop_keep(state, conditions));
        let effect = effect.or_else(|| self.decide(state, conditions, actions))?;
        let in_flight = &mut self.in_flight;
        match &effect {
            Effect::TakeSlot(attempt) => drop(in_flight.slots.insert(*attempt)),
            Effect::FreeSlot(attempt) => {
                in_flight.slots.remove(attempt);
                in_flight.yielding.remove(attempt);
            }
            Effect::CutShort(_) => in_flight.has_cut_short = true,
            _ => {}
        }
        Some(effect)
    }

    fn ended(&mut self, attempt: u32, _: Action, end: ActionEnd) {
        match end {
            ActionEnd::Done => {}
            ActionEnd::GaveUp => drop(self.in_flight.given_up.insert(attempt)),
            ActionEnd::NothingLeft => self.in_flight.has_nothing_left = true,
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
