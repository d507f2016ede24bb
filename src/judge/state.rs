//! What the judge has learned, and how it learns.

use std::collections::VecDeque;

use super::clean::{WarmUp, clean};
use super::effort::Effort;
use super::exact::Agreement;
use super::filter::{Observation, scores};
use super::fit::Fit;
use super::memory::{RecentRuns, Series, StoredRun};
use super::noise::Noise;
use super::seeds::without_repeats;
use super::sharing::Sharing;
use super::stats::{all_equal, mean, median, sd_range};
use super::{Costs, Rules, Run, Side, Trial, Version};

/// Decides whether a candidate is really better than the parent.
///
/// It learns only in [`Judge::add_baseline`] and [`Judge::close`], so replaying the baseline and
/// then each trial in the order of closing rebuilds it exactly.
#[derive(Debug, Clone, PartialEq)]
pub struct Judge {
    pub(super) rules: Rules,
    pub(super) noise: Noise,
    pub(super) sharing: Sharing,
    /// The latest keep, and the score that its row has.
    pub(super) shown: Option<(Version, f64)>,
    /// How many have been closed.
    pub(super) trials: usize,
    pub(super) warm_up: WarmUp,
    pub(super) memory: RecentRuns,
    /// How far recent repeats fell below their version's median, newest first.
    pub(super) setbacks: VecDeque<f64>,
    /// Some repeat has differed.
    varied: bool,
    /// Some version has run twice.
    pub(super) repeated: bool,
    pub(super) agreement: Agreement,
    /// The candidates, with their first values, that have lost since the parent last ran. With
    /// noise, only an unbroken streak of clear losers.
    pub(super) losers: Vec<(Version, f64)>,
    misjudged: Vec<Version>,
    pub(super) baseline: Vec<Run>,
    climbing: bool,
    /// A power of two near the baseline, so that scores convert without rounding.
    unit: f64,
    /// The share of recent trials that were kept.
    keep_rate: f64,
    best: Version,
}

impl Judge {
    pub fn new(rules: Rules) -> Judge {
        Judge {
            rules,
            noise: Noise::default(),
            sharing: Sharing::default(),
            shown: None,
            trials: 0,
            warm_up: WarmUp::default(),
            memory: RecentRuns::default(),
            setbacks: VecDeque::new(),
            varied: false,
            repeated: false,
            agreement: Agreement::default(),
            losers: Vec::new(),
            misjudged: Vec::new(),
            baseline: Vec::new(),
            climbing: false,
            unit: 1.0,
            keep_rate: 0.04,
            best: 0,
        }
    }

    pub fn add_baseline(&mut self, place: &str, value: f64) {
        self.add_baseline_on(place, None, value);
    }

    pub fn add_baseline_on(&mut self, place: &str, seed: Option<u32>, value: f64) {
        let run = Run { side: Side::Parent, place: place.to_owned(), value, seed };
        if self.climbing {
            return self.learn(&Trial { runs: vec![run], ..self.open(0, 0) }, false);
        }
        // A later run can show that the first was cold, so the baseline is always read as a whole.
        let mut baseline = std::mem::take(&mut self.baseline);
        baseline.push(run);
        *self = Judge::new(self.rules);
        let size = baseline.iter().map(|run| run.value.abs()).fold(0.0, f64::max);
        if size > 0.0 {
            self.unit = size.log2().floor().clamp(-1000.0, 1000.0).exp2();
        }
        // A run on the same seed again is no new draw, unless the seed has no part in the noise.
        let (firsts, steps) = without_repeats(&baseline);
        let values: Vec<f64> = firsts.iter().map(|run| run.value).collect();
        let draws = if all_equal(&values) { &baseline } else { &firsts };
        for (index, run) in draws.iter().enumerate() {
            if draws[..index].iter().all(|earlier| earlier.place != run.place) {
                let runs = draws.iter().filter(|other| other.place == run.place).cloned();
                self.learn(&Trial { runs: runs.collect(), ..self.open(0, 0) }, false);
            }
        }
        self.baseline = baseline;
        if steps == [0.0] {
            // The first run gave the same again, so it was an unlucky seed and not a cold start.
            self.warm_up = WarmUp::default();
        }
        steps.into_iter().for_each(|step| self.sharing.add_repeat(step / self.unit));
        self.shown = self.level(0).map(|level| (0, self.score(level)));
        self.weigh_sharing();
    }

    pub fn wants_baseline(&self, costs: &Costs) -> bool {
        let is_short = without_repeats(&self.baseline).0.len() < self.baseline_runs(costs);
        !self.climbing && (is_short || self.baseline_seed(costs).is_some())
    }

    /// Each on a seed of its own.
    pub(super) fn baseline_runs(&self, costs: &Costs) -> usize {
        match self.baseline.first() {
            Some(first) if self.is_exact() && self.repeated => {
                costs.exact_baseline_runs(first.value)
            }
            _ => costs.noisy_baseline_runs(),
        }
    }

    pub fn open(&self, parent: Version, candidate: Version) -> Trial {
        Trial { parent, candidate, runs: Vec::new(), is_rematch: false, is_retrial: false }
    }

    pub fn observe(&mut self, trial: &mut Trial, run: Run) {
        trial.runs.push(run);
    }

    /// Learns from a trial, decided or not. With `kept`, its candidate is the new best.
    pub fn close(&mut self, trial: Trial, kept: bool) {
        (self.climbing, self.trials) = (true, self.trials + 1);
        self.keep_rate += (f64::from(kept) - self.keep_rate) / 50.0;
        self.follow_losers(&trial);
        self.learn(&trial, kept);
        if trial.runs.len() > 1 {
            self.weigh_sharing();
        }
        if kept {
            self.best = trial.candidate;
        }
    }

    /// If the trial just closed showed that the level has moved: the losers that were held against
    /// the old level and beat the new one. They deserve another trial.
    pub fn misjudged(&self) -> &[Version] {
        &self.misjudged
    }

    fn follow_losers(&mut self, trial: &Trial) {
        self.misjudged.clear();
        let Some(place) = trial.place() else { return };
        let (direction, fresh) = (self.rules.direction, trial.values(Side::Parent));
        if fresh.is_empty() {
            if self.is_exact() || self.is_clear_loser(trial, place) {
                self.losers.push((trial.candidate, trial.runs[0].value));
            } else {
                self.losers.clear();
            }
            return;
        }
        let (level, losers) = (median(&fresh), std::mem::take(&mut self.losers));
        if self.differs(trial.parent, place, level) {
            let winners = losers.iter().filter(|(_, value)| direction.gain(level, *value) > 0.0);
            self.misjudged.extend(winners.map(|(version, _)| version));
        }
    }

    /// Whether the candidate's first run is worse than the parent's noise can explain.
    pub(super) fn is_clear_loser(&self, trial: &Trial, place: &str) -> bool {
        let first = trial.values(Side::Candidate).first().copied();
        first.zip(self.level(trial.parent)).is_some_and(|(first, level)| {
            self.rules.direction.gain(level, first) < 0.0
                && self.differs(trial.parent, place, first)
        })
    }

    /// After a restart or a long pause, old runs of a noisy parent no longer stand in for
    /// fresh ones. Known values of an exact eval stay known.
    pub fn forget_recent(&mut self) {
        if !self.is_exact() {
            self.memory.mark_stale();
        }
    }

    /// The later versions are withdrawn, and their names may be given to others.
    pub fn go_back_to(&mut self, version: Version) {
        self.memory.forget_after(version);
        self.forget_recent();
        (self.best, self.losers) = (version, Vec::new());
    }

    /// Whether the trial's candidate seems to reuse what its first run stored.
    pub fn remembers(&self, trial: &Trial) -> bool {
        super::remembers::remembers(self.rules.direction, &self.baseline, trial.runs())
    }

    /// No repeat has ever differed.
    pub fn is_exact(&self) -> bool {
        !self.varied
    }

    /// The sd of one run at the best version's level, in the metric's units.
    pub fn noise(&self) -> f64 {
        self.level(self.best).map_or(0.0, |level| self.noise.sd(self.score(level)) * self.unit)
    }

    /// What [`Judge::noise`] and [`Judge::detectable`] must be multiplied by to give the ends of
    /// their 90% range.
    pub fn noise_range(&self) -> (f64, f64) {
        sd_range(0.9, self.noise.freedom().max(1.0))
    }

    /// The best estimate for the baseline or a recent parent.
    pub fn level(&self, version: Version) -> Option<f64> {
        self.memory.home_series(version).map(|series| mean(&recent(series)))
    }

    /// The smallest gain that is usually kept, in the metric's units. `min_gain` is not counted.
    pub fn detectable(&self, costs: &Costs) -> f64 {
        let is_known = self.pairs_runs() && self.sharing.has_seen_trials();
        let own = self.sharing.typical().filter(|_| is_known).map_or(1.0, |left| left.own_sd());
        self.effort(costs).detectable() * self.noise() * own
    }

    /// Whether one value lies clearly outside this version's noise. On a place where the version
    /// has not run, it is held against the version's level elsewhere.
    pub fn differs(&self, version: Version, place: &str, value: f64) -> bool {
        if self.is_exact() {
            let known = self.memory.exact_value(version, place).or(self.level(version));
            return known.is_some_and(|known| known != value);
        }
        let series = self.memory.series(version, place).or(self.memory.home_series(version));
        let Some(series) = series else { return false };
        let recent = recent(series);
        let level = self.score(mean(&recent));
        let middle = series.runs[series.runs.len() - recent.len().div_ceil(2)].0;
        let ticks = self.memory.next_tick(place).saturating_sub(middle);
        let spread = self.noise.forecast_sd(level, recent.len(), ticks as f64);
        let reach = (3.0 + 10.0 / self.noise.freedom().max(1.0)) * spread;
        let cold = self.warm_up.penalty().unwrap_or(0.0);
        !(level - reach - cold..=level + reach).contains(&self.score(value))
    }

    pub(super) fn effort(&self, costs: &Costs) -> Effort {
        // Two runs in a row on one seed look like drift.
        let drift = if self.rules.is_seeded { 0.0 } else { self.noise.drift_shown() };
        Effort::new(&self.rules, costs, self.keep_rate, drift)
    }

    pub(super) fn score(&self, value: f64) -> f64 {
        (self.rules.direction.gain(0.0, value) / self.unit).clamp(-1e100, 1e100)
    }

    pub(super) fn value(&self, score: f64) -> f64 {
        self.rules.direction.gain(0.0, self.size(score))
    }

    /// A difference of scores in the metric's units.
    pub(super) fn size(&self, scores: f64) -> f64 {
        (scores * self.unit).clamp(f64::MIN, f64::MAX)
    }

    /// The parent's earlier runs on the trial's place, then the trial's own.
    pub(super) fn points(&self, trial: &Trial, place: &str) -> Vec<Observation> {
        let series = self.memory.series(trial.parent, place).filter(|series| !series.stale);
        let earlier =
            series.into_iter().flat_map(|series| &series.runs).map(|&(tick, value, seed)| {
                Observation {
                    side: Side::Parent,
                    tick,
                    score: self.score(value),
                    seed,
                    fresh: false,
                }
            });
        let fresh =
            trial.comparable().zip(self.memory.next_tick(place)..).map(|(run, tick)| Observation {
                side: run.side,
                tick,
                score: self.score(run.value),
                seed: run.seed,
                fresh: true,
            });
        earlier.chain(fresh).collect()
    }

    fn learn(&mut self, trial: &Trial, kept: bool) {
        let Some(place) = trial.place() else { return };
        self.varied = !self.stays_exact(trial) || self.is_shift_in_doubt(trial, place);
        let raw = self.points(trial, place);
        if self.rules.is_seeded {
            self.learn_pairs(trial, &raw, kept);
        }
        self.memory.advance(place, trial.comparable().count() as u64);
        if self.is_exact() {
            return self.learn_exact(trial, place, kept);
        }
        self.repeated = true;

        let points = clean(&self.noise, &self.warm_up, raw.clone());
        let is_new = raw[0].fresh && self.memory.series(trial.parent, place).is_none();
        if is_new {
            self.warm_up.learn(&self.noise, &raw, Side::Parent);
        }
        self.warm_up.learn(&self.noise, &raw, Side::Candidate);
        self.note_setbacks(&raw);
        let fit = Fit::new(&self.noise, &points);
        self.noise.learn(fit.repeats, fit.likelihood);

        // Outliers are stored as they came: more runs may show that they were the new level.
        let runs = |side| -> Vec<StoredRun> {
            let used = |point: &&Observation| points.iter().any(|used| used.tick == point.tick);
            let fresh = raw.iter().filter(|point| point.fresh && point.side == side).filter(used);
            fresh.map(|point| (point.tick, self.value(point.score), point.seed)).collect()
        };
        let (parent, candidate) = (runs(Side::Parent), runs(Side::Candidate));
        self.memory.record(trial.parent, place, &parent, points[0].fresh && parent.len() > 1);
        if kept {
            self.memory.record(trial.candidate, place, &candidate, true);
        }
    }

    fn note_setbacks(&mut self, raw: &[Observation]) {
        for side in [Side::Candidate, Side::Parent] {
            let scores = scores(raw, side);
            if scores.len() >= 3 {
                let centre = median(&scores);
                let repeats = raw.iter().filter(|point| point.side == side).skip(1);
                for point in repeats.filter(|point| point.fresh) {
                    self.setbacks.push_front(centre - point.score);
                }
            }
        }
        self.setbacks.truncate(100);
    }
}

/// The last few values, with the highest and lowest pulled in when there are enough.
fn recent(series: &Series) -> Vec<f64> {
    let values: Vec<f64> = series.runs.iter().rev().take(12).map(|run| run.1).collect();
    let sorted = super::stats::sorted(&values);
    let cut = values.len() / 5;
    values.iter().map(|value| value.clamp(sorted[cut], sorted[sorted.len() - 1 - cut])).collect()
}
