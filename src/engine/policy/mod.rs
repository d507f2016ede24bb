//! A policy says which attempts there are, what each needs next, and when the work is done.

pub(super) mod build;
pub(super) mod climb;

use std::collections::BTreeMap;

use super::{Conditions, Effect};
use crate::journal::{Event, State};

/// By attempt.
pub type UnderWay<Action> = BTreeMap<u32, Action>;

pub trait Policy {
    /// Work that takes time, and how it ended.
    type Action: Clone;
    type End;
    /// What the user may edit while the work goes on.
    type Amendment;

    /// For a policy that needs more of the journal than `State` holds.
    fn recorded(&mut self, _: &Event) {}

    fn ended(&mut self, attempt: u32, action: Self::Action, end: Self::End);

    fn amended(&mut self, amendment: Self::Amendment);

    fn next(
        &mut self,
        state: &State,
        conditions: &Conditions,
        under_way: &UnderWay<Self::Action>,
    ) -> Option<Effect<Self::Action>>;
}
