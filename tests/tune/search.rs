use std::collections::HashSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use upslope::tuner::{Setting, Space, Tried};

use crate::climb::{RANDOM, TUNER, climb, median};
use crate::synthetic::OBJECTIVES;
use crate::{source, space};

fn setting(pairs: &[(&str, &str)]) -> Setting {
    pairs.iter().map(|(name, value)| (format!("f:{name}"), value.to_string())).collect()
}

fn tried(pairs: &[(&str, &str)], score: f64, same_code: bool) -> Tried {
    Tried { setting: setting(pairs), score: Some(score), same_code }
}

#[test]
fn another_spelling_of_a_tried_value_is_not_proposed() {
    let space = space("n = 8  # tune: 8, 16, 32, 64");
    let history = [tried(&[("n", "32.0")], 1.0, true)];
    let mut pending = vec![setting(&[("n", "1.6e1")])];
    let last = space.propose(&history, &pending, 0).unwrap();
    assert_eq!(last.description, "n 8 → 64");
    pending.push(last.setting);
    assert_eq!(space.propose(&history, &pending, 0), None);
}

#[test]
fn a_file_without_knobs_has_no_proposal() {
    assert_eq!(space("n = 8").propose(&[], &[], 0), None);
}

#[test]
fn tries_on_older_code_with_other_knobs_point_the_way() {
    let space = space("n = 0  # tune: 0..20");
    let old =
        |n: i32| tried(&[("n", &n.to_string()), ("gone", "1")], -f64::from(n - 14).abs(), false);
    let mut history: Vec<_> = (0..=20).map(old).collect();
    history.push(tried(&[("gone", "2")], -9.0, false));
    for seed in 0..5 {
        let n: i32 = space.propose(&history, &[], seed).unwrap().setting["f:n"].parse().unwrap();
        assert!((12..=16).contains(&n), "{n}");
    }
}

#[test]
fn the_last_setting_of_a_large_space_is_found() {
    let space = space("a = 0 # tune: 0..49\nb = 0 # tune: 0..39");
    let all = (0..2000).map(|i| {
        tried(&[("a", &(i % 50).to_string()), ("b", &(i / 50).to_string())], f64::from(i), true)
    });
    let mut history: Vec<_> = all.collect();
    assert_eq!(space.propose(&history, &[], 3), None);
    let left = history.remove(123);
    assert_eq!(space.propose(&history, &[], 3).unwrap().setting, left.setting);
}

#[test]
fn thirty_cycles_beat_random_search_over_all_objectives() {
    let mut losses = Vec::new();
    for objective in OBJECTIVES {
        let random: Vec<_> = (0..9).map(|seed| objective.loss_after(RANDOM, 30, seed)).collect();
        let tuner: Vec<_> = (0..3).map(|seed| objective.loss_after(TUNER, 30, seed)).collect();
        if median(&tuner) >= median(&random) {
            losses.push(objective.name);
        }
    }
    assert!(losses.len() <= 1, "{losses:?}");
}

#[test]
fn values_that_crash_are_learnt() {
    let text = "a = 0 # tune: 0..99\nb = 0 # tune: 0..99\nmode = ok # tune: ok, bad, worse";
    let mut crashes = 0;
    climb(TUNER, source("f", text), 30, 0, |_, setting| {
        crashes += usize::from(setting["f:mode"] != "ok");
        let a: f64 = setting["f:a"].parse().unwrap();
        (setting["f:mode"] == "ok").then_some(-1e9 - (a - 60.0).abs())
    });
    // Random search would crash 20 times.
    assert!(crashes <= 10, "{crashes}");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_climb_tries_every_setting_once_whatever_the_scores(
        top in 1..4usize,
        in_flight in 1..4usize,
        scores in prop::collection::vec(prop::option::of(prop::num::f64::ANY), 1..9),
        seed: u64,
    ) {
        let mut space = space(&format!("a = 0 # tune: 0..{top}\nb = 'x' # tune: x, y\nc = 1.0 # tune: 1, 2, 0.5"));
        let mut history = vec![Tried { setting: space.current(), score: Some(0.0), same_code: true }];
        let mut seen = HashSet::from([space.current()]);
        let mut pending = Vec::new();
        while let Some(proposal) = space.propose(&history, &pending, seed) {
            prop_assert_eq!(space.propose(&history, &pending, seed), Some(proposal.clone()));
            prop_assert!(seen.insert(proposal.setting.clone()));
            if seen.len() % 3 == 0 {
                space = Space::read(&proposal.edits).unwrap();
            }
            pending.push(proposal.setting);
            if pending.len() == in_flight {
                let score = scores[seen.len() % scores.len()];
                history.push(Tried { setting: pending.remove(0), score, same_code: true });
            }
        }
        prop_assert_eq!(seen.len(), (top + 1) * 6);
    }
}
