//! What the readers hand in, gathered by case in bounded memory.

use std::collections::{BTreeMap, HashMap};

use regex::Regex;

use super::{Case, pattern};
use crate::journal::Reading;

pub(super) const MOST_CASES: usize = 10_000;
const MOST_MEASURES: usize = 40;
/// Over all cases and measures. Past this, further prints of a case are only counted.
const MOST_REPEATS: usize = 1_000_000;
const LONGEST_NAME: usize = 1000;

/// One print of one case.
#[derive(Default)]
pub(super) struct Row {
    pub name: String,
    /// The package, file or group. It goes before the name only where two cases share that.
    pub scope: String,
    /// What the tool adds to the name and may differ between machines. Likewise left out.
    pub suffix: String,
    pub aliases: Vec<String>,
    pub measures: Vec<(String, Reading)>,
    /// As printed, for a `pattern` to match.
    pub text: String,
}

impl Row {
    pub(super) fn new(name: &str, text: &str) -> Row {
        Row { name: name.trim().to_owned(), text: text.to_owned(), ..Row::default() }
    }

    pub(super) fn add(&mut self, measure: &str, value: f64, unit: Option<&str>) {
        self.measures.push((measure.to_owned(), Reading { value, unit: unit.map(str::to_owned) }));
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    tool: String,
    scope: String,
    name: String,
    suffix: String,
}

struct Prints {
    key: Key,
    aliases: Vec<String>,
    times: u64,
    /// Each with its first print, and the values of all in that one's unit.
    measures: Vec<(String, Reading, Vec<f64>)>,
    matched: Vec<String>,
}

#[derive(Default)]
pub(super) struct Rows {
    pattern: Option<Regex>,
    /// In the order first printed.
    cases: Vec<Prints>,
    places: HashMap<Key, usize>,
    repeats: usize,
    pub has_too_many: bool,
}

impl Rows {
    pub(super) fn new(pattern: Option<Regex>) -> Rows {
        Rows { pattern, ..Rows::default() }
    }

    pub(super) fn add(&mut self, tool: &str, mut row: Row) {
        let matched = self.pattern.as_ref().map(|it| pattern::apply(it, &mut row));
        let Row { name, scope, suffix, aliases, measures, .. } = row;
        if name.is_empty() || name.len() + scope.len() > LONGEST_NAME {
            return;
        }
        let key = Key { tool: tool.to_owned(), scope, name, suffix };
        let place = self.places.get(&key).copied().unwrap_or(self.cases.len());
        if place == MOST_CASES {
            self.has_too_many = true;
            return;
        }
        if place == self.cases.len() {
            self.places.insert(key.clone(), place);
            let matched = matched.unwrap_or_default();
            self.cases.push(Prints { key, aliases, times: 0, measures: Vec::new(), matched });
        }
        let case = &mut self.cases[place];
        case.times += 1;
        for (name, reading) in measures {
            let has_room = case.measures.len() < MOST_MEASURES && name.len() < 100;
            match case.measures.iter_mut().find(|(known, ..)| *known == name) {
                Some((_, first, values)) if self.repeats < MOST_REPEATS => {
                    self.repeats += 1;
                    values.push(reading.in_unit(first.unit.as_deref()).unwrap_or(f64::NAN));
                }
                None if has_room => {
                    case.measures.push((name, reading.clone(), vec![reading.value]))
                }
                _ => {}
            }
        }
    }

    pub(super) fn finish(self) -> Vec<Case> {
        let keys: Vec<&Key> = self.cases.iter().map(|case| &case.key).collect();
        let names = shortest_names(&keys);
        let case = |(Prints { key, mut aliases, times, measures, matched }, name): (_, String)| {
            aliases.extend([0, 1, 2].map(|detail| key.name(detail)));
            aliases.retain(|alias| *alias != name);
            aliases.dedup();
            let median = |(name, first, values)| (name, Reading { value: median(values), ..first });
            let measures = measures.into_iter().map(median).collect();
            Case { tool: key.tool, name, aliases, times, measures, matched }
        };
        self.cases.into_iter().zip(names).map(case).collect()
    }
}

impl Key {
    fn name(&self, detail: usize) -> String {
        let Key { tool, scope, name, suffix } = self;
        let scope = if scope.is_empty() { String::new() } else { format!("{scope}/") };
        match detail {
            0 => name.clone(),
            1 => format!("{name}{suffix}"),
            2 => format!("{scope}{name}"),
            3 => format!("{scope}{name}{suffix}"),
            _ => format!("{tool}/{scope}{name}{suffix}"),
        }
    }
}

/// For cases that share a name, the least detail that tells all of them apart.
fn shortest_names(keys: &[&Key]) -> Vec<String> {
    let mut namesakes: BTreeMap<(&str, bool), Vec<usize>> = BTreeMap::new();
    for (place, key) in keys.iter().enumerate() {
        // A tool's JSON repeats its table, and only one of the two is read.
        let repeats_table = key.tool.strip_suffix(super::tools::JSON).is_some();
        namesakes.entry((&key.name, repeats_table)).or_default().push(place);
    }
    let mut names = vec![String::new(); keys.len()];
    for places in namesakes.values() {
        let tells_apart = |detail: &usize| {
            let mut seen = std::collections::HashSet::new();
            places.iter().all(|&place| seen.insert(keys[place].name(*detail)))
        };
        let detail = (0..4).find(tells_apart).unwrap_or(4);
        places.iter().for_each(|&place| names[place] = keys[place].name(detail));
    }
    names
}

fn median(mut values: Vec<f64>) -> f64 {
    if values.iter().any(|value| !value.is_finite()) {
        return f64::NAN;
    }
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}
