//! One slot: runs commands on commits, one at a time, in a place where no agent has worked.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::capture::Capture;
use super::slurm::{self, Slurm};
use crate::copy::{Base, EvalCopy, Fences, InPlace, Shared};
use crate::error::{Error, Result};
use crate::metric::Printed;
use crate::plan::{Target, Work};
use crate::process::{self, End, Job, Stream};
use crate::repo::Id;
use crate::scope::Scope;
use crate::secrets::Secrets;
use crate::text;

/// For a command whose usual length is not known yet.
pub const FIRST_TIME_BOX: Duration = Duration::from_secs(3600);
const LOST_JOBS_TO_HALT: u32 = 20;
/// After a run this long, waiting out a second costs less than a build that runs twice.
const SLOW_RUN: Duration = Duration::from_secs(2);

/// What all benches share.
pub struct Rig {
    pub base: Arc<Base>,
    pub fences: Fences,
    pub work: Work,
    pub slurm: Option<Slurm>,
    pub secrets: Arc<Secrets>,
    pub cancel: CancellationToken,
}

pub enum Site {
    /// The copy of this name.
    Copy(String),
    /// The checkout itself, where the user may have any of these commits' files.
    Checkout(Vec<Id>),
}

pub struct Bench {
    rig: Arc<Rig>,
    scope: Arc<Scope>,
    pub slot: usize,
    site: Site,
    copy: Option<(PathBuf, Shared<EvalCopy>)>,
    in_place: Option<InPlace>,
    last_took: Duration,
    /// The commit whose eval ran here last, and so whose build products are here.
    built: Option<Id>,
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
    /// The slot, or the Slurm node.
    pub place: String,
    /// The start and end of both streams, masked and inert.
    pub output: String,
    pub printed: Option<Printed>,
    /// What it wrote besides its known outputs.
    pub rewrote: Vec<PathBuf>,
}

impl Ran {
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

impl Bench {
    pub fn new(rig: Arc<Rig>, scope: Arc<Scope>, slot: usize, site: Site) -> Bench {
        let (copy, in_place, last_took, built) = Default::default();
        Bench { rig, scope, slot, site, copy, in_place, last_took, built }
    }

    pub async fn run(&mut self, order: &Order<'_>) -> Result<Ran> {
        if !self.has_built(order.commit) {
            self.built = None;
        }
        let ran = match &self.site {
            Site::Copy(name) => self.run_in_copy(&name.clone(), order).await?,
            Site::Checkout(versions) => self.run_in_place(&versions.clone(), order).await?,
        };
        self.last_took = Duration::from_secs_f64(ran.seconds);
        match ran.end {
            End::Cancelled => Err(Error::interrupted()),
            // No candidate is to blame for it, and the next would fare no better.
            end if !end.success() && ran.output.contains("No space left on device") => {
                Err(Error::halted(format!("the disk is full: {}", ran.last_words()))
                    .fix("free some disk space, then run the same command again"))
            }
            _ => Ok(ran),
        }
    }

    /// Runs the eval itself: it sees nothing of the run before, and later commands see its products.
    pub async fn run_eval(&mut self, order: &Order<'_>) -> Result<Ran> {
        self.built = None;
        let ran = self.run(order).await?;
        self.built = Some(order.commit.clone());
        Ok(ran)
    }

    pub fn has_built(&self, commit: &Id) -> bool {
        self.built.as_ref() == Some(commit)
    }

    /// Says that the last run was of a proven version, so that what it cached may stay.
    pub async fn keep_caches(&self) -> Result<()> {
        match &self.copy {
            Some((_, copy)) => copy.with(EvalCopy::keep_caches).await,
            None => Ok(()),
        }
    }

    async fn run_in_copy(&mut self, name: &str, order: &Order<'_>) -> Result<Ran> {
        let (root, copy) = match self.copy.clone() {
            Some(ready) => ready,
            None => {
                let ready = self.make_copy(name, order).await?;
                self.copy.insert(ready).clone()
            }
        };
        let (commit, keeps_products) = (order.commit.clone(), self.built.is_some());
        if self.rig.fences.for_eval(&root).is_none() {
            copy.with(EvalCopy::undo_intrusions).await?;
        }
        let ahead = copy.with(move |copy| copy.switch(&commit, keeps_products)).await?;
        if self.last_took >= SLOW_RUN {
            tokio::time::sleep(ahead.min(Duration::from_secs(1))).await;
        }
        let mut ran = self.execute(&root, order).await?;
        let (scope, outputs) = (self.scope.clone(), order.outputs.map(<[PathBuf]>::to_vec));
        ran.rewrote = copy.with(move |copy| copy.review_run(&scope, outputs.as_deref())).await?;
        Ok(ran)
    }

    async fn make_copy(
        &self,
        name: &str,
        order: &Order<'_>,
    ) -> Result<(PathBuf, Shared<EvalCopy>)> {
        (order.progress)("copying the checkout");
        let (rig, scope, name) = (self.rig.clone(), self.scope.clone(), name.to_owned());
        let open =
            move || EvalCopy::open(rig.base.clone(), &name, rig.work.setup.as_deref(), &scope);
        let copy = Shared::make(open).await?;
        let (root, is_set_up) = copy.with(|copy| (copy.root().to_owned(), copy.is_set_up())).await;
        if !is_set_up {
            self.set_up(&root, order).await?;
            copy.with(EvalCopy::accept_setup).await?;
        }
        Ok((root, copy))
    }

    /// Always on this machine: a cluster's nodes often have no network.
    async fn set_up(&self, root: &Path, order: &Order<'_>) -> Result<()> {
        let Some(command) = &self.rig.work.setup else { return Ok(()) };
        let order = Order { command, time_box: FIRST_TIME_BOX, reads: None, ..*order };
        let mut capture = Capture::new(&order, &self.rig.secrets)?;
        let sink = &mut |_: Stream, bytes: &[u8]| capture.take(bytes);
        let finished = process::run(self.job(root, &order), &self.rig.cancel, sink).await?;
        let ran = capture.finish(finished, String::new());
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
        let base = &self.rig.base;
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
        let cancel = &self.rig.cancel;
        let Some(slurm) = &self.rig.slurm else {
            let mut capture = Capture::new(order, &self.rig.secrets)?;
            let sink = &mut |_: Stream, bytes: &[u8]| capture.take(bytes);
            let finished = process::run(self.job(root, order), cancel, sink).await?;
            return Ok(capture.finish(finished, format!("slot {}", self.slot)));
        };
        let mut node = order.beside;
        let mut lost = 0;
        loop {
            let mut capture = Capture::new(order, &self.rig.secrets)?;
            let sink = &mut |_: Stream, bytes: &[u8]| capture.take(bytes);
            match slurm.run(self.job(root, order), node, cancel, sink, order.progress).await? {
                slurm::Ran::Finished { finished, node } => {
                    return Ok(capture.finish(finished, node));
                }
                slurm::Ran::Lost(why) if lost + 1 >= LOST_JOBS_TO_HALT => {
                    return Err(Error::halted(format!(
                        "Slurm lost {LOST_JOBS_TO_HALT} jobs in a row: {why}"
                    ))
                    .fix("see `sinfo -R`; `upslope run` goes on from here"));
                }
                slurm::Ran::Lost(why) => {
                    tracing::warn!("the job was lost and is submitted again: {why}");
                    (node, lost) = (None, lost + 1);
                }
            }
        }
    }

    fn job(&self, root: &Path, order: &Order<'_>) -> Job {
        let repo = &self.rig.base.repo;
        let folder: PathBuf = root.join(&repo.prefix).components().collect();
        let mut job = Job::shell(order.command, folder, order.time_box)
            .env("UPSLOPE_SEED", fastrand::u32(1..1 << 31).to_string())
            .env("UPSLOPE_SLOT", self.slot.to_string())
            // Lines then come in the order of a terminal, and `watch` sees them at once.
            .env("PYTHONUNBUFFERED", "1");
        if let Some(gpu) = &self.rig.work.slots[self.slot].gpu {
            job = job.env("CUDA_VISIBLE_DEVICES", gpu);
        }
        if root != repo.root {
            job.env.extend(super::environment::for_copy(&repo.root, root));
        }
        job.fence = self.rig.fences.for_eval(root);
        job.merge_streams = true;
        job
    }
}
