//! One slot: runs commands on commits, one at a time, in a place where no agent has worked.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::capture::Capture;
use super::survey::Carried;
use crate::error::{Error, Kind, Result};
use crate::metric::Printed;
use crate::plan::{Target, Work};
use crate::process::{End, Job, Sandbox, Stream};
use crate::repo::Id;
use crate::runner::{Local, Outcome, Placing, Runner};
use crate::scope::Scope;
use crate::secrets::Secrets;
use crate::text;
use crate::workspace::{
    self, Base, CheckoutWatch, Confiner, Ending, EvalCopy, InPlace, Outputs, Review, Scratch,
    Shared, Start,
};

/// For a command whose usual length is not known yet.
pub const FIRST_TIME_BOX: Duration = Duration::from_secs(3600);
const LOST_JOBS_TO_HALT: u32 = 20;
/// After a run this long, waiting out a second costs less than a build that runs twice.
const SLOW_RUN: Duration = Duration::from_secs(2);

/// What all slots share.
pub struct Machine {
    pub base: Arc<Base>,
    pub confiner: Confiner,
    pub work: Work,
    pub runner: Box<dyn Runner>,
    pub secrets: Arc<Secrets>,
    pub cancel: CancellationToken,
}

pub enum Location {
    /// The copy of this name.
    Copy(String),
    /// The checkout itself, where the user may have any of these commits' files.
    Checkout(Vec<Id>),
}

pub struct Slot {
    pub(super) machine: Arc<Machine>,
    scope: Arc<Scope>,
    pub number: usize,
    location: Location,
    copy: Option<(PathBuf, Shared<EvalCopy>)>,
    in_place: Option<InPlace>,
    pub(super) last_took: Duration,
    /// Runs are in the loosest sandbox that still protects the user's files.
    pub(super) is_loosened: bool,
    watch: Option<Shared<CheckoutWatch>>,
    /// The eval that ran here last, and so whose products are here.
    built: Option<(Id, String)>,
    scratch: Option<Scratch>,
    /// What the baseline's first run showed, for its later ones.
    pub(super) learnt: Option<Outputs>,
    pub carried: Carried,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// `is_watched`: note which of the user's files it reads.
    Eval {
        is_watched: bool,
    },
    Other,
}

pub struct Order<'a> {
    pub commit: &'a Id,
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
}

impl Ran {
    fn value(&self) -> Option<f64> {
        Some(self.printed.as_ref()?.metric.as_ref().ok()?.value)
    }

    pub(super) fn has_value(&self) -> bool {
        self.end.success() && self.value().is_some()
    }

    /// The last line of output, which most often says what went wrong.
    pub fn last_words(&self) -> String {
        let lines = || self.output.lines().rev().map(str::trim).filter(|line| !line.is_empty());
        let is_error = |line: &&str| line.to_lowercase().contains("error") && !line.contains("***");
        text::one_line(
            lines().take(40).find(is_error).or(lines().next()).unwrap_or("no output"),
            200,
        )
    }
}

impl Slot {
    pub fn new(
        machine: Arc<Machine>,
        scope: Arc<Scope>,
        number: usize,
        location: Location,
    ) -> Slot {
        let (copy, in_place, last_took, built, scratch, learnt, carried) = Default::default();
        let watch = machine.confiner.watch(&machine.base).map(Shared::new);
        Slot {
            is_loosened: false,
            watch,
            machine,
            scope,
            number,
            location,
            copy,
            in_place,
            last_took,
            built,
            scratch,
            learnt,
            carried,
        }
    }

    /// Runs a gate, or another command that may use what this commit's eval left.
    pub async fn run(&mut self, order: &Order<'_>) -> Result<Ran> {
        if !self.has_built(order.commit) {
            self.built = None;
        }
        Ok(self.run_surely(order, &self.outputs_of(order), Role::Other).await?.0)
    }

    /// Runs the eval itself: it sees nothing of the run before, and later commands see its products.
    pub async fn run_eval(&mut self, order: &Order<'_>) -> Result<Ran> {
        let ran = match order.outputs.is_none() && self.learnt.is_none() {
            true => return self.survey(order).await,
            false => self.run_given(order, &self.outputs_of(order), false).await?.0,
        };
        self.built = Some((order.commit.clone(), order.command.to_owned()));
        Ok(ran)
    }

    pub fn has_built(&self, commit: &Id) -> bool {
        self.built.as_ref().is_some_and(|(built, _)| built == commit)
    }

    pub(super) fn copy(&self) -> Option<Shared<EvalCopy>> {
        self.copy.as_ref().map(|(_, copy)| copy.clone())
    }

    fn outputs_of(&self, order: &Order<'_>) -> Outputs {
        order.outputs.map(Outputs::new).or(self.learnt.clone()).unwrap_or_default()
    }

    /// Runs the eval without the user's files that `outputs` makes.
    pub(super) async fn run_given(
        &mut self,
        order: &Order<'_>,
        outputs: &Outputs,
        is_watched: bool,
    ) -> Result<(Ran, Review)> {
        self.built = None;
        self.run_surely(order, outputs, Role::Eval { is_watched }).await
    }

    /// The cache folder may be cleaned at any time, so a run that lost files gets a second try. If
    /// it loses them again, it removed them itself.
    async fn run_surely(
        &mut self,
        order: &Order<'_>,
        outputs: &Outputs,
        role: Role,
    ) -> Result<(Ran, Review)> {
        let first = self.run_once(order, outputs, role).await;
        let is_lost = self.forget_lost_copy().await;
        let tries_again = match &first {
            Ok((_, review)) => is_lost || review.has_lost_files,
            Err(error) => is_lost && error.kind != Kind::Interrupted,
        };
        if !tries_again {
            return first;
        }
        if let Some((_, command)) = self.built.take().filter(|_| role == Role::Other) {
            let eval = Order { command: &command, time_box: FIRST_TIME_BOX, reads: None, ..*order };
            self.run_once(&eval, outputs, Role::Eval { is_watched: false }).await?;
            self.built = Some((order.commit.clone(), command));
        }
        self.run_once(order, outputs, role).await
    }

    async fn forget_lost_copy(&mut self) -> bool {
        let Some(copy) = self.copy() else { return false };
        let is_lost = copy.with(|copy| copy.is_lost()).await;
        self.copy.take_if(|_| is_lost).is_some()
    }

    async fn run_once(
        &mut self,
        order: &Order<'_>,
        outputs: &Outputs,
        role: Role,
    ) -> Result<(Ran, Review)> {
        let (ran, review) = match &self.location {
            Location::Copy(name) => self.run_in_copy(&name.clone(), order, outputs, role).await?,
            Location::Checkout(versions) => {
                (self.run_in_place(&versions.clone(), order).await?, Review::default())
            }
        };
        self.last_took = Duration::from_secs_f64(ran.seconds);
        match ran.end {
            End::Cancelled => Err(Error::interrupted()),
            _ => Ok((ran, review)),
        }
    }

    async fn run_in_copy(
        &mut self,
        name: &str,
        order: &Order<'_>,
        outputs: &Outputs,
        role: Role,
    ) -> Result<(Ran, Review)> {
        let (root, copy) = self.ready_copy(name, order, outputs).await?;
        let was_watched = role == Role::Eval { is_watched: true };
        if was_watched {
            copy.with(EvalCopy::forget_reads).await?;
        }
        let mut ran = self.watching(order, self.execute(&root, order)).await?;
        let ending = Ending {
            outputs: order.outputs.map(Outputs::new),
            is_good_eval: role != Role::Other && ran.end.success(),
            value: ran.value(),
            was_watched,
        };
        let mut review = copy.with(move |copy| copy.review_run(&ending)).await?;
        ran.rewrote = std::mem::take(&mut review.rewrote);

        let says_full = !ran.end.success() && ran.output.contains("No space left on device");
        if says_full || workspace::check_space(&root).is_err() {
            // If its own files filled the disk, the run is to blame, and the climb goes on.
            self.scratch = None;
            copy.with(EvalCopy::drop_products).await?;
            if ran.end.success() {
                workspace::check_space(&root)?
            } else {
                workspace::check_room(&root)?
            }
        }
        Ok((ran, review))
    }

    /// Without a sandbox, halts if `work` changes the checkout.
    async fn watching<T>(
        &self,
        order: &Order<'_>,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let Some(watch) = &self.watch else { return work.await };
        watch.with(CheckoutWatch::before_run).await?;
        let (done, commit) = (work.await?, order.commit.clone());
        watch.with(move |watch| watch.after_run(&commit)).await.map(|()| done)
    }

    async fn ready_copy(
        &mut self,
        name: &str,
        order: &Order<'_>,
        outputs: &Outputs,
    ) -> Result<(PathBuf, Shared<EvalCopy>)> {
        loop {
            let (root, copy) = match self.copy.clone() {
                Some(ready) => ready,
                None => {
                    let ready = self.make_copy(name, order).await?;
                    self.copy.insert(ready).clone()
                }
            };
            let start = Start {
                keeps_products: self.built.is_some(),
                is_unguarded: !self.machine.confiner.seals_copies(),
                is_alone: self.machine.work.slots.len() == 1 && self.machine.runner.is_local(),
            };
            let (commit, outputs) = (order.commit.clone(), outputs.clone());
            let ahead = copy.with(move |copy| copy.switch(&commit, &outputs, start)).await?;
            if copy.with(|copy| copy.is_spoilt).await {
                self.copy = None;
                EvalCopy::discard(&self.machine.base, name)?;
                continue;
            }
            // A node has a temporary folder of its own, which Slurm looks after.
            if self.machine.runner.is_local() && (!start.keeps_products || self.scratch.is_none()) {
                self.scratch.get_or_insert_with(|| Scratch::of(&root)).empty()?;
            }
            if self.last_took >= SLOW_RUN {
                tokio::time::sleep(ahead.min(Duration::from_secs(1))).await;
            }
            return Ok((root, copy));
        }
    }

    async fn make_copy(
        &self,
        name: &str,
        order: &Order<'_>,
    ) -> Result<(PathBuf, Shared<EvalCopy>)> {
        (order.progress)("copying the checkout");
        let (machine, scope, name) = (self.machine.clone(), self.scope.clone(), name.to_owned());
        let open = move || {
            EvalCopy::open(machine.base.clone(), &name, machine.work.setup.as_deref(), scope)
        };
        let copy = Shared::make(open).await?;
        let (root, is_set_up) = copy.with(|copy| (copy.root().to_owned(), copy.is_set_up())).await;
        if !is_set_up {
            self.watching(order, self.set_up(&root, order)).await?;
            copy.with(EvalCopy::accept_setup).await?;
        }
        Ok((root, copy))
    }

    /// Always on this machine: a cluster's nodes often have no network.
    async fn set_up(&self, root: &Path, order: &Order<'_>) -> Result<()> {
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

    async fn run_in_place(&mut self, versions: &[Id], order: &Order<'_>) -> Result<Ran> {
        let base = &self.machine.base;
        let in_place = match self.in_place.take() {
            Some(in_place) => in_place,
            None => {
                let in_place = InPlace::open(base.clone(), &self.scope, versions)?;
                self.set_up(&base.repo.root, order).await?;
                in_place
            }
        };
        let ran = match in_place.swap_in(order.commit) {
            Ok(()) => self.execute(&base.repo.root, order).await,
            Err(error) => Err(error),
        };
        let swapped_out = in_place.swap_out();
        self.in_place = Some(in_place);
        swapped_out.and(ran)
    }

    async fn execute(&self, root: &Path, order: &Order<'_>) -> Result<Ran> {
        self.execute_on(&*self.machine.runner, root, order).await
    }

    async fn execute_on(&self, runner: &dyn Runner, root: &Path, order: &Order<'_>) -> Result<Ran> {
        let mut placing =
            Placing { slot: self.number, beside: order.beside, progress: order.progress };
        let mut lost = 0;
        loop {
            let mut capture = Capture::new(order, &self.machine.secrets)?;
            let job = self.job(root, order, capture.seed)?;
            let sink = &mut |_: Stream, bytes: &[u8]| capture.take(bytes);
            match runner.run(job, placing, &self.machine.cancel, sink).await? {
                Outcome::Finished { finished, place } => return Ok(capture.finish(finished, place)),
                Outcome::Lost(why) if lost + 1 >= LOST_JOBS_TO_HALT => {
                    let cause = format!("{LOST_JOBS_TO_HALT} jobs in a row were lost: {why}");
                    return Err(Error::halted(cause).fix(
                        "check the machines (on Slurm, with `sinfo -R`); `upslope run` goes on from here",
                    ));
                }
                Outcome::Lost(why) => {
                    tracing::warn!("the job was lost and is submitted again: {why}");
                    (placing.beside, lost) = (None, lost + 1);
                }
            }
        }
    }

    fn job(&self, root: &Path, order: &Order<'_>, seed: u32) -> Result<Job> {
        let repo = &self.machine.base.repo;
        let folder: PathBuf = root.join(&repo.prefix).components().collect();
        let mut job = Job::shell(order.command, folder, order.time_box)
            .env("UPSLOPE_SEED", seed.to_string())
            .env("UPSLOPE_SLOT", self.number.to_string())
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
        job.confinement = self.machine.confiner.for_eval(root);
        if let Some(confinement) = job.confinement.as_mut().filter(|_| self.is_loosened) {
            (confinement.sandbox, confinement.allows_privileges) = (Sandbox::Landlock, true);
        }
        job.merge_streams = true;
        Ok(job)
    }
}
