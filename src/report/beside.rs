//! What a climb's journal knows of the start and the best besides the metric.

use std::collections::BTreeMap;

use super::cases::CaseTable;
use super::log::Metric;
use crate::journal::{Change, Curve, Cycle, Reading, Sample, State, Value};
use crate::judge::median;
use crate::text::{self, figure};

/// Of a table in a commit, a prompt or `show`.
const MOST_CASES: usize = 40;
const WIDTH: usize = 120;
const MOST_VALUES: usize = 12;
pub(super) const SIDES: [&str; 2] = ["Start", "Best"];

/// From the closing comparison where that covers the best, and else from the climb's own runs.
#[derive(Debug, Clone, Default)]
pub struct Beside {
    pub(super) cases: Vec<Change>,
    /// The other values that the eval prints.
    pub(super) values: BTreeMap<String, Ends>,
    /// For the user alone: never for a prompt, a commit or the log.
    pub(super) holdout: Option<Ends>,
    /// What was done about the seeds in the code.
    pub(super) seeds: Option<String>,
    pub(super) curves: [Curve; 2],
}

/// A value at the start and in the best, in one unit where that can be.
#[derive(Debug, Clone)]
pub(super) struct Ends {
    pub first: Option<Value>,
    pub best: Option<Value>,
}

impl Beside {
    pub(super) fn of(state: &State) -> Option<Beside> {
        let (start, best, metric) = (state.baseline()?, state.best()?, Metric::of(state)?);
        let fresh = state.confirmation().and(Some(&state.afresh));
        let fresh_values = fresh.map(|fresh| fresh.values.each_ref());
        let [first, last] = fresh_values
            .filter(|both| !both[0].is_empty())
            .unwrap_or([&start.values, &best.values]);
        let names = first.keys().chain(last.keys());
        let names = names.filter(|name| !name.eq_ignore_ascii_case(&metric.name));
        let ends = |name: &String| Ends::new(first.get(name).cloned(), last.get(name).cloned());
        Some(Beside {
            cases: match fresh {
                Some(fresh) if !fresh.cases.is_empty() => fresh.cases.clone(),
                _ => start.cases.iter().filter_map(|case| since_start(case, best)).collect(),
            },
            values: names.map(|name| (name.clone(), ends(name))).collect(),
            holdout: holdout(state, best),
            seeds: state
                .facts
                .as_ref()?
                .seeds
                .in_words(fresh.and_then(|fresh| fresh.own_seed), |value| {
                    format!("{} {}", figure(value, 6), metric.unit).trim_end().to_owned()
                }),
            curves: [
                start.curve.clone(),
                if best.number > 0 { best.curve.clone() } else { vec![] },
            ],
        })
    }

    /// The numbers in a line, those that changed first.
    pub(super) fn values_in_words(&self) -> Option<String> {
        let mut numbers: Vec<_> =
            self.values.iter().filter(|(_, ends)| ends.unit().is_some()).collect();
        numbers.sort_by_key(|(_, ends)| ends.first == ends.best);
        let shown = numbers.iter().take(MOST_VALUES);
        let mut parts: Vec<_> =
            shown.map(|(name, ends)| format!("{} {ends}", text::one_line(name, 40))).collect();
        let rest = numbers.len() - parts.len();
        parts.extend((rest > 0).then(|| format!("and {rest} more")));
        (!parts.is_empty()).then(|| parts.join(", "))
    }
}

fn since_start(case: &Change, best: &Cycle) -> Option<Change> {
    let latest = best.cases.iter().find(|latest| latest.name == case.name)?;
    // The first keep has run beside the start itself.
    Some(match best.parent.cycle {
        0 => latest.clone(),
        _ => Change { after: latest.after, ..case.clone() },
    })
}

fn holdout(state: &State, best: &Cycle) -> Option<Ends> {
    let gates = state.gates.as_ref().filter(|gates| !gates.holdout.is_empty())?;
    let (first, best) = match state.confirmation().and_then(|fresh| fresh.holdout) {
        Some(fresh) => (Some(fresh.before), Some(fresh.after)),
        None => {
            let first = Some(median(&gates.holdout.iter().map(Sample::figure).collect::<Vec<_>>()));
            (first, if best.number == 0 { first } else { best.holdout })
        }
    };
    let value = |value| Value::Number(Reading { value, unit: gates.layout.unit.clone() });
    Some(Ends { first: first.map(value), best: best.map(value) })
}

impl Ends {
    fn new(first: Option<Value>, mut best: Option<Value>) -> Ends {
        if let (Some(Value::Number(first)), Some(Value::Number(best))) = (&first, &mut best)
            && let Ok(value) = best.in_unit(first.unit.as_deref())
        {
            *best = Reading { value, unit: first.unit.clone() };
        }
        Ends { first, best }
    }

    /// None for words.
    pub(super) fn unit(&self) -> Option<&str> {
        self.first.iter().chain(&self.best).find_map(|value| match value {
            Value::Number(reading) => Some(reading.unit.as_deref().unwrap_or_default()),
            Value::Word(_) => None,
        })
    }
}

impl std::fmt::Display for Ends {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [first, best] = [&self.first, &self.best].map(|value| match value {
            Some(Value::Number(Reading { value, unit })) => {
                let unit = text::one_line(unit.as_deref().unwrap_or_default(), 16);
                super::log::with_unit(figure(*value, 6), &unit)
            }
            Some(Value::Word(word)) => text::one_line(word, 40),
            None => "unknown".to_owned(),
        });
        if first == best { f.write_str(&first) } else { write!(f, "{first} → {best}") }
    }
}

/// The table of cases from the start to the best. Empty without a suite.
pub fn cases_so_far(state: &State) -> String {
    table_text(state, &Beside::of(state).unwrap_or_default().cases, SIDES)
}

/// The table of cases from a cycle's parent to its change. Empty without a suite.
pub fn cases_of_cycle(state: &State, cycle: &Cycle) -> String {
    table_text(state, &cycle.cases, if cycle.number == 0 { SIDES } else { ["Before", "After"] })
}

fn table_text(state: &State, cases: &[Change], sides: [&str; 2]) -> String {
    let table =
        Metric::of(state).and_then(|metric| CaseTable::of(cases, &metric, sides, MOST_CASES));
    table.map(|table| table.lines(WIDTH).join("\n")).unwrap_or_default()
}

/// A table as a paragraph of a commit's message, where git takes no name for a comment or a trailer.
pub fn indented(table: &str) -> String {
    let lines: String = table.lines().map(|line| format!("  {line}\n")).collect();
    if lines.is_empty() { lines } else { format!("\n{lines}") }
}
