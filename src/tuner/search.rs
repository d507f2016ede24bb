//! Chooses the next setting: the untried one with the largest expected gain.

use std::collections::HashSet;

use fastrand::Rng;

use super::model::{Model, Place, Scored};
use super::{Knob, Setting, Tried};

/// A level for each knob.
pub(super) type Position = Vec<u64>;

/// Tries, the baseline among them, before the model has a say.
const OPENING: usize = 4;
/// The most tries that the model sees, which bounds the cost of a proposal.
const WINDOW: usize = 48;
/// Settings weighed at first, and then in each round near the best so far.
const CANDIDATES: usize = 200;
const ROUNDS: usize = 6;
const CANDIDATES_PER_ROUND: usize = 30;

pub(super) struct KnobSearch<'a> {
    knobs: &'a [Knob],
    history: &'a [Tried],
    current: Place,
    pending: Vec<Place>,
    taken: HashSet<Position>,
    rng: Rng,
}

impl<'a> KnobSearch<'a> {
    pub(super) fn new(
        knobs: &'a [Knob],
        current: &Setting,
        history: &'a [Tried],
        pending: &[Setting],
        seed: u64,
    ) -> Self {
        let tried = history.iter().filter(|tried| tried.same_code).map(|tried| &tried.setting);
        let point = |setting: &Setting| {
            knobs.iter().map(|knob| knob.domain.level_of(setting.get(&knob.id)?)).collect()
        };
        // A caller that passes one seed every time still gets fresh draws.
        let turn = (history.len() + pending.len()) as u64;
        KnobSearch {
            knobs,
            history,
            current: place_of(knobs, current),
            pending: pending.iter().take(WINDOW).map(|setting| place_of(knobs, setting)).collect(),
            taken: tried.chain(pending).chain([current]).filter_map(point).collect(),
            rng: Rng::with_seed(Rng::with_seed(seed).u64(..) ^ turn),
        }
    }

    pub(super) fn any(mut self) -> Option<Position> {
        for _ in 0..CANDIDATES {
            let point = self.draw();
            if !self.taken.contains(&point) {
                return Some(point);
            }
        }
        self.untaken_in_order(1).pop()
    }

    pub(super) fn most_promising(mut self) -> Option<Position> {
        let samples = self.samples();
        if samples.len() < OPENING || samples.iter().all(|sample| sample.score == 0.0) {
            return self.step_aside(samples.len()).or_else(|| self.any());
        }
        let ordered: Vec<_> = self.knobs.iter().map(|knob| knob.domain.is_ordered()).collect();
        let mut model = Model::fit(&samples, &ordered);
        for place in &self.pending {
            model.expect(place);
        }
        // Noise flatters the highest score, so the bar is the highest prediction.
        let measured = samples.iter().filter(|sample| sample.same_code).map(|sample| &sample.place);
        let mut leaders: Vec<_> = measured
            .chain(&self.pending)
            .chain([&self.current])
            .map(|place| (model.mean(place), self.point_at(place)))
            .collect();
        leaders.sort_by(|a, b| b.0.total_cmp(&a.0));

        let mut candidates = self.untaken_in_order(CANDIDATES);
        if candidates.len() == CANDIDATES {
            candidates.truncate(1);
            for index in 1..CANDIDATES {
                let leader = &leaders[self.rng.usize(..leaders.len().min(4))].1;
                candidates.push(if index % 3 == 0 { self.draw() } else { self.near(leader, 0.3) });
            }
        }
        let mut best: Option<(f64, Position)> = None;
        for round in 0..=ROUNDS {
            for point in candidates {
                if !self.taken.insert(point.clone()) {
                    continue;
                }
                let gain = model.expected_gain(&self.place_at(&point), leaders[0].0);
                if best.as_ref().is_none_or(|best| gain > best.0) {
                    best = Some((gain, point));
                }
            }
            let (centre, radius) = (&best.as_ref()?.1, 0.3 * 0.7f64.powi(round as i32));
            candidates = (0..CANDIDATES_PER_ROUND).map(|_| self.near(centre, radius)).collect();
        }
        best.map(|best| best.1)
    }

    /// Changes a third of the knobs, since most of a person's values are sensible. It changes
    /// more the longer the scores have shown nothing.
    fn step_aside(&mut self, tries: usize) -> Option<Position> {
        let changes = self.knobs.len().div_ceil(3) + tries.saturating_sub(OPENING);
        (0..CANDIDATES).find_map(|_| {
            let mut point = self.point_at(&self.current);
            for index in self.rng.choose_multiple(0..point.len(), changes) {
                point[index] = self.knobs[index].domain.draw(&mut self.rng);
            }
            (!self.taken.contains(&point)).then_some(point)
        })
    }

    /// The best tries, the latest, and a draw from the rest. Those on this code come first.
    fn samples(&mut self) -> Vec<Scored> {
        let mut samples = Vec::new();
        for same_code in [true, false] {
            let mut tries: Vec<_> =
                self.history.iter().filter(|t| t.same_code == same_code).collect();
            let room = WINDOW - samples.len();
            if tries.len() > room {
                let score = |tried: &Tried| finite(tried).unwrap_or(f64::NEG_INFINITY);
                tries.reverse();
                let older = &mut tries[room / 4..];
                older.select_nth_unstable_by(room / 2, |a, b| score(b).total_cmp(&score(a)));
                for index in room / 4 + room / 2..room {
                    let other = self.rng.usize(index..tries.len());
                    tries.swap(index, other);
                }
                tries.truncate(room);
            }
            let scores = standardise(&tries.iter().map(|tried| finite(tried)).collect::<Vec<_>>());
            samples.extend(tries.iter().zip(scores).map(|(tried, score)| Scored {
                place: place_of(self.knobs, &tried.setting),
                score,
                same_code,
            }));
        }
        samples
    }

    /// Counts on from a random point, so that it finds the last setting left.
    fn untaken_in_order(&mut self, most: usize) -> Vec<Position> {
        let start = self.draw();
        let (mut point, mut found) = (start.clone(), Vec::new());
        loop {
            if !self.taken.contains(&point) {
                found.push(point.clone());
            }
            for (level, knob) in point.iter_mut().zip(self.knobs) {
                *level = (*level + 1) % knob.domain.levels();
                if *level > 0 {
                    break;
                }
            }
            if point == start || found.len() == most {
                return found;
            }
        }
    }

    fn draw(&mut self) -> Position {
        self.knobs.iter().map(|knob| knob.domain.draw(&mut self.rng)).collect()
    }

    /// Moves one knob, and by chance a few more.
    fn near(&mut self, centre: &Position, radius: f64) -> Position {
        let mut point = centre.clone();
        loop {
            let index = self.rng.usize(..point.len());
            let (domain, old) = (&self.knobs[index].domain, point[index]);
            let shift = radius * (self.rng.f64() - self.rng.f64()) * 2.0;
            point[index] = match domain.level_at(domain.position(old) + shift) {
                _ if !domain.is_ordered() => domain.draw(&mut self.rng),
                new if new != old => new,
                _ if shift < 0.0 => old.saturating_sub(1),
                _ => (old + 1).min(domain.levels() - 1),
            };
            if self.rng.bool() {
                return point;
            }
        }
    }

    fn place_at(&self, point: &Position) -> Place {
        self.knobs.iter().zip(point).map(|(knob, &level)| knob.domain.position(level)).collect()
    }

    fn point_at(&self, place: &Place) -> Position {
        self.knobs.iter().zip(place).map(|(knob, &at)| knob.domain.level_at(at)).collect()
    }
}

/// A knob that the setting lacks stands in the middle, or apart from every word.
fn place_of(knobs: &[Knob], setting: &Setting) -> Place {
    let position = |Knob { id, domain, .. }: &Knob| match setting
        .get(id)
        .and_then(|text| domain.nearest(text))
    {
        Some((level, _)) => domain.position(level),
        None if domain.is_ordered() => 0.5,
        None => -1.0,
    };
    knobs.iter().map(position).collect()
}

fn finite(tried: &Tried) -> Option<f64> {
    tried.score.filter(|score| score.is_finite())
}

/// Gives mean 0 and deviation 1. Shortfalls count by their logarithm, so that one diverged run
/// does not flatten the differences among the good ones. A failure counts as worse than any score.
fn standardise(scores: &[Option<f64>]) -> Vec<f64> {
    let best = scores.iter().flatten().copied().fold(f64::NEG_INFINITY, f64::max);
    // Halved, or scores of opposite sign could overflow.
    let shortfall = |score: f64| best / 2.0 - score / 2.0;
    let mut gaps: Vec<_> =
        scores.iter().flatten().map(|&s| shortfall(s)).filter(|&gap| gap > 0.0).collect();
    gaps.sort_by(f64::total_cmp);
    let typical = gaps.get(gaps.len().saturating_sub(1) / 2).copied().unwrap_or(1.0);
    let warp = |gap: f64| -(gap / typical).min(20.0).ln_1p();
    let failed = gaps.last().map_or(0.0, |&gap| warp(gap)) - 0.1;
    let warped: Vec<_> = scores.iter().map(|s| s.map_or(failed, |s| warp(shortfall(s)))).collect();
    let count = warped.len() as f64;
    let mean = warped.iter().sum::<f64>() / count;
    let deviation = (warped.iter().map(|w| (w - mean).powi(2)).sum::<f64>() / count).sqrt();
    warped.iter().map(|w| if deviation > 1e-9 { (w - mean) / deviation } else { 0.0 }).collect()
}
