//! Finds room for the labels of keeps, so that none covers another, a keep or the line.

use unicode_width::UnicodeWidthChar;

pub(super) type Spot = (f64, f64);

const HEIGHT: f64 = 16.0;

#[derive(Debug, Clone, Copy)]
pub(super) struct Area {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

pub(super) struct Placed {
    pub area: Area,
    /// The text lies to the right of where its leader ends.
    pub rightwards: bool,
    pub leader: (Spot, Spot),
}

pub(super) struct Placer {
    frame: Area,
    /// The line and the keeps: never covered.
    solid: Vec<Area>,
    /// Other attempts: covered only where nothing nearby is free.
    dots: Vec<Spot>,
    placed: Vec<(Area, (Spot, Spot))>,
}

impl Area {
    /// The smallest area that holds both spots, and `margin` more on every side.
    pub(super) fn around(a: Spot, b: Spot, margin: f64) -> Area {
        Area {
            left: a.0.min(b.0) - margin,
            top: a.1.min(b.1) - margin,
            right: a.0.max(b.0) + margin,
            bottom: a.1.max(b.1) + margin,
        }
    }

    fn holds(&self, (x, y): Spot) -> bool {
        (self.left..=self.right).contains(&x) && (self.top..=self.bottom).contains(&y)
    }

    fn meets(&self, other: &Area) -> bool {
        self.left < other.right
            && other.left < self.right
            && self.top < other.bottom
            && other.top < self.bottom
    }

    fn is_crossed_by(&self, (from, to): (Spot, Spot)) -> bool {
        let along =
            |share: f64| (from.0 + (to.0 - from.0) * share, from.1 + (to.1 - from.1) * share);
        self.meets(&Area::around(from, to, 0.5))
            && (0..=40).any(|nth| self.holds(along(f64::from(nth) / 40.0)))
    }
}

fn cross(one: (Spot, Spot), other: (Spot, Spot)) -> bool {
    let side =
        |(a, b): (Spot, Spot), c: Spot| (b.0 - a.0) * (c.1 - a.1) > (b.1 - a.1) * (c.0 - a.0);
    side(one, other.0) != side(one, other.1) && side(other, one.0) != side(other, one.1)
}

/// At 12 px. The reader's font is unknown, so this errs towards the widest common one.
pub(super) fn text_width(text: &str) -> f64 {
    let width = |c: char| match c {
        'i' | 'l' | 'j' | ' ' | '.' | ',' | ':' | ';' | '\'' | '|' => 4.0,
        'f' | 't' | 'r' | '(' | ')' | '-' | '/' | 'I' => 5.0,
        'm' | 'w' | 'M' | 'W' | '%' | '@' => 12.0,
        'a'..='z' | '0'..='9' => 7.7,
        _ if c.is_ascii() => 10.0,
        _ => 4.0 + 7.5 * c.width().unwrap_or(0) as f64,
    };
    text.chars().map(width).sum::<f64>() + 4.0
}

impl Placer {
    pub(crate) fn new(frame: Area, solid: Vec<Area>, dots: Vec<Spot>) -> Self {
        Placer { frame, solid, dots, placed: Vec::new() }
    }

    /// The nearest free room for a label of `spot`; none if the chart is too crowded there.
    pub(crate) fn place(&mut self, spot: Spot, width: f64) -> Option<Placed> {
        let mut best: Option<(f64, Placed)> = None;
        for (across, down) in offsets() {
            let end = (spot.0 + across, spot.1 + down);
            for rightwards in [true, false] {
                let left = if rightwards { end.0 + 3.0 } else { end.0 - 3.0 - width };
                let area = Area::around(
                    (left, end.1 - HEIGHT / 2.0),
                    (left + width, end.1 + HEIGHT / 2.0),
                    0.0,
                );
                let leader = (spot, end);
                let distance = across.hypot(down);
                let is_cheaper = |cost: f64| best.as_ref().is_none_or(|(least, _)| cost < *least);
                if rightwards != (across > 0.0)
                    || !is_cheaper(distance)
                    || !self.is_free(&area, leader)
                {
                    continue;
                }
                let near = Area::around((area.left, area.top), (area.right, area.bottom), 2.0);
                let cost = distance
                    + 30.0 * self.dots.iter().filter(|&&dot| near.holds(dot)).count() as f64;
                if is_cheaper(cost) {
                    best = Some((cost, Placed { area, rightwards, leader }));
                }
            }
        }
        let (_, placed) = best?;
        self.placed.push((placed.area, placed.leader));
        Some(placed)
    }

    fn is_free(&self, area: &Area, leader: (Spot, Spot)) -> bool {
        let is_clear_of = |(other, line): &(Area, (Spot, Spot))| {
            !area.meets(other)
                && !other.is_crossed_by(leader)
                && !area.is_crossed_by(*line)
                && !cross(leader, *line)
        };
        self.frame.holds((area.left, area.top))
            && self.frame.holds((area.right, area.bottom))
            && self.placed.iter().all(is_clear_of)
            && !self.solid.iter().any(|solid| solid.meets(area))
    }
}

fn offsets() -> impl Iterator<Item = (f64, f64)> {
    let both_ways = |distance: f64| [distance, -distance];
    let downs = move || (0..22).flat_map(move |nth| both_ways(f64::from(nth) * 9.0));
    let acrosses = [8.0, 20.0, 40.0, 70.0, 110.0, 160.0].into_iter().flat_map(both_ways);
    acrosses.flat_map(move |across| downs().map(move |down| (across, down)))
}
