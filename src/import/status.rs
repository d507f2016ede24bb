//! The words that loops use for what became of an experiment.

use crate::report::RowStatus;
use crate::text;

/// A status cell in lower case, without decoration such as `**Keep.**` or an emoji.
pub(super) fn word(cell: &str) -> String {
    if !cell.is_empty() && cell.len() < 30 && cell.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return cell.to_owned();
    }
    let whole: String = text::one_line(cell, 30).chars().map(super::cells::narrow).collect();
    match whole.trim_matches(|c: char| !c.is_alphanumeric()) {
        "" => whole,
        word => word.to_lowercase(),
    }
}

pub(super) fn of(cell: &str) -> RowStatus {
    classify(&word(cell), false)
}

/// Whether the cell is a status and nothing more: "keep the cache warm" is a description.
pub(super) fn is_word(cell: &str) -> bool {
    let cell = cell.trim();
    cell.len() <= 24 && cell.matches(' ').count() <= 1 && of(cell) != RowStatus::Other
}

/// `measured`: the row has a value other than 0, so "failed" means that it failed to gain.
pub(super) fn classify(word: &str, measured: bool) -> RowStatus {
    let begins = |stems: &[&str]| stems.iter().any(|stem| word.starts_with(stem));
    let bare = || word.replace(['-', '_', ' '], "");
    match word {
        "baseline" => RowStatus::Baseline,
        _ if begins(&["keep", "kept", "accept", "improve", "committed"]) => RowStatus::Keep,
        _ if begins(&["discard", "revert", "regress", "worse", "roll", "kill"]) => {
            RowStatus::Discard
        }
        _ if word.contains("baseline") || word == "reset" => RowStatus::Reset,
        _ if begins(&["timeout", "timed"]) => RowStatus::Timeout,
        _ if begins(&["crash", "error", "oom"]) || word.ends_with("error") => RowStatus::Crash,
        _ if begins(&["fail"]) && measured => RowStatus::Discard,
        _ if begins(&["fail"]) => RowStatus::Crash,
        _ if begins(&["reject", "invalid"]) || word.contains("fail") => RowStatus::Rejected,
        "pass" | "passed" | "ok" | "success" | "successful" | "succeeded" => RowStatus::Undecided,
        _ => match bare().as_str() {
            "nochange" | "noop" | "unchanged" => RowStatus::NoChange,
            "initial" | "init" | "base" | "start" | "original" => RowStatus::Baseline,
            "commit" | "better" | "faster" | "best" | "newbest" | "win" | "won" | "adopted"
            | "promoted" | "merged" | "retained" | "applied" | "approved" => RowStatus::Keep,
            "same" | "noimprovement" | "nogain" | "notkept" | "notimproved" | "notbetter"
            | "nobetter" | "slower" | "tie" | "neutral" | "lose" | "lost" | "drop" | "dropped"
            | "undo" | "undone" | "abandoned" => RowStatus::Discard,
            _ => RowStatus::Other,
        },
    }
}

/// Yes or no. Only in a column known to hold the status do they tell what was kept.
pub(super) fn flag(word: &str) -> Option<bool> {
    match word.trim_end_matches('\u{fe0f}') {
        "true" | "yes" | "y" | "1" | "✓" | "✔" | "✅" => Some(true),
        "false" | "no" | "n" | "0" | "✗" | "✘" | "❌" => Some(false),
        _ => None,
    }
}
