//! `upslope show`: one attempt in full.

use super::console::print;
use super::which::Which;
use crate::driver::build::describe_task;
use crate::driver::climb::{describe_attempt, describe_runs, subject};
use crate::error::{Error, Result};
use crate::files;
use crate::journal::{self, Event, Home};
use crate::text;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The cycle's number; 0 is the baseline
    cycle: u32,
    /// Take the number for a task's, as it is anyway until a build's climb begins
    #[arg(long)]
    task: bool,
    /// Leave out the prompts and replies
    #[arg(long)]
    brief: bool,
    #[command(flatten)]
    which: Which,
}

pub(super) fn run(args: Args) -> Result<()> {
    let found = args.which.find()?;
    let home = &found.home;
    let build = found.state.build.as_ref().filter(|_| args.task || found.state.rows.is_empty());
    if let Some(build) = build {
        return print(&describe_task(&found.repo, home, build, args.cycle, args.brief)?);
    } else if args.task {
        return Err(Error::usage("this is a climb, and has no tasks").fix("leave out --task"));
    }
    let Some(row) = found.state.rows.get(args.cycle as usize) else {
        // After a halt, the calls of the cycle that never ended are the ones to read.
        let has_ended = found.state.attempts().any(|cycle| cycle.attempt == args.cycle);
        let calls = if has_ended { String::new() } else { calls_of(home, args.cycle)? };
        if calls.is_empty() {
            return Err(Error::usage(format!("there is no cycle {}", args.cycle))
                .fix(format!("this climb has cycles 0 to {}", found.state.cycles())));
        }
        let calls = if args.brief { "" } else { &calls };
        return print(&text::inert(&format!("Cycle {} has not ended.\n{calls}", args.cycle)));
    };
    let cases = crate::report::cases_of_cycle(&found.state, &row.cycle);
    let mut shown = describe_attempt(&found.repo, home, &row.cycle, &cases, None)?;
    if let Some(holdout) = files::read_text(&home.holdout(args.cycle))? {
        shown += &format!("\n======== holdout ========\n{}\n", holdout.trim_end());
    }
    shown += &describe_runs(&found.repo, home, &found.state, &row.cycle)?;
    if !args.brief {
        shown += &calls_of(home, row.cycle.attempt)?;
    }
    print(&text::inert(&shown))
}

fn calls_of(home: &Home, attempt: u32) -> Result<String> {
    let mut shown = String::new();
    journal::records(&home.journal(), |record| {
        // A build may have voided an earlier climb, whose attempts were the same.
        if matches!(record.event, Event::Baseline { .. }) {
            shown.clear();
        }
        if let Event::Called(call) = record.event
            && call.subject == subject(attempt)
        {
            let model = call.model.map(|model| format!(" ({model})")).unwrap_or_default();
            shown +=
                &format!("\n======== prompt: {}, to {}{model} ========\n", call.role, call.agent);
            shown += &files::read_text(&home.call(call.number))?
                .unwrap_or_else(|| "(no longer stored)\n".into());
        }
        Ok(())
    })?;
    Ok(shown)
}
