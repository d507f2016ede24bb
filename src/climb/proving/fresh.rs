//! Compares two versions on new runs in new copies. The climb's own figures chose the keeps, so
//! they flatter them.

use crate::climb::Climb;
use crate::copy;
use crate::error::Result;
use crate::eval::{Bench, Site};
use crate::journal::{Cycle, Event};
use crate::judge::{Closing, ClosingRun, ClosingStep, Comparison, Pairing, Side};
use crate::repo::Id;
use crate::session::{Activity, held};

const ROOMS: [&str; 2] = ["fresh-0", "fresh-1"];

/// What one keep adds.
pub struct Contribution {
    pub keep: Cycle,
    pub comparison: Comparison,
    /// False when later keeps build on it, so it was compared with its own parent instead.
    pub is_against_best: bool,
}

impl Climb {
    pub(in crate::climb) async fn confirm_if_due(&self) -> Result<()> {
        let is_due = self
            .session
            .with_state(|state| state.keeps().next().is_some() && state.confirmation().is_none());
        if is_due {
            self.confirm().await?;
        }
        Ok(())
    }

    /// The start against the best. The result goes into the journal and the log.
    pub async fn confirm(&self) -> Result<Comparison> {
        let activity = self.session.board.begin("measuring the start and the best afresh");
        let best = self.incumbent().commit;
        let with_holdout = self.target.holdout.is_some();
        let comparison = self.compare_afresh(&self.start(), &best, with_holdout, &activity).await?;
        self.session.publish(Event::Confirmed { best, comparison }, None)?;
        Ok(comparison)
    }

    /// The best with and without one of its keeps.
    pub async fn contribution(&self, keep: Cycle) -> Result<Contribution> {
        let activity =
            self.session.board.begin(format!("measuring what cycle {} adds", keep.number));
        let (repo, best) = (&self.session.repo, self.incumbent().commit);
        if let Some(tree) = repo.merge(&keep.commit, &keep.against, &best)? {
            let without = repo.commit(&tree, &[&best], "The best without one keep\n")?;
            let mut bench = self.workshop.bench().await;
            let works = self.run_eval(&mut bench, &without, None, &activity).await?.is_ok();
            drop(bench);
            if works {
                let comparison = self.compare_afresh(&without, &best, false, &activity).await?;
                return Ok(Contribution { keep, comparison, is_against_best: true });
            }
        }
        let comparison = self.compare_afresh(&keep.against, &keep.commit, false, &activity).await?;
        Ok(Contribution { keep, comparison, is_against_best: false })
    }

    async fn compare_afresh(
        &self,
        before: &Id,
        after: &Id,
        with_holdout: bool,
        activity: &Activity,
    ) -> Result<Comparison> {
        let session = &self.session;
        let holdout = self.holdout.lock().await.as_ref().map(|holdout| holdout.judge.is_exact());
        let is_exact = held(&self.judge).is_exact() && holdout != Some(false);
        let mut closing = Closing::new(Pairing {
            direction: self.target.direction,
            costs: self.costs(),
            holdout_seconds: with_holdout.then(|| self.gate_seconds()),
            is_exact,
        });
        let mut slot = self.workshop.bench().await;
        self.remove_fresh_copies()?;
        let mut fresh = ROOMS.map(|room| {
            Bench::new(
                session.rig.clone(),
                self.workshop.scope.clone(),
                slot.slot,
                Site::Copy(room.into()),
            )
        });
        let mut layout = None;
        loop {
            let ClosingRun { side, folder, with_holdout } = match closing.next() {
                ClosingStep::Run(run) => run,
                ClosingStep::Done(result) => return self.remove_fresh_copies().map(|()| result),
            };
            let bench = if self.target.in_place { &mut *slot } else { &mut fresh[folder] };
            let commit = if side == Side::Incumbent { before } else { after };
            let run = self.run_proven(bench, commit, closing.place(), activity).await?;
            let holdout = match with_holdout {
                true => {
                    Some(self.run_holdout(bench, commit, &run.place, &mut layout, activity).await?)
                }
                false => None,
            };
            closing.observe(&run.place, run.value, holdout);
        }
    }

    fn remove_fresh_copies(&self) -> Result<()> {
        ROOMS.iter().try_for_each(|room| copy::EvalCopy::discard(&self.session.base, room))
    }
}
