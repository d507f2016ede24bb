//! `push`: keeps go to the remote, and the plan's prose comes back. Nothing else is taken from it.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::{Session, held, roster};
use crate::error::{Error, Result};
use crate::plan::{self, Work};
use crate::repo::{Id, Repo};
use crate::text;

/// Looking at the remote may take one part in this many of the time.
const FETCH_THRIFT: u32 = 10;

pub struct Remote {
    name: String,
    wake: Arc<Notify>,
    /// The tip that the remote is known to have. Its lock makes pushes take turns.
    pushed: tokio::sync::Mutex<Option<Id>>,
    next_fetch: Mutex<Instant>,
    /// The prose last seen on the branch that the climb began from, and on its own.
    seen: Mutex<[Option<String>; 2]>,
}

pub fn check(work: &Work, repo: &Repo) -> Result<()> {
    let Some(remote) = work.push.as_ref().filter(|remote| !remote.contains(['/', ':'])) else {
        return Ok(());
    };
    let known = repo.remotes()?;
    if known.contains(remote) {
        return Ok(());
    }
    Err(Error::usage(format!("`push` names `{remote}`, which is not a remote")).fix(
        match known.is_empty() {
            true => format!("add it with `git remote add {remote} URL`"),
            false => format!("the remotes are: {}", known.join(", ")),
        },
    ))
}

impl Remote {
    pub fn new(name: String) -> Remote {
        let (wake, pushed, seen) = Default::default();
        Remote { name, wake, pushed, next_fetch: Mutex::new(Instant::now()), seen }
    }

    pub fn wake(&self) {
        self.wake.notify_one();
    }
}

impl Session {
    pub(super) fn start_pushing(self: &Arc<Self>) {
        let Some(wake) = self.remote.as_ref().map(|remote| remote.wake.clone()) else { return };
        let session = Arc::downgrade(self);
        tokio::spawn(async move {
            let mut failures = 0;
            while let Some(session) = session.upgrade().filter(|s| !s.cancel.is_cancelled()) {
                match session.push(&session.cancel).await {
                    Ok(()) => failures = 0,
                    Err(error) => {
                        if failures == 0 && !session.cancel.is_cancelled() {
                            session.warn(format!("{error}\nThe push will be tried again."));
                        }
                        failures += 1;
                    }
                }
                drop(session);
                tokio::select! {
                    () = wake.notified() => {}
                    () = tokio::time::sleep(roster::backoff(failures)), if failures > 0 => {}
                }
            }
        });
    }

    pub(super) async fn finish_pushing(&self) {
        let Some(remote) = &self.remote else { return };
        // After a halt the session is cancelled, and the keeps should still go out.
        let cancel =
            if self.cancel.is_cancelled() { &CancellationToken::new() } else { &self.cancel };
        if let Err(error) = self.push(cancel).await {
            let branch = self.with_state(|state| state.branch());
            self.warn(format!("{error}\nPush it later with `git push {} {branch}`.", remote.name));
        }
    }

    async fn push(&self, cancel: &CancellationToken) -> Result<()> {
        let Some(remote) = &self.remote else { return Ok(()) };
        let mut pushed = remote.pushed.lock().await;
        let (branch, tip, is_void) =
            self.with_state(|state| (state.branch(), state.tip.clone(), state.is_void()));
        if is_void || pushed.as_ref() == Some(&tip) {
            return Ok(());
        }
        if let Err(refused) = self.repo.push(&remote.name, &tip, &branch, cancel).await {
            let into = self.private_ref("pushed");
            let Ok(Some(theirs)) = self.repo.fetch(&remote.name, &branch, &into, cancel).await
            else {
                return Err(refused);
            };
            let Some(joined) = self.join(&theirs, &tip)? else { return Err(refused) };
            self.repo.push(&remote.name, &joined, &branch, cancel).await?;
        }
        *pushed = Some(tip);
        Ok(())
    }

    /// Someone has committed to the remote's branch, as steering does. A merge that exists only
    /// there keeps their commits, and keeps what was never measured off the branch here.
    fn join(&self, theirs: &Id, tip: &Id) -> Result<Option<Id>> {
        let repo = &self.repo;
        let common = repo.merge_base(theirs, tip)?;
        if common == *theirs {
            return Ok(None);
        }
        if common == *tip {
            return Ok(Some(theirs.clone()));
        }
        let own = self.trailer();
        for commit in repo.commits_between(tip, theirs)? {
            let message = repo.message(&commit)?;
            if message.contains("\nUpslope-Climb: ") && !message.contains(&own) {
                return Err(Error::failed("cannot push: the remote's branch holds another climb"));
            }
        }
        let merged = repo.merge(&common, tip, theirs)?;
        merged
            .map(|tree| repo.commit(&tree, &[theirs, tip], "Merge the climb's keeps\n"))
            .transpose()
    }

    /// The last line of each commit that this session puts on the branch.
    pub fn trailer(&self) -> String {
        self.with_state(|state| format!("Upslope-Climb: {}", state.start.id))
    }

    /// The plan's prose on the remote, if someone has changed it there since the last look.
    pub(super) async fn remote_prose(&self) -> Result<Option<String>> {
        let Some(remote) = &self.remote else { return Ok(None) };
        let source = self.plan.source.as_deref();
        let Some(path) = source.and_then(|path| path.strip_prefix(&self.repo.root).ok()) else {
            return Ok(None);
        };
        let began = Instant::now();
        if began < *held(&remote.next_fetch) {
            return Ok(None);
        }
        *held(&remote.next_fetch) = began + Duration::from_secs(60);
        let prose_in = |commit: &Id| -> Result<Option<String>> {
            let Some(entry) = self.repo.entry(commit, path)? else { return Ok(None) };
            Ok(Some(plan::prose_of(&text::decode(&self.repo.read(path, &entry)?))))
        };

        let (from, own) =
            self.with_state(|state| (state.start.from_branch.clone(), state.branch()));
        let mut changed = None;
        for (index, branch) in [from, Some(own)].into_iter().enumerate() {
            let Some(branch) = branch else { continue };
            let into = self.private_ref(&format!("remote-{index}"));
            let theirs = match self.repo.fetch(&remote.name, &branch, &into, &self.cancel).await {
                Ok(Some(theirs)) => theirs,
                Ok(None) => continue,
                Err(error) => {
                    tracing::warn!("{error}");
                    break;
                }
            };
            // A remote that is merely behind the start has changed nothing.
            let Ok(common) = self.repo.merge_base(&theirs, &self.base.start) else { continue };
            let before = held(&remote.seen)[index]
                .clone()
                .map_or_else(|| prose_in(&common), |seen| Ok(Some(seen)))?;
            let now = prose_in(&theirs)?;
            if now.is_some() && now != before {
                changed.clone_from(&now);
                held(&remote.seen)[index] = now;
            }
        }
        *held(&remote.next_fetch) = Instant::now() + began.elapsed() * FETCH_THRIFT;
        Ok(changed)
    }
}
