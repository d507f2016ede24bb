//! A build's views of the journal: a row for each task, the progress note and the plan.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::Build;
use crate::error::{Error, Result};
use crate::files::{normalise, write_atomically};
use crate::journal::build::{Progress, TaskOutcome};
use crate::journal::{Tsv, cell, make_way};
use crate::lane::Gate;
use crate::plan::Plan;
use crate::text::{self, one_line};

const HEADER: &str =
    "timestamp\tcommit\ttask\tstatus\tdescription\tduration\trejections\tagent\treason\tsummary\n";

/// From the folder where upslope was started.
pub struct LogFiles {
    pub rows: PathBuf,
    pub progress: PathBuf,
    pub plan: PathBuf,
}

impl LogFiles {
    /// A file that cannot be read is left for its reader to report.
    pub fn holds_rows(path: &Path) -> bool {
        let mut start = [0; HEADER.len()];
        path.is_file()
            && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && start == HEADER.as_bytes()
    }

    /// Beside the climb's log. With no climb, a `log` that the user names holds the rows.
    pub fn of(plan: &Plan) -> LogFiles {
        let log = &plan.work.log;
        let is_usual = log.ends_with("optimize_results.tsv");
        let beside = |name: &str| match is_usual {
            true => log.with_file_name(name),
            false => log.with_extension(name),
        };
        let is_free = plan.target.is_none() && !is_usual;
        LogFiles {
            rows: if is_free { log.clone() } else { beside("build_results.tsv") },
            progress: beside("build_progress.md"),
            plan: beside("build_plan.md"),
        }
    }
}

/// A line for each task that later work builds on.
pub(super) fn progress_lines<'a>(built: impl Iterator<Item = &'a TaskOutcome>) -> String {
    let line = |TaskOutcome { title, attempt, .. }: &TaskOutcome| {
        format!("- Task {}, {}: {}\n", attempt.task, text::head(title, 200), attempt.summary)
    };
    built.map(line).collect()
}

fn rows(progress: &Progress) -> String {
    let row = |(at, TaskOutcome { status, title, reason, attempt, .. }): &(
        jiff::Timestamp,
        TaskOutcome,
    )| {
        let cells = [
            at.strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
            attempt.commit.short().to_owned(),
            attempt.task.to_string(),
            status.as_str().to_owned(),
            cell(title),
            format!("{:.2}", attempt.seconds),
            attempt.rejections.to_string(),
            cell(&one_line(&attempt.agent, 60)),
            cell(reason),
            cell(&attempt.summary),
        ];
        cells.join("\t") + "\n"
    };
    HEADER.to_owned() + &progress.rows.iter().map(row).collect::<String>()
}

impl Build {
    pub(super) fn write_logs(&self) -> Result<()> {
        let files = LogFiles::of(&self.session.plan);
        let (rows, note) =
            self.progress(|at| (rows(at), format!("# Progress\n\n{}", progress_lines(at.done()))));
        self.write_view(&files.rows, &rows, &rows)?;
        self.write_view(&files.progress, &note, &note)
    }

    pub(super) fn plan_text(&self) -> String {
        let text = self
            .progress(|at| format!("{}\n\n{}", self.lane.notes(Gate::Plan, at), at.open_list()));
        format!("{}\n", text.trim())
    }

    /// In place of the plan that was `before`. With none, a file that the user may have edited is
    /// left as it is, and so is one that they have named as their list.
    pub(super) fn write_plan(&self, before: Option<&str>) -> Result<()> {
        let file = LogFiles::of(&self.session.plan).plan;
        let path = normalise(&self.session.repo.folder().join(&file));
        if (before.is_none() && path.exists()) || self.list_file == Some(path) {
            return Ok(());
        }
        self.write_view(&file, &self.plan_text(), before.unwrap_or_default())
    }

    /// A file at `path` that is not the start of `ours` is archived first.
    fn write_view(&self, path: &Path, text: &str, ours: &str) -> Result<()> {
        let (session, shown) = (&self.session, path.display());
        let path = normalise(&session.repo.folder().join(path));
        if let Ok(inside) = path.strip_prefix(&session.repo.root)
            && session.repo.entry(&session.base.start, inside)?.is_some()
        {
            return Err(Error::usage(format!(
                "git tracks {shown}, and upslope changes no tracked file"
            ))
            .fix(format!("add a `log:` line with another folder, or `git rm --cached {shown}`")));
        }
        Tsv::exclude(&path, &session.repo)?;
        if let Some(archive) = make_way(&path, |found| ours.starts_with(found))? {
            let name = archive.file_name().unwrap_or_default().display();
            session.tell(format!("The file that was at {shown} is now {name}, beside it"));
        }
        write_atomically(&path, text.as_bytes())
    }
}
