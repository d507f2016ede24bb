//! Parses the list or range that follows `tune:`.

use super::literal::{self, Number};
use crate::text::lazy_regex;

const MOST_CHOICES: usize = 1000;

lazy_regex!(
    RANGE = r"(?i)^(\S+?) *\.\.=? *([^\s,]+)(?:,? +\(?(?:(?:(log)|linear)(?:[ -]scale)?|step +([^\s)]+))\)?)?$"
);

#[derive(Debug, Clone)]
pub(super) enum Spec<'a> {
    List(Vec<&'a str>),
    Range { low: Number<'a>, high: Number<'a>, log: bool, step: Option<Number<'a>> },
}

impl<'a> Spec<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self, String> {
        let Some(parts) = RANGE.captures(text).filter(|parts| !parts[1].contains([',', '"', '\'']))
        else {
            return list(text).map(Spec::List);
        };
        let number = |index| {
            let text = parts.get(index).map_or("", |part| part.as_str());
            literal::number(text).ok_or_else(|| format!("`{text}` is not a number"))
        };
        let (low, high, log) = (number(1)?, number(2)?, parts.get(3).is_some());
        let step = parts.get(4).map(|_| number(4)).transpose()?;
        let width = high.value - low.value;
        if width <= 0.0 || !width.is_finite() {
            Err("a range goes from a lower number to a higher one".into())
        } else if log && low.value <= 0.0 {
            Err("a `log` range must start above 0".into())
        } else if step.is_some_and(|step| step.value <= 0.0 || step.value > width) {
            Err("the step must be above 0 and fit in the range".into())
        } else if low.suffix != high.suffix && !low.suffix.is_empty() && !high.suffix.is_empty() {
            Err("the ends of the range have different units".into())
        } else {
            Ok(Spec::Range { low, high, log, step })
        }
    }

    pub(super) fn is_numeric(&self) -> bool {
        let Spec::List(choices) = self else { return true };
        let suffix = |choice| literal::number(choice).map(|number| number.suffix);
        choices
            .iter()
            .all(|choice| suffix(choice).is_some() && suffix(choice) == suffix(choices[0]))
    }

    pub(super) fn contains(&self, text: &str) -> bool {
        let value = literal::number(text).map(|number| number.value);
        match self {
            Spec::Range { low, high, .. } => {
                value.is_some_and(|value| (low.value..=high.value).contains(&value))
            }
            Spec::List(choices) if self.is_numeric() => {
                choices.iter().any(|choice| literal::number(choice).map(|n| n.value) == value)
            }
            Spec::List(choices) => choices.iter().any(|choice| literal::same(choice, text)),
        }
    }
}

fn list(text: &str) -> Result<Vec<&str>, String> {
    let mut choices = split(text);
    if let [only] = choices[..] {
        if let [b'[', .., b']'] | [b'(', .., b')'] | [b'{', .., b'}'] = only.as_bytes() {
            choices = split(&only[1..only.len() - 1]);
        } else if only.split_whitespace().all(|word| literal::number(word).is_some()) {
            choices = only.split_whitespace().collect();
        }
    }
    if choices.last() == Some(&"") {
        choices.pop();
    }
    // Such a choice would be pasted into the code and crash a cycle.
    let mistyped = |choice: &&&str| {
        let numeric = |word| literal::number(word).is_some();
        let words: Vec<_> = choice.split_whitespace().take(2).collect();
        matches!(words[..], [first, next] if numeric(first) && next.starts_with(char::is_alphanumeric))
            || (literal::quote(choice).is_empty()
                && (choice.contains("..") || choice.contains('…')))
    };
    if choices.len() > MOST_CHOICES {
        Err(format!("the list has more than {MOST_CHOICES} values"))
    } else if choices.contains(&"") {
        Err("the list has an empty value".into())
    } else if let Some(choice) = choices.iter().find(mistyped) {
        Err(format!("`{choice}` is neither a value nor a range"))
    } else if choices.len() < 2 {
        Err("`tune:` needs a range, or at least two values with commas between them".into())
    } else {
        Ok(choices)
    }
}

/// Splits at the commas outside quotes and brackets.
fn split(text: &str) -> Vec<&str> {
    let (mut depth, mut quote) = (0, None);
    let separates = |c: char| {
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (None, '"' | '\'' | '`') => quote = Some(c),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth -= 1,
            _ => {}
        }
        c == ',' && depth == 0 && quote.is_none()
    };
    text.split(separates).map(str::trim).collect()
}
