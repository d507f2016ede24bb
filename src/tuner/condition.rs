//! A `tune where:` comment: an expression over a file's knobs that every setting must meet.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use minijinja::value::Rest;
use minijinja::{Environment, Expression, Value};

use super::marker::with_strings;
use super::{Knob, literal};
use crate::text::lazy_regex;

const LONGEST: usize = 1000;

lazy_regex!(C_OPERATOR = with_strings(r"STRING|&&|\|\||!=?"));

/// With none of the library's own functions, which can loop.
static LANGUAGE: LazyLock<Environment> = LazyLock::new(|| {
    let mut language = Environment::empty();
    language.add_function("min", |values: Rest<Value>| values.iter().min().cloned());
    language.add_function("max", |values: Rest<Value>| values.iter().max().cloned());
    language.add_function("abs", minijinja::filters::abs);
    language
});

#[derive(Debug, Clone)]
pub(super) struct Condition {
    expression: Arc<Expression<'static, 'static>>,
    /// Each name that it uses, with the knob's place among all knobs.
    knobs: BTreeMap<String, usize>,
}

impl Condition {
    /// `first` is the place of the file's first knob, and the file's are the last of `all`.
    pub(super) fn new(text: &str, all: &[Knob], first: usize) -> Result<Condition, String> {
        if text.len() > LONGEST {
            return Err(format!("the condition is longer than {LONGEST} bytes"));
        }
        let text = C_OPERATOR.replace_all(text, |found: &regex::Captures| match &found[0] {
            "&&" => " and ".to_owned(),
            "||" => " or ".to_owned(),
            "!" => " not ".to_owned(),
            other => other.to_owned(),
        });
        let expression = LANGUAGE
            .compile_expression_owned(text.into_owned())
            .map_err(|error| format!("the condition is no expression: {}", detail(&error)))?;
        let names: Vec<String> = all.iter().map(|knob| knob.name.replace('-', "_")).collect();
        let mut used: Vec<String> = expression.undeclared_variables(false).into_iter().collect();
        used.sort();
        let mut knobs = BTreeMap::new();
        for name in used {
            match (first..all.len()).filter(|at| names[*at] == name).collect::<Vec<_>>()[..] {
                [only] => drop(knobs.insert(name, only)),
                [] if LANGUAGE.globals().any(|(function, _)| function == name) => {}
                [] if first == all.len() => return Err("this file has no knob".into()),
                [] => {
                    let known = names[first..].join(", ");
                    return Err(format!("`{name}` is no knob of this file, which has {known}"));
                }
                _ => return Err(format!("more than one knob of this file is called `{name}`")),
            }
        }
        match knobs.is_empty() {
            true => Err("the condition names no knob".into()),
            false => Ok(Condition { expression: Arc::new(expression), knobs }),
        }
    }

    pub(super) fn knobs(&self) -> impl ExactSizeIterator<Item = usize> {
        self.knobs.values().copied()
    }

    /// The error says why it cannot be worked out for this setting, as with a division by zero.
    pub(super) fn is_met(&self, all: &[Knob], point: &[u64]) -> Result<bool, String> {
        let value = |(name, &at): (&String, &usize)| {
            let domain = &all[at].domain;
            (name.clone(), value_of(&domain.text(point[at]), domain.is_ordered()))
        };
        let values: BTreeMap<String, Value> = self.knobs.iter().map(value).collect();
        let result = self.expression.eval(Value::from(values));
        result.map(|result| result.is_true()).map_err(|error| detail(&error))
    }
}

fn detail(error: &minijinja::Error) -> String {
    error.detail().map_or_else(|| error.kind().to_string(), str::to_owned)
}

/// A suffix is left out only where all of the knob's values have the same.
fn value_of(text: &str, is_ordered: bool) -> Value {
    let word = literal::unquoted(text);
    match literal::number(text).filter(|number| is_ordered || number.suffix.is_empty()) {
        Some(number) if number.is_whole() && !number.is_float() => Value::from(number.value as i64),
        Some(number) => Value::from(number.value),
        None if literal::is_boolean(word) => Value::from(word.eq_ignore_ascii_case("true")),
        None if ["None", "null", "nil"].contains(&text) => Value::from(()),
        None => Value::from(word),
    }
}
