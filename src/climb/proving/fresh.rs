//! Compares two versions on new runs in new copies. The climb's own figures chose the keeps, so
//! they flatter them.

use crate::climb::Climb;
use crate::copy;
use crate::error::Result;
use crate::eval::{Bench, Site};
use crate::journal::{Cycle, Event};
use crate::judge::{Comparison, compare};
use crate::repo::Id;
use crate::session::{Activity, held};

/// With more pairs than this, runs are cheap enough to spend one on warming each copy.
const THRIFTY_PAIRS: u32 = 3;
/// In a few pairs one slow run hides a large gain, so short runs get one second look.
const PAIRS_WHEN_IN_DOUBT: u32 = 10;
const SHORT_RUN: f64 = 10.0;
const ROOMS: [&str; 2] = ["fresh-0", "fresh-1"];

/// What one keep adds.
pub struct Contribution {
    pub keep: Cycle,
    pub comparison: Comparison,
    /// False when later keeps build on it, so it was compared with its own parent instead.
    pub is_against_best: bool,
}

impl Climb {
    pub(in crate::climb) async fn confirm_if_noisy(&self) -> Result<()> {
        let is_due = self
            .session
            .with_state(|state| state.keeps().next().is_some() && state.confirmation().is_none());
        if is_due && !held(&self.judge).is_exact() {
            self.confirm().await?;
        }
        Ok(())
    }

    /// The start against the best. The result goes into the journal and the log.
    pub async fn confirm(&self) -> Result<Comparison> {
        let activity = self.session.board.begin("measuring the start and the best afresh");
        let start = self.session.with_state(|state| state.baseline().map(|row| row.commit.clone()));
        let best = self.incumbent().commit;
        let comparison =
            self.compare_afresh(&start.expect("a climb has a baseline"), &best, &activity).await?;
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
                let comparison = self.compare_afresh(&without, &best, &activity).await?;
                return Ok(Contribution { keep, comparison, is_against_best: true });
            }
        }
        let comparison = self.compare_afresh(&keep.against, &keep.commit, &activity).await?;
        Ok(Contribution { keep, comparison, is_against_best: false })
    }

    async fn compare_afresh(
        &self,
        before: &Id,
        after: &Id,
        activity: &Activity,
    ) -> Result<Comparison> {
        let (session, costs) = (&self.session, self.costs());
        let mut wanted = held(&self.judge).closing_pairs(&costs).max(2);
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
        let warm_ups = u32::from(wanted > THRIFTY_PAIRS);
        let mut pairs = Vec::new();
        let mut place: Option<String> = None;
        while (pairs.len() as u32) < warm_ups + wanted {
            let mut values = [0.0; 2];
            let mut places = Vec::new();
            // Each goes first in turn, so that drift favours neither.
            for side in if pairs.len() % 2 == 0 { [0, 1] } else { [1, 0] } {
                let bench = if self.target.in_place { &mut *slot } else { &mut fresh[side] };
                let sample = self
                    .run_proven(bench, [before, after][side], place.as_deref(), activity)
                    .await?;
                values[side] = sample.value;
                places.push(place.insert(sample.place).clone());
            }
            // A pair that a lost node split in two compares the nodes.
            pairs.extend((places[0] == places[1]).then_some((values[0], values[1])));
            if pairs.len() as u32 == warm_ups + wanted && costs.run < SHORT_RUN {
                let gain = compare(self.target.direction, &pairs[warm_ups as usize..]).gain;
                if gain.low < 0.0 && 0.0 < gain.high {
                    wanted = wanted.max(PAIRS_WHEN_IN_DOUBT);
                }
            }
        }
        self.remove_fresh_copies()?;
        Ok(compare(self.target.direction, &pairs[warm_ups as usize..]))
    }

    fn remove_fresh_copies(&self) -> Result<()> {
        ROOMS.iter().try_for_each(|room| copy::EvalCopy::discard(&self.session.base, room))
    }
}
