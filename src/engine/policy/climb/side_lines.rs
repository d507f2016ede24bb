//! On a plateau, some attempts build on each other below the best, to cross a valley. Each is held
//! against the best version, so a line joins the branch as any change does. The figures were tuned
//! on `benches/gain`.

use super::plateau::Plateau;
use crate::journal::{Cycle, Parent, Proposal, Reason, SideStep, Status};

/// How many steps down a line may build on: the next of these after each that fails. A deep line
/// finds what needs groundwork, and a shallow one what needs only polish.
const DESCENTS: [u32; 3] = [5, 5, 1];
/// A line ends after this many steps in a row that lead nowhere, and one more for each that rose.
const PATIENCE: u32 = 3;
const MOST_STEPS: u32 = 24;
/// No line begins with fewer cycles left.
const FEWEST_STEPS: usize = 3;
/// Changes to the best version after a line that failed, and after one that was kept.
const REST: u32 = 1;
const REST_AFTER_KEEP: u32 = 2;
/// On a plateau of this extent, a line no longer shares the agent with changes to the best.
const WIDE_PLATEAU: f64 = 2.0;

#[derive(Default)]
pub(super) struct SideLines {
    plateau: Plateau,
    line: Option<Line>,
    failed: usize,
    rest: u32,
    /// Of the last line that failed.
    largest_rise: Option<Rise>,
}

struct Line {
    /// The best version that it left.
    from: Parent,
    next: SideStep,
    /// The gain of the step that the next is built on.
    height: f64,
    descents_left: u32,
    patience: u32,
    idle: u32,
    steps: u32,
    largest_rise: Option<Rise>,
}

/// What a step gained on the one before it.
#[derive(Clone, Copy)]
struct Rise {
    gain: f64,
    cycle: u32,
}

impl SideLines {
    pub(super) fn hear_proposal(&mut self, proposal: &Proposal) {
        let opens =
            |step: &&SideStep| step.line == proposal.attempt && step.base == proposal.parent;
        let Some(step) = proposal.side.as_ref().filter(opens) else { return };
        // A fix or a restart gives the first step a new version.
        if self.line.as_ref().is_some_and(|line| line.next.line == step.line) {
            return;
        }
        self.line = Some(Line {
            from: proposal.parent.clone(),
            next: step.clone(),
            height: 0.0,
            descents_left: DESCENTS[self.failed % DESCENTS.len()],
            patience: PATIENCE,
            idle: 0,
            steps: 0,
            largest_rise: None,
        });
    }

    /// Hears of each keep, and of each attempt by a model.
    pub(super) fn hear_row(&mut self, cycle: &Cycle) {
        if cycle.status == Status::Keep {
            self.plateau.hear(cycle);
            self.line.take_if(|line| cycle.is_on_line(line.next.line));
            self.end(REST_AFTER_KEEP);
        } else if cycle.side.is_none() {
            self.plateau.hear(cycle);
            self.rest = self.rest.saturating_sub(1);
        } else if let Some(line) = &mut self.line
            && cycle.is_on_line(line.next.line)
            && !line.goes_on_after(cycle)
        {
            self.failed += 1;
            self.end(REST);
        }
    }

    fn end(&mut self, rest: u32) {
        self.largest_rise = self.line.take().and_then(|line| line.largest_rise);
        self.rest = rest;
    }

    /// A build may have committed on the best since the line left it.
    fn line_from(&self, best: &Parent) -> Option<&Line> {
        self.line.as_ref().filter(|line| line.from == *best)
    }

    /// The step that this attempt is to take, if any. `room` cycles are left.
    pub(super) fn next(&self, attempt: u32, best: &Parent, room: usize) -> Option<SideStep> {
        let is_due = self.plateau.extent() >= 1.0 && self.rest == 0 && room >= FEWEST_STEPS;
        let first = || SideStep { line: attempt, base: best.clone(), direction: String::new() };
        self.line_from(best).map(|line| line.next.clone()).or_else(|| is_due.then(first))
    }

    /// Whether waiting for a step's verdict is better than another change to the best version.
    pub(super) fn is_worth_waiting_for(&self, best: &Parent) -> bool {
        self.line_from(best).is_some() && self.plateau.extent() >= WIDE_PLATEAU
    }

    /// A step of a failed line that may gain as much without the others.
    pub(super) fn worth_trying_alone(&self, detectable: f64) -> Option<u32> {
        self.largest_rise.filter(|rise| rise.gain > detectable).map(|rise| rise.cycle)
    }

    pub(super) fn forget(&mut self, cycles: &[u32]) {
        self.largest_rise.take_if(|rise| cycles.contains(&rise.cycle));
    }
}

impl Line {
    /// Only a step that passed every gate but the judge's is built on.
    fn goes_on_after(&mut self, cycle: &Cycle) -> bool {
        self.steps += 1;
        self.idle += 1;
        if let Some(step) = &cycle.side {
            self.next.direction.clone_from(&step.direction);
        }
        match cycle.reason {
            Reason::Judged(verdict) => self.weigh(cycle, verdict.gain.estimate),
            // Git has lost the step that it was to build on, or the climb is over.
            Reason::Unfinished(_) => return false,
            _ => {}
        }
        self.idle < self.patience && self.steps < MOST_STEPS
    }

    fn weigh(&mut self, cycle: &Cycle, height: f64) {
        let gain = height - self.height;
        if gain < 0.0 {
            let Some(left) = self.descents_left.checked_sub(1) else { return };
            self.descents_left = left;
        } else if gain > 0.0 && self.next.base != self.from {
            self.patience += 1;
            if self.largest_rise.is_none_or(|largest| gain > largest.gain) {
                self.largest_rise = Some(Rise { gain, cycle: cycle.number });
            }
        }
        if gain != 0.0 {
            self.idle = 0;
        }
        self.height = height;
        self.next.base = Parent { cycle: cycle.number, commit: cycle.commit.clone() };
    }
}
