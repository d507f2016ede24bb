//! The places where work is done under one scope: a desk for each agent, a bench for each slot.

use std::path::PathBuf;
use std::sync::Arc;

use super::Session;
use super::pool::{Lease, Pool};
use crate::copy::{AgentCopy, Edit, Shared};
use crate::error::Result;
use crate::eval::{Bench, Site};
use crate::repo::Id;
use crate::scope::Scope;

pub struct Workshop {
    pub session: Arc<Session>,
    pub scope: Arc<Scope>,
    benches: Pool<Bench>,
    /// Each copy is made when it is first needed.
    desks: Pool<(String, Option<Desk>)>,
}

/// An agent's copy.
#[derive(Clone)]
pub struct Desk {
    pub root: PathBuf,
    pub(super) hides_history: bool,
    copy: Shared<AgentCopy>,
}

/// A desk that nobody else gets until this is dropped.
pub struct Seat {
    desk: Desk,
    _lease: Lease<(String, Option<Desk>)>,
}

impl Workshop {
    pub fn new(session: Arc<Session>, scope: Scope, in_place: bool, agents: usize) -> Workshop {
        let scope = Arc::new(scope);
        let versions: Vec<Id> = session.with_state(|state| {
            let keeps = state.baseline().into_iter().chain(state.keeps()).map(|keep| &keep.commit);
            [&state.start.commit].into_iter().chain(keeps).cloned().collect()
        });
        let bench = |slot| {
            let site = match in_place {
                true => Site::Checkout(versions.clone()),
                false => Site::Copy(format!("slot-{slot}")),
            };
            Bench::new(session.rig.clone(), scope.clone(), slot, site)
        };
        let benches = Pool::new((0..session.plan.work.slots.len()).map(bench));
        let desks = Pool::new((0..agents).map(|number| (format!("agent-{number}"), None)));
        Workshop { session, scope, benches, desks }
    }

    pub async fn bench(&self) -> Lease<Bench> {
        self.benches.take().await
    }

    pub async fn seat(&self) -> Result<Seat> {
        let mut lease = self.desks.take().await;
        let desk = match lease.1.clone() {
            Some(desk) => desk,
            None => {
                let (base, scope) = (self.session.base.clone(), self.scope.clone());
                let (name, secrets) = (lease.0.clone(), self.session.secrets.clone());
                let copy =
                    Shared::make(move || AgentCopy::open(base, &name, scope, secrets)).await?;
                let facts = copy.with(|copy| (copy.root().to_owned(), copy.hides_history())).await;
                lease.1.insert(Desk { root: facts.0, hides_history: facts.1, copy }).clone()
            }
        };
        Ok(Seat { desk, _lease: lease })
    }
}

impl std::ops::Deref for Seat {
    type Target = Desk;

    fn deref(&self) -> &Desk {
        &self.desk
    }
}

impl Desk {
    pub(super) async fn reset(&self, head: &Id, files: &Id) -> Result<()> {
        let (head, files) = (head.clone(), files.clone());
        self.copy.with(move |copy| copy.reset(&head, &files)).await
    }

    /// What the agent changed from the request's `files`, once its call is over.
    pub async fn collect(&self) -> Result<Edit> {
        self.copy.with(AgentCopy::collect).await
    }

    /// The same while it is still at work.
    pub async fn peek(&self) -> Result<Edit> {
        self.copy.with(AgentCopy::peek).await
    }
}
