//! Which cycle a version belongs to, for an eval that reports to a tracker.

use super::{Session, held};
use crate::journal::Source;
use crate::repo::Id;

impl Session {
    /// Cycles are numbered as they end, so an open attempt's is a forecast: that attempts end in
    /// the order in which they were first measured.
    pub(super) fn cycle_of(&self, commit: &Id) -> u32 {
        self.with_state(|state| {
            let next = state.rows.len() as u32;
            let Some(open) = state.open.values().find(|open| open.commit == *commit) else {
                let made = state.rows.iter().find(|row| row.cycle.commit == *commit);
                let best = (state.tip == *commit).then(|| state.parent().cycle);
                return made.map(|row| row.cycle.number).or(best).unwrap_or(next);
            };
            if let Source::Carried(cycle) = open.source {
                return cycle;
            }
            let mut measured = held(&self.measured);
            measured.retain(|attempt| state.open.contains_key(attempt));
            if !measured.contains(&open.attempt) {
                measured.push(open.attempt);
            }
            next + measured.iter().take_while(|attempt| **attempt != open.attempt).count() as u32
        })
    }
}
