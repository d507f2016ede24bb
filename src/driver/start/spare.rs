//! Chooses the copies that a new climb begins with.

use super::open::Purpose;
use crate::error::Result;
use crate::journal::Home;
use crate::plan::Plan;
use crate::repo::Repo;
use crate::workspace::{self, Commands};
use crate::{files, process};

/// Takes over those that `doctor`, `init` or a failed start set up last, or else starts with none.
pub(super) async fn choose_copies(
    repo: &Repo,
    home: &Home,
    plan: &Plan,
    (purpose, fresh): (Purpose, bool),
) -> Result<()> {
    let mut spares = Vec::new();
    if Commands::of(&plan.work).are_any() && (!fresh || purpose == Purpose::Rehearse) {
        for other in Home::list(repo)?.into_iter().chain([Home::of(repo, Home::REHEARSAL)]) {
            // One that cannot be locked is running, and its copies are in use.
            let Ok(lock) = (other != *home).then(|| other.lock()).transpose() else { continue };
            let has_no_climb = other.name == Home::REHEARSAL
                || other.state().is_ok_and(|state| state.is_none_or(|state| state.is_void()));
            let since = workspace::spare_since(&repo.root, &other.folder)?;
            spares.extend(since.filter(|_| has_no_climb).map(|since| (since, other, lock)));
        }
    }
    let Some((_, spare, _lock)) = spares.into_iter().max_by_key(|(since, ..)| *since) else {
        return files::remove(&workspace::folder_for(&repo.root, &home.folder)?);
    };
    if spare != *home {
        process::wait_for_leftovers(&spare.keepers()).await?;
        let own = workspace::folder_for(&repo.root, &home.folder)?;
        for cleared in crate::runner::clear_hosts(&own).await? {
            cleared.err().inspect(|error| tracing::warn!("its old copies stay: {error}"));
        }
    }
    workspace::hand_over(&repo.root, &spare.folder, &home.folder)
}
