//! A log's rows, packed so that millions of them take about the room of their text.

use std::ops::Range;

use super::log::{Mark, RowStatus};
use crate::journal::HoldoutComparison;

const TEXTS: usize = 5;
const NUMBERS: usize = 20;
/// Set in a row's first byte once its status replaces the log's own word.
const DECIDED: u8 = 1;
/// A number is packed as its digits, its sign and the place of its power here, or else bit for bit.
const POWERS: [f64; 7] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6];

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct LogRow<'a> {
    /// The log's own id for the row, or empty.
    pub id: &'a str,
    /// Its place among the log's rows, from 1.
    pub position: usize,
    /// Seconds since 1970.
    pub time: Option<f64>,
    pub commit: &'a str,
    pub value: Option<f64>,
    pub status: RowStatus,
    /// The status in the log's own word, in lower case.
    pub word: &'a str,
    /// As logged: pass it through `text::one_line` before showing it. Likewise `reason`.
    pub description: &'a str,
    pub reason: &'a str,
    pub duration: Option<f64>,
    /// Against the best of that moment; positive is better.
    pub gain: Option<f64>,
    pub interval: Option<(f64, f64)>,
    pub noise: Option<f64>,
    pub runs: Option<f64>,
    pub tokens: Option<f64>,
    pub cost: Option<f64>,
    /// The number of the cycle that it was built on, in a log of upslope's own.
    pub parent: Option<f64>,
    pub fresh: Option<Fresh>,
    pub mark: Option<Mark>,
}

/// The closing comparison of the best version with the start.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
pub struct Fresh {
    pub start: f64,
    pub best: f64,
    pub gain: f64,
    pub low: f64,
    pub high: f64,
    pub pairs: u32,
    /// Only a journal has it.
    pub holdout: Option<HoldoutComparison>,
}

#[derive(Debug, Default)]
pub struct Rows {
    /// Reorder and amend them freely.
    pub heads: Vec<Head>,
    /// For each row, a bit for each field that it has, and then those fields.
    packed: Vec<u8>,
}

/// What may still change about a row once it has been read.
#[derive(Debug, Clone, Copy)]
pub struct Head {
    at: u32,
    pub position: u32,
    /// Shared by the rows of one metric and workload.
    pub part: u16,
    pub status: RowStatus,
    pub mark: Option<Mark>,
}

impl LogRow<'_> {
    pub fn label(&self) -> String {
        if self.id.is_empty() { self.position.to_string() } else { self.id.to_owned() }
    }

    /// Its value, if later rows are measured against it.
    pub fn standing(&self) -> Option<f64> {
        self.value.filter(|_| self.status.stands())
    }
}

impl Fresh {
    pub fn of(numbers: [Option<f64>; 6]) -> Option<Fresh> {
        let [Some(start), Some(best), Some(gain), Some(low), Some(high), Some(pairs)] = numbers
        else {
            return None;
        };
        Some(Fresh { start, best, gain, low, high, pairs: pairs as u32, holdout: None })
    }
}

impl Rows {
    pub fn push(&mut self, row: &LogRow, part: u16) {
        let at = self.packed.len().try_into().expect("a log is smaller than 4 GB");
        let position = self.heads.len() as u32 + 1;
        self.heads.push(Head { at, position, part, status: row.status, mark: row.mark });
        // The commonest words follow from statuses that no later step changes.
        let is_plain =
            matches!(row.status, RowStatus::Keep | RowStatus::Discard | RowStatus::Crash);
        let word = if is_plain && row.word == row.status.word() { "" } else { row.word };
        let texts = [word, row.description, row.commit, row.id, row.reason];
        let LogRow { value, time, duration, gain, noise, runs, tokens, cost, parent, .. } = *row;
        let (low, high) = row.interval.unzip();
        let fresh = row.fresh.map(|f| [f.start, f.best, f.gain, f.low, f.high, f.pairs.into()]);
        let numbers = [value, time, duration, gain, noise, runs, tokens, cost, low, high, parent];
        let holdout = row.fresh.and_then(|fresh| fresh.holdout);
        let holdout = holdout.map(|it| [it.before, it.after, it.is_worse.into()]);
        let closing = fresh.into_iter().flatten().chain(holdout.into_iter().flatten());
        let numbers = numbers.into_iter().chain(closing.map(Some));
        let has = texts.iter().map(|text| !text.is_empty());
        let has = has.chain(numbers.clone().map(|number| number.is_some()));
        self.put(has.zip(1..).map(|(has, bit)| u64::from(has) << bit).sum());
        for text in texts.into_iter().filter(|text| !text.is_empty()) {
            self.put(text.len() as u64);
            self.packed.extend(text.as_bytes());
        }
        for number in numbers.flatten() {
            let digits = |power: f64| u64::from((number.abs() * power).round() as u32);
            match POWERS.iter().position(|&power| digits(power) as f64 / power == number.abs()) {
                Some(place) => self
                    .put(digits(POWERS[place]) << 4 | u64::from(number < 0.0) << 3 | place as u64),
                None => {
                    self.put(POWERS.len() as u64);
                    self.packed.extend(number.to_le_bytes());
                }
            }
        }
    }

    /// Seven bits a byte, the lowest first.
    fn put(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.packed.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.packed.push(number as u8);
    }

    pub fn get(&self, index: usize) -> LogRow<'_> {
        unpack(&self.packed, &self.heads[index])
    }

    pub fn iter(&self, range: Range<usize>) -> impl DoubleEndedIterator<Item = LogRow<'_>> + Clone {
        self.heads[range].iter().map(|head| unpack(&self.packed, head))
    }

    /// Gives a row a status that the log does not state, and that status's word.
    pub fn decide(&mut self, index: usize, status: RowStatus) {
        self.heads[index].status = status;
        self.packed[self.heads[index].at as usize] |= DECIDED;
    }

    pub fn sort(&mut self, range: Range<usize>, key: impl Fn(LogRow) -> (f64, f64)) {
        self.heads[range].sort_unstable_by(|a, b| {
            let [one, other] = [a, b].map(|head| key(unpack(&self.packed, head)));
            one.0.total_cmp(&other.0).then(one.1.total_cmp(&other.1)).then(a.at.cmp(&b.at))
        });
    }
}

fn take(bytes: &mut &[u8]) -> u64 {
    let (mut number, mut shift) = (0, 0);
    loop {
        let byte = bytes[0];
        (number, shift, *bytes) =
            (number | u64::from(byte & 0x7f) << shift, shift + 7, &bytes[1..]);
        if byte < 0x80 {
            return number;
        }
    }
}

fn unpack<'a>(packed: &'a [u8], head: &Head) -> LogRow<'a> {
    let mut bytes = &packed[head.at as usize..];
    let is_decided = bytes[0] & DECIDED != 0;
    let mut has = take(&mut bytes) >> 1;
    let (mut texts, mut numbers) = ([""; TEXTS], [None; NUMBERS]);
    while has != 0 {
        let (field, lead) = (has.trailing_zeros() as usize, take(&mut bytes));
        has &= has - 1;
        if field < TEXTS {
            let text = bytes.split_off(..lead as usize).expect("it was packed whole");
            texts[field] = str::from_utf8(text).expect("it was packed from text");
        } else if let Some(power) = POWERS.get(lead as usize & 7) {
            let sign = if lead & 8 == 0 { 1.0 } else { -1.0 };
            numbers[field - TEXTS] = Some(sign * (lead >> 4) as f64 / power);
        } else {
            let (bits, rest) = bytes.split_first_chunk().expect("it was packed whole");
            (numbers[field - TEXTS], bytes) = (Some(f64::from_le_bytes(*bits)), rest);
        }
    }
    let [word, description, commit, id, reason] = texts;
    let [value, time, duration, gain, noise, runs, tokens, cost, low, high, parent, rest @ ..] =
        numbers;
    let [fresh @ .., before, after, is_worse] = rest;
    let is_worse = is_worse == Some(1.0);
    let holdout =
        before.zip(after).map(|(before, after)| HoldoutComparison { before, after, is_worse });
    LogRow {
        id,
        position: head.position as usize,
        time,
        commit,
        value,
        status: head.status,
        word: if word.is_empty() || is_decided { head.status.word() } else { word },
        description,
        reason,
        duration,
        gain,
        interval: low.zip(high),
        noise,
        runs,
        tokens,
        cost,
        parent,
        fresh: Fresh::of(fresh).map(|fresh| Fresh { holdout, ..fresh }),
        mark: head.mark,
    }
}
