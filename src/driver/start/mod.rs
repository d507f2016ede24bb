//! Finds a climb, checks that it may go on, and opens it.

mod admit;
pub(super) mod agents;
pub(super) mod find;
mod history;
mod hosts;
pub(super) mod measure;
pub(super) mod missing;
pub(super) mod open;
mod spare;
