//! Status words whose meaning depends on which other words the log has.

use super::{Notes, Part, order, status};
use crate::report::{LogRow, RowStatus, Rows};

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
pub(super) fn settle(rows: &mut Rows, parts: &[Part], notes: &mut Notes) -> Option<String> {
    for part in parts {
        let first = rows.get(part.rows.start);
        let is_rival = |row: LogRow| row.word == first.word || order::opens_a_log(&row);
        if is_unknown(&first) && !rows.iter(part.rows.clone()).skip(1).any(is_rival) {
            notes.add(format!("`{}` in the first row counts as the baseline.", first.word));
            rows.heads[part.rows.start].status = RowStatus::Baseline;
        }
    }
    let all = 0..rows.heads.len();
    let has_keeps = rows.heads.iter().any(|head| head.status == RowStatus::Keep);
    let has_discards = rows.iter(all.clone()).any(|row| {
        row.status == RowStatus::Discard && status::classify(row.word, false) == RowStatus::Discard
    });
    let resets_drop =
        !has_discards && rows.iter(all.clone()).filter(|row| row.word == "reset").count() > 1;
    let mut recast = |test: fn(&LogRow) -> bool, status: RowStatus, meaning: &str| {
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
        let ran_well = |row: &LogRow| row.status == RowStatus::Undecided && row.value.is_some();
        recast(ran_well, RowStatus::Keep, "counts as kept, since other rows were dropped");
    }
    if resets_drop {
        recast(
            |row| row.word == "reset",
            RowStatus::Discard,
            "counts as dropped, as by `git reset`",
        );
    }
    match has_keeps {
        true => recast(is_unknown, RowStatus::Other, "is unknown, and counts as not kept"),
        false => recast(is_unknown, RowStatus::Undecided, "is unknown, and counts as undecided"),
    }
}

fn is_unknown(row: &LogRow) -> bool {
    row.status == RowStatus::Other
        && row.value.is_some()
        && row.word.contains(char::is_alphabetic)
        && !ASIDE.contains(&row.word)
        && status::classify(row.word, true) == RowStatus::Other
}
