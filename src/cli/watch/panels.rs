//! The lines of each part below the header. All text from outside passes through `one_line`.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::feed::Feed;
use crate::driver::live::LiveJob;
use crate::driver::{RunState, Standing};
use crate::journal::{Cycle, Status};
use crate::report::{self, clip, wrap};
use crate::text::{self, one_line};

pub(crate) fn chart(feed: &Feed, width: usize, height: usize) -> Vec<Line<'static>> {
    let Some((segment, plot)) = feed.chart.as_ref().filter(|_| height > 2) else {
        return Vec::new();
    };
    let lines = report::chart_text(segment, plot, width, height - 1);
    let (axis, plotted) = lines.split_last().expect("a chart has an axis");
    let coloured = |line: &String| {
        let edge = line.find(['│', '┤']).expect("each line crosses the axis") + '│'.len_utf8();
        let marks = line[edge..].chars().map(|mark| match mark {
            '·' | '↑' | '↓' | ' ' => Span::raw(mark.to_string()),
            _ => mark.to_string().green(),
        });
        [line[..edge].to_owned().dim()].into_iter().chain(marks).collect()
    };
    plotted.iter().map(coloured).chain([axis.clone().dim().into()]).collect()
}

/// From `top_row` back in time.
pub(crate) fn cycles(
    feed: &Feed,
    top_row: Option<usize>,
    width: usize,
    most: usize,
) -> Vec<Line<'static>> {
    let rows = &feed.state.rows;
    let rows = &rows[..top_row.map_or(rows.len(), |top| rows.len().min(top + 1))];
    let shown: Vec<&Cycle> = rows.iter().rev().take(most).map(|row| &row.cycle).collect();
    let value = |cycle: &Cycle| match (&feed.chart, cycle.metric) {
        (Some((segment, _)), Some(value)) => segment.show(value),
        _ => String::new(),
    };
    let gain =
        |cycle: &Cycle| cycle.gain.map(|gain| report::signed(gain.estimate, 3)).unwrap_or_default();
    let widest = |cell: &dyn Fn(&Cycle) -> String| {
        shown.iter().map(|cycle| cell(cycle).width()).max().unwrap_or(0)
    };
    let numbers = widest(&|cycle| cycle.number.to_string());
    let (values, gains) = (widest(&value), widest(&gain));
    let words = widest(&|cycle| cycle.status.as_str().to_owned());
    let line = |cycle: &&Cycle| {
        let style = match cycle.status {
            Status::Keep => Style::new().green().bold(),
            Status::Baseline => Style::new().cyan(),
            Status::Crash | Status::Timeout => Style::new().red(),
            Status::Rejected => Style::new().yellow(),
            _ => Style::new().dim(),
        };
        let mut line = Line::from(vec![
            format!("{:>numbers$}  ", cycle.number).dim(),
            Span::styled(format!("{:<words$}  ", cycle.status.as_str()), style),
            format!("{:>values$}  ", value(cycle)).into(),
            Span::styled(format!("{:>gains$}  ", gain(cycle)), style),
        ]);
        let room = width.saturating_sub(line.width());
        // The gain has its own column, and `show` has its interval.
        let reason = one_line(&cycle.reason.without_gain(), 300);
        let reason = if room < 30 { String::new() } else { reason };
        // The reason gets what the description leaves, and at least two fifths.
        let for_description = room.saturating_sub((reason.width() + 2).min(room * 2 / 5));
        let description = clip(&one_line(&cycle.description, 300), for_description);
        let room = room.saturating_sub(description.width());
        let reason = clip(&reason, room.saturating_sub(2));
        let gap = " ".repeat(room.saturating_sub(reason.width()));
        line.extend([description.into(), gap.into(), reason.dim()]);
        line
    };
    shown.iter().map(line).collect()
}

/// What is being done, or why nothing is.
pub(crate) fn now(feed: &Feed, standing: &Standing, width: usize) -> Vec<Line<'static>> {
    if let Some(reason) = &standing.reason {
        let next = match standing.state {
            RunState::Finished if feed.chart.is_none() => {
                "`upslope apply` takes the result.".to_owned()
            }
            RunState::Finished => "`upslope summary` has the result.".to_owned(),
            _ => format!("`{}` goes on from here.", feed.state.command()),
        };
        let lines = wrap(&one_line(reason, 2 * width), width).into_iter().map(Line::from);
        return lines.chain([next.dim().into()]).collect();
    }
    match standing.state {
        RunState::Paused => vec!["Paused; p goes on.".yellow().into()],
        _ if standing.jobs.is_empty() => vec!["between steps".dim().into()],
        _ => standing.jobs.iter().flat_map(|job| job_lines(job, width)).collect(),
    }
}

fn job_lines(job: &LiveJob, width: usize) -> Vec<Line<'static>> {
    let now = Timestamp::now();
    let seconds = |from: Timestamp, to: Timestamp| match to.as_second() - from.as_second() {
        few @ ..10 => format!("{}s", few.max(0)),
        many => text::span(many as f64),
    };
    let title = clip(
        &one_line(&job.heading(width.saturating_sub(job.heading(0).width() + 9)), 400),
        width.saturating_sub(9),
    );
    let title = Line::from(vec![title.cyan(), format!("  {}", seconds(job.since, now)).dim()]);
    let Some(wait) = &job.wait else {
        return vec![title, clip(&format!("  {}", one_line(&job.line, 400)), width).into()];
    };
    let words = match wait.until {
        Some(until) => {
            let clock = until.to_zoned_datetime(TimeZone::system()).strftime("%a %H:%M");
            format!("{} more, until {clock}: {}", seconds(now, until), wait.cause)
        }
        None => format!("waits for {}", wait.cause),
    };
    let lines = wrap(&one_line(&words, 600), width.saturating_sub(2)).into_iter().take(3);
    [title].into_iter().chain(lines.map(|line| format!("  {line}").yellow().into())).collect()
}

pub(crate) fn question(standing: &Standing, width: usize) -> Vec<Line<'static>> {
    let question = text::inert(standing.question.as_deref().unwrap_or_default());
    let lines = question.lines().flat_map(|line| wrap(&one_line(line, 2000), width));
    lines.map(|line| line.yellow().into()).collect()
}
