//! What a slot is asked to run, and what came of it.

use std::path::PathBuf;
use std::time::Duration;

use crate::metric::Printed;
use crate::plan::Target;
use crate::process::End;
use crate::repo::Id;
use crate::text;

/// For a command whose usual length is not known yet.
pub const FIRST_TIME_BOX: Duration = Duration::from_secs(3600);

/// What decides a run's random numbers.
#[derive(Debug, Clone, Default)]
pub struct Seeding {
    /// The run's `UPSLOPE_SEED`.
    pub seed: u32,
    /// The commit's tree with the seeds in its code changed to that one.
    pub files: Option<Id>,
    /// One of those seeds is in a compiled source, so each seed needs a build.
    pub is_compiled: bool,
}

pub struct Order<'a> {
    pub commit: &'a Id,
    /// The cycle that made this version; 0 for the start.
    pub cycle: u32,
    pub seeding: &'a Seeding,
    pub command: &'a str,
    pub time_box: Duration,
    /// The place of an earlier run that this one is to be compared with.
    pub beside: Option<&'a str>,
    /// Read this target's metric from the output.
    pub reads: Option<&'a Target>,
    /// The paths that the command is known to write; none while that is being learnt.
    pub outputs: Option<&'a [PathBuf]>,
    /// Told the latest line of output.
    pub progress: &'a (dyn Fn(&str) + Send + Sync),
}

impl Order<'_> {
    /// The files that the command runs on.
    pub(super) fn files(&self) -> &Id {
        self.seeding.files.as_ref().unwrap_or(self.commit)
    }
}

pub struct Ran {
    pub end: End,
    pub seconds: f64,
    /// Its `UPSLOPE_SEED`.
    pub seed: u32,
    /// The slot, or the Slurm node.
    pub place: String,
    /// The start and end of both streams, masked and inert.
    pub output: String,
    pub printed: Option<Printed>,
    /// What it wrote besides its known outputs.
    pub rewrote: Vec<PathBuf>,
    /// The metric was NaN at some point.
    pub printed_nan: bool,
    /// Why it failed, where the output alone does not say.
    pub cause: Option<String>,
}

impl Ran {
    pub(super) fn value(&self) -> Option<f64> {
        Some(self.printed.as_ref()?.metric.as_ref().ok()?.value)
    }

    pub(super) fn has_value(&self) -> bool {
        self.end.success() && self.value().is_some()
    }

    /// The last line of output, which most often says what went wrong.
    pub fn last_words(&self) -> String {
        if let Some(cause) = &self.cause {
            return cause.clone();
        }
        let lines = || self.output.lines().rev().map(str::trim).filter(|line| !line.is_empty());
        let is_error = |line: &&str| line.to_lowercase().contains("error") && !line.contains("***");
        text::one_line(
            lines().take(40).find(is_error).or(lines().next()).unwrap_or("no output"),
            200,
        )
    }
}
