//! What happens before the first cycle.

pub(crate) mod baseline;
pub(super) mod checks;
pub(super) mod intro;
pub(super) mod layout;
pub(super) mod other_eval;
mod probe;
pub(super) mod seeds;
pub(super) mod take_up;
pub(super) mod trial;
