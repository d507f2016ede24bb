//! Checks that a plan may start or go on in this checkout, before anything is written.

use std::path::{Path, PathBuf};

use super::measure;
use crate::error::{Error, Result};
use crate::files::normalise;
use crate::journal::{Home, RunLock, State, Tsv, place_of};
use crate::plan::Plan;
use crate::repo::Repo;
use crate::scope::{Scope, read_script};
use crate::text::digest;

/// The scope by the checkout as it is now, and the files that `file` names but git may not track.
pub(crate) fn scope(
    plan: &Plan,
    repo: &Repo,
    earlier: Option<&State>,
    log: &Path,
) -> Result<(Scope, Vec<PathBuf>)> {
    let (scope, mut present, mut added) = match &plan.target {
        None => (Scope::of_build(plan, repo)?, Vec::new(), Vec::new()),
        Some(target) => {
            let mut untracked = repo.untracked()?;
            let present: Vec<_> =
                repo.listing()?.tracked.into_iter().chain(untracked.clone()).collect();
            let scope = Scope::of_climb(plan, target, repo, &present, &read_script)?;
            untracked.retain(|path| scope.is_editable(path));
            (scope, present, untracked)
        }
    };
    for named in scope.named_files().iter().filter(|path| repo.root.join(path).is_file()) {
        present.push(named.clone());
        added.push(named.clone());
    }
    match earlier {
        Some(state) => check_same_climb(state, plan, &scope, repo)?,
        None if plan.build.is_none() => scope.check_files(repo, &present)?,
        None => {}
    }
    added.retain(|path| !Tsv::owns(log, &repo.root.join(path)));
    Ok((scope, added))
}

fn check_same_climb(state: &State, plan: &Plan, scope: &Scope, repo: &Repo) -> Result<()> {
    if state.start.place != place_of(repo) {
        let name = state.name();
        return Err(Error::usage(format!("a climb named `{name}` was started in another folder"))
            .fix("give this one its own `name:`, or archive the other with `--fresh`"));
    }
    match (&state.facts, &plan.target) {
        (Some(facts), Some(target)) => {
            measure::check_unchanged(&facts.measure, &measure::measure_of(target, scope, repo)?)
        }
        _ => Ok(()),
    }
}

pub(crate) fn log_path(plan: &Plan, repo: &Repo) -> Result<PathBuf> {
    let log = normalise(&repo.folder().join(&plan.work.log));
    let shown = plan.work.log.display();
    // The log is moved into place, which would take the name from a device such as /dev/null.
    if log.exists() && !log.is_file() {
        return Err(Error::usage(format!("the log's path, {shown}, is not a plain file"))
            .fix("name a file, as in `log: tmp/optimize_results.tsv`"));
    }
    if let Some(file) = log.ancestors().skip(1).find(|above| above.is_file()) {
        return Err(Error::usage(format!(
            "the log cannot be {shown}: {} is a file",
            file.display()
        ))
        .fix("add a `log:` line with another path"));
    }
    let files = plan.target.iter().flat_map(|target| &target.files).map(PathBuf::from);
    if files.chain(plan.source.clone()).any(|own| normalise(&repo.folder().join(own)) == log) {
        return Err(Error::usage(format!("the log's path, {shown}, is the plan or a `file`"))
            .fix("give `log` a path of its own"));
    }
    match log.strip_prefix(&repo.root) {
        Ok(inside) if repo.is_tracked(inside)? => {
            Err(Error::usage(format!("git tracks {shown}, and upslope changes no tracked file"))
                .fix(format!("add a `log:` line with another path, or `git rm --cached {shown}`")))
        }
        _ => Ok(log),
    }
}

/// Two climbs that wrote one log at once would archive each other's rows at every cycle.
pub(super) fn lock_log(repo: &Repo, log: &Path) -> Result<RunLock> {
    let name = format!(".log-{}", &digest(log.as_os_str().as_encoded_bytes())[..16]);
    let holder = Home::of(repo, &name);
    holder.lock().map_err(|error| match holder.is_running() {
        Ok(true) => Error::failed("another climb is already running with this log")
            .fix("give this climb a `log:` of its own"),
        _ => error,
    })
}
