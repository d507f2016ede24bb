//! What stands before a name on its line, less all that changes from print to print.

use super::{names, units};
use crate::text::lazy_regex;

const RESULTS: [&str; 7] = ["final", "result", "results", "total", "overall", "summary", "metric"];
const SPLITS: [&str; 8] =
    ["train", "training", "val", "valid", "validation", "test", "eval", "dev"];
/// Lines with these words tell of the way to a result, or of what it is compared with.
const ASIDES: [&str; 11] = [
    "train",
    "training",
    "batch",
    "running",
    "warmup",
    "initial",
    "previous",
    "baseline",
    "reference",
    "target",
    "expected",
];

/// What stands before the number of a step.
const COUNTER: &str = r#"(?:\b|_)(?:step|epoch|iter|iteration|batch|round|gen|generation|episode|update)s?["'\s=:#\[(_]*"#;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Label {
    /// The line counts steps or epochs, or is a progress bar.
    pub is_step: bool,
    /// The words that make it another quantity, such as `val`, `mean` and `p99`.
    pub marks: Vec<String>,
    /// Its other words. One that is the value of a field stands as `name=word`.
    pub words: Vec<String>,
}

impl Label {
    pub(super) fn of(before: &str) -> Label {
        lazy_regex!(STEP = format!(r"{COUNTER}[0-9]|%\||\[[=>.]{{5}}"));
        lazy_regex!(TOKEN = r#"([\w./-]+)(?:(?:=|["']: ?|: +(?-u:\b))["']?([\w./+-]+))?"#);
        if !before.contains(char::is_alphabetic) {
            return Label::default();
        }
        let before = before.to_lowercase();
        let mut label = Label { is_step: STEP.is_match(&before), ..Label::default() };
        for token in TOKEN.captures_iter(&before) {
            let (name, value) = (&token[1], token.get(2).map(|value| value.as_str()));
            match value {
                Some(value) if is_figure(value) => {}
                Some(value) if token[0].contains(['=', '"', '\'']) && !is_mark(value) => {
                    label.words.push(format!("{name}={value}"));
                }
                _ => [name].into_iter().chain(value).for_each(|word| label.add(word)),
            }
        }
        if label.is_step {
            // Remarks such as `(new best)` come and go from one step to the next.
            let last = before.split_whitespace().next_back();
            label.marks.retain(|mark| SPLITS.contains(&&**mark) || Some(&**mark) == last);
            label.words.clear();
        }
        label
    }

    fn add(&mut self, token: &str) {
        let token = token.trim_matches(['.', '-', '/']);
        let word = token.trim_end_matches(|c: char| c.is_ascii_digit() || "_-.".contains(c));
        if is_mark(token) {
            self.marks.push(token.to_owned());
        } else if !(word.is_empty() || word.contains(char::is_numeric) || is_passing(word)) {
            self.words.push(word.to_owned());
        }
    }

    pub(super) fn is_bare(&self) -> bool {
        self.marks.is_empty() && self.words.is_empty()
    }

    pub(super) fn says_result(&self) -> bool {
        self.marks.iter().any(|mark| RESULTS.contains(&&**mark))
    }

    pub(super) fn is_aside(&self) -> bool {
        self.marks.iter().any(|mark| ASIDES.contains(&&**mark))
    }

    /// Whether both speak of the same data: `train`, `val` and so on, or neither says.
    pub(super) fn is_same_split(&self, other: &Label) -> bool {
        let has = |label: &Label, split: &str| label.marks.iter().any(|mark| mark == split);
        SPLITS.iter().all(|split| has(self, split) == has(other, split))
    }

    /// Whether `other` is this label, with or without more words.
    pub(super) fn is_within(&self, other: &Label) -> bool {
        self.marks.iter().all(|mark| other.marks.contains(mark))
            && self.words.iter().all(|word| other.words.contains(word))
    }
}

/// The first count of steps or epochs in a line.
pub(super) fn step_in(line: &str) -> Option<f64> {
    lazy_regex!(COUNT = format!("(?i){COUNTER}([0-9]{{1,15}})"));
    COUNT.captures(line)?[1].parse().ok()
}

/// `p99`, `L2`, `top5` and `99th` are names, though they hold digits.
pub(super) fn is_mark(word: &str) -> bool {
    lazy_regex!(RANKED = r"^(?:(?:[a-z]|top-?)[0-9]{1,3}(?:\.[0-9]+)?|[0-9.]+th)$");
    let listed = RESULTS.contains(&word) || ASIDES.contains(&word) || names::is_qualifier(word);
    listed || RANKED.is_match(word)
}

/// A unit, or part of a date.
pub(super) fn is_passing(word: &str) -> bool {
    const DATES: &str =
        "mon tue wed thu fri sat sun jan feb mar apr may jun jul aug sep oct nov dec am pm";
    DATES.split(' ').any(|date| date == word) || units::is_unit(word)
}

fn is_figure(value: &str) -> bool {
    value.trim_start_matches(['-', '+', '.']).starts_with(|c: char| c.is_ascii_digit())
}
