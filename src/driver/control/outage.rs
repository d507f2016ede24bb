//! What happens while a slot's host cannot be reached: its run waits, and says so, or moves.

use std::time::{Duration, Instant};

use super::live::Wait;
use super::ticker::TICK;
use crate::driver::{Activity, Cause, Session};
use crate::error::Result;

/// How long a run still waits once the work is to end.
const LAST_WAIT: Duration = Duration::from_secs(60);

impl Session {
    /// Why the run on this slot waits, if its host is lost.
    pub(in crate::driver) fn outage(&self, slot: usize) -> Option<String> {
        let runner = &self.machine.runner;
        runner.trouble(slot).filter(|_| runner.is_waiting(slot))
    }

    /// Awaits a run on this slot, and shows any outage as a wait that `stop` and the budget end.
    pub(in crate::driver) async fn through_outages<T>(
        &self,
        slot: usize,
        activity: &Activity,
        run: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let Some(host) = self.machine.runner.host(slot) else { return run.await };
        let watch = async {
            let mut since = None;
            loop {
                tokio::time::sleep(TICK).await;
                let Some(cause) = self.outage(slot) else {
                    if since.take().is_some() {
                        self.tell(format!("{host} is back"));
                        activity.wait_for(None);
                    }
                    continue;
                };
                let since = since.get_or_insert_with(|| {
                    self.tell(format!("Waiting, since {cause}"));
                    Instant::now()
                });
                activity.wait_for(Some(Wait { cause, until: None }));
                let mut slots = 0..self.plan.work.slots.len();
                let is_hopeless = slots.all(|slot| self.machine.runner.trouble(slot).is_some());
                let is_due = |cause: &Cause| {
                    (*cause == Cause::Asked && is_hopeless) || since.elapsed() > LAST_WAIT
                };
                if let Some(cause) = self.must_end().filter(is_due) {
                    return self.give_up(cause);
                }
            }
        };
        tokio::select! {
            ran = run => ran,
            error = watch => Err(error),
        }
    }
}
