//! The metric at each step of a run, in bounded room however long the run is.

use super::lines::MetricLine;
use super::number::{self, Parsed, Style};
use super::{Printed, Reading, label};
use crate::journal::{Curve, Layout};

/// Past this, every other point goes.
const MOST_POINTS: usize = 128;
/// A few prints that count no steps are more likely repeats of a measurement.
const FEWEST_UNCOUNTED: usize = 10;

/// An even sample of the prints under one label.
#[derive(Default)]
pub(super) struct Steps {
    points: Vec<Point>,
    halvings: u32,
}

#[derive(Clone)]
pub(super) struct Point {
    /// Among the prints under its label, from 1.
    pub nth: u64,
    pub line: String,
    pub text: String,
    pub unit: Option<String>,
}

impl Steps {
    pub(super) fn add(&mut self, nth: u64, point: impl FnOnce() -> Point) {
        if (nth - 1).is_multiple_of(1 << self.halvings) {
            self.points.push(point());
        }
        if self.points.len() >= MOST_POINTS {
            self.halvings += 1;
            self.points.retain(|point| (point.nth - 1).is_multiple_of(1 << self.halvings));
        }
    }

    /// By the lines' own count of steps where that rises throughout, and else by their order.
    pub(super) fn finish(&self, last: &Point, style: Style) -> Vec<(f64, Reading)> {
        let points = || self.points.iter().filter(|point| point.nth < last.nth).chain([last]);
        let counted: Option<Vec<f64>> = points().map(|point| label::step_in(&point.line)).collect();
        if points().count() < if counted.is_some() { 3 } else { FEWEST_UNCOUNTED } {
            return Vec::new();
        }
        let rising = counted.filter(|steps| steps.is_sorted_by(|a, b| a < b));
        let steps = rising.unwrap_or_else(|| points().map(|point| point.nth as f64).collect());
        let read = |(step, point): (f64, &Point)| match number::parse(
            &point.text,
            point.unit.as_deref(),
            style,
        ) {
            Parsed::Number(reading) => Some((step, reading)),
            Parsed::NotFinite(_) | Parsed::Text(_) => None,
        };
        steps.into_iter().zip(points()).filter_map(read).collect()
    }
}

impl Layout {
    /// The series that the value is the end of, or else the one series that leads up to it.
    pub fn curve(&self, printed: &Printed) -> Curve {
        let Some(read) = self.line_in(printed).filter(|_| self.suite.is_none()) else {
            return Curve::new();
        };
        let leads_up =
            |line: &&MetricLine| !line.steps.is_empty() && line.label.is_same_split(&read.label);
        let series = match printed.lines.iter().filter(leads_up).collect::<Vec<_>>()[..] {
            [only] if read.steps.is_empty() => only,
            _ => read,
        };
        let in_unit = |(step, reading): &(f64, Reading)| {
            Some((*step, reading.in_unit(self.unit.as_deref()).ok()?))
        };
        series.steps.iter().filter_map(in_unit).collect()
    }
}
