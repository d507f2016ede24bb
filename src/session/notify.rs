//! The user's `notify` command. It gets its text as data, and can neither slow nor stop the work.

use std::sync::Mutex;
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::{Notice, Session, held};
use crate::process::{self, Job};
use crate::text;

const TIME_BOX: Duration = Duration::from_secs(20);

pub struct Notifier {
    command: Option<String>,
    /// Each waits for the one before, so events arrive in order.
    last: Mutex<Option<JoinHandle<()>>>,
}

impl Notifier {
    pub fn new(command: Option<String>) -> Notifier {
        Notifier { command, last: Mutex::new(None) }
    }

    /// Gives the events still to be told one time box between them.
    pub async fn drain(&self) {
        let last = held(&self.last).take();
        if let Some(last) = last
            && tokio::time::timeout(TIME_BOX, last).await.is_err()
        {
            tracing::warn!("`notify` was still running at the end");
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
            if let Some(before) = before {
                before.await.expect("notifying does not panic");
            }
            let problem = match process::capture(job, &CancellationToken::new()).await {
                Ok(ran) if ran.finished.end.success() => return,
                Ok(ran) => format!(
                    "{}: {}",
                    ran.finished.end,
                    text::one_line(&secrets.mask(&ran.err), 200)
                ),
                Err(error) => error.cause,
            };
            observer(Notice::Warning(format!("`notify` failed: {problem}")));
        }));
    }
}
