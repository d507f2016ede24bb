//! The agent and the machine that every rule is given.

use fastrand::Rng;
use upslope::engine::Action;
use upslope::journal::SideStep;

use crate::sim::driver::{self, Change, Sites};
use crate::sim::{Machine, NoiseKind, propose};

pub const EVAL_SECONDS: f64 = 300.0;
pub const CONFLICTS: f64 = 0.2;

#[derive(Debug, Clone, Copy)]
pub struct Case {
    pub noise: NoiseKind,
    /// The mean size of a change, in sd.
    pub size: f64,
    /// The mean time of a proposal, in evals.
    pub proposal: f64,
    /// The time allowed, in cycles of the serial one-run rule.
    pub cycles: f64,
}

impl Case {
    /// Work that has not ended by then counts for nothing.
    pub fn deadline(&self) -> f64 {
        EVAL_SECONDS * (1.0 + self.cycles * (1.0 + self.proposal))
    }
}

pub struct World {
    case: Case,
    /// Apart from all other draws, so that every rule gets the same proposals.
    ideas: Rng,
    luck: Rng,
    machine: Machine,
}

impl World {
    pub fn new(case: Case, seed: u64) -> World {
        let mut seeds = Rng::with_seed(seed);
        World {
            case,
            ideas: seeds.fork(),
            luck: seeds.fork(),
            machine: Machine::new(case.noise, seeds.u64(..)),
        }
    }
}

impl driver::World for World {
    fn propose(&mut self, _: u32, _: Sites, _: Option<&SideStep>) -> (Change, f64) {
        let gain = propose(&mut self.ideas, self.case.size);
        (
            Change { gain, ..Change::default() },
            EVAL_SECONDS * self.case.proposal * (0.5 + self.ideas.f64()),
        )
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
