//! Reads the metric and other named values from an eval's output as it streams by.

mod curve;
mod diverging;
mod forms;
mod label;
mod layout;
mod lines;
mod names;
mod number;
pub mod require;
mod search;
mod suite;
mod units;
mod verdicts;
mod window;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::journal::{Form, Reading, Value};
use crate::text::lazy_regex;
use number::Style;
use search::NameSearch;
use suite::{Asked, CaseGlobs, Chosen, NamedCases, Scanned, ToolScan};
use window::Window;

pub use diverging::NanWatch;
pub use forms::Times;
pub use layout::{Ambiguous, Fault};
pub use lines::Choice;
pub use number::{is_long_integer, parse_reading};
pub use search::compile_pattern;
pub use suite::{CasesChanged, geometric_mean};
pub use units::UnitClash;

/// Why an output holds no usable value of the metric.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoValue {
    NotFinite {
        metric: String,
        text: String,
    },
    Unreadable {
        metric: String,
        text: String,
    },
    Missing {
        metric: String,
        printed: Vec<String>,
        near: Option<String>,
    },
    NoMatch {
        pattern: String,
    },
    /// A known tool has printed cases, and the metric is none of their names or measures.
    NotInSuite {
        metric: String,
        measures: String,
        cases: String,
    },
    BadCase {
        name: String,
    },
    MixedSigns {
        name: String,
    },
    TooManyCases,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Printed {
    /// As far as this run alone tells. A `Layout` reads it as the baseline's was read.
    pub metric: Result<Reading, NoValue>,
    /// The same, with no regard to cases.
    plain: Result<Reading, NoValue>,
    asked: Asked,
    /// The names among `values` that are not a benchmark tool's words.
    own_names: Vec<String>,
    tools: Scanned,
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
    /// Refuses a choice of cases that no climb could use.
    pub fn check_cases(&self) -> Result<()> {
        if self.metric.is_ok() {
            self.asked.check_globs(self.meant().as_ref())?;
        }
        self.chosen().map_or(Ok(()), |chosen| chosen.check_units())
    }

    /// The cases that the metric means, unless the eval sums them up itself.
    fn meant(&self) -> Option<Chosen<'_>> {
        let own = lines::last_of_strongest(&self.lines).map(|at| &self.lines[at]);
        let sums_up = own.is_some_and(|line| line.is_result_beside(&self.tools.after));
        self.asked.meant(&self.tools.cases).filter(|meant| !sums_up || meant.is_named_by_pattern())
    }

    /// Whether `name` is a measure or a case, which the eval does not also print by itself.
    fn is_in_suite(&self, name: &str) -> bool {
        self.tools.knows(name) && !self.own_names.iter().any(|own| own.eq_ignore_ascii_case(name))
    }

    fn chosen(&self) -> Option<Chosen<'_>> {
        self.meant().map(|meant| self.asked.narrow(meant))
    }

    /// Takes out of the cases' names what differs from run to run. hyperfine names a case after its
    /// command, which may hold the folder or the seed.
    pub fn steady_case_names(&mut self, folder: &Path, seed: u32) {
        lazy_regex!(LONG_NUMBER = "[0-9]{5,}");
        let (folder, seed) = (folder.to_string_lossy(), seed.to_string());
        let steady = |found: &regex::Captures| {
            if found[0] == seed { "$UPSLOPE_SEED" } else { &found[0] }.to_owned()
        };
        for case in &mut self.tools.cases {
            case.name = LONG_NUMBER.replace_all(&case.name.replace(&*folder, "."), steady).into();
        }
    }

    /// Rewrites the lines that are kept to be shown and stored, so that they hold no secret.
    pub fn mask_lines(&mut self, mask: impl Fn(&str) -> String) {
        for line in &mut self.lines {
            let lead = line.value_at.map(|at| mask(&line.text[..at]));
            line.text = mask(&line.text);
            line.value_at = lead.filter(|lead| line.text.starts_with(lead)).map(|lead| lead.len());
        }
        self.tools.after = mask(&self.tools.after);
        self.tools.cases.iter_mut().for_each(|case| case.name = mask(&case.name));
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
    tools: ToolScan,
    named: Option<NamedCases>,
    globs: CaseGlobs,
}

impl MetricReader {
    /// `watched` names are searched for in the whole output, like the metric.
    pub fn new(metric: &str, pattern: Option<&str>, watched: &[String]) -> Result<Self> {
        let others = watched.iter().filter(|name| !name.eq_ignore_ascii_case(metric));
        let compiled = pattern.map(compile_pattern).transpose()?;
        Ok(MetricReader {
            named: compiled.as_ref().and_then(NamedCases::of),
            tools: ToolScan::new(compiled),
            globs: CaseGlobs::default(),
            window: Window::default(),
            checks: Default::default(),
            metric: match pattern {
                Some(pattern) => NameSearch::by_pattern(metric, pattern)?,
                None => NameSearch::by_name(metric)?,
            },
            watched: others.map(|name| NameSearch::by_name(name)).collect::<Result<_>>()?,
        })
    }

    /// Reads only the cases that fit one of these globs; with none, all.
    pub fn choosing(self, cases: &[String]) -> Self {
        MetricReader { globs: CaseGlobs::new(cases), ..self }
    }

    /// Takes the next bytes of output. Where they are cut makes no difference.
    pub fn feed(&mut self, bytes: &[u8]) {
        self.tools.feed(bytes);
        self.window.push(bytes, |pieces| {
            self.named.iter_mut().for_each(|named| named.scan(pieces));
            self.metric.scan(pieces);
            self.checks.scan(pieces);
            self.watched.iter_mut().for_each(|search| search.scan(pieces));
        });
    }

    pub fn finish(mut self) -> Printed {
        let pieces = self.window.rest();
        self.named.iter_mut().for_each(|named| named.scan(&pieces));
        self.metric.scan(&pieces);
        self.checks.scan(&pieces);
        self.watched.iter_mut().for_each(|search| search.scan(&pieces));

        let tail = self.window.tail();
        let style = Style::of(&tail);
        let latest = names::latest(&tail, style);
        let lines = self.metric.lines(style);
        let mut tools = self.tools.finish();
        if let Some(named) = self.named {
            tools.has_too_many |= named.has_too_many;
            tools.cases.extend(named.finish(style));
        }
        let plain = match (lines::last_of_strongest(&lines), self.metric.pattern()) {
            (Some(last), _) => lines[last].reading.clone(),
            (None, Some(pattern)) => Err(NoValue::NoMatch { pattern: pattern.to_owned() }),
            (None, None) if !tools.cases.is_empty() => Err(tools.lacks(self.metric.name())),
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
        let (metric, has_pattern) =
            (self.metric.name().to_owned(), self.metric.pattern().is_some());
        let own = if tools.cases.is_empty() { Vec::new() } else { names::set_apart(&tail, style) };
        let own_names = own.into_iter().map(|(name, _)| name).collect();
        let asked = Asked { metric, has_pattern, globs: self.globs };
        let metric = plain.clone();
        let mut printed = Printed {
            metric,
            plain,
            asked,
            own_names,
            tools,
            times_printed,
            values,
            lines,
            verdicts,
            has_traceback,
        };
        if let Some(Ok(mean)) = printed.chosen().map(|it| it.reading()) {
            printed.metric = Ok(mean);
        }
        printed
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
            NoValue::NotInSuite { metric, measures, cases } => {
                write!(f, "the eval printed no `{metric}`; it printed {measures} for {cases}")
            }
            NoValue::BadCase { name } => write!(f, "the case `{name}` has no finite value"),
            NoValue::MixedSigns { name } => {
                write!(
                    f,
                    "the case `{name}` is below zero and others above, so they have no geometric mean"
                )
            }
            NoValue::TooManyCases => write!(f, "the eval printed over 10,000 cases"),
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
