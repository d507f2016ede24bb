//! Which seed a run takes. The judge only ever names one that has been run: None asks the caller to
//! draw a new one, and so a replay needs no random numbers.

use super::filter::{Observation, scores};
use super::paired::{PairedFit, Pairs};
use super::stats::{all_equal, lattice_step, mean, t_tail};
use super::{Costs, Judge, Question, Run, Side, Trial};

/// Stands for the seeds that are written in the code. The code may have been tuned to them, so no
/// candidate is judged there.
pub const OWN_SEED: u32 = 0;
/// Candidates take turns on this many of the parent's latest seeds, so that none is fitted for long.
const SCREENING_SEEDS: usize = 4;
/// Of runs on different seeds agreeing by chance.
const TIE_DOUBT: f64 = 0.002;
const MOST_TIES: usize = 6;

/// Whether a winner's value is one draw that no seed changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pinning {
    /// It varies, or it is beyond what any seed gives the parent.
    Harmless,
    /// Another run of the candidate will tell.
    Unclear,
    Pinned,
}

/// Those that are the first on their seed and place, and how far each other one is from its first.
pub(super) fn without_repeats(runs: &[Run]) -> (Vec<Run>, Vec<f64>) {
    let (mut firsts, mut steps) = (Vec::<Run>::new(), Vec::new());
    for run in runs {
        let is_same = |first: &&Run| {
            run.seed.is_some() && (first.seed, &first.place) == (run.seed, &run.place)
        };
        match firsts.iter().find(is_same) {
            Some(first) => steps.push(run.value - first.value),
            None => firsts.push(run.clone()),
        }
    }
    (firsts, steps)
}

impl Judge {
    /// The seed of the baseline's next run, if that is to repeat one. Repeats show how much of the
    /// noise is the seed's: one is enough if it agrees exactly.
    pub fn baseline_seed(&self, costs: &Costs) -> Option<u32> {
        let (firsts, steps) = without_repeats(&self.baseline);
        let wanted = self.baseline_runs(costs);
        let is_due = match steps[..] {
            [] => true,
            [0.0] => false,
            _ => firsts.len() >= wanted && steps.len() < (wanted / 4).max(2),
        };
        let is_due = is_due && self.rules.is_seeded && self.baseline.len() < 2 * wanted;
        firsts.get(steps.len()).filter(|_| is_due)?.seed
    }

    /// The seed for the trial's next run of `side`.
    pub fn seed_for(&self, trial: &Trial, side: Side) -> Option<u32> {
        let may_reuse = side == Side::Candidate && (trial.runs.is_empty() || self.pairs_runs());
        self.owed_seed(trial, side).or_else(|| self.unused_seed(trial).filter(|_| may_reuse))
    }

    /// Whether runs on one seed are compared with each other, and not as two draws.
    pub fn pairs_runs(&self) -> bool {
        let is_usable = self.rules.question == Question::Better && self.warm_up.penalty().is_none();
        is_usable && self.sharing.pays()
    }

    /// That of the last run, if it was the other side's and `side` has none to pair it with.
    pub(super) fn owed_seed(&self, trial: &Trial, side: Side) -> Option<u32> {
        let last = trial.comparable().last().filter(|run| run.side != side)?;
        let series = self.memory.series(trial.parent, &last.place).filter(|series| !series.stale);
        let is_stored =
            series.is_some_and(|series| series.runs.iter().any(|run| run.2 == last.seed));
        let has_run = trial.has_run(side, last.seed) || (side == Side::Parent && is_stored);
        last.seed.filter(|_| !has_run)
    }

    /// One that the parent ran before this trial, and the candidate has not run.
    pub(super) fn unused_seed(&self, trial: &Trial) -> Option<u32> {
        let may_reuse = self.rules.is_seeded && !self.is_exact() && self.rules.most_runs != Some(1);
        let series = match trial.place() {
            _ if !may_reuse || trial.is_rematch || trial.is_retrial => None,
            Some(place) => self.memory.series(trial.parent, place),
            None => self.memory.home_series(trial.parent),
        };
        let runs = series.filter(|series| !series.stale)?.runs.iter().rev();
        let seeds = runs.filter_map(|run| run.2).filter(|seed| *seed != OWN_SEED);
        let unused = seeds.filter(|seed| !trial.has_run(Side::Candidate, Some(*seed)));
        let mut latest: Vec<u32> = unused.take(SCREENING_SEEDS).collect();
        let turn = self.trials % latest.len().max(1);
        latest.rotate_left(turn);
        // The first run's place is not known yet, and the parent may lack a seed there.
        latest.into_iter().max_by_key(|seed| self.memory.places_with_seed(trial.parent, *seed))
    }

    /// A change can fix the seed in ways that no search of its code finds.
    pub fn pinning(&self, trial: &Trial) -> Pinning {
        let own = trial.values(Side::Candidate);
        let repeats_exactly = without_repeats(&self.baseline).1 == [0.0];
        let Some(place) = trial.place().filter(|_| repeats_exactly && !self.is_exact()) else {
            return Pinning::Harmless;
        };
        let is_perfect = [0.0, 1.0, 100.0].contains(&own[0]);
        let points = self.points(trial, place);
        let parent = scores(&points, Side::Parent);
        if is_perfect || !all_equal(&own) || all_equal(&parent) {
            return Pinning::Harmless;
        }
        let (level, count) = (mean(&parent), parent.len() as f64);
        let sd = self.noise.steady_sd(level);
        let draws = (self.score(own[0]) - level) / (sd * (1.0 + 1.0 / count).sqrt());
        let printed: Vec<f64> = points.iter().map(|point| self.value(point.score)).collect();
        let tie = (self.score(lattice_step(&printed)).abs() / (3.0 * sd)).min(1.0);
        match () {
            () if draws > 8.0 || t_tail(draws, self.noise.freedom().max(1.0)) < TIE_DOUBT => {
                Pinning::Harmless
            }
            () if tie.powi(own.len() as i32 - 1) < TIE_DOUBT => Pinning::Pinned,
            () if own.len()
                < self.rules.most_runs.map_or(MOST_TIES, |most| MOST_TIES.min(most as usize)) =>
            {
                Pinning::Unclear
            }
            () => Pinning::Harmless,
        }
    }

    /// Before the noise has learned from the trial, as it was when the verdict was given.
    pub(super) fn learn_pairs(&mut self, trial: &Trial, points: &[Observation], kept: bool) {
        if kept {
            let own = || mean(&scores(points, Side::Candidate));
            let score = PairedFit::new(self, trial, points).map_or_else(own, |fit| fit.score());
            self.shown = Some((trial.candidate, score));
        }
        let scatter = Pairs::of(self, trial, points).and_then(|pairs| pairs.scatter());
        scatter.into_iter().for_each(|scatter| self.sharing.add_trial(scatter));
    }

    pub(super) fn weigh_sharing(&mut self) {
        if self.rules.is_seeded && self.noise.freedom() > 0.0 {
            let start = self.baseline.first().map_or(0.0, |run| self.score(run.value));
            self.sharing.weigh(|level| self.noise.steady_sd(level), self.noise.freedom(), start);
        }
    }
}
