//! A log as one HTML page that needs nothing else, and its chart as SVG.

mod attempts;
mod chart;
mod curves;
mod labels;

use minijinja::{Environment, UndefinedBehavior, Value, context};

use self::chart::{Chart, Size};
use super::cases::CaseTable;
use super::digest::{self, signed};
use super::log::{Log, Segment};
use super::plot::Plot;
use crate::error::{Doing, Error, Result};
use crate::text;

const MOST_CHARTS: usize = 12;
const MOST_CASES: usize = 300;
const MOST_RANKED: usize = 8;

/// What the journal holds about one cycle.
#[derive(Debug, Clone, Default)]
pub struct Detail {
    pub diff: String,
    pub output: String,
}

/// Looks up a cycle of upslope's own log. It is not called once the page has no more room.
pub(super) type Details<'a> = &'a dyn Fn(u32) -> Result<Option<Detail>>;

/// How to act on the climb that a page is about.
#[derive(Debug, Clone, Default)]
pub struct Handover {
    /// The climb's name and its branch, if its journal is there.
    pub climb: Option<(String, String)>,
    pub next: Option<Next>,
}

/// A command, and what it is for.
#[derive(Debug, Clone)]
pub struct Next {
    pub command: String,
    pub purpose: &'static str,
}

impl std::fmt::Display for Next {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}, {}", self.command, self.purpose)
    }
}

pub fn page_html(log: &Log, handover: &Handover, details: Details) -> Result<String> {
    let focus = log.focus();
    let mut others: Vec<_> = log.segments.iter().filter(|one| !std::ptr::eq(*one, focus)).collect();
    others.retain(|segment| segment.first.is_some() && segment.row_count() > 1);
    let charted = others.iter().take(MOST_CHARTS - 1);
    let page = context! {
        name => std::path::Path::new(&log.name).file_name().map(|name| name.display().to_string()),
        own => log.own,
        focus => section(log, focus),
        others => charted.map(|segment| section(log, segment)).collect::<Value>(),
        segments => log.segments.len(),
        verdict => format!("{:?}", digest::verdict(log, focus)).to_lowercase(),
        verdict_title => digest::verdict(log, focus).title(),
        grounds => digest::grounds(log, focus),
        branch => handover.climb.as_ref().map(|(_, branch)| branch.as_str()),
        name_flag => handover.climb.as_ref().map(|(name, _)| format!(" --name {name}")).unwrap_or_default(),
        next => handover.next.as_ref().map(|Next { command, purpose }| context! { command => command.as_str(), purpose => *purpose }),
        two_figures => two_figures(focus),
        tiles => pairs(tiles(log)),
        cases => CaseTable::of_log(log, MOST_CASES).map(|CaseTable { rows, rest }| {
            context! { rows => rows.into_iter().map(Value::from_iter).collect::<Value>(), rest }
        }),
        curves => curves::in_page(&log.beside.curves).map(Value::from_safe_string),
        ranked => ranked(focus),
        keeps => focus.keeps,
        facts => pairs(digest::facts(log)),
        notes => log.notes.join(" "),
        attempts => attempts::table(log, details)?,
        style => Value::from_safe_string([include_str!("page.css"), chart::STYLE].concat()),
        script => Value::from_safe_string(include_str!("page.js").to_owned()),
    };
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    // The name's ending turns escaping on.
    templates
        .render_named_str("page.html", include_str!("page.html"), page)
        .doing("render the page")
}

/// The chart of the segment that the log leads with, under its headline.
pub fn chart_svg(log: &Log) -> Result<String> {
    let segment = log.focus();
    let plot = Plot::of(log, segment).ok_or_else(|| {
        Error::usage(format!("{}: no row has a value to draw", log.name))
            .fix("try again once a row has one")
    })?;
    let mut subtitle = format!("{} is better", segment.metric.direction.as_str());
    if log.segments.len() > 1 {
        subtitle += &format!(" · {}", digest::segment_title(segment));
    }
    subtitle += &format!(" · {}", digest::verdict(log, segment).title().to_lowercase());
    Ok(Chart::new(log, segment, &plot, Size::ALONE).alone(&subtitle))
}

fn section(log: &Log, segment: &Segment) -> Value {
    let charts = Plot::of(log, segment).map(|plot| {
        let drawn = Size::IN_PAGE.map(|size| Chart::new(log, segment, &plot, size).in_page());
        Value::from_safe_string(drawn.concat())
    });
    let headline = digest::headline(segment).map(|line| {
        context! { start => line.start, best => line.best, change => line.change }
    });
    context! {
        title => digest::segment_title(segment),
        metric => segment.metric.name.as_str(),
        unit => segment.metric.unit.as_str(),
        direction => segment.metric.direction.as_str(),
        climbed => segment.keeps > 0,
        headline,
        charts,
    }
}

/// Why the headline's best is not the chart's.
fn two_figures(segment: &Segment) -> Option<String> {
    let [fresh, logged] = [segment.closing?.best, segment.value(segment.best)?]
        .map(|value| segment.with_unit(segment.show(value)));
    (fresh != logged).then(|| {
        format!(
            "The chart shows what was measured during the climb, when the best version gave {logged}. \
             The headline's {fresh} comes from fresh runs beside the start. Trust that one: \
             a machine drifts over time, and the runs that won a keep tend to be lucky ones."
        )
    })
}

fn tiles(log: &Log) -> Vec<(&'static str, String)> {
    let segment = log.focus();
    let closing = segment.closing;
    let gain = closing.map(|fresh| fresh.gain).or(segment.gain());
    let tried =
        segment.rows(|status| !status.is_baseline()).filter(|&(at, _)| Some(at) != segment.first);
    let tiles = [
        ("Gain", gain.map(|gain| segment.with_unit(signed(gain, 4)))),
        (
            "95% interval",
            closing
                .filter(|fresh| fresh.low < fresh.high)
                .map(|fresh| digest::interval((fresh.low, fresh.high))),
        ),
        ("Changes kept", Some(format!("{} of {}", segment.keeps, tried.count()))),
        ("Time", digest::elapsed(log).map(text::span)),
        ("Cost", digest::cost(log).or(log.own.then(|| "unknown".into()))),
    ];
    tiles.into_iter().filter_map(|(label, figure)| Some((label, figure?))).collect()
}

fn pairs(pairs: Vec<(&'static str, String)>) -> Value {
    pairs.into_iter().map(|(label, text)| context! { label, text }).collect()
}

fn ranked(segment: &Segment) -> Value {
    let ranked = segment.ranked(MOST_RANKED);
    let gains =
        ranked.iter().filter_map(|(_, row)| Some((row, row.gain.filter(|&gain| gain > 0.0)?)));
    let largest = gains.clone().next().map_or(1.0, |(_, gain)| gain);
    let bars = gains.map(|(row, gain)| {
        context! {
            position => row.position,
            label => row.label(),
            description => text::one_line(row.description, 80),
            gain => signed(gain, 3),
            share => format!("{:.1}", 100.0 * gain / largest),
            mark => row.mark.map(|mark| mark.as_str()),
        }
    });
    bars.collect()
}
