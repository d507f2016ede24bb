//! One climb on a rugged landscape. The agent is the same with and without side lines: it sees only
//! the files that it is given, and knows no height until it has been measured.

use std::collections::{HashMap, HashSet};

use fastrand::Rng;
use upslope::engine::Action;
use upslope::journal::SideStep;
use upslope::plan::Plan;

use crate::landscapes::{Landscape, Maker};
use crate::rules::{FIRST_GUESS, Tally};
use crate::sim::driver::{self, Change, Driver, Sites};
use crate::sim::{Machine, NoiseKind};
use crate::world::{CONFLICTS, EVAL_SECONDS};

/// The chance that a change holds one more edit, and so may leap a valley by itself.
const ONE_MORE: f64 = 0.25;
/// After this many failures the usual prompt asks for another kind of change half of the time. The
/// prompt that opens a side line always does.
const STALL: usize = 5;
/// How hard the agent looks for a change that it has not tried.
const SECOND_THOUGHTS: usize = 20;

struct World {
    landscape: Box<dyn Landscape>,
    size: f64,
    /// The changes tried on each version. A side line's prompt has only that line's.
    tried: HashMap<(Option<u32>, Sites), HashSet<Sites>>,
    ideas: Rng,
    luck: Rng,
    machine: Machine,
}

impl driver::World for World {
    fn propose(&mut self, _: u32, sites: Sites, side: Option<&SideStep>) -> (Change, f64) {
        let line = side.map(|step| step.line);
        let opens = line.is_some() && self.tried.keys().all(|(other, _)| *other != line);
        let (tried, rng) = (self.tried.entry((line, sites)).or_default(), &mut self.ideas);
        let mut after = sites;
        for _ in 0..SECOND_THOUGHTS {
            let is_bold = opens || (line.is_none() && tried.len() >= STALL && rng.bool());
            after = self.landscape.edit(sites, is_bold, rng);
            while rng.f64() < ONE_MORE {
                after = self.landscape.edit(after, false, rng);
            }
            if after != sites && tried.insert(after) {
                break;
            }
        }
        let change = Change { sets: after & !sites, clears: sites & !after, ..Change::default() };
        (change, 2.0 * EVAL_SECONDS * (0.5 + rng.f64()))
    }

    fn height(&self, sites: Sites) -> f64 {
        self.size * self.landscape.height(sites)
    }

    fn merges(&mut self) -> bool {
        self.luck.f64() >= CONFLICTS
    }

    fn measure(&mut self, gain: f64) -> f64 {
        self.machine.run(gain)
    }

    fn seconds(&mut self, action: &Action) -> f64 {
        if matches!(action, Action::Run(_)) { EVAL_SECONDS } else { 0.0 }
    }
}

/// `size` is that of a mean change, in sd of the noise.
pub fn climb(landscape: Maker, size: f64, plan: &Plan, seed: u64) -> Tally {
    let mut seeds = Rng::with_seed(seed);
    let world = World {
        landscape: landscape(&mut seeds),
        size,
        tried: HashMap::new(),
        ideas: seeds.fork(),
        luck: seeds.fork(),
        machine: Machine::new(NoiseKind::Normal, seeds.u64(..)),
    };
    let mut driver = Driver::start(plan, FIRST_GUESS, world);
    while driver.step().is_none() {}
    Tally::of_climb(&driver)
}
