//! True gain in equal time, against the serial one-run rule, and with side lines against without.
//! Prints the tables of docs/measurements.md, and fails if they miss their targets.
//! `cargo bench --bench gain -- [time] [side-lines]`
//!
//! It drives the product's own engine. All draws are seeded.

mod landscapes;
#[path = "../quick.rs"]
mod quick;
mod rugged;
mod rules;
mod side_lines;
#[path = "../sim/mod.rs"]
mod sim;
mod world;

use std::process::ExitCode;

use rules::Tally;
use sim::NoiseKind;
use upslope::plan::Key;
use world::Case;

const PROPOSALS: [f64; 3] = [0.4, 2.0, 10.0];
const SIZES: [f64; 3] = [1.0, 3.0, 10.0];
const LEAST_MEAN: f64 = 1.2;
const LEAST_CASE: f64 = 0.95;

/// No setting was tuned on the seeds from here on.
const FIRST_SEED: u64 = 7_000_000;

type Rule<'a> = &'a (dyn Fn(Case, u64) -> Tally + Sync);

/// The nine cases of one rule.
struct Results {
    /// Its gain over that of the serial one-run rule.
    ratios: Vec<f64>,
    tallies: Vec<Tally>,
}

impl Results {
    fn of(rule: Rule, noise: NoiseKind, cycles: f64, climbs: u64) -> Results {
        let measure = |case: Case| {
            let total = |rule: Rule| -> Tally {
                (FIRST_SEED..FIRST_SEED + climbs).map(|seed| rule(case, seed)).sum()
            };
            let tally = total(rule);
            (tally.gain / total(&|case, seed| rules::one_run(case, false, seed)).gain, tally)
        };
        let cases =
            PROPOSALS.map(|proposal| SIZES.map(|size| Case { noise, size, proposal, cycles }));
        let (ratios, tallies) = std::thread::scope(|scope| {
            let threads: Vec<_> =
                cases.as_flattened().iter().map(|case| scope.spawn(|| measure(*case))).collect();
            threads.into_iter().map(|thread| thread.join().expect("a simulation panicked")).unzip()
        });
        Results { ratios, tallies }
    }

    fn mean(&self) -> f64 {
        self.ratios.iter().sum::<f64>() / self.ratios.len() as f64
    }

    fn worst(&self) -> f64 {
        self.ratios.iter().copied().fold(f64::INFINITY, f64::min)
    }

    fn print_cases(&self, name: &str) {
        let cells = self.ratios.chunks(SIZES.len()).map(|sizes| {
            sizes.iter().map(|ratio| format!("{ratio:.2}")).collect::<Vec<_>>().join(", ")
        });
        println!("| {name} | {} | {:.2} |", cells.collect::<Vec<_>>().join(" | "), self.mean());
    }

    fn print_summary(&self, name: &str) {
        let all: Tally = self.tallies.iter().copied().sum();
        let percent = |hits: u32, of: u32| 100.0 * f64::from(hits) / f64::from(of);
        let middling = self.tallies.chunks(SIZES.len()).map(|sizes| {
            let tally: Tally = sizes.iter().copied().sum();
            format!("{:.0}", percent(tally.middling_kept, tally.middling))
        });
        println!(
            "| {name} | {:.2} | {:.2} | {:.2} | {:.1} | {} |",
            self.mean(),
            self.worst(),
            percent(all.idle_kept, all.idle),
            percent(all.false_keeps, all.keeps),
            middling.collect::<Vec<_>>().join(", ")
        );
    }
}

fn main() -> ExitCode {
    let parts = quick::words();
    let is_left_out = |part: &str| !parts.is_empty() && parts.iter().all(|named| named != part);
    let in_time = is_left_out("time") || in_equal_time();
    let with_side_lines = is_left_out("side-lines") || side_lines::meet_targets();
    quick::status(in_time && with_side_lines)
}

fn in_equal_time() -> bool {
    let climbs = |climbs: u64| quick::or(climbs, 1);
    let usual = quick::or(100.0, 10.0);
    let endless = (Key::Cycles, "1000000".to_owned());
    let plans = [vec![endless.clone()], vec![endless, (Key::Agents, "1".into())]]
        .map(|keys| sim::driver::plan(&keys));
    let upslope: Rule = &|case, seed| rules::upslope(case, &plans[0], seed);
    let normal = |rule: Rule| Results::of(rule, NoiseKind::Normal, usual, climbs(1000));
    let (default, careless) =
        (normal(upslope), normal(&|case, seed| rules::one_run(case, true, seed)));
    let serial = normal(&|case, seed| rules::upslope(case, &plans[1], seed));
    println!("| Gains of 1, 3, 10 sd | Proposal of 0.4 evals | 2 evals | 10 evals | Mean |");
    println!("{}|", "|---".repeat(5));
    default.print_cases("upslope");
    serial.print_cases("upslope with `agents: 1`");
    careless.print_cases("One run, with overlap");

    println!(
        "\n| | Mean | Worst case | Do-nothing changes kept, % | Keeps that are not real gains, % \
         | Gains of 2.5 to 3.5 sd kept at 0.4, 2, 10 evals, % |\n{}|",
        "|---".repeat(6)
    );
    default.print_summary("upslope, as above");
    for noise in &NoiseKind::ALL[1..] {
        Results::of(upslope, *noise, usual, climbs(300)).print_summary(noise.name());
    }
    for (cycles, count) in [(30.0, 1000), (3.0 * usual, 100)] {
        let results = Results::of(upslope, NoiseKind::Normal, cycles, climbs(count));
        results.print_summary(&format!("The time of {cycles} cycles"));
    }
    serial.print_summary("upslope with `agents: 1`");
    careless.print_summary("One run, with overlap");

    if default.mean() < LEAST_MEAN || default.worst() < LEAST_CASE {
        eprintln!("The targets are a mean of {LEAST_MEAN} and no case under {LEAST_CASE}.");
        return false;
    }
    true
}
