//! Where a climb stands: a fold over its journal.

use std::collections::{BTreeMap, HashMap, VecDeque};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::build::{Progress, Step};
use super::event::*;
use super::{Command, Comparison, Cycle, Parent, Proposal, Settings, Status, Usage, Whose};
use crate::repo::Id;

/// Older notes and directions give way to newer ones.
const MOST_REMEMBERED: usize = 12;

#[derive(Debug, Clone, PartialEq)]
pub struct State {
    pub start: Start,
    /// The latest; `start` has the first.
    pub settings: Settings,
    /// Where the branch belongs.
    pub tip: Id,
    /// None for a plain climb.
    pub build: Option<Progress>,
    pub facts: Option<Facts>,
    pub gates: Option<GatesChecked>,
    /// The baseline, then each cycle.
    pub rows: Vec<Row>,
    pub(super) best: usize,
    /// It goes on from a pushed climb, whose rows it does not have yet.
    pub(super) awaits_rows: bool,
    /// What the start and the best of a pushed climb gave on this machine.
    pub(super) measured_again: HashMap<Id, f64>,
    /// Rows as they were before a keep was dropped.
    pub superseded: Vec<Row>,
    /// The attempts with no row yet, by number.
    pub open: BTreeMap<u32, Proposal>,
    /// The cycles that were done when the plan was last read.
    pub cycles_at_last_change: u32,
    /// Where the branch was before the last line moved it. A kill may have left it there.
    pub tip_before: Option<Id>,
    pub confirmed: Option<(Id, Comparison)>,
    /// Belongs to `confirmed`.
    pub afresh: Afresh,
    pub calls: u64,
    pub spend: Spend,
    unbilled: Spend,
    /// For each open attempt, the seconds of its latest version's slowest run.
    slowest_runs: BTreeMap<u32, f64>,
    pub elapsed: f64,
    pub(super) runs: u64,
    pub notes: VecDeque<String>,
    pub steers: VecDeque<String>,
    /// With the number of cycles done when they were written.
    pub ideas: Option<(u32, String)>,
    pub question: Option<String>,
    /// A question and its answer that no agent has been given yet.
    pub answered: Option<(String, String)>,
    pub ended: Option<(Ending, String)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub at: Timestamp,
    pub cycle: Cycle,
    /// Since the row before.
    pub spend: Spend,
    /// The seconds of its slowest run of the eval, if the journal has any.
    pub slowest_run: Option<f64>,
}

/// What is known to have been spent, and whether that is all.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    pub known_tokens: u64,
    pub known_dollars: f64,
    lacks_tokens: bool,
    lacks_dollars: bool,
}

impl Spend {
    fn add(&mut self, usage: Usage) {
        self.known_tokens += usage.tokens.unwrap_or(0);
        self.known_dollars += usage.dollars.unwrap_or(0.0);
        self.lacks_tokens |= usage.tokens.is_none();
        self.lacks_dollars |= usage.dollars.is_none();
    }

    /// With a call whose usage nobody saw.
    #[must_use]
    pub fn and_unknown(mut self) -> Spend {
        self.add(Usage::default());
        self
    }

    pub fn tokens(&self) -> Option<u64> {
        (!self.lacks_tokens).then_some(self.known_tokens)
    }

    pub fn dollars(&self) -> Option<f64> {
        (!self.lacks_dollars).then_some(self.known_dollars)
    }
}

impl std::fmt::Display for Spend {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.known_tokens, self.lacks_tokens) {
            (0, true) => write!(f, "tokens unknown")?,
            (tokens, true) => write!(f, "at least {tokens} tokens")?,
            (tokens, false) => write!(f, "{tokens} tokens")?,
        }
        match (self.known_dollars, self.lacks_dollars) {
            (0.0, true) => write!(f, ", cost unknown"),
            (dollars, true) => write!(f, ", at least ${dollars:.2}"),
            (dollars, false) => write!(f, ", ${dollars:.2}"),
        }
    }
}

impl State {
    pub fn new(start: Start) -> State {
        let earlier = start.earlier.clone().unwrap_or_default();
        State {
            awaits_rows: start.earlier.is_some(),
            measured_again: HashMap::new(),
            settings: start.settings.clone(),
            tip: start.commit.clone(),
            start,
            build: None,
            facts: None,
            gates: None,
            rows: Vec::new(),
            best: 0,
            superseded: Vec::new(),
            open: BTreeMap::new(),
            cycles_at_last_change: 0,
            tip_before: None,
            confirmed: None,
            afresh: Afresh::default(),
            calls: 0,
            spend: earlier.spend,
            unbilled: Spend::default(),
            slowest_runs: BTreeMap::new(),
            elapsed: earlier.seconds,
            runs: 0,
            notes: VecDeque::new(),
            steers: VecDeque::new(),
            ideas: None,
            question: None,
            answered: None,
            ended: None,
        }
    }

    pub fn fold(&mut self, Record { at, elapsed, runs, event }: Record) {
        let (tip, is_halt) =
            (self.tip.clone(), matches!(event, Event::Ended { ending: Ending::Halted, .. }));
        (self.elapsed, self.runs) = (elapsed, runs);
        self.take(at, event);
        if !is_halt {
            self.tip_before = (tip != self.tip).then_some(tip);
        }
    }

    fn take(&mut self, at: Timestamp, event: Event) {
        match event {
            Event::Started(start) => *self = State::new(*start),
            Event::Resumed(settings) | Event::Amended(settings) => {
                (self.settings, self.ended) = (*settings, None);
                self.cycles_at_last_change = self.cycles();
            }
            Event::Baseline { facts, cycle, .. } => {
                self.facts = Some(*facts);
                self.add_row(at, *cycle);
            }
            Event::TakenUp(pushed) => self.take_up(*pushed),
            Event::GatesChecked(gates) => self.gates = Some(gates),
            Event::Proposed(proposal) => {
                self.slowest_runs.remove(&proposal.attempt);
                self.open.insert(proposal.attempt, *proposal);
            }
            Event::Sampled { attempt, sample }
                if (sample.command, sample.of) == (Command::Eval, Whose::Candidate) =>
            {
                let slowest = self.slowest_runs.entry(attempt).or_default();
                *slowest = slowest.max(sample.seconds);
            }
            Event::Dropped(dropped) => self.take_out(*dropped),
            // Only the engine needs these.
            Event::Sampled { .. }
            | Event::Judged { .. }
            | Event::Passed { .. }
            | Event::Reviewed { .. }
            | Event::Overtaken { .. }
            | Event::Returned { .. }
            | Event::Unmended { .. }
            | Event::Uncombined { .. } => {}
            Event::Called(call) => {
                self.calls = self.calls.max(call.number);
                self.spend.add(call.usage);
                self.unbilled.add(call.usage);
                self.answered.take_if(|_| call.delivered_answer);
            }
            Event::Cycle(cycle) => self.add_row(at, *cycle),
            Event::Confirmed { best, comparison, afresh } => {
                self.afresh = *afresh;
                // The tip stands for the best row, even if a build has committed on top of it.
                let row = self.best().filter(|_| best == self.tip).map(|row| row.commit.clone());
                self.confirmed = Some((row.unwrap_or(best), comparison));
            }
            Event::Build(step) => self.take_step(at, *step),
            Event::Note { text } => remember(&mut self.notes, text),
            Event::Ideas { text } => self.ideas = Some((self.cycles(), text)),
            Event::Steer { text } => remember(&mut self.steers, text),
            Event::Question { text } => self.question = Some(text),
            Event::Answer { text } => {
                let question = self.question.take();
                if let Some(build) = self.build.as_mut().filter(|build| build.asked.is_some()) {
                    build.answer = build.asked.take().map(|topic| (topic, text));
                } else if let Some(question) = question {
                    // Later conversations should not have to ask again.
                    remember(&mut self.steers, format!("Asked \"{question}\", answered: {text}"));
                    self.answered = Some((question, text));
                }
            }
            Event::Ended { ending, reason } => self.ended = Some((ending, reason)),
        }
    }

    fn take_step(&mut self, at: Timestamp, step: Step) {
        let build = self.build.get_or_insert_default();
        match &step {
            Step::Asked { question, .. } => self.question = Some(question.clone()),
            Step::Begun { .. } | Step::Heard if build.asked.is_some() => self.question = None,
            Step::ClimbVoided => {
                (self.facts, self.gates, self.confirmed, self.ideas) = (None, None, None, None);
                (self.rows, self.best, self.superseded, self.open) = Default::default();
                self.cycles_at_last_change = 0;
            }
            _ => {}
        }
        if let Some(tip) = build.fold(at, step) {
            self.tip = tip;
        }
    }

    fn add_row(&mut self, at: Timestamp, cycle: Cycle) {
        self.open.remove(&cycle.attempt);
        let slowest_run = self.slowest_runs.remove(&cycle.attempt);
        if cycle.status.is_kept() {
            (self.best, self.tip) = (cycle.number as usize, cycle.commit.clone());
        }
        match self.rows.get(cycle.number as usize) {
            Some(_) => self.revise(cycle),
            None => self.rows.push(Row {
                at,
                cycle,
                spend: std::mem::take(&mut self.unbilled),
                slowest_run,
            }),
        }
    }

    pub(super) fn revise(&mut self, cycle: Cycle) {
        let row = &mut self.rows[cycle.number as usize];
        self.superseded.push(row.clone());
        row.cycle = cycle;
    }

    /// What the next attempt is built on. A build may have committed on top of the best.
    pub fn parent(&self) -> Parent {
        Parent { cycle: self.best as u32, commit: self.tip.clone() }
    }

    /// The baseline's commit, or the one that the baseline will be measured on.
    pub fn climbed_from(&self) -> &Id {
        self.baseline().map_or(&self.tip, |row| &row.commit)
    }

    pub fn name(&self) -> &str {
        &self.settings.name
    }

    pub fn branch(&self) -> String {
        format!("upslope/{}", self.name())
    }

    /// A start that failed leaves nothing worth going on with.
    pub fn is_void(&self) -> bool {
        self.awaits_rows || (self.rows.is_empty() && self.calls == 0 && self.build.is_none())
    }

    /// The command that goes on with the work.
    pub fn command(&self) -> &'static str {
        if self.build.is_some() { "upslope build" } else { "upslope run" }
    }

    /// An older journal knows only the runs in its rows.
    pub fn eval_runs(&self) -> u64 {
        match self.runs {
            0 => self.rows.iter().map(|row| u64::from(row.cycle.runs)).sum(),
            runs => runs,
        }
    }

    pub fn cycles(&self) -> u32 {
        self.rows.len().saturating_sub(1) as u32
    }

    pub fn baseline(&self) -> Option<&Cycle> {
        self.rows.first().map(|row| &row.cycle)
    }

    /// The last keep, or else the baseline.
    pub fn best(&self) -> Option<&Cycle> {
        self.rows.get(self.best).map(|row| &row.cycle)
    }

    /// Every cycle, oldest first.
    pub fn attempts(&self) -> impl DoubleEndedIterator<Item = &Cycle> {
        self.rows.iter().skip(1).map(|row| &row.cycle)
    }

    pub fn keeps(&self) -> impl DoubleEndedIterator<Item = &Cycle> {
        self.attempts().filter(|cycle| cycle.status == Status::Keep)
    }

    pub fn since_best(&self) -> &[Row] {
        self.rows.get(self.best + 1..).unwrap_or_default()
    }

    /// The fresh comparison, if it was of today's best.
    pub fn confirmation(&self) -> Option<&Comparison> {
        self.confirmation_of(self.best()?)
    }

    pub fn confirmation_of(&self, cycle: &Cycle) -> Option<&Comparison> {
        let (commit, comparison) = self.confirmed.as_ref()?;
        (*commit == cycle.commit && cycle.status.is_kept()).then_some(comparison)
    }
}

pub(super) fn remember(texts: &mut VecDeque<String>, text: String) {
    texts.retain(|known| *known != text);
    texts.push_back(text);
    if texts.len() > MOST_REMEMBERED {
        texts.pop_front();
    }
}
