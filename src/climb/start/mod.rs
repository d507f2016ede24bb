//! What happens before the first cycle.

pub mod baseline;
pub mod intro;
pub mod layout;
pub mod probe;
