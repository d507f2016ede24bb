//! Runs an eval or a gate, and tries again if the copy was lost on the way.

use std::path::Path;
use std::time::{Duration, SystemTime};

use super::{FIRST_TIME_BOX, Location, Order, Ran, Slot};
use crate::error::{Error, Kind, Result};
use crate::process::End;
use crate::repo::Id;
use crate::workspace::{Aftermath, InPlace, Outputs, Scratch};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RunKind {
    /// `is_watched`: note which of the user's files it reads.
    Eval {
        is_watched: bool,
    },
    Other,
}

impl Slot {
    /// Runs a gate, or another command that may use what this commit's eval left.
    pub async fn run(&mut self, order: &Order<'_>) -> Result<Ran> {
        if !self.has_built(order.commit) {
            self.built = None;
        }
        Ok(self.run_surely(order, &self.outputs_of(order), RunKind::Other).await?.0)
    }

    /// Runs the eval itself: it sees nothing of the run before, and later commands see its products.
    pub async fn run_eval(&mut self, order: &Order<'_>) -> Result<Ran> {
        let ran = match order.outputs.is_none() && self.learnt.is_none() {
            true => return self.survey(order).await,
            false => self.run_given(order, &self.outputs_of(order), false).await?.0,
        };
        self.built = Some((order.commit.clone(), order.command.to_owned()));
        Ok(ran)
    }

    fn outputs_of(&self, order: &Order<'_>) -> Outputs {
        order.outputs.map(Outputs::new).or(self.learnt.clone()).unwrap_or_default()
    }

    /// Runs the eval without the user's files that `outputs` makes.
    pub(super) async fn run_given(
        &mut self,
        order: &Order<'_>,
        outputs: &Outputs,
        is_watched: bool,
    ) -> Result<(Ran, Aftermath)> {
        self.built = None;
        self.run_surely(order, outputs, RunKind::Eval { is_watched }).await
    }

    /// The cache folder may be cleaned at any time, so a run that lost files gets a second try. If
    /// it loses them again, it removed them itself.
    async fn run_surely(
        &mut self,
        order: &Order<'_>,
        outputs: &Outputs,
        kind: RunKind,
    ) -> Result<(Ran, Aftermath)> {
        let first = self.run_once(order, outputs, kind).await;
        let is_lost = self.forget_lost_copy().await;
        let tries_again = match &first {
            Ok((_, aftermath)) => is_lost || aftermath.has_lost_files,
            Err(error) => is_lost && error.kind != Kind::Interrupted,
        };
        if !tries_again {
            return first;
        }
        if let Some((_, command)) = self.built.take().filter(|_| kind == RunKind::Other) {
            let eval = Order { command: &command, time_box: FIRST_TIME_BOX, reads: None, ..*order };
            self.run_once(&eval, outputs, RunKind::Eval { is_watched: false }).await?;
            self.built = Some((order.commit.clone(), command));
        }
        self.run_once(order, outputs, kind).await
    }

    async fn forget_lost_copy(&mut self) -> bool {
        let Some(copy) = self.copy() else { return false };
        let is_lost = copy.with(|copy| copy.is_lost()).await;
        self.copy.take_if(|_| is_lost).is_some()
    }

    async fn run_once(
        &mut self,
        order: &Order<'_>,
        outputs: &Outputs,
        kind: RunKind,
    ) -> Result<(Ran, Aftermath)> {
        let began = SystemTime::now();
        let (mut ran, aftermath) = match &self.location {
            Location::Copy(name) => self.run_in_copy(&name.clone(), order, outputs, kind).await?,
            Location::Checkout(versions) => {
                (self.run_in_place(&versions.clone(), order).await?, Aftermath::default())
            }
        };
        self.add_logs(&mut ran, order, began, &aftermath.added)?;
        self.last_took = Duration::from_secs_f64(ran.seconds);
        match ran.end {
            End::Cancelled => Err(Error::interrupted()),
            _ => Ok((ran, aftermath)),
        }
    }

    /// Empties TMPDIR, except for a gate. A node has one of its own, which Slurm looks after.
    pub(super) fn ready_scratch(&mut self, root: &Path) -> Result<()> {
        if self.machine.runner.is_local() && (self.built.is_none() || self.scratch.is_none()) {
            self.scratch.get_or_insert_with(|| Scratch::of(root)).empty()?;
        }
        Ok(())
    }

    async fn run_in_place(&mut self, versions: &[Id], order: &Order<'_>) -> Result<Ran> {
        let base = self.machine.base.clone();
        let in_place = match self.in_place.take() {
            Some(in_place) => in_place,
            None => {
                let in_place = InPlace::open(base.clone(), &self.scope, versions)?;
                self.set_up(&base.repo.root, order).await?;
                in_place
            }
        };
        let ready = self.ready_scratch(&base.repo.root);
        let ran = match ready.and_then(|()| in_place.swap_in(order.files())) {
            Ok(()) => self.compile_and_execute(&base.repo.root, order).await,
            Err(error) => Err(error),
        };
        let swapped_out = in_place.swap_out();
        self.in_place = Some(in_place);
        swapped_out.and(ran)
    }
}
