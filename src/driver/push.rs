//! `push`: each keep goes to the remote.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::Session;
use super::calling::roster;
use crate::error::{Error, Result};
use crate::journal::State;
use crate::plan::Work;
use crate::repo::{Id, Repo};

/// For the last push, which holds up the end.
const LAST_TRIES: u32 = 3;
const LAST_TIME_BOX: Duration = Duration::from_secs(60);

/// The label of the tip that was pushed last.
const SENT: &str = "sent";

pub(super) struct Remote {
    pub name: String,
    wake: Arc<Notify>,
    /// The tip that the remote is known to have. Its lock makes pushes take turns.
    pushed: tokio::sync::Mutex<Option<Id>>,
    pub fetching: tokio::sync::Mutex<()>,
}

pub(super) fn check(work: &Work, repo: &Repo) -> Result<()> {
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

/// `push` may be added to a climb that began without it.
pub(super) fn check_start(work: &Work, earlier: &State) -> Result<()> {
    if work.push.is_none() || earlier.start.head.as_ref() == Some(&earlier.start.commit) {
        return Ok(());
    }
    Err(Error::usage("`push` would publish the uncommitted edits that this climb began from")
        .fix("remove `push`; or commit them, and start anew with `--fresh`"))
}

impl Remote {
    pub(super) fn new(name: String) -> Remote {
        let (wake, pushed, fetching) = Default::default();
        Remote { name, wake, pushed, fetching }
    }

    pub(super) fn wake(&self) {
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
                            let fix =
                                error.fix.as_ref().map(|fix| format!("{fix} ")).unwrap_or_default();
                            session.warn(format!("{error}\n{fix}The push will be tried again."));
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
        let tries = async {
            for tried in 1..LAST_TRIES {
                if self.push(cancel).await.is_ok() || cancel.is_cancelled() {
                    break;
                }
                tokio::time::sleep(Duration::from_secs(tried.into())).await;
            }
            self.push(cancel).await
        };
        let outcome = tokio::time::timeout(LAST_TIME_BOX, tries).await;
        let silence = |_| Err(Error::failed("cannot push: the remote does not answer"));
        if let Err(error) = outcome.unwrap_or_else(silence) {
            let branch = self.with_state(|state| state.branch());
            let later = format!("Push it later with `git push {} {branch}`.", remote.name);
            self.warn(format!("{error}\n{}", error.fix.as_deref().unwrap_or(&later)));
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
        self.pin(SENT, &tip)?;
        *pushed = Some(tip);
        Ok(())
    }

    /// Someone has committed to the remote's branch, as steering does. A merge that exists only
    /// there keeps their commits, and keeps what was never measured off the branch here.
    fn join(&self, theirs: &Id, tip: &Id) -> Result<Option<Id>> {
        let repo = &self.repo;
        let mut common = repo.merge_base(theirs, tip)?;
        if common == *theirs {
            return Ok(None);
        }
        // After a drop, the remote's branch holds a keep that the merge must take out.
        if let Some(sent) = repo.resolve(&self.private_ref(SENT))?
            && repo.merge_base(&sent, theirs)? == sent
        {
            common = sent;
        }
        if common == *tip {
            return Ok(Some(theirs.clone()));
        }
        let own = self.trailer();
        for commit in repo.commits_between(tip, theirs)? {
            let message = repo.message(&commit)?;
            if message.contains("\nUpslope-Climb: ") && !message.contains(&own) {
                let (name, branch) = (
                    self.plan.work.push.as_deref().unwrap_or_default(),
                    self.with_state(|state| state.branch()),
                );
                return Err(Error::failed("cannot push: the remote's branch holds another climb").fix(format!(
                    "To replace that climb there, run `git push --force {name} {branch}`; to keep it, give this one another `name`."
                )));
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
}
