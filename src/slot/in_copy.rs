//! A run in the slot's own copy: made ready before it, and looked over after it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::error::Result;
use crate::runner::{Errand, InCopy, Placing, Stage};
use crate::workspace::{
    self, Aftermath, CheckoutWatch, Commands, EvalCopy, Outputs, RunEnd, RunStart, Shared,
};

use super::running::RunKind;
use super::{Order, Ran, Slot};

/// After a run this long, waiting out a second costs less than a build that runs twice.
const SLOW_RUN: Duration = Duration::from_secs(2);

impl Slot {
    pub(super) async fn run_in_copy(
        &mut self,
        name: &str,
        order: &Order<'_>,
        outputs: &Outputs,
        kind: RunKind,
    ) -> Result<(Ran, Aftermath)> {
        let (root, copy, failed_build) = self.ready_copy(name, order, outputs).await?;
        if let Some(ran) = failed_build {
            return self.check_disk(&root, &copy, &ran).await.map(|()| (ran, Aftermath::default()));
        }
        let was_watched = kind == RunKind::Eval { is_watched: true };
        if was_watched {
            copy.with(EvalCopy::forget_reads).await?;
        }
        let mut ran = self.watching(order, self.execute_run(&root, order)).await?;
        let ending = RunEnd {
            outputs: order.outputs.map(Outputs::new),
            is_good_eval: kind != RunKind::Other && ran.end.success(),
            value: ran.value(),
            was_watched,
        };
        let mut aftermath = copy.with(move |copy| copy.look_over_run(&ending)).await?;
        ran.rewrote = std::mem::take(&mut aftermath.rewrote);
        if kind != RunKind::Other && ran.end.success() {
            self.check_build(&copy, order).await?;
        }

        self.check_disk(&root, &copy, &ran).await?;
        Ok((ran, aftermath))
    }

    /// It does nothing unless the slot is on a host.
    pub(super) async fn run_errand(
        &self,
        root: &Path,
        order: &Order<'_>,
        errand: Errand<'_>,
    ) -> Result<Option<PathBuf>> {
        let copy = Some(InCopy { root, scope: &self.scope, stage: Stage::Gate });
        let placing = Placing { slot: self.number, beside: None, progress: order.progress, copy };
        self.machine.runner.run_errand(errand, placing, &self.machine.cancel).await
    }

    async fn check_disk(&mut self, root: &Path, copy: &Shared<EvalCopy>, ran: &Ran) -> Result<()> {
        let says_full = !ran.end.success() && ran.output.contains("No space left on device");
        if says_full || workspace::check_space(root).is_err() {
            // If its own files filled the disk, the run is to blame, and the climb goes on.
            self.scratch = None;
            copy.with(EvalCopy::drop_products).await?;
            if ran.end.success() {
                workspace::check_space(root)?
            } else {
                workspace::check_room(root)?
            }
        }
        Ok(())
    }

    /// Without a sandbox, halts if `work` changes the checkout.
    pub(super) async fn watching<T>(
        &self,
        order: &Order<'_>,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let Some(watch) = &self.watch else { return work.await };
        watch.with(CheckoutWatch::before_run).await?;
        let (done, commit) = (work.await?, order.commit.clone());
        watch.with(move |watch| watch.after_run(&commit)).await.map(|()| done)
    }

    /// With the command that failed, if the version cannot be built.
    async fn ready_copy(
        &mut self,
        name: &str,
        order: &Order<'_>,
        outputs: &Outputs,
    ) -> Result<(PathBuf, Shared<EvalCopy>, Option<Ran>)> {
        for tries in 1.. {
            let (root, copy) = match self.copy.clone() {
                Some(ready) => ready,
                None => {
                    let ready = self.make_copy(name, order).await?;
                    self.copy.insert(ready).clone()
                }
            };
            if self.built.is_none() {
                if std::mem::take(&mut self.is_to_be_renewed) {
                    copy.with(EvalCopy::reset_warm).await?;
                }
                // A start that fails to build may be what spoils the copy each time.
                if let Some(failed) = self.build(&root, &copy, order, tries <= 2).await? {
                    return Ok((root, copy, Some(failed)));
                }
            }
            let start = RunStart {
                command: order.command.to_owned(),
                built: order.version(),
                keeps_products: self.built.is_some(),
                is_unguarded: !self.machine.rules.seals_copies(),
                is_alone: self.machine.work.slots.len() == 1 && self.machine.runner.is_local(),
            };
            let (commit, outputs) = (order.files().clone(), outputs.clone());
            let switch = move |copy: &mut EvalCopy| match copy.is_spoilt {
                true => Ok(Duration::ZERO),
                false => copy.switch(&commit, &outputs, start),
            };
            let ahead = copy.with(switch).await?;
            if copy.with(|copy| copy.is_spoilt).await {
                (self.copy, self.built) = (None, None);
                EvalCopy::discard(&self.machine.base, name)?;
                continue;
            }
            self.ready_scratch(&root)?;
            if self.host().is_some() && self.machine.work.slots.len() == 1 {
                let named = copy.with(|copy| copy.named_elsewhere()).await;
                self.run_errand(&root, order, Errand::Watch(&named)).await?;
            }
            if self.last_took >= SLOW_RUN {
                tokio::time::sleep(ahead.min(Duration::from_secs(1))).await;
            }
            return Ok((root, copy, None));
        }
        unreachable!("the tries have no end")
    }

    async fn make_copy(
        &self,
        name: &str,
        order: &Order<'_>,
    ) -> Result<(PathBuf, Shared<EvalCopy>)> {
        (order.progress)("copying the checkout");
        let (machine, scope, name) = (self.machine.clone(), self.scope.clone(), name.to_owned());
        let host = self.host().map(str::to_owned);
        let commands = Commands { host, ..Commands::of(&machine.work) };
        let open = move || EvalCopy::open(machine.base.clone(), &name, commands, scope);
        let copy = Shared::make(open).await?;
        let (root, is_set_up) = copy.with(|copy| (copy.root().to_owned(), copy.is_set_up())).await;
        if !is_set_up {
            if self.machine.work.setup.is_some() {
                let ahead = copy.with(EvalCopy::watch_sources).await?;
                tokio::time::sleep(ahead.min(Duration::from_secs(1))).await;
            }
            let seconds = self.watching(order, self.set_up(&root, order)).await?;
            copy.with(move |copy| copy.accept_setup(seconds)).await?;
        }
        Ok((root, copy))
    }
}
