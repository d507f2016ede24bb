//! Many seeded climbs, each from a cold start, and what they kept.

use fastrand::Rng;
use upslope::judge::Costs;

use crate::rules::{Climber, Rule};
use crate::sim::{Machine, NoiseKind, propose};

#[derive(Debug, Clone, Copy)]
pub struct Setting {
    pub rule: Rule,
    pub noise: NoiseKind,
    pub costs: Costs,
    /// The fewest and the most cycles of a climb.
    pub lengths: (u32, u32),
    pub climbs: u32,
}

#[derive(Debug, Clone, Copy)]
pub enum Proposals {
    /// The mix, with this mean size.
    Mix(f64),
    /// The mix of size 3, with one proposal in five replaced by a gain of exactly this much.
    Planted(f64),
    /// Every change does nothing.
    Idle,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Share {
    pub hits: u32,
    pub of: u32,
}

impl Share {
    fn count(&mut self, hit: bool) {
        self.hits += u32::from(hit);
        self.of += 1;
    }

    pub fn percent(self) -> f64 {
        100.0 * f64::from(self.hits) / f64::from(self.of)
    }
}

#[derive(Debug, Default)]
pub struct Tally {
    pub idle_kept: Share,
    pub planted_kept: Share,
    pub false_keeps: Share,
    pub runs_per_cycle: f64,
}

pub fn simulate(setting: Setting, proposals: Proposals) -> Tally {
    let mut tally = Tally::default();
    let mut seeds = Rng::with_seed(crate::SEED);
    let lengths: Vec<u32> =
        (0..setting.climbs).map(|_| seeds.u32(setting.lengths.0..=setting.lengths.1)).collect();
    let cycles = f64::from(lengths.iter().sum::<u32>());
    for length in lengths {
        let mut rng = seeds.fork();
        let mut machine = Machine::new(setting.noise, seeds.u64(..));
        let mut climber = Climber::start(setting.rule, setting.costs, &mut machine);
        let mut best = 0.0;
        for _ in 0..length {
            let (gain, planted) = match proposals {
                Proposals::Mix(size) => (propose(&mut rng, size), false),
                Proposals::Planted(gain) if rng.f64() < 0.2 => (gain, true),
                Proposals::Planted(_) => (propose(&mut rng, 3.0), false),
                Proposals::Idle => (0.0, false),
            };
            let (kept, runs) = climber.cycle(&mut machine, best, best + gain);
            tally.runs_per_cycle += f64::from(runs) / cycles;
            if planted {
                tally.planted_kept.count(kept);
            } else if gain == 0.0 {
                tally.idle_kept.count(kept);
            }
            if kept {
                tally.false_keeps.count(gain <= 0.0);
                best += gain;
            }
        }
    }
    tally
}
