//! Follows one name, or one pattern, through the whole output.

use std::ops::Range;

use regex::{Regex, RegexBuilder};

use super::Value;
use super::forms::{Form, Times};
use super::names::{self, Link};
use super::number::{self, Parsed, Style};
use super::window::{self, Piece};
use crate::error::{Error, Result};

/// Past this, only the last print in each batch is looked for.
const MOST_COUNTED: u64 = 10_000;

pub struct Search {
    name: String,
    shape: Shape,
    /// One for each form, in their order.
    tallies: [Tally; Form::ALL.len()],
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
    last: Option<Print>,
}

/// A value as printed. It is parsed at the end, when the output's style of number is known.
struct Print {
    text: String,
    unit: Option<String>,
}

/// Compiles a plan's `pattern`, in which `^` and `$` stand for the ends of a line.
pub fn compile_pattern(pattern: &str) -> Result<Regex> {
    let regex = RegexBuilder::new(pattern).multi_line(true).build().map_err(|error| {
        let error = error.to_string();
        let why = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Error::usage(format!("`pattern` is not a valid regex: {why}"))
            .fix(r"write it as in `took ([\d.]+) (\w+)`, with a backslash before a literal bracket")
    })?;
    if regex.captures_len() < 2 {
        return Err(Error::usage("`pattern` has no group for the value")
            .fix(r"put the number in parentheses, as in `took ([\d.]+)`"));
    }
    Ok(regex)
}

impl Search {
    pub fn by_name(name: &str) -> Result<Self> {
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
        Ok(Search::new(name, shape))
    }

    pub fn by_pattern(name: &str, pattern: &str) -> Result<Self> {
        Ok(Search::new(name, Shape::Pattern(compile_pattern(pattern)?)))
    }

    fn new(name: &str, shape: Shape) -> Self {
        Search { name: name.to_owned(), shape, tallies: Default::default() }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.name == name || !is_one_letter(name) && self.name.eq_ignore_ascii_case(name)
    }

    pub fn pattern(&self) -> Option<&str> {
        match &self.shape {
            Shape::Pattern(pattern) => Some(pattern.as_str()),
            Shape::Name { .. } => None,
        }
    }

    pub fn times(&self) -> Times {
        Times(self.tallies.each_ref().map(|tally| tally.times.min(MOST_COUNTED)))
    }

    pub fn last(&self, style: Style) -> Option<Parsed> {
        let print = self.print()?;
        Some(number::parse(&print.text, print.unit.as_deref(), style))
    }

    pub fn last_value(&self, style: Style) -> Option<Value> {
        let print = self.print()?;
        Some(number::value(&print.text, print.unit.as_deref(), style))
    }

    fn print(&self) -> Option<&Print> {
        self.tallies.iter().find_map(|tally| tally.last.as_ref())
    }

    pub fn scan(&mut self, pieces: &[Piece]) {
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
        match &self.shape {
            Shape::Pattern(pattern) => match_pattern(pattern, &text, body, &mut self.tallies[0]),
            Shape::Name { name, .. } => {
                let mut prints: [Vec<_>; Form::ALL.len()] = Default::default();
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
                    prints[form as usize].push(link);
                }
                self.tallies.iter_mut().zip(prints).for_each(|(tally, links)| tally.add_all(links));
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
    fn add_all(&mut self, links: Vec<Link>) {
        let mut prints = links.into_iter().filter_map(|link| match link {
            Link::Assigned { value, unit } => Some((value, unit)),
            Link::Adjacent { value, unit } => number::stands_alone(value).then_some((value, unit)),
        });
        if self.times < MOST_COUNTED {
            prints.for_each(|(value, unit)| self.add(value, unit));
        } else if let Some((value, unit)) = prints.next_back() {
            self.add(value, unit);
        }
    }

    fn add(&mut self, text: &str, unit: Option<&str>) {
        self.times += 1;
        self.last = Some(Print { text: text.to_owned(), unit: unit.map(str::to_owned) });
    }
}

fn match_pattern(pattern: &Regex, text: &str, body: Range<usize>, tally: &mut Tally) {
    for groups in pattern.captures_iter(text) {
        // Skipping the groups that took no part lets each branch of `a(..)|b(..)` hold the value.
        let mut groups = groups.iter().skip(1).flatten();
        if let Some(value) = groups.next().filter(|value| body.contains(&value.start())) {
            let unit = groups.next().map(|unit| unit.as_str().trim());
            tally.add(value.as_str().trim(), unit.filter(|unit| !unit.is_empty()));
        }
    }
}

/// `n` and `N` are often two different things.
fn is_one_letter(name: &str) -> bool {
    name.chars().count() == 1
}
