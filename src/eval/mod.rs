//! Runs a command in a copy, locally or on Slurm.

mod bench;
mod capture;
mod environment;
mod hindrance;
pub mod slurm;
mod survey;

pub use bench::{Bench, FIRST_TIME_BOX, Order, Ran, Rig, Site};
pub use survey::Carried;
