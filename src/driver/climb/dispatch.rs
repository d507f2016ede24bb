//! The loop around the engine: tells it what happened, and carries out what it asks for.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::task::JoinSet;

use super::actions::{self, Hand};
use super::{Climb, amend, settle};
use crate::driver::{Activity, Session};
use crate::engine::{Action, Cause, Conditions, Effect, End, Engine, Input};
use crate::error::{Error, Result};
use crate::journal::Dropped;
use crate::workspace;

struct Dispatcher<'a> {
    climb: &'a mut Arc<Climb>,
    engine: &'a mut Engine,
    session: Arc<Session>,
    actions: JoinSet<(Hand, Activity, Result<End>)>,
    /// Of the open attempts that have no action under way.
    idle: HashMap<u32, Hand>,
}

pub async fn run(climb: &mut Arc<Climb>, engine: &mut Engine) -> Result<Cause> {
    let session = climb.session.clone();
    let (actions, idle) = Default::default();
    let mut dispatcher = Dispatcher { climb, engine, session, actions, idle };
    let outcome = dispatcher.work().await;
    if let Err(error) = &outcome {
        // Each action ends its own processes, and puts back what it swapped.
        dispatcher.session.fail(error.clone());
        dispatcher.idle.clear();
        while dispatcher.actions.join_next().await.is_some() {}
    }
    outcome
}

impl Dispatcher<'_> {
    async fn work(&mut self) -> Result<Cause> {
        // An action stays on the board until the next has begun, so `paused` is never shown early.
        let mut ended: Option<Activity> = None;
        let mut plan = amend::Watch::default();
        loop {
            if let Some(amended) = plan.follow(self.climb)? {
                self.engine.hear(Input::Amended(&amended.target));
                *self.climb = Arc::new(amended);
            }
            let mut drop = self.session.read_inbox()?;
            while let Some(effect) = self.next(drop.as_ref().map(|(_, drop)| drop.clone())) {
                match effect {
                    Effect::Finish(outcome) => return outcome,
                    Effect::Drop(dropped) => {
                        let (message, _) = drop.take().expect("the engine was given one");
                        self.drop_keep(dropped, message).await?;
                        drop = self.session.read_inbox()?;
                    }
                    effect => self.carry_out(effect).await?,
                }
            }
            ended.take();
            tokio::select! {
                Some(done) = self.actions.join_next() => {
                    let (hand, activity, end) =
                        done.unwrap_or_else(|failed| std::panic::resume_unwind(failed.into_panic()));
                    self.engine.hear(Input::Ended { attempt: hand.attempt, end: end? });
                    if self.session.with_state(|state| state.open.contains_key(&hand.attempt)) {
                        self.idle.insert(hand.attempt, hand);
                    }
                    ended = Some(activity);
                }
                napped = self.session.nap() => napped?,
            }
            if self.session.cancel.is_cancelled() {
                return Err(Error::interrupted());
            }
        }
    }

    fn next(&mut self, drop: Option<(u32, String)>) -> Option<Effect> {
        let (must_end, is_pausing) = (self.session.must_end(), self.session.is_pausing());
        self.session.with_news(|state, news| {
            news.iter().for_each(|event| self.engine.hear(Input::Recorded(event)));
            self.engine.next(state, &Conditions { must_end, is_pausing, drop })
        })
    }

    async fn carry_out(&mut self, effect: Effect) -> Result<()> {
        match effect {
            Effect::Start { attempt, action } => self.start(attempt, action),
            Effect::Record(event) => self.session.record(event)?,
            Effect::Settle(cycle) => {
                let (climb, hand) = (self.climb.clone(), self.hand(cycle.attempt));
                workspace::off_thread(move || settle::settle(&climb, *cycle, &hand)).await?;
            }
            // The first run takes it, since an agent's try may have it now.
            Effect::TakeSlot(_) => {}
            Effect::FreeSlot(attempt) => {
                self.idle.get_mut(&attempt).into_iter().for_each(|hand| hand.slot = None)
            }
            Effect::Tell(line) => self.session.tell(line),
            Effect::CutShort(cause) => self.session.wind_up(cause),
            Effect::Drop(_) | Effect::Finish(_) => unreachable!("`work` takes these"),
        }
        Ok(())
    }

    fn hand(&mut self, attempt: u32) -> Hand {
        self.idle.remove(&attempt).unwrap_or_else(|| Hand::new(attempt))
    }

    fn start(&mut self, attempt: u32, action: Action) {
        let (climb, outlook, mut hand) =
            (self.climb.clone(), self.engine.outlook(), self.hand(attempt));
        let activity = self.session.board.begin(format!("cycle {attempt}"));
        self.actions.spawn(async move {
            let job = actions::Job { climb, outlook, activity: activity.clone(), attempt };
            let end = actions::carry_out(&job, action, &mut hand).await;
            (hand, activity, end)
        });
    }

    async fn drop_keep(&self, dropped: Result<Dropped>, message: PathBuf) -> Result<()> {
        let session = self.session.clone();
        workspace::off_thread(move || {
            match dropped {
                Ok(dropped) => settle::take_out(&session, dropped)?,
                Err(error) => session.warn(format!("Nothing was dropped: {error}")),
            }
            workspace::remove(&message)
        })
        .await
    }
}
