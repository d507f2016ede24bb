//! The lanes' prompt templates, and the values that fill them.

use std::path::Path;

use minijinja::{Value, context};

use super::definition::{Gate, Phase};
use super::{Build, list, log, tasks, trace};
use crate::agent::prompts::{check, render};
use crate::error::{Error, Result};
use crate::journal::build::{Attempt, Task};
use crate::plan::{self, AgentSpec};
use crate::repo::Id;
use crate::text;

const LONGEST_DIFF: usize = 120_000;
const LONGEST_SOURCE: usize = 8000;
const LONGEST_PROGRESS: usize = 8000;
const SOURCES: [&str; 6] = ["readme", "todo", "tasks", "roadmap", "backlog", "plan"];

/// For one task, in a lane that has no such phase of its own.
pub const REVIEW: &str = include_str!("prompts/review.md");

macro_rules! prompts {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("prompts/", $name, ".md")))),*]
    };
}

const BUILT_IN: &[(&str, &str)] = &prompts![
    "research",
    "requirements",
    "plan",
    "question",
    "review-plan",
    "build",
    "fix",
    "test",
    "review",
    "simplify",
    "review-all",
    "integration",
    "tests",
    "gaps",
    "attack",
    "clean-up"
];

pub fn built_in(name: &str) -> Result<&'static str> {
    BUILT_IN.iter().find(|(known, _)| *known == name).map(|(_, text)| *text).ok_or_else(|| {
        let names: Vec<&str> = BUILT_IN.iter().map(|(name, _)| *name).collect();
        Error::usage(format!("there is no built-in prompt named `{name}`"))
            .fix(format!("name a file, or one of: {}", names.join(", ")))
    })
}

/// The template that a lane's `prompt` gives. A fault in it shows now, not hours into the build.
pub fn load(written: &str, folder: &Path) -> Result<String> {
    let template = match written.contains(char::is_whitespace) {
        true if !folder.join(written).is_file() => written.to_owned(),
        false if !written.contains(['/', '.']) => return built_in(written).map(str::to_owned),
        _ => plan::read(&folder.join(written))?,
    };
    let names: Vec<Value> = blank().try_iter().into_iter().flatten().collect();
    let names: Vec<&str> = names.iter().filter_map(Value::as_str).collect();
    check(&text::one_line(written, 40), &template, &names).map(|()| template)
}

/// Every name that a template can use; `docs/lanes.md` lists them.
fn blank() -> Value {
    context! {
        task => "", number => 0, advice => "", summary => "", objection => "", earlier => "",
        diff => "", scripts => "", verify => "", has_tools => false, constraints => "",
        prose => "", rules => "", directions => Value::from_iter(None::<String>), notes => "",
        plan => "", tasks => "", requirements => "", progress => "", sources => "",
        background => "", standards => "", verdict => "",
    }
}

impl Build {
    /// For a phase of one task. No other open task is in it.
    pub(super) async fn task_prompt(
        &self,
        template: &str,
        agent: &AgentSpec,
        task: &Task,
        attempt: &Attempt,
    ) -> Result<String> {
        let cited = trace::cited_in(&task.text());
        let mut requirements = self.requirements();
        requirements
            .retain(|requirement| !task.is_of_the_list() || cited.contains(&requirement.id));
        let own = context! {
            task => format!("{}\n{}", task.title, task.details).trim_end(),
            number => task.number,
            advice => if task.advice == task.title { "" } else { &task.advice },
            summary => &attempt.summary,
            objection => attempt.objection.as_deref().unwrap_or_default(),
            earlier => &attempt.earlier,
            diff => self.clipped_diff(&attempt.base, &attempt.commit)?,
            scripts => self.changed_scripts(&attempt.base, &attempt.commit)?.join(", "),
            requirements => trace::listed(&requirements),
        };
        self.fill(template, agent, own).await
    }

    /// For a phase on the plan, or on all that was built.
    pub(super) async fn phase_prompt(&self, phase: &Phase) -> Result<String> {
        let (start, head) = (&self.session.base.start, &self.head());
        let (tasks, objection) = self.progress(|progress| {
            let listed = progress.tasks.iter().filter(|task| task.is_of_the_list());
            let reasons = progress.refusals.values().map(|(_, reason)| reason.as_str());
            (tasks::as_list(listed), reasons.collect::<Vec<_>>().join("\n\n"))
        });
        let drafts = phase.gate == Gate::Plan && self.list.is_empty();
        let own = context! {
            tasks => tasks,
            objection => objection,
            diff => self.clipped_diff(start, head)?,
            scripts => self.changed_scripts(start, head)?.join(", "),
            requirements => trace::listed(&self.requirements()),
            sources => if drafts { self.sources()? } else { String::new() },
        };
        self.fill(&phase.prompt, phase.agent(), own).await
    }

    async fn fill(&self, template: &str, agent: &AgentSpec, own: Value) -> Result<String> {
        let guidance = self.session.guidance(&self.head(), &self.copies.scope).await?;
        let notes_of = |gate: Gate| {
            let phases = self.lane.phases.iter().filter(|phase| phase.gate == gate);
            let notes = phases.filter_map(|p| self.progress(|at| at.notes.get(&p.name).cloned()));
            list::without_open_items(&notes.collect::<Vec<_>>().join("\n\n"))
        };
        let shared = context! {
            verify => &self.keys.verify,
            has_tools => !matches!(agent, AgentSpec::Cmd(_)),
            constraints => self.session.plan.work.constraints.as_deref().unwrap_or_default(),
            prose => list::without_open_items(&guidance.prose),
            rules => guidance.rules,
            directions => guidance.directions.into_iter().collect::<Value>(),
            notes => notes_of(Gate::Notes),
            plan => notes_of(Gate::Plan),
            progress => text::tail(&self.progress(log::progress_lines), LONGEST_PROGRESS),
            ..blank()
        };
        let values = context! { ..own, ..shared };
        let part = |text| render("a part", text, values.clone()).map(|t| t.trim().to_owned());
        let parts = context! {
            background => part(include_str!("prompts/part-background.md"))?,
            standards => part(include_str!("prompts/part-standards.md"))?,
            verdict => part(include_str!("prompts/part-verdict.md"))?,
        };
        render("prompt", template, context! { ..parts, ..values })
    }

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
