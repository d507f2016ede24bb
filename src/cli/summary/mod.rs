//! `upslope summary`: one screen about a log, or several logs side by side.

pub(super) mod source;

use std::path::{Path, PathBuf};

use self::source::{LogFlags, Subject};
use super::console::print;
use crate::error::Result;
use crate::{report, text};

#[derive(clap::Args)]
pub(super) struct Args {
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
    reading: LogFlags,
}

pub(super) fn run(args: Args) -> Result<()> {
    let reading = &args.reading;
    if let [_, _, ..] = args.logs[..] {
        let logs = args
            .logs
            .iter()
            .map(|path| Ok(Subject::open(Some(path), reading.climb()?, reading)?.log));
        let logs = logs.collect::<Result<Vec<_>>>()?;
        return print(&match () {
            _ if args.json => {
                format!(
                    "{:#}\n",
                    logs.iter().map(report::summary_json).collect::<serde_json::Value>()
                )
            }
            _ if args.markdown => report::comparison_markdown(&logs),
            _ => report::comparison_text(&logs, width()),
        });
    }
    let path = args.logs.first().map(PathBuf::as_path);
    let climb = reading.climb()?;
    if let Some(found) = &climb
        && source::is_of_build(path, found)?
    {
        return print(&super::build::summary(&found.state, args.json)?);
    }
    let source = Subject::open(path, climb, reading)?;
    let log = &source.log;
    print(&match () {
        _ if args.json => format!("{:#}\n", report::summary_json(log)),
        _ if args.markdown => {
            let repeat = source.climb.as_ref().map(|found| report::Repeat::of(&found.state));
            report::summary_markdown(log, repeat.transpose()?.flatten().as_ref())
        }
        _ => {
            let next = match source.next(reading.which.name.as_deref()) {
                Some(next) => next.to_string(),
                None => reading.report_command(path),
            };
            let branch =
                source.climb.iter().map(|found| format!("Branch    {}\n", found.state.branch()));
            let (summary, branch) = (report::summary_text(log, width()), String::from_iter(branch));
            let artifacts = artifacts_line(log.artifacts.as_deref());
            format!("{summary}{artifacts}{branch}Next      {next}\n")
        }
    })
}

/// Empty if there are none.
pub(super) fn artifacts_line(folder: Option<&Path>) -> String {
    let line = |folder: &Path| format!("Artifacts {}\n", text::inert(&folder.to_string_lossy()));
    folder.map(line).unwrap_or_default()
}

pub(super) fn width() -> usize {
    terminal_size::terminal_size_of(std::io::stdout()).map_or(80, |(width, _)| width.0.into())
}
