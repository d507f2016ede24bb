//! `upslope run`: start a climb, or go on where it stopped.

use std::path::PathBuf;

use super::console::print;
use super::drive;
use super::{detach, summary, verify, which};
use crate::driver::{Cause, Purpose, Session, plan_for};
use crate::driver::{Opening, climb};
use crate::error::{Error, Result};
use crate::plan::{Flags, Key};
use crate::repo::Repo;
use crate::report;
use crate::text;

#[derive(clap::Args, Default)]
pub(super) struct Args {
    /// A Markdown or TOML plan [default: this folder's climb, or else its one plan]
    pub plan: Option<PathBuf>,
    /// Start anew, and archive the earlier climb of this name
    #[arg(long)]
    pub fresh: bool,
    /// Go on in the background, even when the terminal closes
    #[arg(long)]
    pub detach: bool,
    #[command(flatten)]
    pub flags: Flags,
}

pub(super) fn run(args: Args) -> Result<()> {
    let repo = Repo::open(&which::here()?)?;
    let (mut plan, flags) = plan_for(&repo, args.plan.as_deref(), args.flags.clone(), args.fresh)?;
    super::build::settle_for_climb(&repo, &mut plan, args.fresh)?;
    if plan.target.is_none() {
        return Err(Error::usage("the plan has no `## Optimization Target` block")
            .fix("add one, or work through the plan's tasks with `upslope build`"));
    }
    if args.detach {
        return detach::start(&repo, &plan.work.name);
    }
    let is_remembered = |key: &&Key| flags.get(**key) != args.flags.get(**key);
    let remembered: Vec<String> =
        Key::ALL.iter().filter(is_remembered).map(|key| key.flag()).collect();
    if plan.source.is_some() && !remembered.is_empty() {
        let remembered = remembered.join(", ");
        print(&format!("Keeping {remembered} from last time; name the plan to run it without\n"))?;
    }
    let opening = Opening {
        repo,
        plan,
        flags,
        purpose: Purpose::Work,
        fresh: args.fresh,
        more_agents: Vec::new(),
    };
    let (session, cause) = drive::run(opening, async |session, _| climb::run(session).await)?;
    closing_words(&session, &cause)
}

pub(super) fn closing_words(session: &Session, cause: &Cause) -> Result<()> {
    let (ending, log) =
        session.with_state(|state| (state.ended.clone(), report::of_climb(state, state.name())));
    let reason = ending.map(|(_, reason)| reason).unwrap_or_default();
    let mut words = match cause {
        Cause::Asked => format!(
            "\nStopped. `{}` goes on from here.\n",
            session.with_state(|state| state.command())
        ),
        Cause::Done(_) | Cause::GoalReached => format!("\nFinished: {reason}.\n"),
        _ => {
            let spent = session
                .with_state(|state| format!("{}, {}", text::span(state.elapsed), state.spend));
            format!("\nFinished: {reason} ({spent}). A higher `budget` goes on.\n")
        }
    };
    if let Some(log) = log {
        let branch = session.with_state(|state| state.branch());
        words += &format!("\n{}", report::summary_text(&log, summary::width()));
        let artifacts = session.with_state(|state| session.home.best_artifacts(state));
        words += &summary::artifacts_line(artifacts.as_deref());
        words += &format!(
            "Branch    {branch}\nLog       {}\n",
            text::inert(&session.plan.work.log.to_string_lossy())
        );
        let is_applied = session.with_state(|state| super::apply::is_done(&session.repo, state))?;
        words += &format!("Next      {}\n", summary::source::next_step(&log, None, is_applied));
    }
    print(&words)?;
    session.refuse_if_unpushed()?;
    let fresh = session.with_state(|state| state.confirmation().copied());
    fresh.as_ref().map_or(Ok(()), verify::refuse_if_worse)
}
