//! `upslope apply`: brings the keeps into the current branch.

mod progress;

use super::console::{print, write_line};
use super::verify;
use super::which::{Found, Which};
use crate::driver::build::Ticks;
use crate::error::{Error, Result};
use crate::journal::build::Progress;
use crate::journal::{Home, State};
use crate::lane::TaskList;
use crate::repo::{Changes, Entry, Id, Pick, Repo};
use crate::report;
use crate::secrets::Secrets;
use crate::text;
use crate::workspace::{self, InPlace};
use progress::{BranchCommit, Uptake};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Make one commit instead of one for each keep
    #[arg(long)]
    squash: bool,
    /// The subject of that one commit
    #[arg(short, long, value_name = "TEXT", requires = "squash")]
    message: Option<String>,
    /// Take only the keeps up to this cycle
    #[arg(long, value_name = "CYCLE")]
    until: Option<u32>,
    /// Take a result that fresh runs showed to be worse
    #[arg(long)]
    force: bool,
    /// Also take the keeps that you applied and then reverted
    #[arg(long)]
    again: bool,
    #[command(flatten)]
    which: Which,
}

/// Whether every keep has been applied to the current branch, if only to be reverted.
pub(super) fn is_done(repo: &Repo, state: &State) -> Result<bool> {
    let (steps, dropped) = progress::of(repo, state)?;
    Ok(dropped.is_empty() && steps.iter().all(|step| step.standing != progress::Uptake::New))
}

pub(super) fn run(args: Args) -> Result<()> {
    let found = args.which.find()?;
    let (plan, Found { repo, state, home }) = (found.plan()?, found);
    if home.is_running()? && plan.target.as_ref().is_some_and(|target| target.in_place) {
        return Err(Error::failed("the climb is running in place in this checkout")
            .fix("end it first with `upslope stop`"));
    }
    crate::driver::refuse_if_moved_back(&repo, &state)?;
    if let Some(cycle) = crate::driver::inbox::waiting_drop(&home)? {
        return Err(Error::failed(format!("cycle {cycle} still waits to be dropped")).fix(
            format!(
                "apply once the climb has done that; `{}` does it if it is stopped",
                state.command()
            ),
        ));
    }
    let limits = plan.target.iter().flat_map(|target| &target.require).cloned().collect::<Vec<_>>();
    if let Some(warning) = crate::gate::broken_by_best(&limits, &state) {
        super::console::write_line(std::io::stderr(), &format!("warning: {warning}"));
    }
    InPlace::recover(&repo)?;
    let applying = Home::of(&repo, Home::APPLYING);
    let _lock = applying.lock().map_err(|error| match applying.is_running() {
        Ok(true) => Error::failed("another `upslope apply` is running").fix("wait for it"),
        _ => error,
    })?;
    let turn = repo.take_turn(&workspace::folder_for(&repo.root, &applying.folder)?)?;
    let Some(steps) = choose(&repo, &state, &args)? else { return Ok(()) };

    let mut picks = Vec::new();
    for step in &steps {
        let body = repo.message(&step.commit)?;
        let fresh = fresh_evidence(&state, step).unwrap_or_default();
        let message = format!("{}\n{fresh}\n{}", body_of(&body), step.trailer(&state));
        picks.push(Pick { from: step.parent.clone(), to: step.commit.clone(), message });
    }
    let squashed = args.squash.then(|| squashed_message(&repo, &state, &steps, args.message));
    let edits = starting_edits(&repo, &state, &steps)?;
    let secrets = Secrets::of(&repo, &plan)?;
    let list = TaskList::file_of(&plan, &repo.folder());
    let ticks = list.and_then(|file| Ticks::of(&file, &repo, &secrets)).zip(state.build.as_ref());
    if let Some((ticks, progress)) = &ticks {
        tick_by_task(&repo, ticks, progress, edits.as_ref(), &mut picks)?;
    }
    if args.squash {
        // Then a conflict that a later keep does away with is none.
        picks.dedup_by(|next, pick| {
            pick.to == next.from && {
                pick.to = next.to.clone();
                true
            }
        });
    }
    picks.splice(..0, edits);

    let (start, commits) =
        (&state.start.commit, Vec::from_iter(steps.iter().map(|step| step.commit.clone())));
    let (tick, mut redo);
    redo = None;
    if let Some((ticks, progress)) = &ticks
        && repo.entry(start, &ticks.path)?.is_some()
    {
        let titles = Ticks::titles(progress, Some(&commits));
        tick = move |version: &Entry| ticks.set(version, &titles);
        redo = Some((&*ticks.path, &tick as _));
    }
    let last = steps.last().expect("something was chosen");
    let branch = if last.commit == state.tip { state.branch() } else { last.commit.short().into() };
    let by_hand = format!("merge it by hand with `git merge {branch}`, and resolve the conflict");
    let Some(mut merged) = repo.merge_picks(start, &picks, redo, &by_hand)? else {
        return print(ALL_THERE);
    };
    if let Some(message) = squashed {
        merged.squash(message?);
    }
    if steps.iter().any(|step| step.cycle.is_some()) {
        weigh_evidence(&state, last, args.force)?;
    }
    if !merged.unmeasured.is_empty() {
        let paths = Vec::from_iter(merged.unmeasured.iter().map(|path| path.to_string_lossy()));
        warn(&format!(
            "the keeps are merged with other changes to {}, and that result was not measured; \
             run the eval on it",
            paths.join(", ")
        ));
    }

    let made = repo.apply(&merged, &turn)?;
    let branch = repo.current_branch()?.unwrap_or_else(|| "HEAD".into());
    let mut said = format!("Added {} to {branch}:\n", text::count(made.len(), "commit"));
    for commit in &made {
        said += &format!(
            "  {} {}\n",
            commit.short(),
            text::one_line(subject_of(&repo.message(commit)?), 100)
        );
    }
    print(&(said + "`upslope clean` removes the climb's copies.\n"))
}

const ALL_THERE: &str = "Your branch has every keep already.\n";

/// The steps to take. It says what it leaves out, and why there are none if so.
fn choose(repo: &Repo, state: &State, args: &Args) -> Result<Option<Vec<BranchCommit>>> {
    let (mut steps, dropped) = progress::of(repo, state)?;
    for cycle in dropped {
        warn(&format!(
            "your branch holds cycle {cycle}, which has been dropped from the climb; \
             `git revert` takes it out"
        ));
    }
    if let Some(until) = args.until {
        if until > state.cycles() {
            return Err(Error::usage(format!("there is no cycle {until}"))
                .fix(format!("the climb has {}", text::count(state.cycles() as usize, "cycle"))));
        }
        let last = steps.iter().rposition(|step| step.cycle.is_some_and(|cycle| cycle <= until));
        steps.truncate(last.map_or(0, |last| last + 1));
    }
    let upto = args.until.map(|until| format!(" up to cycle {until}")).unwrap_or_default();
    if steps.is_empty() {
        return print(&format!("Nothing was kept{upto}, so there is nothing to apply.\n"))
            .map(|()| None);
    }
    let mut none = format!("Your branch has every keep{upto} already.\n");
    for step in steps.iter().filter(|step| step.standing == Uptake::Reverted && !args.again) {
        let subject = text::one_line(subject_of(&repo.message(&step.commit)?), 100);
        print(&format!(
            "You reverted \"{subject}\", so it stays out; `--again` brings it back.\n"
        ))?;
        none = "There is nothing new to apply.\n".into();
    }
    steps.retain(|step| {
        step.standing == Uptake::New || (args.again && step.standing == Uptake::Reverted)
    });
    if steps.is_empty() { print(&none).map(|()| None) } else { Ok(Some(steps)) }
}

/// Refuses a climb that fresh runs showed to be worse, and warns of a gain that they did not show.
fn weigh_evidence(state: &State, last: &BranchCommit, force: bool) -> Result<()> {
    let is_best = last.cycle.is_none_or(|cycle| state.keeps().all(|keep| keep.number <= cycle));
    match state.confirmation() {
        Some(fresh) if fresh.is_shown_worse() => {
            let worse = match fresh.gain.high < 0.0 {
                true => {
                    format!("fresh runs showed the best to be worse: gain {}", verify::gain(fresh))
                }
                false => "fresh runs showed the best to be worse on the holdout".to_owned(),
            };
            if !force {
                return Err(Error::failed(worse + "; nothing was changed").fix(
                    "`upslope verify --each` shows the keep at fault, and `upslope drop CYCLE` \
                     takes it out; `upslope apply --force` takes the result as it is",
                ));
            }
            warn(&worse);
        }
        _ if !is_best => warn("the gain is unconfirmed: this version was not measured afresh"),
        None => warn("the gain is unconfirmed: `upslope verify` measures it afresh"),
        Some(fresh) if fresh.gain.low <= 0.0 => {
            warn(&format!("fresh runs did not confirm the gain: {}", verify::gain(fresh)));
        }
        Some(_) => {}
    }
    Ok(())
}

fn warn(text: &str) {
    write_line(std::io::stderr(), &format!("warning: {text}"));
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

/// The keeps were measured on top of the user's uncommitted edits. Those in the files that the
/// keeps change must come along; the others stay uncommitted.
fn starting_edits(repo: &Repo, state: &State, steps: &[BranchCommit]) -> Result<Option<Pick>> {
    let start = &state.start.commit;
    let (Some(then), Some(now)) = (&state.start.head, repo.resolve("HEAD")?) else {
        return Ok(None);
    };
    let mut climbed = Changes::new();
    for step in steps {
        climbed.extend(repo.changes(&step.parent, &step.commit)?);
    }
    // A climb that upslope 0.1.0 began may have such content in its start.
    repo.local_only()?.iter().for_each(|path| drop(climbed.remove(path)));
    let since = repo.changes(then, &now)?;
    let mut edits = repo.changes(then, start)?;
    edits.retain(|path, _| climbed.contains_key(path) && !since.contains_key(path));
    if edits.is_empty() {
        return Ok(None);
    }
    let message = "Commit the edits that the climb started from\n".to_owned();
    Ok(Some(Pick { from: then.clone(), to: repo.edit(then, &edits)?, message }))
}

fn squashed_message(
    repo: &Repo,
    state: &State,
    steps: &[BranchCommit],
    chosen: Option<String>,
) -> Result<String> {
    let last = steps.last().expect("something was chosen");
    let mut reached =
        state.keeps().filter(|keep| last.cycle.is_none_or(|cycle| keep.number <= cycle));
    let fresh = state.confirmation().filter(|_| last.commit == state.tip);
    let figures = match fresh {
        Some(fresh) => [Some(fresh.before), Some(fresh.after)],
        None => [state.baseline(), reached.next_back()].map(|row| row.and_then(|row| row.metric)),
    };
    let [start, best] = figures.map(|value| report::shown(state, value?));
    let is_better = fresh.is_none_or(|fresh| fresh.gain.estimate > 0.0);
    let subject = match (chosen, &state.settings.aim, start, best) {
        (Some(chosen), ..) => chosen,
        (_, Some(aim), Some(start), Some(best)) if start != best && is_better => {
            format!("Improve {} from {start} to {best}", aim.metric)
        }
        _ => format!("Apply {} from {}", text::count(steps.len(), "change"), state.branch()),
    };
    let (mut items, mut trailers) = (String::new(), String::new());
    for step in steps {
        let message = repo.message(&step.commit)?;
        let lines = body_of(&message).lines().filter(|line| !line.is_empty());
        items += &format!("- {}\n", lines.take(2).collect::<Vec<_>>().join("\n  "));
        trailers += &step.trailer(state);
    }
    let fresh = fresh_evidence(state, last).unwrap_or_default();
    Ok(format!("{subject}\n\n{items}\n{fresh}\n{trailers}"))
}

fn fresh_evidence(state: &State, step: &BranchCommit) -> Option<String> {
    let fresh = state.confirmation().filter(|_| step.commit == state.tip)?;
    let (before, after) = (report::shown(state, fresh.before)?, report::shown(state, fresh.after)?);
    let (pairs, cases) = (fresh.pairs, report::indented(&report::cases_so_far(state)));
    Some(format!(
        "The whole climb, in {pairs} fresh pairs of runs: {before} → {after},\ngain {}.\n{cases}",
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
