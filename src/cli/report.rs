//! `upslope report`: a log as one HTML page, or its chart as SVG.

use std::fs;
use std::path::{Path, PathBuf};

use super::console::print;
use super::summary::source::{LogFlags, Subject, read_alone};
use super::which::{Found, here};
use crate::error::{Doing, Error, Result};
use crate::files;
use crate::journal::Home;
use crate::repo::Repo;
use crate::report::{self, Handover, Log, Next, Trust};
use crate::secrets::Secrets;
use crate::text;

#[derive(clap::Args)]
pub(super) struct Args {
    /// A log of upslope or another loop [default: this folder's log]
    log: Option<PathBuf>,
    /// Where to write: NAME.html, NAME.svg for the chart alone, or - for standard output
    /// [default: beside the log, ending in .html]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    reading: LogFlags,
}

pub(super) fn run(args: Args) -> Result<()> {
    let mut source = Subject::open(args.log.as_deref(), args.reading.climb()?, &args.reading)?;
    if source.log.own && source.climb.is_none() {
        source.climb = climb_of(&source.path, &source.log).unwrap_or_else(read_alone);
    }
    let Subject { log, path, .. } = &source;
    let page = || page(&source);
    let output = match args.output {
        Some(output) if output == Path::new("-") => return print(&page()?),
        Some(output) => output,
        None => beside(path)?,
    };
    let name = text::one_line(&output.display().to_string(), 1000);
    let content = match output.extension().map(|ending| ending.to_ascii_lowercase()) {
        Some(ending) if ending == "svg" => report::chart_svg(log)?,
        Some(ending) if ending == "html" || ending == "htm" => page()?,
        _ => {
            return Err(Error::usage(format!("cannot tell what to write to {name}"))
                .fix("end the name in .html for the page, or in .svg for the chart alone"));
        }
    };
    if output.canonicalize().is_ok_and(|real| path.canonicalize().is_ok_and(|log| log == real)) {
        return Err(Error::usage(format!("{name} is the log itself")).fix("give -o another name"));
    }
    let folder = output.parent().map_or(Ok(()), fs::create_dir_all);
    folder
        .and_then(|()| fs::write(&output, content))
        .doing(format!("write {name}"))
        .map_err(|error| error.fix("give -o a file in a folder that you can write to"))?;
    print(&format!("Wrote {name}\n"))
}

fn page(source: &Subject) -> Result<String> {
    let (log, found) = (&source.log, source.climb.as_ref());
    // By the time a page is read, the folder may have a later climb.
    let name = found.map(|found| found.state.name());
    let next = match source.next(name) {
        Some(_) if report::verdict(log, log.focus()) == Trust::NothingKept => Some(Next {
            command: "upslope run".into(),
            purpose: "to go on, with more cycles or a new direction in the plan",
        }),
        next => next,
    };
    let climb = found.map(|found| (found.state.name().to_owned(), found.state.branch()));
    let secrets = found.map(|found| Secrets::of(&found.repo, &found.plan()?));
    let secrets = secrets.transpose()?.unwrap_or_default();
    let details = |cycle| found.map_or(Ok(None), |found| detail(found, &secrets, cycle));
    report::page_html(log, &Handover { climb, next }, &details)
}

/// The climb that wrote `log`, in the repository around the log or else in this one. It is told
/// by its latest row, since climbs share a log's path, and a log may be copied.
fn climb_of(path: &Path, log: &Log) -> Result<Option<Found>> {
    let path = std::path::absolute(path).doing("find the log")?;
    for folder in
        [path.ancestors().find(|above| above.is_dir()).expect("the root is a folder"), &here()?]
    {
        let Some(repo) = Repo::find(folder)? else { continue };
        for home in Home::list(&repo)? {
            if let Some(state) = home.state()?.filter(|state| report::is_of_climb(log, state)) {
                return Ok(Some(Found { repo, home, state }));
            }
        }
    }
    Ok(None)
}

fn detail(found: &Found, secrets: &Secrets, cycle: u32) -> Result<Option<report::Detail>> {
    let Some(row) = found.state.rows.get(cycle as usize) else { return Ok(None) };
    // One commit that git has since pruned should not cost the whole page.
    let diff = found.repo.quick_diff(&row.cycle.parent.commit, &row.cycle.commit);
    let diff = diff.unwrap_or_else(|error| format!("No diff: {error}"));
    let output = files::read_text(&found.home.output(cycle))?.unwrap_or_default();
    Ok(Some(report::Detail { diff: secrets.mask(&diff), output }))
}

/// The name that nobody chose must not cost anybody a page of their own.
fn beside(log: &Path) -> Result<PathBuf> {
    let output = log.with_extension("html");
    if output.exists() {
        let earlier = fs::read(&output).doing(format!("read {}", output.display()))?;
        if !text::decode(&earlier).contains(r#"<meta name="generator" content="upslope">"#) {
            let cause = format!("{} exists and is not an upslope report", output.display());
            return Err(Error::usage(cause).fix("name the file to write with -o"));
        }
    }
    Ok(output)
}
