//! Splits a line such as ``- **File:** `a.c` `` into its label and its raw value.

use crate::text::lazy_regex;

/// A line without its quote marks, indent and bullet.
pub(super) struct ListItem<'a> {
    pub indent: usize,
    pub bulleted: bool,
    pub body: &'a str,
}

pub(super) struct Labelled {
    pub label: String,
    pub value: String,
}

pub(crate) fn item(line: &str) -> ListItem<'_> {
    lazy_regex!(START = r"^(?: ?> ?)*([\s\u{200b}]*)((?:[-*+•◦–]|[0-9]{1,3}[.)])(?:\s+|$))?");
    let start = START.captures(line).expect("every part is optional");
    ListItem {
        indent: start[1].chars().map(|c| if c == '\t' { 4 } else { 1 }).sum(),
        bulleted: start.get(2).is_some(),
        body: line[start[0].len()..].trim_end(),
    }
}

impl ListItem<'_> {
    /// `columns` is the width of the table that the line may be a row of.
    pub(super) fn labelled(&self, columns: usize) -> Option<Labelled> {
        let body = self.body;
        let row = (body.starts_with('|') || columns > 0).then(|| table_row(body, columns));
        row.flatten().or_else(|| split(body))
    }

    pub(super) fn is_task(&self) -> bool {
        self.bulleted && ["[ ]", "[x]", "[X]"].iter().any(|mark| self.body.starts_with(mark))
    }
}

fn split(body: &str) -> Option<Labelled> {
    lazy_regex!(
        LINE = {
            let marks = r#"([*_`"'“”]*)"#;
            let icon = r"(?:[\u{2190}-\u{2bff}\u{1f000}-\u{1faff}\u{fe0f}]+ ?)?";
            let label = r"([A-Za-z][A-Za-z0-9 \u{a0}_\\-]{0,30}?)";
            format!(r"^{icon}{marks}{icon}{label}{marks}(?: ?\([^()]{{0,40}}\))?\s*[:：=]")
        }
    );
    let parts = LINE.captures(body)?;
    let mut value = &body[parts[0].len()..];
    if value.starts_with("//") {
        return None;
    }
    if parts[3].is_empty() && !parts[1].is_empty() {
        // The marks close after the colon, or else at the end of the line.
        let closing: String = parts[1].chars().rev().collect();
        value = value.strip_prefix(&closing).or(value.strip_suffix(&closing)).unwrap_or(value);
    }
    Some(Labelled { label: parts[2].trim().replace('\\', ""), value: value.trim().to_owned() })
}

fn table_row(body: &str, columns: usize) -> Option<Labelled> {
    let (label, rest) = body.trim_start_matches('|').split_once('|')?;
    let rest = rest.strip_suffix('|').unwrap_or(rest);
    // With two columns, a further `|` can only be a command's pipe.
    let mut in_code = false;
    let ends_cell = |&(at, c): &(usize, char)| {
        in_code ^= c == '`';
        columns > 2 && c == '|' && !in_code && !rest[..at].ends_with('\\')
    };
    let end = rest.char_indices().find(ends_cell).map_or(rest.len(), |(at, _)| at);
    let label = split(&format!("{}:", label.trim()))?.label;
    Some(Labelled { label, value: rest[..end].trim().replace("\\|", "|") })
}

impl Labelled {
    pub(super) fn is_capitalised(&self) -> bool {
        self.label.starts_with(char::is_uppercase)
    }

    /// Whether the value starts as a sentence does, with a plain word and then another.
    pub(super) fn reads_as_sentence(&self) -> bool {
        let mut words = self.value.split_whitespace();
        words
            .next()
            .is_some_and(|first| first.chars().all(|c| c.is_alphabetic() || "'’".contains(c)))
            && words.next().is_some_and(|second| second.starts_with(char::is_alphanumeric))
    }
}
