//! Runs jobs on this machine.

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::{JobOutcome, Placing, Runner};
use crate::error::Result;
use crate::process::{self, Job, Sink};

pub struct Local;

#[async_trait]
impl Runner for Local {
    fn is_local(&self) -> bool {
        true
    }

    async fn run(
        &self,
        job: Job,
        placing: Placing<'_>,
        cancel: &CancellationToken,
        sink: &mut Sink<'_>,
    ) -> Result<JobOutcome> {
        let finished = process::run(job, cancel, sink).await?;
        Ok(JobOutcome::Finished { finished, place: format!("slot {}", placing.slot) })
    }
}
