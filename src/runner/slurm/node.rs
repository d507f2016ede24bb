//! The part of upslope that runs on a compute node.

use std::fs;
use std::path::Path;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::output::Recorder;
use super::spool::{NodeResult, ORDER, OUTPUT, RESULT};
use crate::error::{Doing, Error, Result};
use crate::files;
use crate::process::{self, End, Job};

/// The first argument of the batch script's command; the second is the job's folder.
pub const NODE_ARGUMENT: &str = "__slurm-job";

/// Runs the job in `folder`. It succeeds whenever it leaves a result, whatever the job did.
pub fn serve_on_node(folder: &Path) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.doing("start a runtime")?.block_on(serve(folder))
}

async fn serve(folder: &Path) -> Result<()> {
    let cancel = CancellationToken::new();
    watch_for_the_end(folder, &cancel)?;
    let node = std::env::var("SLURMD_NODENAME").doing("read SLURMD_NODENAME")?;
    let order = fs::read(folder.join(ORDER)).doing("read the job")?;
    let mut job: Job = serde_json::from_slice(&order).doing("read the job")?;
    // The copy's links are safe only inside a sandbox, so the job does not run without one.
    if let Some(confinement) = &mut job.confinement {
        confinement.sandbox = process::sandbox_works().await.map_err(|why| {
            Error::halted(format!("{node} has no sandbox: {why}")).fix("set `sandbox: false`")
        })?;
    }

    let mut recorder = Recorder::create(&folder.join(OUTPUT)).doing("record the output")?;
    let mut sink = |stream, bytes: &[u8]| recorder.push(stream, bytes);
    let mut finished = process::run(job, &cancel, &mut sink).await?;
    recorder.finish().doing("record the output")?;
    if cancel.is_cancelled() {
        finished.end = End::Cancelled;
    }

    files::write_json(&folder.join(RESULT), &NodeResult { finished, node })
}

/// Cancels when Slurm says so, or when upslope has taken the order back.
fn watch_for_the_end(folder: &Path, cancel: &CancellationToken) -> Result<()> {
    let mut terminate = signal(SignalKind::terminate()).doing("listen for signals")?;
    let (order, cancel) = (folder.join(ORDER), cancel.clone());
    tokio::spawn(async move {
        let withdrawn = async {
            while !matches!(tokio::fs::try_exists(&order).await, Ok(false)) {
                tokio::time::sleep(Duration::from_secs(2)).await;
            }
        };
        tokio::select! {
            _ = terminate.recv() => {}
            () = withdrawn => {}
        }
        cancel.cancel();
    });
    Ok(())
}
