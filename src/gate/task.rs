//! The gates of a build's task. Its lane says in which order it meets them.

use crate::journal::Review;
use crate::journal::build::{Objection, Task, TaskAttempt};
use crate::repo::Id;

/// How a builder's last line begins when it holds that nothing is left to do.
const ALREADY_DONE: &str = "ALREADY DONE";
const TRIES_FOR_A_VERDICT: usize = 3;

/// A task under way, with what has been found of it since it was last edited.
#[derive(Debug, Clone)]
pub struct TaskWork {
    pub task: Task,
    pub attempt: TaskAttempt,
    pub checks: Vec<Check>,
    /// For the phase that it is in, each with the reviewer's last words.
    pub reviews: Vec<(Review, String)>,
}

/// `verify` on a version of the work as it would be committed.
#[derive(Debug, Clone)]
pub struct Check {
    pub of: Id,
    /// With its tick and its message.
    pub commit: Id,
    pub objection: Option<Objection>,
    /// Those that `verify` runs and the work changes.
    pub scripts: Vec<String>,
    /// Whether the work, and whether its simplification, changes a file that the climb has changed.
    pub touches_climb: bool,
    pub tidies_climb: bool,
    /// Its simplification changes such a script, or a file that no reviewer has seen changed.
    pub reaches_past_review: bool,
}

pub enum TaskRuling {
    Pass,
    Fail(Objection),
    Verify,
    Review,
}

impl TaskWork {
    pub fn check(&self) -> Option<&Check> {
        self.checks.iter().find(|check| check.of == *self.attempt.latest())
    }

    pub fn claims_to_be_done(&self) -> bool {
        self.attempt.summary.starts_with(ALREADY_DONE)
    }
}

/// A task of the list must change something, unless a reviewer is to confirm that it need not.
pub fn change(work: &TaskWork, has_reviewer: bool) -> Option<Objection> {
    let may_be_empty = !work.task.is_of_the_list() || (work.claims_to_be_done() && has_reviewer);
    (work.attempt.is_empty() && !may_be_empty).then_some(Objection::Unchanged)
}

/// No reviewer reads what fails `verify`.
pub fn verify(work: &TaskWork, then_review: bool) -> TaskRuling {
    match work.check().map(|check| &check.objection) {
        None => TaskRuling::Verify,
        Some(Some(objection)) => TaskRuling::Fail(objection.clone()),
        Some(None) if then_review => review(&work.reviews),
        Some(None) => TaskRuling::Pass,
    }
}

pub fn tidy(work: &TaskWork, has_reviewer: bool) -> TaskRuling {
    match work.check() {
        _ if *work.attempt.latest() == work.attempt.base => TaskRuling::Fail(Objection::UndoesTask),
        Some(check) if check.tidies_climb => TaskRuling::Fail(Objection::UndoesClimb),
        check => verify(work, has_reviewer && check.is_some_and(|check| check.reaches_past_review)),
    }
}

/// Silence is not approval.
pub fn review(reviews: &[(Review, String)]) -> TaskRuling {
    TaskRuling::Fail(match reviews.last() {
        Some((Review::Approved, _)) => return TaskRuling::Pass,
        Some((Review::Rejected(why), _)) => Objection::Rejected(why.clone()),
        Some((Review::TooLarge { kilobytes }, _)) => {
            Objection::Rejected(format!("the diff is over {kilobytes} kB, too long to review"))
        }
        Some((Review::Silent, said)) if reviews.len() >= TRIES_FOR_A_VERDICT => {
            Objection::NoVerdict { tries: reviews.len(), said: said.clone() }
        }
        _ => return TaskRuling::Review,
    })
}
