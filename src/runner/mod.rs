//! Where a job runs. A runner is one file that implements [`Runner`], and one line in [`of`].

mod local;
pub mod slurm;
mod ssh;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

pub use local::Local;
pub use ssh::clear_hosts;

use crate::error::Result;
use crate::plan;
use crate::process::{Finished, Job, Sink};
use crate::repo::Repo;
use crate::scope::Scope;

#[async_trait]
pub trait Runner: Send + Sync {
    /// Whether jobs run on this machine, so that a slot is always the same place.
    fn is_local(&self) -> bool {
        false
    }

    /// The slot's machine, if it has files of its own. What is built there is of no use elsewhere.
    fn host(&self, _slot: usize) -> Option<&str> {
        None
    }

    /// All of those machines, each with a line on what it is.
    fn hosts(&self) -> Vec<(String, String)> {
        Vec::new()
    }

    /// Whether the user wants this environment file on them.
    fn sends(&self, _environment_file: &Path) -> bool {
        false
    }

    /// The `CUDA_VISIBLE_DEVICES` that the slot's jobs would inherit.
    fn visible_gpus(&self, _slot: usize) -> Option<String> {
        std::env::var("CUDA_VISIBLE_DEVICES").ok()
    }

    /// Why the slot's host cannot be reached now, if it cannot.
    fn trouble(&self, _slot: usize) -> Option<String> {
        None
    }

    /// Whether the slot's job is waiting for its host, and so may be dropped with nothing half done.
    fn is_waiting(&self, _slot: usize) -> bool {
        false
    }

    /// Waits for the host if need be. For `FindBuild`, returns a file that it found, or an empty
    /// path if the host cannot tell.
    async fn run_errand(
        &self,
        _errand: Errand<'_>,
        _placing: Placing<'_>,
        _cancel: &CancellationToken,
    ) -> Result<Option<PathBuf>> {
        Ok(None)
    }

    /// Hears that the copy in this room has been removed.
    async fn drop_copy(&self, _slot: usize, _room: &Path) {}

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
    /// None for a job in the checkout itself.
    pub copy: Option<InCopy<'a>>,
}

/// The copy that a job runs in, for a runner that must take it to another machine.
#[derive(Clone, Copy)]
pub struct InCopy<'a> {
    pub root: &'a Path,
    pub scope: &'a Arc<Scope>,
    pub stage: Stage,
}

/// What a job is, which says what becomes of the files that it makes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Setup,
    Compile,
    /// A run of the eval from which the start learns what it reads and writes.
    Baseline,
    Run,
    /// It may use what the eval left, in `TMPDIR` too.
    Gate,
    /// An agent's own command, in a copy that is for nothing else.
    Aside,
}

impl Stage {
    fn builds(self) -> bool {
        matches!(self, Stage::Setup | Stage::Compile)
    }
}

/// What a slot needs of its host besides jobs.
#[derive(Clone, Copy)]
pub enum Errand<'a> {
    /// From now on, remove what a run makes at one of these paths, as it would be here. With `true`,
    /// a folder is for results and stays.
    Watch(&'a [(PathBuf, bool)]),
    /// Have these files of the copy here in full.
    Fetch(&'a [PathBuf]),
    /// Look for what the latest build has put outside the copy, also in these places, whose
    /// variables are not yet filled in.
    FindBuild { places: &'a [String], has_commands: bool },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum JobOutcome {
    /// `place` is a slot or a machine; it may be empty for a job that was cancelled.
    Finished { finished: Finished, place: String },
    /// The job was taken away, which says nothing about the candidate.
    Lost(String),
    /// The host has lost this part of the copy, so the job needs a new one.
    Spoilt(String),
}

/// The runner that a plan asks for, for the climb whose copies are in `copies`.
pub fn of(work: &plan::Work, repo: &Repo, copies: &Path) -> Result<Box<dyn Runner>> {
    Ok(match &work.runner {
        plan::RunnerSpec::Local => Box::new(Local),
        plan::RunnerSpec::Slurm(options) => Box::new(slurm::Slurm::of_climb(options, copies)),
        plan::RunnerSpec::Ssh { options, hosts } => {
            Box::new(ssh::Ssh::new((options, hosts), work, repo, copies)?)
        }
    })
}

/// Where a runner keeps what it needs to find its jobs again. Slurm was the first, hence the name.
pub fn spool_in(copies: &Path) -> PathBuf {
    copies.join("slurm")
}
