//! Chooses the next setting: the untried one with the largest expected gain.

use std::collections::HashSet;

use fastrand::Rng;

use super::grid::{Grid, Position};
use super::model::{Model, Place, Scored};
use super::{Knob, Setting, Tried};

/// Tries, the baseline among them, before the model has a say.
const OPENING: usize = 4;
/// A fitted model soon decides that some knobs do not matter, and that neighbours score alike, which
/// is often false of sizes and switches. Where most knobs are such, after this many tries without a
/// better score, it has only one turn in so many.
const STALL: usize = 4;
const TURNS_IN_DOUBT: usize = 5;
/// Rounds of settings to weigh near the most promising so far.
const ROUNDS: usize = 6;
const CANDIDATES_PER_ROUND: usize = 30;
/// Draws for any untried setting, before they are counted through.
const DRAWS: usize = 200;

/// A way to predict scores.
struct Outlook {
    model: fn(&[Scored], &[Knob]) -> Model,
    /// The most tries that the model sees, and the settings weighed at first. They bound the cost.
    window: usize,
    candidates: usize,
    /// What a shortfall is worth, given as a multiple of the typical one. It levels off, so that one
    /// diverged run does not flatten the differences among the good ones.
    warp: fn(f64) -> f64,
}

const SMOOTH: Outlook =
    Outlook { model: Model::fit, window: 48, candidates: 200, warp: |gap| -gap.min(20.0).ln_1p() };
/// It needs no fit, so it can afford to remember more of what was poor or failed.
const RUGGED: Outlook =
    Outlook { model: Model::rugged, window: 128, candidates: 500, warp: |gap| 3.0 / (3.0 + gap) };

pub(super) struct KnobSearch<'a> {
    grid: &'a Grid,
    history: &'a [Tried],
    current: Place,
    pending: Vec<Place>,
    taken: HashSet<Position>,
    rng: Rng,
}

impl<'a> KnobSearch<'a> {
    pub(super) fn new(
        grid: &'a Grid,
        current: &Setting,
        history: &'a [Tried],
        pending: &[Setting],
        seed: u64,
    ) -> Self {
        let knobs = &grid.knobs;
        let tried = history.iter().filter(|tried| tried.same_code).map(|tried| &tried.setting);
        let point = |setting: &Setting| {
            knobs.iter().map(|knob| knob.domain.level_of(setting.get(&knob.id)?)).collect()
        };
        // A caller that passes one seed every time still gets fresh draws.
        let turn = (history.len() + pending.len()) as u64;
        KnobSearch {
            grid,
            history,
            current: place_of(knobs, current),
            pending: pending
                .iter()
                .take(SMOOTH.window)
                .map(|setting| place_of(knobs, setting))
                .collect(),
            taken: tried.chain(pending).chain([current]).filter_map(point).collect(),
            rng: Rng::with_seed(Rng::with_seed(seed).u64(..) ^ turn),
        }
    }

    pub(super) fn any(mut self) -> Option<Position> {
        let drawn = (0..DRAWS).find_map(|_| {
            let point = self.grid.draw(&mut self.rng);
            self.untaken_near(point)
        });
        let mut all = self.grid.all_from(self.grid.draw(&mut self.rng));
        drawn.or_else(|| all.find(|point| !self.taken.contains(point)))
    }

    fn untaken_near(&mut self, point: Position) -> Option<Position> {
        self.grid.allowed_near(point, &mut self.rng).filter(|point| !self.taken.contains(point))
    }

    fn outlook(&self) -> &'static Outlook {
        let knobs = &self.grid.knobs;
        if 2 * knobs.iter().filter(|knob| knob.domain.is_continuous()).count() >= knobs.len() {
            return &SMOOTH;
        }
        let own = self.history.iter().filter(|tried| tried.same_code);
        let scores: Vec<f64> = own.map(|tried| finite(tried).unwrap_or(f64::MIN)).collect();
        let best = scores.iter().copied().fold(f64::MIN, f64::max);
        let since_best = scores.iter().skip_while(|score| **score != best).skip(1).count();
        // It takes a few tries of each knob for the fit to have had its chance.
        let has_stalled = since_best >= STALL && scores.len() > 2 * knobs.len();
        let turn = scores.len() + self.pending.len();
        if has_stalled && !turn.is_multiple_of(TURNS_IN_DOUBT) { &RUGGED } else { &SMOOTH }
    }

    pub(super) fn most_promising(mut self) -> Option<Position> {
        let (grid, outlook) = (self.grid, self.outlook());
        let samples = self.samples(outlook);
        if samples.len() < OPENING || samples.iter().all(|sample| sample.score == 0.0) {
            return self.step_aside(samples.len()).or_else(|| self.any());
        }
        let mut model = (outlook.model)(&samples, &grid.knobs);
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

        let rng = &mut self.rng;
        let candidate = |index: usize| {
            let leader = &leaders[rng.usize(..leaders.len().min(4))].1;
            if index.is_multiple_of(3) { grid.draw(rng) } else { grid.near(leader, 0.3, rng) }
        };
        let mut candidates: Vec<_> = (0..outlook.candidates).map(candidate).collect();
        let mut best: Option<(f64, Position)> = None;
        for round in 0..=ROUNDS {
            for point in candidates {
                let Some(point) = self.untaken_near(point) else { continue };
                self.taken.insert(point.clone());
                let gain = model.expected_gain(&self.place_at(&point), leaders[0].0);
                if best.as_ref().is_none_or(|best| gain > best.0) {
                    best = Some((gain, point));
                }
            }
            let Some((_, centre)) = &best else { return self.any() };
            let radius = 0.3 * 0.7f64.powi(round as i32);
            candidates = (0..CANDIDATES_PER_ROUND)
                .map(|_| grid.near(centre, radius, &mut self.rng))
                .collect();
        }
        best.map(|best| best.1)
    }

    /// Changes a third of the knobs, since most of a person's values are sensible. It changes
    /// more the longer the scores have shown nothing.
    fn step_aside(&mut self, tries: usize) -> Option<Position> {
        let changes = self.grid.knobs.len().div_ceil(3) + tries.saturating_sub(OPENING);
        (0..DRAWS).find_map(|_| {
            let mut point = self.point_at(&self.current);
            for index in self.rng.choose_multiple(0..point.len(), changes) {
                point[index] = self.grid.knobs[index].domain.draw(&mut self.rng);
            }
            self.untaken_near(point)
        })
    }

    /// The best tries, the latest, and a draw from the rest. Those on this code come first.
    fn samples(&mut self, outlook: &Outlook) -> Vec<Scored> {
        let mut samples = Vec::new();
        for same_code in [true, false] {
            let mut tries: Vec<_> =
                self.history.iter().filter(|t| t.same_code == same_code).collect();
            let room = outlook.window - samples.len();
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
            let scores = standardise(
                &tries.iter().map(|tried| finite(tried)).collect::<Vec<_>>(),
                outlook.warp,
            );
            samples.extend(tries.iter().zip(scores).map(|(tried, score)| Scored {
                place: place_of(&self.grid.knobs, &tried.setting),
                score,
                same_code,
            }));
        }
        samples
    }

    fn place_at(&self, point: &Position) -> Place {
        self.grid
            .knobs
            .iter()
            .zip(point)
            .map(|(knob, &level)| knob.domain.position(level))
            .collect()
    }

    fn point_at(&self, place: &Place) -> Position {
        self.grid.knobs.iter().zip(place).map(|(knob, &at)| knob.domain.level_at(at)).collect()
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

/// Gives mean 0 and deviation 1. A failure counts as worse than any score, which is how the model
/// learns where settings fail.
fn standardise(scores: &[Option<f64>], warp: fn(f64) -> f64) -> Vec<f64> {
    let best = scores.iter().flatten().copied().fold(f64::NEG_INFINITY, f64::max);
    // Halved, or scores of opposite sign could overflow.
    let shortfall = |score: f64| best / 2.0 - score / 2.0;
    let mut gaps: Vec<_> =
        scores.iter().flatten().map(|&s| shortfall(s)).filter(|&gap| gap > 0.0).collect();
    gaps.sort_by(f64::total_cmp);
    let typical = gaps.get(gaps.len().saturating_sub(1) / 2).copied().unwrap_or(1.0);
    let warp = |gap: f64| warp(gap / typical);
    let failed = warp(gaps.last().copied().unwrap_or(0.0)) - 0.1;
    let warped: Vec<_> = scores.iter().map(|s| s.map_or(failed, |s| warp(shortfall(s)))).collect();
    let count = warped.len() as f64;
    let mean = warped.iter().sum::<f64>() / count;
    let deviation = (warped.iter().map(|w| (w - mean).powi(2)).sum::<f64>() / count).sqrt();
    warped.iter().map(|w| if deviation > 1e-9 { (w - mean) / deviation } else { 0.0 }).collect()
}
