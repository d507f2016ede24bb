//! What to try next, and from which parent. The engine takes each attempt through the gates; a
//! policy says which attempts there are, which go back to their agent, and when the work is done.

mod climb;
mod near_misses;

pub use climb::Climb;

use super::{Action, Cause};
use crate::gate::{Attempt, Judges};
use crate::journal::{Event, Parent, Reason, State};
use crate::plan::Target;

pub trait Policy {
    /// Takes in each line of the journal, after the judges have.
    fn fold(&mut self, event: &Event, judges: &Judges);

    /// Why the work is complete, if it is.
    fn ending(&self, target: &Target, state: &State, has_nothing_left: bool) -> Option<Cause>;

    /// How many more attempts may get a row.
    fn room(&self, target: &Target, state: &State) -> usize;

    /// The first action of a new attempt.
    fn begin(&self, view: &View) -> Action;

    /// What its agent is asked for when an attempt fails; none if that is its end.
    fn mend(&self, attempt: &Attempt, reason: &Reason, best: &Parent) -> Option<Action>;
}

/// The moment at which an attempt begins.
pub struct View<'a> {
    pub best: &'a Parent,
    pub under_way: Vec<&'a Action>,
    /// The smallest gain that is usually kept.
    pub detectable: f64,
    /// Whether agents think while evals run.
    pub overlaps: bool,
}
