//! Runs a command in a copy, locally or on Slurm, and reads its metrics.

mod bench;
mod capture;
mod environment;
pub mod metrics;
pub mod require;
pub mod slurm;

pub use bench::{Bench, FIRST_TIME_BOX, Order, Ran, Rig, Site};
