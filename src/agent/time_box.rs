//! A call's time box, which stands still while upslope runs a tool for the agent.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep};

/// Time is counted in steps, since one that takes far longer shows that upslope was suspended.
const STEP: Duration = Duration::from_millis(200);
const LONGEST_STEP: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub(super) struct TimeBox {
    length: Duration,
    holds: watch::Sender<usize>,
}

/// Stops the clock until dropped.
pub(super) struct Hold(watch::Sender<usize>);

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.send_modify(|holds| *holds -= 1);
    }
}

impl TimeBox {
    pub(super) fn new(length: Duration) -> Self {
        TimeBox { length, holds: watch::Sender::new(0) }
    }

    pub(super) fn hold(&self) -> Hold {
        self.holds.send_modify(|holds| *holds += 1);
        Hold(self.holds.clone())
    }

    /// Counts down from the first poll.
    pub(super) async fn runs_out(&self) {
        let mut holds = self.holds.subscribe();
        let mut left = self.length;
        while !left.is_zero() {
            let running = *holds.borrow_and_update() == 0;
            let since = Instant::now();
            tokio::select! {
                () = sleep(left.min(STEP)), if running => {}
                _ = holds.changed() => {}
            }
            if running {
                left = left.saturating_sub(since.elapsed().min(LONGEST_STEP));
            }
        }
    }
}
