//! Finds a climb, checks that it may go on, and opens it.

pub mod admit;
pub mod agents;
pub mod find;
pub mod history;
pub mod measure;
pub mod open;
