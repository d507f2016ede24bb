//! Prints the tables of docs/judge.md, and fails if the judge misses a target in the first.
//!
//! Every climb starts cold, with only its baseline to learn from. All draws are seeded.

mod climbs;
mod hazards;
#[path = "../quick.rs"]
mod quick;
mod rules;
mod seeds;
#[path = "../sim/mod.rs"]
mod sim;
mod suites;

use std::process::ExitCode;

use upslope::judge::Costs;

use climbs::{Proposals, Setting, simulate};
use hazards::Draws;
use rules::Rule;
use sim::NoiseKind;

/// For reporting only. The settings were tuned on seed 1 and on the seeds of the tests.
const SEED: u64 = 40_961;
/// The paired test was made stricter after one look at `SEED`, so its table takes another.
const PAIRED_SEED: u64 = SEED + 1;
const COSTLY: Costs = Costs { run: 300.0, proposal: 120.0 };
const CHEAP: Costs = Costs { run: 1.2, proposal: 60.0 };
const INSTANT: Costs = Costs { run: 0.01, proposal: 0.01 };
const SIZES: [f64; 3] = [1.0, 3.0, 10.0];

const ROWS: [(&str, &str); 6] = [
    ("Do-nothing changes kept, %", "≤ 0.5 on normal, else ≤ 1"),
    ("The same with cheap evals, %", "the same"),
    ("Keeps that are not real gains, %", "≤ 5"),
    ("Gains of 3 sd kept, %", "≥ 90"),
    ("Runs per cycle", "≤ 1.6"),
    ("Gains of 1 sd kept with cheap evals, %", "≥ 70"),
];

/// The figures of one rule on one kind of noise, in the order of `ROWS`. Where a row has a figure
/// for each size of the mix, this is the worst.
fn measure(setting: Setting) -> [f64; 6] {
    // Keeps are rare at size 1, so their share takes more climbs to pin down.
    let climbs = |size| setting.climbs * if size == 1.0 { 3 } else { 1 };
    let mixes = SIZES
        .map(|size| simulate(Setting { climbs: climbs(size), ..setting }, Proposals::Mix(size)));
    let worst = |of: fn(&climbs::Tally) -> f64| mixes.iter().map(of).fold(0.0, f64::max);
    let idle = simulate(setting, Proposals::Idle).idle_kept.percent();
    let cheap = simulate(
        Setting { costs: CHEAP, climbs: setting.climbs / 5, ..setting },
        Proposals::Planted(1.0),
    );
    [
        worst(|mix| mix.idle_kept.percent()).max(idle),
        cheap.idle_kept.percent(),
        worst(|mix| mix.false_keeps.percent()),
        simulate(setting, Proposals::Planted(3.0)).planted_kept.percent(),
        worst(|mix| mix.runs_per_cycle),
        cheap.planted_kept.percent(),
    ]
}

fn meets_target(row: usize, noise: NoiseKind, figure: f64) -> bool {
    match row {
        0 | 1 => figure <= if noise == NoiseKind::Normal { 0.5 } else { 1.0 },
        2 => figure <= 5.0,
        3 => figure >= 90.0,
        4 => figure <= 1.6,
        _ => figure >= 70.0,
    }
}

/// Prints one table with its misses in bold, and returns how many there are.
fn table(title: &str, costs: Costs, lengths: (u32, u32), climbs: u32) -> usize {
    let [judge, one, three] = [Rule::Judge, Rule::Record(1), Rule::Record(3)].map(|rule| {
        std::thread::scope(|scope| {
            let (lengths, climbs) = quick::or((lengths, climbs), ((3, 3), 5));
            let setting = |noise| Setting { rule, noise, costs, lengths, climbs };
            let threads =
                NoiseKind::ALL.map(setting).map(|each| scope.spawn(move || measure(each)));
            threads.map(|thread| thread.join().expect("a simulation panicked"))
        })
    });
    let noises = NoiseKind::ALL.map(NoiseKind::name).join(" | ");
    println!(
        "\n{title}\n\n| | Target | {noises} | One run | Mean of three |\n{}|",
        "|---".repeat(8)
    );
    let mut misses = 0;
    for (row, (name, target)) in ROWS.into_iter().enumerate() {
        let digits = if matches!(row, 0 | 1 | 4) { 2 } else { 1 };
        print!("| {name} | {target} |");
        for (noise, figures) in NoiseKind::ALL.into_iter().zip(judge) {
            let met = meets_target(row, noise, figures[row]);
            let mark = if met { "" } else { "**" };
            misses += usize::from(!met);
            print!(" {mark}{:.digits$}{mark} |", figures[row]);
        }
        for plain in [one, three] {
            let mut figures = plain.map(|figures| figures[row]);
            figures.sort_by(f64::total_cmp);
            let [low, .., high] = figures.map(|figure| format!("{figure:.0}"));
            if low == high { print!(" {low} |") } else { print!(" {low}–{high} |") }
        }
        println!();
    }
    misses
}

fn hazards() {
    type Figure = fn(Draws) -> f64;
    let rows: [(&str, Figure); 11] = [
        ("A reading that flips between 12 and 13: do-nothing changes kept, %", |draws| {
            let chances = [0.05, 0.1, 0.3, 0.5, 0.7, 0.9];
            100.0 * chances.map(|chance| draws.coarse_wins(chance)).into_iter().fold(0.0, f64::max)
        }),
        ("The level improves: losses kept, of ten", |draws| {
            draws.wins_after_shift(0.0, -30.0, -1.0).max(draws.wins_after_shift(1.0, -30.0, -1.0))
        }),
        ("The level worsens, no noise: gains lost, of ten", |draws| {
            10.0 - draws.wins_after_shift(0.0, 30.0, 1.0)
        }),
        ("The level worsens, with noise: gains lost, of ten", |draws| {
            10.0 - draws.wins_after_shift(1.0, 30.0, 6.0)
        }),
        ("Limits: harmless winners rejected, %", |draws| 100.0 * draws.limit_breaches(0.0)[0]),
        ("Limits: more runs for a harmless winner", |draws| draws.limit_breaches(0.0)[1]),
        ("Limits: 3 sd over the baseline caught, %", |draws| 100.0 * draws.limit_breaches(90.0)[0]),
        ("Limits: 3 sd over the limit caught, %", |draws| 100.0 * draws.limit_breaches(140.0)[0]),
        ("Holdout: harmless winners rejected, %", |draws| 100.0 * draws.holdout_harm(0.0)[0]),
        ("Holdout: harms of 3 sd rejected, %", |draws| 100.0 * draws.holdout_harm(3.0)[0]),
        ("Holdout: total of twenty harms of 0.5 sd, in sd", |draws| draws.holdout_harm(0.5)[1]),
    ];
    println!("\nOther hazards\n\n| | Five-minute evals | 10 ms | Cheap |\n{}|", "|---".repeat(4));
    for (name, figure) in rows {
        let draws = [COSTLY, INSTANT, CHEAP].map(|costs| Draws {
            costs,
            seed: SEED,
            count: quick::or(1000, 1),
        });
        println!("| {name} | {} |", draws.map(|draws| format!("{:.2}", figure(draws))).join(" | "));
    }
}

fn main() -> ExitCode {
    if quick::words() == ["cases"] {
        return quick::status(suites::table(SEED, [COSTLY, CHEAP], quick::or(200, 1)));
    }
    if quick::words() == ["seeds"] {
        return quick::status(seeds::table(PAIRED_SEED, COSTLY));
    }
    let misses = table("Climbs of 30 to 200 cycles, five-minute evals", COSTLY, (30, 200), 600);
    table("Climbs of 30 cycles, five-minute evals", COSTLY, (30, 30), 1200);
    table("Climbs of 30 cycles, evals and proposals of 10 ms", INSTANT, (30, 30), 1200);
    hazards();
    if !(suites::table(SEED, [COSTLY, CHEAP], quick::or(200, 1))
        & seeds::table(PAIRED_SEED, COSTLY))
    {
        return quick::status(false);
    }
    if misses > 0 {
        eprintln!("The judge misses {misses} of its targets on climbs of 30 to 200 cycles.");
        return quick::status(false);
    }
    ExitCode::SUCCESS
}
