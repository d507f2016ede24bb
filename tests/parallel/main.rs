//! Overlap, several agents and several slots, through the real binary.
//!
//! Where two things must run at once, each waits for the other, so no test depends on speed.

#[path = "../agents/model/mod.rs"]
mod model;
#[path = "../support/mod.rs"]
mod support;

mod agents;
mod overlap;
mod parts;
mod slots;
