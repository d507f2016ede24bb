//! `push`: each keep goes to the remote, and the climb's history with it.

pub(super) mod history;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::Session;
use super::calling::roster;
use crate::error::{Error, Result};
use crate::journal::State;
use crate::plan::Work;
use crate::repo::{Id, Repo, SHORT_FETCH};

/// For the last push, which holds up the end.
const LAST_TRIES: u32 = 3;
const LAST_TIME_BOX: Duration = Duration::from_secs(60);

/// The label of the tip that was pushed last.
const SENT: &str = "sent";

pub(super) struct Remote {
    pub name: String,
    wake: Arc<Notify>,
    /// The tip and the number of cycles that the remote has. Its lock makes pushes take turns.
    pushed: tokio::sync::Mutex<Option<(Id, u32)>>,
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
            self.warn([error.cause].into_iter().chain(error.fix).collect::<Vec<_>>().join("\n"));
        }
    }

    /// On a machine that is thrown away after the job, keeps that stay here are lost.
    pub fn refuse_if_unpushed(&self) -> Result<()> {
        let Some(Remote { name, .. }) = &self.remote else { return Ok(()) };
        let sent = self.repo.resolve(&self.private_ref(SENT))?;
        self.with_state(|state| match sent.as_ref().unwrap_or(&state.start.commit) == &state.tip {
            true => Ok(()),
            false => {
                Err(Error::failed(format!("the keeps could not be pushed to {name}")).fix(format!(
                    "mend the cause above and run the same command again, or `git push {name} {}`",
                    state.branch()
                )))
            }
        })
    }

    async fn push(&self, cancel: &CancellationToken) -> Result<()> {
        let Some(Remote { name, pushed, .. }) = &self.remote else { return Ok(()) };
        let mut pushed = pushed.lock().await;
        let (now, is_void, climb) = self.with_state(|state| {
            ((state.tip.clone(), state.cycles()), state.is_void(), state.to_push())
        });
        if is_void || pushed.as_ref() == Some(&now) {
            return Ok(());
        }
        // The history is first: a clone that found the branch ahead of it could push no keep. Yet
        // a remote that takes only branches still gets the keeps.
        let history = match &climb {
            Some(climb) => self.push_history(name, climb, cancel).await,
            None => Ok(()),
        };
        self.push_branch(name, &now.0, cancel).await.and(history)?;
        *pushed = Some(now);
        Ok(())
    }

    async fn push_branch(&self, remote: &str, tip: &Id, cancel: &CancellationToken) -> Result<()> {
        let branch = self.branch_ref();
        if let Err(refused) = self.repo.push(remote, tip, &branch, cancel).await {
            let Ok(Some(theirs)) = self.fetch_branch(remote, cancel).await else {
                return Err(refused);
            };
            self.refuse_another_climb(remote, &theirs, tip)?;
            let Some(joined) = self.join(&theirs, tip)? else { return Err(refused) };
            self.repo.push(remote, &joined, &branch, cancel).await?;
        }
        self.pin(SENT, tip)
    }

    fn branch_ref(&self) -> String {
        self.with_state(|state| format!("refs/heads/{}", state.branch()))
    }

    async fn fetch_branch(&self, remote: &str, cancel: &CancellationToken) -> Result<Option<Id>> {
        let into = self.private_ref("pushed");
        self.repo.fetch(remote, &self.branch_ref(), &into, SHORT_FETCH, cancel).await
    }

    fn refuse_another_climb(&self, remote: &str, theirs: &Id, tip: &Id) -> Result<()> {
        let (branch, own) = self.with_state(|state| (state.branch(), state.ids()));
        for commit in self.repo.commits_between(tip, theirs)? {
            let message = self.repo.message(&commit)?;
            let id = message.rsplit_once("\nUpslope-Climb: ").and_then(|(_, id)| id.lines().next());
            if id.is_some_and(|id| !own.iter().any(|own| own == id)) {
                return Err(Error::failed("cannot push: the remote's branch holds another climb").fix(format!(
                    "To replace that climb there, run `git push --force {remote} {branch}`; to keep it, give this one another `name`."
                )));
            }
        }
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
