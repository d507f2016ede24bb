//! The table for evals whose noise comes in part from their seed.

use upslope::judge::Costs;

use crate::quick;
use crate::sim::seeded::{Rest, SeededClimbs};

const WORLDS: [(&str, f64, Rest); 8] = [
    ("No seed", 0.0, Rest::Unseeded),
    ("0%", 0.0, Rest::Runs),
    ("50%", 0.5, Rest::Runs),
    ("90%", 0.9, Rest::Runs),
    ("0%, repeatable", 0.0, Rest::Changes),
    ("50%, repeatable", 0.5, Rest::Changes),
    ("90%, repeatable", 0.9, Rest::Changes),
    ("90%, but 0% for do-nothing changes", 0.9, Rest::Reshuffles),
];
const COLUMNS: [&str; 5] = [
    "Do-nothing changes kept, %",
    "Keeps that are not real gains, %",
    "Gains of 1 sd kept, %",
    "Gains of 3 sd kept, %",
    "Runs per cycle",
];
/// What sampling alone may take from a share of gains, in percent, or add to the runs per cycle.
const SAMPLING: (f64, f64) = (1.0, 0.02);

/// In the order of `COLUMNS`. A figure on the mix is the worst of its three sizes.
fn measure(climbs: SeededClimbs) -> [f64; 5] {
    let mixes = [1.0, 3.0, 10.0].map(|size| climbs.run(size, None));
    let [one, three] = [1.0, 3.0].map(|gain| climbs.run(3.0, Some(gain)));
    let worst = |figures: [f64; 3]| figures.into_iter().fold(0.0, f64::max);
    [
        worst(mixes.map(|mix| mix.idle)).max(climbs.run(0.0, None).idle),
        worst(mixes.map(|mix| mix.unreal)),
        one.planted,
        three.planted,
        worst(mixes.map(|mix| mix.runs_per_cycle)),
    ]
}

/// Prints the table with its misses in bold, and returns whether there are none.
pub fn table(seed: u64, costs: Costs) -> bool {
    let (lengths, climbs) = quick::or(((30, 200), 600), ((3, 3), 5));
    let rows = std::thread::scope(|scope| {
        let spawn = |(_, shared, rest)| {
            scope
                .spawn(move || measure(SeededClimbs { shared, rest, costs, lengths, climbs, seed }))
        };
        WORLDS.map(spawn).map(|thread| thread.join().expect("a simulation panicked"))
    });
    println!("\nNoise that two versions share on one seed, five-minute evals\n");
    println!("| Shared | {} |\n{}|", COLUMNS.join(" | "), "|---".repeat(6));
    let (unseeded, mut misses) = (rows[0], 0);
    for ((name, shared, rest), row) in WORLDS.into_iter().zip(rows) {
        let pays = shared == 0.9 && rest != Rest::Reshuffles;
        let most_runs = if shared == 0.0 { unseeded[4] + SAMPLING.1 } else { 1.8 };
        let met = [
            // That row is only for comparison: the first table holds it to its targets.
            row[0] <= 0.5 || rest == Rest::Unseeded,
            row[1] <= 5.0,
            row[2] >= if pays { 90.0 } else { unseeded[2] - SAMPLING.0 },
            row[3] >= unseeded[3] - SAMPLING.0,
            row[4] <= most_runs || rest == Rest::Reshuffles,
        ];
        print!("| {name} |");
        for (column, (figure, met)) in row.into_iter().zip(met).enumerate() {
            let (digits, mark) = (if column % 4 == 0 { 2 } else { 1 }, if met { "" } else { "**" });
            misses += usize::from(!met);
            print!(" {mark}{figure:.digits$}{mark} |");
        }
        println!();
    }
    misses == 0
}
