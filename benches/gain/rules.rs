//! One climb under each rule: upslope's own engine, and the loop that it is compared with.

use upslope::journal::{Cycle, Status};
use upslope::judge::Costs;
use upslope::plan::Plan;

use crate::sim::driver::{self, Driver, World as _};
use crate::world::{Case, EVAL_SECONDS, World};

/// What a climb assumes of a model until it has timed one.
pub const FIRST_GUESS: Costs = Costs { run: EVAL_SECONDS, proposal: 60.0 };

#[derive(Debug, Clone, Copy, Default)]
pub struct Tally {
    pub gain: f64,
    pub seconds: f64,
    pub keeps: u32,
    pub false_keeps: u32,
    /// Changes that do nothing.
    pub idle: u32,
    pub idle_kept: u32,
    /// Changes that gain about 3 sd.
    pub middling: u32,
    pub middling_kept: u32,
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Tally>>(tallies: I) -> Tally {
        tallies.fold(Tally::default(), |sum, next| Tally {
            gain: sum.gain + next.gain,
            seconds: sum.seconds + next.seconds,
            keeps: sum.keeps + next.keeps,
            false_keeps: sum.false_keeps + next.false_keeps,
            idle: sum.idle + next.idle,
            idle_kept: sum.idle_kept + next.idle_kept,
            middling: sum.middling + next.middling,
            middling_kept: sum.middling_kept + next.middling_kept,
        })
    }
}

impl Tally {
    pub fn of_climb(driver: &Driver<impl driver::World>) -> Tally {
        let tally = |cycle: &Cycle| {
            let version = driver.version(&cycle.commit);
            let gains: Vec<f64> = version.changes.iter().map(|change| change.gain).collect();
            let gain = version.gain - driver.version(&cycle.parent.commit).gain;
            Tally::of(gain, &gains, cycle.status == Status::Keep)
        };
        Tally { seconds: driver.now, ..driver.state.attempts().map(tally).sum() }
    }

    /// Of one cycle, which tried these changes together for this gain.
    fn of(gain: f64, gains: &[f64], kept: bool) -> Tally {
        let middling = gains.iter().filter(|gain| (2.5..3.5).contains(*gain)).count() as u32;
        Tally {
            gain: if kept { gain } else { 0.0 },
            seconds: 0.0,
            keeps: kept.into(),
            false_keeps: (kept && gain <= 0.0).into(),
            idle: (gain == 0.0).into(),
            idle_kept: (kept && gain == 0.0).into(),
            middling: if gains.len() == 1 { middling } else { 0 },
            middling_kept: if kept { middling } else { 0 },
        }
    }
}

pub fn upslope(case: Case, plan: &Plan, seed: u64) -> Tally {
    let mut driver = Driver::start(plan, FIRST_GUESS, World::new(case, seed));
    while driver.now <= case.deadline() {
        driver.step();
    }
    Tally::of_climb(&driver)
}

/// Keeps a change whose one run beats the best value so far. With `overlaps`, the next proposal
/// begins once the last has gone to be measured.
pub fn one_run(case: Case, overlaps: bool, seed: u64) -> Tally {
    let mut world = World::new(case, seed);
    let (mut record, mut total) = (world.measure(0.0), Tally::default());
    let (mut asked_at, mut measured_until) = (EVAL_SECONDS, EVAL_SECONDS);
    let mut kept_at = 0.0;
    loop {
        let (change, seconds) = world.propose(0, 0, None);
        let begins = measured_until.max(asked_at + seconds);
        if kept_at > asked_at && !world.merges() {
            asked_at = begins;
            continue;
        }
        measured_until = begins + EVAL_SECONDS;
        if measured_until > case.deadline() {
            return total;
        }
        let value = world.measure(total.gain + change.gain);
        total = [total, Tally::of(change.gain, &[change.gain], value < record)].into_iter().sum();
        if value < record {
            (record, kept_at) = (value, measured_until);
        }
        asked_at = if overlaps { begins } else { measured_until };
    }
}
