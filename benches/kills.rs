//! Seeded SIGKILLs of `run`, `build` and `apply`: `cargo bench --bench kills [-- COUNT [SEED [SHARE]]]`.
//! Add `--profile dev` to try the debug binary. The checks are those of `tests/safety/kills.rs`.

#[path = "../tests/safety/kills/applies.rs"]
mod applies;
#[path = "../tests/safety/kills/climbs.rs"]
mod climbs;
mod quick;
#[path = "../tests/safety/shell.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod shell;
#[path = "../tests/support/mod.rs"]
mod support;

use std::process::ExitCode;
use std::time::Instant;

/// What is killed, its percentage of the kills, and a function of their number and a seed.
type Share = (&'static str, u64, fn(u32, u64) -> u32);

const SHARES: [Share; 5] = [
    ("run", 25, |kills, seed| climbs::of_run(kills, seed, "agents: 1")),
    ("run, four agents", 15, |kills, seed| climbs::of_run(kills, seed, "agents: 4\nslots: 4")),
    ("run, in place", 10, |kills, seed| climbs::of_run(kills, seed, "in_place: true")),
    ("build", 25, climbs::of_build),
    ("apply", 25, applies::of_apply),
];

fn main() -> ExitCode {
    let words = quick::words();
    let mut numbers =
        words.iter().take(2).map(|arg| arg.parse::<u64>().expect("a count, then a seed"));
    let (count, seed) =
        (numbers.next().unwrap_or(quick::or(10_000, 20)), numbers.next().unwrap_or(100));
    let began = Instant::now();
    let shares =
        (seed..).zip(SHARES).filter(|(_, (name, ..))| words.get(2).is_none_or(|only| only == name));
    let threads = Vec::from_iter(shares.map(|(seed, (name, share, kill))| {
        (name, std::thread::spawn(move || kill((count * share).div_ceil(100) as u32, seed)))
    }));
    let (mut all, mut failed) = (0, 0);
    for (name, thread) in threads {
        match thread.join() {
            Ok(kills) => {
                println!("{name:<17} {kills:>6} kills, all survived");
                all += kills;
            }
            Err(_printed) => {
                println!("{name:<17} FAILED");
                failed += 1;
            }
        }
    }
    println!("{all} kills survived in {:.0} s; {failed} failures", began.elapsed().as_secs_f64());
    if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
