//! What happens before the first cycle.

pub mod baseline;
pub mod checks;
pub mod intro;
pub mod layout;
pub mod probe;
