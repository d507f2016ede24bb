//! What other terminals see and say, and how a session ends.

pub mod ending;
pub mod inbox;
pub mod live;
pub mod notify;
pub mod standing;
pub mod ticker;
