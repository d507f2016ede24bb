//! The climb's history on the remote: a ref beside the branch, from which a new clone goes on.

use tokio_util::sync::CancellationToken;

use super::SENT;
use crate::driver::Session;
use crate::error::{Doing, Error, Result};
use crate::journal::{FORMAT, Pushed, State};
use crate::plan::Plan;
use crate::repo::{Id, LONG_FETCH, Repo};

/// The label of the history that the remote was last seen to have.
const HISTORY: &str = "history";

/// Not a branch, so that it starts no CI job and no clone fetches it unasked.
fn ref_on_remote(name: &str) -> String {
    format!("refs/upslope-history/{name}")
}

pub(crate) struct OnRemote {
    commit: Id,
    pub climb: Pushed,
}

/// The commit that holds the remote's history. The branch stands for the climb: once it has been
/// deleted, as after a merge, the history counts for nothing.
pub(crate) async fn fetch(
    plan: &Plan,
    repo: &Repo,
    cancel: &CancellationToken,
) -> Result<Option<Id>> {
    let (Some(remote), None, name) = (&plan.work.push, &plan.build, &plan.work.name) else {
        return Ok(None);
    };
    let into = format!("refs/upslope-fetched/{name}");
    let mut found = None;
    for wanted in [format!("refs/heads/upslope/{name}"), ref_on_remote(name)] {
        found = repo.fetch(remote, &wanted, &into, LONG_FETCH, cancel).await?;
        if found.is_none() {
            break;
        }
    }
    repo.delete_refs(&[into]).map(|()| found)
}

/// The pushed climb, if there is none here, or if another clone has gone on from the one here.
pub(crate) fn to_take_up(
    repo: &Repo,
    commit: Id,
    here: Option<&State>,
) -> Result<Option<OnRemote>> {
    let reading = "read the pushed climb (`--fresh` starts anew without it)";
    let stored: serde_json::Value =
        serde_json::from_slice(&repo.read_history(&commit)?).doing(reading)?;
    if stored["format"].as_u64().is_some_and(|format| format > FORMAT.into()) {
        return Err(Error::failed("a later upslope has pushed this climb").fix("upgrade upslope"));
    }
    let climb: Pushed = serde_json::from_value(stored).doing(reading)?;
    let is_whole = climb.rows.iter().zip(0..).all(|(row, number)| row.cycle.number == number)
        && climb.rows.iter().rfind(|row| row.cycle.status.is_kept()).map(|row| &row.cycle.commit)
            == Some(&climb.tip);
    if !is_whole {
        return Err(Error::failed(format!("cannot {reading}: rows are missing")));
    }
    let before_last = climb.so_far.ids.split_last().map_or(&[][..], |(_, before)| before);
    let is_wanted = here.is_none_or(|here| before_last.contains(&here.start.id));
    Ok(is_wanted.then_some(OnRemote { commit, climb }))
}

impl Session {
    /// Notes what the remote has, for the pushes that follow.
    pub(in crate::driver) fn go_on_from(&self, pushed: &OnRemote) -> Result<()> {
        self.pin(HISTORY, &pushed.commit)?;
        self.pin(SENT, &pushed.climb.tip)
    }

    /// Each history is a child of the one before, so it is never forced, and a refusal means that
    /// someone else has written.
    pub(super) async fn push_history(
        &self,
        remote: &str,
        climb: &Pushed,
        cancel: &CancellationToken,
    ) -> Result<()> {
        let (repo, theirs) = (&self.repo, ref_on_remote(&self.home.name));
        let text = serde_json::to_vec(&self.secrets.mask_all(climb)?).doing("write the history")?;
        let push_onto = async |before: Option<Id>| {
            let parents: Vec<&Id> = before.iter().chain([&climb.tip]).collect();
            let commit = repo.commit_history(&text, &parents)?;
            repo.push(remote, &commit, &theirs, cancel).await?;
            self.pin(HISTORY, &commit)
        };
        let known = repo.resolve(&self.private_ref(HISTORY))?;
        let Err(refused) = push_onto(known).await else { return Ok(()) };
        if let Some(branch) = self.fetch_branch(remote, cancel).await? {
            self.refuse_another_climb(remote, &branch, &climb.tip)?;
        }
        let into = self.private_ref("their-history");
        match repo.fetch(remote, &theirs, &into, LONG_FETCH, cancel).await? {
            Some(found) => push_onto(Some(found)).await,
            None => Err(refused),
        }
    }
}
