//! Commands that take a slot's time for an agent's sake, and of which no measurement sees anything.

use std::env;
use std::ffi::OsString;
use std::path::Path;

use tokio_util::sync::CancellationToken;

use super::capture::Capture;
use super::{Location, Machine, Order, Ran, Slot};
use crate::error::{Error, Result};
use crate::process::Stream;
use crate::runner::{InCopy, JobOutcome, Placing, Stage};
use crate::workspace::{Aside, EvalCopy, Scratch};

impl Slot {
    /// An agent's command. It sees no secret, and `lasting` is the one place where its files stay.
    pub async fn run_aside(
        &self,
        aside: &Aside<'_>,
        lasting: &Path,
        order: &Order<'_>,
        cancel: &CancellationToken,
    ) -> Result<Ran> {
        let (machine, beside) = (&self.machine, |name| aside.copy.with_file_name(name));
        let temporary = Scratch::of(aside.copy);
        temporary.empty()?;
        // Another machine has only what is beside the copy.
        let own = [
            if machine.runner.is_local() { temporary.path().into() } else { beside(".temporary") },
            if self.host().is_none() { lasting.into() } else { beside(".lasting") },
        ];
        let job = self.job(aside.copy, order)?.env("UPSLOPE_HOME", beside(".home"));
        let mut job = job.env("TMPDIR", &own[0]).env("UPSLOPE_SCRATCH", &own[1]);
        let shell = std::mem::replace(&mut job.program, "sh".into());
        job.args.splice(..0, ["-c".into(), include_str!("home.sh").into(), "sh".into(), shell]);
        let is_secret = |value: &str| machine.secrets.mask(value) != value;
        let secrets = env::vars_os().filter(|(_, value)| is_secret(&value.to_string_lossy()));
        job.env
            .splice(..0, secrets.filter(|(name, _)| name != "PATH").map(|(name, _)| (name, None)));
        job.confinement = machine.rules.for_run(aside, &own);

        let is_setup = machine.work.setup.as_deref() == Some(order.command);
        let stage = if is_setup { Stage::Setup } else { Stage::Aside };
        let copy = Some(InCopy { root: aside.copy, scope: &self.scope, stage });
        let placing = Placing { slot: self.number, beside: None, progress: order.progress, copy };
        let mut capture = Capture::new(order, &machine.secrets)?;
        let sink = &mut |_: Stream, bytes: &[u8]| capture.take(bytes);
        match machine.runner.run(job, placing, cancel, sink).await? {
            JobOutcome::Finished { finished, place } => Ok(capture.finish(finished, place)),
            JobOutcome::Lost(why) => Err(Error::failed(format!("the job was lost: {why}"))),
            JobOutcome::Spoilt(what) => Err(Error::failed(format!("{what} has gone"))),
        }
    }

    /// Runs a command that may leave anything behind, so that no gate takes that for the eval's
    /// products. `after_eval`: it may use those of the eval that has just run.
    pub async fn run_last(&mut self, order: &Order<'_>, after_eval: bool) -> Result<Ran> {
        self.built.take_if(|_| !after_eval);
        let ran = self.run(order).await;
        self.built = None;
        ran
    }

    /// Whether a build in another copy would take the place of this slot's.
    pub async fn builds_outside(&self) -> bool {
        match self.copy() {
            Some(copy) => copy.with(EvalCopy::builds_outside).await,
            None => matches!(self.location, Location::Checkout(_)),
        }
    }

    /// The name of its copy, if `setup` runs there and on this machine.
    pub fn local_copy(&self) -> Option<String> {
        match &self.location {
            Location::Copy(name) if self.host().is_none() => Some(name.clone()),
            _ => None,
        }
    }
}

impl Machine {
    /// What an agent's own shell in `copy` needs if the eval is to work there.
    pub fn environment_for_agent(
        &self,
        copy: &Path,
        lasting: &Path,
    ) -> Vec<(OsString, Option<OsString>)> {
        let mut changes = super::environment::for_copy(&self.base.repo.root, copy);
        // The agent's own program may be installed in the checkout alone.
        for (name, value) in &mut changes {
            let own =
                env::var_os(&*name).filter(|own| name == "PATH" && Some(own) != value.as_ref());
            if let Some((value, own)) = value.as_mut().zip(own) {
                value.extend([":".into(), own]);
            }
        }
        let seed = fastrand::u32(1..1 << 31).to_string();
        let fixed =
            [("UPSLOPE_SEED", &*seed), ("UPSLOPE_SLOT", "0"), ("UPSLOPE_NAME", &self.work.name)];
        changes.extend(fixed.map(|(name, value)| (name.into(), Some(value.into()))));
        changes.push(("UPSLOPE_SCRATCH".into(), Some(lasting.into())));
        changes.extend(super::environment::for_any_copy(copy));
        changes
    }
}
