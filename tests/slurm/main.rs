//! Jobs on a real Slurm cluster: `.ci/slurm cargo test --test slurm -- --include-ignored`.

#[path = "../support/mod.rs"]
mod support;

mod climbs;
mod cluster;
mod jobs;
mod mishaps;
