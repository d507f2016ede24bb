//! A side line: attempts that build on each other although they are below the best.

use serde::{Deserialize, Serialize};

use super::{Cycle, Parent, Proposal, State};
use crate::text;

/// An attempt's place on a side line. Its parent is still the best version, so its commit holds the
/// whole line, and is measured, gated and kept as any other.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SideStep {
    /// The number of the attempt that began the line.
    pub line: u32,
    /// The step whose files it was given. For a line's first, that is the best version.
    pub base: Parent,
    /// What the line is after, in its agent's words; empty until it has said.
    pub direction: String,
}

impl Cycle {
    /// The version whose files its agent was given.
    pub fn built_on(&self) -> &Parent {
        self.side.as_ref().map_or(&self.parent, |step| &step.base)
    }

    pub fn is_on_line(&self, line: u32) -> bool {
        self.side.as_ref().is_some_and(|step| step.line == line)
    }
}

impl State {
    /// The earlier steps whose changes this one holds, oldest first.
    pub fn steps_under(&self, step: &SideStep) -> Vec<&Cycle> {
        let row = |base: &Parent| {
            Some(&self.rows[base.cycle as usize].cycle).filter(|row| row.is_on_line(step.line))
        };
        let mut steps: Vec<_> =
            std::iter::successors(row(&step.base), |later| row(later.built_on())).collect();
        steps.reverse();
        steps
    }

    /// What the attempt's commit changes: for a step on a side line, the steps under it too.
    pub fn whole_description(&self, attempt: &Proposal) -> String {
        let under = attempt.side.as_ref().map(|step| self.steps_under(step)).unwrap_or_default();
        if under.is_empty() {
            return attempt.description.clone();
        }
        let numbers: Vec<String> = under.iter().map(|step| step.number.to_string()).collect();
        let steps = under.iter().map(|step| &step.description).chain([&attempt.description]);
        let steps: Vec<String> =
            steps.map(|step| text::head(step, (300 / (under.len() + 1)).max(40))).collect();
        let cycles = if under.len() > 1 { "cycles" } else { "cycle" };
        format!("{} (side line through {cycles} {})", steps.join("; "), numbers.join(", "))
    }
}
