//! Which part of a line of code a marker means, and what it is called.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::literal;
use super::marker::with_strings;
use super::spec::Spec;
use crate::text::lazy_regex;

const LONGEST_CODE: usize = 10_000;

lazy_regex!(
    ATOM = with_strings(
        r"&'\w+|\{\w+:-|<-|(?<bound>\w+)\.\.=?|\.\.=?|(?<atom>STRING|[-+]?\.?\w+(?:[-+./]\w+)*\.?%?)"
    )
);
lazy_regex!(ASSIGNS = r"(?:[^=!<>]=|[^:]:|=>|<-|:-|define\s+\w+\s)\s*$");
lazy_regex!(UNPACKS = r"^\s*\w+(?:,\s*\w+)+\s*:?=");
lazy_regex!(ENDS_VALUE = r"^\s*(?:[,;)\]}\\]|/\*|$)");
lazy_regex!(RIGHT_SIDE = r"(?:^[^=]*=>?|^[^:]*:|define\s+\w+\s)\s*(.*?)[\s,;]*$");
/// The most telling way to name a value comes first.
static NAMES: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    [
        r#"["']-*([\w-]+)["'].*\bdefault\s*=\s*$"#,
        r"\b(?:var|const)\s+(\w+)\s+(?:u?int|float|string|bool)\d*\s*=\s*$",
        r"(\w+)\s*:\s*[^\s:=,()][^=,()]*=\s*$",
        r#"([\p{L}_][\w-]*)["'\]\s]*(?:[:?+]*=>?|:|<-)[^=:,]*$"#,
        r"([\p{L}_][\w-]*)[^\p{L}_]*$",
    ]
    .map(|text| Regex::new(text).expect("a valid pattern"))
});

/// The span of the value: the only one that is assigned, or the only one that `spec` allows.
pub(super) fn value(code: &str, spec: &Spec) -> Result<Range<usize>, String> {
    if code.len() > LONGEST_CODE {
        return Err(format!("the line is longer than {LONGEST_CODE} bytes"));
    }
    let numeric = spec.is_numeric();
    let text = |span: &Range<usize>| &code[span.clone()];
    let right_side =
        RIGHT_SIDE.captures(code).and_then(|found| found.get(1)).map(|side| side.range());
    if let Some(side) = right_side.filter(|side| spec.contains(text(side))) {
        return Ok(side);
    }
    let all: Vec<_> = ATOM
        .captures_iter(code)
        .filter_map(|found| Some(found.name("atom").or(found.name("bound"))?.range()))
        .collect();
    let is_assigned = |span: &Range<usize>| {
        ENDS_VALUE.is_match(&code[span.end..]) && ASSIGNS.is_match(&code[..span.start])
    };
    let unpacks = UNPACKS.is_match(code);
    let assigned: Vec<_> =
        all.iter().filter(|span| !unpacks && is_assigned(span)).cloned().collect();
    for pool in [&assigned, &all] {
        let alike: Vec<_> = pool.iter().filter(|span| resembles(text(span), spec)).collect();
        let allowed: Vec<_> = pool.iter().filter(|span| spec.contains(text(span))).collect();
        match (&allowed[..], &alike[..]) {
            ([only], _) => return Ok((*only).clone()),
            ([], [only]) if numeric || assigned.contains(only) => return Ok((*only).clone()),
            ([a, b, ..], _) | ([], [a, b, ..]) if numeric || !allowed.is_empty() => {
                return Err(format!("`tune:` could mean `{}` or `{}`", text(a), text(b)));
            }
            _ => {}
        }
    }
    match &assigned[..] {
        [only] if ["None", "null", "nil", "auto"].contains(&literal::unquoted(text(only))) => {
            Ok(only.clone())
        }
        _ if numeric => Err("there is no number before `tune:`".into()),
        _ => Err("nothing before `tune:` is like the values that it lists".into()),
    }
}

/// Whether a value that `spec` does not allow could still be the one it replaces.
fn resembles(text: &str, spec: &Spec) -> bool {
    let is_number = |text| literal::number(text).is_some();
    let is_prose = |choice: &str| {
        choice.contains(' ') && choice.chars().all(|c| c.is_alphabetic() || c == ' ')
    };
    match spec {
        Spec::Range { .. } => is_number(text),
        Spec::List(choices) => {
            choices.iter().any(|choice| is_number(choice) == is_number(text))
                && !choices.iter().any(|choice| is_prose(choice))
        }
    }
}

/// Names a knob after the code before its value.
pub(super) fn name(before: &str) -> String {
    let found = NAMES.iter().find_map(|name| name.captures(before));
    found.map_or_else(|| "value".to_owned(), |found| found[1].to_owned())
}
