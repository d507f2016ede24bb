//! Carries out the effects of a climb.

use std::collections::HashMap;
use std::sync::Arc;

use super::actions::{self, Acting, AttemptNotes};
use super::{Climb, amend, settle};
use crate::driver::Activity;
use crate::driver::dispatch::Worker;
use crate::engine::{Action, ActionEnd, Climbing, Effect};
use crate::error::Result;
use crate::plan::Target;
use crate::workspace::off_thread;

pub(super) struct Climber {
    pub climb: Arc<Climb>,
    plan: amend::PlanWatch,
    /// Of the open attempts that have no action under way.
    idle: HashMap<u32, AttemptNotes>,
}

impl Climber {
    pub(crate) fn new(climb: Arc<Climb>) -> Climber {
        Climber { climb, plan: amend::PlanWatch::default(), idle: HashMap::new() }
    }

    fn notes(&mut self, attempt: u32) -> AttemptNotes {
        self.idle.remove(&attempt).unwrap_or_else(|| AttemptNotes::new(attempt))
    }
}

impl Worker<Climbing> for Climber {
    type Done = (AttemptNotes, Result<ActionEnd>);

    fn amendment(&mut self) -> Result<Option<Target>> {
        let Some(amended) = self.plan.follow(&self.climb)? else { return Ok(None) };
        self.climb = Arc::new(amended);
        Ok(Some(self.climb.target.clone()))
    }

    fn start(
        &mut self,
        policy: &Climbing,
        attempt: u32,
        action: Action,
        activity: Activity,
    ) -> impl Future<Output = Self::Done> + Send + use<> {
        activity.retitle(format!("cycle {attempt}"));
        let job =
            Acting { climb: self.climb.clone(), outlook: policy.outlook(), activity, attempt };
        let mut notes = self.notes(attempt);
        async move {
            let end = actions::carry_out(&job, action, &mut notes).await;
            (notes, end)
        }
    }

    fn end(&mut self, (notes, end): Self::Done) -> Result<ActionEnd> {
        if self.climb.session.with_state(|state| state.open.contains_key(&notes.attempt)) {
            self.idle.insert(notes.attempt, notes);
        }
        end
    }

    async fn carry_out(&mut self, effect: Effect<Action>) -> Result<()> {
        let climb = self.climb.clone();
        match effect {
            Effect::Settle(cycle) => {
                let notes = self.notes(cycle.attempt);
                off_thread(move || settle::settle(&climb, *cycle, &notes)).await?;
            }
            Effect::Drop(Ok(dropped)) => {
                off_thread(move || settle::take_out(&climb.session, dropped)).await?
            }
            Effect::Drop(Err(error)) => climb.session.warn(format!("Nothing was dropped: {error}")),
            // The first run takes it, since an agent's try may have it now.
            Effect::TakeSlot(_) => {}
            Effect::FreeSlot(attempt) => {
                self.idle.get_mut(&attempt).into_iter().for_each(|notes| notes.slot = None)
            }
            effect => unreachable!("{effect:?} is not left to a climb"),
        }
        Ok(())
    }

    fn let_go(&mut self) {
        self.idle.clear();
    }
}
