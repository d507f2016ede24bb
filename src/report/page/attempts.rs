//! The page's table: a row for each attempt, within limits that keep the file easy to send.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use minijinja::{Value, context};

use super::Details;
use crate::error::Result;
use crate::report::digest::{self, signed};
use crate::report::log::{Log, Segment, foremost};
use crate::report::rows::Row;
use crate::text::{self, one_line};

const MOST_ROWS: usize = 5000;
/// Characters of one attempt's diff, from its start, and of its output, from its end.
const MOST_DIFF: usize = 20_000;
const MOST_OUTPUT: usize = 4000;
/// Bytes of diffs and output in the whole page, as written there.
const ROOM: usize = 4 << 20;

pub fn table(log: &Log, details: Details) -> Result<Value> {
    let each = log.segments.iter().flat_map(|segment| {
        let rank = |row: Row| Reverse((row.status.is_kept(), row.position));
        segment.rows(|_| true).map(move |(index, row)| (rank(row), segment, index, row.gain))
    });
    // Where room runs out, keeps come first, then the latest attempts.
    let chosen = foremost(each, MOST_ROWS, |a, b| a.0.cmp(&b.0)).into_iter();
    let rows: Vec<_> = chosen
        .map(|(_, segment, index, gain)| (segment, Row { gain, ..segment.row(index) }))
        .collect();

    let (mut used, mut without_room) = (0, false);
    let mut listed = Vec::new();
    for (segment, row) in &rows {
        let (mut diff, mut output) = (String::new(), String::new());
        match row.id.parse().ok().filter(|_| log.own) {
            Some(_) if used >= ROOM => without_room = true,
            Some(cycle) => {
                let detail = details(cycle)?.unwrap_or_default();
                diff = diff_html(&text::inert(&text::head(&detail.diff, MOST_DIFF)));
                output = escaped(text::inert(&text::tail(&detail.output, MOST_OUTPUT)).trim_end());
                used += diff.len() + output.len();
            }
            None => {}
        }
        listed.push((row.position, attempt(log, segment, row, diff, output)));
    }
    listed.sort_by_key(|&(position, _)| position);
    let words: BTreeSet<_> = rows.iter().map(|(_, row)| row.word).collect();
    Ok(context! {
        total => log.row_count(),
        without_room,
        timed => rows.iter().any(|(_, row)| row.duration.is_some()),
        statuses => words.into_iter().take(50).collect::<Value>(),
        rows => listed.into_iter().map(|(_, row)| row).collect::<Value>(),
    })
}

fn attempt(log: &Log, segment: &Segment, row: &Row, diff: String, output: String) -> Value {
    let key = |number: Option<f64>| number.map(|number| format!("{number:e}")).unwrap_or_default();
    let is_hash = row.commit.len() >= 7 && row.commit.bytes().all(|byte| byte.is_ascii_hexdigit());
    let remarks = [
        row.mark.map(|mark| mark.as_str().to_owned()),
        Some(one_line(row.reason, 400)).filter(|reason| !reason.is_empty()),
        (log.segments.len() > 1).then(|| digest::segment_title(segment)),
    ];
    context! {
        position => row.position,
        label => row.label(),
        word => row.word,
        kind => match row.status {
            status if status.is_kept() => "kept",
            status if status.is_failure() => "failed",
            _ => "dropped",
        },
        value => row.value.map(|value| segment.show(value)).unwrap_or_default(),
        value_key => key(row.value),
        gain => row.gain.map(|gain| signed(gain, 3)).unwrap_or_default(),
        gain_key => key(row.gain),
        interval => row.interval.filter(|(low, high)| low < high).map(digest::interval),
        duration => row.duration.map(text::span).unwrap_or_default(),
        duration_key => key(row.duration),
        commit => is_hash.then(|| &row.commit[..7]),
        description => one_line(row.description, 600),
        remarks => remarks.into_iter().flatten().collect::<Vec<_>>().join(" · "),
        diff => Value::from_safe_string(diff),
        output => Value::from_safe_string(output),
    }
}

fn diff_html(diff: &str) -> String {
    let line = |line: &str| match line.as_bytes() {
        [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] | [b'@', b'@', ..] => {
            format!("<i>{}</i>\n", escaped(line))
        }
        [b'+', ..] => format!("<ins>{}</ins>\n", escaped(line)),
        [b'-', ..] => format!("<del>{}</del>\n", escaped(line)),
        _ => escaped(line) + "\n",
    };
    diff.lines().map(line).collect()
}

/// Inert text as HTML or XML, between tags or in a quoted attribute.
pub fn escaped(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    // XML has no place for these two, even as references.
    text.replace('"', "&quot;").replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
