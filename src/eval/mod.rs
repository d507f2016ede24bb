//! Runs a command in a copy.

mod bench;
mod capture;
mod environment;
mod hindrance;
mod survey;

pub use bench::{Bench, FIRST_TIME_BOX, Order, Ran, Rig, Site};
pub use survey::Carried;
