//! Makes a job of an order, and has a runner take it to its end.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use crate::error::{Error, Result};
use crate::process::{End, Job, Sandbox, Stream};
use crate::runner::{InCopy, JobOutcome, Local, Placing, Runner, Stage};
use crate::text;
use crate::workspace::EvalCopy;

use super::capture::Capture;
use super::compiling::Step;
use super::{FIRST_TIME_BOX, Order, Ran, Slot};

const LOST_JOBS_TO_HALT: u32 = 20;

impl Slot {
    /// On the machine that has the files, and not a cluster's node: those often have no network.
    pub(super) async fn execute_setup(&self, root: &Path, order: &Order<'_>) -> Result<Ran> {
        let runner = if self.host().is_some() { &*self.machine.runner } else { &Local };
        self.execute_on(runner, root, order).await
    }

    /// Returns the seconds that it took.
    pub(super) async fn set_up(&self, root: &Path, order: &Order<'_>) -> Result<f64> {
        let Some(command) = &self.machine.work.setup else { return Ok(0.0) };
        let order = Order { command, time_box: FIRST_TIME_BOX, reads: None, ..*order };
        let ran = self.prepare(Step::Setup, root, &order, true).await?;
        match ran.end {
            End::Exited(0) => Ok(ran.seconds),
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

    /// The order's own command, as opposed to those that get ready for it.
    pub(super) async fn execute_run(&self, root: &Path, order: &Order<'_>) -> Result<Ran> {
        if self.built.is_some() || order.reads.is_none() {
            return self.execute(root, order).await;
        }
        self.machine.evals.fetch_add(1, Ordering::Relaxed);
        self.setting_aside(root, order, self.execute(root, order)).await
    }

    async fn execute_on(&self, runner: &dyn Runner, root: &Path, order: &Order<'_>) -> Result<Ran> {
        let copy = InCopy { root, scope: &self.scope, stage: self.stage_of(order) };
        let copy = (root != self.machine.base.repo.root).then_some(copy);
        let mut placing =
            Placing { slot: self.number, beside: order.beside, progress: order.progress, copy };
        let mut lost = 0;
        loop {
            let mut capture = Capture::new(order, &self.machine.secrets)?;
            let job = self.job(root, order)?;
            let (cancel, patience) = (self.machine.cancel.child_token(), self.nan_patience);
            let sink = &mut |_: Stream, bytes: &[u8]| {
                capture.take(bytes);
                if patience.is_some_and(|patience| capture.has_been_nan_for(patience)) {
                    cancel.cancel();
                }
            };
            match runner.run(job, placing, &cancel, sink).await? {
                JobOutcome::Finished { finished, place }
                    if finished.end == End::Cancelled && !self.machine.cancel.is_cancelled() =>
                {
                    return Ok(capture.finish_early(finished, place));
                }
                JobOutcome::Finished { finished, place } => {
                    let mut ran = capture.finish(finished, place);
                    ran.printed.iter_mut().for_each(|it| it.steady_case_names(root, ran.seed));
                    return Ok(ran);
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
                JobOutcome::Spoilt(what) => {
                    // The run is then tried again as if the cache here had been cleaned.
                    let room = root.parent().and_then(Path::file_name).unwrap_or_default();
                    EvalCopy::discard(&self.machine.base, &room.to_string_lossy())?;
                    return Err(Error::halted(format!("{what} has gone twice in a row")).fix(
                        "keep whatever cleans ~/.cache/upslope there from doing so, then run the same command again",
                    ));
                }
            }
        }
    }

    fn stage_of(&self, order: &Order<'_>) -> Stage {
        let (work, command) = (&self.machine.work, Some(order.command));
        match () {
            () if work.setup.as_deref() == command => Stage::Setup,
            () if work.compile.as_deref() == command => Stage::Compile,
            () if self.built.is_some() => Stage::Gate,
            () if order.outputs.is_none() && order.reads.is_some() && self.learnt.is_none() => {
                Stage::Baseline
            }
            () => Stage::Run,
        }
    }

    pub(super) fn job(&self, root: &Path, order: &Order<'_>) -> Result<Job> {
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
        let device = |(slot, gpu)| {
            super::environment::device(gpu, self.machine.runner.visible_gpus(slot).as_deref())
        };
        let devices: Vec<String> = gpus.enumerate().map(device).collect::<Result<_>>()?;
        if let Some(device) = devices.get(self.number) {
            job = job.env("CUDA_VISIBLE_DEVICES", device);
        }
        if root != repo.root {
            job.env.extend(super::environment::for_any_copy(root));
        }
        if root != repo.root && self.host().is_none() {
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
