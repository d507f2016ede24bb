//! `upslope summary`: one screen about a log, or several logs side by side.

use std::path::{Path, PathBuf};

use super::console::{print, write_line};
use super::which::{Found, Which, here};
use crate::error::{Error, Result};
use crate::journal::Tsv;
use crate::judge::Direction;
use crate::lane;
use crate::repo::Repo;
use crate::report::{self, Hints, Log, Verdict};
use crate::text;

const OWN_LOG: &str = "tmp/optimize_results.tsv";
const OTHER_LOGS: [&str; 4] =
    ["optimize_results.tsv", "results.tsv", "autoresearch-results.tsv", "autoresearch.jsonl"];

#[derive(clap::Args)]
pub struct Args {
    /// Logs of upslope or another loop; several are compared [default: this folder's log]
    #[arg(value_name = "LOG")]
    logs: Vec<PathBuf>,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
    /// Print Markdown, for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    #[command(flatten)]
    reading: Reading,
}

/// The flags that override what is inferred from a log.
#[derive(clap::Args)]
pub struct Reading {
    /// The column to follow [default: inferred]
    #[arg(long, value_name = "COLUMN")]
    metric: Option<String>,
    /// Which way is better [default: inferred]
    #[arg(long, value_parser = ["higher", "lower"], ignore_case = true)]
    direction: Option<String>,
}

impl Reading {
    pub fn hints(&self) -> Hints {
        let direction = |word: &String| match word.eq_ignore_ascii_case("higher") {
            true => Direction::Higher,
            false => Direction::Lower,
        };
        Hints { metric: self.metric.clone(), direction: self.direction.as_ref().map(direction) }
    }
}

pub fn run(args: Args) -> Result<()> {
    if let Some(found) = build_meant_by(&args.logs) {
        return print(&super::build::summary(&found.state, args.json));
    }
    let paths = if args.logs.is_empty() { vec![default_log()?] } else { args.logs.clone() };
    let hints = args.reading.hints();
    let logs = paths.iter().map(|path| read_log(path, &hints)).collect::<Result<Vec<_>>>()?;
    let width = width();
    print(&match &logs[..] {
        [log] if args.json => format!("{:#}\n", report::summary_json(log)),
        [log] if args.markdown => report::summary_markdown(log),
        [log] => format!("{}Next      {}\n", report::summary_text(log, width), next(log, &args)),
        _ if args.json => {
            format!("{:#}\n", logs.iter().map(report::summary_json).collect::<serde_json::Value>())
        }
        _ if args.markdown => report::comparison_markdown(&logs),
        _ => report::comparison_text(&logs, width),
    })
}

pub fn width() -> usize {
    terminal_size::terminal_size_of(std::io::stdout()).map_or(80, |(width, _)| width.0.into())
}

/// The climb in this repository, if any. A log can be read without it, so a fault only warns.
fn climb_here() -> Option<Found> {
    let look = || Repo::find(&here()?)?.map_or(Ok(None), |repo| Which::default().look(repo));
    look().unwrap_or_else(|error| {
        write_line(std::io::stderr(), &format!("warning: reading the log alone: {error}"));
        None
    })
}

/// The build whose rows are named, or that has no climb to sum up.
fn build_meant_by(logs: &[PathBuf]) -> Option<Found> {
    match logs {
        [] => climb_here().filter(is_build_alone),
        [log] if lane::Files::holds_rows(log) => climb_here().filter(|found| {
            let rows = found.repo.folder().join(lane::Files::of(&found.state.settings.plan).rows);
            rows.canonicalize().ok() == log.canonicalize().ok()
        }),
        _ => None,
    }
}

fn is_build_alone(found: &Found) -> bool {
    found.state.build.is_some() && found.state.rows.is_empty()
}

/// Reads a log or, where this folder's climb has lost its own, the journal that it was a view of.
pub fn read_log(path: &Path, hints: &Hints) -> Result<Log> {
    if path.exists() {
        return report::read(path, hints);
    }
    let wanted = crate::scope::normalise(&here()?.join(path));
    let Some(found) = climb_here().filter(|found| found.log() == wanted) else {
        return report::read(path, hints);
    };
    let mut log = report::parse(&path.display().to_string(), &Tsv::text(&found.state), hints)?;
    log.notes.push("The log is missing, so this comes from the climb's journal.".into());
    Ok(log)
}

/// The log to read when none is named.
pub fn default_log() -> Result<PathBuf> {
    let climb = climb_here();
    if climb.as_ref().is_some_and(is_build_alone) {
        return Err(Error::usage("this build has not climbed, so there is nothing to chart")
            .fix("`upslope summary` lists its tasks, and `upslope show N` has one in full"));
    }
    if let Some(log) = climb
        .filter(|found| !found.state.rows.is_empty() || found.log().exists())
        .map(|found| found.log())
    {
        return Ok(log.strip_prefix(here()?).unwrap_or(&log).to_owned());
    }
    if Path::new(OWN_LOG).exists() {
        return Ok(OWN_LOG.into());
    }
    let found: Vec<_> = OTHER_LOGS.into_iter().filter(|name| Path::new(name).exists()).collect();
    match found[..] {
        [only] => Ok(only.into()),
        [] => Err(Error::usage(format!(
            "no log here: looked for {OWN_LOG}, {}",
            OTHER_LOGS.join(", ")
        ))
        .fix("name a log, or start a climb with `upslope run`")),
        _ => Err(Error::usage(format!("several logs here: {}", found.join(", ")))
            .fix("name the one to read")),
    }
}

fn next(log: &Log, args: &Args) -> String {
    // A log that was named may come from another folder, where alone its climb can be acted on.
    let is_here = log.own && args.logs.iter().all(|path| path == Path::new(OWN_LOG));
    if is_here {
        return next_for_climb(log).to_owned();
    }
    let mut words = vec!["upslope", "report"];
    words.extend(args.logs.first().map(|_| log.name.as_str()));
    for (flag, value) in
        [("--metric", &args.reading.metric), ("--direction", &args.reading.direction)]
    {
        words.extend(value.iter().flat_map(|value| [flag, value]));
    }
    text::inert(&shlex::try_join(words).expect("arguments hold no NUL"))
}

pub fn next_for_climb(log: &Log) -> &'static str {
    match report::verdict(log, log.focus()) {
        Verdict::Confirmed | Verdict::Exact => "upslope apply, to bring the keeps into your branch",
        Verdict::NotShown | Verdict::Unconfirmed => "upslope verify, to measure the result afresh",
        Verdict::NothingKept => "upslope report, to see each attempt and why it was not kept",
    }
}
