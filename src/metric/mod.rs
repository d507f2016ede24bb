//! Reads the metric and other named values from an eval's output as it streams by.

mod forms;
mod label;
mod layout;
mod lines;
mod names;
mod number;
pub mod require;
mod search;
mod units;
mod verdicts;
mod window;

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::journal::{Form, Reading, Value};
use number::Style;
use search::NameSearch;
use window::Window;

pub use forms::Times;
pub use layout::{Ambiguous, Fault};
pub use lines::Choice;
pub use number::{is_long_integer, parse_reading};
pub use search::compile_pattern;
pub use units::UnitClash;

/// Why an output holds no usable value of the metric.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoValue {
    NotFinite { metric: String, text: String },
    Unreadable { metric: String, text: String },
    Missing { metric: String, printed: Vec<String>, near: Option<String> },
    NoMatch { pattern: String },
}

#[derive(Debug, Clone, PartialEq)]
pub struct Printed {
    pub metric: Result<Reading, NoValue>,
    /// For the metric and each watched name.
    pub times_printed: BTreeMap<String, Times>,
    /// The last value of the metric, of each watched name, and of names near the output's end.
    pub values: BTreeMap<String, Value>,
    /// Each kind of line that prints the metric.
    lines: Vec<lines::MetricLine>,
    verdicts: verdicts::Verdicts,
    has_traceback: bool,
}

impl Printed {
    /// Rewrites the lines that are kept to be shown and stored, so that they hold no secret.
    pub fn mask_lines(&mut self, mask: impl Fn(&str) -> String) {
        for line in &mut self.lines {
            let lead = line.value_at.map(|at| mask(&line.text[..at]));
            line.text = mask(&line.text);
            line.value_at = lead.filter(|lead| line.text.starts_with(lead)).map(|lead| lead.len());
        }
        let verdicts = std::mem::take(&mut self.verdicts).into_iter();
        let masked = |(subject, said): (String, verdicts::CheckResult)| {
            (mask(&subject), verdicts::CheckResult { line: mask(&said.line), ..said })
        };
        self.verdicts = verdicts.map(masked).collect();
    }
}

pub struct MetricReader {
    window: Window,
    metric: NameSearch,
    watched: Vec<NameSearch>,
    checks: verdicts::CheckScan,
}

impl MetricReader {
    /// `watched` names are searched for in the whole output, like the metric.
    pub fn new(metric: &str, pattern: Option<&str>, watched: &[String]) -> Result<Self> {
        let others = watched.iter().filter(|name| !name.eq_ignore_ascii_case(metric));
        Ok(MetricReader {
            window: Window::default(),
            checks: Default::default(),
            metric: match pattern {
                Some(pattern) => NameSearch::by_pattern(metric, pattern)?,
                None => NameSearch::by_name(metric)?,
            },
            watched: others.map(|name| NameSearch::by_name(name)).collect::<Result<_>>()?,
        })
    }

    /// Takes the next bytes of output. Where they are cut makes no difference.
    pub fn feed(&mut self, bytes: &[u8]) {
        self.window.push(bytes, |pieces| {
            self.metric.scan(pieces);
            self.checks.scan(pieces);
            self.watched.iter_mut().for_each(|search| search.scan(pieces));
        });
    }

    pub fn finish(mut self) -> Printed {
        let pieces = self.window.rest();
        self.metric.scan(&pieces);
        self.checks.scan(&pieces);
        self.watched.iter_mut().for_each(|search| search.scan(&pieces));

        let tail = self.window.tail();
        let style = Style::of(&tail);
        let latest = names::latest(&tail, style);
        let lines = self.metric.lines(style);
        let found = match (lines::last_of_strongest(&lines), self.metric.pattern()) {
            (Some(last), _) => lines[last].reading.clone(),
            (None, Some(pattern)) => Err(NoValue::NoMatch { pattern: pattern.to_owned() }),
            (None, None) => Err(missing(self.metric.name().to_owned(), &latest)),
        };

        let mut values: BTreeMap<String, Value> = latest.into_iter().collect();
        let (mut times_printed, mut verdicts) = (BTreeMap::new(), self.checks.verdicts);
        for search in self.watched.iter().chain([&self.metric]) {
            times_printed.insert(search.name().to_owned(), search.times());
            // What the plan says of a name goes before what its words suggest.
            verdicts.retain(|subject, _| !search.is_named(subject));
            values.retain(|name, _| !search.is_named(name));
            values.extend(search.last_value(style).map(|value| (search.name().to_owned(), value)));
        }
        let has_traceback = self.checks.has_traceback;
        Printed { metric: found, times_printed, values, lines, verdicts, has_traceback }
    }
}

/// The values other than the metric, in a line.
pub fn other_values(values: &BTreeMap<String, Value>, metric: &str) -> String {
    let others = values.iter().filter(|(name, _)| !name.eq_ignore_ascii_case(metric));
    others.map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(", ")
}

fn missing(metric: String, latest: &[(String, Value)]) -> NoValue {
    let numbers = latest.iter().filter(|(_, value)| matches!(value, Value::Number(_)));
    let printed: Vec<String> = numbers.map(|(name, _)| name.clone()).collect();
    let wanted = metric.to_lowercase();
    let likeness = |name: &String| {
        let name = name.to_lowercase();
        let nested = name.len() > 2 && (name.contains(&wanted) || wanted.contains(&name));
        strsim::normalized_damerau_levenshtein(&name, &wanted) + if nested { 0.5 } else { 0.0 }
    };
    let near = printed
        .iter()
        .filter(|name| likeness(name) >= 0.6)
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
        .cloned();
    NoValue::Missing { metric, printed, near }
}

impl fmt::Display for NoValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_LISTED: usize = 20;
        match self {
            NoValue::NotFinite { metric, text } => {
                write!(f, "the last `{metric}` printed is {text}, which is not finite")
            }
            NoValue::Unreadable { metric, text } if text.is_empty() => {
                write!(f, "the last `{metric}` printed has no value after it")
            }
            NoValue::Unreadable { metric, text } => {
                write!(f, "the last `{metric}` printed is `{text}`, which is not one number")
            }
            NoValue::NoMatch { pattern } => {
                write!(f, "nothing that the eval printed matches the pattern `{pattern}`")
            }
            NoValue::Missing { metric, printed, .. } if printed.is_empty() => {
                write!(f, "the eval printed no `{metric}=NUMBER`, and no other named number")
            }
            NoValue::Missing { metric, printed, near } => {
                let listed = printed[printed.len().saturating_sub(MOST_LISTED)..].join(", ");
                let more = if printed.len() > MOST_LISTED { "…, " } else { "" };
                write!(f, "the eval printed no `{metric}`; it printed {more}{listed}")?;
                near.iter().try_for_each(|near| write!(f, " (did you mean `{near}`?)"))
            }
        }
    }
}

impl std::error::Error for NoValue {}
