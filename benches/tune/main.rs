//! The tuner against random search. `cargo bench --bench tune -- [synthetic] [cost] [matmul] [mlp]`
//! Any other word is the path of a recorded landscape.

mod climb;
mod example;
#[path = "../quick.rs"]
mod quick;
mod recorded;
mod synthetic;

use std::hint::black_box;
use std::ops::Range;
use std::time::Instant;

use climb::{Method, RANDOM, TUNER, median};
use example::Example;
use recorded::Recorded;
use synthetic::OBJECTIVES;
use upslope::text::figure;
use upslope::tuner::{Space, Tried};

const CYCLES: usize = 30;
const PARTS: [&str; 4] = ["synthetic", "cost", "matmul", "mlp"];
const RECORDED_CYCLES: usize = 100;
/// Nothing was tuned on these.
const RECORDED_SEEDS: Range<u64> = 1000..1100;

fn main() {
    let parts = quick::words();
    let wanted = |part: &str| parts.is_empty() || parts.iter().any(|named| named == part);
    let cycles = quick::or(CYCLES, 1);

    let paths: Vec<_> = parts.iter().filter(|word| !PARTS.contains(&word.as_str())).collect();
    if !paths.is_empty() {
        recorded(&paths);
    }
    if !PARTS.into_iter().any(wanted) {
        return;
    }
    println!(
        "| Objective | Seeds | Start | Tuner | Random | Tuner wins, ties, loses |\n|---|---|---|---|---|---|"
    );
    for (name, seeds) in [("matmul", 10), ("mlp", 5)].into_iter().filter(|(name, _)| wanted(name)) {
        let mut example = Example::new(name);
        let start = example.source();
        let label = format!("{name}: {}", example.key("metric"));
        let (first, sign) = (example.measure_afresh(&start), example.sign());
        compare(&label, quick::or(seeds, 1), first, sign, |method, seed| {
            example.metric_after(method, &start, cycles, seed)
        });
    }
    for objective in OBJECTIVES.iter().filter(|_| wanted("synthetic")) {
        let first = objective.loss_after(RANDOM, 0, 0);
        compare(objective.name, 50, first, -1.0, |method, seed| {
            objective.loss_after(method, cycles, seed)
        });
    }
    if wanted("cost") {
        cost();
    }
}

fn compare(
    name: &str,
    seeds: u64,
    first: f64,
    sign: f64,
    mut result: impl FnMut(Method, u64) -> f64,
) {
    let (tuner, random): (Vec<_>, Vec<_>) =
        (0..seeds).map(|seed| (result(TUNER, seed), result(RANDOM, seed))).unzip();
    let ahead =
        |a: &[f64], b: &[f64]| a.iter().zip(b).filter(|&(a, b)| sign * a > sign * b).count();
    let (wins, losses) = (ahead(&tuner, &random), ahead(&random, &tuner));
    let ties = tuner.len() - wins - losses;
    let [first, tuner, random] =
        [first, median(&tuner), median(&random)].map(|value| figure(value, 3));
    println!("| {name} | {seeds} | {first} | {tuner} | {random} | {wins}, {ties}, {losses} |");
}

fn recorded(paths: &[&String]) {
    println!(
        "| Landscape | Tuner's share of the best speed | Its failed tries | Random's | Its failed tries |"
    );
    println!("{}|", "|---".repeat(5));
    let mut total = 0.0;
    for path in paths {
        let landscape = Recorded::read(path);
        let [(tuner, failures), (random, its_failures)] = [TUNER, RANDOM].map(|method| {
            let seeds = RECORDED_SEEDS.take(quick::or(usize::MAX, 1));
            let climbs: Vec<_> =
                seeds.map(|seed| landscape.share_after(method, RECORDED_CYCLES, seed)).collect();
            let (shares, failures): (Vec<f64>, Vec<usize>) = climbs.into_iter().unzip();
            (
                shares.iter().sum::<f64>() / shares.len() as f64,
                failures.iter().sum::<usize>() / shares.len(),
            )
        });
        println!("| {path} | {tuner:.3} | {failures} | {random:.3} | {its_failures} |");
        total += tuner;
    }
    println!("\nThe tuner's mean is {:.3}.\n", total / paths.len() as f64);
}

fn cost() {
    let objective = &OBJECTIVES[1];
    let space = Space::read(&[objective.source()]).expect("valid markers");
    let mut history = Vec::new();
    while history.len() < 2000 {
        let setting = space.draw(&history, &[], 0).expect("a large space").setting;
        let score = objective.loss(&setting).map(|loss| -loss);
        history.push(Tried { setting, score, same_code: true });
    }
    let milliseconds = |tries: usize, seed| {
        let start = Instant::now();
        black_box(space.propose(&history[..tries], &[], seed));
        start.elapsed().as_secs_f64() * 1e3
    };
    let (early, late): (Vec<_>, Vec<_>) =
        (0..21).map(|seed| (milliseconds(100, seed), milliseconds(2000, seed))).unzip();
    let (early, late) = (median(&early), median(&late));
    println!(
        "\nA proposal takes {early:.1} ms after 100 tries and {late:.1} ms after 2,000: {:.2}×.",
        late / early
    );
}
