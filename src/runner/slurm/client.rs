//! Slurm's command-line programs.

use std::ffi::OsString;
use std::time::Duration;

use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::fate::FORGOTTEN;
use crate::error::{Error, Result};
use crate::process::{self, End, Job};
use crate::text;

pub(super) const PROGRAMS: [&str; 4] = ["sbatch", "squeue", "scancel", "sinfo"];
/// How long the controller may stay silent before a person is asked to look.
const OUTAGE: Duration = Duration::from_secs(30 * 60);
/// sbatch itself retries for two minutes when the queue is full.
const CALL_TIME: Duration = Duration::from_secs(180);

/// A program's output, or why Slurm did not do as asked.
pub(super) type Answer<T> = Result<T, Rebuff>;

#[derive(Debug)]
pub(super) enum Rebuff {
    Unreachable(String),
    /// The user has as many jobs as they may.
    Quota(String),
    Refused(String),
}

impl Rebuff {
    fn from_words(words: String) -> Rebuff {
        let outage = [
            "unable to contact",
            "timed out",
            "zero bytes",
            "connection re",
            "connect failure",
            "temporarily",
            "transport endpoint",
            "unexpected message",
            "standby mode",
        ];
        let lower = words.to_lowercase();
        if outage.iter().any(|sign| lower.contains(sign)) {
            Rebuff::Unreachable(words)
        } else if lower.contains("submitjob") {
            Rebuff::Quota(words)
        } else {
            Rebuff::Refused(words)
        }
    }

    pub(super) fn words(&self) -> &str {
        let (Rebuff::Unreachable(words) | Rebuff::Quota(words) | Rebuff::Refused(words)) = self;
        words
    }
}

fn command(program: &str, args: impl IntoIterator<Item = impl Into<OsString>>) -> Job {
    // By our own PATH, since sbatch runs with the eval's.
    let program = process::which(program).unwrap_or_else(|| program.into());
    let mut job = Job::program(program, args, ".", CALL_TIME);
    // Personal defaults that would hide our jobs from us, or change what a job is.
    let misleading =
        ["SQUEUE_", "SCANCEL_", "SINFO_", "SBATCH_WAIT", "SBATCH_ARRAY_INX", "SBATCH_CLUSTERS"];
    for (name, _) in std::env::vars_os() {
        if misleading.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes())) {
            job = job.env_remove(name);
        }
    }
    job
}

async fn ask(job: Job) -> Result<Answer<String>> {
    let ran = process::capture(job, &CancellationToken::new()).await?;
    Ok(match ran.finished.end {
        End::Exited(0) => Ok(ran.out),
        End::Exited(_) => Err(Rebuff::from_words(text::one_line(&ran.err, 400))),
        end => Err(Rebuff::Unreachable(end.to_string())),
    })
}

/// Submits a script and gives the job's id. `env` travels inside Slurm, not through the spool.
pub(super) async fn submit(
    args: Vec<String>,
    script: Vec<u8>,
    env: Vec<(OsString, Option<OsString>)>,
) -> Result<Answer<String>> {
    let mut job = Job { stdin: script, ..command("sbatch", args) };
    job.env.extend(env);
    // A site's wrapper may print before the id, and a federation adds `;cluster` after it.
    let id = |out: &str| out.lines().last()?.split(';').next().map(|id| id.trim().to_owned());
    Ok(ask(job).await?.map(|out| id(&out).unwrap_or_default()))
}

#[derive(Debug)]
pub(super) struct JobStatus {
    pub state: String,
    pub node: String,
    pub reason: String,
}

impl JobStatus {
    pub(super) fn has_ended(&self) -> bool {
        let ends = "COMPLETED FAILED CANCELLED TIMEOUT PREEMPTED NODE_FAIL BOOT_FAIL DEADLINE \
                    OUT_OF_MEMORY REVOKED";
        self.state == FORGOTTEN || ends.split(' ').any(|end| end == self.state)
    }

    /// Why a job that has not ended will give no sound measurement.
    pub(super) fn hopeless(&self) -> Option<String> {
        match self.state.as_str() {
            "SUSPENDED" | "STOPPED" => Some(format!("the job on {} was suspended", self.node)),
            "REQUEUED" | "REQUEUE_HOLD" | "SPECIAL_EXIT" => Some("the job was requeued".into()),
            "PENDING" if self.reason.contains("requeued") => {
                Some(format!("the job did not start ({})", self.reason))
            }
            _ => None,
        }
    }
}

pub(super) async fn status(id: &str) -> Result<Answer<JobStatus>> {
    let args = ["--noheader", "--all", "--states=all", "--format=%T|%N|%r", "--jobs", id];
    let out = match ask(command("squeue", args)).await? {
        Ok(out) => out,
        Err(failure) if failure.words().contains("Invalid job id specified") => String::new(),
        Err(failure) => return Ok(Err(failure)),
    };
    let mut fields = out.lines().last().unwrap_or(FORGOTTEN).splitn(3, '|');
    let mut next = || fields.next().unwrap_or_default().trim().to_owned();
    Ok(Ok(JobStatus { state: next(), node: next(), reason: next() }))
}

/// False too while the controller does not answer; the next poll asks again.
pub(super) async fn is_out_of_service(node: &str) -> Result<bool> {
    let args = ["--noheader", "--all", "--format=%T", "--nodes", node];
    let signs = ["down", "drain", "fail", "maint", "inval", "*"];
    // A node that is only `powered_down` is started on demand.
    let out_of_service =
        |state: &str| !state.starts_with("power") && signs.iter().any(|sign| state.contains(sign));
    Ok(ask(command("sinfo", args)).await?.is_ok_and(|out| out.lines().any(out_of_service)))
}

fn own_user() -> String {
    format!("--user={}", rustix::process::getuid().as_raw())
}

/// Cancels this user's jobs whose names are `chosen`, and waits until they have left their nodes.
pub(super) async fn clear(chosen: impl Fn(&str) -> bool, within: Duration) -> Result<()> {
    let mut obstacle = "the controller does not answer".to_owned();
    let clearing = async {
        let mut pause = Duration::from_millis(100);
        loop {
            let args = ["--noheader", "--all", "--format=%i %j", &own_user()];
            match ask(command("squeue", args)).await? {
                Ok(out) => {
                    let jobs = out.lines().filter_map(|line| line.trim().split_once(' '));
                    let ids: Vec<_> = jobs.filter(|job| chosen(job.1)).map(|job| job.0).collect();
                    if ids.is_empty() {
                        return Ok(());
                    }
                    obstacle = format!("{} will not end", ids.join(", "));
                    if let Err(failure) = ask(command("scancel", ids)).await? {
                        obstacle = failure.words().into();
                    }
                }
                Err(failure) => obstacle = failure.words().into(),
            }
            sleep(pause).await;
            pause = pause.mul_f64(1.5).min(Duration::from_secs(10));
        }
    };
    tokio::time::timeout(within, clearing).await.unwrap_or_else(|_| {
        Err(Error::halted(format!("cannot cancel upslope's Slurm jobs: {obstacle}"))
            .fix("look at `squeue --me`, then run the same command again"))
    })
}

/// Stands for a job that may exist under a name, and cancels it if dropped.
pub(super) struct Claim(Option<String>);

impl Claim {
    pub(crate) fn new(name: &str) -> Claim {
        Claim(Some(name.into()))
    }

    /// The job is known not to exist any more.
    pub(super) fn release(&mut self) {
        self.0 = None;
    }

    /// Cancels the job and waits until it is gone.
    pub(super) async fn clear(&mut self, within: Duration) -> Result<()> {
        let cleared = clear(|name| Some(name) == self.0.as_deref(), within).await;
        self.release();
        cleared
    }

    /// One short try at cancelling the job.
    pub(super) async fn withdraw(&mut self) {
        if let Some(name) = self.0.take() {
            withdraw(&name).await;
        }
    }
}

async fn withdraw(name: &str) {
    let job = command("scancel", [own_user(), format!("--name={name}")]);
    match ask(Job { time_box: Duration::from_secs(5), ..job }).await {
        Ok(Ok(_)) => {}
        Ok(Err(failure)) => tracing::warn!("cannot cancel {name}: {}", failure.words()),
        Err(error) => tracing::warn!("cannot cancel {name}: {error}"),
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let Some(name) = self.0.take() else { return };
        // On a runtime of its own, because ours may be shutting down.
        std::thread::scope(|scope| {
            scope.spawn(|| {
                match tokio::runtime::Builder::new_current_thread().enable_all().build() {
                    Ok(runtime) => runtime.block_on(withdraw(&name)),
                    Err(error) => tracing::warn!("cannot cancel {name}: {error}"),
                }
            });
        });
    }
}

/// Rides out a silent controller, up to a point.
pub(super) struct Patience {
    since: Option<Instant>,
}

impl Patience {
    pub(crate) fn new() -> Patience {
        Patience { since: None }
    }

    /// Notes a failure and says how long to wait before the next try.
    pub(super) fn next_pause(&mut self, why: &str) -> Result<Duration> {
        match self.since.get_or_insert_with(Instant::now).elapsed() {
            waited if waited > OUTAGE => Err(unreachable(why)),
            waited => Ok(waited.clamp(Duration::from_secs(1), Duration::from_secs(30))),
        }
    }
}

pub(super) fn unreachable(why: &str) -> Error {
    Error::halted(format!("the Slurm controller does not answer: {why}"))
        .fix("run the same command again once `sinfo` works")
}
