//! Parses a `require` line.

use super::settings::{Bound, Relation, Requirement};
use super::values::is_not;
use crate::error::{Error, Result};
use crate::journal::Reading;
use crate::metric::{is_long_integer, parse_reading};
use crate::text::lazy_regex;

lazy_regex!(SIGN = "<=|>=|==|!=|=<|=>|[<>=≤≥≠]");

/// The limits on one line, which `, `, `;` or `and` may join.
pub(super) fn parse(line: &str) -> Result<Vec<Requirement>> {
    lazy_regex!(BETWEEN = r", +|; *| +(?:and|&&) +");
    match SIGN.find_iter(line).count() {
        0 | 1 => Ok(vec![one(line)?]),
        _ => BETWEEN.split(line).map(one).collect(),
    }
}

fn one(text: &str) -> Result<Requirement> {
    let bad = || {
        let fix = "write it as in `memory <= 48000`, `memory <= baseline * 1.05`, `seconds <= best * 1.1` or `tests == PASS`; rules in words go in `constraints`";
        is_not(text, "a limit on a printed value", fix)
    };
    let sign = SIGN.find(text).ok_or_else(bad)?;
    let (name, limit) = (text[..sign.start()].trim(), text[sign.end()..].trim());
    if name.is_empty() || parse_reading(name).is_some() || SIGN.is_match(limit) {
        return Err(bad());
    }
    let comparison = match sign.as_str() {
        "<" => Relation::Less,
        "<=" | "=<" | "≤" => Relation::AtMost,
        "=" | "==" => Relation::Equal,
        "!=" | "≠" => Relation::NotEqual,
        ">" => Relation::Greater,
        _ => Relation::AtLeast,
    };
    let word = limit.trim_matches(['"', '\'', '“', '”', '‘', '’']);
    let one_word = !word.is_empty() && (word != limit || !word.contains(char::is_whitespace));
    let equality = matches!(comparison, Relation::Equal | Relation::NotEqual);
    let number = parse_reading(word).filter(|_| !(equality && is_long_integer(word)));
    let bound = if let Some(bound) = relative(&limit.to_lowercase().replace(' ', "")) {
        bound
    } else if limit.to_lowercase().contains("baseline") {
        return Err(bad());
    } else if let Some(Reading { value, unit }) = number {
        Bound::Number { value, unit }
    } else if one_word && equality {
        Bound::Word(word.to_owned())
    } else {
        return Err(Error {
            cause: format!("`{}` is not a number", crate::text::head(limit, 80)),
            ..bad()
        });
    };
    Ok(Requirement { text: text.trim().to_owned(), name: name.to_owned(), comparison, bound })
}

/// `baseline`, `baseline*1.05`, `1.05*baseline`, `baseline/2`, `baseline+10` or `baseline+5%`,
/// or the same with `best`.
fn relative(limit: &str) -> Option<Bound> {
    lazy_regex!(
        FORM = {
            let number = r"[0-9.]+(?:e-?[0-9]+)?%?";
            let form = format!(
                r"^(?:({number})[*x×]?)?(?:baseline|best)(?:([*x×/])({number}))?(?:([-+])({number}))?$"
            );
            form
        }
    );
    let parts = FORM.captures(limit)?;
    let part = |group| parts.get(group).map(|found| found.as_str());
    let number = |text: &str| match text.strip_suffix('%') {
        Some(percent) => percent.parse::<f64>().ok().map(|percent| percent / 100.0),
        None => text.parse().ok(),
    };
    let factor = part(3).map_or(Some(1.0), number)?;
    let mut times = part(1).map_or(Some(1.0), number)?;
    times *= if part(2) == Some("/") { factor.recip() } else { factor };
    let mut plus =
        part(5).map_or(Some(0.0), number)? * if part(4) == Some("-") { -1.0 } else { 1.0 };
    if part(5).is_some_and(|shift| shift.ends_with('%')) {
        times *= 1.0 + std::mem::take(&mut plus);
    }
    let bound = match limit.contains("best") {
        true => Bound::Best { times, plus },
        false => Bound::Baseline { times, plus },
    };
    (times.is_finite() && plus.is_finite()).then_some(bound)
}
