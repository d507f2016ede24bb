//! The limit on what a keep may cost one case.

use upslope::journal::{Direction, Whose};
use upslope::judge::{CaseValues, Cases, CasesStep, CasesTrial};

use crate::rig::{COSTLY, at_least, at_most};
use crate::suites::{SuiteNoise, Suites};

fn run([a, b]: [f64; 2]) -> CaseValues {
    [("a".to_owned(), a), ("b".to_owned(), b)].into()
}

/// Each candidate in turn: the case and the rival that reject it, and the runs of the start.
fn climb(
    direction: Direction,
    start: [f64; 2],
    candidates: &[[f64; 2]],
) -> Vec<(Option<(String, Whose)>, usize)> {
    let (mut judge, start) = (Cases::new(direction, 0.05, None), run(start));
    judge.set_baseline(&[&start; 3]);
    let (mut best, mut parent, mut found) = (start.clone(), 0, Vec::new());
    for (candidate, version) in candidates.iter().copied().map(run).zip(1..) {
        let mut trial = CasesTrial { parent, runs: vec![(Whose::Candidate, &candidate)] };
        let breach = loop {
            match judge.next(&trial, &COSTLY) {
                CasesStep::Run(Whose::Candidate) => panic!("one exact run is enough"),
                CasesStep::Run(Whose::Best) => trial.runs.push((Whose::Best, &best)),
                CasesStep::Run(Whose::Start) => trial.runs.push((Whose::Start, &start)),
                CasesStep::Hold => break None,
                CasesStep::Breach { change, than } => break Some((change.name, than)),
            }
        };
        let starts = trial.runs.iter().filter(|run| run.0 == Whose::Start).count();
        judge.close(&trial, breach.is_none().then_some(version));
        if breach.is_none() {
            (best, parent) = (candidate, version);
        }
        found.push((breach, starts));
    }
    found
}

fn breach(than: Whose) -> Option<(String, Whose)> {
    Some(("b".to_owned(), than))
}

#[test]
fn an_exact_case_may_reach_the_limit_but_not_pass_it() {
    let lower = climb(Direction::Lower, [100.0, 100.0], &[[50.0, 105.01], [50.0, 105.0]]);
    assert_eq!(lower, [(breach(Whose::Best), 0), (None, 0)]);
    let higher = climb(Direction::Higher, [100.0, 100.0], &[[200.0, 94.99], [200.0, 95.0]]);
    assert_eq!(higher, lower);
}

#[test]
fn small_harms_do_not_add_up_and_a_gain_is_not_given_back() {
    let candidates = [[90.0, 104.0], [80.0, 108.0], [80.0, 50.0], [40.0, 60.0]];
    assert_eq!(
        climb(Direction::Lower, [100.0, 100.0], &candidates),
        [(None, 0), (breach(Whose::Start), 1), (None, 0), (breach(Whose::Best), 0)]
    );
}

#[test]
fn a_case_at_zero_may_not_leave_it() {
    let candidates = [[90.0, 0.0], [80.0, 1.0], [70.0, 0.0]];
    assert_eq!(
        climb(Direction::Lower, [100.0, 0.0], &candidates),
        [(None, 0), (breach(Whose::Best), 0), (None, 0)]
    );
}

#[test]
fn a_machine_that_slows_down_in_mid_trial_is_no_breach() {
    let mut judge = Cases::new(Direction::Lower, 0.05, None);
    judge.set_baseline(&[&run([100.0, 100.1]), &run([100.1, 100.0]), &run([100.0, 100.0])]);
    let (early, best, candidate) = (run([100.0, 100.0]), run([130.0, 130.0]), run([65.0, 130.1]));
    let runs =
        vec![(Whose::Best, &early), (Whose::Candidate, &candidate), (Whose::Candidate, &candidate)];
    let mut trial = CasesTrial { parent: 0, runs };
    while let CasesStep::Run(whose) = judge.next(&trial, &COSTLY) {
        trial.runs.push((whose, if whose == Whose::Best { &best } else { &candidate }));
    }
    assert_eq!(judge.next(&trial, &COSTLY), CasesStep::Hold);
}

#[test]
fn among_twenty_noisy_cases_the_harmless_pass_and_one_harm_is_caught() {
    let suites = Suites { noise: SuiteNoise::Equal, costs: COSTLY, seed: 7, climbs: 8 };
    at_most("harmless rejected", suites.climb(0.0).rejected, 0.05);
    at_least("harmful rejected", suites.climb(0.15).rejected, 0.9);
    at_most("total of six harms of 4%", suites.climb(0.04).total_harm, 0.13);
}
