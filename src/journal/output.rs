//! What an eval printed, as the journal stores it. `metric` does the reading.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub value: f64,
    pub unit: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Value {
    /// Always finite: `nan` and `inf` are words, and so is an integer too long for a float.
    Number(Reading),
    Word(String),
}

impl fmt::Display for Reading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let figure = text::figure(self.value, 12);
        match self.unit.as_deref() {
            None => f.write_str(&figure),
            Some(unit @ ("%" | "x")) => write!(f, "{figure}{unit}"),
            Some(unit) => write!(f, "{figure} {unit}"),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Number(reading) => reading.fmt(f),
            Value::Word(word) => f.write_str(word),
        }
    }
}

/// The strongest first. A value is read from the strongest form that the output has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    /// `loss=0.5`, or a match of `pattern`
    Assigned,
    /// `loss 0.5`, `| loss | 0.5 |`
    Adjacent,
    /// `val loss: 0.5`
    QualifiedAssigned,
    /// `val loss 0.5`
    QualifiedAdjacent,
}

/// What the baseline teaches about how to read a run. The default is that of no run: it reads the
/// last value, and expects no unit.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Layout {
    pub unit: Option<String>,
    /// The metric and the names in `require` that every run printed once, and in which form.
    pub(crate) printed_once: BTreeMap<String, Form>,
    /// The line that the value is read from. The first release did not record it.
    pub(crate) source: Option<ValueLine>,
    /// The checks that every run passed, by subject, each with its line.
    pub(crate) verdicts: BTreeMap<String, String>,
    /// No run printed a Python traceback, so one means that the eval has swallowed an error.
    pub bars_tracebacks: bool,
    /// What the eval gives for code that cannot run, where that would count as a gain.
    pub broken_values: Vec<f64>,
    /// Where the value is the geometric mean of cases. A climb that began without goes on without.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suite: Option<Box<Suite>>,
}

/// The cases that every run must print.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Suite {
    /// What printed them, such as `criterion` or `hyperfine JSON`; or `pattern`, if that names them.
    pub tools: Vec<String>,
    /// Such as `time` or `allocs/op`; or `pattern`, if only that knows it.
    pub measure: String,
    /// In the order printed.
    pub(crate) cases: Vec<SuiteCase>,
    /// How many more the tools printed, which the plan does not choose.
    pub left_out: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct SuiteCase {
    pub(crate) name: String,
    /// How often each run printed it, if all agreed.
    pub(crate) times: Option<u64>,
}

impl Suite {
    /// In the order printed.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.cases.iter().map(|case| &*case.name)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ValueLine {
    pub(crate) line: String,
    pub(crate) kind: LineKind,
    /// The other lines that print the metric's name.
    pub(crate) others: Vec<LineKind>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct LineKind {
    pub(crate) shape: LineShape,
    /// Of the label's words, which may hold a secret.
    pub(crate) digest: String,
}

/// What stays of a line when a change renames what it reports on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct LineShape {
    pub(crate) form: Form,
    pub(crate) is_step: bool,
    pub(crate) marks: Vec<String>,
    pub(crate) words: usize,
}
