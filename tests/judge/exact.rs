//! Evals without noise.

use upslope::journal::{Direction, Gain, Outcome};
use upslope::judge::{Rules, Run, Side, TrialStep};
use upslope::plan::MinGain;

use crate::rig::{CHEAP, COSTLY, INSTANT, Rig, Verdicts, at_most, pick, seeds};
use crate::sim::normal;

#[test]
fn a_loser_costs_one_run_and_a_winner_is_repeated_beside_the_parent() {
    let mut rig = Rig::new(COSTLY, || 0.9174);
    let script = [
        (0.9311, Outcome::Worse, 1),
        (0.9174, Outcome::Tie, 1),
        (0.8621, Outcome::Better, 3),
        (-0.7349, Outcome::Better, 3),
        (5.0, Outcome::Worse, 1),
        (6.0, Outcome::Worse, 1),
        (7.0, Outcome::Worse, 1),
        (8.0, Outcome::Worse, 2),
        (9.0, Outcome::Worse, 1),
    ];
    for (value, outcome, runs) in script {
        let before = rig.judge.level(rig.best).unwrap();
        let verdict = rig.cycle(|side| pick(side, before, value));
        assert_eq!((verdict.outcome, verdict.runs), (outcome, runs), "{value}");
        assert_eq!((verdict.value, verdict.parent), (value, before));
        assert_eq!(verdict.gain, Gain::exact(before - value));
    }
    assert!(rig.judge.is_exact());
    assert_eq!((rig.judge.noise(), rig.judge.detectable(&COSTLY)), (0.0, 0.0));
    assert_eq!((rig.judge.level(0), rig.judge.level(rig.best)), (Some(0.9174), Some(-0.7349)));
}

#[test]
fn the_smallest_gain_counts_and_the_two_zeros_tie() {
    for costs in [COSTLY, INSTANT, CHEAP] {
        let mut rig = Rig::new(costs, || 0.0);
        assert_eq!(rig.cycle(|side| pick(side, 0.0, -0.0)).outcome, Outcome::Tie);
        assert_eq!(rig.cycle(|side| pick(side, 0.0, -1e-300)).outcome, Outcome::Better);
    }
}

#[test]
fn a_gain_of_one_step_takes_more_runs_until_the_eval_has_often_repeated() {
    for step in [1.0, 15.625] {
        let mut rig = Rig::new(COSTLY, || 13.0 * step);
        let mut gain = |from: f64| rig.cycle(|side| pick(side, from, from - 1.0) * step).runs;
        assert_eq!([13.0, 12.0, 11.0].map(&mut gain), [9, 7, 5]);
    }
}

#[test]
fn a_shift_is_followed_and_names_the_losers_that_it_wronged() {
    let mut rig = Rig::new(COSTLY, || 10.0);
    for value in [19.0, 25.0, 18.0, 21.0] {
        assert!(rig.judge.misjudged().is_empty());
        assert_eq!(rig.cycle(|side| pick(side, 20.0, value)).outcome, Outcome::Worse);
    }
    assert_eq!(rig.judge.misjudged(), [1, 3]);
    let verdict = rig.cycle(|side| pick(side, 20.0, 19.0));
    assert_eq!((verdict.outcome, verdict.gain), (Outcome::Better, Gain::exact(1.0)));
    assert!(rig.judge.is_exact() && rig.judge.misjudged().is_empty());
}

#[test]
fn a_rematch_takes_one_run_of_each_side() {
    let Rig { mut judge, .. } = Rig::new(INSTANT, || 10.0);
    let mut trial = judge.open(0, 1).as_rematch();
    for (side, value) in [(Side::Parent, 10.0), (Side::Candidate, 9.0)] {
        assert_eq!(judge.next(&trial, &INSTANT), TrialStep::Run(side));
        judge.observe(&mut trial, Run { side, seed: None, place: "a".into(), value });
    }
    let step = judge.next(&trial, &INSTANT);
    assert!(matches!(step, TrialStep::Decided(verdict) if verdict.outcome == Outcome::Better));
}

#[test]
fn short_values_take_more_runs_to_pass_as_exact_if_runs_are_cheap() {
    assert_eq!(Rig::new(COSTLY, || 12.0).baseline_runs, 3);
    assert_eq!(Rig::new(INSTANT, || 12.0).baseline_runs, 5);
    assert_eq!(Rig::new(INSTANT, || 0.9174312).baseline_runs, 3);
}

#[test]
fn min_gain_is_met_by_a_gain_of_just_that_size() {
    for min_gain in [MinGain::Absolute(0.1), MinGain::Fraction(0.5)] {
        let rules = Rules { min_gain, ..Rules::better(Direction::Higher) };
        let mut rig = Rig::with_rules(rules, COSTLY, || 0.2);
        let small = rig.cycle(|_| 0.29);
        assert_eq!((small.outcome, small.runs), (Outcome::TooSmall, 1));
        assert_eq!(rig.cycle(|side| pick(side, 0.2, 0.3)).outcome, Outcome::Better);
    }
}

#[test]
fn with_one_run_allowed_a_winner_is_not_repeated() {
    let rules = Rules { most_runs: Some(1), ..Rules::better(Direction::Lower) };
    let verdict = Rig::with_rules(rules, COSTLY, || 10.0).cycle(|side| pick(side, 10.0, 9.0));
    assert_eq!((verdict.outcome, verdict.runs), (Outcome::Better, 2));
}

#[test]
fn a_new_place_learns_the_parent_once() {
    let mut rig = Rig::new(COSTLY, || 10.0);
    let mut runs_on = |place, parent, candidate| {
        let keeps = |verdict: &upslope::journal::Verdict| verdict.outcome == Outcome::Better;
        let verdict = rig.cycle_on(place, keeps, |side| pick(side, parent, candidate));
        (verdict.outcome, verdict.runs)
    };
    assert_eq!(runs_on("same", 10.0, 11.0), (Outcome::Worse, 2));
    assert_eq!(runs_on("faster", 9.0, 9.0), (Outcome::Tie, 2));
    assert_eq!(runs_on("faster", 9.0, 9.5), (Outcome::Worse, 1));
    assert_eq!(runs_on("a", 10.0, 8.0), (Outcome::Better, 9));
    assert_eq!(runs_on("same", 8.0, 8.0), (Outcome::Tie, 1));
    assert_eq!(runs_on("faster", 7.2, 7.2), (Outcome::Tie, 2));
    assert!(rig.judge.is_exact());
}

#[test]
fn any_other_value_differs() {
    let mut rig = Rig::new(COSTLY, || 10.0);
    rig.judge.forget_recent();
    assert!(!rig.judge.differs(0, "a", 10.0));
    assert!(rig.judge.differs(0, "a", 10.000001));
    assert_eq!(rig.cycle(|_| 11.0).runs, 1);
}

#[test]
fn a_repeat_that_differs_makes_the_eval_noisy_for_good() {
    let mut rig = Rig::new(COSTLY, || 10.0);
    let mut values = [9.0, 11.0].into_iter().cycle();
    let verdict =
        rig.cycle(|side| if side == Side::Candidate { values.next().unwrap() } else { 10.0 });
    assert_eq!(verdict.outcome, Outcome::TooClose);
    assert!(!rig.judge.is_exact());
    let clear = rig.cycle(|side| pick(side, 10.0, 5.0));
    assert_eq!((clear.outcome, clear.value), (Outcome::Better, 5.0));
    assert!(!rig.judge.is_exact());
}

#[test]
fn one_glitch_does_not_block_later_gains() {
    let mut values = [10.0, 500.0].into_iter().chain(std::iter::repeat(10.0));
    let mut rig = Rig::new(COSTLY, || values.next().unwrap());
    let mut level = 10.0;
    for cycle in 1..=30 {
        let outcome = rig.cycle(|side| pick(side, level, level - 0.1)).outcome;
        // The first few cycles go on finding out that it was a glitch.
        assert!(outcome == Outcome::Better || cycle < 6, "cycle {cycle}: {outcome:?}");
        level -= 0.1 * f64::from(outcome == Outcome::Better);
    }
}

#[test]
fn a_noisy_candidate_is_not_kept_by_luck() {
    let mut idle = Verdicts::default();
    for mut rng in seeds(200) {
        let mut rig = Rig::new(INSTANT, || 10.0);
        for _ in 0..15 {
            idle.add(rig.refused(|side| pick(side, 10.0, 10.0 + normal(&mut rng))));
        }
    }
    at_most("kept", idle.kept(), 0.005);
}
