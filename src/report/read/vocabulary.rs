//! Status words whose meaning depends on which other words the log has.

use super::{Part, order, status};
use crate::report::{Row, Status};

/// Words for rows that are neither kept nor dropped.
const ASIDE: [&str; 10] = [
    "no status",
    "ref",
    "reference",
    "config",
    "skip",
    "skipped",
    "pending",
    "running",
    "blocked",
    "deferred",
];

/// Settles those rows, with notes. Returns the words that remain unknown, ready for a message.
pub fn settle(parts: &mut [Part], notes: &mut Vec<String>) -> Option<String> {
    for part in parts.iter_mut() {
        if let [first, rest @ ..] = &mut part.rows[..]
            && is_unknown(first)
            && !rest.iter().any(|row| row.word == first.word || order::opens_a_log(row))
        {
            first.status = Status::Baseline;
            notes.push(format!("`{}` in the first row counts as the baseline.", first.word));
        }
    }
    let mut rows: Vec<_> = parts.iter_mut().flat_map(|part| &mut part.rows).collect();
    let has_keeps = rows.iter().any(|row| row.status == Status::Keep);
    let has_discards = rows.iter().any(|row| {
        row.status == Status::Discard && status::classify(&row.word, false) == Status::Discard
    });
    let resets = rows.iter().filter(|row| row.word == "reset").count();
    let mut recast = |test: fn(&Row) -> bool, status: Status, meaning: &str| {
        let mut words: Vec<String> = Vec::new();
        for row in rows.iter_mut().filter(|row| test(row)) {
            row.status = status;
            if words.len() < 4 && !words.contains(&row.word) {
                words.push(row.word.clone());
            }
        }
        let words = (!words.is_empty()).then(|| format!("`{}`", words.join("`, `")))?;
        notes.push(format!("Status {words} {meaning}."));
        Some(words)
    };
    if has_discards && !has_keeps {
        let ran_well = |row: &Row| row.status == Status::Undecided && row.value.is_some();
        recast(ran_well, Status::Keep, "counts as kept, since other rows were dropped");
    }
    if !has_discards && resets > 1 {
        recast(|row| row.word == "reset", Status::Discard, "counts as dropped, as by `git reset`");
    }
    match has_keeps {
        true => recast(is_unknown, Status::Other, "is unknown, and counts as not kept"),
        false => recast(is_unknown, Status::Undecided, "is unknown, and counts as undecided"),
    }
}

fn is_unknown(row: &Row) -> bool {
    row.status == Status::Other
        && row.value.is_some()
        && row.word.contains(char::is_alphabetic)
        && !ASIDE.contains(&row.word.as_str())
        && status::classify(&row.word, true) == Status::Other
}
