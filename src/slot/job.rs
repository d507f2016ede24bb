//! Makes a job of an order, and has a runner take it to its end.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::process::{End, Job, Sandbox, Stream};
use crate::runner::{JobOutcome, Local, Placing, Runner};
use crate::text;

use super::capture::Capture;
use super::{FIRST_TIME_BOX, Order, Ran, Slot};

const LOST_JOBS_TO_HALT: u32 = 20;

impl Slot {
    /// Always on this machine: a cluster's nodes often have no network.
    pub(super) async fn set_up(&self, root: &Path, order: &Order<'_>) -> Result<()> {
        let Some(command) = &self.machine.work.setup else { return Ok(()) };
        let order = Order { command, time_box: FIRST_TIME_BOX, reads: None, ..*order };
        let ran = self.execute_on(&Local, root, &order).await?;
        match ran.end {
            End::Exited(0) => Ok(()),
            End::Cancelled => Err(Error::interrupted()),
            end => Err(Error::failed(format!(
                "`setup` failed ({end}):\n{}",
                text::tail(ran.output.trim_end(), 2000)
            ))
            .fix("mend the command; it runs in a copy of the checkout")),
        }
    }

    pub(super) async fn execute(&self, root: &Path, order: &Order<'_>) -> Result<Ran> {
        self.execute_on(&*self.machine.runner, root, order).await
    }

    async fn execute_on(&self, runner: &dyn Runner, root: &Path, order: &Order<'_>) -> Result<Ran> {
        let mut placing =
            Placing { slot: self.number, beside: order.beside, progress: order.progress };
        let mut lost = 0;
        loop {
            let mut capture = Capture::new(order, &self.machine.secrets)?;
            let job = self.job(root, order)?;
            let sink = &mut |_: Stream, bytes: &[u8]| capture.take(bytes);
            match runner.run(job, placing, &self.machine.cancel, sink).await? {
                JobOutcome::Finished { finished, place } => {
                    return Ok(capture.finish(finished, place));
                }
                JobOutcome::Lost(why) if lost + 1 >= LOST_JOBS_TO_HALT => {
                    let cause = format!("{LOST_JOBS_TO_HALT} jobs in a row were lost: {why}");
                    return Err(Error::halted(cause).fix(
                        "check the machines (on Slurm, with `sinfo -R`); `upslope run` goes on from here",
                    ));
                }
                JobOutcome::Lost(why) => {
                    tracing::warn!("the job was lost and is submitted again: {why}");
                    (placing.beside, lost) = (None, lost + 1);
                }
            }
        }
    }

    fn job(&self, root: &Path, order: &Order<'_>) -> Result<Job> {
        let repo = &self.machine.base.repo;
        let folder: PathBuf = root.join(&repo.prefix).components().collect();
        let mut job = Job::shell(order.command, folder, order.time_box)
            .env("UPSLOPE_SEED", order.seeding.seed.to_string())
            .env("UPSLOPE_SLOT", self.number.to_string())
            .env("UPSLOPE_NAME", &self.machine.work.name)
            .env("UPSLOPE_COMMIT", order.commit.to_string())
            .env("UPSLOPE_CYCLE", order.cycle.to_string())
            // Lines then come in the order of a terminal, and `watch` sees them at once.
            .env("PYTHONUNBUFFERED", "1");
        // All of them, so that a slot that names no device stops the start.
        let gpus = self.machine.work.slots.iter().filter_map(|slot| slot.gpu.as_deref());
        let devices: Vec<String> = gpus.map(super::environment::device).collect::<Result<_>>()?;
        if let Some(device) = devices.get(self.number) {
            job = job.env("CUDA_VISIBLE_DEVICES", device);
        }
        if root != repo.root {
            job.env.extend(super::environment::for_copy(&repo.root, root));
        }
        if let Some(scratch) = &self.scratch {
            job = job.env("TMPDIR", scratch.path());
        }
        job.confinement = self.machine.rules.for_eval(root);
        if let Some(confinement) = job.confinement.as_mut().filter(|_| self.is_loosened) {
            (confinement.sandbox, confinement.allows_privileges) = (Sandbox::Landlock, true);
        }
        job.merge_streams = true;
        Ok(job)
    }
}
