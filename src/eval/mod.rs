//! Runs a command in a copy, locally or on Slurm, and reads its metrics.

pub mod metrics;
pub mod slurm;

pub mod require;
