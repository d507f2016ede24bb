//! The page's table: a row for each attempt, within limits that keep the file easy to send.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use minijinja::{Value, context};

use super::{Detail, Details};
use crate::error::Result;
use crate::report::digest::{self, signed};
use crate::report::log::{Log, Segment, foremost};
use crate::report::plot::side_parent;
use crate::report::rows::LogRow;
use crate::text::{self, one_line};

const MOST_ROWS: usize = 5000;
/// Bytes of one attempt's diff, from its start, and of its output, from its end.
const MOST_DIFF: usize = 20_000;
const MOST_OUTPUT: usize = 4000;
/// Bytes of diffs and output in the whole page, as written there.
const ROOM: usize = 4 << 20;

pub(crate) fn table(log: &Log, details: Details) -> Result<Value> {
    let each = log.segments.iter().flat_map(|segment| {
        let rank = |row: LogRow| Reverse((row.status.is_kept(), row.position));
        segment.rows(|_| true).map(move |(index, row)| (rank(row), segment, index, row.gain))
    });
    // Where room runs out, keeps come first, then the latest attempts.
    let chosen = foremost(each, MOST_ROWS, |a, b| a.0.cmp(&b.0)).into_iter();
    let rows: Vec<_> = chosen
        .map(|(_, segment, index, gain)| {
            let row = segment.row(index);
            let parent = side_parent(segment, index).and(row.parent);
            (segment, LogRow { gain, parent, word: digest::word(segment, index, &row), ..row })
        })
        .collect();

    let (mut used, mut without_room) = (0, false);
    let mut listed = Vec::new();
    for (segment, row) in &rows {
        let cycle = row.id.parse().ok().filter(|_| log.own);
        without_room |= cycle.is_some() && used >= ROOM;
        let detail = cycle.filter(|_| used < ROOM).map(details).transpose()?;
        let Detail { diff, output } = detail.flatten().unwrap_or_default();
        // Whole lines where there are any, since half a line of code misleads.
        let (start, end) =
            (diff.floor_char_boundary(MOST_DIFF), output.len().saturating_sub(MOST_OUTPUT));
        let start = diff[..start].rfind('\n').filter(|_| start < diff.len()).unwrap_or(start);
        let diff_html = diff_html(&text::inert(&diff[..start]));
        let output_html =
            escaped(text::inert(&output[output.ceil_char_boundary(end)..]).trim_end());
        used += diff_html.len() + output_html.len();
        let detail = (!diff.is_empty() || !output.is_empty()).then(|| {
            context! {
                diff => Value::from_safe_string(diff_html),
                output => Value::from_safe_string(output_html),
                is_diff_cut => start < diff.len(),
                is_output_cut => end > 0,
            }
        });
        listed.push((row.position, attempt(log, segment, row, detail)));
    }
    listed.sort_by_key(|&(position, _)| position);
    let words: BTreeSet<_> = rows.iter().map(|(_, row)| row.word).collect();
    Ok(context! {
        total => log.row_count(),
        without_room,
        timed => rows.iter().any(|(_, row)| row.duration.is_some()),
        statuses => words.into_iter().take(50).collect::<Value>(),
        reasons => digest::failures(log).into_iter().map(|(why, _)| why).collect::<Value>(),
        rows => listed.into_iter().map(|(_, row)| row).collect::<Value>(),
    })
}

fn attempt(log: &Log, segment: &Segment, row: &LogRow, detail: Option<Value>) -> Value {
    let key = |number: Option<f64>| number.map(|number| format!("{number:e}")).unwrap_or_default();
    let failure = digest::failure(row);
    let reason = if row.reason.is_empty() {
        failure.filter(|why| *why != row.word)
    } else {
        Some(row.reason)
    };
    let remarks = [
        row.mark.map(|mark| mark.as_str().to_owned()),
        reason.map(|reason| one_line(reason, 400)),
        row.parent.map(|parent| format!("side line, built on cycle {parent}")),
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
        commit => (row.commit.len() >= 7).then(|| one_line(row.commit, 40)),
        description => one_line(row.description, 600),
        remarks => remarks.into_iter().flatten().collect::<Vec<_>>().join(" · "),
        why => failure.map(|why| one_line(why, digest::WORD_LENGTH)).unwrap_or_default(),
        detail,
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
pub(crate) fn escaped(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    // XML has no place for these two, even as references.
    text.replace('"', "&quot;").replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
