//! What `summary` and `report` are about: a climb, read from its journal, or a log to import.

use std::fs;
use std::path::{Path, PathBuf};

use crate::cli::apply;
use crate::cli::console::write_line;
use crate::cli::which::{Found, Which, here};
use crate::driver::build::LogFiles;
use crate::error::{Error, Result};
use crate::import::{self, Hints};
use crate::journal::{Direction, Tsv};
use crate::repo::Repo;
use crate::report::{self, Log, Next, Trust};
use crate::text;

const OWN_LOG: &str = "tmp/optimize_results.tsv";
const OTHER_LOGS: [&str; 5] = [
    "optimize_results.tsv",
    "results.tsv",
    "autoresearch-results.tsv",
    "autoresearch.jsonl",
    ".auto/log.jsonl",
];

/// The flags that choose the climb, and that override what is inferred from a log.
#[derive(clap::Args)]
pub(crate) struct LogFlags {
    /// The column to follow, by its name or its number [default: inferred]
    #[arg(long, value_name = "COLUMN")]
    metric: Option<String>,
    /// Which way is better [default: inferred]
    #[arg(long, value_parser = ["higher", "lower"], ignore_case = true)]
    direction: Option<String>,
    #[command(flatten)]
    pub which: Which,
}

pub(crate) struct Subject {
    pub log: Log,
    /// Where the log is, or where the climb writes it.
    pub path: PathBuf,
    pub climb: Option<Found>,
}

impl LogFlags {
    /// The named climb, or else this folder's if there is one. A log can be read without that
    /// one, so a fault in it only warns.
    pub(crate) fn climb(&self) -> Result<Option<Found>> {
        if self.which.name.is_some() {
            return self.which.find().map(Some);
        }
        let look = || Repo::find(&here()?)?.map_or(Ok(None), |repo| self.which.look(repo));
        Ok(look().unwrap_or_else(read_alone))
    }

    fn hints(&self) -> Hints {
        let direction = |word: &String| match word.eq_ignore_ascii_case("higher") {
            true => Direction::Higher,
            false => Direction::Lower,
        };
        Hints { metric: self.metric.clone(), direction: self.direction.as_ref().map(direction) }
    }

    /// `upslope report` with the same arguments.
    pub(super) fn report_command(&self, log: Option<&Path>) -> String {
        let log = log.map(Path::to_string_lossy);
        let mut words = vec!["upslope", "report"];
        words.extend(log.as_deref());
        let flags = [
            ("--metric", &self.metric),
            ("--direction", &self.direction),
            ("--name", &self.which.name),
        ];
        for (flag, value) in flags {
            words.extend(value.iter().flat_map(|value| [flag, value]));
        }
        text::inert(&shlex::try_join(words).expect("arguments hold no NUL"))
    }
}

pub(crate) fn read_alone<T>(error: Error) -> Option<T> {
    write_line(std::io::stderr(), &format!("warning: reading the log alone: {error}"));
    None
}

impl Subject {
    pub(crate) fn open(
        named: Option<&Path>,
        climb: Option<Found>,
        reading: &LogFlags,
    ) -> Result<Subject> {
        let (hints, here) = (reading.hints(), here()?);
        let is_meant = |found: &Found| match named {
            None => {
                !found.state.rows.is_empty()
                    || reading.which.name.is_some()
                    || found.is_only_a_build()
            }
            // A file that someone has changed or replaced is read as it is.
            Some(path) => {
                crate::files::normalise(&here.join(path)) == found.log()
                    && (!path.exists() || holds(path, &Tsv::text(&found.state)))
            }
        };
        let Some(found) = climb.filter(is_meant) else {
            if reading.which.name.is_some() {
                return Err(Error::usage(
                    "--name chooses a climb, and the log is not that climb's",
                )
                .fix("give either a log or --name"));
            }
            let path = named.map_or_else(usual_log, |path| Ok(path.to_owned()))?;
            return Ok(Subject { log: import::read(&path, &hints)?, path, climb: None });
        };
        let path = found.log();
        let path = named.or(path.strip_prefix(&here).ok()).unwrap_or(&path).to_owned();
        let name = path.display().to_string();
        let mut log = match report::of_climb(&found.state, &name) {
            None if found.is_only_a_build() => {
                return Err(Error::usage(
                    "this build has not climbed, so there is nothing to chart",
                )
                .fix("`upslope summary` lists its tasks, and `upslope show N` has one in full"));
            }
            Some(log) if hints == Hints::default() => log,
            // The flags speak of the log's columns.
            _ => import::parse(&name, Tsv::text(&found.state), &hints)?,
        };
        log.artifacts = found.home.best_artifacts(&found.state);
        if !path.exists() {
            log.notes.push("The log is missing, so this comes from the climb's journal.".into());
        }
        Ok(Subject { log, path, climb: Some(found) })
    }

    /// What to do about the climb, under `name` if that must be given. None for a log whose climb
    /// cannot be acted on from here.
    pub(crate) fn next(&self, name: Option<&str>) -> Option<Next> {
        let is_applied = match &self.climb {
            _ if !self.log.own => return None,
            Some(found) => apply::is_done(&found.repo, &found.state).unwrap_or_else(|error| {
                let doubt = format!("warning: cannot tell whether the keeps were applied: {error}");
                write_line(std::io::stderr(), &doubt);
                false
            }),
            None if self.path == Path::new(OWN_LOG) => false,
            None => return None,
        };
        Some(next_step(&self.log, name, is_applied))
    }
}

pub(crate) fn next_step(log: &Log, name: Option<&str>, is_applied: bool) -> Next {
    let (command, purpose) = match report::verdict(log, log.focus()) {
        Trust::NothingKept => ("report", "to see each attempt and why it was not kept"),
        Trust::NotShown | Trust::Unconfirmed => ("verify", "to measure the result afresh"),
        _ if is_applied => ("clean", "to remove the copies; the keeps have been applied"),
        Trust::Confirmed | Trust::Exact => ("apply", "to bring the keeps into your branch"),
    };
    let name = name.map(|name| format!(" --name {name}")).unwrap_or_default();
    Next { command: format!("upslope {command}{name}"), purpose }
}

/// Whether `log` has this build's rows or, with none named, the build has no climb to sum up.
pub(super) fn is_of_build(log: Option<&Path>, found: &Found) -> Result<bool> {
    let Some(log) = log else { return Ok(found.is_only_a_build()) };
    let rows = found.rows_of_build()?;
    Ok(LogFiles::holds_rows(log) && rows.canonicalize().ok() == log.canonicalize().ok())
}

/// A file that cannot be read is left to `import`, which says why.
fn holds(path: &Path, text: &str) -> bool {
    fs::metadata(path).is_ok_and(|file| file.len() == text.len() as u64)
        && fs::read(path).is_ok_and(|bytes| bytes == text.as_bytes())
}

/// The log to read when none is named and there is no climb.
fn usual_log() -> Result<PathBuf> {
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
