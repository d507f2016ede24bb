//! Where a build stands: a fold over its steps.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use super::step::*;
use crate::repo::Id;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Progress {
    pub lane: String,
    pub first_verify: FirstVerify,
    pub tasks: Vec<Task>,
    pub attempts: BTreeMap<u32, TaskAttempt>,
    /// Oldest first. A task that was blocked and tried again has several.
    pub rows: Vec<(Timestamp, TaskOutcome)>,
    /// Each settled task's row.
    settled: BTreeMap<u32, usize>,
    pub held: Vec<TaskOutcome>,
    pub escalated: Vec<u32>,
    pub passed: Vec<String>,
    /// What each phase wrote last. It outlasts a refusal, for the next draft to start from.
    pub notes: BTreeMap<String, String>,
    /// By phase: how often its gate has objected in a row, and why it did last.
    pub refusals: BTreeMap<String, (u32, String)>,
    pub stuck_under: Option<String>,
    /// The topic of the open question.
    pub asked: Option<String>,
    /// A topic and the user's words.
    pub answer: Option<(String, String)>,
    pub is_finished: bool,
}

impl Progress {
    /// Returns the branch's new tip, if the step moves it.
    pub fn fold(&mut self, at: Timestamp, step: Step) -> Option<Id> {
        match step {
            Step::Begun { lane, first_verify } => {
                (self.lane, self.first_verify) = (lane, first_verify);
                (self.asked, self.is_finished) = (None, false);
            }
            Step::Listed { tasks } => self.relist(tasks),
            Step::Passed { phase, notes, tasks } => {
                tasks.into_iter().for_each(|tasks| self.relist(tasks));
                self.refusals.remove(&phase);
                self.notes.insert(phase.clone(), notes);
                self.passed.push(phase);
            }
            Step::Refused { phase, reason, reopens, adds } => {
                let (count, last) = self.refusals.entry(phase).or_default();
                (*count, *last) = (*count + 1, reason);
                self.passed.retain(|phase| !reopens.contains(phase));
                self.tasks.extend(adds);
            }
            Step::Reopened { phases } => self.passed.retain(|phase| !phases.contains(phase)),
            Step::Advanced(attempt) => drop(self.attempts.insert(attempt.task, attempt)),
            Step::Held(outcome) => {
                self.attempts.remove(&outcome.attempt.task);
                self.held.push(outcome);
            }
            Step::Released => {
                let held = std::mem::take(&mut self.held);
                return held.into_iter().fold(None, |_, outcome| self.settle(at, outcome));
            }
            Step::Returned { attempts } => {
                self.held.clear();
                self.attempts.extend(attempts.into_iter().map(|attempt| (attempt.task, attempt)));
            }
            Step::Settled(outcome) => return self.settle(at, outcome),
            Step::Stuck { under } => self.stuck_under = Some(under),
            Step::Retried { tasks, escalated } => self.retry(&tasks, escalated),
            Step::Asked { topic, .. } => (self.asked, self.answer) = (Some(topic), None),
            Step::Heard => (self.asked, self.answer) = (None, None),
            Step::ClimbVoided => {}
            Step::Finished => self.is_finished = true,
        }
        None
    }

    fn settle(&mut self, at: Timestamp, outcome: TaskOutcome) -> Option<Id> {
        let task = outcome.attempt.task;
        let tip = (outcome.status == TaskStatus::Done).then(|| outcome.attempt.commit.clone());
        self.attempts.remove(&task);
        self.held.retain(|held| held.attempt.task != task);
        self.settled.insert(task, self.rows.len());
        self.rows.push((at, outcome));
        tip
    }

    /// A task that was reworded starts anew, unless it is done.
    fn relist(&mut self, tasks: Vec<Task>) {
        for old in std::mem::replace(&mut self.tasks, tasks) {
            let new = self.task(old.number);
            if new.is_none_or(|new| (&new.title, &new.details) != (&old.title, &old.details)) {
                self.attempts.remove(&old.number);
                if self.is_blocked(old.number) {
                    self.settled.remove(&old.number);
                }
            }
        }
    }

    fn retry(&mut self, tasks: &[u32], escalated: bool) {
        self.refusals.clear();
        self.held.retain(|held| !tasks.contains(&held.attempt.task));
        for number in tasks {
            let outcome = self.settled.remove(number).map(|row| &self.rows[row].1);
            if let Some(outcome) = outcome.filter(|outcome| outcome.is_unjudged) {
                self.attempts.insert(*number, outcome.attempt.clone());
            }
        }
        match escalated {
            true => self.escalated.extend(tasks),
            false => self.escalated.retain(|number| !tasks.contains(number)),
        }
    }

    pub fn task(&self, number: u32) -> Option<&Task> {
        self.tasks.iter().find(|task| task.number == number)
    }

    pub fn outcome(&self, task: u32) -> Option<&TaskOutcome> {
        let held = self.held.iter().find(|held| held.attempt.task == task);
        held.or_else(|| self.settled.get(&task).map(|row| &self.rows[*row].1))
    }

    pub fn is_blocked(&self, task: u32) -> bool {
        self.outcome(task).is_some_and(|outcome| outcome.status == TaskStatus::Blocked)
    }

    pub fn open(&self) -> impl Iterator<Item = &Task> {
        self.tasks.iter().filter(|task| self.outcome(task.number).is_none())
    }

    pub fn blocked(&self) -> impl Iterator<Item = &TaskOutcome> {
        let outcomes = self.tasks.iter().filter_map(|task| self.outcome(task.number));
        outcomes.filter(|outcome| outcome.status == TaskStatus::Blocked)
    }

    /// Those on the branch, oldest first.
    pub fn done(&self) -> impl Iterator<Item = &TaskOutcome> {
        let outcomes = self.rows.iter().map(|(_, outcome)| outcome);
        outcomes.filter(|outcome| outcome.status == TaskStatus::Done)
    }

    pub fn last_row(&self, task: u32) -> Option<&TaskOutcome> {
        self.rows.iter().map(|(_, row)| row).rfind(|row| row.attempt.task == task)
    }

    /// What the next task builds on: the branch's tip, and any commits that wait for their review.
    pub fn head<'a>(&'a self, tip: &'a Id) -> &'a Id {
        self.held.last().map_or(tip, |held| &held.attempt.commit)
    }

    pub fn open_list(&self) -> String {
        as_list(self.open())
    }

    pub fn has_passed(&self, phase: &str) -> bool {
        self.passed.iter().any(|passed| passed == phase)
    }

    /// The first number that neither one of `tasks` nor any row has.
    pub fn next_number(&self, tasks: &[Task]) -> u32 {
        let logged = self.rows.iter().map(|(_, outcome)| outcome.attempt.task);
        tasks.iter().map(|task| task.number).chain(logged).max().unwrap_or(0) + 1
    }
}

/// As Markdown that `tasks` can name.
pub fn as_list<'a>(tasks: impl Iterator<Item = &'a Task>) -> String {
    let tasks: Vec<&Task> = tasks.filter(|task| task.is_of_the_list()).collect();
    let item = |task: &&Task| {
        let place = |number: &u32| tasks.iter().position(|other| other.number == *number);
        let after: Vec<String> =
            task.after.iter().filter_map(place).map(|place| (place + 1).to_string()).collect();
        let after = Some(after.join(", ")).filter(|after| !after.is_empty());
        let after = after.map(|after| format!(" (after {after})")).unwrap_or_default();
        let advice = task.advice.lines().filter(|line| *line != task.title);
        let below = task.details.lines().chain(advice).map(|line| {
            format!("{}{line}\n", if line.starts_with([' ', '\t']) { "" } else { "  " })
        });
        format!("- [ ] {}{after}\n{}", task.title, below.collect::<String>())
    };
    tasks.iter().map(item).collect::<String>().trim_end().to_owned()
}

/// Its fields are the keys of `tasks` in `status --json`.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Tally {
    pub lane: String,
    pub done: usize,
    pub blocked: usize,
    /// Those that wait for the review of the whole diff too.
    pub open: usize,
}

impl Tally {
    pub fn of(progress: &Progress) -> Tally {
        Tally {
            lane: progress.lane.clone(),
            done: progress.done().count(),
            blocked: progress.blocked().count(),
            open: progress.open().count() + progress.held.len(),
        }
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Tally { lane, done, blocked, open } = self;
        write!(f, "{done} of {} done", done + blocked + open)?;
        if *blocked > 0 {
            write!(f, ", {blocked} blocked")?;
        }
        write!(f, ", in the lane {lane}")
    }
}
