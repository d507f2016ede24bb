//! The loop around the engine: tells it what happened, and carries out what it asks for.

use std::sync::Arc;

use tokio::task::JoinSet;

use super::{Activity, Session};
use crate::engine::{Cause, Conditions, Effect, Engine, Input, Policy};
use crate::error::{Error, Result};

/// Carries out what is particular to one policy.
pub(super) trait Worker<P: Policy> {
    /// What an action hands back.
    type Done: Send + 'static;

    /// What the user has edited since the last call.
    fn amendment(&mut self) -> Result<Option<P::Amendment>>;

    fn start(
        &mut self,
        policy: &P,
        attempt: u32,
        action: P::Action,
        activity: Activity,
    ) -> impl Future<Output = Self::Done> + Send + use<Self, P>;

    fn end(&mut self, done: Self::Done) -> Result<P::End>;

    /// An effect that is over before the next.
    async fn carry_out(&mut self, effect: Effect<P::Action>) -> Result<()>;

    /// Gives back what an action may be waiting for.
    fn let_go(&mut self) {}
}

pub(super) async fn run<P: Policy + 'static, W: Worker<P> + 'static>(
    session: &Arc<Session>,
    worker: &mut W,
    engine: &mut Engine<P>,
) -> Result<Cause> {
    let mut actions = JoinSet::new();
    let outcome = work(session, worker, engine, &mut actions).await;
    if let Err(error) = &outcome {
        // Each action ends its own processes, and puts back what it swapped.
        session.fail(error.clone());
        worker.let_go();
        while actions.join_next().await.is_some() {}
    }
    outcome
}

async fn work<P: Policy + 'static, W: Worker<P> + 'static>(
    session: &Arc<Session>,
    worker: &mut W,
    engine: &mut Engine<P>,
    actions: &mut JoinSet<(u32, Activity, W::Done)>,
) -> Result<Cause> {
    // An action stays on the board until the next has begun, so `paused` is never shown early.
    let mut ended: Option<Activity> = None;
    loop {
        if let Some(amendment) = worker.amendment()? {
            engine.hear(Input::Amended(amendment));
        }
        let mut drop = session.read_inbox()?;
        while let Some(effect) = next(session, engine, drop.as_ref().map(|(_, drop)| drop.clone()))
        {
            match effect {
                Effect::Start { attempt, action } => {
                    let activity = session.board.begin("");
                    let work = worker.start(engine.policy(), attempt, action, activity.clone());
                    actions.spawn(async move { (attempt, activity, work.await) });
                }
                Effect::Record(event) => session.record(event)?,
                Effect::Tell(line) => session.tell(line),
                Effect::Warn(line) => session.warn(line),
                Effect::CutShort(cause) => session.wind_up(cause),
                Effect::Finish(outcome) => return outcome,
                Effect::Drop(_) => {
                    worker.carry_out(effect).await?;
                    crate::files::remove(&drop.expect("the engine was given one").0)?;
                    drop = session.read_inbox()?;
                }
                Effect::Climb { .. } => {
                    ended = None;
                    worker.carry_out(effect).await?
                }
                effect => worker.carry_out(effect).await?,
            }
        }
        ended.take();
        tokio::select! {
            Some(done) = actions.join_next() => {
                let (attempt, activity, done) =
                    done.unwrap_or_else(|failed| std::panic::resume_unwind(failed.into_panic()));
                engine.hear(Input::Ended { attempt, end: worker.end(done)? });
                ended = Some(activity);
            }
            napped = session.nap() => napped?,
        }
        if session.cancel.is_cancelled() {
            return Err(Error::interrupted());
        }
    }
}

fn next<P: Policy>(
    session: &Session,
    engine: &mut Engine<P>,
    drop: Option<(u32, String)>,
) -> Option<Effect<P::Action>> {
    let (must_end, is_pausing) = (session.must_end(), session.is_pausing());
    session.with_news(|state, news| {
        news.iter().for_each(|event| engine.hear(Input::Recorded(event)));
        engine.next(state, &Conditions { must_end, is_pausing, drop })
    })
}
