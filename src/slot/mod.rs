//! Runs a command in a copy.

mod capture;
mod environment;
mod hindrance;
mod running;
mod survey;

pub use running::{FIRST_TIME_BOX, Location, Machine, Order, Ran, Slot};
pub use survey::Carried;
