//! What there is to say about a log, in words that the text, Markdown and HTML views share.

use std::collections::HashMap;

use super::log::{Log, Mark, RowStatus, Segment};
use super::rows::LogRow;
use crate::text::{self, count, figure};

/// A log of free text could have as many statuses or reasons as rows.
const MOST_WORDS: usize = 1000;

/// Statuses and reasons are counted under this many characters.
pub(super) const WORD_LENGTH: usize = 32;

/// How far the gain can be trusted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Trust {
    /// A fresh comparison of the last keep with the start shows a gain.
    Confirmed,
    /// The eval is exact, and fresh runs agree.
    Exact,
    /// A fresh comparison of the last keep with the start does not show a gain.
    NotShown,
    /// No fresh comparison covers the last keep.
    Unconfirmed,
    NothingKept,
}

/// The answer: fresh figures where they cover the last keep, or else the logged ones.
pub struct Headline {
    pub start: String,
    pub best: String,
    /// `12.5% better`.
    pub change: String,
    /// `+1.2 ms (95% interval +0.9 to +1.5)`.
    pub gain: String,
}

/// A total over the rows that state their share.
#[derive(serde::Serialize)]
pub(super) struct Total {
    pub known: Option<f64>,
    pub unknown_rows: usize,
}

/// A rounded figure; large ones as `1.32M`.
pub(super) fn amount(value: f64, digits: usize) -> String {
    match value.abs() {
        1e9..1e12 => figure(value / 1e9, digits) + "G",
        1e6..1e9 => figure(value / 1e6, digits) + "M",
        1e4..1e6 => figure(value / 1e3, digits) + "k",
        _ => figure(value, digits),
    }
}

pub fn signed(value: f64, digits: usize) -> String {
    format!("{}{}", if value > 0.0 { "+" } else { "" }, amount(value, digits))
}

pub(super) fn interval((low, high): (f64, f64)) -> String {
    // Enough digits to tell the ends of a narrow interval apart.
    let digits =
        ((low.abs().max(high.abs()) / (high - low).abs()).log10() + 2.0).clamp(3.0, 6.0) as usize;
    format!("{} to {}", signed(low, digits), signed(high, digits))
}

pub fn verdict(log: &Log, segment: &Segment) -> Trust {
    let is_exact = log.own && segment.noise.as_ref().is_some_and(|noise| noise.sd == 0.0);
    match segment.closing {
        _ if segment.keeps == 0 => Trust::NothingKept,
        _ if harms_holdout(segment) => Trust::NotShown,
        Some(fresh) if is_exact && fresh.low > 0.0 && fresh.low == fresh.high => Trust::Exact,
        Some(fresh) if fresh.low > 0.0 => Trust::Confirmed,
        Some(_) => Trust::NotShown,
        None => Trust::Unconfirmed,
    }
}

fn harms_holdout(segment: &Segment) -> bool {
    segment.closing.and_then(|fresh| fresh.holdout).is_some_and(|holdout| holdout.is_worse)
}

impl Trust {
    pub fn title(self) -> &'static str {
        match self {
            Trust::Confirmed => "Confirmed afresh",
            Trust::Exact => "Exact",
            Trust::NotShown => "Not confirmed",
            Trust::Unconfirmed => "Not measured afresh",
            Trust::NothingKept => "Nothing kept",
        }
    }
}

/// Completes the verdict's title.
pub(super) fn grounds(log: &Log, segment: &Segment) -> String {
    let fresh = segment.fresh;
    let pairs = count(fresh.map_or(0, |(_, fresh)| fresh.pairs as usize), "new pair");
    match (verdict(log, segment), fresh) {
        (Trust::NothingKept, _) if segment.first.is_none() => "no row has a baseline value.".into(),
        (Trust::NothingKept, _) => "the start is still the best.".into(),
        (Trust::Exact, _) => {
            format!("the eval has no noise, and the best beat the start in {pairs} of runs.")
        }
        (Trust::Confirmed, _) => format!("the best beat the start in {pairs} of runs."),
        (Trust::NotShown, Some((_, fresh))) if fresh.high < 0.0 => {
            format!("in {pairs} of runs the best was worse than the start.")
        }
        (Trust::NotShown, _) if harms_holdout(segment) => {
            "in new runs the holdout was worse than at the start.".into()
        }
        (Trust::NotShown, _) => {
            format!("over {pairs} of runs the interval includes 0, so the gain may not be real.")
        }
        (_, Some((index, fresh))) => format!(
            "the last fresh comparison was of #{}: {} (95% interval {}).",
            segment.row(index).label(),
            signed(fresh.gain, 4),
            interval((fresh.low, fresh.high))
        ),
        _ if log.own => {
            let total = segment.kept_changes().filter_map(|(_, row)| row.gain).sum();
            format!("the keeps' own gains add up to {}.", segment.with_unit(signed(total, 4)))
        }
        _ => "these are the loop's own figures, luck included.".into(),
    }
}

pub fn headline(segment: &Segment) -> Option<Headline> {
    let fresh = segment.closing;
    let (start, best, gain) = match fresh {
        Some(fresh) => (fresh.start, fresh.best, fresh.gain),
        None => (segment.value(segment.first)?, segment.value(segment.best)?, segment.gain()?),
    };
    let range = fresh.filter(|fresh| fresh.low < fresh.high);
    let range = range.map(|fresh| format!(" (95% interval {})", interval((fresh.low, fresh.high))));
    Some(Headline {
        start: segment.show(start),
        best: segment.show(best),
        change: change_in_words(start, best, gain),
        gain: segment.with_unit(signed(gain, 4)) + &range.unwrap_or_default(),
    })
}

/// `12.5% better`, `3× worse`.
pub(super) fn change_in_words(start: f64, best: f64, gain: f64) -> String {
    let ratio = start.max(best) / start.min(best);
    let side = if gain > 0.0 { "better" } else { "worse" };
    match gain {
        0.0 => "no change".to_owned(),
        _ if start.min(best) > 0.0 && (2.0..1e9).contains(&ratio) => {
            format!("{}× {side}", figure(ratio, 3))
        }
        _ if start == 0.0 => format!("{} {side}", figure(gain.abs(), 4)),
        _ => format!("{}% {side}", figure((100.0 * gain / start).abs(), 3)),
    }
}

/// `new baseline, rows 12–40`.
pub(super) fn segment_title(segment: &Segment) -> String {
    let (first, last) = (segment.row(0), segment.last_row());
    let rows = match segment.row_count() {
        1 => format!("row {}", first.position),
        _ => format!("rows {}–{}", first.position, last.position),
    };
    if segment.name.is_empty() { rows } else { format!("{}, {rows}", segment.name) }
}

/// Labelled lines about the whole log, and about the segment that it leads with.
pub(super) fn facts(log: &Log) -> Vec<(&'static str, String)> {
    let segment = log.focus();
    let listed = |counts: Vec<(String, usize)>, most| {
        let shown = counts.iter().take(most).map(|(word, number)| format!("{number} {word}"));
        let rest = log.row_count() - counts.iter().take(most).map(|(_, n)| n).sum::<usize>();
        let rest = (rest > 0).then(|| format!("{rest} other"));
        Some(shown.chain(rest).collect::<Vec<_>>().join(", ")).filter(|list| !list.is_empty())
    };
    let reasons: Vec<_> =
        failures(log).iter().take(4).map(|(why, n)| format!("{why} ×{n}")).collect();
    let words = log
        .segments
        .iter()
        .flat_map(|segment| segment.rows(|_| true).map(|(index, row)| word(segment, index, &row)));
    let facts = [
        ("Seeds", log.beside.seeds.clone()),
        ("Holdout", log.beside.holdout.as_ref().map(ToString::to_string)),
        ("Values", log.beside.values_in_words()),
        ("Rows", listed(tally(words), 7).map(|list| format!("{}: {list}", log.row_count()))),
        ("Not kept", Some(reasons.join(", ")).filter(|list| !list.is_empty())),
        ("Doubtful", doubts(segment)),
        ("Noise", noise(segment)),
        ("Progress", progress(log, segment)),
        ("Spent", spent(log)),
    ];
    facts.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
}

/// The commonest first; among equals, the earliest.
fn tally<'a>(words: impl Iterator<Item = &'a str>) -> Vec<(String, usize)> {
    let mut counts: HashMap<&str, (usize, usize)> = HashMap::new();
    for (index, word) in words.enumerate() {
        let word =
            if counts.len() < MOST_WORDS || counts.contains_key(word) { word } else { "other" };
        counts.entry(word).or_insert((0, index)).0 += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_unstable_by_key(|&(_, (number, index))| (std::cmp::Reverse(number), index));
    counts
        .into_iter()
        .take(50)
        .map(|(word, (n, _))| (text::one_line(word, WORD_LENGTH), n))
        .collect()
}

/// Many loops log a baseline as a keep. It is no change, so people are not told that it was kept.
pub(super) fn word<'a>(segment: &Segment, index: usize, row: &LogRow<'a>) -> &'a str {
    let is_start = row.status == RowStatus::Keep && segment.first == Some(index);
    if is_start || row.status == RowStatus::Baseline {
        RowStatus::Baseline.word()
    } else {
        row.word
    }
}

pub(super) fn statuses(log: &Log) -> Vec<(String, usize)> {
    tally(log.rows().map(|row| row.word))
}

pub(super) fn failures(log: &Log) -> Vec<(String, usize)> {
    tally(log.rows().filter_map(|row| failure(&row)))
}

/// Why a row was not kept: the phrase that opens its reason or, without one, what it shows.
pub(super) fn failure<'a>(row: &LogRow<'a>) -> Option<&'a str> {
    const SIGNS: [(&str, &[&str]); 5] = [
        ("out of memory", &["oom", "memory"]),
        ("timeout", &["timeout", "timed", "hang", "hangs"]),
        ("diverged", &["nan", "diverged", "diverges"]),
        ("build error", &["compile", "compilation", "syntax"]),
        ("assertion", &["assert", "assertion"]),
    ];
    if row.status.stands() || row.status == RowStatus::Other {
        return None;
    }
    if let Some(phrase) = row.reason.split(": ").next().filter(|phrase| !phrase.is_empty()) {
        return Some(phrase);
    }
    let says = |sign: &&str| {
        row.description
            .split(|c: char| !c.is_alphabetic())
            .any(|word| word.eq_ignore_ascii_case(sign))
    };
    Some(match (row.status, row.gain) {
        (RowStatus::Discard, Some(0.0)) => "tie",
        (RowStatus::Discard, Some(gain)) if gain < 0.0 => "worse",
        (RowStatus::Discard, Some(_)) => "better but dropped",
        (RowStatus::Discard, None) => "not measured",
        (RowStatus::Crash, _) => {
            SIGNS.iter().find(|(_, signs)| signs.iter().any(says)).map_or(row.word, |sign| sign.0)
        }
        _ => row.word,
    })
}

fn doubts(segment: &Segment) -> Option<String> {
    let mut marked = Mark::ALL.map(|mark| (mark, 0, Vec::new()));
    for (_, row) in segment.kept_changes() {
        if let Some((_, number, labels)) = marked.iter_mut().find(|one| Some(one.0) == row.mark) {
            *number += 1;
            labels.extend((*number < 3).then(|| format!("#{}", row.label())));
        }
    }
    let groups = marked.iter().filter_map(|(mark, number, labels)| match number {
        0 => None,
        1 | 2 => Some(format!("{number} {} ({})", mark.as_str(), labels.join(", "))),
        _ => Some(format!("{number} {}", mark.as_str())),
    });
    let groups: Vec<_> = groups.collect();
    let keeps = count(segment.keeps, "keep");
    (!groups.is_empty()).then(|| format!("of {keeps}: {}", groups.join(", ")))
}

fn noise(segment: &Segment) -> Option<String> {
    let noise = segment.noise.as_ref()?;
    let source = match &noise.repeats[..] {
        [] if noise.sd == 0.0 => return None,
        [] => return Some(format!("sd {} in one run", segment.with_unit(amount(noise.sd, 2)))),
        [only] => format!("1 repeat (#{only}): very thin evidence"),
        few if few.len() < 10 => format!("{} repeats: thin evidence", few.len()),
        _ => format!("{} repeats", noise.repeat_count),
    };
    Some(match noise.sd {
        0.0 => format!("none seen in {source}"),
        _ => format!("±{} between runs, from {source}", segment.with_unit(amount(noise.margin, 2))),
    })
}

/// Attempts after the best row.
pub(super) fn since_best(segment: &Segment) -> Option<usize> {
    Some(segment.row_count() - 1 - segment.best?)
}

fn progress(log: &Log, segment: &Segment) -> Option<String> {
    let best = segment.row(segment.best.filter(|_| segment.keeps > 0)?);
    let idle = segment.last_row().time.zip(best.time).map(|(end, then)| end - then);
    let idle = idle.filter(|&idle| idle >= 1.0).map(|idle| format!(" ({})", text::span(idle)));
    let mut line = match since_best(segment)? {
        0 => format!("still climbing: the best is the last row, #{}", best.label()),
        since => {
            let since = count(since, "attempt") + &idle.unwrap_or_default();
            format!("best at #{}, none better in {since}", best.label())
        }
    };
    if !log.own && segment.last != segment.best {
        let last = segment.row(segment.last?);
        line += &format!("; last keep {} (#{})", segment.show(last.value?), last.label());
    }
    Some(line)
}

/// From the first timestamp to the last or, without them, the sum of the durations.
pub(super) fn elapsed(log: &Log) -> Option<f64> {
    if let Some((seconds, _)) = log.spent {
        return Some(seconds);
    }
    let times = log.rows().filter_map(|row| row.time).map(|time| (1, time, time));
    let times = times.reduce(|a, b| (a.0 + b.0, a.1.min(b.1), a.2.max(b.2)));
    let span = times.filter(|&(number, ..)| number > 1).map(|(_, first, last)| last - first);
    // upslope stamps a row as it ends, so the baseline's own time lies before the first stamp.
    let baseline = log.rows().next().and_then(|row| row.duration).filter(|_| log.own);
    let span = span.map(|span| span + baseline.unwrap_or(0.0));
    span.or_else(|| log.rows().filter_map(|row| row.duration).reduce(|a, b| a + b))
}

pub(super) fn spend(log: &Log, share: fn(&LogRow) -> Option<f64>) -> Total {
    // A baseline asks no agent, so its empty cell hides nothing and its 0 tells nothing.
    let asked = |row: &LogRow| !row.status.is_baseline() || share(row).is_some_and(|s| s != 0.0);
    let mut spend = Total { known: None, unknown_rows: 0 };
    for row in log.rows().filter(asked) {
        match share(&row) {
            Some(share) => *spend.known.get_or_insert(0.0) += share,
            None => spend.unknown_rows += 1,
        }
    }
    spend
}

impl Total {
    fn words(&self, show: fn(f64) -> String) -> Option<String> {
        match (self.known?, self.unknown_rows) {
            (known, 0) => Some(show(known)),
            (0.0, _) => None,
            (known, _) => Some(format!("at least {}", show(known))),
        }
    }
}

pub(super) fn cost(log: &Log) -> Option<String> {
    spend(log, |row| row.cost).words(|dollars| match dollars {
        small if small > 0.0 && small < 0.01 => format!("${}", figure(small, 2)),
        _ => format!("${dollars:.2}"),
    })
}

pub(super) fn runs(log: &Log) -> Option<f64> {
    let in_rows = || log.rows().filter_map(|row| row.runs).reduce(|a, b| a + b);
    log.spent.map(|(_, runs)| runs as f64).or_else(in_rows)
}

fn spent(log: &Log) -> Option<String> {
    let tokens = spend(log, |row| row.tokens).words(|tokens| amount(tokens, 3) + " tokens");
    let runs = runs(log).map(|runs| count(runs as usize, "eval run"));
    let mut parts: Vec<_> =
        [elapsed(log).map(text::span), runs, tokens].into_iter().flatten().collect();
    match cost(log) {
        None if parts.is_empty() => return None,
        cost => parts.push(cost.unwrap_or("cost unknown".into())),
    }
    Some(parts.join(", "))
}
