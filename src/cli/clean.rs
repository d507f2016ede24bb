//! `upslope clean`: removes the copies, which can always be rebuilt.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::console::print;
use super::{drive, which};
use crate::error::{Doing, Error, Kind, Result};
use crate::files;
use crate::journal::Home;
use crate::plan::Stored;
use crate::repo::Repo;
use crate::runner;
use crate::workspace::{self, InPlace};
use crate::{process, text};

/// Among a climb's copies: the path of its journal's folder.
const OWNER: &str = "owner";

#[derive(clap::Args)]
pub(super) struct Args {
    /// The climb's name [default: every climb of this repository]
    #[arg(long)]
    name: Option<String>,
    /// Also drop the refs of attempts that were not kept, so that `git gc` can free them
    #[arg(long)]
    attempts: bool,
}

/// Says whose the copies are. They are in use for as long as the result is held.
pub(super) fn label(copies: &Path, home: &Home) -> Result<File> {
    let label = || {
        let mut file = File::create(copies.join(OWNER))?;
        file.lock_shared()?;
        file.write_all(home.folder.as_os_str().as_bytes()).map(|()| file)
    };
    label().doing(format!("write in {}", copies.display()))
}

pub(super) fn run(args: Args) -> Result<()> {
    let here = which::here()?;
    let repo = match args.name.is_some() || args.attempts {
        true => Some(Repo::open(&here)?),
        false => Repo::find(&here)?,
    };
    let mut unreached = Vec::new();
    let cleaned = repo.map(|repo| clean(&repo, &args, &mut unreached));
    let mut said = cleaned.transpose()?.unwrap_or_default();
    if args.name.is_none() {
        said += &remove_stranded(&mut unreached)?;
    }
    print(&match said.is_empty() {
        true => "There are no copies to remove.\n".to_owned(),
        false => said + "The branch, the journal and the log stay.\n",
    })?;
    // A rented machine may be gone for good, so it is named once and then forgotten.
    let all = unreached.into_iter().reduce(|all, next| Error {
        cause: format!("{all}\n{next}"),
        fix: all.fix.zip(next.fix).map(|(first, next)| format!("{first}\n  and: {next}")),
        ..all
    });
    all.map_or(Ok(()), |error| Err(Error { kind: Kind::Failed, ..error }))
}

/// Removes a climb's copies from its hosts, and says which went.
fn clear_hosts(copies: &Path, unreached: &mut Vec<Error>) -> Result<String> {
    let mut said = String::new();
    for cleared in drive::runtime()?.block_on(runner::clear_hosts(copies))? {
        match cleared {
            Ok(folder) => said += &format!("Removed {folder}\n"),
            Err(error) => unreached.push(error),
        }
    }
    Ok(said)
}

fn clean(repo: &Repo, args: &Args, unreached: &mut Vec<Error>) -> Result<String> {
    InPlace::recover(repo)?;
    let mut homes = Home::list(repo)?;
    args.name.iter().try_for_each(|name| Home::check_among(&homes, name))?;
    homes.extend([Home::REHEARSAL, Home::APPLYING].map(|name| Home::of(repo, name)));
    homes.retain(|home| args.name.as_ref().is_none_or(|name| *name == home.name));
    let _locks = homes.iter().map(Home::lock).collect::<Result<Vec<_>>>()?;
    let mut said = String::new();
    for home in &homes {
        let copies = workspace::folder_for(&repo.root, &home.folder)?;
        if home.name == Home::APPLYING {
            repo.take_turn(&copies)?;
        }
        if !copies.exists() {
            continue;
        }
        drive::runtime()?.block_on(async {
            process::wait_for_leftovers(&home.keepers()).await?;
            match runner::spool_in(&copies).exists().then(|| home.state()).transpose()?.flatten() {
                Some(state) => {
                    runner::of(&Stored::of(&state.settings)?.plan.work, repo, &copies)?
                        .cancel_leftovers()
                        .await
                }
                None => Ok(()),
            }
        })?;
        said += &clear_hosts(&copies, unreached)?;
        files::remove(&copies)?;
        said += &format!("Removed {}\n", copies.display());
    }
    if args.attempts {
        said += &drop_attempts(repo, &homes, args.name.is_none())?;
    }
    if args.name.is_none() {
        repo.remove_own_objects()?;
    }
    Ok(said)
}

/// A climb needs its other refs to go on. One that `--fresh` has archived needs none.
fn drop_attempts(repo: &Repo, homes: &[Home], with_archived: bool) -> Result<String> {
    let mut dropped = Vec::new();
    let states = homes.iter().filter_map(|home| home.state().transpose());
    let states = states.collect::<Result<Vec<_>>>()?;
    for (name, commit) in repo.refs_in("refs/upslope")? {
        let is_spare =
            match states.iter().find(|state| name.split('/').nth(2) == Some(&state.start.id)) {
                Some(state) => {
                    let mut rows =
                        state.rows.iter().filter(|row| row.cycle.commit == commit).peekable();
                    rows.peek().is_some() && rows.all(|row| !row.cycle.status.is_kept())
                }
                None => with_archived,
            };
        dropped.extend(is_spare.then_some(name));
    }
    repo.delete_refs(&dropped)?;
    Ok(format!("Dropped the refs of {}.\n", text::count(dropped.len(), "attempt")))
}

/// Removes the copies of climbs whose repository has been moved or deleted.
fn remove_stranded(unreached: &mut Vec<Error>) -> Result<String> {
    let mut said = String::new();
    for copies in files::paths_in(&workspace::cache_root()?)? {
        let Ok(owner) = fs::read(copies.join(OWNER)) else { continue };
        let is_gone = !owner.is_empty()
            && Path::new(OsStr::from_bytes(&owner)).try_exists().is_ok_and(|is_there| !is_there);
        // Another machine or container may share the cache, and see a repository that this cannot.
        if is_gone && File::open(copies.join(OWNER)).is_ok_and(|file| file.try_lock().is_ok()) {
            said += &clear_hosts(&copies, unreached)?;
            files::remove(&copies)?;
            said += &format!("Removed {}, whose repository is gone\n", copies.display());
        }
    }
    Ok(said)
}
