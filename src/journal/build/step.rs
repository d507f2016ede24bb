//! What the journal records of a build. Like the events, these types are a stored format.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::repo::Id;
use crate::text;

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
    Advanced(TaskAttempt),
    /// Verified, and kept off the branch until the review of the whole diff.
    Held(TaskOutcome),
    Released,
    /// The whole diff was refused for good, so these held tasks are judged one by one.
    Returned {
        attempts: Vec<TaskAttempt>,
    },
    Settled(TaskOutcome),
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
    /// A task changes what the climb measured, so its rows no longer describe the branch.
    ClimbVoided,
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
    pub origin: TaskOrigin,
    /// The phase whose agent writes it, if not the lane's builder.
    pub author: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskOrigin {
    /// An item of the user's list.
    Listed,
    Planned,
    /// The work of one phase, such as the tests.
    Phase,
    /// What a gate on the whole build objected to.
    Objection,
}

/// A task on its way through its phases.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TaskAttempt {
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
    pub objection: Option<Objection>,
    /// What became of an earlier try at the task.
    pub earlier: String,
    pub seconds: f64,
}

impl TaskAttempt {
    pub fn new(task: u32, base: Id, earlier: String) -> TaskAttempt {
        let (tidied, agent, summary, passed, rejections, objection, seconds) = Default::default();
        let commit = base.clone();
        TaskAttempt {
            task,
            base,
            commit,
            tidied,
            agent,
            summary,
            passed,
            rejections,
            objection,
            earlier,
            seconds,
        }
    }

    /// The version that the gates look at.
    pub fn latest(&self) -> &Id {
        self.tidied.as_ref().unwrap_or(&self.commit)
    }

    pub fn is_empty(&self) -> bool {
        self.commit == self.base
    }
}

/// Why a gate does not pass a task's work.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Objection {
    /// How it ended, and its output.
    #[error("`verify` fails {0}")]
    Verify(String),
    #[error(
        "`verify` passes only because {script} was edited. The user's version must pass too, \
         unless the user adds `(may change {script})` to the task.\nWith it, `verify` fails {failure}"
    )]
    EditedCheck { script: String, failure: String },
    #[error("the builder changed nothing")]
    Unchanged,
    #[error("the edit was thrown away: {0}")]
    Offence(String),
    #[error("rejected in review: {0}")]
    Rejected(String),
    #[error("the reviewer gave no valid verdict in {tries} tries; it said {said}")]
    NoVerdict { tries: usize, said: String },
    #[error("it undoes the task")]
    UndoesTask,
    #[error("it changes a file that the climb has tuned and measured")]
    UndoesClimb,
    /// Format 1 kept only the words.
    #[error("{0}")]
    Worded(String),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TaskOutcome {
    pub status: TaskStatus,
    pub title: String,
    pub reason: String,
    /// Whether the work is sound so far, and another try may go on from it.
    pub is_unjudged: bool,
    pub attempt: TaskAttempt,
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

impl fmt::Display for TaskOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let TaskOutcome { status, title, reason, attempt, .. } = self;
        let reason = text::one_line(reason.lines().next().unwrap_or_default(), 200);
        let detail = match status {
            TaskStatus::Done if reason.is_empty() => attempt.commit.short().to_owned(),
            TaskStatus::Done => format!("{}; {reason}", attempt.commit.short()),
            _ => reason,
        };
        let (status, title) = (status.as_str(), text::head(title, 100));
        write!(f, "task {:<3} {status:<9} {title}  [{detail}]", attempt.task)
    }
}

impl Task {
    pub fn new(number: u32, title: &str, details: &str, origin: TaskOrigin) -> Task {
        let (advice, after, author) = Default::default();
        Task { number, title: title.into(), details: details.into(), advice, after, origin, author }
    }

    pub fn is_of_the_list(&self) -> bool {
        matches!(self.origin, TaskOrigin::Listed | TaskOrigin::Planned)
    }

    pub fn text(&self) -> String {
        format!("{}\n{}\n{}", self.title, self.details, self.advice)
    }
}
