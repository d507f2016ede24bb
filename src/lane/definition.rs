//! A lane as its TOML file has it: phases in order, each with a role, a prompt and a gate.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use super::prompt;
use crate::error::{Error, Result};
use crate::journal::build::Progress;
use crate::plan::{self, AgentSpec};

pub const BUILT_IN: [(&str, &str); 5] = [
    ("review", include_str!("builtin/review.toml")),
    ("mixed", include_str!("builtin/mixed.toml")),
    ("claude", include_str!("builtin/claude.toml")),
    ("codex", include_str!("builtin/codex.toml")),
    ("project", include_str!("builtin/project.toml")),
];

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lane {
    #[serde(skip)]
    pub name: String,
    /// Tasks in flight.
    #[serde(default)]
    pub parallel: usize,
    #[serde(default)]
    pub roles: BTreeMap<Role, String>,
    #[serde(rename = "phase")]
    pub phases: Vec<Phase>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Phase {
    pub name: String,
    pub gate: Gate,
    pub role: Option<Role>,
    /// In place of the lane's agent for the role.
    #[serde(rename = "agent")]
    pub preferred: Option<String>,
    /// A built-in prompt's name, a file or a template; once the lane is loaded, the template.
    #[serde(default)]
    pub prompt: String,
    /// The same, for the rounds after a rejection.
    #[serde(default)]
    pub fix: String,
    #[serde(default)]
    pub each_task: bool,
    /// Left out when nobody is named for its role.
    #[serde(default)]
    pub optional: bool,
    /// Once the lane is fitted to a plan. Builders take the tasks in turn.
    #[serde(skip)]
    pub agents: Vec<AgentSpec>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Planner,
    Builder,
    Reviewer,
    Tester,
}

/// What must hold for a phase to be over. `docs/lanes.md` has the table.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Gate {
    Notes,
    Requirements,
    Plan,
    TasksTraced,
    Change,
    Tests,
    Tidy,
    Verdict,
    Verify,
    TestsTraced,
    Climb,
    Deploy,
}

impl Gate {
    fn needs_agent(self) -> bool {
        use Gate::*;
        !matches!(self, TasksTraced | Verify | TestsTraced | Climb | Deploy)
    }
}

impl Phase {
    pub(super) fn plain(name: &str, gate: Gate) -> Phase {
        let (role, preferred, prompt, fix, each_task, optional, agents) = Default::default();
        Phase { name: name.into(), gate, role, preferred, prompt, fix, each_task, optional, agents }
    }

    fn load_prompts(&mut self, folder: &Path) -> Result<()> {
        if self.gate.needs_agent() {
            self.prompt = prompt::load(&self.prompt, folder)?;
            self.fix = prompt::load(if self.fix.is_empty() { "fix" } else { &self.fix }, folder)?;
        }
        Ok(())
    }

    /// For `UPSLOPE_ROLE`.
    pub fn role_name(&self) -> &str {
        match self.gate {
            Gate::Requirements => "requirements",
            Gate::Plan => "plan",
            Gate::Change => "build",
            Gate::Tests => "test",
            Gate::Tidy => "simplify",
            Gate::Verdict => "review",
            _ => &self.name,
        }
    }
}

pub fn built_in(name: &str) -> Result<&'static str> {
    let found = BUILT_IN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    found.map(|(_, text)| *text).ok_or_else(|| {
        let names = BUILT_IN.map(|(name, _)| name).join(", ");
        Error::usage(format!("there is no lane named `{name}`"))
            .fix(format!("the built-in lanes are {names}; a file of your own ends in .toml"))
    })
}

impl Lane {
    /// `name` is a built-in lane's, or a path from `folder`.
    pub fn load(name: &str, folder: &Path) -> Result<Lane> {
        let file = folder.join(name);
        let (text, folder) = match name.contains(['/', '.']) {
            true => (plan::read(&file)?, file.parent().unwrap_or(folder)),
            false => (built_in(name)?.to_owned(), folder),
        };
        let example = "`upslope build --print-lane review` shows a lane to start from";
        let mut lane: Lane = toml::from_str(&text).map_err(|error| {
            let error = error.to_string();
            Error::usage(format!("the lane {name} has a fault: {}", error.trim_end())).fix(example)
        })?;
        lane.name = name.to_owned();
        for index in 0..lane.phases.len() {
            let blame = format!("the lane {name}, phase `{}`", lane.phases[index].name);
            let loaded = match lane.fault_at(index) {
                Some(fault) => Err(Error::usage(fault).fix(example)),
                None => lane.phases[index].load_prompts(folder),
            };
            loaded.map_err(|error| Error { cause: format!("{blame}: {error}"), ..error })?;
        }
        if lane.with(Gate::Plan).or(lane.with(Gate::Change)).is_none() {
            let cause = format!("the lane {name} has no phase with the gate `plan` or `change`");
            return Err(Error::usage(cause).fix(example));
        }
        Ok(lane)
    }

    fn fault_at(&self, index: usize) -> Option<&'static str> {
        use Gate::*;
        let (earlier, phase) = (&self.phases[..index], &self.phases[index]);
        let has = |gate: Gate| earlier.iter().any(|phase| phase.gate == gate);
        let is_planning = matches!(phase.gate, Requirements | Plan | TasksTraced);
        let is_word = |c: char| c.is_ascii_alphanumeric() || "-_ ".contains(c);
        Some(if phase.name.is_empty() || !phase.name.chars().all(is_word) {
            "a phase's name is made of letters, digits and dashes"
        } else if earlier.iter().any(|other| other.name == phase.name) {
            "an earlier phase has the same name"
        } else if phase.gate.needs_agent() && (phase.role.is_none() || phase.prompt.is_empty()) {
            "its gate needs a `role` and a `prompt`"
        } else if !phase.gate.needs_agent() && (phase.role.is_some() || !phase.prompt.is_empty()) {
            "upslope checks this gate itself, so it takes no `role` or `prompt`"
        } else if phase.optional && phase.role != Some(Role::Tester) {
            "only a tester's phase can be `optional`"
        } else if phase.each_task && !matches!(phase.gate, Change | Tests | Tidy | Verdict | Verify)
        {
            "only the gates change, tests, tidy, verdict and verify can be for `each_task`"
        } else if phase.gate == Change && (!phase.each_task || has(Change)) {
            "one phase builds the tasks, and it has `each_task = true`"
        } else if phase.each_task
            && phase.gate != Change
            && !earlier.last().is_some_and(|before| before.each_task)
        {
            "the phases for `each_task` stand together, with the gate `change` first"
        } else if phase.each_task
            && phase.gate == Tests
            && earlier.iter().any(|other| other.each_task && other.gate == Verdict)
        {
            "the tests come before the review, which reads them too"
        } else if is_planning && has(Change) {
            "planning comes before the phase that builds"
        } else if matches!(phase.gate, Verdict | TasksTraced) && !has(Change) && !has(Plan) {
            "it has nothing to judge: a phase with the gate `plan` or `change` comes first"
        } else if !is_planning && !matches!(phase.gate, Notes | Verdict | Change) && !has(Change) {
            "it comes after the phase that builds"
        } else if matches!(phase.gate, Plan | Climb | Deploy) && has(phase.gate) {
            "a lane has this gate once"
        } else {
            return None;
        })
    }

    /// The phases that each task goes through. A lane that ends after the plan has none.
    pub fn task_phases(&self) -> impl Iterator<Item = &Phase> {
        self.phases.iter().filter(|phase| phase.each_task)
    }

    pub fn planning(&self) -> impl Iterator<Item = &Phase> {
        self.phases.iter().take_while(|phase| !phase.each_task)
    }

    /// The phases on the whole of what was built.
    pub fn closing(&self) -> impl Iterator<Item = &Phase> {
        self.phases.iter().skip(self.planning().count()).filter(|phase| !phase.each_task)
    }

    /// With no review of each task, the phase whose verdict lets the tasks onto the branch.
    pub fn releaser(&self) -> Option<&Phase> {
        let is_review = |phase: &&Phase| phase.gate == Gate::Verdict;
        let before_climb =
            self.closing().take_while(|phase| !matches!(phase.gate, Gate::Climb | Gate::Deploy));
        before_climb
            .filter(is_review)
            .last()
            .filter(|_| self.task_phases().find(is_review).is_none())
    }

    pub fn is_releaser(&self, phase: &str) -> bool {
        self.releaser().is_some_and(|releaser| releaser.name == phase)
    }

    pub fn with(&self, gate: Gate) -> Option<&Phase> {
        self.phases.iter().find(|phase| phase.gate == gate)
    }

    /// What the phases with this gate wrote last.
    pub fn notes(&self, gate: Gate, at: &Progress) -> String {
        let phases = self.phases.iter().filter(|phase| phase.gate == gate);
        phases
            .filter_map(|phase| at.notes.get(&phase.name).cloned())
            .collect::<Vec<_>>()
            .join("\n\n")
    }
}

/// A phase that upslope adds has its name in brackets, so that no lane's can be the same.
pub fn shown(phase: &str) -> &str {
    phase.trim_matches(['(', ')'])
}
