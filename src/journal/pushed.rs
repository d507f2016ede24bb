//! A climb as `push` sends it to the remote, where a clone on another machine can take it up.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Change, Cycle, FORMAT, Reason, Row, Sample, SideStep, Spend, State, Status};
use crate::repo::Id;

/// Anyone who can read the remote can read this. It holds no prompt, no direction, no setting and
/// nothing that a command printed but the metric.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pushed {
    pub format: u32,
    pub start: Id,
    pub tip: Id,
    /// As in `Facts`.
    pub measure: BTreeMap<String, String>,
    pub so_far: Earlier,
    pub rows: Vec<Row>,
    pub notes: Vec<String>,
}

/// What other clones had done of a climb when this one took it up.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Earlier {
    /// The `Start::id` of each, oldest first.
    pub ids: Vec<String>,
    pub cycles: u32,
    pub seconds: f64,
    pub spend: Spend,
}

/// The pushed rows join the baseline that was measured here.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TakenUp {
    pub rows: Vec<Row>,
    pub notes: Vec<String>,
    /// A run of the best version on this machine.
    pub best: Sample,
}

impl State {
    /// None for a build, whose tasks and answers stay on its machine.
    pub fn to_push(&self) -> Option<Pushed> {
        let facts = self.facts.as_ref().filter(|_| self.build.is_none() && !self.is_void())?;
        let public = |row: &Row| Row { cycle: public(&row.cycle), ..*row };
        Some(Pushed {
            format: FORMAT,
            start: self.start.commit.clone(),
            tip: self.tip.clone(),
            measure: facts.measure.clone(),
            so_far: Earlier {
                ids: self.ids(),
                cycles: self.cycles(),
                seconds: self.elapsed,
                spend: self.spend,
            },
            rows: self.rows.iter().map(public).collect(),
            notes: self.notes.iter().cloned().collect(),
        })
    }

    /// The ids under which this climb has made commits, here and in earlier clones.
    pub fn ids(&self) -> Vec<String> {
        let earlier = self.start.earlier.iter().flat_map(|earlier| &earlier.ids);
        earlier.chain([&self.start.id]).cloned().collect()
    }

    /// A kept version's value on this machine; its row may have been measured on another.
    pub fn value_here(&self, cycle: &Cycle) -> Option<f64> {
        self.measured_again.get(&cycle.commit).copied().or(cycle.metric)
    }

    pub(super) fn take_up(&mut self, TakenUp { rows, notes, best }: TakenUp) {
        let own = std::mem::replace(&mut self.rows, rows).remove(0).cycle;
        self.best = self.rows.iter().rposition(|row| row.cycle.status.is_kept()).unwrap_or(0);
        self.tip = self.rows[self.best].cycle.commit.clone();
        (self.rows[0].cycle.values, self.rows[0].cycle.printed) = (own.values, own.printed);
        let here =
            |case: &Change| Some(Change { after: *best.cases.get(&case.name)?, ..case.clone() });
        let cases = own.cases.iter().filter_map(here).collect();
        (self.rows[0].cycle.cases, self.rows[0].cycle.curve) = (own.cases, own.curve);
        let row = &mut self.rows[self.best].cycle;
        (row.values, row.cases, row.curve) = (best.values, cases, best.curve);
        let values = [(self.tip.clone(), best.value), (own.commit, own.metric)];
        self.measured_again.extend(values.into_iter().filter_map(|(at, value)| Some((at, value?))));
        (self.notes, self.cycles_at_last_change) = (notes.into(), self.cycles());
        self.awaits_rows = false;
    }
}

/// Every field is named, so that a new one is not published unseen.
fn public(cycle: &Cycle) -> Cycle {
    Cycle {
        number: cycle.number,
        attempt: cycle.attempt,
        status: cycle.status,
        parent: cycle.parent.clone(),
        side: cycle.side.clone().map(|step| SideStep { direction: String::new(), ..step }),
        commit: cycle.commit.clone(),
        tree: cycle.tree.clone(),
        agent: cycle.agent.clone(),
        description: cycle.description.clone(),
        reason: public_reason(&cycle.reason, cycle.status),
        seconds: cycle.seconds,
        metric: cycle.metric,
        gain: cycle.gain,
        noise: cycle.noise,
        runs: cycle.runs,
        printed: String::new(),
        values: BTreeMap::new(),
        cases: Vec::new(),
        curve: Vec::new(),
        holdout: None,
        knobs: cycle.knobs.clone(),
    }
}

/// The detail after a reason's fixed phrase may quote what a command printed.
fn public_reason(reason: &Reason, status: Status) -> Reason {
    match reason {
        Reason::Baseline | Reason::Judged(_) => reason.clone(),
        Reason::Dropped(_) => Reason::Dropped(String::new()),
        _ => {
            let words = reason.to_string().split(':').next().unwrap_or_default().to_owned();
            Reason::Worded { status, words }
        }
    }
}
