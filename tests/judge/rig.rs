//! Drives a judge as a climb would.

use fastrand::Rng;
use upslope::journal::{Direction, Outcome, Verdict};
use upslope::judge::{Costs, Judge, Rules, Run, Side, TrialStep};

pub const COSTLY: Costs = Costs { run: 300.0, proposal: 120.0 };
pub const INSTANT: Costs = Costs { run: 0.01, proposal: 0.01 };
pub const CHEAP: Costs = Costs { run: 0.01, proposal: 0.5 };

pub struct Rig {
    pub judge: Judge,
    pub costs: Costs,
    pub best: u64,
    pub baseline_runs: u32,
    versions: u64,
}

impl Rig {
    /// A climb where lower is better, with its baseline measured on the place "a".
    pub fn new(costs: Costs, baseline: impl FnMut() -> f64) -> Rig {
        Rig::with_rules(Rules::better(Direction::Lower), costs, baseline)
    }

    pub fn with_rules(rules: Rules, costs: Costs, mut baseline: impl FnMut() -> f64) -> Rig {
        let mut rig =
            Rig { judge: Judge::new(rules), costs, best: 0, baseline_runs: 0, versions: 0 };
        while rig.judge.wants_baseline(&costs) {
            rig.judge.add_baseline("a", baseline());
            rig.baseline_runs += 1;
        }
        rig
    }

    pub fn cycle(&mut self, eval: impl FnMut(Side) -> f64) -> Verdict {
        self.cycle_on("a", |verdict| verdict.outcome == Outcome::Better, eval)
    }

    /// A cycle whose winner a gate refuses, so that the parent stays.
    pub fn refused(&mut self, eval: impl FnMut(Side) -> f64) -> Verdict {
        self.cycle_on("a", |_| false, eval)
    }

    pub fn cycle_on(
        &mut self,
        place: &str,
        keeps: impl Fn(&Verdict) -> bool,
        mut eval: impl FnMut(Side) -> f64,
    ) -> Verdict {
        self.versions += 1;
        let mut trial = self.judge.open(self.best, self.versions);
        loop {
            assert!(trial.runs().len() <= 300, "the trial does not end: {trial:?}");
            match self.judge.next(&trial, &self.costs) {
                TrialStep::Run(side) => {
                    let run = Run { side, seed: None, place: place.to_owned(), value: eval(side) };
                    self.judge.observe(&mut trial, run);
                }
                TrialStep::Decided(verdict) => {
                    self.judge.close(trial, keeps(&verdict));
                    if keeps(&verdict) {
                        self.best = self.versions;
                    }
                    return verdict;
                }
            }
        }
    }
}

pub fn pick(side: Side, parent: f64, candidate: f64) -> f64 {
    if side == Side::Candidate { candidate } else { parent }
}

pub fn seeds(count: usize) -> impl Iterator<Item = Rng> {
    let mut parent = Rng::with_seed(7);
    std::iter::repeat_with(move || parent.fork()).take(count)
}

#[derive(Debug, Default)]
pub struct Verdicts(pub Vec<Verdict>);

impl Verdicts {
    pub fn add(&mut self, verdict: Verdict) -> bool {
        self.0.push(verdict);
        verdict.outcome == Outcome::Better
    }

    pub fn share(&self, outcome: Outcome) -> f64 {
        self.mean(|verdict| f64::from(verdict.outcome == outcome))
    }

    pub fn kept(&self) -> f64 {
        self.share(Outcome::Better)
    }

    pub fn runs(&self) -> f64 {
        self.mean(|verdict| f64::from(verdict.runs))
    }

    pub fn mean(&self, of: impl Fn(&Verdict) -> f64) -> f64 {
        self.0.iter().map(of).sum::<f64>() / self.0.len() as f64
    }
}

#[track_caller]
pub fn at_most(what: &str, figure: f64, limit: f64) {
    println!("{what}: {figure:.4} (at most {limit})");
    assert!(figure <= limit, "{what} is {figure}, over {limit}");
}

#[track_caller]
pub fn at_least(what: &str, figure: f64, limit: f64) {
    println!("{what}: {figure:.4} (at least {limit})");
    assert!(figure >= limit, "{what} is {figure}, under {limit}");
}
