//! The user's `notify` command. It gets its text as data, and can neither slow nor stop the work.

use std::pin::pin;
use std::sync::Mutex;
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::driver::{Notice, Session, held};
use crate::process::{self, Job};
use crate::text;

const TIME_BOX: Duration = Duration::from_secs(15);
/// How long an event waits for those before it, so that a slow command builds up no backlog.
const PATIENCE: Duration = Duration::from_secs(3);

pub(crate) struct Notifier {
    command: Option<String>,
    /// Each ends only after the one before.
    last: Mutex<Option<JoinHandle<()>>>,
}

impl Notifier {
    pub(crate) fn new(command: Option<String>) -> Notifier {
        Notifier { command, last: Mutex::new(None) }
    }

    pub(super) async fn drain(&self) {
        let last = held(&self.last).take();
        if let Some(last) = last {
            last.await.expect("notifying does not panic");
        }
    }
}

impl Session {
    /// `event` is `keep`, `question`, `halt` or `end`.
    pub fn notify(&self, event: &str, message: &str) {
        let Some(command) = &self.notifier.command else { return };
        let name = &self.plan.work.name;
        let message = text::inert(&self.secrets.mask(&format!("upslope {name}: {message}")));
        let mut job = Job::shell(command, self.repo.folder(), TIME_BOX)
            .env("UPSLOPE_EVENT", event)
            .env("UPSLOPE_NAME", name)
            .env("UPSLOPE_MESSAGE", &message);
        job.stdin = format!("{message}\n").into_bytes();

        let (observer, secrets) = (self.observer.clone(), self.secrets.clone());
        let mut last = held(&self.notifier.last);
        let before = last.take();
        *last = Some(tokio::spawn(async move {
            let mut earlier = pin!(async {
                if let Some(before) = before {
                    before.await.expect("notifying does not panic");
                }
            });
            let is_in_turn = tokio::time::timeout(PATIENCE, &mut earlier).await.is_ok();
            if let Some(problem) = problem_of(job).await {
                let problem = text::one_line(&secrets.mask(&problem), 300);
                observer(Notice::Warning(format!("`notify` failed: {problem}")));
            }
            if !is_in_turn {
                earlier.await;
            }
        }));
    }
}

async fn problem_of(job: Job) -> Option<String> {
    match process::capture(job, &CancellationToken::new()).await {
        Ok(ran) if ran.finished.end.success() => None,
        Ok(ran) => Some(format!("{}: {}", ran.finished.end, ran.err)),
        Err(error) => Some(error.cause),
    }
}
