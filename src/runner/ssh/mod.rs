//! Runs jobs on other machines through the system's `ssh`, with nothing installed there.
//!
//! The copy on this machine stays the truth, so the rules for what a run may see are the same ones.
//! Before a job, the copy's room gets a twin on the host, of which only the differences are sent.
//! After it, what the job did there is done here, with stand-ins for large files. A run that loses
//! its link has then changed nothing, and is simply run again.

mod client;
mod compare;
mod fetch;
mod host;
mod job;
mod link;
mod listing;
mod outside;
mod roll;
mod script;
mod send;
mod shares;
mod stand_in;
mod store;
mod twin;

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::Mutex;
use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use self::client::Client;
use self::host::{Host, Reach};
use self::link::{Link, Outcome, Setback};
use self::roll::Roll;
pub use self::roll::clear_hosts;
use self::script::Script;
use self::shares::Share;
use self::twin::{Differences, Twin};
use super::{Errand, InCopy, JobOutcome, Placing, Runner};
use crate::error::{Error, Result};
use crate::plan::Work;
use crate::process::{End, Finished, Job, Sink};
use crate::repo::Repo;

/// After Ctrl-C, to end the job and fetch what it did. The host's end needs no help to end it.
const PARTING: Duration = Duration::from_secs(5);
const TICK: Duration = Duration::from_millis(100);

pub(super) struct Ssh {
    hosts: Vec<Arc<Host>>,
    /// Slots take the hosts in turn.
    slots: Vec<Seat>,
    copies: PathBuf,
    shares: Vec<Share>,
    has_setup: bool,
    /// The variables and environment files that the user wants sent.
    to_send: globset::GlobSet,
    variables: Vec<(OsString, Option<OsString>)>,
    /// By host and room. One that is in use is taken out.
    twins: Mutex<HashMap<(String, PathBuf), Twin>>,
}

/// A slot's place on its host.
#[derive(Default)]
struct Seat {
    /// Taken out for a job, so that one whose job is cut short is never used again.
    link: Mutex<Option<Link>>,
    is_waiting: AtomicBool,
}

/// One job's use of a link and a twin.
struct Visit<'a> {
    host: &'a Host,
    link: Link,
    twin: Twin,
    copy: InCopy<'a>,
    copies: &'a Path,
    has_setup: bool,
    /// Whether the environment file at this path here may be sent.
    may_go: Arc<dyn Fn(&Path) -> bool + Send + Sync>,
    variables: &'a [(OsString, Option<OsString>)],
    progress: &'a (dyn Fn(&str) + Send + Sync),
}

impl Visit<'_> {
    async fn list_after(&mut self, script: Script) -> Outcome<Differences> {
        self.twin.list_after(script, self.host, &mut self.link).await
    }

    async fn run_errand(&mut self, errand: Errand<'_>) -> Outcome<Option<PathBuf>> {
        match errand {
            Errand::Watch(_) => Ok(None),
            Errand::Fetch(wanted) => {
                self.send().await?;
                (self.progress)(&format!("fetching files from {}", self.host.name()));
                self.fetch(wanted, false).await.map(|()| None)
            }
            Errand::FindBuild { places, has_commands } => {
                let shared = Vec::from_iter(self.host.facts().shared.iter().map(|it| &*it.1));
                let search = outside::search(&self.twin.name, has_commands, places, &shared);
                let action = format!("look for a build on {}", self.host.name());
                let found = crate::text::decode(&self.link.ask(&search).await?.ok(action)?);
                Ok(found.lines().next().map(|path| path.trim_start_matches('?').into()))
            }
        }
    }

    async fn carry_out(
        &mut self,
        job: &Job,
        cancel: &CancellationToken,
        sink: &mut Sink<'_>,
    ) -> Outcome<Finished> {
        self.send().await?;
        if self.host.facts().is_coarse {
            // A write in the second of the listing would not show in the next.
            sleep(Duration::from_secs(1)).await;
        }
        (self.progress)(&format!("running on {}", self.host.name()));
        let finished = self.run(job, cancel, sink).await?;
        // This also proves that the host's end is alive, and so has not ended the job itself.
        self.fetch(&[], !finished.end.success()).await.map(|()| finished)
    }
}

impl Ssh {
    pub(super) fn new(
        (options, hosts): (&[String], &[String]),
        work: &Work,
        repo: &Repo,
        copies: &Path,
    ) -> Result<Ssh> {
        let (roll, to_send) = (Roll::read(copies)?, job::to_send(options));
        let host = |name: &String| {
            let client = Client {
                host: name.clone(),
                options: options.to_vec(),
                folder: repo.folder().into(),
            };
            roll.host(client, copies).map(Arc::new)
        };
        Ok(Ssh {
            hosts: hosts.iter().map(host).collect::<Result<_>>()?,
            slots: work.slots.iter().map(|_| Seat::default()).collect(),
            copies: copies.to_owned(),
            shares: work.share.iter().map(|typed| Share::new(typed, repo)).collect(),
            has_setup: work.setup.is_some(),
            variables: job::variables(&to_send),
            to_send,
            twins: Mutex::default(),
        })
    }

    fn host_of(&self, slot: usize) -> &Arc<Host> {
        &self.hosts[slot % self.hosts.len()]
    }

    /// Waits for as long as the slot's host cannot be reached.
    async fn reach(&self, placing: Placing<'_>) {
        struct Waiting<'a>(&'a AtomicBool);
        impl Drop for Waiting<'_> {
            fn drop(&mut self) {
                self.0.store(false, Relaxed);
            }
        }
        let waiting = Waiting(&self.slots[placing.slot].is_waiting);
        while self.host_of(placing.slot).reach() != Reach::Up {
            waiting.0.store(true, Relaxed);
            self.trouble(placing.slot).inspect(|trouble| (placing.progress)(trouble));
            sleep(TICK).await;
        }
    }

    async fn begin<'a>(&'a self, placing: Placing<'a>) -> Outcome<Visit<'a>> {
        let (host, seat) = (self.host_of(placing.slot), &self.slots[placing.slot]);
        let copy = placing.copy.expect("a host has no checkout");
        Roll::note(host, &self.copies)?;
        let link = seat.link.lock().await.take().filter(|link| !link.is_deaf());
        let link = match link {
            Some(link) => link,
            None => host.connect(placing.slot).await?,
        };
        let (to_send, scope) = (self.to_send.clone(), copy.scope.clone());
        let root = copy.root.to_owned();
        let may_go = move |file: &Path| {
            let path = file.strip_prefix(&root).unwrap_or(file);
            scope.names(path) || is_named(&to_send, path)
        };
        Ok(Visit {
            twin: self.take_twin(host, copy.root).await,
            copies: &self.copies,
            has_setup: self.has_setup,
            may_go: Arc::new(may_go),
            variables: &self.variables,
            progress: placing.progress,
            host,
            link,
            copy,
        })
    }

    /// A link whose work has failed may be in the middle of a reply.
    async fn end<T>(&self, slot: usize, visit: Visit<'_>, outcome: Outcome<T>) -> Outcome<T> {
        self.put_twin(visit.host, visit.twin).await;
        if matches!(outcome, Ok(_) | Err(Setback::Spoilt(_))) {
            *self.slots[slot].link.lock().await = Some(visit.link);
        }
        outcome
    }

    async fn take_twin(&self, host: &Host, root: &Path) -> Twin {
        let key = (host.id.clone(), twin::room_of(root).to_owned());
        self.twins.lock().await.remove(&key).unwrap_or_else(|| Twin::of(root))
    }

    async fn put_twin(&self, host: &Host, twin: Twin) {
        self.twins.lock().await.insert((host.id.clone(), twin.room.clone()), twin);
    }
}

/// `*` for all variables says nothing about files.
fn is_named(to_send: &globset::GlobSet, file: &Path) -> bool {
    !to_send.is_match("ANY")
        && (to_send.is_match(file) || file.file_name().is_some_and(|name| to_send.is_match(name)))
}

#[async_trait]
impl Runner for Ssh {
    fn host(&self, slot: usize) -> Option<&str> {
        Some(self.host_of(slot).name())
    }

    fn visible_gpus(&self, slot: usize) -> Option<String> {
        self.host_of(slot).facts().visible_gpus.clone()
    }

    fn sends(&self, environment_file: &Path) -> bool {
        is_named(&self.to_send, environment_file)
    }

    fn hosts(&self) -> Vec<(String, String)> {
        let describe = |host: &Arc<Host>| {
            let facts = host.facts();
            let shell = if facts.has_bash { "bash" } else { "sh" };
            let folder = facts.folder.rsplit_once('/').map_or("", |(above, _)| above);
            (host.name().to_owned(), format!("{}, {shell}, copies in {folder}", facts.system))
        };
        self.hosts.iter().map(describe).collect()
    }

    fn trouble(&self, slot: usize) -> Option<String> {
        let host = self.host_of(slot);
        let Reach::Down(why) = host.reach() else { return None };
        Some(format!("the link to {} is lost: {why}", host.name()))
    }

    fn is_waiting(&self, slot: usize) -> bool {
        self.slots[slot].is_waiting.load(Relaxed)
    }

    /// Meets all hosts at once, which also ends what an earlier start has left running.
    async fn check(&self) -> Result<()> {
        let mut meetings = JoinSet::new();
        for (slot, host) in self.hosts.iter().cloned().enumerate() {
            let shares = self.shares.clone();
            meetings.spawn(async move { (slot, host.meet(slot, &shares).await) });
        }
        let mut met = meetings.join_all().await;
        met.sort_by_key(|(slot, link)| (link.is_err(), *slot));
        for (slot, link) in met {
            *self.slots[slot].link.lock().await = Some(link?);
            Roll::note(&self.hosts[slot], &self.copies)?;
        }
        Ok(())
    }

    async fn run_errand(
        &self,
        errand: Errand<'_>,
        placing: Placing<'_>,
        cancel: &CancellationToken,
    ) -> Result<Option<PathBuf>> {
        let host = self.host_of(placing.slot);
        if let (Errand::Watch(named), Some(copy)) = (errand, placing.copy) {
            let twin = self.take_twin(host, copy.root).await;
            self.put_twin(host, Twin { watched: named.to_vec(), ..twin }).await;
            return Ok(None);
        }
        loop {
            let work = async {
                self.reach(placing).await;
                let mut visit = self.begin(placing).await?;
                let outcome = visit.run_errand(errand).await;
                self.end(placing.slot, visit, outcome).await
            };
            match cancel.run_until_cancelled(work).await.ok_or_else(Error::interrupted)? {
                Ok(found) => return Ok(found),
                Err(Setback::Failed(error)) => return Err(error),
                Err(Setback::Spoilt(what)) => {
                    return Err(Error::halted(format!("{what} has gone from {}", host.name()))
                        .fix("run the same command again"));
                }
                Err(Setback::Lost(why)) => {
                    tracing::warn!("the link to {} broke: {why}", host.name());
                    host.doubt();
                    sleep(Duration::from_secs(1)).await;
                }
            }
        }
    }

    async fn drop_copy(&self, slot: usize, room: &Path) {
        let host = self.host_of(slot);
        self.twins.lock().await.remove(&(host.id.clone(), room.to_owned()));
        let mut seat = self.slots[slot].link.lock().await;
        let Some(mut link) = seat.take().filter(|link| !link.is_deaf()) else { return };
        let (mut script, name) = (Script::default(), twin::name_of(room));
        script.plain(&format!("remove {name}.* {name}"));
        match link.ask(&script).await.map(|reply| reply.complaint()) {
            Ok(None) => *seat = Some(link),
            failed => tracing::warn!("{name} stays on {} until `clean`: {failed:?}", host.name()),
        }
    }

    async fn run(
        &self,
        job: Job,
        placing: Placing<'_>,
        cancel: &CancellationToken,
        sink: &mut Sink<'_>,
    ) -> Result<JobOutcome> {
        let host = self.host_of(placing.slot);
        // Two slots of a host may have two GPUs, or share cores unevenly.
        let place = match self.slots.len() > self.hosts.len() {
            true => format!("{} slot {}", host.name(), placing.slot / self.hosts.len()),
            false => host.name().to_owned(),
        };
        cancel.run_until_cancelled(self.reach(placing)).await;
        let parting = async {
            if !cancel.is_cancelled() {
                cancel.cancelled().await;
                sleep(PARTING).await;
            }
        };
        let work = async {
            let mut visit = self.begin(placing).await?;
            let outcome = visit.carry_out(&job, cancel, sink).await;
            self.end(placing.slot, visit, outcome).await
        };
        let outcome = tokio::select! {
            biased;
            () = parting => Err(Setback::Lost(String::new())),
            outcome = work => outcome,
        };
        match outcome {
            Ok(finished) => Ok(JobOutcome::Finished { finished, place }),
            Err(Setback::Lost(_)) if cancel.is_cancelled() => {
                let finished = Finished { end: End::Cancelled, elapsed: Duration::ZERO };
                Ok(JobOutcome::Finished { finished, place })
            }
            Err(Setback::Lost(why)) => {
                host.doubt();
                Ok(JobOutcome::Lost(format!("the link to {} broke: {why}", host.name())))
            }
            Err(Setback::Spoilt(what)) => {
                Ok(JobOutcome::Spoilt(format!("{what} on {}", host.name())))
            }
            Err(Setback::Failed(error)) => Err(error),
        }
    }
}
