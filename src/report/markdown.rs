//! The summary as Markdown, for a pull request.

use super::cases::CaseTable;
use super::digest::{self, signed};
use super::log::{Log, Segment};
use super::plot::Plot;
use super::{Repeat, compare, terminal};
use crate::text;

const MOST_KEEPS: usize = 25;
const MOST_SEGMENTS: usize = 50;
const MOST_CASES: usize = 100;

pub fn summary_markdown(log: &Log, repeat: Option<&Repeat>) -> String {
    let segment = log.focus();
    let mut blocks = Vec::new();
    let metric = escaped(&segment.metric.name);
    let (verdict, grounds) =
        (digest::verdict(log, segment).title(), escaped(&digest::grounds(log, segment)));
    let better = segment.metric.direction.as_str();
    match digest::headline(segment) {
        Some(line) => {
            let best = escaped(&segment.with_unit(line.best));
            blocks.push(format!("### {metric}: {} → {best}, {}", line.start, line.change));
            blocks.push(format!(
                "Gain {}; {better} is better. **{verdict}:** {grounds}",
                escaped(&line.gain)
            ));
        }
        None => blocks.push(format!("### {metric}: no value yet\n\n**{verdict}:** {grounds}")),
    }
    if let Some(CaseTable { rows, rest }) = CaseTable::of_log(log, MOST_CASES) {
        blocks.extend([escaped_table(rows)].into_iter().chain(rest));
    }
    if log.segments.len() > 1 {
        let (total, shown) = (log.segments.len(), escaped(&digest::segment_title(segment)));
        blocks.push(format!(
            "The log has {total} segments that cannot be compared. This one is {shown}."
        ));
        blocks.push(segments(log));
    }
    if let Some(plot) = Plot::of(log, segment).filter(|plot| plot.points.len() > 1) {
        // Every line of the chart has an axis before any text from the log, so none ends the block.
        blocks.push(format!(
            "```text\n{}\n```",
            terminal::chart_text(segment, &plot, 72, 8).join("\n")
        ));
    }
    blocks.extend(keeps(segment));
    let notes = Some(("Read as", log.notes.join(" "))).filter(|_| !log.notes.is_empty());
    let facts = digest::facts(log).into_iter().chain(notes);
    let facts = facts.chain(repeat.and_then(|repeat| Some(("Machine", repeat.machine.clone()?))));
    let facts: Vec<_> =
        facts.map(|(label, fact)| format!("- **{label}:** {}", escaped(&fact))).collect();
    blocks.push(facts.join("\n"));
    if let Some(Repeat { script, verify, .. }) = repeat {
        let longest = script.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest.max(2) + 1);
        blocks.push(format!("To repeat the measurement:\n\n{fence}sh\n{script}\n{fence}"));
        blocks.push(format!(
            "Where the climb ran, `{verify}` compares the two in fresh pairs of runs."
        ));
    }
    blocks.join("\n\n") + "\n"
}

pub fn comparison_markdown(logs: &[Log]) -> String {
    escaped_table(compare::table(logs)) + "\n"
}

fn escaped_table(rows: Vec<Vec<String>>) -> String {
    table(rows.iter().map(|row| row.iter().map(|cell| escaped(cell)).collect()).collect())
}

fn segments(log: &Log) -> String {
    let mut rows =
        vec![["Segment", "Metric", "Start", "Best", "Change"].map(str::to_owned).to_vec()];
    for segment in log.segments.iter().take(MOST_SEGMENTS) {
        let (start, best, change) = digest::headline(segment)
            .map(|line| (line.start, line.best, line.change))
            .unwrap_or_default();
        rows.push(vec![
            escaped(&digest::segment_title(segment)),
            escaped(&segment.metric.name),
            start,
            best,
            change,
        ]);
    }
    table(rows)
}

fn keeps(segment: &Segment) -> Option<String> {
    let ranked = Some(segment.ranked(MOST_KEEPS)).filter(|ranked| !ranked.is_empty())?;
    let mut rows = vec![["Keep", "Commit", "Gain", "Value", "Change"].map(str::to_owned).to_vec()];
    for (_, row) in &ranked {
        let doubt = row
            .interval
            .filter(|(low, high)| low < high)
            .map(digest::interval)
            .or(row.mark.map(|mark| mark.as_str().to_owned()));
        let gain =
            row.gain.map(|gain| signed(gain, 3)).into_iter().chain(doubt.map(|d| format!("({d})")));
        rows.push(vec![
            escaped(&row.label()),
            escaped(&text::one_line(row.commit, 64)),
            gain.collect::<Vec<_>>().join(" "),
            row.value.map(|value| segment.show(value)).unwrap_or_default(),
            escaped(&text::one_line(row.description, 200)),
        ]);
    }
    if rows[1..].iter().all(|row| row[1].is_empty()) {
        rows.iter_mut().for_each(|row| drop(row.remove(1)));
    }
    Some(match segment.keeps - ranked.len() {
        0 => table(rows),
        more => format!("{}\n\nAnd {} that added less.", table(rows), text::count(more, "keep")),
    })
}

fn table(mut rows: Vec<Vec<String>>) -> String {
    rows.insert(1, vec!["---".to_owned(); rows[0].len()]);
    rows.iter().map(|row| format!("| {} |", row.join(" | "))).collect::<Vec<_>>().join("\n")
}

/// Text that stays text: no markup, and no `@name`, `#12` or address that a forge would turn into a link.
fn escaped(text: &str) -> String {
    let mut safe = String::new();
    let chars: Vec<_> = text.chars().collect();
    for (at, &c) in chars.iter().enumerate() {
        let is_letter = |at: Option<usize>| {
            at.and_then(|at| chars.get(at)).is_some_and(|c| c.is_alphanumeric())
        };
        match c {
            '_' if is_letter(at.checked_sub(1)) && is_letter(Some(at + 1)) => safe.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => safe.extend(['\\', c]),
            '<' => safe += "&lt;",
            '&' => safe += "&amp;",
            ':' if chars.get(at + 1) == Some(&'/') => safe += ":&#8288;",
            '.' if chars[..at].ends_with(&['w'; 3]) => safe += "&#8288;.",
            '@' | '#' => safe += &format!("{c}&#8288;"),
            _ => safe.push(c),
        }
    }
    safe
}
