//! Follows a submitted job through the queue.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::OnQueue;
use super::client::{self, JobStatus, Patience};
use super::spool::Folder;
use crate::error::Result;

const FIRST_POLL: Duration = Duration::from_millis(200);
pub(super) const SLOWEST_POLL: Duration = Duration::from_secs(15);

pub(super) enum Followed {
    Ended(JobStatus),
    GivenUp(String),
    /// The time limit that we chose is more than the partition allows.
    LimitTooLong,
}

/// Watches the job until it ends or is not worth waiting for.
pub(super) async fn follow(
    id: &str,
    folder: &Folder,
    pinned: Option<&str>,
    our_limit: bool,
    on_queue: &OnQueue<'_>,
) -> Result<Followed> {
    let mut patience = Patience::new();
    let (mut interval, mut told, mut has_result) = (FIRST_POLL, String::new(), false);
    loop {
        // The controller serves a whole cluster, so between questions only the folder is watched.
        let next = Instant::now() + interval;
        while Instant::now() < next {
            sleep(FIRST_POLL.min(interval)).await;
            if !has_result && folder.has_result() {
                (has_result, interval) = (true, FIRST_POLL / 2);
                break;
            }
        }
        interval = interval.mul_f64(1.5).min(SLOWEST_POLL);

        let news = match client::status(id).await? {
            Err(failure) => {
                patience.next_pause(failure.words())?;
                "waiting for the Slurm controller".into()
            }
            Ok(status) if status.has_ended() => return Ok(Followed::Ended(status)),
            Ok(status) => {
                patience = Patience::new();
                if let Some(why) = status.hopeless() {
                    return Ok(Followed::GivenUp(why));
                }
                if status.state != "PENDING" {
                    format!("running on {}", status.node)
                } else if our_limit && objects_to_limit(&status.reason) {
                    return Ok(Followed::LimitTooLong);
                } else if let Some(node) = pinned
                    && client::is_out_of_service(node).await?
                {
                    return Ok(Followed::GivenUp(format!("node {node} is out of service")));
                } else {
                    queued(&status.reason)
                }
            }
        };
        if news != told {
            on_queue(&news);
            told = news;
        }
    }
}

/// Slurm also gives these reasons in passing, while it plans, so such a job is not withdrawn.
fn queued(reason: &str) -> String {
    let lacks_node = ["ReqNodeNotAvail", "NodeDown", "Nodes required for job are DOWN"];
    if lacks_node.iter().any(|start| reason.starts_with(start)) {
        format!("queued for a node that is down, drained or reserved; see `sinfo -R` ({reason})")
    } else if reason == "None" {
        "queued".into()
    } else {
        format!("queued ({reason})")
    }
}

pub(super) fn objects_to_limit(objection: &str) -> bool {
    let words = objection.to_lowercase().replace(' ', "");
    words.contains("timelimit") || words.contains("maxwall")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_for_a_node_that_is_down_is_explained() {
        let news = queued("ReqNodeNotAvail, UnavailableNodes:n1");
        assert!(news.contains("a node that is down") && news.ends_with(":n1)"), "{news}");
        assert_eq!([queued("None"), queued("Resources")], ["queued", "queued (Resources)"]);
    }
}
