//! What the readers hand in, gathered by case in bounded memory.

use std::collections::{HashMap, HashSet};

use regex::Regex;

use super::row::{MOST_MEASURES, Row};
use super::{Case, pattern};
use crate::journal::Reading;
use crate::text;

pub(super) const MOST_CASES: usize = 10_000;
/// Over all cases and measures. Past this, further prints of a case are only counted.
const MOST_REPEATS: usize = 1_000_000;
const MOST_DETAIL: usize = 4;
const LONGEST_NAME: usize = 1000;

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
    /// The later cases that were printed with its name.
    namesakes: u64,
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
    /// Digests, for tools that do not repeat a case.
    prints: HashSet<String>,
    repeats: usize,
    pub has_too_many: bool,
}

impl Rows {
    pub(super) fn new(pattern: Option<Regex>) -> Rows {
        Rows { pattern, ..Rows::default() }
    }

    pub(super) fn add(&mut self, tool: &str, repeats: bool, mut row: Row) {
        let matched = self.pattern.as_ref().map(|it| pattern::apply(it, &mut row));
        let Row { name, scope, suffix, aliases, measures, text } = row;
        if name.is_empty() || measures.is_empty() || name.len() + scope.len() > LONGEST_NAME {
            return;
        }
        let mut key = Key { tool: tool.to_owned(), scope, name, suffix };
        // vitest prints some tables twice, and hyperfine its JSON so far after each command.
        let print = || text::digest([&*key.scope, &key.name, &text].concat().as_bytes());
        if self.has_too_many || !repeats && !self.prints.insert(print()) {
            return;
        }
        if let Some(&first) = self.places.get(&key).filter(|_| !repeats) {
            self.cases[first].namesakes += 1;
            key.name += &format!(" #{}", self.cases[first].namesakes + 1);
        }
        let place = self.places.get(&key).copied().unwrap_or(self.cases.len());
        if place == MOST_CASES {
            self.has_too_many = true;
            return;
        }
        if place == self.cases.len() {
            self.places.insert(key.clone(), place);
            let (measures, matched) = Default::default();
            self.cases.push(Prints { key, aliases, times: 0, namesakes: 0, measures, matched });
        }
        let case = &mut self.cases[place];
        case.times += 1;
        if case.matched.is_empty() {
            case.matched = matched.unwrap_or_default();
        }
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
        let case =
            |(Prints { key, mut aliases, times, measures, matched, .. }, name): (_, String)| {
                aliases.extend([0, 1, 2].map(|detail| key.name(detail)));
                // `a::b::c` may be called `b::c` or `c`.
                let marks = ["::", " > "].into_iter().flat_map(|mark| key.name.match_indices(mark));
                aliases
                    .extend(marks.take(8).map(|(at, mark)| key.name[at + mark.len()..].to_owned()));
                aliases.retain(|alias| *alias != name);
                aliases.dedup();
                let median =
                    |(name, first, values)| (name, Reading { value: median(values), ..first });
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
    let mut details = vec![0; keys.len()];
    // A longer name may be another case's short one, as Go's `size` with `-10` is `size-10`.
    for _ in 0..MOST_DETAIL {
        let mut namesakes: HashMap<(String, bool), Vec<usize>> = HashMap::new();
        for (place, key) in keys.iter().enumerate() {
            // A tool's JSON repeats its table, and only one of the two is read.
            let is_json = key.tool.ends_with(super::tools::JSON);
            namesakes.entry((key.name(details[place]), is_json)).or_default().push(place);
        }
        for places in namesakes.values().filter(|places| places.len() > 1) {
            let tells_apart = |detail: &usize| {
                let mut seen = HashSet::new();
                places.iter().all(|&place| seen.insert(keys[place].name(*detail)))
            };
            let least = places.iter().map(|&place| details[place]).max().unwrap_or(0);
            let detail = (least..MOST_DETAIL).find(tells_apart).unwrap_or(MOST_DETAIL);
            places.iter().for_each(|&place| details[place] = detail);
        }
    }
    keys.iter().zip(details).map(|(key, detail)| key.name(detail)).collect()
}

fn median(mut values: Vec<f64>) -> f64 {
    if values.iter().any(|value| !value.is_finite()) {
        return f64::NAN;
    }
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}
