//! A build in words, for `status`, `summary` and `show`.

use crate::error::{Error, Result};
use crate::files;
use crate::journal::build::{Progress, Tally, Task};
use crate::journal::{self, Event, Home};
use crate::repo::Repo;
use crate::text;

pub(super) fn subject_of_task(number: u32) -> String {
    format!("task {number}")
}

/// The tally, then a line for each task.
pub fn overview(progress: &Progress) -> String {
    let of_task = |task: &Task| match progress.outcome(task.number) {
        Some(outcome) if !progress.held.contains(outcome) => outcome.to_string(),
        held => {
            let status = if held.is_some() { "in review" } else { "open" };
            format!("task {:<3} {status:<9} {}", task.number, text::head(&task.title, 100))
        }
    };
    let lines: String =
        progress.tasks.iter().map(|task| format!("  {}\n", of_task(task))).collect();
    text::inert(&format!("Tasks     {}\n{lines}", Tally::of(progress)))
}

/// One task's result and diff and, unless `brief`, every prompt and reply.
pub fn describe_task(
    repo: &Repo,
    home: &Home,
    progress: &Progress,
    number: u32,
    brief: bool,
) -> Result<String> {
    let logged = progress.last_row(number);
    let title = progress.task(number).map(|task| &task.title).or(logged.map(|row| &row.title));
    let title = title.ok_or_else(|| {
        Error::usage(format!("there is no task {number}")).fix("`upslope summary` lists the tasks")
    })?;
    let outcome = progress.outcome(number);
    let status = outcome.map_or("open", |outcome| outcome.status.as_str());
    let mut shown = format!("task     {number}\nstatus   {status}\ntitle    {title}\n");
    let attempt = outcome.map(|outcome| &outcome.attempt).or(progress.attempts.get(&number));
    if let Some(attempt) = attempt.or(logged.map(|row| &row.attempt)) {
        shown += &format!(
            "summary  {}\nagent    {}\ntook     {}, {}\ncommit   {}\n",
            attempt.summary,
            attempt.agent,
            text::span(attempt.seconds),
            text::count(attempt.rejections as usize, "rejection"),
            attempt.commit.short()
        );
        let reason = outcome
            .map(|outcome| outcome.reason.clone())
            .or(attempt.objection.as_ref().map(ToString::to_string));
        let diff = repo.diff(&attempt.base, &attempt.commit)?;
        for (title, body) in [("reason", reason.unwrap_or_default()), ("diff", diff)] {
            if !body.is_empty() {
                shown += &format!("\n======== {title} ========\n{body}\n");
            }
        }
    }
    journal::records(&home.journal(), |record| {
        if let Event::Called(call) = record.event
            && call.subject == subject_of_task(number)
            && !brief
        {
            let stored = files::read_text(&home.call(call.number))?;
            shown += &format!("\n======== prompt: {}, to {} ========\n", call.role, call.agent);
            shown += stored.as_deref().unwrap_or("(no longer stored)\n");
        }
        Ok(())
    })?;
    Ok(text::inert(&shown))
}
