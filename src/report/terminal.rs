//! The summary as plain text, sized for one screen.

use std::cmp::min_by_key;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::cases::CaseTable;
use super::digest::{self, signed};
use super::log::{Log, RowStatus, Segment};
use super::plot::Plot;
use super::rows::LogRow;
use crate::text::{self, figure};

/// A 24-line screen, less the next command and the prompt.
const SCREEN: usize = 22;
const LABEL: usize = 10;
/// A suite's table may push the summary past the screen.
const MOST_CASES: usize = 24;

pub fn summary_text(log: &Log, width: usize) -> String {
    let width = width.clamp(40, 110);
    let segment = log.focus();
    let mut top = answer(log, width);
    if log.segments.len() > 1 {
        top.splice(0..0, segment_table(log, width));
    }
    if let Some(table) = CaseTable::of_log(log, MOST_CASES) {
        top.extend([String::new()].into_iter().chain(table.lines(width)));
    }
    let mut bottom = Vec::new();
    for (label, fact) in digest::facts(log) {
        bottom.extend(labelled(label, &fact, width));
    }
    bottom.extend(labelled("Read as", &log.notes.join(" "), width));

    // The chart and the keeps share the lines that are left.
    let room = SCREEN.saturating_sub(top.len() + bottom.len() + 2);
    let keeps =
        keep_table(segment, room.saturating_sub(7).clamp(if room < 9 { 2 } else { 3 }, 5), width);
    let height = room.saturating_sub(keeps.len() + 1).clamp(4, 9);
    let chart = Plot::of(log, segment).filter(|plot| plot.points.len() > 1);
    let chart = chart.map_or(Vec::new(), |plot| chart_text(segment, &plot, width, height));
    let blocks = [top, [chart, keeps].concat(), bottom];
    let blocks =
        blocks.iter().filter(|block| !block.is_empty()).map(|block| block.join("\n") + "\n");
    blocks.collect::<Vec<_>>().join(if room < 8 { "" } else { "\n" })
}

fn answer(log: &Log, width: usize) -> Vec<String> {
    let segment = log.focus();
    let goal = format!("{} ({} is better)", segment.metric.name, segment.metric.direction.as_str());
    let lead = match digest::headline(segment) {
        None => format!("{goal}: no value yet"),
        Some(line) if segment.keeps == 0 => {
            format!("{goal}: {}", segment.with_unit(line.best))
        }
        Some(line) => {
            let (best, apart) = (segment.with_unit(line.best), segment.closing.is_some());
            let gain = if apart { "\nGain" } else { ", gain" };
            format!("{goal}: {} → {best}, {}{gain} {}", line.start, line.change, line.gain)
        }
    };
    let verdict =
        format!("{}: {}", digest::verdict(log, segment).title(), digest::grounds(log, segment));
    lead.lines().chain([verdict.as_str()]).flat_map(|line| wrap(line, width)).collect()
}

fn segment_table(log: &Log, width: usize) -> Vec<String> {
    let total = log.segments.len();
    let mut shown: Vec<_> = (0..total).collect();
    shown.sort_by_key(|&at| std::cmp::Reverse((at == log.focus, log.segments[at].row_count())));
    shown.truncate(if total == 4 { 4 } else { 3 });
    shown.sort_unstable();
    let rows = shown.iter().map(|&at| {
        let segment = &log.segments[at];
        let (values, change) = match digest::headline(segment) {
            Some(line) => (format!("{} → {}", line.start, line.best), line.change),
            None => ("no value".to_owned(), String::new()),
        };
        let same_metric = log.segments.iter().all(|other| other.metric.name == segment.metric.name);
        let title = digest::segment_title(segment);
        let title = if same_metric { title } else { format!("{}, {title}", segment.metric.name) };
        vec![if at == log.focus { "▸" } else { "" }.to_owned(), values, change, title]
    });
    let part = if total > shown.len() { " (--json has all)" } else { "" };
    let mut lines =
        wrap(&format!("{total} segments that cannot be compared{part}; ▸ is shown below."), width);
    lines.extend(aligned(&rows.collect::<Vec<_>>(), width));
    lines
}

fn keep_table(segment: &Segment, most: usize, width: usize) -> Vec<String> {
    let shown = segment.ranked(most);
    if shown.is_empty() {
        return Vec::new();
    }
    let has_intervals =
        shown.iter().any(|(_, row)| row.interval.is_some_and(|(low, high)| low < high))
            && width >= 70;
    let line = |row: &LogRow| {
        let mark = row.mark.map(|mark| format!("[{}] ", mark.as_str())).unwrap_or_default();
        vec![
            format!("#{}", row.label()),
            row.gain.map_or("?".to_owned(), |gain| signed(gain, 3)),
            row.interval.filter(|_| has_intervals).map(digest::interval).unwrap_or_default(),
            mark + &text::one_line(row.description, 200),
        ]
    };
    let which = match segment.keeps - shown.len() {
        0 => "change".to_owned(),
        _ => format!("change (top {} of {} keeps)", shown.len(), segment.keeps),
    };
    let header = ["Keep", "gain", if has_intervals { "95% interval" } else { "" }, &which];
    let rows = [header.map(str::to_owned).to_vec()]
        .into_iter()
        .chain(shown.iter().map(|(_, row)| line(row)));
    aligned(&rows.collect::<Vec<_>>(), width)
}

/// The climb in `height` lines, and one more for the x axis with the key.
pub fn chart_text(segment: &Segment, plot: &Plot, width: usize, height: usize) -> Vec<String> {
    let height = height.max(2);
    let level = |value: f64| {
        ((1.0 - plot.height(value)) * height as f64).clamp(0.0, height as f64 - 0.5) as usize
    };
    let mut labels = vec![String::new(); height];
    let named = [segment.first, segment.best].into_iter().filter_map(|index| segment.value(index));
    for value in plot.ticks(2).into_iter().filter(|_| height > 5) {
        labels[level(value)] = figure(value, 5);
    }
    for value in named {
        labels[level(value)] = min_by_key(figure(value, 5), segment.show(value), String::len);
    }
    let margin = labels.iter().map(String::len).max().unwrap_or(0);
    let columns = width.saturating_sub(margin + 2).max(10);
    let column = |index: usize| (plot.across(index) * (columns - 1) as f64).round() as usize;

    let mut grid = vec![vec![' '; columns]; height];
    for point in &plot.points {
        match point.value.map(|value| (level(value), plot.height(value))) {
            Some((line, above)) if above > 1.0 => grid[line][column(point.index)] = '↑',
            Some((line, below)) if below < 0.0 => grid[line][column(point.index)] = '↓',
            Some((line, _)) => grid[line][column(point.index)] = '·',
            None => {}
        }
    }
    for (nth, &(index, value)) in plot.steps.iter().enumerate() {
        let next = plot.steps.get(nth + 1);
        let (line, end) = (level(value), next.map_or(columns - 1, |next| column(next.0)));
        grid[line][column(index)..=end].fill('─');
        if let Some(to) = next.map(|next| level(next.1)).filter(|&to| to != line) {
            (line.min(to)..line.max(to)).for_each(|between| grid[between][end] = '│');
            grid[line][end] = if to < line { '╯' } else { '╮' };
        }
    }
    let kept = plot.points.iter().filter(|point| point.status == RowStatus::Keep);
    let kept = kept.filter_map(|point| Some((point.index, point.value?)));
    for (index, value) in kept.chain(plot.steps.iter().copied()) {
        grid[level(value)][column(index)] = '●';
    }

    let mut lines: Vec<_> = (labels.iter().zip(grid))
        .map(|(label, cells)| {
            let axis = if label.is_empty() { '│' } else { '┤' };
            format!("{label:>margin$} {axis}{}", String::from_iter(cells)).trim_end().to_owned()
        })
        .collect();
    let (first, last) = (segment.row(0).label(), segment.last_row().label());
    let key = format!(" ● kept  · not kept{} ", if plot.logarithmic { "  log scale" } else { "" });
    let between = columns.saturating_sub(first.width() + last.width() + 4);
    let key = if key.width() <= between { key } else { String::new() };
    lines.push(clip(&format!("{:margin$} └#{first} {key:─^between$} #{last}", ""), width));
    lines
}

/// Rows as columns two spaces apart, each line cut to `width`. Empty columns take no room.
pub(super) fn aligned(rows: &[Vec<String>], width: usize) -> Vec<String> {
    let widest = |at: usize| rows.iter().map(|row| row[at].width()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(widest).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).filter(|&(_, &width)| width > 0);
        let cells =
            cells.map(|(cell, width)| format!("{cell}{}", " ".repeat(width + 2 - cell.width())));
        clip(cells.collect::<String>().trim_end(), width)
    };
    rows.iter().map(line).collect()
}

/// At most `width` terminal cells, the last an ellipsis if any were cut.
pub fn clip(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let mut used = 1;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used <= width
    };
    text.chars().take_while(fits).collect::<String>().trim_end().to_owned() + "…"
}

pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ').filter(|word| !word.is_empty()) {
        match lines.last_mut() {
            Some(line) if line.width() + 1 + word.width() <= width => *line += &format!(" {word}"),
            _ => lines.push(clip(word, width)),
        }
    }
    lines
}

fn labelled(label: &str, text: &str, width: usize) -> Vec<String> {
    let labels = [label].into_iter().chain(std::iter::repeat(""));
    labels
        .zip(wrap(text, width - LABEL))
        .map(|(label, line)| format!("{label:LABEL$}{line}"))
        .collect()
}
