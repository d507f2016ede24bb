//! The kinds of line that print the metric, and whether one of them is plainly the result.

use regex::Captures;

use super::label::{self, Label};
use super::{Form, NoValue, Reading, number};
use crate::text::lazy_regex;

/// The last print in one form and under one label.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct MetricLine {
    pub reading: Result<Reading, NoValue>,
    pub(super) form: Form,
    pub(super) label: Label,
    pub(super) times: u64,
    pub(super) text: String,
    /// Some of the prints with their steps, if they make a series.
    pub(super) steps: Vec<(f64, Reading)>,
    /// Where the value starts in `text`. None for a match of `pattern`, which chooses for itself.
    pub(super) value_at: Option<usize>,
}

/// A number that the metric's name could mean.
#[derive(Debug, Clone, PartialEq)]
pub struct Choice {
    pub reading: Reading,
    pub line: String,
    /// A `pattern` that reads it.
    pub pattern: String,
}

/// The place of the last line in the strongest form. `lines` are in the order printed.
pub(super) fn last_of_strongest(lines: &[MetricLine]) -> Option<usize> {
    (0..lines.len()).rev().min_by_key(|&at| lines[at].form as usize)
}

/// What the user must choose from; nothing if the line at `read` is plainly the result.
pub(super) fn choices(lines: &[MetricLine], read: usize) -> Vec<Choice> {
    let is_rival = |at: usize| {
        at != read && lines[at].reading.is_ok() && !lines[read].outranks(&lines[at], at < read)
    };
    let open = (0..lines.len()).filter(|&at| at == read || is_rival(at));
    let choices: Vec<Choice> = open.flat_map(|at| lines[at].choices()).collect();
    if choices.len() > 1 { choices } else { Vec::new() }
}

impl MetricLine {
    /// Whether it is the eval's own result in the output of a tool, which `after` follows.
    pub(super) fn is_result_beside(&self, after: &str) -> bool {
        let is_last = after.contains(&self.text);
        let opens_line = self.label.is_bare() && self.text.starts_with(char::is_alphabetic);
        self.reading.is_ok()
            && match self.value_at {
                None => is_last,
                Some(_) => is_last && self.times == 1 || opens_line && self.form == Form::Assigned,
            }
    }

    fn outranks(&self, other: &MetricLine, other_is_earlier: bool) -> bool {
        let (own, theirs) = (&self.label, &other.label);
        if own.is_within(theirs) {
            return true;
        }
        if own.says_result() != theirs.says_result() {
            return own.says_result();
        }
        if own.is_aside() != theirs.is_aside() {
            return theirs.is_aside();
        }
        // A series leads up to a closing line, and an opening line up to a series of steps.
        let closes = self.times == 1 && (theirs.is_step || other.times > 1);
        let opens = own.is_step && other.times == 1 && !theirs.is_bare();
        other_is_earlier && (closes || opens)
    }

    /// One, or one for each column of a row of like numbers.
    fn choices(&self) -> Vec<Choice> {
        let (Some(at), Ok(reading)) = (self.value_at, &self.reading) else { return Vec::new() };
        let (lead, row) = self.text.split_at(at);
        let lead = format!(r"^\s*{}\s*", loosely(lead.trim()));
        let choice = |reading, pattern| Choice { reading, line: self.text.clone(), pattern };
        let cells = number::row(row);
        if cells.len() < 2 || self.label.is_step {
            return vec![choice(reading.clone(), format!("{lead}(.+)"))];
        }
        let mut passed = String::new();
        let column = |(reading, text): (Reading, &str)| {
            let words = text.split_whitespace().count();
            let cell = vec![r"[^\s|│]+"; words].join(r"\s+");
            let pattern = format!("{lead}{passed}({cell})");
            passed += &format!(r"{cell}[\s|│]+");
            choice(reading, pattern)
        };
        cells.into_iter().map(column).collect()
    }
}

/// A regex for `text` in which counters, times and padding may differ.
fn loosely(text: &str) -> String {
    const FIGURES: &str = r"[\W\de]+";
    lazy_regex!(
        PART = r"(\pL+[0-9]{1,3}\b|[0-9]+th\b|\pL+)|[^\pL0-9]*?[-+]?[0-9](?:e[-+][0-9]|\PL)*|\s+|."
    );
    lazy_regex!(DIGITS = "[0-9]+");
    let loosen = |part: &Captures| match (&part[0], part[0].to_lowercase()) {
        (word, lower) if part.get(1).is_some() && label::is_mark(&lower) => word.to_owned(),
        (_, lower) if part.get(1).is_some() && label::is_passing(&lower) => r"\w+".to_owned(),
        (word, _) if part.get(1).is_some() => DIGITS.replace(word, r"\d+").into_owned(),
        (figures, _) if DIGITS.is_match(figures) => FIGURES.to_owned(),
        (blank, _) if blank.trim().is_empty() => r"\s+".to_owned(),
        // These mean something in a plan or to a shell.
        (sign @ ("#" | "`" | "'" | "*"), _) => format!(r"\x{:02x}", sign.as_bytes()[0]),
        (sign, _) => regex::escape(sign),
    };
    PART.replace_all(text, loosen).into_owned()
}
