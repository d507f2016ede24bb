//! Status words whose meaning depends on which other words the log has.

use super::{Notes, Part, order, status};
use crate::report::{Row, Rows, Status};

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
pub fn settle(rows: &mut Rows, parts: &[Part], notes: &mut Notes) -> Option<String> {
    for part in parts {
        let first = rows.get(part.rows.start);
        let is_rival = |row: Row| row.word == first.word || order::opens_a_log(&row);
        if is_unknown(&first) && !rows.iter(part.rows.clone()).skip(1).any(is_rival) {
            notes.add(format!("`{}` in the first row counts as the baseline.", first.word));
            rows.heads[part.rows.start].status = Status::Baseline;
        }
    }
    let all = 0..rows.heads.len();
    let has_keeps = rows.heads.iter().any(|head| head.status == Status::Keep);
    let has_discards = rows.iter(all.clone()).any(|row| {
        row.status == Status::Discard && status::classify(row.word, false) == Status::Discard
    });
    let resets_drop =
        !has_discards && rows.iter(all.clone()).filter(|row| row.word == "reset").count() > 1;
    let mut recast = |test: fn(&Row) -> bool, status: Status, meaning: &str| {
        let mut words: Vec<String> = Vec::new();
        for index in all.clone() {
            let row = rows.get(index);
            if test(&row) {
                if words.len() < 4 && !words.iter().any(|word| word == row.word) {
                    words.push(row.word.to_owned());
                }
                rows.heads[index].status = status;
            }
        }
        let words = (!words.is_empty()).then(|| format!("`{}`", words.join("`, `")))?;
        notes.add(format!("Status {words} {meaning}."));
        Some(words)
    };
    if has_discards && !has_keeps {
        let ran_well = |row: &Row| row.status == Status::Undecided && row.value.is_some();
        recast(ran_well, Status::Keep, "counts as kept, since other rows were dropped");
    }
    if resets_drop {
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
        && !ASIDE.contains(&row.word)
        && status::classify(row.word, true) == Status::Other
}
