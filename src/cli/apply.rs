//! `upslope apply`: brings the keeps into the current branch.

use super::console::print;
use super::verify;
use super::which::{Found, Which};
use crate::copy::{self, InPlace};
use crate::error::{Error, Result};
use crate::journal::build::Progress;
use crate::journal::{Home, State};
use crate::lane::{TaskList, Ticks};
use crate::repo::{Changes, Entry, Id, Pick, Repo};
use crate::secrets::Secrets;
use crate::text::{self, figure};

/// Names the last of the climb's commits that a commit holds, so that none is applied twice.
const TRAILER: &str = "Upslope-Applied";

#[derive(clap::Args)]
pub struct Args {
    /// Make one commit instead of one for each keep
    #[arg(long)]
    squash: bool,
    /// The subject of that one commit
    #[arg(short, long, value_name = "TEXT", requires = "squash")]
    message: Option<String>,
    #[command(flatten)]
    which: Which,
}

pub fn run(args: Args) -> Result<()> {
    let Found { repo, state, home } = args.which.find()?;
    if home.is_running()?
        && state.settings.plan.target.as_ref().is_some_and(|target| target.in_place)
    {
        return Err(Error::failed("the climb is running in place in this checkout")
            .fix("end it first with `upslope stop`"));
    }
    InPlace::recover(&repo)?;
    let commits = repo.commits_between(&state.start.commit, &state.tip)?;
    if commits.is_empty() {
        return print("Nothing was kept, so there is nothing to apply.\n");
    }
    let done = already_applied(&repo, &state, &commits)?;
    let from = done.checked_sub(1).map_or(&state.start.commit, |last| &commits[last]);
    let mut picks = Vec::new();
    for commit in &commits[done..] {
        let from = picks.last().map_or(from, |before: &Pick| &before.to).clone();
        let fresh = fresh_evidence(&state).filter(|_| *commit == state.tip).unwrap_or_default();
        let message =
            format!("{}\n{fresh}\n{TRAILER}: {commit}\n", body_of(&repo.message(commit)?));
        picks.push(Pick { from, to: commit.clone(), message });
    }
    let edits = starting_edits(&repo, &state)?.filter(|_| done == 0);
    let secrets = Secrets::of(&repo, &state.settings.plan)?;
    let list = TaskList::file_of(&state.settings.plan, &repo.folder());
    let ticks = list.and_then(|file| Ticks::of(&file, &repo, &secrets)).zip(state.build.as_ref());
    if let Some((ticks, progress)) = &ticks {
        tick_by_task(&repo, ticks, progress, edits.as_ref(), &mut picks)?;
    }
    if args.squash
        && let (Some(first), Some(last)) = (picks.first(), picks.last())
    {
        let message = squashed_message(&state, &picks, args.message);
        picks = vec![Pick { from: first.from.clone(), to: last.to.clone(), message }];
    }
    if let Some(edits) = edits {
        match args.squash {
            true => {
                picks[0].from = repo.edit(&picks[0].from, &repo.changes(&edits.to, &edits.from)?)?
            }
            false => picks.insert(0, edits),
        }
    }
    let by_hand =
        format!("merge it by hand with `git merge {}`, and resolve the conflict", state.branch());
    let applying = Home::of(&repo, Home::APPLYING);
    let _lock = applying.lock().map_err(|error| match applying.is_running() {
        Ok(true) => Error::failed("another `upslope apply` is running").fix("wait for it"),
        _ => error,
    })?;
    let scratch = copy::folder_for(&repo.root, &applying.folder)?;
    copy::remove(&scratch)?;
    let start = &state.start.commit;
    let made = match &ticks {
        Some((ticks, progress)) if repo.entry(start, &ticks.path)?.is_some() => {
            let titles = Ticks::titles(progress, Some(&commits[done..]));
            let tick = |version: &Entry| ticks.set(version, &titles);
            repo.apply(start, &picks, Some((&ticks.path, &tick)), &scratch, &by_hand)
        }
        _ => repo.apply(start, &picks, None, &scratch, &by_hand),
    };
    copy::remove(&scratch)?;
    let made = made?;
    if made.is_empty() {
        return print("Your branch has every keep already.\n");
    }
    let branch = repo.current_branch()?.unwrap_or_else(|| "HEAD".into());
    let mut said = format!("Added {} to {branch}:\n", text::count(made.len(), "commit"));
    for commit in &made {
        said += &format!(
            "  {} {}\n",
            commit.short(),
            text::one_line(subject_of(&repo.message(commit)?), 100)
        );
    }
    if let Some(fresh) = state.confirmation().filter(|fresh| fresh.gain.low <= 0.0) {
        let doubt =
            format!("warning: fresh runs did not confirm the gain: {}", verify::gain(fresh));
        super::console::write_line(std::io::stderr(), &doubt);
    }
    print(&(said + "`upslope clean` removes the climb's copies.\n"))
}

/// Has each pick tick its task in the user's version of the list, whatever they have made of it.
fn tick_by_task(
    repo: &Repo,
    ticks: &Ticks,
    progress: &Progress,
    edits: Option<&Pick>,
    picks: &mut [Pick],
) -> Result<()> {
    let Some(head) = repo.resolve("HEAD")? else { return Ok(()) };
    let brought = edits.map(|edits| repo.changes(&edits.from, &edits.to)).transpose()?;
    let brought = brought.and_then(|mut changes| changes.remove(&ticks.path));
    let mut list = brought.unwrap_or(repo.entry(&head, &ticks.path)?);
    let with = |version: &Id, list: &Option<Entry>| {
        repo.edit(version, &Changes::from([(ticks.path.clone(), list.clone())]))
    };
    for pick in picks {
        let titles = Ticks::titles(progress, Some(std::slice::from_ref(&pick.to)));
        pick.from = with(&pick.from, &list)?;
        list = list.map(|version| ticks.set(&version, &titles)).transpose()?;
        pick.to = with(&pick.to, &list)?;
    }
    Ok(())
}

/// How many of the climb's commits the user's branch has, by a trailer or by their content.
fn already_applied(repo: &Repo, state: &State, commits: &[Id]) -> Result<usize> {
    let Some(head) = repo.resolve("HEAD")? else { return Ok(0) };
    let (named, tree) = (repo.trailers(TRAILER)?, repo.tree_of(&head)?);
    let missing = repo.commits_between(&head, &state.tip)?;
    for (index, commit) in commits.iter().enumerate().rev() {
        if named.contains(&commit.to_string())
            || !missing.contains(commit)
            || repo.merge(&state.start.commit, commit, &head)?.as_ref() == Some(&tree)
        {
            return Ok(index + 1);
        }
    }
    Ok(0)
}

/// The keeps were measured on top of the user's uncommitted edits. Those in the files that the
/// keeps change must come along; the others stay uncommitted.
fn starting_edits(repo: &Repo, state: &State) -> Result<Option<Pick>> {
    let start = &state.start.commit;
    let (Some(then), Some(now)) = (&state.start.head, repo.resolve("HEAD")?) else {
        return Ok(None);
    };
    let (climbed, since) = (repo.changes(start, &state.tip)?, repo.changes(then, &now)?);
    let mut edits = repo.changes(then, start)?;
    edits.retain(|path, _| climbed.contains_key(path) && !since.contains_key(path));
    if edits.is_empty() {
        return Ok(None);
    }
    let message = "Commit the edits that the climb started from\n".to_owned();
    Ok(Some(Pick { from: then.clone(), to: repo.edit(then, &edits)?, message }))
}

fn squashed_message(state: &State, picks: &[Pick], chosen: Option<String>) -> String {
    let value = |row: Option<&crate::journal::Cycle>| {
        row.and_then(|row| row.metric).map(|value| figure(value, 6))
    };
    let subject = match (&state.settings.plan.target, value(state.baseline()), value(state.best()))
    {
        (Some(target), Some(start), Some(best)) if start != best => {
            format!("Improve {} from {start} to {best}", target.metric)
        }
        _ => format!("Apply {} from {}", text::count(picks.len(), "change"), state.branch()),
    };
    let subject = chosen.unwrap_or(subject);
    let item = |pick: &Pick| {
        let lines =
            pick.message.lines().filter(|line| !line.is_empty() && !line.starts_with(TRAILER));
        format!("- {}\n", lines.take(2).collect::<Vec<_>>().join("\n  "))
    };
    let (items, fresh) =
        (picks.iter().map(item).collect::<String>(), fresh_evidence(state).unwrap_or_default());
    format!("{subject}\n\n{items}\n{fresh}\n{TRAILER}: {}\n", state.tip)
}

fn fresh_evidence(state: &State) -> Option<String> {
    let fresh = state.confirmation()?;
    let (before, after, pairs) = (figure(fresh.before, 6), figure(fresh.after, 6), fresh.pairs);
    Some(format!(
        "The whole climb, in {pairs} fresh pairs of runs: {before} → {after},\ngain {}.\n",
        verify::gain(fresh)
    ))
}

fn subject_of(message: &str) -> &str {
    message.lines().next().unwrap_or_default()
}

/// Without the trailer that ties it to the climb.
fn body_of(message: &str) -> &str {
    message.rsplit_once("\nUpslope-Climb: ").map_or(message, |(body, _)| body).trim_end()
}
