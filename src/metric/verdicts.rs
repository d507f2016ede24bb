//! The checks that an eval reports in words: `correctness: PASS`, `"valid": true`, `3 failed`.

use std::collections::BTreeMap;

use super::names;
use super::window::{self, Piece};
use crate::text::lazy_regex;

const MOST_SUBJECTS: usize = 500;
/// Past this many words, only the pieces that may hold a failure and the output's end are read.
const MOST_WORDS: u64 = 20_000;
pub(super) const TRACEBACK: &str = "Traceback (most recent call last)";
const GOOD: &str = "passed|pass|okay|ok|successful|success|succeeded|correct|valid|verified";
const BAD: &str =
    "failed|failures?|fails?|errors?|incorrect|wrong|invalid|mismatch(?:es)?|false|no";

/// What was said of one subject. A single failure stands, whatever else was printed.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct CheckResult {
    pub passed: bool,
    pub line: String,
}

/// By subject: the words before the verdict, of which there may be none.
pub(super) type Verdicts = BTreeMap<String, CheckResult>;

#[derive(Default)]
pub(super) struct CheckScan {
    pub verdicts: Verdicts,
    pub has_traceback: bool,
    words: u64,
}

impl CheckScan {
    pub(super) fn scan(&mut self, pieces: &[Piece]) {
        lazy_regex!(ANY = words(&format!("{GOOD}|true|yes|{BAD}")));
        lazy_regex!(FAILURE = words(BAD));
        for (at, piece) in pieces.iter().enumerate() {
            let sought =
                if self.words < MOST_WORDS || at + 4 >= pieces.len() { &ANY } else { &FAILURE };
            let raw = String::from_utf8_lossy(piece.raw);
            // Python prints these by chance as it shuts down.
            self.has_traceback |= raw.contains(TRACEBACK) && !raw.contains("Exception ignored");
            if !window::has_controls(piece.raw) && !sought.is_match(&raw) {
                continue;
            }
            let (text, body) = piece.text();
            for word in sought.find_iter(&text).filter(|word| body.contains(&word.start())) {
                self.words += 1;
                let before = names::line_before(&text[..word.start()]);
                let after = names::first_line(&text[word.end()..]);
                let Some((subject, passed)) = verdict(before, word.as_str(), after) else {
                    continue;
                };
                let line = || [before, word.as_str(), after].concat().trim().to_owned();
                // A loud failure also counts against a pass that names no subject.
                let is_loud = !passed && word.as_str().starts_with("FAIL");
                for subject in is_loud.then(String::new).into_iter().chain([subject]) {
                    let is_news = match self.verdicts.get(&subject) {
                        Some(known) => known.passed && !passed,
                        None => self.verdicts.len() < MOST_SUBJECTS * if passed { 1 } else { 2 },
                    };
                    if is_news {
                        self.verdicts.insert(subject, CheckResult { passed, line: line() });
                    }
                }
            }
        }
    }
}

fn words(list: &str) -> String {
    format!(r"(?i-u:\b(?:{list})\b)|[✓✔✅✗✘❌]")
}

/// The subject, and whether it passed, if `word` is a verdict where it stands.
fn verdict(before: &str, word: &str, after: &str) -> Option<(String, bool)> {
    lazy_regex!(COUNT = r#"^["']? ?[=:] *([0-9]+)(?:$|[\s,;})])"#);
    let lower = word.to_lowercase();
    let is_good = GOOD.split('|').chain(["true", "yes", "✓", "✔", "✅"]).any(|good| good == lower);
    if let Some(count) = COUNT.captures(after) {
        let passed = match (&*lower, &count[1]) {
            ("failed" | "failures" | "errors" | "mismatches", count) => count == "0",
            ("correct" | "valid" | "ok" | "verified", flag @ ("0" | "1")) => flag == "1",
            _ => return None,
        };
        return Some((word.to_owned(), passed));
    }
    let last = before.split_whitespace().next_back().unwrap_or_default();
    let is_count = last.starts_with(char::is_numeric) && last.ends_with(char::is_numeric);
    if is_count && matches!(word, "passed" | "failed") {
        return Some((String::new(), is_good != (last == "0")));
    }
    let is_loud = word == word.to_uppercase();
    let is_name = after.trim_start_matches(['"', '\'']).starts_with([':', '=']);
    let next = after.split_whitespace().next().unwrap_or_default();
    let opens_line = word == "ok" && matches!(before.trim(), "" | "not");
    let in_prose =
        next.starts_with(char::is_alphanumeric) && !after.contains(['=', ':']) && !opens_line;
    if !names::starts_name(before) || (!is_loud && (is_name || in_prose)) {
        return None;
    }
    let (before, is_good) = match last.eq_ignore_ascii_case("not") {
        true => (&before[..before.trim_end().len() - last.len()], !is_good),
        false => (before, is_good),
    };
    let lead = before.trim_end_matches([' ', '\t', '"', '\'', '*', '[']);
    let subject = subject_of(lead);
    if matches!(&*lower, "true" | "false" | "yes" | "no") {
        return wanted_answer(&subject).map(|wanted| (subject, wanted == is_good));
    }
    let stands_alone = match &*lower {
        "error" | "errors" | "valid" | "invalid" => lead.is_empty() && after.is_empty(),
        "pass" => is_loud || lead.is_empty() || lead.ends_with('.'),
        _ => is_loud || !next.starts_with(char::is_alphanumeric) || lead.is_empty(),
    };
    (lead.ends_with([':', '=', '|']) || stands_alone).then_some((subject, is_good))
}

/// The last few words of the clause, without figures.
fn subject_of(lead: &str) -> String {
    let most = if lead.ends_with('=') { 1 } else { 4 };
    let lead = lead.trim_end_matches([':', '=', '|', '.', ' ']);
    let clause = lead.rsplit([',', ';', '|', '{']).next().unwrap_or(lead);
    let words = clause.split_whitespace().rev().take_while(|word| !word.contains('='));
    let words = words.map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    let is_steady = |word: &&str| word.starts_with(char::is_alphabetic) && !word.contains('/');
    let mut words: Vec<&str> = words.filter(is_steady).take(most).collect();
    words.reverse();
    words.join(" ")
}

/// Whether a check of this name wants true or false. None for a setting, such as `use_cache`.
fn wanted_answer(subject: &str) -> Option<bool> {
    lazy_regex!(
        SETTING =
            r"(?i)(?:^| )(?:use|enable|disable|do|skip|with|no|allow|run)[_ -]|checkpoint|passes"
    );
    lazy_regex!(
        FAULT =
            r"(?i)fail|error|mismatch|invalid|incorrect|wrong|diverged|violat|corrupt|timed.?out"
    );
    lazy_regex!(
        CHECK = concat!(
            r"(?i)correct|valid(?:$|[^a]|ated)|verif|pass|succe|match|equal|equiv|identical|close",
            r"|feasible|sorted|converged|solved|accepted|consistent|lossless|round.?trip|check",
            r"|toleran|agree|legal|(?:^|[_ .-])(?:ok|same|exact|tests?|result|status)(?:$|[_ ])"
        )
    );
    let is_fault = FAULT.is_match(subject);
    (!SETTING.is_match(subject) && (is_fault || CHECK.is_match(subject))).then_some(!is_fault)
}
