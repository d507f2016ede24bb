//! Jobs on a real Slurm cluster: `.ci/slurm cargo test --test slurm -- --include-ignored`.

mod cluster;
mod jobs;
mod mishaps;
