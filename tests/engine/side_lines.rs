//! Side lines, in many orders of events and restarts.

use fastrand::Rng;
use upslope::engine::Action;
use upslope::journal::{Event, Reason, SideStep, Source, Status};

use crate::sim::driver::{self, Change, Driver, Sites};
use crate::{Mishaps, audit, climb};

const CYCLES: u32 = 60;

/// The sites are a staircase, and the agent takes the next stair. Of every three, two lead down.
struct Stairs {
    luck: Rng,
    /// The chance of a change that crashes, fails a gate, or gains by itself.
    surprises: f64,
    /// Every so many attempts, one gains by itself.
    keeps_every: u32,
}

impl driver::World for Stairs {
    fn propose(&mut self, attempt: u32, sites: Sites, _: Option<&SideStep>) -> (Change, f64) {
        let [crashes, fails_guard, fails_review, gains] =
            [(); 4].map(|()| self.luck.f64() < self.surprises);
        let change = match gains || attempt.is_multiple_of(self.keeps_every) {
            true => Change { gain: 24.0, ..Change::default() },
            false => {
                Change { sets: sites + 1, crashes, fails_guard, fails_review, ..Change::default() }
            }
        };
        (change, 100.0 * self.luck.f64())
    }

    fn height(&self, sites: Sites) -> f64 {
        let stairs = sites.trailing_ones();
        f64::from(stairs / 3) * 56.0 - f64::from(stairs % 3) * 40.0
    }

    fn fixes(&mut self, _: u32) -> bool {
        self.luck.bool()
    }

    fn merges(&mut self) -> bool {
        self.luck.f64() >= self.surprises * 5.0
    }

    fn measure(&mut self, gain: f64) -> f64 {
        10_000.125 - gain
    }

    fn seconds(&mut self, _: &Action) -> f64 {
        100.0 * self.luck.f64()
    }
}

fn stairs(seed: u64, surprises: f64, keeps_every: u32, mishaps: Mishaps) -> Driver<Stairs> {
    climb(Stairs { luck: Rng::with_seed(seed), surprises, keeps_every }, CYCLES, mishaps, seed)
}

#[test]
fn a_line_is_one_chain_and_joins_only_by_proof_in_any_order() {
    let (mut joined, mut refused) = (0, 0);
    for seed in 0..40 {
        let driver = stairs(seed, 0.02, u32::MAX, Mishaps { restarts: 0.005, drops: 0.001 });
        audit(&driver, CYCLES);
        let (mut step_under_way, mut conflicted) = (None, None);
        for event in &driver.journal {
            match event {
                Event::Proposed(step) if step.side.is_some() => {
                    assert_eq!(*step_under_way.get_or_insert(step.attempt), step.attempt);
                }
                // A step that won, and conflicts with a newer keep, is made again as a plain change.
                Event::Proposed(again) if step_under_way == Some(again.attempt) => {
                    assert_eq!(
                        (&again.source, conflicted),
                        (&Source::Agent, step_under_way.take())
                    );
                }
                Event::Returned { attempt, reason: Reason::Conflict(Some(_)) }
                    if step_under_way == Some(*attempt) =>
                {
                    conflicted = Some(*attempt)
                }
                Event::Cycle(row) if let Some(step) = &row.side => {
                    assert_eq!(step_under_way.take(), Some(row.attempt));
                    let under = driver.state.steps_under(step);
                    assert!(under.iter().all(|earlier| earlier.status == Status::Discard));
                    assert_eq!(driver.version(&row.commit).changes.len(), under.len() + 1);
                    joined += u32::from(row.status == Status::Keep && under.len() >= 2);
                    refused += u32::from(row.status == Status::Rejected && under.len() >= 2);
                }
                _ => {}
            }
        }
        let gain = |commit| driver.version(commit).gain;
        assert!(driver.state.keeps().all(|keep| gain(&keep.commit) > gain(&keep.parent.commit)));
    }
    assert!(joined > 40 && refused > 2, "{joined} joined, {refused} refused");
}

#[test]
fn no_restart_breaks_a_line() {
    for seed in 0..12 {
        let driver = stairs(seed, 0.0, u32::MAX, Mishaps { restarts: 0.05, ..Mishaps::default() });
        let steps: Vec<_> = driver.state.attempts().filter(|row| row.side.is_some()).collect();
        assert!(steps.len() >= 3 && steps[0].number > 10, "seed {seed}");
        for line in steps.chunks_exact(3) {
            assert_eq!(line[2].status, Status::Keep, "seed {seed}");
            assert_eq!(driver.state.steps_under(line[2].side.as_ref().unwrap()), line[..2]);
        }
    }
}

#[test]
fn no_line_begins_while_keeps_still_come() {
    for seed in 0..12 {
        let driver = stairs(seed, 0.0, 5, Mishaps { restarts: 0.01, ..Mishaps::default() });
        assert!(driver.state.attempts().all(|row| row.side.is_none()), "seed {seed}");
        assert_eq!(driver.state.keeps().count(), 12);
    }
}
