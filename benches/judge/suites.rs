//! Climbs of a suite of cases, in which each candidate has already beaten the best on the mean.

use fastrand::Rng;
use upslope::journal::{Direction, Whose};
use upslope::judge::{CaseValues, Cases, CasesStep, CasesTrial, Costs};

use crate::sim::normal;

const CASES: usize = 20;
const KEEPS: u64 = 6;
const SD: f64 = 0.03;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum SuiteNoise {
    /// 3% in each case.
    Equal,
    /// From 0.5% in the first case to 6% in the last.
    Unequal,
    /// 3% in each case, on a level that all share and that walks by 1.5% a run.
    Drift,
    /// 3% in each case, and one value in twenty is 10% to 60% slower.
    HeavyTails,
}

impl SuiteNoise {
    pub const ALL: [SuiteNoise; 4] =
        [SuiteNoise::Equal, SuiteNoise::Unequal, SuiteNoise::Drift, SuiteNoise::HeavyTails];
}

/// Each case's true time, as a logarithm.
type Times = [f64; CASES];

struct Suite {
    noise: SuiteNoise,
    level: f64,
    rng: Rng,
}

impl Suite {
    fn run(&mut self, times: &Times) -> CaseValues {
        if self.noise == SuiteNoise::Drift {
            self.level += SD / 2.0 * normal(&mut self.rng);
        }
        let mut value = |case: usize| {
            let (sd, outlier) = match self.noise {
                SuiteNoise::Unequal => (0.005 + 0.055 * case as f64 / (CASES - 1) as f64, 1.0),
                SuiteNoise::HeavyTails if self.rng.usize(..20) == 0 => {
                    (SD, 1.1 + 0.5 * self.rng.f64())
                }
                _ => (SD, 1.0),
            };
            (times[case] + self.level + sd * normal(&mut self.rng)).exp() * outlier
        };
        (0..CASES).map(|case| (case.to_string(), value(case))).collect()
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Suites {
    pub noise: SuiteNoise,
    pub costs: Costs,
    pub seed: u64,
    pub climbs: u32,
}

/// Each is a mean: over the candidates, or for the last over the climbs.
#[derive(Debug, Default)]
pub struct Found {
    pub rejected: f64,
    pub more_runs: f64,
    /// The share by which the harmed case is truly worse at the end than at the start.
    pub total_harm: f64,
}

impl Suites {
    /// Every candidate makes the same three cases 20% faster, and costs one other the share `harm`.
    /// The rest stay at the start's level, where the limit is nearest.
    pub fn climb(self, harm: f64) -> Found {
        let (mut found, mut seeds) = (Found::default(), Rng::with_seed(self.seed));
        let candidates = f64::from(self.climbs) * KEEPS as f64;
        for _ in 0..self.climbs {
            let mut suite = Suite { noise: self.noise, level: 0.0, rng: seeds.fork() };
            let (harmed, mut judge) =
                (seeds.usize(..CASES), Cases::new(Direction::Lower, 0.05, None));
            let (start, mut best, mut parent) = ([0.0; CASES], [0.0; CASES], 0);
            let baseline = [(); 3].map(|()| suite.run(&start));
            judge.set_baseline(&baseline.each_ref());
            for version in 1..=KEEPS {
                let mut candidate = best;
                (1..=3).for_each(|next| candidate[(harmed + next) % CASES] += 0.8_f64.ln());
                candidate[harmed] += harm.ln_1p();
                // The fewest runs with which the mean can have won.
                let mut wanted = vec![Whose::Candidate, Whose::Best, Whose::Candidate];
                let mut runs = Vec::new();
                loop {
                    for whose in wanted.drain(..) {
                        let times = match whose {
                            Whose::Candidate => &candidate,
                            Whose::Best => &best,
                            Whose::Start => &start,
                        };
                        runs.push((whose, suite.run(times)));
                    }
                    let trial =
                        CasesTrial { parent, runs: runs.iter().map(|r| (r.0, &r.1)).collect() };
                    let is_kept = match judge.next(&trial, &self.costs) {
                        CasesStep::Run(whose) => {
                            wanted.push(whose);
                            continue;
                        }
                        step => step == CasesStep::Hold,
                    };
                    judge.close(&trial, is_kept.then_some(version));
                    if is_kept {
                        (best, parent) = (candidate, version);
                    }
                    found.rejected += f64::from(!is_kept) / candidates;
                    found.more_runs += (runs.len() - 3) as f64 / candidates;
                    break;
                }
            }
            found.total_harm += best[harmed].exp_m1() / f64::from(self.climbs);
        }
        found
    }
}

/// Prints the table, and returns whether the judge meets its targets on every kind of noise.
pub fn table(seed: u64, [costly, cheap]: [Costs; 2], climbs: u32) -> bool {
    println!(
        "\nTwenty cases, a limit of 5%\n\n| Evals | Noise | Harmless gains rejected, % (≤ 5) | \
         More runs for one | One case 15% worse: caught, % (≥ 90) | Six harms of 4%: total, % |\n{}|",
        "|---".repeat(6)
    );
    let mut meets_targets = true;
    for (evals, costs) in [("Five-minute", costly), ("Cheap", cheap)] {
        for noise in SuiteNoise::ALL {
            let [harmless, harmful, creeping] =
                [0.0, 0.15, 0.04].map(|harm| Suites { noise, costs, seed, climbs }.climb(harm));
            meets_targets &= harmless.rejected <= 0.05 && harmful.rejected >= 0.9;
            println!(
                "| {evals} | {noise:?} | {:.1} | {:.1} | {:.1} | {:.1} |",
                100.0 * harmless.rejected,
                harmless.more_runs,
                100.0 * harmful.rejected,
                100.0 * creeping.total_harm
            );
        }
    }
    if !meets_targets {
        eprintln!("The judge misses a target on suites of cases.");
    }
    meets_targets
}
