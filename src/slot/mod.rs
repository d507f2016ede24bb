//! A slot runs commands on commits, one at a time, in a place where no agent has worked.

mod artifacts;
mod aside;
mod capture;
mod compiling;
mod environment;
mod hindrance;
mod in_copy;
mod job;
mod logs;
mod order;
mod running;
mod survey;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

pub use artifacts::{MOST_ARTIFACT_BYTES, SetAside};
pub use order::{FIRST_TIME_BOX, Order, Ran, Seeding};
pub use survey::Carried;

use crate::plan::Work;
use crate::repo::Id;
use crate::runner::Runner;
use crate::scope::Scope;
use crate::secrets::Secrets;
use crate::workspace::{
    Base, CheckoutWatch, Commands, EvalCopy, InPlace, Outputs, SandboxRules, Scratch, Shared,
};

/// What all slots share.
pub struct Machine {
    pub base: Arc<Base>,
    pub rules: SandboxRules,
    pub work: Work,
    pub runner: Box<dyn Runner>,
    pub secrets: Arc<Secrets>,
    pub cancel: CancellationToken,
    /// The runs of the eval so far, whatever they were for.
    pub evals: AtomicU64,
    /// Says a line to the user.
    pub tell: Box<dyn Fn(String) + Send + Sync>,
}

pub enum Location {
    /// The copy of this name.
    Copy(String),
    /// The checkout itself, where the user may have any of these commits' files.
    Checkout(Vec<Id>),
}

pub struct Slot {
    machine: Arc<Machine>,
    scope: Arc<Scope>,
    pub number: usize,
    location: Location,
    copy: Option<(PathBuf, Shared<EvalCopy>)>,
    in_place: Option<InPlace>,
    last_took: Duration,
    /// Runs are in the loosest sandbox that still protects the user's files.
    is_loosened: bool,
    /// The copy is to lose what candidates have put in its `warm` paths.
    is_to_be_renewed: bool,
    watch: Option<Shared<CheckoutWatch>>,
    /// The eval that ran here last, and so whose products are here.
    built: Option<(Id, String)>,
    scratch: Option<Scratch>,
    /// What the baseline's first run showed, for its later ones.
    learnt: Option<Outputs>,
    pub carried: Carried,
    /// End a run whose metric has been NaN for this long.
    pub nan_patience: Option<Duration>,
}

impl Slot {
    pub fn new(
        machine: Arc<Machine>,
        scope: Arc<Scope>,
        number: usize,
        location: Location,
    ) -> Slot {
        let (copy, in_place, last_took, built, scratch, learnt, carried) = Default::default();
        let is_here = machine.runner.host(number).is_none();
        let watch = machine.rules.watch(&machine.base).filter(|_| is_here).map(Shared::new);
        Slot {
            is_loosened: false,
            nan_patience: None,
            is_to_be_renewed: false,
            watch,
            machine,
            scope,
            number,
            location,
            copy,
            in_place,
            last_took,
            built,
            scratch,
            learnt,
            carried,
        }
    }

    /// The machine that runs its jobs, if that has files of its own.
    pub fn host(&self) -> Option<&str> {
        self.machine.runner.host(self.number)
    }

    pub fn has_built(&self, commit: &Id) -> bool {
        self.built.as_ref().is_some_and(|(built, _)| built == commit)
    }

    pub fn close_copy(&mut self) {
        if self.copy.take().is_some() {
            self.built = None;
        }
    }

    /// Where a new copy would be costly, has this one rid of all that a candidate has left or built,
    /// so that it can stand in for one. False if new copies are to be used.
    pub fn renew(&mut self) -> bool {
        self.is_to_be_renewed = Commands::of(&self.machine.work).are_any();
        if self.is_to_be_renewed {
            self.close_copy();
        }
        self.is_to_be_renewed
    }

    fn copy(&self) -> Option<Shared<EvalCopy>> {
        self.copy.as_ref().map(|(_, copy)| copy.clone())
    }
}
