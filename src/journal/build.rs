//! What the journal records of a build, and where the build stands: a fold over those steps.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::repo::Id;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// The first of each process. It withdraws a question that the last one left open.
    Begun {
        lane: String,
        first_verify: FirstVerify,
    },
    /// The whole list, after the user's file was read again.
    Listed {
        tasks: Vec<Task>,
    },
    /// With the whole list, if the phase changed it.
    Passed {
        phase: String,
        notes: String,
        tasks: Option<Vec<Task>>,
    },
    /// A phase's gate objects: earlier phases are to be done again, or there are tasks for it.
    Refused {
        phase: String,
        reason: String,
        reopens: Vec<String>,
        adds: Vec<Task>,
    },
    Reopened {
        phases: Vec<String>,
    },
    Advanced(Attempt),
    /// Verified, and kept off the branch until the review of the whole diff.
    Held(Outcome),
    Released,
    /// The whole diff was refused for good, so these held tasks are judged one by one.
    Returned {
        attempts: Vec<Attempt>,
    },
    Settled(Outcome),
    /// The digest of all that a person could change to get the build going again.
    Stuck {
        under: String,
    },
    /// These tasks are open again, and each gate has all its rounds again.
    Retried {
        tasks: Vec<u32>,
        escalated: bool,
    },
    Asked {
        topic: String,
        question: String,
    },
    /// The answer has been acted on.
    Heard,
    Finished,
}

/// How `verify` went before any task.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct FirstVerify {
    pub passed: bool,
    pub seconds: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub number: u32,
    pub title: String,
    /// The lines under its item in the list.
    pub details: String,
    /// What the planner wrote about one of the user's tasks.
    pub advice: String,
    /// The tasks that must be done first.
    pub after: Vec<u32>,
    pub origin: Origin,
    /// The phase whose agent writes it, if not the lane's builder.
    pub author: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// An item of the user's list.
    Listed,
    Planned,
    /// The work of one phase, such as the tests.
    Phase,
    /// What a gate on the whole build objected to.
    Finding,
}

/// A task on its way through its phases.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub task: u32,
    pub base: Id,
    /// `base`, or the work so far as one commit on it.
    pub commit: Id,
    /// A simplification of `commit` that has yet to pass its gates.
    pub tidied: Option<Id>,
    pub agent: String,
    pub summary: String,
    pub passed: Vec<String>,
    pub rejections: u32,
    /// What goes back to the builder next.
    pub objection: Option<String>,
    /// What became of an earlier try at the task.
    pub earlier: String,
    pub seconds: f64,
}

impl Attempt {
    pub fn new(task: u32, base: Id, earlier: String) -> Attempt {
        Attempt {
            task,
            commit: base.clone(),
            base,
            tidied: None,
            agent: String::new(),
            summary: String::new(),
            passed: Vec::new(),
            rejections: 0,
            objection: None,
            earlier,
            seconds: 0.0,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub status: TaskStatus,
    pub title: String,
    pub reason: String,
    /// Whether the work is sound so far, and another try may go on from it.
    pub is_unjudged: bool,
    pub attempt: Attempt,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TaskStatus {
    Done,
    Blocked,
    /// A phase's own work turned out not to be needed. Never one of the listed tasks.
    NoChange,
}

impl TaskStatus {
    pub fn as_str(self) -> &'static str {
        match self {
            TaskStatus::Done => "done",
            TaskStatus::Blocked => "blocked",
            TaskStatus::NoChange => "no-change",
        }
    }
}

impl Task {
    pub fn is_of_the_list(&self) -> bool {
        matches!(self.origin, Origin::Listed | Origin::Planned)
    }

    pub fn text(&self) -> String {
        format!("{}\n{}\n{}", self.title, self.details, self.advice)
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Progress {
    pub lane: String,
    pub first_verify: FirstVerify,
    pub tasks: Vec<Task>,
    pub attempts: BTreeMap<u32, Attempt>,
    /// Oldest first. A task that was blocked and tried again has several.
    pub rows: Vec<(Timestamp, Outcome)>,
    /// Each settled task's row.
    settled: BTreeMap<u32, usize>,
    pub held: Vec<Outcome>,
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
    pub(super) fn fold(&mut self, at: Timestamp, step: Step) -> Option<Id> {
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
            Step::Finished => self.is_finished = true,
        }
        None
    }

    fn settle(&mut self, at: Timestamp, outcome: Outcome) -> Option<Id> {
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

    pub fn outcome(&self, task: u32) -> Option<&Outcome> {
        let held = self.held.iter().find(|held| held.attempt.task == task);
        held.or_else(|| self.settled.get(&task).map(|row| &self.rows[*row].1))
    }

    pub fn is_blocked(&self, task: u32) -> bool {
        self.outcome(task).is_some_and(|outcome| outcome.status == TaskStatus::Blocked)
    }

    pub fn open(&self) -> impl Iterator<Item = &Task> {
        self.tasks.iter().filter(|task| self.outcome(task.number).is_none())
    }

    pub fn blocked(&self) -> impl Iterator<Item = &Outcome> {
        let outcomes = self.tasks.iter().filter_map(|task| self.outcome(task.number));
        outcomes.filter(|outcome| outcome.status == TaskStatus::Blocked)
    }

    /// Those on the branch, oldest first.
    pub fn done(&self) -> impl Iterator<Item = &Outcome> {
        let outcomes = self.rows.iter().map(|(_, outcome)| outcome);
        outcomes.filter(|outcome| outcome.status == TaskStatus::Done)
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
