//! The metric at each step of one run, for the start and for the best, as SVG.

use super::chart::{Size, tick_labels};
use super::labels::text_width;
use crate::journal::Curve;
use crate::report::digest::amount;
use crate::report::plot::round_values;

/// None unless the eval prints the metric as it goes.
pub(super) fn in_page(curves: &[Curve; 2]) -> Option<String> {
    let points = || curves.iter().flatten();
    let steps = span(points().map(|point| point.0))?;
    // A loss starts far above where it ends, which would hide the part that decides.
    let settled = curves.iter().flat_map(|curve| &curve[curve.len() / 10..]);
    let values =
        span(settled.map(|point| point.1)).or_else(|| span(points().map(|point| point.1)))?;
    let pad = 0.06 * (values.1 - values.0);
    let values = (values.0 - pad, values.1 + pad);
    Some(Size::IN_PAGE.map(|size| drawn(curves, steps, values, size)).concat())
}

fn span(numbers: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    let ends = numbers.map(|one| (one, one)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    ends.filter(|(low, high)| low < high && (high - low).is_finite())
}

fn drawn(curves: &[Curve; 2], steps: (f64, f64), values: (f64, f64), size: Size) -> String {
    let (class, width, height) = (size.class, size.width, (size.height * 0.7).round());
    let ticks = tick_labels(&round_values(values.0, values.1, 5));
    let left = ticks.iter().map(|(_, label)| text_width(label)).fold(12.0, f64::max) + 8.0;
    let (top, right, bottom) = (30.0, width - 16.0, height - 40.0);
    let x = |step: f64| left + (step - steps.0) / (steps.1 - steps.0) * (right - left);
    let y = |value: f64| {
        bottom - ((value - values.0) / (values.1 - values.0)).clamp(-99.0, 99.0) * (bottom - top)
    };
    let mut body = String::new();
    for (value, label) in &ticks {
        let (y, end) = (y(*value), left - 6.0);
        body += &format!(
            r#"<path class="grid" d="M{left:.1} {y:.1}H{right}"/><text x="{end:.1}" y="{y:.1}" dy="4" text-anchor="end">{label}</text>"#
        );
    }
    let whole = round_values(steps.0, steps.1, (width / 110.0) as usize).into_iter();
    for step in whole.filter(|step| step.fract() == 0.0) {
        let (x, y, label) = (x(step), bottom + 17.0, amount(step, 4));
        body += &format!(r#"<text x="{x:.1}" y="{y}" text-anchor="middle">{label}</text>"#);
    }
    let (middle, foot) = (left.midpoint(right), height - 4.0);
    body += &format!(
        r#"<path class="axis" d="M{left:.1} {bottom}H{right}"/><text x="{middle:.1}" y="{foot}" text-anchor="middle">step</text>"#
    );
    let sides = curves.iter().zip([("start", "start"), ("steps", "best")]);
    for (nth, (curve, (style, name))) in sides.filter(|(curve, _)| !curve.is_empty()).enumerate() {
        let points: Vec<_> =
            curve.iter().map(|at| format!("{:.1},{:.1}", x(at.0), y(at.1))).collect();
        let (points, key, tall) = (points.join(" "), left + 80.0 * nth as f64, bottom - top);
        // The inner picture cuts off what lies beyond the axis.
        body += &format!(
            r#"<svg y="{top}" width="{width}" height="{tall}" viewBox="0 {top} {width} {tall}"><polyline class="{style}" points="{points}"/></svg><path class="{style}" d="M{key:.1} 10h22"/><text x="{key:.1}" dx="28" y="14">{name}</text>"#
        );
    }
    format!(
        r#"<svg class="chart {class}" viewBox="0 0 {width} {height}" role="img" aria-label="The metric at each step, for the start and the best">{body}</svg>"#
    )
}
