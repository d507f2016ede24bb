//! Climbs on an eval whose noise, of 1 sd, comes in part from its seed. The judge's tests run these
//! too, on other seeds.

use fastrand::Rng;
use upslope::journal::{Direction, Outcome};
use upslope::judge::{Costs, Judge, Rules, Run, Side, TrialStep};

use super::{normal, propose};

/// Where the noise that two versions do not share comes from.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Rest {
    /// Nothing is known of seeds, so the judge takes each run as a draw of its own.
    Unseeded,
    /// Each run, as on a GPU.
    Runs,
    /// The change: a version gives the same value whenever it has the same seed.
    Changes,
    /// The same, and a change that does nothing shares nothing, as an unused layer does.
    Reshuffles,
}

#[derive(Debug, Clone, Copy)]
pub struct SeededClimbs {
    /// The share of the variance that two versions have in common on one seed.
    pub shared: f64,
    pub rest: Rest,
    pub costs: Costs,
    pub lengths: (u32, u32),
    pub climbs: u32,
    pub seed: u64,
}

/// Shares are in percent.
#[derive(Debug, Clone, Copy)]
pub struct Kept {
    pub idle: f64,
    pub planted: f64,
    /// Of the keeps, those that are no gain.
    pub unreal: f64,
    pub runs_per_cycle: f64,
}

#[derive(Clone, Copy)]
struct Code {
    gain: f64,
    /// Versions with the same one draw their random numbers in the same order.
    stream: u64,
    name: u64,
}

impl SeededClimbs {
    /// On the mix of this size, with one proposal in five replaced by any `planted` gain. A size of
    /// 0 makes every change do nothing.
    pub fn run(self, size: f64, planted: Option<f64>) -> Kept {
        let mut seeds = Rng::with_seed(self.seed);
        // Kept and in all: do-nothing changes, planted gains, and keeps that are no gain.
        let (mut counts, mut runs, mut cycles) = ([[0.0; 2]; 3], 0.0, 0.0);
        let mut count = |which: usize, hit: bool| {
            counts[which] = [counts[which][0] + f64::from(hit), counts[which][1] + 1.0];
        };
        for _ in 0..self.climbs {
            let (mut proposals, mut rng) = (seeds.fork(), seeds.fork());
            let rules = Rules::better(Direction::Lower);
            let mut judge = Judge::new(Rules { is_seeded: self.rest != Rest::Unseeded, ..rules });
            let mut best = Code { gain: 0.0, stream: rng.u64(..), name: 0 };
            while judge.wants_baseline(&self.costs) {
                let (seed, value) = self.measure(best, judge.baseline_seed(&self.costs), &mut rng);
                judge.add_baseline_on("", seed, value);
            }
            for name in 1..=u64::from(proposals.u32(self.lengths.0..=self.lengths.1)) {
                let planted = planted.filter(|_| proposals.f64() < 0.2);
                let gain = planted.unwrap_or_else(|| propose(&mut proposals, size));
                let reshuffles = self.rest == Rest::Reshuffles && gain == 0.0;
                let stream = if reshuffles { rng.u64(..) } else { best.stream };
                let candidate = Code { gain: best.gain + gain, stream, name };
                let mut trial = judge.open(best.name, name);
                let verdict = loop {
                    let side = match judge.next(&trial, &self.costs) {
                        TrialStep::Run(side) => side,
                        TrialStep::Decided(verdict) => break verdict,
                    };
                    let code = if side == Side::Candidate { candidate } else { best };
                    let (seed, value) = self.measure(code, judge.seed_for(&trial, side), &mut rng);
                    judge.observe(&mut trial, Run { side, place: String::new(), value, seed });
                };
                let kept = verdict.outcome == Outcome::Better;
                judge.close(trial, kept);
                (runs, cycles) = (runs + f64::from(verdict.runs), cycles + 1.0);
                if planted.is_some() || gain == 0.0 {
                    count(usize::from(planted.is_some()), kept);
                }
                if kept {
                    count(2, gain <= 0.0);
                    best = candidate;
                }
            }
        }
        let [idle, planted, unreal] = counts.map(|[hits, all]| 100.0 * hits / f64::max(all, 1.0));
        Kept { idle, planted, unreal, runs_per_cycle: runs / cycles }
    }

    fn measure(self, code: Code, seed: Option<u32>, rng: &mut Rng) -> (Option<u32>, f64) {
        let seed = seed.unwrap_or_else(|| rng.u32(1..));
        let draw = |of: u64| {
            normal(&mut Rng::with_seed(Rng::with_seed(of).u64(..) ^ u64::from(seed)).fork())
        };
        let own = match self.rest {
            Rest::Unseeded | Rest::Runs => normal(rng),
            Rest::Changes | Rest::Reshuffles => draw(code.name),
        };
        let noise = self.shared.sqrt() * draw(code.stream) + (1.0 - self.shared).sqrt() * own;
        (Some(seed), 100.0 + noise - code.gain)
    }
}
