//! Runs jobs through Slurm, over a shared file system.
//!
//! Each job gets a folder in the spool. The batch script starts a copy of upslope on the node,
//! which runs the job as it would locally and leaves the output and the result in that folder.

mod client;
mod fate;
mod follow;
mod node;
mod output;
mod spool;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use async_trait::async_trait;
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use self::client::{JobStatus, Patience, Rebuff};
use self::fate::Fate;
use self::follow::{Followed, SLOWEST_POLL, follow, objects_to_limit};
pub use self::node::{NODE_ARGUMENT, serve_on_node};
use self::spool::Folder;
use super::{JobOutcome, Placing, Runner};
use crate::error::{Error, Kind, Result};
use crate::process::{self, End, Finished, Job, Sink, Stream};
use crate::text;

/// Long options with which a job could not be followed, or would lose its environment.
const UNSUPPORTED: [&str; 5] = ["--array", "--clusters", "--export", "--wait", "--wrap"];
/// How long Slurm may take to clear a cancelled job off its node.
const CLEARING: Duration = Duration::from_secs(600);

#[derive(Debug)]
pub struct Slurm {
    options: Vec<String>,
    /// Every job's name is this, a dot, and a random word.
    family: String,
    spool: PathBuf,
    binary: OnceCell<PathBuf>,
    /// Ask for the time box as the time limit, which lets short jobs fill gaps in the schedule.
    sets_limit: AtomicBool,
    /// Jobs in a row in which our own part failed.
    broken_jobs: AtomicU32,
}

/// Hears each change in a job's standing: `queued (Resources)`, then `running on n1`.
pub type OnQueue<'a> = dyn Fn(&str) + Send + Sync + 'a;

impl Slurm {
    /// `options` are for `sbatch`. `tag` is unique to the climb, and the nodes can reach `spool`.
    pub fn new(options: Vec<String>, tag: &str, spool: &Path) -> Slurm {
        let plain: String = tag
            .chars()
            .filter(|c| c.is_ascii_alphanumeric() || "-_".contains(*c))
            .take(40)
            .collect();
        let digest = Sha256::digest(tag);
        let family = format!("upslope-{plain}-{:02x}{:02x}{:02x}", digest[0], digest[1], digest[2]);
        let limited = std::env::var_os("SBATCH_TIMELIMIT").is_some()
            || options.iter().any(|option| option.starts_with("-t") || named(option, "--time"));
        Slurm {
            options,
            spool: spool.join(&family),
            family,
            binary: OnceCell::new(),
            sets_limit: AtomicBool::new(!limited),
            broken_jobs: AtomicU32::new(0),
        }
    }

    pub(super) fn of_climb(options: &[String], copies: &Path) -> Slurm {
        let tag = text::digest(copies.file_name().unwrap_or_default().as_encoded_bytes());
        Slurm::new(options.to_vec(), &tag[..12], &super::spool_in(copies))
    }
}

#[async_trait]
impl Runner for Slurm {
    /// Checks that Slurm is there and would take a job with these options.
    async fn check(&self) -> Result<()> {
        if let Some(option) = self.options.iter().find(|option| unsupported(option)) {
            return Err(Error::usage(format!("`runner: slurm` cannot work with {option}"))
                .fix("remove that option"));
        }
        if let Some(missing) = client::PROGRAMS.iter().find(|name| process::which(name).is_none()) {
            return Err(Error::usage(format!("`runner: slurm` needs {missing} on the PATH"))
                .fix("start upslope on a login node of the cluster, or set `runner: local`"));
        }
        let mut args = self.arguments(&self.family, Duration::ZERO, None);
        args.push("--test-only".into());
        match client::submit(args, "#!/bin/sh\n".into(), Vec::new()).await? {
            Ok(_) | Err(Rebuff::Quota(_)) => Ok(()),
            Err(Rebuff::Unreachable(why)) => Err(client::unreachable(&why)),
            Err(Rebuff::Refused(why)) => Err(refusal(Kind::Usage, &why)),
        }
    }

    /// Cancels the jobs that an earlier run of this climb left, and waits until they are gone.
    async fn cancel_leftovers(&self) -> Result<()> {
        spool::remove_jobs(&self.spool)?;
        let ours = |name: &str| name.rsplit_once('.').is_some_and(|(of, _)| of == self.family);
        client::clear(ours, CLEARING).await
    }

    /// The output reaches `sink` once the job has ended.
    async fn run(
        &self,
        job: Job,
        placing: Placing<'_>,
        cancel: &CancellationToken,
        sink: &mut Sink<'_>,
    ) -> Result<JobOutcome> {
        let Placing { beside: node, progress: on_queue, .. } = placing;
        let binary = self.binary.get_or_try_init(|| spool::install(&self.spool)).await?;
        let mut patience = Patience::new();
        loop {
            let name = format!("{}.{:016x}", self.family, fastrand::u64(..));
            let folder = Folder::create(&self.spool, &name, &job)?;
            let mut claim = client::Claim::new(&name);
            let our_limit = self.sets_limit.load(Relaxed);
            let mut args = self.arguments(&name, job.time_box, node);
            args.extend(folder.options());

            let submitting = client::submit(args, folder.script(binary), job.env.clone());
            let Some(submitted) = cancel.run_until_cancelled(submitting).await else {
                return Ok(cancelled(claim).await);
            };
            let pause = match submitted? {
                Ok(id) => {
                    let following = follow(&id, &folder, node, our_limit, on_queue);
                    let Some(last) = cancel.run_until_cancelled(following).await else {
                        return Ok(cancelled(claim).await);
                    };
                    match last? {
                        Followed::Ended(status) => {
                            claim.release();
                            return self.collect(status, &folder, job.time_box, sink).await;
                        }
                        Followed::GivenUp(why) => {
                            cancel.run_until_cancelled(claim.clear(CLEARING)).await.transpose()?;
                            return Ok(JobOutcome::Lost(why));
                        }
                        Followed::LimitTooLong => self.drop_limit(),
                    }
                }
                Err(Rebuff::Unreachable(why)) => {
                    on_queue("waiting for the Slurm controller");
                    patience.next_pause(&why)?
                }
                Err(Rebuff::Quota(why)) => {
                    on_queue(&format!("waiting to submit ({why})"));
                    SLOWEST_POLL
                }
                Err(Rebuff::Refused(why)) if our_limit && objects_to_limit(&why) => {
                    self.drop_limit()
                }
                Err(Rebuff::Refused(why)) => {
                    claim.release();
                    return match node {
                        Some(node) if why.to_lowercase().contains("node") => {
                            Ok(JobOutcome::Lost(format!("Slurm takes no job for {node}: {why}")))
                        }
                        _ => Err(refusal(Kind::Halted, &why)),
                    };
                }
            };
            // A submission may have arrived although its answer did not. Without its folder such
            // a job ends at once, even if it cannot be cancelled now.
            drop(folder);
            claim.withdraw().await;
            if cancel.run_until_cancelled(sleep(pause)).await.is_none() {
                return Ok(cancelled(claim).await);
            }
        }
    }
}

impl Slurm {
    /// The user's options, then ours, which win.
    fn arguments(&self, name: &str, time_box: Duration, node: Option<&str>) -> Vec<String> {
        let mut args = self.options.clone();
        let fixed = ["--parsable", "--no-requeue", "--export=ALL"];
        args.extend(fixed.map(String::from));
        args.push(format!("--job-name={name}"));
        args.extend(node.map(|node| format!("--nodelist={node}")));
        if self.sets_limit.load(Relaxed) {
            let minutes = time_box.as_secs().div_ceil(60).min(365 * 24 * 60) + 2;
            args.push(format!("--time={minutes}"));
        }
        args
    }

    /// Leaves the time limit to the partition from now on, and gives the pause before a new try.
    fn drop_limit(&self) -> Duration {
        self.sets_limit.store(false, Relaxed);
        Duration::ZERO
    }

    async fn collect(
        &self,
        status: JobStatus,
        folder: &Folder,
        time_box: Duration,
        sink: &mut Sink<'_>,
    ) -> Result<JobOutcome> {
        let result = folder.result(status.state == "COMPLETED").await?;
        let node = result.as_ref().map_or(status.node.clone(), |result| result.node.clone());
        let log = folder.log()?;
        let finished = result.map(|result| result.finished);
        let elapsed = finished.map(|finished| finished.elapsed);
        let (finished, note) = match fate::decide(&status.state, finished, &log) {
            Fate::Finished(finished) => (finished, ""),
            Fate::OutOfMemory => (
                Finished { end: End::Signalled(9), elapsed: elapsed.unwrap_or_default() },
                "\nslurm: the job ran out of memory\n",
            ),
            Fate::OutOfTime => (
                Finished { end: End::TimedOut, elapsed: elapsed.unwrap_or(time_box) },
                "\nslurm: the job reached its time limit\n",
            ),
            Fate::Lost(why) => return Ok(JobOutcome::Lost(format!("the job on {node} {why}"))),
            Fate::Broken => return self.broken(&log, &node),
        };
        self.broken_jobs.store(0, Relaxed);
        output::replay(&folder.output(), sink).await?;
        if !note.is_empty() {
            sink(Stream::Err, note.as_bytes());
        }
        Ok(JobOutcome::Finished { finished, place: node })
    }

    /// Our own part of the job failed. One node may be at fault; three jobs in a row are the set-up.
    fn broken(&self, log: &str, node: &str) -> Result<JobOutcome> {
        let why = if log.is_empty() { "it left no result" } else { log };
        let cause = format!("the Slurm job on {node} failed: {why}");
        if self.broken_jobs.fetch_add(1, Relaxed) < 2 {
            return Ok(JobOutcome::Lost(cause));
        }
        Err(Error::halted(cause).fix(format!(
            "check that the nodes can reach {} and the eval's copy, and can run this build of upslope",
            self.spool.display()
        )))
    }
}

async fn cancelled(mut claim: client::Claim) -> JobOutcome {
    // Someone is waiting at a terminal. The job also ends by itself when its folder goes.
    if let Err(error) = claim.clear(Duration::from_secs(10)).await {
        tracing::warn!("{error}");
    }
    let finished = Finished { end: End::Cancelled, elapsed: Duration::ZERO };
    JobOutcome::Finished { finished, place: String::new() }
}

fn refusal(kind: Kind, why: &str) -> Error {
    Error::new(kind, format!("Slurm refuses the job: {why}"))
        .fix("correct the options after `runner: slurm`; `sinfo` lists the partitions")
}

fn named(option: &str, name: &str) -> bool {
    option.split('=').next() == Some(name)
}

fn unsupported(option: &str) -> bool {
    option != "--export=ALL"
        && (UNSUPPORTED.iter().any(|name| named(option, name))
            || ["-a", "-M", "-W"].iter().any(|short| option.starts_with(short)))
}
