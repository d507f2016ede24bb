//! The places where work is done under one scope: a copy for each agent, and the slots.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::Mutex;

use super::Session;
use super::control::ticker::TICK;
use super::pool::{Lease, Pool};
use crate::error::Result;
use crate::repo::Id;
use crate::scope::Scope;
use crate::slot::{Location, Slot};
use crate::workspace::{AgentCopy, Edit, Shared};

pub struct Copies {
    pub session: Arc<Session>,
    pub scope: Arc<Scope>,
    slots: Pool<Slot>,
    /// Each copy is made when it is first needed.
    for_agents: Pool<(String, Option<CopyHandle>)>,
}

/// An agent's copy.
#[derive(Clone)]
pub struct CopyHandle {
    pub root: PathBuf,
    pub(super) hides_history: bool,
    copy: Shared<AgentCopy>,
    /// Where the `run` tool works for this copy's agent, by name.
    scratch: Arc<Mutex<HashMap<String, CopyHandle>>>,
}

/// A handle that nobody else gets until this is dropped.
pub struct LeasedCopy {
    handle: CopyHandle,
    _lease: Lease<(String, Option<CopyHandle>)>,
}

impl Copies {
    pub fn new(session: Arc<Session>, scope: Scope, in_place: bool, agents: usize) -> Copies {
        let scope = Arc::new(scope);
        let versions: Vec<Id> = session.with_state(|state| {
            let keeps = state.baseline().into_iter().chain(state.keeps()).map(|keep| &keep.commit);
            [&state.start.commit].into_iter().chain(keeps).cloned().collect()
        });
        let slot = |slot| {
            let location = match in_place {
                true => Location::Checkout(versions.clone()),
                false => Location::Copy(format!("slot-{slot}")),
            };
            Slot::new(session.machine.clone(), scope.clone(), slot, location)
        };
        let slots = Pool::new((0..session.plan.work.slots.len()).map(slot));
        let for_agents = Pool::new((0..agents).map(|number| (format!("agent-{number}"), None)));
        Copies { session, scope, slots, for_agents }
    }

    pub async fn slot(&self) -> Lease<Slot> {
        self.slots.take_preferring(|slot| self.is_within_reach(slot)).await
    }

    /// Another slot, once the run on this one waits for a lost host and one is free. The run can
    /// then be dropped.
    pub async fn slot_instead_of(&self, number: usize) -> Lease<Slot> {
        loop {
            if let Some(cause) = self.session.outage(number)
                && let Some(other) = self.slots.try_take(|slot| self.is_within_reach(slot))
            {
                let host = other.host().unwrap_or_default();
                self.session.tell(format!("Moving a run to {host}, since {cause}"));
                return other;
            }
            tokio::time::sleep(TICK).await;
        }
    }

    fn is_within_reach(&self, slot: &Slot) -> bool {
        self.session.machine.runner.trouble(slot.number).is_none()
    }

    /// Frees the memory of the idle copies. Each is opened again if it is needed.
    pub fn close_idle(&self) {
        self.slots.each_free(Slot::close_copy);
        self.for_agents.each_free(|(_, handle)| *handle = None);
    }

    pub async fn for_agent(&self) -> Result<LeasedCopy> {
        let mut lease = self.for_agents.take().await;
        let handle = match lease.1.clone() {
            Some(handle) => handle,
            None => {
                let handle = self.open(lease.0.clone(), Vec::new()).await?;
                lease.1.insert(handle).clone()
            }
        };
        Ok(LeasedCopy { handle, _lease: lease })
    }

    /// The copy in which the commands of the agent in `copy` run. It lacks the files in `unseen`.
    /// There is one for each host, since what is made on one is of no use on another.
    pub async fn scratch_copy(
        &self,
        copy: &CopyHandle,
        unseen: Vec<PathBuf>,
        host: Option<&str>,
    ) -> Result<CopyHandle> {
        let room = copy.root.parent().and_then(|room| room.file_name()).unwrap_or_default();
        let host = host.map(|host| format!("-{:.8}", crate::text::digest(host.as_bytes())));
        let name = format!("{}-scratch{}", room.display(), host.unwrap_or_default());
        let mut all = copy.scratch.lock().await;
        if !all.contains_key(&name) {
            all.insert(name.clone(), self.open(name.clone(), unseen).await?);
        }
        Ok(all[&name].clone())
    }

    /// Removes one of `copy`'s scratch copies, so that it is made anew.
    pub async fn discard_scratch(&self, copy: &CopyHandle, scratch: &CopyHandle) -> Result<()> {
        copy.scratch.lock().await.retain(|_, other| other.root != scratch.root);
        crate::files::remove(scratch.root.parent().expect("a copy is in a room"))
    }

    async fn open(&self, name: String, unseen: Vec<PathBuf>) -> Result<CopyHandle> {
        let (base, secrets) = (self.session.base.clone(), self.session.secrets.clone());
        let scope = self.scope.clone();
        let copy =
            Shared::make(move || AgentCopy::open(base, &name, scope, unseen, secrets)).await?;
        let (root, hides_history) =
            copy.with(|copy| (copy.root().to_owned(), copy.hides_history())).await;
        Ok(CopyHandle { root, hides_history, copy, scratch: Arc::default() })
    }
}

impl std::ops::Deref for LeasedCopy {
    type Target = CopyHandle;

    fn deref(&self) -> &CopyHandle {
        &self.handle
    }
}

impl CopyHandle {
    pub(super) async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut AgentCopy) -> T + Send + 'static,
    ) -> T {
        self.copy.with(work).await
    }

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
