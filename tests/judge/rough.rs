//! Evals as they really are: cold starts, outliers, rounding, and machines that change.

use upslope::journal::{Outcome, Reason, Verdict};

use fastrand::Rng;
use upslope::judge::{Costs, Side};

use crate::rig::{CHEAP, COSTLY, INSTANT, Rig, Verdicts, at_least, at_most, pick, seeds};
use crate::sim::{Machine, NoiseKind, normal};

/// What an eval may depend on.
struct Moment<'a> {
    rng: &'a mut Rng,
    /// The version's true value.
    level: f64,
    is_first_run: bool,
    cycle: u32,
}

/// Climbs of 30 cycles from 100, where every fifth change is the gain `improve` and the rest do
/// nothing. Returns the verdicts on the idle changes and on the gains.
fn climbs(
    count: usize,
    costs: Costs,
    improve: impl Fn(f64) -> f64,
    mut eval: impl FnMut(Moment) -> f64,
) -> (Verdicts, Verdicts) {
    let (mut idle, mut gains) = (Verdicts::default(), Verdicts::default());
    for mut rng in seeds(count) {
        let (mut best, mut unused) = (100.0, true);
        let mut run =
            |level, is_first_run, cycle| eval(Moment { rng: &mut rng, level, is_first_run, cycle });
        let mut rig = Rig::new(costs, || run(best, std::mem::take(&mut unused), 0));
        for cycle in 1..=30 {
            let (level, verdicts) =
                if cycle % 5 == 3 { (improve(best), &mut gains) } else { (best, &mut idle) };
            let mut unused = true;
            let verdict = rig.cycle(|side| match side {
                Side::Candidate => run(level, std::mem::take(&mut unused), cycle),
                Side::Parent => run(best, false, cycle),
            });
            if verdicts.add(verdict) {
                best = level;
            }
        }
    }
    (idle, gains)
}

#[track_caller]
fn sorts_them(what: &str, (idle, gains): (Verdicts, Verdicts), least_kept: f64, most_runs: f64) {
    println!("{what}: idle runs {:.2}", idle.runs());
    at_most(&format!("{what}: idle changes kept"), idle.kept(), 0.01);
    at_least(&format!("{what}: gains kept"), gains.kept(), least_kept);
    at_most(&format!("{what}: runs for a gain"), gains.runs(), most_runs);
}

#[test]
fn a_cold_first_run_of_the_baseline() {
    for (costs, cold) in [(COSTLY, 10.0), (COSTLY, 200.0), (INSTANT, 10.0), (INSTANT, 200.0)] {
        let eval = |at: Moment| {
            at.level + normal(at.rng) + cold * f64::from(at.is_first_run && at.cycle == 0)
        };
        sorts_them("cold baseline", climbs(40, costs, |best| best - 5.0, eval), 0.9, 5.0);
    }
}

#[test]
fn a_cold_first_run_of_every_version() {
    for (costs, cold) in [(COSTLY, 10.0), (COSTLY, 200.0), (INSTANT, 10.0), (INSTANT, 200.0)] {
        let eval = |at: Moment| at.level + normal(at.rng) + cold * f64::from(at.is_first_run);
        sorts_them("all cold", climbs(40, costs, |best| best - 5.0, eval), 0.9, 6.0);
    }
}

#[test]
fn a_cold_first_run_of_candidates_alone_is_found_out() {
    let eval =
        |at: Moment| at.level + normal(at.rng) + 30.0 * f64::from(at.is_first_run && at.cycle > 0);
    sorts_them("cold candidates", climbs(40, INSTANT, |best| best - 5.0, eval), 0.8, 6.0);
}

#[test]
fn a_cold_first_run_without_other_noise() {
    let eval = |at: Moment| at.level + 50.0 * f64::from(at.is_first_run);
    sorts_them("cold and exact", climbs(1, INSTANT, |best| best - 0.1, eval), 1.0, 4.0);
}

#[test]
fn outliers() {
    for (costs, least_kept, most_runs) in
        [(COSTLY, 0.8, 5.0), (INSTANT, 0.85, 5.0), (CHEAP, 0.97, 8.0)]
    {
        let eval = |at: Moment| at.level + normal(at.rng) + 50.0 * f64::from(at.rng.f64() < 0.05);
        sorts_them(
            "slow outliers",
            climbs(40, costs, |best| best - 6.0, eval),
            least_kept,
            most_runs,
        );
        let eval = |at: Moment| at.level + normal(at.rng) - 50.0 * f64::from(at.rng.f64() < 0.03);
        sorts_them("lucky outliers", climbs(40, costs, |best| best - 6.0, eval), 0.85, 8.0);
    }
}

#[test]
fn skew() {
    for sign in [1.0, -1.0] {
        let eval = |at: Moment| at.level + sign * normal(at.rng).exp() / 2.16;
        sorts_them("log-normal", climbs(60, COSTLY, |best| best - 4.0, eval), 0.9, 5.0);
    }
}

#[test]
fn coarse_rounding() {
    for (costs, sd) in [(COSTLY, 0.4), (INSTANT, 0.3), (INSTANT, 1.0), (CHEAP, 0.4)] {
        let eval = |at: Moment| (at.level + 0.2 + sd * normal(at.rng)).round();
        sorts_them("rounded", climbs(40, costs, |best| best - 4.0, eval), 0.95, 5.0);
    }
}

#[test]
fn values_that_pass_through_zero() {
    let eval = |at: Moment| at.level - 85.0 + normal(at.rng);
    sorts_them("through zero", climbs(40, COSTLY, |best| best - 5.0, eval), 0.95, 5.0);
}

#[test]
fn noise_that_scales_with_the_level() {
    let eval = |at: Moment| at.level * (1.0 + 0.02 * normal(at.rng));
    for (costs, leap) in [(COSTLY, 0.1), (INSTANT, 0.1), (COSTLY, 10.0)] {
        // A positive metric that shrinks tenfold, or a negative one that grows tenfold.
        let sign = if leap < 1.0 { 1.0 } else { -1.0 };
        let improve =
            |best: f64| best * if best == 100.0 { sign * leap } else { 1.0 - sign * 0.08 };
        sorts_them("scaled", climbs(40, costs, improve, eval), 0.92, 5.0);
    }
}

#[test]
fn noise_that_stays_when_the_level_falls() {
    let eval = |at: Moment| at.level + normal(at.rng);
    let improve = |best: f64| if best == 100.0 { 10.0 } else { best - 4.0 };
    sorts_them("unscaled", climbs(40, COSTLY, improve, eval), 0.92, 5.0);
}

#[test]
fn a_machine_that_suddenly_changes_speed() {
    for (step, least_kept) in [(-20.0, 0.9), (-5.0, 0.9), (20.0, 0.6)] {
        let eval = |at: Moment| at.level + normal(at.rng) + step * f64::from(at.cycle >= 10);
        sorts_them("step", climbs(60, INSTANT, |best| best - 6.0, eval), least_kept, 5.0);
    }
}

#[test]
fn a_doubling_is_kept_quickly_on_a_busy_machine() {
    for (costs, least_kept, most_runs) in [(INSTANT, 0.7, 8.0), (CHEAP, 0.95, 12.0)] {
        let mut machine = Machine::new(NoiseKind::CpuTrace, 1);
        let eval = |at: Moment| at.level * machine.run(0.0);
        sorts_them(
            "halved time",
            climbs(40, costs, |best| best / 2.0, eval),
            least_kept,
            most_runs,
        );
    }
}

#[test]
fn cheap_runs_expose_a_candidate_much_noisier_than_its_parent() {
    let mut idle = Verdicts::default();
    for mut rng in seeds(100) {
        let mut rig = Rig::new(CHEAP, || 100.0 + normal(&mut rng));
        for _ in 0..10 {
            idle.add(rig.refused(|side| 100.0 + pick(side, 1.0, 30.0) * normal(&mut rng)));
        }
    }
    at_most("kept", idle.kept(), 0.02);
}

#[test]
fn a_factor_of_two_and_a_half_is_never_too_close_to_call() {
    let after_rough_start = |value: f64| {
        let mut baseline = [70.0, 130.0, 100.0].into_iter().cycle();
        let mut rig = Rig::new(COSTLY, || baseline.next().unwrap());
        let mut wobble = [0.99, 1.01, 1.0].into_iter().cycle();
        rig.cycle(|side| pick(side, 100.0, value) * wobble.next().unwrap())
    };
    let (slower, faster) = (after_rough_start(250.0), after_rough_start(40.0));
    assert_eq!((slower.outcome, slower.runs), (Outcome::Worse, 1));
    assert_eq!(faster.outcome, Outcome::Better);
    let unproven = Verdict { outcome: Outcome::TooClose, ..faster };
    assert!(Reason::Judged(unproven).to_string().starts_with("too noisy to call"));
}
