//! Evals with well-behaved noise. `benches/judge` measures the same rates on far more climbs.

use upslope::journal::{Direction, Outcome, Verdict};
use upslope::judge::{Costs, Rules, Side};
use upslope::plan::MinGain;

use crate::rig::{CHEAP, COSTLY, INSTANT, Rig, Verdicts, at_least, at_most, pick, seeds};
use crate::sim::{Machine, NoiseKind, normal};

/// Climbs of 30 cycles in which every change gains `gain` sd.
fn climbs(count: usize, rules: Rules, costs: Costs, noise: NoiseKind, gain: f64) -> Verdicts {
    let mut verdicts = Verdicts::default();
    for mut rng in seeds(count) {
        let mut machine = Machine::new(noise, rng.u64(..));
        let mut rig = Rig::with_rules(rules, costs, || machine.run(0.0));
        let mut best = 0.0;
        for _ in 0..30 {
            if verdicts.add(rig.cycle(|side| machine.run(pick(side, best, best + gain)))) {
                best += gain;
            }
        }
    }
    verdicts
}

fn plain() -> Rules {
    Rules::better(Direction::Lower)
}

#[test]
fn changes_that_do_nothing_are_not_kept() {
    for noise in NoiseKind::ALL {
        let limit = if noise == NoiseKind::Normal { 0.005 } else { 0.01 };
        at_most(noise.name(), climbs(120, plain(), COSTLY, noise, 0.0).kept(), limit);
    }
    at_most("instant", climbs(120, plain(), INSTANT, NoiseKind::Normal, 0.0).kept(), 0.005);
    at_most("cheap", climbs(40, plain(), CHEAP, NoiseKind::Normal, 0.0).kept(), 0.005);
}

#[test]
fn real_gains_are_kept() {
    at_least("3 sd, costly", climbs(30, plain(), COSTLY, NoiseKind::Normal, 3.0).kept(), 0.9);
    at_least("3 sd, instant", climbs(30, plain(), INSTANT, NoiseKind::Normal, 3.0).kept(), 0.9);
    at_least("1 sd, cheap", climbs(8, plain(), CHEAP, NoiseKind::Normal, 1.0).kept(), 0.7);
}

#[test]
fn a_clear_loser_costs_one_run_and_a_clear_winner_a_few() {
    for (costs, streak, winner_runs) in [(COSTLY, 5.0, 3.2), (CHEAP, 2.0, 4.2)] {
        let losers = climbs(10, plain(), costs, NoiseKind::Normal, -30.0);
        at_least("worse", losers.share(Outcome::Worse), 0.99);
        // The parent runs beside the last of each streak.
        at_most("runs", losers.runs(), 1.05 + 1.0 / streak);
        let winners = climbs(10, plain(), costs, NoiseKind::Normal, 30.0);
        assert_eq!(winners.kept(), 1.0);
        at_most("runs", winners.runs(), winner_runs);
    }
}

#[test]
fn intervals_cover_the_true_gain() {
    for gain in [-5.0, 0.0, 3.0] {
        let verdicts = climbs(30, plain(), COSTLY, NoiseKind::Normal, gain);
        let covers = |verdict: &Verdict| (verdict.gain.low..verdict.gain.high).contains(&gain);
        at_least("covered", verdicts.mean(|verdict| f64::from(covers(verdict))), 0.93);
    }
}

#[test]
fn five_minute_evals_get_three_baseline_runs() {
    let mut machine = Machine::new(NoiseKind::Normal, 1);
    for proposal in [0.0, 300.0, 15_000.0] {
        let costs = Costs { run: 300.0, proposal };
        let rig = Rig::new(costs, || machine.run(0.0));
        assert_eq!(rig.baseline_runs, 3);
    }
    for run in [0.0, 0.01, 0.5, 0.9] {
        let costs = Costs { run, proposal: 600.0 };
        let rig = Rig::new(costs, || machine.run(0.0));
        assert!(rig.baseline_runs >= 10);
    }
}

#[test]
fn one_run_of_each_candidate_still_sorts_clear_gains_from_luck() {
    let rules = Rules { most_runs: Some(1), ..plain() };
    let idle = climbs(100, rules, COSTLY, NoiseKind::Normal, 0.0);
    at_most("idle kept", idle.kept(), 0.005);
    let gains = climbs(10, rules, INSTANT, NoiseKind::Normal, 10.0);
    at_least("gains kept", gains.kept(), 0.95);
    assert!(idle.0.iter().chain(&gains.0).all(|verdict| verdict.runs <= 2));
}

#[test]
fn a_real_gain_under_min_gain_is_too_small() {
    let rules = Rules { min_gain: MinGain::Absolute(10.0), ..plain() };
    let under = climbs(10, rules, INSTANT, NoiseKind::Normal, 6.0);
    assert_eq!(under.kept(), 0.0);
    at_least("too small", under.share(Outcome::TooSmall), 0.9);
    at_least("kept", climbs(10, rules, INSTANT, NoiseKind::Normal, 12.0).kept(), 0.95);
}

#[test]
fn one_place_a_tenth_faster_gives_no_more_false_keeps() {
    let kept = |speeds: [f64; 4]| {
        let mut idle = Verdicts::default();
        for mut rng in seeds(100) {
            let mut rig = Rig::new(COSTLY, || 100.0 + normal(&mut rng));
            for (place, speed) in ["a", "b", "c", "d"].iter().zip(speeds).cycle().take(40) {
                let keeps = |verdict: &Verdict| verdict.outcome == Outcome::Better;
                idle.add(rig.cycle_on(place, keeps, |_| speed * (100.0 + normal(&mut rng))));
            }
        }
        idle.kept()
    };
    let uneven = kept([1.0, 0.9, 1.0, 1.0]);
    at_most("kept", uneven, 0.005);
    at_most("more than on equal places", uneven - kept([1.0; 4]), 0.001);
}

#[test]
fn the_level_and_the_noise_are_not_those_of_a_lucky_record() {
    let (mut errors, mut noises) = (0.0, 0.0);
    for mut rng in seeds(50) {
        let mut rig = Rig::new(COSTLY, || 100.0 + normal(&mut rng));
        for _ in 0..60 {
            rig.cycle(|_| 100.0 + normal(&mut rng));
        }
        errors += (rig.judge.level(rig.best).unwrap() - 100.0) / 50.0;
        noises += rig.judge.noise() / 50.0;
        assert!(rig.judge.detectable(&CHEAP) < rig.judge.detectable(&COSTLY) / 2.0);
    }
    at_most("bias of the level", f64::abs(errors), 0.25);
    at_most("error of the noise", f64::abs(noises - 1.0), 0.15);
}

#[test]
fn only_values_far_outside_the_noise_differ() {
    for costs in [COSTLY, INSTANT] {
        let (mut alarms, mut found) = (0.0, 0.0);
        for mut rng in seeds(500) {
            let rig = Rig::new(costs, || 100.0 + normal(&mut rng));
            alarms += f64::from(rig.judge.differs(0, "a", 100.0 + normal(&mut rng))) / 500.0;
            found += f64::from(rig.judge.differs(0, "a", 80.0)) / 500.0;
        }
        at_most("false alarms", alarms, 0.02);
        at_least("found", found, 0.9);
    }
}

#[test]
fn after_a_pause_the_parent_runs_again() {
    let mut machine = Machine::new(NoiseKind::Normal, 1);
    let mut rig = Rig::new(INSTANT, || machine.run(0.0));
    rig.judge.forget_recent();
    assert!(rig.judge.level(0).is_some());
    let mut sides = Vec::new();
    let verdict = rig.cycle(|side| {
        sides.push(side);
        machine.run(pick(side, -50.0, -40.0))
    });
    assert_eq!(verdict.outcome, Outcome::Better);
    assert_eq!(sides[..2], [Side::Candidate, Side::Parent]);
}

#[test]
fn memory_does_not_grow_with_the_climb() {
    let mut machine = Machine::new(NoiseKind::Normal, 1);
    let mut rig = Rig::new(COSTLY, || machine.run(0.0));
    let mut size_after = |cycles| {
        for cycle in 0..cycles {
            rig.cycle(|side| machine.run(pick(side, 0.0, if cycle % 5 == 0 { 9.0 } else { 0.0 })));
        }
        assert!(rig.judge.level(0).is_some());
        format!("{:?}", rig.judge).len() as f64
    };
    let early = size_after(500);
    at_most("growth", size_after(4500) / early, 1.1);
}
