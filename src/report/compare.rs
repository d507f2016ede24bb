//! Several logs side by side.

use unicode_width::UnicodeWidthStr;

use super::digest::{self, Headline};
use super::log::Log;
use super::terminal::{aligned, clip, wrap};
use crate::text;

const LABELS: [&str; 14] = [
    "",
    "metric",
    "better",
    "segment",
    "start",
    "best",
    "last keep",
    "change",
    "95% interval",
    "trust",
    "rows",
    "changes kept",
    "time",
    "cost",
];

/// A row for each thing compared and a column for each log; the first row has their names.
pub(super) fn table(logs: &[Log]) -> Vec<Vec<String>> {
    let columns: Vec<_> = logs.iter().map(column).collect();
    let row = |at: usize| {
        let cells = columns.iter().map(|column| column[at].clone());
        [LABELS[at].to_owned()].into_iter().chain(cells).collect::<Vec<_>>()
    };
    (0..LABELS.len()).map(row).filter(|row| row[1..].iter().any(|cell| !cell.is_empty())).collect()
}

fn column(log: &Log) -> [String; LABELS.len()] {
    let segment = log.focus();
    let (start, best, change) = match digest::headline(segment) {
        Some(Headline { start, best, change, .. }) => {
            (segment.with_unit(start), segment.with_unit(best), change)
        }
        None => Default::default(),
    };
    let last = segment.value(segment.last).filter(|_| segment.last != segment.best);
    [
        log.name.clone(),
        segment.metric.name.clone(),
        segment.metric.direction.as_str().to_owned(),
        match log.segments.len() {
            1 => String::new(),
            total => format!("{} of {total}", log.focus + 1),
        },
        start,
        best,
        last.map(|last| segment.with_unit(segment.show(last))).unwrap_or_default(),
        change,
        segment.closing.map(|f| digest::interval((f.low, f.high))).unwrap_or_default(),
        digest::verdict(log, segment).title().to_lowercase(),
        log.row_count().to_string(),
        log.segments.iter().map(|segment| segment.keeps).sum::<usize>().to_string(),
        digest::elapsed(log).map_or("unknown".into(), text::span),
        digest::cost(log).unwrap_or("unknown".into()),
    ]
}

/// Logs that do not fit beside each other go in further tables below.
pub fn comparison_text(logs: &[Log], width: usize) -> String {
    let room = width.max(40) - 14;
    let mut blocks = Vec::new();
    for logs in logs.chunks((room / 21).max(1)) {
        let mut rows = table(logs);
        let most = (room / logs.len()).saturating_sub(2);
        // A path's end tells logs apart better than its start.
        rows[0].iter_mut().for_each(|name| *name = text::tail(name, most));
        for cell in rows.iter_mut().flatten().filter(|cell| cell.width() > most) {
            *cell = clip(cell, most);
        }
        blocks.push(aligned(&rows, room + 14));
    }
    let notes = logs.iter().filter(|log| !log.notes.is_empty());
    blocks.push(
        notes
            .flat_map(|log| wrap(&format!("{}: {}", log.name, log.notes.join(" ")), room + 14))
            .collect(),
    );
    blocks.retain(|block| !block.is_empty());
    blocks.iter().map(|block| block.join("\n") + "\n").collect::<Vec<_>>().join("\n")
}
