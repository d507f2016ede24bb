//! A plan's `pattern` on a suite: as a choice among a tool's figures, or as a reader of its own.

use std::collections::BTreeMap;

use regex::Regex;

use super::Case;
use super::row::{self, Row};
use super::rows::MOST_CASES;
use crate::journal::Reading;
use crate::metric::number::{self, Parsed, Style};
use crate::metric::search::Groups;
use crate::metric::window::Piece;
use crate::text::{self, lazy_regex};

/// Stands for the tool, and for the measure, where only the pattern knows them.
pub(super) const PATTERN: &str = "pattern";

/// Adds what `pattern` reads in the row. Returns the measures that it may be, the likeliest first.
///
/// From then on the tool's reader gives that measure, so a unit that the pattern leaves out or
/// takes for granted cannot change unseen.
pub(super) fn apply(pattern: &Regex, row: &mut Row) -> Vec<String> {
    lazy_regex!(TIME_UNIT = r"([0-9] ?)[pnuµμm]?s\b");
    let printed = row.text.clone();
    let in_unit = |unit| TIME_UNIT.replace_all(&printed, format!("${{1}}{unit}")).into_owned();
    let mut texts = [printed.clone()].into_iter().chain(["ns", "µs", "us", "ms", "s"].map(in_unit));
    let Some(text) = texts.find(|text| pattern.is_match(text)) else { return Vec::new() };
    let Some(groups) = Groups::all(pattern, &text).last() else { return Vec::new() };

    // `(\d+) ns` takes only the end of `12.5 ns`.
    let start =
        text[..groups.at].trim_end_matches(|c: char| c.is_ascii_digit() || ".,".contains(c));
    let whole = text[start.len()..].trim_start_matches([' ', '\t', '.', ',']);
    let figure = whole.split(|c: char| !c.is_ascii_digit() && !".,e+-".contains(c)).next();
    let figure = figure.unwrap_or_default();
    let (value, follows) = (row::number(figure), whole[figure.len()..].trim_start());
    // A counter's figure is scaled by a letter after it, so only its name tells which it is.
    let is_named = |name: &str| start.strip_suffix('=').is_some_and(|it| it.ends_with(name));
    let is_same = |(name, it): &&(String, Reading)| Some(it.value) == value || is_named(name);
    let mut same: Vec<_> = row.measures.iter().filter(is_same).collect();
    same.sort_by_key(|(name, reading)| {
        let has_unit = reading.unit.as_ref().is_some_and(|unit| follows.starts_with(unit));
        (!is_named(name), !has_unit, !pattern.as_str().contains(name))
    });
    let mut matched: Vec<String> = same.into_iter().map(|(name, _)| name.clone()).collect();
    if let Parsed::Number(reading) = number::parse(groups.value, groups.unit, Style::CommaGroups)
        && text == printed
    {
        row.measures.insert(0, (PATTERN.into(), reading));
        matched.push(PATTERN.into());
    }
    if let Some(case) = groups.case {
        (row.name, row.scope, row.suffix) = (case.to_owned(), String::new(), String::new());
    }
    matched
}

/// The matches of a pattern that has a group `case`. As ever, the last of each counts.
pub(in crate::metric) struct NamedCases {
    pattern: Regex,
    lasts: BTreeMap<String, Last>,
    pub has_too_many: bool,
}

struct Last {
    place: usize,
    times: u64,
    value: String,
    unit: Option<String>,
}

impl NamedCases {
    pub(in crate::metric) fn of(pattern: &Regex) -> Option<NamedCases> {
        let names_cases = pattern.capture_names().any(|name| name == Some("case"));
        let (pattern, lasts) = (pattern.clone(), BTreeMap::new());
        names_cases.then_some(NamedCases { pattern, lasts, has_too_many: false })
    }

    pub(in crate::metric) fn scan(&mut self, pieces: &[Piece]) {
        for (text, body) in pieces.iter().map(Piece::text) {
            for groups in Groups::all(&self.pattern, &text).filter(|it| body.contains(&it.at)) {
                let Some(name) = groups.case.map(|name| text::one_line(name, 300)) else {
                    continue;
                };
                let known = self.lasts.get(&name).map(|last| (last.place, last.times));
                let (place, times) = known.unwrap_or((self.lasts.len(), 0));
                if place == MOST_CASES {
                    self.has_too_many = true;
                    continue;
                }
                let (value, unit) = (groups.value.to_owned(), groups.unit.map(str::to_owned));
                self.lasts.insert(name, Last { place, times: times + 1, value, unit });
            }
        }
    }

    pub(in crate::metric) fn finish(self, style: Style) -> Vec<Case> {
        let mut lasts: Vec<_> = self.lasts.into_iter().collect();
        lasts.sort_by_key(|(_, last)| last.place);
        let case = |(name, Last { times, value, unit, .. })| {
            let reading = match number::parse(&value, unit.as_deref(), style) {
                Parsed::Number(reading) => reading,
                _ => Reading { value: f64::NAN, unit },
            };
            let (measures, matched) = (vec![(PATTERN.into(), reading)], vec![PATTERN.into()]);
            Case { tool: PATTERN.into(), name, aliases: Vec::new(), times, measures, matched }
        };
        lasts.into_iter().map(case).collect()
    }
}
