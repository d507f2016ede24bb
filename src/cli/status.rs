//! `upslope status`: where a climb stands.

use jiff::tz::TimeZone;

use super::console::print;
use super::which::{self, Which};
use crate::driver::{RunState, Standing};
use crate::error::{Doing, Error, Result};
use crate::journal::{Ending, Home};
use crate::plan::Stored;
use crate::repo::Repo;
use crate::text::{self, figure, span};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    which: Which,
}

pub(super) fn run(args: Args) -> Result<()> {
    let found = args.which.find().or_else(|none| Err(failed_start()?.unwrap_or(none)))?;
    let standing = Standing::of(&found.home, found.state.clone())?;
    if args.json {
        let mut json = serde_json::to_value(&standing).doing("write JSON")?;
        let log = if found.is_only_a_build() { found.rows_of_build()? } else { found.log() };
        json["log"] = log.to_string_lossy().into();
        return print(&format!("{json:#}\n"));
    }
    let mut lines = vec![("State", standing.state.as_str().to_owned())];
    lines.extend(standing.reason.clone().map(|reason| ("Because", reason)));
    if let Some(cause) = &standing.waiting_for {
        let local = standing.until.map(|until| until.to_zoned_datetime(TimeZone::system()));
        let until =
            local.map(|until| format!(", until {}", until.strftime("%a %d %b %H:%M:%S %Z")));
        lines.push(("Waits for", format!("{cause}{}", until.unwrap_or_default())));
    }
    lines.extend(standing.question.clone().map(|question| ("Question", question)));
    let of = standing.cycles.map(|cycles| format!(" of {cycles}")).unwrap_or_default();
    lines.extend(standing.tasks.as_ref().map(|tasks| ("Tasks", tasks.to_string())));
    if standing.metric.is_some() {
        lines.push(("Cycles", format!("{}{of} done, {} kept", standing.cycle, standing.keeps)));
    }
    if let (Some(metric), Some(start), Some(best)) =
        (&standing.metric, standing.baseline, standing.best)
    {
        lines.push(("Best", format!("{metric}={}, from {}", figure(best, 8), figure(start, 8))));
    }
    lines.extend(
        standing.jobs.iter().map(|job| ("Now", format!("{}  {}", job.heading(80), job.line))),
    );
    lines.push(("Spent", format!("{}, {}", span(standing.elapsed), standing.spend)));
    lines.push(("Branch", standing.branch.clone()));
    let next = match standing.state {
        _ if standing.question.is_some() => "upslope answer \"…\"",
        RunState::Running | RunState::Waiting => "upslope watch",
        RunState::Paused => "upslope resume",
        RunState::Stopped if found.plan()?.build.is_some() => "upslope build",
        RunState::Stopped => "upslope run",
        RunState::Finished => super::build::more_budget(&found.state).unwrap_or("upslope summary"),
    };
    lines.push(("Next", next.to_owned()));
    let lines = lines.iter().map(|(name, value)| format!("{name:<10}{}\n", value.trim_end()));
    print(&text::inert(&lines.collect::<String>()))
}

/// A start that fails leaves no climb, and after `--detach` nobody has seen why.
fn failed_start() -> Result<Option<Error>> {
    let homes = Home::list(&Repo::open(&which::here()?)?)?;
    let Some(state) = homes.first().map(Home::state).transpose()?.flatten() else {
        return Ok(None);
    };
    let (work, command) = match Stored::of(&state.settings)?.plan.build {
        Some(_) => ("build", "upslope build"),
        None => ("climb", "upslope run"),
    };
    Ok(match &state.ended {
        Some((Ending::Halted, reason)) if state.is_void() => Some(
            Error::failed(format!("the {work} `{}` could not start: {reason}", state.name()))
                .fix(format!("mend that, then `{command}`")),
        ),
        _ => None,
    })
}
