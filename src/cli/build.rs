//! `upslope build`: work through the plan's tasks in a gated lane, then climb.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::console::print;
use super::console::write_line;
use super::drive;
use super::{detach, run, which};
use crate::driver::build::{self, LogFiles};
use crate::driver::inbox::{self, Message};
use crate::driver::{Cause, Opening, Purpose, Session, plan_for, recall};
use crate::engine::{Approval, Orders};
use crate::error::{Error, Kind, Result};
use crate::journal::build::Tally;
use crate::journal::{Ending, Home, State};
use crate::lane::{self, Lane, TaskList};
use crate::plan::{AgentSpec, Flags, Plan, Stored};
use crate::repo::Repo;
use crate::text;

#[derive(clap::Args)]
pub(super) struct Args {
    /// A Markdown or TOML plan [default: this folder's build, or else its one plan]
    plan: Option<PathBuf>,
    /// Start on a drafted task list without asking; this approves nothing else
    #[arg(long, short)]
    yes: bool,
    /// Approve a step in advance; may be repeated
    #[arg(long, value_name = "STEP", value_delimiter = ',')]
    approve: Vec<Approval>,
    /// Try blocked tasks again, although nothing has changed
    #[arg(long)]
    retry: bool,
    /// End once the plan has passed its gates
    #[arg(long)]
    plan_only: bool,
    /// Take the tasks as an approved plan, and begin with building
    #[arg(long, conflicts_with = "plan_only")]
    from_plan: bool,
    /// Start anew, and archive the earlier build of this name
    #[arg(long)]
    fresh: bool,
    /// Go on in the background, even when the terminal closes
    #[arg(long)]
    detach: bool,
    /// Print a built-in lane, to copy and change
    #[arg(long, value_name = "LANE", exclusive = true)]
    print_lane: Option<String>,
    /// Print a built-in lane's prompt template
    #[arg(long, value_name = "NAME", exclusive = true)]
    print_prompt: Option<String>,
    #[command(flatten)]
    flags: Flags,
}

pub(super) fn run(args: Args) -> Result<()> {
    match (&args.print_lane, &args.print_prompt) {
        (Some(name), _) => print(lane::built_in_lane(name)?),
        (_, Some(name)) => print(lane::built_in_prompt(name)?),
        // What a build shares with a climb speaks of the climb's command.
        _ => build(args).map_err(|error| Error {
            fix: error.fix.map(|fix| fix.replace("`upslope run", "`upslope build")),
            ..error
        }),
    }
}

fn build(args: Args) -> Result<()> {
    let is_tune = |agent: &String| matches!(agent.parse(), Ok(AgentSpec::Tune));
    if !args.flags.agent.is_empty() && args.flags.agent.iter().all(is_tune) {
        return Err(Error::usage("`--agent tune` cannot build: it only changes numbers in a climb")
            .fix("name a builder: claude, codex, gemini, api:MODEL or cmd:COMMAND; a second `--agent tune` then joins the climb"));
    }
    let repo = Repo::open(&which::here()?)?;
    let folder = repo.folder();
    let (given, flags) = plan_with_build(&repo, args.plan.as_deref(), args.flags, args.fresh)?;
    let mut plan = given.clone();
    let (lane, list, more_agents) = lane_of(&mut plan, &folder)?;
    if args.detach {
        return detach::start(&repo, &given.work.name);
    }
    let home = Home::of(&repo, &plan.work.name);
    let orders = Orders {
        approved: args.approve.into_iter().chain(args.yes.then_some(Approval::Tasks)).collect(),
        retry: args.retry,
        plan_only: args.plan_only,
        from_plan: args.from_plan,
    };
    let listen =
        std::io::stdin().is_terminal().then(|| Arc::new(move || listen(home.clone())) as _);
    let opening =
        Opening { repo, plan, flags, purpose: Purpose::Work, fresh: args.fresh, more_agents };
    let mut has_opened = false;
    let outcome = drive::run(opening, async |session, _| {
        has_opened = true;
        build::run(session, lane.clone(), list, orders, listen).await
    });
    match outcome {
        Ok((session, cause)) => closing_words(&session, &cause),
        Err(error) if !has_opened && error.kind == Kind::Halted => {
            Err(drive::runtime()?.block_on(lane.explain_absence(&given, &folder)).unwrap_or(error))
        }
        Err(error) => Err(error),
    }
}

/// The plan's lane, its tasks, and every agent that they need. The lane's builder proposes in the
/// climb too, unless the plan names an agent.
pub(super) fn lane_of(plan: &mut Plan, folder: &Path) -> Result<(Lane, TaskList, Vec<AgentSpec>)> {
    let keys = plan.build.clone().expect("it has a build");
    let list = TaskList::read(plan, folder)?;
    let lane = Lane::load(&keys.lane, folder)?.fit(plan, list.items.is_empty())?;
    if plan.work.proposers.is_empty() {
        plan.work.proposers.extend(lane.builder().cloned());
    }
    let agents = lane.agents().into_iter().chain(keys.escalate).collect();
    Ok((lane, list, agents))
}

fn plan_with_build(
    repo: &Repo,
    source: Option<&Path>,
    flags: Flags,
    fresh: bool,
) -> Result<(Plan, Flags)> {
    let found = plan_for(repo, source, flags.clone(), fresh);
    // A plan that holds only tasks has no block to be found by.
    let usual = ["plan.md", "PLAN.md"].map(Path::new).into_iter().find(|name| name.is_file());
    match (found, usual) {
        (Ok((plan, flags)), Some(usual)) if plan.source.is_none() => {
            plan_with_build(repo, Some(usual), flags, fresh)
        }
        (Ok((plan, flags)), _) if plan.build.is_some() => Ok((plan, flags)),
        // With a key of the build's, the error is about the build's block, not the climb's.
        (found, _) => {
            let lane = flags.lane.clone().or(Some("review".into()));
            plan_for(repo, source, Flags { lane, ..flags }, fresh).and(found)
        }
    }
}

/// Takes the next line typed as the answer. A thread, since the read cannot be cancelled.
fn listen(home: Home) {
    std::thread::spawn(move || {
        let mut line = String::new();
        let answer = std::io::stdin().read_line(&mut line).map_err(|error| error.to_string());
        let send = |_| inbox::send(&home, &Message::Answer(line)).map_err(|error| error.cause);
        if let Err(why) = answer.and_then(send) {
            write_line(std::io::stderr(), &format!("warning: {why}; use `upslope answer`"));
        }
    });
}

fn closing_words(session: &Session, cause: &Cause) -> Result<()> {
    let state = session.with_state(State::clone);
    if state.rows.is_empty() {
        let ending = match (cause, &state.ended) {
            (Cause::Asked, _) | (_, None) => "Stopped. `upslope build` goes on from here.".into(),
            (_, Some((_, reason))) => format!("Finished: {reason}."),
        };
        return print(&format!("\n{ending}\n\n{}", summary(&state, false)?));
    }
    print(&format!("\n{}", state.build.iter().map(build::overview).collect::<String>()))?;
    run::closing_words(session, cause)?;
    more_budget(&state).map_or(Ok(()), |next| print(&format!("To finish {next}\n")))
}

/// The way on for a build that its budget has cut short.
pub(super) fn more_budget(state: &State) -> Option<&'static str> {
    let ((ending, _), progress) = state.ended.as_ref().zip(state.build.as_ref())?;
    (!progress.is_finished && *ending == Ending::OutOfBudget)
        .then_some("upslope build --budget LIMIT, with a higher limit: what is spent still counts")
}

/// The summary of a build that has no climb.
pub(super) fn summary(state: &State, as_json: bool) -> Result<String> {
    let Some(progress) = &state.build else { return Ok(String::new()) };
    if as_json {
        let json = serde_json::json!({
            "metric": null, "direction": null, "rows": 0, "kept": 0, "first": null, "best": null,
            "segments": [], "tasks": Tally::of(progress), "branch": state.branch(),
        });
        return Ok(format!("{json:#}\n"));
    }
    let next = match progress.done().next() {
        Some(_) if progress.is_finished => "upslope apply, to bring the commits into your branch",
        None if progress.is_finished => "add `- [ ]` tasks to the list, then upslope build",
        _ => more_budget(state).unwrap_or("upslope build, to go on"),
    };
    Ok(text::inert(&format!(
        "{}Spent     {}, {}\nBranch    {}\nLog       {}\nNext      {next}\n",
        build::overview(progress),
        text::span(state.elapsed),
        state.spend,
        state.branch(),
        LogFiles::of(&Stored::of(&state.settings)?.plan).rows.display()
    )))
}

/// For `run`: the climb of a build goes on only after its tasks, and keeps `verify` as its guard.
pub(super) fn settle_for_climb(repo: &Repo, plan: &mut Plan, fresh: bool) -> Result<()> {
    let state = if fresh { None } else { Home::of(repo, &plan.work.name).state()? };
    plan.build = match state.as_ref().and_then(|state| Some((state, state.build.as_ref()?))) {
        Some((_, progress)) if !progress.is_finished => {
            return Err(Error::usage(format!(
                "`{}` is a build, and is unfinished",
                plan.work.name
            ))
            .fix("`upslope build` goes on with it, its climb too"));
        }
        Some((state, _)) => plan.build.take().or(recall(state, repo)?.plan.build),
        None => None,
    };
    Ok(())
}
