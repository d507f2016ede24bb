//! A task that lands on top of a climb may undo it, and its figures must not outlast that.

use super::task::Job;
use crate::error::Result;
use crate::journal::build::Step;
use crate::journal::{Cycle, make_way};
use crate::slot::{FIRST_TIME_BOX, Order};
use crate::text::figure;

impl Job {
    /// Before the task's commit goes on the branch. The next climb then measures a new baseline.
    pub(super) async fn void_stale_figures(&self) -> Result<()> {
        let session = &self.build.session;
        let climb = session.with_state(|at| Some((at.baseline()?.clone(), at.best()?.clone())));
        let Some((start, best)) = climb else { return Ok(()) };
        let Some(why) = self.doubt(&start, &best).await? else { return Ok(()) };
        let archive = make_way(&session.log_path(), |_| false)?;
        self.build.step(Step::ClimbVoided)?;
        let name = archive.as_ref().and_then(|archive| archive.file_name());
        let log = name.map(|name| format!(" Its log is now {}.", name.display()));
        session.warn(format!(
            "task {} {why}. The earlier climb's commits stay on the branch, but its figures no \
             longer stand, and the next climb starts from a new baseline.{}",
            self.task.number,
            log.unwrap_or_default()
        ));
        Ok(())
    }

    async fn doubt(&self, start: &Cycle, best: &Cycle) -> Result<Option<String>> {
        let (session, attempt) = (&self.build.session, &self.attempt);
        let is_exact = best.noise == Some(0.0);
        let target = session.plan.target.as_ref().filter(|target| is_exact && !target.in_place);
        let Some((target, then)) = target.zip(best.metric) else {
            // One run would prove nothing. The lane's own last phases must not void what it climbed.
            let climbed = session.repo.changes(&start.commit, &best.commit)?;
            let touched = session.repo.changes(&attempt.base, &attempt.commit)?;
            let may_matter =
                self.task.is_of_the_list() || touched.keys().any(|path| climbed.contains_key(path));
            return Ok(may_matter.then(|| "changes the code that was measured".into()));
        };
        self.activity.retitle(format!("task {}: running the eval", self.task.number));
        let order = Order {
            commit: &attempt.commit,
            command: &target.eval,
            time_box: session.plan.work.timeout.unwrap_or(FIRST_TIME_BOX),
            beside: None,
            reads: Some(target),
            outputs: None,
            progress: &|line| self.activity.say(line),
        };
        let ran = self.build.copies.slot().await.run(&order).await?;
        let reading = ran.printed.filter(|_| ran.end.success()).and_then(|found| found.metric.ok());
        let name = &target.metric;
        Ok(match reading.map(|reading| reading.value) {
            Some(now) if figure(now, 12) == figure(then, 12) => None,
            Some(now) => {
                Some(format!("moves {name} from {} to {}", figure(then, 8), figure(now, 8)))
            }
            None => Some(format!("leaves the eval with no value for {name}")),
        })
    }
}
