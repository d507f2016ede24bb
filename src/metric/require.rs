//! Holds a run's printed values to the plan's `require` lines.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::units::without_float_dust;
use super::{Reading, Value, is_long_integer, parse_reading};
use crate::judge::Limit;

/// A limit on a printed value other than the metric.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Requirement {
    /// The line as typed, for messages.
    pub text: String,
    pub name: String,
    pub comparison: Relation,
    pub bound: Bound,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    Less,
    AtMost,
    Equal,
    NotEqual,
    AtLeast,
    Greater,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    Number {
        value: f64,
        unit: Option<String>,
    },
    /// `baseline * times + plus`
    Baseline {
        times: f64,
        plus: f64,
    },
    /// The same, with the best version's value.
    Best {
        times: f64,
        plus: f64,
    },
    Word(String),
}

const SECONDS: &str = "seconds";

type Values = BTreeMap<String, Value>;

impl Requirement {
    pub fn is_against_best(&self) -> bool {
        matches!(self.bound, Bound::Best { .. })
    }
}

/// `Err` is a one-line reason. A value that is missing or not finite never passes. For a limit
/// against the best, `baseline` is what the best printed.
pub fn check(requirement: &Requirement, values: &Values, baseline: &Values) -> Result<(), String> {
    let Requirement { text, name, comparison, bound } = requirement;
    let fails = |why: String| format!("`{text}` fails: {why}");
    let value = usable(name, values, "the eval").map_err(fails)?;
    let (holds, against) = match bound {
        Bound::Word(word) => (same_word(*comparison, value, word), String::new()),
        Bound::Number { value: limit, .. } => {
            let printed = amount(requirement, values, baseline)?;
            (compare(*comparison, printed, *limit), String::new())
        }
        Bound::Baseline { times, plus } | Bound::Best { times, plus } => {
            let rival =
                if requirement.is_against_best() { "the best version" } else { "the baseline" };
            let first = usable(name, baseline, rival).map_err(fails)?;
            let unscaled = (*times, *plus) == (1.0, 0.0);
            let equality = matches!(comparison, Relation::Equal | Relation::NotEqual);
            if let (Value::Word(word), true) = (first, unscaled && equality) {
                (same_word(*comparison, value, word), format!(", against {word}"))
            } else {
                let no_number = || fails(format!("{rival}'s {name} is {first}, not a number"));
                let mut limit = reading(first).ok_or_else(no_number)?;
                if !unscaled {
                    limit.value = without_float_dust(limit.value * times + plus);
                }
                let printed = number(name, value, limit.unit.as_deref()).map_err(fails)?;
                (compare(*comparison, printed, limit.value), format!(", against {limit}"))
            }
        }
    };
    if holds { Ok(()) } else { Err(fails(format!("{name} is {value}{against}"))) }
}

/// The requirement as the judge takes it, if it bounds a number that differed between the
/// baseline's `runs`. One run settles any other.
pub fn noisy_limit(requirement: &Requirement, baseline: &Values, runs: &[Values]) -> Option<Limit> {
    let is_ceiling = match requirement.comparison {
        Relation::Less | Relation::AtMost => true,
        Relation::AtLeast | Relation::Greater => false,
        Relation::Equal | Relation::NotEqual => return None,
    };
    let (times, plus) = match requirement.bound {
        Bound::Number { value, .. } => (0.0, value),
        Bound::Baseline { times, plus } | Bound::Best { times, plus } => (times, plus),
        Bound::Word(_) => return None,
    };
    let amounts = runs.iter().map(|values| amount(requirement, values, baseline).ok());
    let baseline: Vec<f64> = amounts.collect::<Option<_>>()?;
    let varies = baseline.iter().any(|value| *value != baseline[0]);
    varies.then_some(Limit { is_ceiling, times, plus, baseline })
}

/// The number that the requirement bounds, in its limit's unit. `Err` is a one-line reason.
pub fn amount(
    requirement: &Requirement,
    values: &Values,
    baseline: &Values,
) -> Result<f64, String> {
    let Requirement { text, name, bound, .. } = requirement;
    let amount = usable(name, values, "the eval").and_then(|value| {
        // A bare limit is in the baseline's unit, so that 1.2 GB does not pass for under 900 MB.
        let unit = match (bound, find(name, baseline).unwrap_or(value)) {
            (Bound::Number { unit: Some(unit), .. }, _) => Some(unit.as_str()),
            (_, Value::Number(first)) => first.unit.as_deref(),
            _ => None,
        };
        number(name, value, unit)
    });
    amount.map_err(|why| format!("`{text}` fails: {why}"))
}

/// Each run's values, without those that were the same in all.
pub fn varying(runs: &[Values]) -> Vec<Values> {
    let varies = |name: &String| runs.iter().any(|run| run.get(name) != runs[0].get(name));
    let pick = |run: &Values| run.clone().into_iter().filter(|(name, _)| varies(name)).collect();
    runs.iter().map(pick).collect()
}

pub fn is_printed(requirement: &Requirement, values: &Values) -> bool {
    find(&requirement.name, values).is_some()
}

/// With the run's wall time as `seconds`, unless the `baseline` prints a value of that name itself.
pub fn timed(values: &Values, seconds: f64, baseline: &Values) -> Values {
    let mut values = values.clone();
    if find(SECONDS, baseline).is_none() {
        let reading = Reading { value: (seconds * 1e6).round() / 1e6, unit: Some("s".into()) };
        values.retain(|name, _| !name.eq_ignore_ascii_case(SECONDS));
        values.insert(SECONDS.to_owned(), Value::Number(reading));
    }
    values
}

pub fn is_on_wall_time(requirement: &Requirement, baseline: &Values) -> bool {
    requirement.name.eq_ignore_ascii_case(SECONDS) && find(SECONDS, baseline).is_none()
}

fn find<'a>(name: &str, values: &'a Values) -> Option<&'a Value> {
    let any_case =
        || values.iter().find(|(key, _)| name.len() > 1 && key.eq_ignore_ascii_case(name));
    values.get(name).or_else(|| any_case().map(|(_, value)| value))
}

fn usable<'a>(name: &str, values: &'a Values, printer: &str) -> Result<&'a Value, String> {
    let value = find(name, values).ok_or_else(|| format!("{printer} printed no `{name}`"))?;
    let finite = match value {
        Value::Word(word) if word.is_empty() => {
            return Err(format!("{printer} printed `{name}` with no value"));
        }
        Value::Number(reading) => reading.value.is_finite(),
        Value::Word(word) => {
            let bare = word.trim_start_matches(['-', '+', '−']);
            !bare.parse::<f64>().is_ok_and(|number| !number.is_finite())
                && bare != "∞"
                && !bare.starts_with("1.#")
        }
    };
    finite.then_some(value).ok_or_else(|| format!("{printer} printed {value} for `{name}`"))
}

fn reading(value: &Value) -> Option<Reading> {
    match value {
        Value::Number(reading) => Some(reading.clone()),
        Value::Word(word) => parse_reading(word).filter(|_| is_long_integer(word)),
    }
}

fn number(name: &str, value: &Value, unit: Option<&str>) -> Result<f64, String> {
    let Some(reading) = reading(value) else {
        return Err(format!("{name} is {value}, which is not a number"));
    };
    // `peak_mb=900` carries its unit in its name.
    let named = name.rsplit_once('_').filter(|_| reading.unit.is_none() && unit.is_some());
    let printed_in = named.map(|(_, suffix)| suffix.to_owned()).or_else(|| reading.unit.clone());
    Reading { value: reading.value, unit: printed_in }.in_unit(unit).map_err(|_| match unit {
        Some(unit) => format!("{name} is {value}, which cannot be put in `{unit}`"),
        None => format!("{name} is {value}, and the baseline's had no unit"),
    })
}

fn compare(comparison: Relation, value: f64, limit: f64) -> bool {
    match comparison {
        Relation::Less => value < limit,
        Relation::AtMost => value <= limit,
        Relation::Equal => value == limit,
        Relation::NotEqual => value != limit,
        Relation::AtLeast => value >= limit,
        Relation::Greater => value > limit,
    }
}

fn same_word(comparison: Relation, value: &Value, word: &str) -> bool {
    let same = value.to_string().to_lowercase() == word.to_lowercase();
    match comparison {
        Relation::Equal => same,
        Relation::NotEqual => !same,
        _ => false,
    }
}
