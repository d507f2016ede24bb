//! The top of the view: the state, the result so far, and what is left of each limit.

use ratatui::style::{Color, Stylize};
use ratatui::text::{Line, Span};

use super::feed::Feed;
use crate::driver::{RunState, Standing};
use crate::report;
use crate::text::{self, one_line, span};

const BAR: usize = 16;

pub(crate) fn lines(feed: &Feed, standing: &Standing, width: usize) -> Vec<Line<'static>> {
    vec![title(feed, standing, width), progress(feed, standing, width), spend(feed, standing)]
}

fn title(feed: &Feed, standing: &Standing, width: usize) -> Line<'static> {
    let (word, colour) = match standing.state {
        RunState::Running | RunState::Waiting if feed.live.stop_asked => {
            ("stopping", Color::Yellow)
        }
        RunState::Running if feed.live.pause_asked => ("pausing", Color::Yellow),
        RunState::Running => ("running", Color::Green),
        RunState::Finished => ("finished", Color::Cyan),
        RunState::Stopped => ("stopped", Color::Red),
        other => (other.as_str(), Color::Yellow),
    };
    let mut line = Line::from(vec![format!(" {word} ").fg(colour).reversed().bold(), " ".into()]);
    line.push_span(one_line(standing.metric.as_ref().unwrap_or(&standing.name), 30).bold());
    if let Some((segment, _)) = &feed.chart
        && let Some(headline) = report::headline(segment)
    {
        let best = one_line(&segment.with_unit(headline.best), 40);
        match standing.keeps {
            0 => line.push_span(format!("  {best}").bold()),
            _ => {
                line.extend([format!("  {} → ", headline.start).into(), best.bold()]);
                let change = format!("  {}", headline.change).green().bold();
                line.extend((line.width() + change.width() <= width).then_some(change));
            }
        }
    }
    let direction = standing.direction.map(|direction| format!("  {direction} is better"));
    line.extend(direction.filter(|words| line.width() + words.len() <= width).map(Stylize::dim));
    let branch = one_line(&standing.branch, 100);
    if let Some(room) = width.checked_sub(line.width()).filter(|room| *room >= branch.len() + 2) {
        line.push_span(format!("{branch:>room$}").dim());
    }
    line
}

fn progress(feed: &Feed, standing: &Standing, width: usize) -> Line<'static> {
    let mut spans: Vec<Span> = Vec::new();
    if let Some(share) = share_done(feed, standing).filter(|_| width >= 70) {
        let full = ((share * BAR as f64) as usize).min(BAR);
        spans.extend(["━".repeat(full).green(), "─".repeat(BAR - full).dim(), " ".into()]);
    }
    let mut parts = vec![match standing.cycles {
        Some(cycles) => format!("{} of {cycles} cycles", standing.cycle),
        None => text::count(standing.cycle as usize, "cycle"),
    }];
    parts.push(format!("{} kept", standing.keeps));
    if let Some(tasks) = standing.tasks.as_ref().filter(|_| feed.state.rows.is_empty()) {
        parts = vec![one_line(&format!("Tasks: {tasks}"), 100)];
    }
    parts.extend(time_left(feed, standing).filter(|_| feed.is_running));
    spans.push(parts.join(" · ").into());
    Line::from(spans)
}

fn spend(feed: &Feed, standing: &Standing) -> Line<'static> {
    let (budget, spend) = (&feed.state.settings.budget, feed.state.spend);
    let of = |limit: Option<String>| limit.map(|limit| format!(" of {limit}")).unwrap_or_default();
    let known = |name: &str, amount: String, is_all: bool, is_some: bool| match (is_all, is_some) {
        (true, _) => amount,
        (false, true) => format!("at least {amount}"),
        (false, false) => format!("{name} unknown"),
    };
    let time = span(standing.elapsed) + &of(budget.time.map(|time| span(time.as_secs_f64())));
    let dollars =
        format!("${:.2}{}", spend.known_dollars, of(budget.dollars.map(|cap| format!("${cap}"))));
    let tokens = format!("{}{} tokens", brief(spend.known_tokens), of(budget.tokens.map(brief)));
    let parts = [
        time,
        known("cost", dollars, spend.dollars().is_some(), spend.known_dollars > 0.0),
        known("tokens", tokens, spend.tokens().is_some(), spend.known_tokens > 0),
    ];
    Line::from(vec!["Spent ".dim(), parts.join(" · ").into()])
}

fn brief(tokens: u64) -> String {
    match tokens {
        0..10_000 => tokens.to_string(),
        10_000..1_000_000 => format!("{}k", tokens / 1000),
        _ => format!("{}M", text::figure(tokens as f64 / 1e6, 3)),
    }
}

fn roughly(seconds: f64) -> String {
    match seconds {
        ..60.0 => format!("{}s", seconds.ceil()),
        ..3540.0 => format!("{}m", (seconds / 60.0).round()),
        _ => span(seconds),
    }
}

/// Of whichever limit is nearest.
fn share_done(feed: &Feed, standing: &Standing) -> Option<f64> {
    let (budget, spend) = (&feed.state.settings.budget, feed.state.spend);
    let shares = [
        standing.cycles.map(|cycles| f64::from(standing.cycle) / f64::from(cycles.max(1))),
        budget.time.map(|time| standing.elapsed / time.as_secs_f64()),
        budget.dollars.map(|cap| spend.known_dollars / cap),
        budget.tokens.map(|cap| spend.known_tokens as f64 / cap as f64),
    ];
    shares.into_iter().flatten().reduce(f64::max)
}

/// The cycles to come at the pace so far, unless the time budget ends first.
fn time_left(feed: &Feed, standing: &Standing) -> Option<String> {
    let budget = feed.state.settings.budget.time;
    let budget = budget.map(|time| (time.as_secs_f64() - standing.elapsed).max(0.0));
    let climbing = feed.state.elapsed - feed.state.baseline().map_or(0.0, |row| row.seconds);
    let to_come = standing.cycles.and_then(|cycles| cycles.checked_sub(standing.cycle));
    let paced = to_come.filter(|to_come| *to_come > 0 && standing.cycle > 0);
    let paced = paced.map(|to_come| climbing * f64::from(to_come) / f64::from(standing.cycle));
    match (paced, budget) {
        (Some(paced), budget) if budget.is_none_or(|budget| paced < budget) => {
            Some(format!("about {} left", roughly(paced)))
        }
        (_, budget) => budget.map(|budget| format!("at most {} left", span(budget))),
    }
}
