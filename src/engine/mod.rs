//! Decides what happens next: inputs in, effects out, with no I/O, clock or lock.
//!
//! Where the work stands is a fold over the journal, so a restart is a replay. All else that the
//! engine holds is about the actions under way, and a restart ends those.

mod effect;
mod policy;

pub use effect::{Cause, Conditions, Effect, Input};
pub use policy::build::{Approval, BuildJob, Building, Edited, JobEnd, Orders, Setup};
pub use policy::climb::{Action, ActionEnd, Capacity, Climbing, Outlook};
pub use policy::{Policy, UnderWay};

use crate::journal::State;

pub struct Engine<P: Policy> {
    policy: P,
    under_way: UnderWay<P::Action>,
}

impl<P: Policy> Engine<P> {
    pub fn new(policy: P) -> Engine<P> {
        Engine { policy, under_way: UnderWay::new() }
    }

    pub fn policy(&self) -> &P {
        &self.policy
    }

    pub fn hear(&mut self, input: Input<P>) {
        match input {
            Input::Recorded(event) => self.policy.recorded(event),
            Input::Amended(amendment) => self.policy.amended(amendment),
            Input::Ended { attempt, end } => {
                let action = self.under_way.remove(&attempt).expect("only what was started ends");
                self.policy.ended(attempt, action, end);
            }
        }
    }

    /// None while there is nothing to do but wait for an input. `state` is the fold of the journal.
    pub fn next(&mut self, state: &State, conditions: &Conditions) -> Option<Effect<P::Action>> {
        let effect = self.policy.next(state, conditions, &self.under_way)?;
        if let Effect::Start { attempt, action } = &effect {
            let other = self.under_way.insert(*attempt, action.clone());
            assert!(other.is_none(), "an attempt has one action under way at most");
        }
        Some(effect)
    }
}
