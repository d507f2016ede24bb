//! The settings that the markers and the conditions allow, and ways to move among them.

use fastrand::Rng;

use super::Knob;
use super::condition::Condition;

/// A level for each knob.
pub(super) type Position = Vec<u64>;

/// The share of moves along an ordered knob that may land anywhere.
const LEAPS: f64 = 0.3;
/// Redraws to bring one setting within the conditions.
const REDRAWS: usize = 40;
/// The most settings that break a condition to look past, in a search for one that does not.
const MOST_RULED_OUT: usize = 300_000;

#[derive(Debug, Clone, Default)]
pub(super) struct Grid {
    pub knobs: Vec<Knob>,
    pub conditions: Vec<Condition>,
}

impl Grid {
    /// The number of settings, conditions aside; it saturates.
    pub(super) fn size(&self) -> u64 {
        self.knobs.iter().fold(1, |size, knob| size.saturating_mul(knob.domain.levels()))
    }

    fn broken_by(&self, point: &Position) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.is_met(&self.knobs, point) != Ok(true))
    }

    /// Draws the knobs of a broken condition anew, one at a time, until all hold. Drawing whole
    /// settings would hardly ever meet many conditions at once.
    pub(super) fn allowed_near(&self, mut point: Position, rng: &mut Rng) -> Option<Position> {
        for _ in 0..REDRAWS * self.conditions.len().max(1) {
            let Some(broken) = self.broken_by(&point) else { return Some(point) };
            let index = rng.choice(broken.knobs()).expect("a condition names a knob");
            point[index] = self.knobs[index].domain.draw(rng);
        }
        None
    }

    /// Any setting, allowed or not.
    pub(super) fn draw(&self, rng: &mut Rng) -> Position {
        self.knobs.iter().map(|knob| knob.domain.draw(rng)).collect()
    }

    /// Counts through the allowed settings from `start`, so that the last one left is found.
    pub(super) fn all_from(&self, start: Position) -> impl Iterator<Item = Position> {
        let after = move |point: &Position| {
            let mut point = point.clone();
            for (level, knob) in point.iter_mut().zip(&self.knobs) {
                *level = (*level + 1) % knob.domain.levels();
                if *level > 0 {
                    break;
                }
            }
            Some(point)
        };
        let all = std::iter::successors(Some(start), after).take(self.size() as usize);
        all.scan(0, |ruled_out, point| {
            let is_allowed = self.broken_by(&point).is_none();
            *ruled_out += usize::from(!is_allowed);
            (*ruled_out <= MOST_RULED_OUT).then(|| is_allowed.then_some(point))
        })
        .flatten()
    }

    /// Moves one knob, and by chance a few more.
    pub(super) fn near(&self, centre: &Position, radius: f64, rng: &mut Rng) -> Position {
        let mut point = centre.clone();
        loop {
            let index = rng.usize(..point.len());
            let (domain, old) = (&self.knobs[index].domain, point[index]);
            let shift = radius * (rng.f64() - rng.f64()) * 2.0;
            point[index] = match domain.level_at(domain.position(old) + shift) {
                _ if !domain.is_ordered() || rng.f64() < LEAPS => domain.draw(rng),
                new if new != old => new,
                _ if shift < 0.0 => old.saturating_sub(1),
                _ => (old + 1).min(domain.levels() - 1),
            };
            if rng.bool() {
                return point;
            }
        }
    }
}
