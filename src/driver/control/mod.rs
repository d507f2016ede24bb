//! What other terminals see and say, and how a session ends.

pub(super) mod ending;
pub mod inbox;
pub mod live;
pub(super) mod notify;
mod outage;
pub(super) mod standing;
pub(super) mod ticker;
