//! What holds whatever the eval prints.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use upslope::journal::{Direction, Outcome, Verdict};
use upslope::judge::{Costs, Judge, Question, Rules, Run, Trial, TrialStep};
use upslope::plan::MinGain;

use crate::rig::{COSTLY, Rig};

fn config() -> Config {
    Config {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

fn values() -> impl Strategy<Value = Vec<f64>> {
    let extreme =
        prop::sample::select(vec![0.0, 5e-324, 1e-200, 1.0, -1.0, 1e200, f64::MAX, f64::MIN]);
    prop_oneof![
        prop::collection::vec(90.0..110.0, 1..60),
        prop::collection::vec((-2..3).prop_map(f64::from), 1..60),
        prop::collection::vec(prop_oneof![5 => 0.99..1.01, 1 => extreme], 1..60),
    ]
}

fn rules() -> impl Strategy<Value = Rules> {
    let min_gain = prop::sample::select(vec![MinGain::Absolute(0.0), MinGain::Fraction(0.05)]);
    let question = prop::sample::select(vec![Question::Better, Question::NotWorse]);
    (min_gain, prop::option::of(1..4u32), question).prop_map(|(min_gain, most_runs, question)| {
        Rules { direction: Direction::Lower, min_gain, most_runs, question, is_seeded: false }
    })
}

/// Twelve cycles on two places, with `values` handed out in a loop.
fn verdicts(rules: Rules, values: &[f64]) -> (Judge, Vec<Verdict>) {
    let mut values = values.iter().copied().cycle();
    let mut rig = Rig::with_rules(rules, COSTLY, || values.next().unwrap());
    let keeps = |verdict: &Verdict| verdict.outcome == Outcome::Better;
    let places = ["a", "a", "b"].into_iter().cycle().take(12);
    let verdicts =
        places.map(|place| rig.cycle_on(place, keeps, |_| values.next().unwrap())).collect();
    (rig.judge, verdicts)
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn every_trial_ends_in_a_sound_verdict(rules in rules(), values in values()) {
        let (judge, verdicts) = verdicts(rules, &values);
        for Verdict { outcome, value, parent, gain, runs } in verdicts {
            prop_assert!([value, parent, gain.low, gain.high].iter().all(|x| x.is_finite()));
            prop_assert!(gain.low <= gain.estimate && gain.estimate <= gain.high);
            prop_assert!(outcome != Outcome::Better || gain.low > 0.0);
            // A loss by a factor of two is never called close, however wide its interval.
            let (least, most) = (value.abs().min(parent.abs()), value.abs().max(parent.abs()));
            let is_twice_as_bad = gain.estimate < 0.0 && most >= 2.0 * least;
            prop_assert!(outcome != Outcome::Worse || gain.high < 0.0 || is_twice_as_bad);
            prop_assert!(runs <= 2 * rules.most_runs.unwrap_or(10) + 1);
        }
        prop_assert!(judge.noise().is_finite() && judge.level(0).is_some_and(f64::is_finite));
    }

    #[test]
    fn direction_and_units_change_no_decision(rules in rules(), values in prop::collection::vec(-5.0..20.0, 1..60)) {
        let decisions = |(_, all): (Judge, Vec<Verdict>)| {
            all.iter().map(|verdict| (verdict.outcome, verdict.runs)).collect::<Vec<_>>()
        };
        let turned: Vec<f64> = values.iter().map(|value| value * -1024.0).collect();
        prop_assert_eq!(
            decisions(verdicts(rules, &values)),
            decisions(verdicts(Rules { direction: Direction::Higher, ..rules }, &turned))
        );
    }

    /// Trials overlap on three places, outlive their parents, and are sometimes cut short.
    #[test]
    fn replaying_closed_trials_rebuilds_the_judge(
        rules in rules(),
        values in values(),
        turns in prop::collection::vec((0..3usize, prop::bool::weighted(0.05)), 80),
    ) {
        let costs = Costs { run: 1.0, proposal: 3.0 };
        let (mut live, mut replayed) = (Judge::new(rules), Judge::new(rules));
        let mut values = values.into_iter().cycle();
        for (place, value) in ["0", "1", "0"].into_iter().zip(&mut values) {
            live.add_baseline(place, value);
            replayed.add_baseline(place, value);
        }
        let (mut best, mut closed) = (0, Vec::new());
        let mut open: [Option<Trial>; 3] = Default::default();
        for (version, (slot, crashes)) in (1..).zip(turns) {
            let mut trial = open[slot].take().unwrap_or_else(|| live.open(best, version));
            match live.next(&trial, &costs) {
                TrialStep::Run(side) if !crashes => {
                    let run = Run { side, seed: None, place: slot.to_string(), value: values.next().unwrap() };
                    live.observe(&mut trial, run);
                    open[slot] = Some(trial);
                }
                step => {
                    let wins = matches!(step, TrialStep::Decided(verdict) if verdict.outcome == Outcome::Better);
                    let kept = wins && trial.parent() == best;
                    best = if kept { trial.candidate() } else { best };
                    closed.push((trial.parent(), trial.candidate(), trial.runs().to_vec(), kept));
                    live.close(trial, kept);
                }
            }
        }
        for (parent, candidate, runs, kept) in closed {
            let mut trial = replayed.open(parent, candidate);
            runs.into_iter().for_each(|run| replayed.observe(&mut trial, run));
            replayed.close(trial, kept);
        }
        prop_assert_eq!(live, replayed);
    }
}
