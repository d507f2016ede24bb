//! Finds the `tune:` and `tune where:` comments of a file, in any language.

use std::ops::Range;

use super::SourceFile;
use super::domain::Domain;
use super::spec::Spec;
use super::target;
use crate::error::{Error, Result};
use crate::text::lazy_regex;

const EXAMPLES: &str = "write it as `BLOCK = 32  # tune: 16, 32, 64` or `lr = 0.01  # tune: 1e-4..1e-1 log`, \
                        with one value on the line; or reword the comment";

/// A quoted string. An apostrophe in a word or a Rust lifetime opens none.
const STRING: &str = r#""(?:[^"\\]|\\.)*"|\B'(?:[^'\\]|\\.)*'\B|`[^`]*`"#;

pub(super) fn with_strings(pattern: &str) -> String {
    pattern.replace("STRING", STRING)
}

lazy_regex!(WORD = r"(?i-u)tune(?: +where)? *:");
// Strings are matched only to be stepped over.
lazy_regex!(
    OPENING = with_strings(
        r"&'\w+|STRING|(?:(?<opener>#+|//[/!]?|[/(]\*+|<!--|--\s|;+|%+|!)|--|[,.(])\s*(?<word>(?i:tune(?<where> +where)?) *:)"
    )
);
lazy_regex!(
    CLOSING = with_strings(
        r"STRING|(?<end>\*[/)]|-->|\s#|\s//|\s--\s|\s%\s|;)|\w\s+\((?i:log|step)|[\w\x22'](?<aside>\s+\()"
    )
);
// In a condition, `%`, `//` and brackets are arithmetic.
lazy_regex!(END_OF_CONDITION = with_strings(r"STRING|(?<end>\*[/)]|-->|\s#|;)"));
lazy_regex!(EARLIER_COMMENT = with_strings(r"&'\w+|STRING|(?<start>\s#\s|\s//|/\*|\s--\s)"));
lazy_regex!(COMMENTED_OUT = r"^\s*(?:#|//|--\s|;|%|!|/\*|\*\s)");
lazy_regex!(DIRECTIVE = r"^\s*(?:#\s*(?:define|pragma)|%(?:define|assign))\s|^\s*#\[");

pub(super) struct Marker {
    pub name: String,
    /// Where the value stands in the file.
    pub span: Range<usize>,
    pub domain: Domain,
}

#[derive(Default)]
pub(super) struct Marks<'a> {
    pub markers: Vec<Marker>,
    /// The text of each condition, with its line's number.
    pub conditions: Vec<(usize, &'a str)>,
}

pub(super) fn find(source: &SourceFile) -> Result<Marks<'_>> {
    let text = source.text.trim_start_matches('\u{feff}');
    let mut offset = source.text.len() - text.len();
    let mut marks = Marks::default();
    for (index, line) in text.split_inclusive('\n').enumerate() {
        if WORD.is_match(line) {
            read_line(line.trim_end(), (index + 1, offset), &mut marks).map_err(|cause| {
                let cause = crate::text::one_line(&cause, 200);
                Error::usage(format!("{}:{}: {cause}", source.path, index + 1)).fix(EXAMPLES)
            })?;
        }
        offset += line.len();
    }
    Ok(marks)
}

fn read_line<'a>(
    line: &'a str,
    (number, offset): (usize, usize),
    marks: &mut Marks<'a>,
) -> Result<(), String> {
    let mut from = 0;
    for found in OPENING.captures_iter(line) {
        let (Some(word), start) = (found.name("word"), found.get_match().start()) else { continue };
        if start < from {
            continue;
        }
        let opener = found.name("opener").map(|opener| opener.as_str());
        let before = &line[from..start];
        if from == 0 && COMMENTED_OUT.is_match(before) && !DIRECTIVE.is_match(before) {
            return Ok(());
        }
        let rest = &line[word.end()..];
        if found.name("where").is_some() {
            let condition = up_to(&END_OF_CONDITION, rest);
            marks.conditions.extend(opener.map(|_| (number, condition.trim())));
            continue;
        }
        let (code, spec) = (without_comment(before, opener), up_to(&CLOSING, rest));
        let code_offset = offset + from;
        let parsed = Spec::parse(spec.trim());
        let numeric = parsed.as_ref().is_ok_and(Spec::is_numeric);
        let in_comment = code.len() < before.len();
        let is_marker = match opener {
            // These are also the punctuation of prose and of code.
            Some(";" | "!" | "%") if !in_comment => parsed.is_ok() || before.ends_with([' ', '\t']),
            Some(";" | "!" | "%") | None => numeric && (in_comment || found[0].starts_with("--")),
            Some(_) => true,
        };
        if !is_marker {
            continue;
        }
        if code.trim().is_empty() {
            let one_word_each = spec.split(',').all(|part| part.split_whitespace().count() == 1);
            if numeric || (parsed.is_ok() && one_word_each) {
                return Err(
                    "`tune:` stands on a line of its own, not after the value it marks".into()
                );
            }
            continue;
        }
        let parsed = parsed?;
        let span = target::value(code, &parsed)?;
        marks.markers.push(Marker {
            name: target::name(&code[..span.start]),
            domain: Domain::new(&parsed, &code[span.clone()])?,
            span: code_offset + span.start..code_offset + span.end,
        });
        from = word.end() + spec.len();
    }
    Ok(())
}

fn without_comment<'a>(code: &'a str, opener: Option<&str>) -> &'a str {
    let starts_comment = |start: &regex::Match| match start.as_str().trim() {
        // Python divides with these.
        "//" => opener != Some("#"),
        "/*" => !code[start.end()..].contains("*/"),
        _ => !code[..start.start()].trim().is_empty(),
    };
    let mut starts = EARLIER_COMMENT.captures_iter(code).filter_map(|found| found.name("start"));
    starts.find(starts_comment).map_or(code, |start| &code[..start.start()])
}

fn up_to<'a>(closing: &regex::Regex, rest: &'a str) -> &'a str {
    let end =
        closing.captures_iter(rest).find_map(|found| found.name("end").or(found.name("aside")));
    end.map_or(rest, |end| &rest[..end.start()])
}
