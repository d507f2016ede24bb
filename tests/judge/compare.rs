//! The closing comparison.

use fastrand::Rng;
use upslope::journal::{Direction, Gain};
use upslope::judge::compare;

use crate::rig::{at_least, seeds};
use crate::sim::{Machine, NoiseKind, normal};

#[test]
fn three_pairs_give_the_paired_t_interval() {
    let comparison = compare(Direction::Lower, &[(10.0, 9.0), (11.0, 9.0), (12.0, 9.0)]);
    assert_eq!((comparison.before, comparison.after, comparison.pairs), (11.0, 9.0, 3));
    assert_eq!(comparison.gain.estimate, 2.0);
    // t(2) at 97.5% is 4.3027, and the standard error is 1/√3.
    assert!((comparison.gain.high - 2.0 - 4.3027 / 3f64.sqrt()).abs() < 1e-3);
}

#[test]
fn an_exact_eval_gives_its_printed_values() {
    for pairs in [1, 3, 10] {
        let comparison = compare(Direction::Higher, &vec![(0.1, 0.7); pairs]);
        assert_eq!((comparison.before, comparison.after), (0.1, 0.7));
        assert_eq!(comparison.gain, Gain::exact(0.7 - 0.1));
    }
}

#[test]
fn one_outlier_does_not_move_the_result() {
    let mut pairs: Vec<(f64, f64)> = (0..10).map(|i| (20.0 + f64::from(i % 3), 11.0)).collect();
    pairs[4].1 = 900.0;
    let Gain { low, high, .. } = compare(Direction::Lower, &pairs).gain;
    assert!(9.0 < low && high < 11.0, "{low} to {high}");
}

#[test]
fn intervals_cover_the_true_gain_under_rough_noise() {
    let mut machine = Machine::new(NoiseKind::CpuTrace, 1);
    type Source<'a> = &'a mut dyn FnMut(&mut Rng) -> f64;
    let sources: [(&str, Source); 4] = [
        ("normal", &mut normal),
        ("skewed", &mut |rng| normal(rng).exp()),
        ("outliers", &mut |rng| normal(rng) + 50.0 * f64::from(rng.f64() < 0.05)),
        ("trace", &mut |_| machine.run(0.0)),
    ];
    for (name, noise) in sources {
        for count in [3, 7, 30] {
            let covers = |rng: &mut Rng| {
                let pairs: Vec<_> = (0..count).map(|_| (noise(rng), noise(rng) - 2.0)).collect();
                let gain = compare(Direction::Lower, &pairs).gain;
                (gain.low..gain.high).contains(&2.0)
            };
            let covered =
                seeds(1000).collect::<Vec<_>>().iter_mut().map(covers).filter(|hit| *hit).count();
            at_least(&format!("{name}, {count} pairs"), covered as f64 / 1000.0, 0.93);
        }
    }
}
