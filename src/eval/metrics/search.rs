//! Follows one name, or one pattern, through the whole output.

use std::ops::Range;

use regex::{Regex, RegexBuilder};

use super::Value;
use super::names::{self, Link};
use super::number::{self, Parsed, Style};
use super::window::{self, Piece};
use crate::error::{Error, Result};

/// Past this, only the last print in each batch is looked for.
const MOST_COUNTED: u64 = 10_000;

pub struct Search {
    name: String,
    shape: Shape,
    /// Prints such as `loss=0.5`.
    assigned: Tally,
    /// Prints such as `loss 0.5`, which count only in an output with none of the other kind.
    adjacent: Tally,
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
        let (assigned, adjacent) = Default::default();
        Search { name: name.to_owned(), shape, assigned, adjacent }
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

    pub fn times(&self) -> u64 {
        self.tally().times.min(MOST_COUNTED)
    }

    pub fn last(&self, style: Style) -> Option<Parsed> {
        let print = self.tally().last.as_ref()?;
        Some(number::parse(&print.text, print.unit.as_deref(), style))
    }

    pub fn last_value(&self, style: Style) -> Option<Value> {
        let print = self.tally().last.as_ref()?;
        Some(number::value(&print.text, print.unit.as_deref(), style))
    }

    fn tally(&self) -> &Tally {
        if self.assigned.times > 0 { &self.assigned } else { &self.adjacent }
    }

    pub fn scan(&mut self, pieces: &[Piece]) {
        let mut pieces = pieces.iter();
        while self.assigned.times < MOST_COUNTED {
            let Some(piece) = pieces.next() else { return };
            self.scan_piece(piece);
        }
        let before = self.assigned.times;
        while self.assigned.times == before {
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
            Shape::Pattern(pattern) => match_pattern(pattern, &text, body, &mut self.assigned),
            Shape::Name { name, .. } => {
                let mut adjacent = Vec::new();
                for found in name.find_iter(&text).filter(|found| body.contains(&found.start())) {
                    let whole = names::starts_name(&text[..found.start()]);
                    match whole.then(|| names::link(&text[found.end()..])).flatten() {
                        Some(Link::Assigned { value, unit }) => self.assigned.add(value, unit),
                        Some(Link::Adjacent { value, unit }) => adjacent.push((value, unit)),
                        None => {}
                    }
                }
                if self.assigned.times == 0 {
                    self.adjacent.add_those_alone(adjacent);
                }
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
    fn add_those_alone(&mut self, prints: Vec<(&str, Option<&str>)>) {
        let mut alone = prints.into_iter().filter(|(value, _)| number::stands_alone(value));
        if self.times < MOST_COUNTED {
            alone.for_each(|(value, unit)| self.add(value, unit));
        } else if let Some((value, unit)) = alone.next_back() {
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
