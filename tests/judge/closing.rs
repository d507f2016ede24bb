//! Which runs make the closing comparison.

use upslope::journal::{Comparison, Direction, Gain};
use upslope::judge::{Closing, ClosingRun, ClosingStep, Costs, Pairing, Side};

use crate::rig::{COSTLY, INSTANT, at_most, pick, seeds};
use crate::sim::normal;

fn pairing(costs: Costs, is_exact: bool) -> Pairing {
    Pairing { direction: Direction::Lower, costs, holdout_seconds: None, is_exact, pairs: None }
}

/// `eval` gives the metric's value and the holdout's.
fn close(pairing: Pairing, mut eval: impl FnMut(ClosingRun) -> (f64, f64)) -> Comparison {
    let mut closing = Closing::new(pairing);
    loop {
        match closing.next() {
            ClosingStep::Run(run) => {
                let (value, holdout) = eval(run);
                closing.observe("a", value, run.with_holdout.then_some(holdout));
            }
            ClosingStep::Done(comparison) => return comparison,
        }
    }
}

#[test]
fn a_costly_exact_eval_runs_each_side_once_in_each_folder() {
    let mut runs = Vec::new();
    let comparison = close(pairing(COSTLY, true), |run| {
        runs.push((run.side, run.folder));
        (pick(run.side, 10.0, 8.0), 0.0)
    });
    let (start, best) = (Side::Parent, Side::Candidate);
    assert_eq!(runs, [(start, 0), (best, 1), (best, 0), (start, 1)]);
    assert_eq!((comparison.gain, comparison.holdout), (Gain::exact(2.0), None));
}

#[test]
fn noisy_pairs_are_few_for_long_runs_and_brief_for_short_ones() {
    for (run, pairs) in [(300.0, 4..=4), (0.0, 10..=30), (0.5, 10..=30), (0.9, 10..=30)] {
        let costs = Costs { run, proposal: 600.0 };
        let done = close(pairing(costs, false), |run| (pick(run.side, 10.0, 8.0), 0.0)).pairs;
        assert!(pairs.contains(&done), "{done} pairs of {run} s");
        assert!(run > 1.0 || 2.0 * f64::from(done) * run <= 20.0);
    }
}

#[test]
fn a_folders_bias_is_never_a_gain_or_a_harm() {
    for (costs, sd) in [(COSTLY, 0.0), (COSTLY, 1.0), (INSTANT, 0.0), (INSTANT, 1.0)] {
        for mut rng in seeds(30) {
            let eval = |run: ClosingRun| (20.0 * run.folder as f64 + sd * normal(&mut rng), 0.0);
            let gain = close(pairing(costs, sd == 0.0), eval).gain;
            assert!(gain.low < 0.0 && 0.0 < gain.high, "{gain:?}");
        }
    }
}

#[test]
fn a_best_that_turns_out_flaky_gets_the_pairs_of_a_noisy_eval() {
    let mut values = [9.0, 9.0, 9.0, 9.0, 20.0].into_iter().cycle();
    let eval = |run: ClosingRun| match run.side {
        Side::Candidate => (values.next().unwrap(), 0.0),
        Side::Parent => (10.0, 0.0),
    };
    let comparison = close(pairing(INSTANT, true), eval);
    assert!(comparison.pairs == 30 && comparison.gain.low < 0.0, "{comparison:?}");
}

#[test]
fn harm_to_the_holdout_is_shown_and_noise_seldom_passes_for_it() {
    let pairing = Pairing { holdout_seconds: Some(0.01), ..pairing(INSTANT, true) };
    let harmed = close(pairing, |run| (pick(run.side, 10.0, 8.0), pick(run.side, 5.0, 6.0)));
    assert!(harmed.gain.low > 0.0 && harmed.is_shown_worse());
    let is_worse = |mut rng| {
        close(pairing, |run| (pick(run.side, 10.0, 8.0), normal(&mut rng))).is_shown_worse()
    };
    at_most("shown worse", seeds(500).map(is_worse).filter(|worse| *worse).count() as f64, 7.0);
}

#[test]
fn a_pair_split_over_two_places_is_run_again() {
    let mut closing = Closing::new(pairing(COSTLY, true));
    let first = closing.next();
    closing.observe("lost", 1.0, None);
    closing.observe("other", 99.0, None);
    assert_eq!((closing.next(), closing.place()), (first, Some("other")));
}
