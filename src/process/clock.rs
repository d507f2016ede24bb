//! Time that leaves out suspension.
//!
//! `Instant` already stands still during system sleep, on Linux and macOS. A stopped process or a
//! paused virtual machine shows instead as a long gap between two readings.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// How often a stopwatch must be read.
pub(super) const TICK: Duration = Duration::from_millis(200);
/// A gap this long is suspension; a shorter one may be a busy machine.
const SUSPENDED: Duration = Duration::from_millis(800);

#[derive(Debug)]
pub(super) struct Stopwatch {
    last: Instant,
    total: Duration,
}

impl Stopwatch {
    pub(super) fn start() -> Stopwatch {
        Stopwatch { last: Instant::now(), total: Duration::ZERO }
    }

    pub(super) fn read(&mut self) -> Duration {
        self.read_at(Instant::now())
    }

    fn read_at(&mut self, now: Instant) -> Duration {
        let gap = now - std::mem::replace(&mut self.last, now);
        self.total += if gap < SUSPENDED { gap } else { TICK / 2 };
        self.total
    }
}

/// Counts the time for which this process has been able to run. Clones share the count.
#[derive(Debug, Clone)]
pub struct AwakeClock(Arc<Mutex<Stopwatch>>);

impl AwakeClock {
    pub fn start() -> AwakeClock {
        let clock = AwakeClock(Arc::new(Mutex::new(Stopwatch::start())));
        let watched = Arc::downgrade(&clock.0);
        // A thread, so that a busy runtime does not pass for a suspended one.
        std::thread::spawn(move || {
            while watched.upgrade().map(|watch| AwakeClock(watch).elapsed()).is_some() {
                std::thread::sleep(TICK);
            }
        });
        clock
    }

    pub fn elapsed(&self) -> Duration {
        self.0.lock().expect("reading the clock does not panic").read()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_gap_is_left_out_and_a_late_tick_is_not() {
        let mut watch = Stopwatch::start();
        let start = watch.last;
        let mut at = |millis| watch.read_at(start + Duration::from_millis(millis)).as_millis();
        assert_eq!([at(200), at(900), at(60_900), at(61_100)], [200, 900, 1000, 1200]);
    }
}
