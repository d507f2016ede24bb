//! Side lines against the greedy climb: the same engine, agent and seeds with `explore: false`.

use upslope::plan::{Key, Plan};

use crate::landscapes::{WITH_VALLEYS, WITHOUT_HINTS};
use crate::rules::{self, Tally};
use crate::sim::{NoiseKind, driver};
use crate::world::Case;
use crate::{FIRST_SEED, PROPOSALS, SIZES, quick, rugged};

const LEAST_OVER_VALLEYS: f64 = 1.5;
const LEAST_ON_THE_MIX: f64 = 0.95;

/// Of the same climbs with side lines, and without.
type Both = [Tally; 2];

fn both(cycles: &str, climbs: u64, climb: impl Fn(&Plan, u64) -> Tally + Sync) -> Both {
    let total = |explore: bool| {
        let plan =
            driver::plan(&[(Key::Cycles, cycles.into()), (Key::Explore, explore.to_string())]);
        (FIRST_SEED..FIRST_SEED + quick::or(climbs, 1)).map(|seed| climb(&plan, seed)).sum()
    };
    std::thread::scope(|scope| {
        let with = scope.spawn(|| total(true));
        let without = total(false);
        [with.join().expect("a simulation panicked"), without]
    })
}

fn ratio([with, without]: &Both) -> f64 {
    with.gain / without.gain
}

fn sum(cases: &[Both]) -> Both {
    [0, 1].map(|side| cases.iter().map(|case| case[side]).sum())
}

fn print(name: &str, cases: &[Both]) {
    let ratios: Vec<_> = cases.iter().map(|case| format!("{:.2}", ratio(case))).collect();
    let [with, without] = sum(cases);
    let [a, b] = [with, without].map(|tally| format!("{} of {}", tally.false_keeps, tally.keeps));
    println!(
        "| {name} | {} | {:.2} | {a} | {b} |",
        ratios.join(", "),
        with.seconds / without.seconds
    );
}

pub fn meet_targets() -> bool {
    println!(
        "\n| | Gain over the greedy climb's | Time over its | False keeps | The greedy climb's |\n{}|",
        "|---".repeat(5)
    );
    let [valleys, others] = [WITH_VALLEYS, WITHOUT_HINTS].map(|landscapes| {
        landscapes.map(|(name, landscape)| {
            let cases = [3.0, 10.0].map(|size| {
                both(quick::or("200", "30"), 200, |plan, seed| {
                    rugged::climb(landscape, size, plan, seed)
                })
            });
            print(&format!("{name}: changes of 3, 10 sd"), &cases);
            cases
        })
    });
    let mix = PROPOSALS.map(|proposal| {
        let cases = SIZES.map(|size| {
            let case =
                Case { noise: NoiseKind::Normal, size, proposal, cycles: quick::or(100.0, 10.0) };
            both("1000000", 400, |plan, seed| rules::upslope(case, plan, seed))
        });
        print(&format!("The usual mix, proposals of {proposal} evals: 1, 3, 10 sd"), &cases);
        cases
    });

    let (valleys, mix) = (valleys.as_flattened(), mix.as_flattened());
    let mean = valleys.iter().map(ratio).sum::<f64>() / valleys.len() as f64;
    let [with, without] = sum(&[valleys, others.as_flattened(), mix].concat());
    let is_met = mean >= LEAST_OVER_VALLEYS
        && mix.iter().all(|case| ratio(case) >= LEAST_ON_THE_MIX)
        && with.false_keeps <= without.false_keeps;
    if !is_met {
        eprintln!(
            "The targets are a mean of {LEAST_OVER_VALLEYS} over valleys, no case of the mix under \
             {LEAST_ON_THE_MIX}, and no more false keeps in all."
        );
    }
    is_met
}
