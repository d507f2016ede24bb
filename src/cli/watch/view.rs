//! Shares the screen among the parts. Where it is short, what needs the user comes first.

use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span, Text};
use unicode_width::UnicodeWidthChar;

use super::controls::{Controls, InputMode};
use super::feed::Feed;
use super::{header, panels};
use crate::report::clip;
use crate::text::one_line;

/// A chart needs this many lines to say anything, and gains nothing past the other.
const CHART_LINES: (usize, usize) = (5, 20);

pub(super) fn draw(frame: &mut Frame, feed: &Feed, controls: &Controls) {
    let area = frame.area().inner(Margin::new(u16::from(frame.area().width > 40), 0));
    if area.is_empty() {
        return;
    }
    let (width, standing) = (usize::from(area.width), feed.standing());
    let foot = footer(feed, controls, width);
    let mut room = usize::from(area.height).saturating_sub(foot.len());

    let mut lines = header::lines(feed, &standing, width);
    lines.truncate(if room < 8 { room.min(1) } else { room });
    room -= lines.len();

    let asked = panels::question(&standing, width);
    let title = match asked.len() < room {
        true => "Question",
        false => "Question (`upslope status` has all of it)",
    };
    let question = panel(title, asked, width, room);
    room -= question.len();

    let now = panels::now(feed, &standing, width);
    let most = if room < 10 { room.min(3) } else { room * 2 / 5 };
    let now = panel(if feed.is_running { "Now" } else { "Ended" }, now, width, most);
    room -= now.len();

    let has_chart = feed.chart.is_some() && room >= CHART_LINES.0 + 3 && width >= 30;
    if has_chart {
        // By the screen's height where it can be, so that it does not jump as jobs come and go.
        let height = (usize::from(area.height) * 2 / 5).clamp(CHART_LINES.0, CHART_LINES.1);
        let chart = panels::chart(feed, width, height.min(room - 3));
        room -= chart.len();
        lines.extend(chart);
    }
    let title = if controls.top_row.is_some() { "Earlier cycles" } else { "Cycles" };
    let cycles = panels::cycles(feed, controls.top_row, width, room.saturating_sub(1));
    let mut cycles = panel(title, cycles, width, room);
    if !feed.state.rows.is_empty() {
        cycles.resize(room, Line::default());
    }
    lines.extend([cycles, now, question].concat());
    frame.render_widget(Text::from(lines), area);

    let foot = &foot[foot.len().saturating_sub(area.height.into())..];
    let height = foot.len() as u16;
    frame.render_widget(
        Text::from(foot.to_vec()),
        Rect { y: area.bottom() - height, height, ..area },
    );
    if let (InputMode::Typing { .. }, Some(typed)) = (&controls.mode, foot.last()) {
        let column = typed.width().min(width - 1) as u16;
        frame.set_cursor_position((area.x + column, area.bottom() - 1));
    }
}

/// A rule with the title, and as many of `lines` as fit in `most`; nothing if none do.
fn panel(title: &str, lines: Vec<Line<'static>>, width: usize, most: usize) -> Vec<Line<'static>> {
    if lines.is_empty() || most < 2 {
        return Vec::new();
    }
    let rule = "─".repeat(width.saturating_sub(title.len() + 1));
    let rule = Line::from(vec![format!("{title} ").bold(), rule.dim()]);
    [rule].into_iter().chain(lines).take(most).collect()
}

/// A line for what just happened, and one for the keys or for what is being typed.
fn footer(feed: &Feed, controls: &Controls, width: usize) -> Vec<Line<'static>> {
    let notice = controls.notice.as_ref().map(|notice| {
        let text = clip(&one_line(&notice.text, 400), width);
        Line::from(if notice.is_error { text.red() } else { text.green() })
    });
    match &controls.mode {
        InputMode::Typing { question, text } => {
            let label = if question.is_some() { "Answer: " } else { "Steer: " };
            let typed = end_of(text, width.saturating_sub(label.len() + 1));
            let hint = notice.unwrap_or_else(|| keys(&[("Enter", "send"), ("Esc", "cancel")]));
            vec![hint, Line::from(vec![label.cyan().bold(), typed.into()])]
        }
        InputMode::ConfirmingStop => vec![
            "Stop the climb after the current cycle?".yellow().bold().into(),
            keys(&[("y", "stop"), ("n", "go on")]),
        ],
        InputMode::Looking => {
            let pause = if feed.live.pause_asked { "resume" } else { "pause" };
            let offered = [
                Some(("q", "leave")),
                feed.state.question.as_ref().map(|_| ("a", "answer")),
                Some(("s", "steer")),
                feed.is_running.then_some(("p", pause)),
                feed.is_running.then_some(("x", "stop")),
                (feed.state.rows.len() > 1).then_some(("↑↓", "scroll")),
            ];
            let offered: Vec<_> = offered.into_iter().flatten().collect();
            vec![notice.unwrap_or_default(), keys(&offered)]
        }
    }
}

fn keys(keys: &[(&'static str, &'static str)]) -> Line<'static> {
    let spans = |&(key, action): &(&'static str, &str)| -> [Span; 2] {
        [key.cyan().bold(), format!(" {action}   ").dim()]
    };
    keys.iter().flat_map(spans).collect()
}

/// As much of the end of `text` as fits in `width` cells.
fn end_of(text: &str, width: usize) -> String {
    let mut used = 0;
    let too_much = text.char_indices().rev().find(|(_, character)| {
        used += character.width().unwrap_or(0);
        used > width
    });
    text[too_much.map_or(0, |(at, character)| at + character.len_utf8())..].to_owned()
}
