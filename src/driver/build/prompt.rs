//! The values that fill a lane's prompts.

use minijinja::{Value, context};

use super::{Doing, log};
use crate::driver::Guidance;
use crate::error::Result;
use crate::gate::task::TaskWork;
use crate::journal::build::{Progress, as_list};
use crate::lane::{Gate, trace, without_open_items};
use crate::repo::Id;
use crate::{plan, text};

const LONGEST_DIFF: usize = 120_000;
const LONGEST_SOURCE: usize = 8000;
const LONGEST_PROGRESS: usize = 8000;
const SOURCES: [&str; 6] = ["readme", "todo", "tasks", "roadmap", "backlog", "plan"];

impl Doing {
    /// For a task's phase, with no other open task in them; or for one on the whole.
    pub(super) fn values(&self, guidance: Guidance, drafts: bool) -> Result<Value> {
        let (plan, lane, [from, to]) = (&self.session.plan, &self.lane, self.span());
        let at = self.progress(Progress::clone);
        let mut requirements = lane.requirements(&plan.prose, &at);
        let own = match &self.work {
            Some(TaskWork { task, attempt, .. }) => {
                let cited = trace::cited_in(&task.text());
                requirements.retain(|one| !task.is_of_the_list() || cited.contains(&one.id));
                context! {
                    task => format!("{}\n{}", task.title, task.details).trim_end(),
                    number => task.number,
                    advice => if task.advice == task.title { "" } else { &task.advice },
                    summary => &attempt.summary,
                    objection => attempt.objection.iter().map(ToString::to_string).collect::<String>(),
                    earlier => &attempt.earlier,
                }
            }
            None => context! {
                tasks => as_list(at.tasks.iter()),
                objection => at.refusals.values().map(|(_, why)| &**why).collect::<Vec<_>>().join("\n\n"),
                sources => if drafts { self.sources()? } else { String::new() },
            },
        };
        Ok(context! {
            diff => self.clipped_diff(&from, &to)?,
            scripts => self.changed_scripts(&from, &to)?.join(", "),
            requirements => trace::listed(&requirements),
            verify => &self.keys.verify,
            constraints => plan.work.constraints.as_deref().unwrap_or_default(),
            prose => without_open_items(&guidance.prose),
            rules => guidance.rules,
            directions => guidance.directions.into_iter().collect::<Value>(),
            notes => without_open_items(&lane.notes(Gate::Notes, &at)),
            plan => without_open_items(&lane.notes(Gate::Plan, &at)),
            progress => text::tail(&log::progress_lines(at.done().chain(&at.held)), LONGEST_PROGRESS),
            ..own
        })
    }

    /// For agents that edit. A reviewer gets every byte.
    pub(super) fn clipped_diff(&self, from: &Id, to: &Id) -> Result<String> {
        let repo = &self.session.repo;
        let diff = if from == to { String::new() } else { repo.diff(from, to)? };
        if diff.chars().nth(LONGEST_DIFF).is_none() {
            return Ok(diff);
        }
        let changed = repo.changes(from, to)?.into_keys().map(|path| path.display().to_string());
        Ok(format!(
            "{}\n[The diff is cut here for length. Read the rest in the files: {}]",
            text::head(&diff, LONGEST_DIFF),
            changed.take(500).collect::<Vec<_>>().join(", ")
        ))
    }

    /// What a task list is drafted from: the README, any task files, and the git log.
    fn sources(&self) -> Result<String> {
        let (session, head) = (&self.session, self.head());
        let mut sources = String::new();
        for path in session.base.files_at(&head)? {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
            let is_prose = plan::is_markdown(&path)
                || path.extension().is_none_or(|ending| ending == "txt" || ending == "rst");
            let is_near = path.parent().is_some_and(|at| session.repo.prefix.starts_with(at));
            let is_plan = session.plan.source.as_ref() == Some(&session.repo.root.join(&path));
            if SOURCES.contains(&&*stem)
                && is_prose
                && is_near
                && !is_plan
                && !self.copies.scope.is_hidden(&path)
            {
                let text = session.base.text_of(&head, &path)?.unwrap_or_default();
                let text = text::head(text.trim(), LONGEST_SOURCE);
                sources += &format!("<file name=\"{}\">\n{text}\n</file>\n\n", path.display());
            }
        }
        Ok(format!("{sources}<git-log>\n{}\n</git-log>", session.repo.recent_subjects(&head, 30)?))
    }
}
