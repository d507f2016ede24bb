//! A plan's way into the journal, and back.

use serde::{Deserialize, Serialize};

use super::{Flags, Plan, Target};
use crate::error::{Doing, Result};
use crate::journal::{Aim, Settings};

#[derive(Serialize, Deserialize)]
pub struct Stored {
    /// With every default filled in, and without its prose.
    pub plan: Plan,
    /// The keys as the plan file had them, and the flags laid over them.
    pub written: Flags,
    pub flags: Flags,
}

impl Stored {
    /// Its secrets are still masked.
    pub fn of(settings: &Settings) -> Result<Stored> {
        Stored::deserialize(&settings.plan).doing("read the plan in the journal")
    }

    /// With nothing yet about this process: its plan file, its agents and its sandbox.
    pub fn settings(&self) -> Result<Settings> {
        let Plan { target, work, .. } = self.plan.clone();
        let aim = |Target { metric, direction, cycles, .. }| Aim { metric, direction, cycles };
        Ok(Settings {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            name: work.name,
            log: work.log,
            aim: target.map(aim),
            budget: work.budget,
            plan: serde_json::to_value(self).doing("store the plan")?,
            plan_digest: None,
            agents: Default::default(),
            sandboxed: false,
            machine: None,
        })
    }
}
