//! Where a job runs. A runner is one file that implements [`Runner`], and one line in [`of`].

mod local;
pub mod slurm;

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

pub use local::Local;

use crate::error::Result;
use crate::plan;
use crate::process::{Finished, Job, Sink};

#[async_trait]
pub trait Runner: Send + Sync {
    /// Whether jobs run on this machine, so that a slot is always the same place.
    fn is_local(&self) -> bool {
        false
    }

    /// Refuses a start at which no job could run.
    async fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Ends the jobs that an earlier start of this climb has left behind.
    async fn cancel_leftovers(&self) -> Result<()> {
        Ok(())
    }

    /// Runs the job to its end, and hands its output to `sink`.
    async fn run(
        &self,
        job: Job,
        placing: Placing<'_>,
        cancel: &CancellationToken,
        sink: &mut Sink<'_>,
    ) -> Result<JobOutcome>;
}

#[derive(Clone, Copy)]
pub struct Placing<'a> {
    pub slot: usize,
    /// The place of an earlier run that this one is to be compared with.
    pub beside: Option<&'a str>,
    /// Hears each change in the job's standing: `queued (Resources)`, then `running on n1`.
    pub progress: &'a (dyn Fn(&str) + Send + Sync),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum JobOutcome {
    /// `place` is a slot or a machine; it may be empty for a job that was cancelled.
    Finished { finished: Finished, place: String },
    /// The job was taken away, which says nothing about the candidate.
    Lost(String),
}

/// The runner that a plan asks for, for the climb whose copies are in `copies`.
pub fn of(wanted: &plan::RunnerSpec, copies: &Path) -> Box<dyn Runner> {
    match wanted {
        plan::RunnerSpec::Local => Box::new(Local),
        plan::RunnerSpec::Slurm(options) => Box::new(slurm::Slurm::of_climb(options, copies)),
    }
}

/// Where a runner keeps what it needs to find its jobs again. Slurm was the first, hence the name.
pub fn spool_in(copies: &Path) -> PathBuf {
    copies.join("slurm")
}
