//! The engine alone, through thousands of orders of events and restarts.

mod side_lines;
#[path = "../../benches/sim/mod.rs"]
mod sim;
mod tasks;

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use sim::driver::{self, Change, Driver, Sites};
use upslope::engine::{Action, Cause};
use upslope::journal::{Command, Event, Outcome, Review, SideStep, Source, Status, Whose};
use upslope::judge::Costs;
use upslope::plan::Key;

const CYCLES: u32 = 8;

/// What an attempt's change does depends on its number alone. Times, conflicts and noise are luck.
struct World {
    ideas: u64,
    luck: Rng,
    noise: f64,
    conflicts: f64,
}

impl World {
    fn dice(&self, attempt: u32) -> Rng {
        Rng::with_seed(self.ideas * 1000 + u64::from(attempt))
    }
}

impl driver::World for World {
    fn propose(&mut self, attempt: u32, _: Sites, _: Option<&SideStep>) -> (Change, f64) {
        let mut dice = self.dice(attempt);
        let gain = [-40.0, 0.0, 2.0, 24.0, 56.0][dice.usize(..5)];
        let [crashes, fails_guard, fails_review] = [(); 3].map(|()| dice.u8(..8) == 0);
        (
            Change { gain, crashes, fails_guard, fails_review, ..Change::default() },
            100.0 * self.luck.f64(),
        )
    }

    fn fixes(&mut self, attempt: u32) -> bool {
        self.dice(attempt + 500).bool()
    }

    fn merges(&mut self) -> bool {
        self.luck.f64() >= self.conflicts
    }

    fn measure(&mut self, gain: f64) -> f64 {
        1000.125 - gain + self.noise * sim::normal(&mut self.luck)
    }

    fn seconds(&mut self, _: &Action) -> f64 {
        100.0 * self.luck.f64()
    }
}

/// How often, for each step, the climb is killed or a keep is dropped.
#[derive(Clone, Copy, Default)]
struct Mishaps {
    restarts: f64,
    drops: f64,
}

fn climb<W: driver::World>(world: W, cycles: u32, mishaps: Mishaps, order: u64) -> Driver<W> {
    let mut dice = Rng::with_seed(order);
    let mut keys = vec![
        (Key::Cycles, cycles.to_string()),
        (Key::Slots, dice.u8(1..4).to_string()),
        (Key::Guard, "guard".into()),
        (Key::Reviewer, "cmd:reviewer".into()),
    ];
    keys.extend(
        dice.choice([1, 2, 4])
            .filter(|_| dice.bool())
            .map(|agents| (Key::Agents, agents.to_string())),
    );
    let mut driver =
        Driver::start(&driver::plan(&keys), Costs { run: 50.0, proposal: 50.0 }, world);
    for _ in 0..100_000 {
        if dice.f64() < mishaps.restarts {
            assert_eq!(
                driver.replayed().policy().judges(),
                driver.engine.policy().judges(),
                "the judges are a fold"
            );
            driver.restart();
        }
        if dice.f64() < mishaps.drops {
            let keeps: Vec<u32> = driver.state.keeps().map(|keep| keep.number).collect();
            driver.conditions.drop = dice.choice(keeps).map(|cycle| (cycle, String::new()));
        }
        if let Some(cause) = driver.step() {
            assert_eq!(cause, Cause::Done(format!("{cycles} cycles done")));
            return driver;
        }
    }
    panic!("order {order} never ends");
}

/// Reads the journal as an auditor would, with none of the engine's code.
fn audit(driver: &Driver<impl driver::World>, cycles: u32) {
    let mut best = driver.state.baseline().unwrap().commit.clone();
    // For each attempt with no row: the lines about its latest version.
    let mut open: BTreeMap<u32, Vec<&Event>> = BTreeMap::new();
    let mut rows = BTreeMap::new();
    for event in &driver.journal {
        match event {
            Event::Proposed(proposal) => {
                let earlier = open.insert(proposal.attempt, vec![event]);
                let went_back = |lines: Vec<&Event>| {
                    lines.iter().any(|line| matches!(line, Event::Returned { .. }))
                };
                assert!(
                    proposal.source == Source::Merge || earlier.is_none_or(went_back),
                    "a proposal was lost"
                );
            }
            Event::Sampled { attempt, .. }
            | Event::Judged { attempt, .. }
            | Event::Reviewed { attempt, .. }
            | Event::Returned { attempt, .. } => open.get_mut(attempt).unwrap().push(event),
            Event::Resumed(_) => open.values_mut().for_each(|lines| lines.truncate(1)),
            Event::Dropped(dropped) => {
                best = dropped.parent.commit.clone();
                for keep in &dropped.carried {
                    rows.retain(|_, attempt| *attempt != keep.attempt);
                    open.insert(keep.attempt, vec![event]);
                }
            }
            Event::Cycle(cycle) => {
                let lines = open.remove(&cycle.attempt).expect("a row is of an open attempt");
                assert!(rows.insert(cycle.number, cycle.attempt).is_none(), "a cycle has two rows");
                if cycle.status == Status::Keep {
                    assert_eq!(cycle.parent.commit, best, "a keep is on the best of its moment");
                    assert!(
                        matches!(lines[0], Event::Proposed(version) if version.commit == cycle.commit && version.parent == cycle.parent)
                    );
                    assert_proven(&lines);
                    let changes = &driver.version(&cycle.commit).changes;
                    assert!(
                        changes
                            .iter()
                            .all(|one| !(one.crashes || one.fails_guard || one.fails_review))
                    );
                    best = cycle.commit.clone();
                }
            }
            _ => {}
        }
    }
    assert!(open.is_empty(), "attempts {:?} have no row", open.keys());
    assert!(rows.keys().copied().eq(1..=cycles));
    assert_eq!(rows.into_values().collect::<BTreeSet<_>>(), (1..=cycles).collect());
    assert_eq!(best, driver.state.tip);
}

fn assert_proven(lines: &[&Event]) {
    let ran = |command, of| {
        lines.iter().any(|line| matches!(line, Event::Sampled { sample, .. } if (sample.command, sample.of, &sample.fault) == (command, of, &None)))
    };
    assert!(
        ran(Command::Eval, Whose::Candidate)
            && ran(Command::Eval, Whose::Best)
            && ran(Command::Guard, Whose::Candidate)
    );
    assert!(lines.iter().any(
        |line| matches!(line, Event::Judged { verdict, .. } if verdict.outcome == Outcome::Better)
    ));
    assert!(
        !lines
            .iter()
            .any(|line| matches!(line, Event::Reviewed { review: Review::Rejected(_), .. }))
    );
}

fn world(seed: u64, noise: f64, conflicts: f64) -> World {
    World { ideas: seed, luck: Rng::with_seed(seed), noise, conflicts }
}

#[test]
fn no_proposal_is_lost_and_every_keep_is_proven_in_any_order() {
    let mut seen = BTreeSet::new();
    for seed in 0..2000 {
        let noise = if seed % 8 == 0 { 2.0 } else { 0.0 };
        let driver =
            climb(world(seed, noise, 0.25), CYCLES, Mishaps { restarts: 0.01, drops: 0.005 }, seed);
        audit(&driver, CYCLES);
        if noise == 0.0 {
            let gain = |commit| driver.version(commit).gain;
            assert!(
                driver.state.keeps().all(|keep| gain(&keep.commit) > gain(&keep.parent.commit))
            );
        }
        seen.extend(
            driver.journal.iter().map(|event| format!("{:?}", std::mem::discriminant(event))),
        );
    }
    // A world in which nothing is overtaken, sent back or dropped would prove little.
    assert!(seen.len() >= 12, "{seen:?}");
}

#[test]
fn neither_a_restart_nor_the_order_changes_an_outcome() {
    let outcomes = |driver: &Driver<World>| -> BTreeMap<u32, Status> {
        driver.state.attempts().map(|cycle| (cycle.attempt, cycle.status)).collect()
    };
    for seed in 0..400 {
        let calm = climb(world(seed, 0.0, 0.0), CYCLES, Mishaps::default(), seed);
        for order in 1..4 {
            let mishaps = Mishaps { restarts: 0.02, ..Mishaps::default() };
            let shaken = climb(
                World { luck: Rng::with_seed(order), ..world(seed, 0.0, 0.0) },
                CYCLES,
                mishaps,
                seed + 1000 * order,
            );
            assert_eq!(outcomes(&shaken), outcomes(&calm), "seed {seed}, order {order}");
        }
    }
}
