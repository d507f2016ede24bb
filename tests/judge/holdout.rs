//! The question "is it worse?".

use upslope::journal::{Direction, Outcome, Verdict};
use upslope::judge::Rules;

use crate::rig::{COSTLY, INSTANT, Rig, Verdicts, at_least, at_most, pick, seeds};
use crate::sim::{Machine, NoiseKind};

fn passes(verdict: &Verdict) -> bool {
    verdict.outcome != Outcome::Worse
}

#[test]
fn an_exact_holdout_rejects_any_harm_and_passes_a_tie() {
    let mut rig = Rig::with_rules(Rules::not_worse(Direction::Higher), COSTLY, || 0.9);
    let script = [(0.9, Outcome::Tie, 1), (0.95, Outcome::Better, 1), (0.949, Outcome::Worse, 9)];
    for (value, outcome, runs) in script {
        let best = rig.judge.level(rig.best).unwrap();
        let verdict = rig.cycle_on("a", passes, |side| pick(side, best, value));
        assert_eq!((verdict.outcome, verdict.runs), (outcome, runs));
    }
}

#[test]
fn a_noisy_holdout_spares_the_harmless_and_catches_harm() {
    for (costs, noise) in
        [(COSTLY, NoiseKind::Normal), (INSTANT, NoiseKind::Normal), (COSTLY, NoiseKind::Drift)]
    {
        let (mut harmless, mut harmful) = (Verdicts::default(), Verdicts::default());
        for mut rng in seeds(200) {
            let mut machine = Machine::new(noise, rng.u64(..));
            let mut rig =
                Rig::with_rules(Rules::not_worse(Direction::Lower), costs, || machine.run(0.0));
            let mut best = 0.0;
            for _ in 0..5 {
                let (gain, verdicts) =
                    if rng.bool() { (-3.0, &mut harmful) } else { (0.0, &mut harmless) };
                let verdict =
                    rig.cycle_on("a", passes, |side| machine.run(pick(side, best, best + gain)));
                verdicts.add(verdict);
                best += gain * f64::from(passes(&verdict));
            }
        }
        at_most("harmless rejected", harmless.share(Outcome::Worse), 0.04);
        at_least("harmful rejected", harmful.share(Outcome::Worse), 0.9);
        at_most("runs for a harmless change", harmless.runs(), 4.0);
    }
}
