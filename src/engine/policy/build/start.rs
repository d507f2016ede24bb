//! What a start or an edit of the list reopens.

use super::consent::APPROVAL;
use super::{Turn, list};
use crate::journal::build::{Step, Task, TaskOrigin};
use crate::lane::Gate;
use crate::text;

impl Turn<'_> {
    pub(super) fn begin(&mut self) {
        self.follow_list();
        self.retry_if_changed();
        let is_all_ticked = !self.live.items.is_empty() && self.at.open().next().is_none();
        if self.setup.orders.from_plan || is_all_ticked {
            // Gates in code still hold for a plan that a person has approved.
            let skipped =
                self.lane.planning().filter(|phase| is_all_ticked || phase.role.is_some());
            for name in skipped.map(|phase| &*phase.name).chain([APPROVAL]) {
                if !self.at.has_passed(name) {
                    let notes = self.at.notes.get(name).cloned().unwrap_or_default();
                    self.step(Step::Passed { phase: name.into(), notes, tasks: None });
                }
            }
        }
        self.reopen_what_follows();
    }

    /// Brings the journal's tasks in step with the list as last read.
    pub(super) fn follow_list(&mut self) {
        self.live.has_followed_list = true;
        let drops_draft = self.is_unapproved_draft() && !self.live.items.is_empty();
        let tasks = list::synced(&self.at, &self.live.items, &self.in_flight(), drops_draft);
        if tasks == self.at.tasks {
            return;
        }
        self.step(Step::Listed { tasks });
        // Other tasks may meet a gate's objection. A diff that was broken up stays so.
        if self.spent_gate().is_some_and(|(name, _)| !self.lane.is_releaser(&name)) {
            self.step(Step::Retried { tasks: Vec::new(), escalated: false });
        }
        self.reopen_what_follows();
    }

    /// The same agents with the same words would most likely fail in the same way, at a cost.
    fn retry_if_changed(&mut self) {
        let (at, under) = (&self.at, self.circumstances());
        let is_due =
            self.setup.orders.retry || at.stuck_under.as_ref().is_some_and(|then| *then != under);
        // Nothing in another lane would let these onto the branch.
        let stranded = at.held.iter().filter(|_| self.lane.releaser().is_none());
        let mut again: Vec<u32> = stranded.map(|outcome| outcome.attempt.task).collect();
        while let Some(outcome) = at.blocked().find(|outcome| {
            let number = outcome.attempt.task;
            let mut needs = at.task(number).into_iter().flat_map(|task| &task.after);
            let waits = needs.any(|need| at.is_blocked(*need) && !again.contains(need));
            !again.contains(&number) && (is_due || (outcome.is_unjudged && !waits))
        }) {
            again.push(outcome.attempt.task);
        }
        // The gate that objected will look again.
        let mut tasks = at.tasks.clone();
        tasks.retain(|task| task.origin != TaskOrigin::Objection || !again.contains(&task.number));
        if is_due && tasks != at.tasks {
            self.step(Step::Listed { tasks });
        }
        if is_due || !again.is_empty() {
            self.step(Step::Retried { tasks: again, escalated: false });
            self.step(Step::Stuck { under });
        }
    }

    pub(super) fn circumstances(&self) -> String {
        text::digest(format!("{} {:?}", self.setup.circumstances, self.state.steers).as_bytes())
    }

    /// New tasks, or more cycles, void what later gates have said.
    fn reopen_what_follows(&mut self) {
        let has_tasks = self.at.open().any(Task::is_of_the_list);
        let is_last = self.lane.phases.last().is_some_and(|phase| phase.gate == Gate::Climb);
        // A climb that a goal or a budget ended has fewer cycles than it was given, and is over.
        let given = self.lane.notes(Gate::Climb, &self.at).parse::<u32>().ok();
        let climbs_on = is_last || self.cycles().zip(given).is_some_and(|(now, then)| now > then);
        let stands = |gate| !(has_tasks || (climbs_on && gate == Gate::Climb));
        let reopened = self.lane.closing().skip_while(|phase| stands(phase.gate));
        let mut phases: Vec<String> = reopened.map(|phase| phase.name.clone()).collect();
        phases.retain(|phase| self.at.has_passed(phase));
        if !phases.is_empty() {
            self.step(Step::Reopened { phases });
        }
    }
}
