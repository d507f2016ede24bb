//! Coarse readings, levels that move, and limits and holdouts with noise.

use upslope::judge::{Limit, Limits, LimitsStep, Side};

use crate::draws::Draws;
use crate::rig::{CHEAP, COSTLY, INSTANT, at_least, at_most};

fn draws(count: u32) -> [Draws; 2] {
    [COSTLY, INSTANT].map(|costs| Draws { costs, seed: 7, count })
}

#[test]
fn a_reading_that_flips_between_two_values_gives_no_keeps() {
    for draws in draws(100) {
        for chance in [0.1, 0.3, 0.5, 0.8] {
            at_most("idle kept", draws.coarse_wins(chance), 0.003);
        }
    }
}

#[test]
fn many_cheap_runs_do_not_make_a_gain_of_a_rare_bad_reading() {
    let draws = Draws { costs: CHEAP, seed: 7, count: 15 };
    at_most("idle kept", draws.coarse_wins(0.9), 0.003);
}

#[test]
fn a_level_that_improves_keeps_no_loss() {
    for draws in draws(50) {
        assert_eq!(draws.wins_after_shift(0.0, -30.0, -1.0), 0.0);
        at_most("losses kept", draws.wins_after_shift(1.0, -30.0, -1.0), 0.05);
    }
}

#[test]
fn a_level_that_worsens_costs_few_gains() {
    let [costly, instant] = draws(50);
    at_least("kept", costly.wins_after_shift(0.0, 30.0, 1.0), 8.0);
    at_least("kept", instant.wins_after_shift(0.0, 30.0, 1.0), 9.0);
    assert_eq!(Draws { costs: CHEAP, ..instant }.wins_after_shift(0.0, 30.0, 1.0), 10.0);
    at_least("kept with noise", costly.wins_after_shift(1.0, 30.0, 6.0), 5.5);
    at_least("kept with noise", instant.wins_after_shift(1.0, 30.0, 6.0), 7.5);
}

#[test]
fn limits_spare_the_harmless_and_catch_a_breach() {
    for draws in draws(400) {
        let [rejected, runs] = draws.limit_breaches(0.0);
        at_most("harmless rejected", rejected, 0.05);
        at_most("more runs", runs, 5.0);
        at_least("3 sd over the baseline", draws.limit_breaches(90.0)[0], 0.9);
        at_least("3 sd over the limit", draws.limit_breaches(140.0)[0], 0.99);
    }
}

#[test]
fn a_slower_machine_breaks_no_limit_that_follows_the_baseline() {
    let baseline = vec![99.0, 100.0, 101.0];
    let mut limits =
        Limits::new(vec![Limit { is_ceiling: true, times: 1.05, plus: 0.0, baseline }], None);
    let mut values = [149.0, 150.0, 151.0].into_iter().cycle();
    while let LimitsStep::Run(side) = limits.next(&COSTLY) {
        limits.observe(side, vec![values.next().unwrap()]);
    }
    assert_eq!(limits.next(&COSTLY), LimitsStep::Hold);
}

#[test]
fn a_fixed_floor_is_held_to_the_mean_and_never_runs_the_start() {
    let floor =
        Limit { is_ceiling: false, times: 0.0, plus: 90.0, baseline: vec![91.0, 92.0, 93.0] };
    for (pair, holds) in [([89.5, 91.5], true), ([90.5, 89.0], false)] {
        let mut limits = Limits::new(vec![floor.clone()], None);
        let mut values = pair.into_iter().cycle();
        limits.observe(Side::Candidate, vec![values.next().unwrap()]);
        while let LimitsStep::Run(side) = limits.next(&COSTLY) {
            assert_eq!(side, Side::Candidate);
            limits.observe(side, vec![values.next().unwrap()]);
        }
        assert_eq!(limits.next(&COSTLY) == LimitsStep::Hold, holds);
    }
}

#[test]
fn small_harms_to_a_holdout_do_not_add_up() {
    for draws in draws(40) {
        at_most("harmless rejected", draws.holdout_harm(0.0)[0], 0.05);
        at_most("harm in all", draws.holdout_harm(0.5)[1], 3.0);
    }
}
