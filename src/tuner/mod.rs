//! The built-in agent: searches the knobs marked in comments. No I/O and no clock.

mod condition;
mod domain;
mod grid;
mod literal;
mod marker;
mod model;
mod search;
mod spec;
mod target;

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use crate::error::{Error, Result};
use condition::Condition;
use domain::Domain;
use grid::{Grid, Position};

const MOST_KNOBS: usize = 256;
const CONDITION_EXAMPLE: &str = "write it as `# tune where: block_x * block_y <= 1024 and mode != \"safe\"`, \
                                 with the names of that file's knobs";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SourceFile {
    pub path: String,
    pub text: String,
}

/// Knob id (`kernel.c:TILE`, then `kernel.c:TILE#2`) to its value as written.
pub type Setting = BTreeMap<String, String>;

#[derive(Debug, Clone, PartialEq)]
pub struct Tried {
    pub setting: Setting,
    /// Higher is better. None: it crashed, timed out or was rejected.
    pub score: Option<f64>,
    /// False once other code has changed: still a hint, but it may be tried again.
    pub same_code: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Suggestion {
    pub setting: Setting,
    /// The new text of each file that changes.
    pub edits: Vec<SourceFile>,
    pub description: String,
}

/// The knobs of a set of files.
#[derive(Debug, Clone)]
pub struct Space {
    sources: Vec<SourceFile>,
    grid: Grid,
}

#[derive(Debug, Clone)]
struct Knob {
    id: String,
    name: String,
    source: usize,
    /// Where the value stands in its source.
    span: Range<usize>,
    domain: Domain,
}

impl Space {
    pub fn read(sources: &[SourceFile]) -> Result<Space> {
        let mut space = Space { sources: Vec::new(), grid: Grid::default() };
        for source in sources {
            let marker::Marks { mut markers, conditions } = marker::find(source)?;
            let open = crate::scope::open_spans(&source.text);
            markers.retain(|marker| open.iter().any(|span| span.contains(&marker.span.start)));
            let first = space.len();
            let mut uses = HashMap::new();
            for marker::Marker { name, span, domain } in markers {
                let id = match *uses.entry(name.clone()).and_modify(|n| *n += 1).or_insert(1) {
                    1 => format!("{}:{name}", source.path),
                    nth => format!("{}:{name}#{nth}", source.path),
                };
                space.grid.knobs.push(Knob { id, name, source: space.sources.len(), span, domain });
            }
            for (line, text) in conditions {
                space.add_condition(text, first).map_err(|cause| {
                    let cause = crate::text::one_line(&cause, 300);
                    Error::usage(format!("{}:{line}: {cause}", source.path)).fix(CONDITION_EXAMPLE)
                })?;
            }
            space.sources.extend((space.len() > first).then(|| source.clone()));
        }
        if space.len() > MOST_KNOBS {
            let cause = format!("{} knobs are marked; the limit is {MOST_KNOBS}", space.len());
            return Err(Error::usage(cause).fix("keep the `tune:` comments that matter most"));
        }
        Ok(space)
    }

    fn add_condition(&mut self, text: &str, first_knob: usize) -> Result<(), String> {
        let condition = Condition::new(text, &self.grid.knobs, first_knob)?;
        self.grid.conditions.push(condition.clone());
        if search::KnobSearch::new(&self.grid, &Setting::new(), &[], &[], 0).any().is_some() {
            return Ok(());
        }
        Err(match condition.is_met(&self.grid.knobs, &vec![0; self.len()]) {
            Ok(_) => "no setting was found that meets the conditions up to this one".into(),
            Err(why) => format!("the condition cannot be worked out: {why}"),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.grid.knobs.is_empty()
    }

    /// The number of knobs.
    pub fn len(&self) -> usize {
        self.grid.knobs.len()
    }

    /// The number of settings, conditions aside; it saturates.
    pub fn size(&self) -> u64 {
        self.grid.size()
    }

    pub fn current(&self) -> Setting {
        self.grid
            .knobs
            .iter()
            .map(|knob| (knob.id.clone(), self.written(knob).to_owned()))
            .collect()
    }

    /// The most promising setting that is not current, pending or tried on this code.
    pub fn propose(&self, history: &[Tried], pending: &[Setting], seed: u64) -> Option<Suggestion> {
        self.search(history, pending, seed, search::KnobSearch::most_promising)
    }

    /// Any setting that `propose` could give, without regard to scores: the yardstick for it.
    pub fn draw(&self, history: &[Tried], pending: &[Setting], seed: u64) -> Option<Suggestion> {
        self.search(history, pending, seed, search::KnobSearch::any)
    }

    fn search<'a>(
        &'a self,
        history: &'a [Tried],
        pending: &[Setting],
        seed: u64,
        choose: fn(search::KnobSearch<'a>) -> Option<Position>,
    ) -> Option<Suggestion> {
        if self.is_empty() {
            return None;
        }
        let point =
            choose(search::KnobSearch::new(&self.grid, &self.current(), history, pending, seed))?;
        Some(self.proposal(&point))
    }

    fn proposal(&self, point: &[u64]) -> Suggestion {
        let mut setting = self.current();
        let mut edits = BTreeMap::new();
        let mut changes = Vec::new();
        // Last to first, so that an edit moves no span that is still to come.
        for (knob, &level) in self.grid.knobs.iter().zip(point).rev() {
            let old = self.written(knob);
            if knob.domain.level_of(old) == Some(level) {
                continue;
            }
            let new = knob.domain.text(level);
            let edit =
                edits.entry(knob.source).or_insert_with(|| self.sources[knob.source].clone());
            edit.text.replace_range(knob.span.clone(), &new);
            changes.push(format!("{} {old} → {new}", self.label(knob)));
            setting.insert(knob.id.clone(), new);
        }
        changes.reverse();
        Suggestion {
            setting,
            edits: edits.into_values().collect(),
            description: changes.join(", "),
        }
    }

    fn written(&self, knob: &Knob) -> &str {
        &self.sources[knob.source].text[knob.span.clone()]
    }

    fn label<'a>(&self, knob: &'a Knob) -> &'a str {
        let shared = self.grid.knobs.iter().filter(|other| other.name == knob.name).count() > 1;
        if shared { &knob.id } else { &knob.name }
    }
}
