//! Which climb, and which plan, a command means when it names none.

use std::path::Path;

use crate::error::Result;
use crate::journal::{Home, State, place_of};
use crate::plan::{self, Flags, Plan, Stored};
use crate::repo::Repo;
use crate::secrets::Secrets;
use crate::workspace::InPlace;

/// The named climb; or else this folder's, a running one before the latest; or else any.
pub fn find_climb(repo: &Repo, name: Option<&str>) -> Result<Option<(Home, State)>> {
    let homes = Home::list(repo)?;
    name.iter().try_for_each(|name| Home::check_among(&homes, name))?;
    let mut found = Vec::new();
    let mut unreadable = None;
    for home in homes.into_iter().filter(|home| name.is_none_or(|name| home.name == name)) {
        let is_running = home.is_running()?;
        match home.state() {
            Ok(Some(state)) if is_running || !state.is_void() => {
                found.push((state.start.place != place_of(repo), !is_running, home, state));
            }
            Ok(_) => {}
            // It may be the one that is meant, unless a later one has been found.
            Err(error) if found.is_empty() => unreadable = Some(error),
            Err(error) => tracing::warn!("{error}"),
        }
    }
    if let Some(error) = unreadable {
        return Err(error);
    }
    found.sort_by_key(|(elsewhere, idle, ..)| (*elsewhere, *idle));
    Ok(found.into_iter().next().map(|(.., home, state)| (home, state)))
}

/// The plan to work from, with the flags in force. With no `source`, this folder's climb goes on
/// with its own plan, and with its flags too, but for keys that have since been edited.
/// A fresh start takes a plan file as it is written.
pub fn plan_for(
    repo: &Repo,
    source: Option<&Path>,
    flags: Flags,
    fresh: bool,
) -> Result<(Plan, Flags)> {
    // A kill in place may have left the checkout without a file that the plan names.
    InPlace::recover(repo)?;
    let folder = repo.folder();
    let load =
        |source: Option<&Path>, flags: Flags| Ok((plan::load(&folder, source, &flags)?, flags));
    if source.is_some() {
        return load(source, flags);
    }
    let name = flags.name.as_deref();
    let is_new = name.is_some_and(|name| !Home::of(repo, name).journal().exists());
    let climb = match find_climb(repo, name.filter(|_| !is_new)) {
        // A damaged journal must not stand in the way of starting anew.
        Err(_) if fresh => None,
        found => found?.filter(|(_, state)| !is_new && state.start.place == place_of(repo)),
    };
    match climb.map(|(_, state)| recall(&state, repo)).transpose()? {
        Some(then) if then.plan.source.as_ref().is_none_or(|path| folder.join(path).exists()) => {
            let source = then.plan.source.map(|path| folder.join(path));
            let now = source.as_deref().map(plan::written).transpose()?.unwrap_or_default();
            let remembered = match fresh && source.is_some() {
                true => Flags { name: then.flags.name, ..Flags::default() },
                false => then.flags.unless_edited(&then.written, &now),
            };
            load(source.as_deref(), flags.over(remembered))
        }
        _ => load(plan::discover(&folder)?.as_deref(), flags),
    }
}

/// The plan that a climb last ran by, with its secrets as they are now.
pub fn recall(state: &State, repo: &Repo) -> Result<Stored> {
    Secrets::unmask_all(&Stored::of(&state.settings)?, repo)
}
