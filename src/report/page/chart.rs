//! A segment's plot as SVG.

use std::collections::HashSet;

use super::attempts::escaped;
use super::labels::{Area, Placer, Spot, text_width};
use crate::journal::Direction;
use crate::report::digest::{self, amount};
use crate::report::log::{Log, Segment};
use crate::report::plot::{Plot, round_values};
use crate::text;

pub(super) const STYLE: &str = include_str!("chart.css");

/// Past this many attempts, those that would be drawn on top of each other are drawn once.
const CROWD: usize = 3000;

#[derive(Clone, Copy)]
pub(super) struct Size {
    pub class: &'static str,
    pub width: f64,
    pub height: f64,
    /// Room above the legend, for a title.
    head: f64,
    labels: usize,
    label_length: usize,
}

impl Size {
    /// Text does not scale well, so the page holds one drawing for each range of screen widths.
    pub(super) const IN_PAGE: [Size; 3] = [
        Size { class: "wide", width: 960.0, height: 440.0, head: 0.0, labels: 8, label_length: 40 },
        Size {
            class: "medium",
            width: 620.0,
            height: 380.0,
            head: 0.0,
            labels: 5,
            label_length: 30,
        },
        Size {
            class: "narrow",
            width: 340.0,
            height: 340.0,
            head: 0.0,
            labels: 3,
            label_length: 20,
        },
    ];
    pub(super) const ALONE: Size =
        Size { class: "alone", height: 500.0, head: 60.0, ..Size::IN_PAGE[0] };
}

pub(super) struct Chart<'a> {
    segment: &'a Segment,
    plot: &'a Plot,
    size: Size,
    /// What the x axis counts.
    counted: &'static str,
    frame: Area,
    ticks: Vec<(f64, String)>,
}

impl<'a> Chart<'a> {
    pub(crate) fn new(log: &Log, segment: &'a Segment, plot: &'a Plot, size: Size) -> Self {
        let ticks = tick_labels(&plot.ticks(6));
        let widest = ticks.iter().map(|(_, label)| text_width(label)).fold(12.0, f64::max);
        let frame = Area {
            left: widest + 4.0,
            top: size.head + if size.width < 500.0 { 52.0 } else { 36.0 },
            right: size.width - 4.0,
            bottom: size.height - 58.0,
        };
        let counted = if log.own { "cycle" } else { "attempt" };
        Chart { segment, plot, size, counted, frame, ticks }
    }

    pub(super) fn in_page(&self) -> String {
        let Size { class, width, height, .. } = self.size;
        let (title, body) = (escaped(&self.title()), self.body());
        format!(
            r#"<svg class="chart {class}" viewBox="0 0 {width} {height}" role="img" aria-label="{title}">{body}</svg>"#
        )
    }

    /// A file of its own, with a title, a margin and a background.
    pub(super) fn alone(&self, subtitle: &str) -> String {
        let (width, height) = (self.size.width + 48.0, self.size.height + 36.0);
        let (title, subtitle) = (escaped(&self.title()), escaped(subtitle));
        [
            format!(r#"<svg xmlns="http://www.w3.org/2000/svg" class="chart" viewBox="0 0 {width} {height}" width="{width}" height="{height}" role="img">"#),
            format!("<title>{title}</title><style>{STYLE}</style>"),
            format!(r#"<rect class="paper" width="{width}" height="{height}" rx="12"/>"#),
            format!(r#"<g transform="translate(24 24)"><text class="title" y="18">{title}</text>"#),
            format!(r#"<text y="40">{subtitle}</text>{}</g></svg>"#, self.body()),
            String::new(),
        ]
        .join("\n")
    }

    fn title(&self) -> String {
        let metric = &self.segment.metric.name;
        digest::headline(self.segment).map_or(metric.clone(), |line| {
            format!(
                "{metric}: {} → {}, {}",
                line.start,
                self.segment.with_unit(line.best),
                line.change
            )
        })
    }

    fn x(&self, index: usize) -> f64 {
        self.frame.left
            + 12.0
            + self.plot.across(index) * (self.frame.right - self.frame.left - 24.0)
    }

    fn y(&self, value: f64) -> f64 {
        self.frame.bottom
            - self.plot.height(value).clamp(0.0, 1.0) * (self.frame.bottom - self.frame.top)
    }

    fn body(&self) -> String {
        let line = self.corners(0.0);
        let [(dot_shapes, dots), (keep_shapes, keeps)] = self.points();
        let mut svg = self.legend() + &self.axes();
        if let (Some(start), Some(end)) = (line.first(), line.last()) {
            let gained = [&line[..], &[(end.0, start.1)]].concat();
            svg += &format!(r#"<path class="gained" d="{}Z"/>"#, path(&gained));
            if self.plot.margins.iter().any(|&margin| margin > 0.0) {
                let mut band = self.corners(1.0);
                band.extend(self.corners(-1.0).into_iter().rev());
                svg += &format!(r#"<path class="band" d="{}Z"/>"#, path(&band));
            }
        }
        for link in &self.plot.side_links {
            let ends = link.map(|(index, value)| (self.x(index), self.y(value)));
            svg += &format!(r#"<path class="side" d="{}"/>"#, path(&ends));
        }
        svg += &dot_shapes;
        if !line.is_empty() {
            svg += &format!(r#"<path class="steps" d="{}"/>"#, path(&line));
        }
        let mut solid: Vec<_> =
            line.windows(2).map(|ends| Area::around(ends[0], ends[1], 3.0)).collect();
        solid.extend(keeps.iter().map(|&keep| Area::around(keep, keep, 6.0)));
        let room = Area { top: self.frame.top - 14.0, ..self.frame };
        svg + &keep_shapes + &self.labels(Placer::new(room, solid, dots))
    }

    /// The steps of the best so far, moved by `shift` margins; those too small to see are left out.
    fn corners(&self, shift: f64) -> Vec<Spot> {
        let mut corners: Vec<Spot> = Vec::new();
        for (&(index, value), margin) in self.plot.steps.iter().zip(&self.plot.margins) {
            let (x, y) = (self.x(index), self.y(value + shift * margin));
            match corners.last_mut() {
                Some(last) if x - last.0 < 0.3 && self.plot.steps.len() > CROWD => last.1 = y,
                Some(&mut last) => corners.extend([(x, last.1), (x, y)]),
                None => corners.push((x, y)),
            }
        }
        corners.extend(corners.last().map(|last| (self.frame.right, last.1)));
        corners
    }

    fn axes(&self) -> String {
        let Area { left, right, bottom, .. } = self.frame;
        let mut svg = String::new();
        for (value, label) in &self.ticks {
            let y = self.y(*value);
            svg += &format!(r#"<path class="grid" d="M{left:.1} {y:.1}H{right}"/>"#);
            svg += &format!(
                r#"<text x="{:.1}" y="{:.1}" text-anchor="end">{label}</text>"#,
                left - 6.0,
                y + 4.0
            );
        }
        svg += &format!(r#"<path class="axis" d="M{left:.1} {bottom}H{right}"/>"#);
        let (middle, y, title) = ((left + right) / 2.0, bottom + 53.0, self.counted);
        svg += &format!(
            r#"<text class="counted" x="{middle:.1}" y="{y}" text-anchor="middle">{title}</text>"#
        );
        // Rows numbered from 1 get their ticks at round numbers too.
        let rows = self.segment.row_count();
        let origin = self.segment.row(0).label().parse::<u32>().map_or(0.0, f64::from);
        let wanted = (self.size.width / 110.0) as usize;
        for tick in round_values(origin, origin + (rows - 1).max(wanted) as f64, wanted) {
            let index = (tick - origin) as usize;
            let Some(row) = (index < rows).then(|| self.segment.row(index)) else { break };
            let label = escaped(&text::head(&row.label(), 8));
            let x = self.x(index).min(self.size.width - text_width(&label) / 2.0);
            svg += &format!(
                r#"<text x="{x:.1}" y="{}" text-anchor="middle">{label}</text>"#,
                bottom + 34.0
            );
        }
        svg
    }

    fn legend(&self) -> String {
        let (plot, rows) = (self.plot, &self.plot.points);
        let is_outside = |value: f64| !(0.0..=1.0).contains(&plot.height(value));
        let margin = plot.margins.last().copied().unwrap_or(0.0);
        let place =
            if plot.margins.iter().all(|&each| each == margin) { "" } else { " at the best" };
        let noise = format!("noise ±{}{place}", amount(margin, 2));
        let entries = [
            (true, r#"<circle class="keep" cx="6" r="4.5"/>"#, "kept"),
            (
                rows.iter().any(|row| row.mark.is_some() && row.value.is_some()),
                r#"<circle class="keep doubtful" cx="6" r="3.5"/>"#,
                "kept, in doubt",
            ),
            (true, r#"<circle class="dot" cx="6" r="3.2"/>"#, "not kept"),
            (!plot.side_links.is_empty(), r#"<path class="side" d="M0 0h12"/>"#, "side line"),
            (
                rows.iter().any(|row| row.status.is_failure()),
                r#"<path class="failed" d="M3-3l6 6m0-6l-6 6"/>"#,
                "failed",
            ),
            (
                rows.iter().filter_map(|row| row.value).any(is_outside),
                r#"<path class="dot" d="M6-4l4 7h-8z"/>"#,
                "off scale",
            ),
            (margin > 0.0, r#"<rect class="band" y="-5" width="12" height="10"/>"#, &noise),
            (plot.logarithmic, "", "log scale"),
        ];
        let (mut x, mut y, mut svg) = (0.0, self.size.head + 10.0, String::new());
        for (_, symbol, name) in entries.into_iter().filter(|entry| entry.0) {
            let width = 26.0 + text_width(name) * 0.95;
            if x + width > self.size.width + 8.0 {
                (x, y) = (0.0, y + 17.0);
            }
            svg += &format!(
                r#"<g transform="translate({x:.0} {y})">{symbol}<text x="17" y="4">{name}</text></g>"#
            );
            x += width;
        }
        svg
    }

    /// The shapes and their places: of the attempts that were not kept, then of those that were.
    fn points(&self) -> [(String, Vec<Spot>); 2] {
        let count = self.plot.points.len();
        let radius = (11.0 * (self.size.width / 960.0 / count as f64).powf(0.25)).clamp(1.3, 4.2);
        let mut layers: [(String, Vec<Spot>); 2] = Default::default();
        let mut taken = HashSet::new();
        for point in &self.plot.points {
            // Attempts without a value lie in a strip below the axis.
            let (x, y) =
                (self.x(point.index), point.value.map_or(self.frame.bottom + 11.0, |v| self.y(v)));
            let kept = point.status.is_kept();
            if count > CROWD && !taken.insert((x as i32 / 4, y as i32 / 4, kept)) {
                continue;
            }
            let (class, size) = match point.mark {
                Some(_) => ("keep doubtful", radius + 0.4),
                None if kept => ("keep", radius + 1.6),
                None => ("dot", radius),
            };
            let height = point.value.map_or(0.5, |value| self.plot.height(value));
            let shape = if point.status.is_failure() {
                let (left, top, side) = (x - size, y - size, 2.0 * size);
                format!(
                    r#"path class="failed" d="M{left:.1} {top:.1}l{side:.1} {side:.1}m0-{side:.1}l-{side:.1} {side:.1}""#
                )
            } else if (0.0..=1.0).contains(&height) {
                format!(r#"circle class="{class}" cx="{x:.1}" cy="{y:.1}" r="{size:.1}""#)
            } else {
                let (half, tip) = (size + 1.0, if height > 1.0 { -size } else { size });
                let corners = [(x, y + tip), (x + half, y - tip), (x - half, y - tip)];
                format!(r#"path class="{class}" d="{}Z""#, path(&corners))
            };
            let (layer, spots) = &mut layers[usize::from(kept)];
            *layer +=
                &format!(r#"<{shape} data-row="{}"/>"#, self.segment.row(point.index).position);
            spots.push((x, y));
        }
        layers
    }

    /// The start, the best and the largest keeps. Each gets the longest wording that finds room,
    /// and the keeps end with the first that finds none, so that no smaller one stands in its place.
    fn labels(&self, mut placer: Placer) -> String {
        let segment = self.segment;
        let mut svg = String::new();
        let mut label = |index: usize, lead: &str, rests: &[String]| {
            let spot = (self.x(index), self.y(segment.value(Some(index))?));
            let width = |rest: &str| 1.15 * text_width(lead) + text_width(rest);
            let (placed, rest) = rests
                .iter()
                .find_map(|rest| Some((placer.place(spot, width(rest))?, escaped(rest))))?;
            let (x, anchor) = match placed.rightwards {
                true => (placed.area.left, "start"),
                false => (placed.area.right, "end"),
            };
            let (y, leader) = (placed.area.bottom - 4.0, path(&[placed.leader.0, placed.leader.1]));
            svg += &format!(
                r#"<path class="leader" d="{leader}"/><text class="label" x="{x:.1}" y="{y:.1}" text-anchor="{anchor}"><tspan>{lead}</tspan> {rest}</text>"#
            );
            Some(())
        };
        let best = segment.best.filter(|_| segment.best != segment.first);
        for (index, name) in [(segment.first, "start"), (best, "best")] {
            let Some((index, value)) = index.zip(segment.value(index)) else { continue };
            // Beside a headline of fresh figures, the logged ones would only confuse.
            let value = segment.closing.map_or(segment.show(value), |_| String::new());
            label(index, name, &[value]);
        }
        let arrow = if segment.metric.direction == Direction::Higher { '↑' } else { '↓' };
        for (index, row) in segment.ranked(self.size.labels) {
            let Some(gain) = row.gain.filter(|&gain| gain > 0.0) else { break };
            let most = self.size.label_length;
            let [long, short] = [most, most / 2].map(|most| text::one_line(row.description, most));
            if label(index, &format!("{arrow}{}", amount(gain, 3)), &[long, short, String::new()])
                .is_none()
            {
                break;
            }
        }
        svg
    }
}

fn path(spots: &[Spot]) -> String {
    let spots: Vec<_> = spots.iter().map(|(x, y)| format!("{x:.1} {y:.1}")).collect();
    format!("M{}", spots.join("L"))
}

pub(super) fn tick_labels(ticks: &[f64]) -> Vec<(f64, String)> {
    let label = |value: f64| {
        // Steps that cancel out leave dust in place of 0.
        let value =
            if ticks.len() > 1 && value.abs() < 1e-9 * (ticks[1] - ticks[0]) { 0.0 } else { value };
        amount(value, 10)
    };
    ticks.iter().map(|&value| (value, label(value))).collect()
}
