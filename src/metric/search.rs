//! Follows one name, or one pattern, through the whole output.

use std::ops::Range;

use regex::{Regex, RegexBuilder};

use super::curve::{Point, Steps};
use super::forms::Times;
use super::label::Label;
use super::lines::MetricLine;
use super::names::{self, Link};
use super::number::{self, Parsed, Style};
use super::window::{self, Piece};
use super::{Form, NoValue, Value};
use crate::error::{Error, Result};

/// Past this, only the last few prints in each batch are looked for.
const MOST_COUNTED: u64 = 10_000;
const LAST_FEW: usize = 8;
const MOST_LABELS: usize = 64;

pub(super) struct NameSearch {
    name: String,
    shape: Shape,
    /// One for each form, in their order.
    tallies: [Tally; Form::ALL.len()],
    pieces: u64,
}

enum Shape {
    /// `anchor` is the name's longest word in lower case, which colour codes do not split.
    Name {
        name: Regex,
        anchor: Regex,
        letters: Vec<u8>,
    },
    Pattern(Regex),
}

#[derive(Default)]
struct Tally {
    times: u64,
    /// The last print under each label, in the order printed.
    lasts: Vec<Print>,
}

/// A value as printed. It is parsed at the end, when the output's style of number is known.
struct Print {
    text: String,
    unit: Option<String>,
    label: Label,
    /// The prints under this label so far.
    times: u64,
    /// The number of the piece, and the place in it.
    at: (u64, usize),
    line: String,
    value_at: Option<usize>,
    steps: Steps,
}

/// Compiles a plan's `pattern`, in which `^` and `$` stand for the ends of a line.
pub fn compile_pattern(pattern: &str) -> Result<Regex> {
    let regex = RegexBuilder::new(pattern).multi_line(true).build().map_err(|error| {
        let error = error.to_string();
        let why = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Error::usage(format!("`pattern` is not a valid regex: {why}"))
            .fix(r"write it as in `took ([\d.]+) (\w+)`, with a backslash before a literal bracket")
    })?;
    if regex.capture_names().skip(1).all(is_reserved) {
        return Err(Error::usage("`pattern` has no group for the value")
            .fix(r"put the number in parentheses, as in `took ([\d.]+)`"));
    }
    Ok(regex)
}

impl NameSearch {
    pub(super) fn by_name(name: &str) -> Result<Self> {
        let words: Vec<String> = name.split_whitespace().map(regex::escape).collect();
        if words.is_empty() {
            return Err(Error::usage("the metric has no name").fix("set `metric`"));
        }
        let spelling = words.join("[ \t]+").replace(['µ', 'μ'], "[µμ]");
        let lower = name.to_ascii_lowercase();
        let anchor = lower.split(|c: char| !c.is_ascii_alphabetic()).max_by_key(|word| word.len());
        let anchor = anchor.unwrap_or_default();
        let compile = |pattern: &str, any_case| {
            RegexBuilder::new(pattern)
                .case_insensitive(any_case)
                .build()
                .map_err(|error| Error::usage(format!("cannot search for that name: {error}")))
        };
        let shape = Shape::Name {
            name: compile(&spelling, !is_one_letter(name))?,
            anchor: compile(anchor, false)?,
            letters: anchor.into(),
        };
        Ok(NameSearch::new(name, shape))
    }

    pub(super) fn by_pattern(name: &str, pattern: &str) -> Result<Self> {
        Ok(NameSearch::new(name, Shape::Pattern(compile_pattern(pattern)?)))
    }

    fn new(name: &str, shape: Shape) -> Self {
        NameSearch { name: name.to_owned(), shape, tallies: Default::default(), pieces: 0 }
    }

    pub(super) fn forget(&mut self) {
        self.tallies = Default::default();
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn is_named(&self, name: &str) -> bool {
        self.name == name || !is_one_letter(name) && self.name.eq_ignore_ascii_case(name)
    }

    pub(super) fn pattern(&self) -> Option<&str> {
        match &self.shape {
            Shape::Pattern(pattern) => Some(pattern.as_str()),
            Shape::Name { .. } => None,
        }
    }

    pub(super) fn times(&self) -> Times {
        Times(self.tallies.each_ref().map(|tally| tally.times.min(MOST_COUNTED)))
    }

    /// In the order printed.
    pub(super) fn lines(&self, style: Style) -> Vec<MetricLine> {
        let tallies = Form::ALL.into_iter().zip(&self.tallies);
        let prints = tallies.flat_map(|(form, tally)| tally.lasts.iter().map(move |it| (form, it)));
        let mut prints: Vec<_> = prints.collect();
        prints.sort_by_key(|(_, print)| print.at);
        let line = |(form, print): (Form, &Print)| {
            let metric = self.name.clone();
            let reading = match number::parse(&print.text, print.unit.as_deref(), style) {
                Parsed::Number(reading) => Ok(reading),
                Parsed::NotFinite(text) => Err(NoValue::NotFinite { metric, text }),
                Parsed::Text(text) => Err(NoValue::Unreadable { metric, text }),
            };
            let (label, text) = (print.label.clone(), print.line.clone());
            let Print { times, value_at, .. } = *print;
            let steps = print.steps.finish(&print.point(), style);
            MetricLine { reading, form, label, times, text, steps, value_at }
        };
        prints.into_iter().map(line).collect()
    }

    pub(super) fn last_value(&self, style: Style) -> Option<Value> {
        let print = self.print()?;
        Some(number::value(&print.text, print.unit.as_deref(), style))
    }

    fn print(&self) -> Option<&Print> {
        self.tallies.iter().find_map(|tally| tally.lasts.last())
    }

    pub(super) fn scan(&mut self, pieces: &[Piece]) {
        let mut pieces = pieces.iter();
        while self.tallies[0].times < MOST_COUNTED {
            let Some(piece) = pieces.next() else { return };
            self.scan_piece(piece);
        }
        let before = self.tallies[0].times;
        while self.tallies[0].times == before {
            let Some(piece) = pieces.next_back() else { return };
            self.scan_piece(piece);
        }
    }

    fn scan_piece(&mut self, piece: &Piece) {
        if !self.shape.may_match(piece.raw) {
            return;
        }
        let (text, body) = piece.text();
        let mut prints: [Vec<Found>; Form::ALL.len()] = Default::default();
        match &self.shape {
            Shape::Pattern(pattern) => prints[0] = matches(pattern, &text, body),
            Shape::Name { name, .. } => {
                for found in name.find_iter(&text).filter(|found| body.contains(&found.start())) {
                    let before = &text[..found.start()];
                    let link =
                        names::starts_name(before).then(|| names::link(&text[found.end()..]));
                    let Some(link) = link.flatten() else { continue };
                    let form = match (&link, names::is_qualified(before)) {
                        (Link::Assigned { .. }, false) => Form::Assigned,
                        (Link::Adjacent { .. }, false) => Form::Adjacent,
                        (Link::Assigned { .. }, true) => Form::QualifiedAssigned,
                        (Link::Adjacent { .. }, true) => Form::QualifiedAdjacent,
                    };
                    let (Link::Assigned { value, unit } | Link::Adjacent { value, unit }) = link;
                    prints[form as usize].push((Some(found.start()), value, unit));
                }
            }
        }
        self.pieces += 1;
        for ((form, tally), prints) in Form::ALL.into_iter().zip(&mut self.tallies).zip(prints) {
            let is_assigned = matches!(form, Form::Assigned | Form::QualifiedAssigned);
            let prints =
                prints.into_iter().filter(|print| is_assigned || number::stands_alone(print.1));
            let most = if tally.times < MOST_COUNTED { usize::MAX } else { LAST_FEW };
            let lasts: Vec<Found> = prints.rev().take(most).collect();
            for (name_at, value, unit) in lasts.into_iter().rev() {
                tally.add(Print::new(&text, self.pieces, name_at, value, unit));
            }
        }
    }
}

impl Shape {
    /// A cheap test that most pieces of a long output fail.
    fn may_match(&self, raw: &[u8]) -> bool {
        match self {
            Shape::Name { anchor, letters, .. } => {
                letters.iter().all(|l| raw.contains(l) || raw.contains(&l.to_ascii_uppercase()))
                    && anchor.is_match(&String::from_utf8_lossy(raw).to_lowercase())
            }
            Shape::Pattern(pattern) => {
                window::has_controls(raw) || pattern.is_match(&String::from_utf8_lossy(raw))
            }
        }
    }
}

impl Tally {
    fn add(&mut self, mut print: Print) {
        self.times += 1;
        match self.lasts.iter().position(|last| last.label == print.label) {
            Some(at) => {
                let before = self.lasts.remove(at);
                (print.times, print.steps) = (before.times + 1, before.steps);
            }
            None if self.lasts.len() == MOST_LABELS => drop(self.lasts.remove(0)),
            None => {}
        }
        let mut steps = std::mem::take(&mut print.steps);
        steps.add(print.times, || print.point());
        self.lasts.push(Print { steps, ..print });
    }
}

impl Print {
    /// `value` is a slice of `text`. `name_at` is none for a match of `pattern`.
    fn new(
        text: &str,
        piece: u64,
        name_at: Option<usize>,
        value: &str,
        unit: Option<&str>,
    ) -> Print {
        let value_at = value.as_ptr().addr() - text.as_ptr().addr();
        let start = name_at.unwrap_or(value_at);
        let before = names::line_before(&text[..start]);
        let lead = [before, &text[start..value_at]].concat();
        Print {
            text: value.to_owned(),
            unit: unit.map(str::to_owned),
            label: name_at.map(|_| Label::of(before)).unwrap_or_default(),
            times: 1,
            at: (piece, start),
            value_at: name_at.map(|_| lead.len()),
            line: lead + names::first_line(&text[value_at..]),
            steps: Steps::default(),
        }
    }

    fn point(&self) -> Point {
        let (line, text, unit) = (self.line.clone(), self.text.clone(), self.unit.clone());
        Point { nth: self.times, line, text, unit }
    }
}

/// The value and the unit of each match whose value starts in `body`.
fn matches<'a>(pattern: &Regex, text: &'a str, body: Range<usize>) -> Vec<Found<'a>> {
    let found = Groups::all(pattern, text).filter(|groups| body.contains(&groups.at));
    found.map(|groups| (None, groups.value, groups.unit)).collect()
}

/// One match of a plan's `pattern`.
pub(super) struct Groups<'a> {
    pub value: &'a str,
    /// Where the value's group starts.
    pub at: usize,
    pub unit: Option<&'a str>,
    pub case: Option<&'a str>,
}

impl<'a> Groups<'a> {
    /// Without a group named `value`, the first other group is the value and the next its unit.
    pub(super) fn all(pattern: &Regex, text: &'a str) -> impl Iterator<Item = Groups<'a>> {
        let names_value = pattern.capture_names().any(|name| name == Some("value"));
        pattern.captures_iter(text).filter_map(move |groups| {
            let named = pattern.capture_names().zip(groups.iter()).skip(1);
            let others = named.filter(|(name, _)| !names_value && !is_reserved(*name));
            // Skipping the groups that took no part lets each branch of `a(..)|b(..)` hold the value.
            let mut others = others.filter_map(|(_, group)| group);
            let value = groups.name("value").or_else(|| others.next())?;
            let unit = groups.name("unit").or_else(|| others.next());
            let words =
                |group: regex::Match<'a>| Some(group.as_str().trim()).filter(|it| !it.is_empty());
            let (unit, case) = (unit.and_then(words), groups.name("case").and_then(words));
            Some(Groups { value: value.as_str().trim(), at: value.start(), unit, case })
        })
    }
}

fn is_reserved(group: Option<&str>) -> bool {
    matches!(group, Some("unit" | "case"))
}

/// Where the name starts, the value, and a unit that is printed apart from it.
type Found<'a> = (Option<usize>, &'a str, Option<&'a str>);

/// `n` and `N` are often two different things.
fn is_one_letter(name: &str) -> bool {
    name.chars().count() == 1
}
