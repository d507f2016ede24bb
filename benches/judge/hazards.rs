//! Evals that mislead in other ways than by plain noise, and the gates that must know noise. The
//! judge's tests run these too, on other seeds. Lower is better throughout.

use fastrand::Rng;
use upslope::journal::{Direction, Outcome, Whose};
use upslope::judge::{
    Costs, Holdout, HoldoutStep, Judge, Limit, Limits, LimitsStep, Rules, Run, Side, TrialStep,
};

use crate::sim::normal;

#[derive(Debug, Clone, Copy)]
pub struct Draws {
    pub costs: Costs,
    pub seed: u64,
    pub count: u32,
}

impl Draws {
    /// The mean of each figure over the draws.
    fn mean<const N: usize>(self, mut draw: impl FnMut(&mut Rng) -> [f64; N]) -> [f64; N] {
        let (mut seeds, mut sums) = (Rng::with_seed(self.seed), [0.0; N]);
        for _ in 0..self.count {
            let figures = draw(&mut seeds.fork());
            sums.iter_mut().zip(figures).for_each(|(sum, figure)| *sum += figure);
        }
        sums.map(|sum| sum / f64::from(self.count))
    }

    fn judge(self, mut run: impl FnMut() -> f64) -> Judge {
        let mut judge = Judge::new(Rules::better(Direction::Lower));
        while judge.wants_baseline(&self.costs) {
            judge.add_baseline("", run());
        }
        judge
    }

    /// Whether `candidate` wins against the start. It is not kept.
    fn wins(self, judge: &mut Judge, candidate: u64, mut run: impl FnMut(Side) -> f64) -> bool {
        let mut trial = judge.open(0, candidate);
        loop {
            match judge.next(&trial, &self.costs) {
                TrialStep::Run(side) => {
                    judge.observe(
                        &mut trial,
                        Run { side, seed: None, place: String::new(), value: run(side) },
                    );
                }
                TrialStep::Decided(verdict) => {
                    judge.close(trial, false);
                    return verdict.outcome == Outcome::Better;
                }
            }
        }
    }

    /// The share of do-nothing changes that win, in climbs of 30 cycles whose eval reads 12 with
    /// this chance and otherwise 13.
    pub fn coarse_wins(self, chance: f64) -> f64 {
        self.mean(|rng| {
            let mut read = || if rng.f64() < chance { 12.0 } else { 13.0 };
            let mut judge = self.judge(&mut read);
            let wins = (1..=30).filter(|cycle| self.wins(&mut judge, *cycle, |_| read()));
            [wins.count() as f64 / 30.0]
        })[0]
    }

    /// After a few cycles the level moves by `shift`, and ten changes follow that each gain `gain`.
    /// How many of them win.
    pub fn wins_after_shift(self, sd: f64, shift: f64, gain: f64) -> f64 {
        self.mean(|rng| {
            let before = rng.u64(4..12);
            let mut read = |level: f64| level + sd * normal(rng);
            let mut judge = self.judge(|| read(100.0));
            for cycle in 1..=before {
                self.wins(&mut judge, cycle, |_| read(100.0));
            }
            let mut run = |side| read(100.0 + shift - gain * f64::from(side == Side::Candidate));
            [(20..30).filter(|cycle| self.wins(&mut judge, *cycle, &mut run)).count() as f64]
        })[0]
    }

    /// Eight values of 1000 with an sd of 30, each limited to 5% over the baseline. A winner raises
    /// one by `harm`. The share that is rejected, and the runs taken beyond the winner's first two.
    pub fn limit_breaches(self, harm: f64) -> [f64; 2] {
        self.mean(|rng| {
            let mut baseline_runs = 0;
            self.judge(|| {
                baseline_runs += 1;
                normal(rng)
            });
            let mut read = || 1000.0 + 30.0 * normal(rng);
            let limit = |_| {
                let baseline = (0..baseline_runs).map(|_| read()).collect();
                Limit { is_ceiling: true, times: 1.05, plus: 0.0, baseline }
            };
            let mut limits = Limits::new((0..8).map(limit).collect(), None);
            let mut runs = 0.0;
            loop {
                let side = match limits.next(&self.costs) {
                    _ if runs < 2.0 => Side::Candidate,
                    LimitsStep::Run(side) => side,
                    step => return [f64::from(step != LimitsStep::Hold), runs - 2.0],
                };
                let harm = |index| harm * f64::from(index == 3 && side == Side::Candidate);
                limits.observe(side, (0..8).map(|index| read() + harm(index)).collect());
                runs += 1.0;
            }
        })
    }

    /// Twenty winners each harm the holdout by `harm` sd. The share that is rejected, and the harm
    /// in the end.
    pub fn holdout_harm(self, harm: f64) -> [f64; 2] {
        self.mean(|rng| {
            let mut holdout = Holdout::new(Direction::Lower);
            while holdout.wants_baseline(&self.costs) {
                holdout.add_baseline("", 100.0 + normal(rng));
            }
            let (mut best, mut total, mut rejected) = (0, 0.0, 0.0);
            for candidate in 1..=20 {
                let mut trial = holdout.open(best, candidate);
                let passes = loop {
                    let (whose, level) = match holdout.next(&trial, &self.costs) {
                        HoldoutStep::Run(Whose::Start) => (Whose::Start, 0.0),
                        HoldoutStep::Run(Whose::Best) => (Whose::Best, total),
                        HoldoutStep::Run(Whose::Candidate) => (Whose::Candidate, total + harm),
                        step => break matches!(step, HoldoutStep::Pass(_)),
                    };
                    trial.observe(whose, "", 100.0 + level + normal(rng));
                };
                holdout.close(trial, passes);
                if passes {
                    (best, total) = (candidate, total + harm);
                } else {
                    rejected += 1.0;
                }
            }
            [rejected / 20.0, total]
        })
    }
}
