//! Follows edits to the plan's keys while the climb runs. `constraints` and `require` take effect;
//! of any other key, the user is told that it does not.

use std::time::SystemTime;

use super::Climb;
use crate::driver::{Purpose, Session, recall};
use crate::error::Result;
use crate::journal::{Event, Settings};
use crate::metric::require;
use crate::plan::{self, Flags, Key, Stored};

/// The plan file as it was last read.
#[derive(Default)]
pub(super) struct PlanWatch {
    modified: Option<SystemTime>,
    written: Option<Flags>,
}

impl PlanWatch {
    /// The climb under the new keys, if they have changed.
    pub(super) fn follow(&mut self, climb: &Climb) -> Result<Option<Climb>> {
        let session = &climb.session;
        let source = session.plan.source.as_deref().filter(|_| session.purpose == Purpose::Work);
        // A plan that is gone is reported when its prose is wanted.
        let modified = source.and_then(|source| source.metadata().ok()?.modified().ok());
        let is_new = std::mem::replace(&mut self.modified, modified) != modified;
        let Some(source) = source.filter(|_| is_new && modified.is_some()) else { return Ok(None) };

        let Stored { written: first, flags, .. } =
            session.with_state(|state| recall(state, &session.repo))?;
        let refuse = |error| {
            session.warn(format!("The plan's keys stay as they were: {error}"));
            Ok(None)
        };
        let written = match plan::written(source) {
            Ok(written) => written,
            Err(error) => return refuse(error),
        };
        let before = self.written.as_ref().unwrap_or(&first);
        let changed = Key::ALL.iter().copied().filter(|key| before.get(*key) != written.get(*key));
        let (taken, left): (Vec<Key>, Vec<Key>) =
            changed.partition(|key| matches!(key, Key::Constraints | Key::Require));
        let mut amended = None;
        if !taken.is_empty() {
            let flags = flags.unless_edited(&first, &written);
            match plan::load(&session.repo.folder(), Some(source), &flags) {
                Ok(edited) => amended = Some(amend(climb, edited)?),
                Err(error) => return refuse(error),
            }
            session.tell(format!(
                "The plan's {} changed, and the climb follows the edit",
                listed(&taken)
            ));
            amended.iter().for_each(super::name_broken_limit);
        }
        if !left.is_empty() {
            session.warn(format!(
                "The edit to the plan's {} takes effect at the next `upslope run`",
                listed(&left)
            ));
        }
        self.written = Some(written);
        Ok(amended)
    }
}

fn amend(climb: &Climb, edited: plan::Plan) -> Result<Climb> {
    let session: &Session = &climb.session;
    let mut amended = Climb { constraints: edited.work.constraints, ..climb.clone() };
    let limits = edited.target.map(|target| target.require).unwrap_or_default();
    // A slip in a name would reject every change for the rest of the night.
    let is_new = |limit: &&require::Requirement| !climb.target.require.contains(limit);
    let known = require::timed(&climb.facts.values, 0.0, &climb.facts.values);
    match limits.iter().filter(is_new).find(|limit| !require::is_printed(limit, &known)) {
        Some(limit) => session.warn(format!(
            "`require` stays as it was until the next `upslope run`: the baseline printed no `{}`",
            limit.name
        )),
        None => amended.target.require = limits,
    }
    let before = session.with_state(|state| state.settings.clone());
    let mut stored = Stored::of(&before)?;
    stored.plan.work.constraints = session.secrets.mask_for_later(&amended.constraints)?;
    if let Some(target) = &mut stored.plan.target {
        target.require = session.secrets.mask_for_later(&amended.target.require)?;
    }
    let settings = Settings { plan: stored.settings()?.plan, ..before };
    session.record(Event::Amended(Box::new(settings))).map(|()| amended)
}

fn listed(keys: &[Key]) -> String {
    keys.iter().map(|key| format!("`{}`", key.name())).collect::<Vec<_>>().join(" and ")
}
