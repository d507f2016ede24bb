//! Runs that share a seed.

use std::collections::BTreeSet;

use fastrand::Rng;
use upslope::journal::{Direction, Outcome, Verdict};
use upslope::judge::{Judge, Pinning, Rules, Run, Side, Trial, TrialStep};

use crate::rig::{COSTLY, at_least, at_most, seeds};
use crate::sim::normal;
use crate::sim::seeded::{Rest, SeededClimbs};

fn climbs(shared: f64, rest: Rest) -> SeededClimbs {
    SeededClimbs { shared, rest, costs: COSTLY, lengths: (100, 100), climbs: 12, seed: 7 }
}

#[test]
fn shared_noise_shows_small_gains_and_unshared_noise_costs_nothing() {
    let kept = climbs(0.9, Rest::Changes).run(3.0, Some(1.0));
    at_least("gains of 1 sd kept, %", kept.planted, 86.0);
    let kept = climbs(0.0, Rest::Runs).run(3.0, None);
    at_most("runs per cycle with nothing shared", kept.runs_per_cycle, 1.65);
}

#[test]
fn a_change_that_only_reshuffles_the_draw_does_not_pass_for_a_paired_gain() {
    at_most("kept, %", climbs(0.99, Rest::Reshuffles).run(3.0, None).idle, 1.5);
}

/// A climb from a start whose loss is 100 and a draw that the seed decides.
struct Seeded {
    judge: Judge,
    rng: Rng,
    used: BTreeSet<u32>,
    round: fn(f64) -> f64,
}

fn draw(seed: u32) -> f64 {
    100.0 + normal(&mut Rng::with_seed(seed.into()).fork())
}

impl Seeded {
    fn new(mut rng: Rng, round: fn(f64) -> f64) -> Seeded {
        let mut judge = Judge::new(Rules { is_seeded: true, ..Rules::better(Direction::Lower) });
        let mut used = BTreeSet::new();
        while judge.wants_baseline(&COSTLY) {
            let seed = judge.baseline_seed(&COSTLY).unwrap_or_else(|| rng.u32(1..));
            judge.add_baseline_on("", Some(seed), round(draw(seed)));
            used.insert(seed);
        }
        Seeded { judge, rng, used, round }
    }

    /// The candidate is not kept.
    fn cycle(&mut self, candidate: impl Fn(u32) -> f64) -> (Verdict, Trial) {
        let mut trial = self.judge.open(0, 1);
        loop {
            let side = match self.judge.next(&trial, &COSTLY) {
                TrialStep::Run(side) => side,
                TrialStep::Decided(verdict) => return (verdict, trial),
            };
            let seed = self.judge.seed_for(&trial, side).unwrap_or_else(|| self.rng.u32(1..));
            let value =
                (self.round)(if side == Side::Parent { draw(seed) } else { candidate(seed) });
            self.judge
                .observe(&mut trial, Run { side, place: String::new(), value, seed: Some(seed) });
        }
    }
}

#[test]
fn a_loser_costs_one_run_on_an_old_seed_and_a_keep_takes_a_pair_on_a_new_one() {
    for rng in seeds(20) {
        let mut climb = Seeded::new(rng, |value| value);
        let (verdict, trial) = climb.cycle(draw);
        assert_eq!((verdict.outcome, verdict.runs), (Outcome::Tie, 1));
        assert!(climb.used.contains(&trial.runs()[0].seed.unwrap()));

        let (verdict, trial) = climb.cycle(|seed| draw(seed) - 1.5);
        assert_eq!(verdict.outcome, Outcome::Better);
        let is_new = |run: &&Run| !climb.used.contains(&run.seed.unwrap());
        let new: Vec<&Run> = trial.runs().iter().filter(is_new).collect();
        assert!(new[0].seed == new[1].seed && new[0].side != new[1].side);
    }
}

#[test]
fn the_same_gain_on_every_seed_is_kept_however_small() {
    for rng in seeds(5) {
        let mut climb = Seeded::new(rng, |value| value);
        for gain in [0.0001, 0.004, 0.05, 0.3] {
            let (verdict, trial) = climb.cycle(|seed| draw(seed) - gain);
            assert_eq!(verdict.outcome, Outcome::Better, "{gain}");
            climb.judge.close(trial, false);
        }
    }
}

#[test]
fn a_gain_on_the_old_seeds_alone_is_not_kept() {
    for rng in seeds(50) {
        let mut climb = Seeded::new(rng, |value| value);
        let old = climb.used.clone();
        let (verdict, _) = climb.cycle(|seed| draw(seed) - 5.0 * f64::from(old.contains(&seed)));
        assert_ne!(verdict.outcome, Outcome::Better);
    }
}

#[test]
fn coarse_differences_that_agree_by_luck_are_no_proof() {
    let mut wins = 0;
    for rng in seeds(40) {
        // Steps of 1/3, printed to four places, as an accuracy on a small test set is.
        let mut climb = Seeded::new(rng, |value| ((value * 3.0).round() / 3.0 * 1e4).round() / 1e4);
        for cycle in 1..=25 {
            let (verdict, trial) =
                climb.cycle(|seed| draw(seed) + 0.3 * (draw(seed ^ cycle) - 100.0));
            wins += u32::from(verdict.outcome == Outcome::Better);
            climb.judge.close(trial, false);
        }
    }
    at_most("do-nothing changes kept, of 1,000", wins.into(), 8.0);
}

#[test]
fn a_value_that_no_seed_changes_is_one_draw_unless_it_is_beyond_luck() {
    let mut climb = Seeded::new(Rng::with_seed(3), |value| value);
    let mut pinning = |candidate: fn(u32) -> f64| {
        let (_, trial) = climb.cycle(candidate);
        climb.judge.pinning(&trial)
    };
    assert_eq!(pinning(|_| 97.5), Pinning::Pinned);
    assert_eq!(pinning(|_| 70.5), Pinning::Harmless);
    assert_eq!(pinning(|seed| draw(seed) - 2.5), Pinning::Harmless);
}
