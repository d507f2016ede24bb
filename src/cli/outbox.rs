//! While work runs, a thread of its own prints. A terminal or pipe that nobody reads then holds up
//! only that thread, and what is to be printed waits in order.

use std::collections::VecDeque;
use std::io;
use std::os::fd::AsFd;
use std::sync::{Condvar, Mutex, MutexGuard};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

use crate::error::Result;

/// How long a reader is waited for once the user has ended the work.
const LAST_CHANCE: Duration = Duration::from_secs(2);

type Printing = Box<dyn FnOnce() -> Result<()> + Send>;

struct Outbox {
    waiting: VecDeque<Printing>,
    /// Only the latest progress is worth drawing.
    progress: Option<Printing>,
    is_open: bool,
    is_printing: bool,
    is_hurried: bool,
    outcome: Result<()>,
}

static OUTBOX: Mutex<Outbox> = Mutex::new(Outbox {
    waiting: VecDeque::new(),
    progress: None,
    is_open: false,
    is_printing: false,
    is_hurried: false,
    outcome: Ok(()),
});
static CHANGED: Condvar = Condvar::new();
const UNPOISONED: &str = "nothing panics while the outbox is held";

fn outbox() -> MutexGuard<'static, Outbox> {
    OUTBOX.lock().expect(UNPOISONED)
}

/// From now on nothing waits for the reader, until `empty`.
pub(super) fn open() {
    if !std::mem::replace(&mut outbox().is_open, true) {
        std::thread::spawn(print_for_ever);
    }
}

/// Prints at once if the outbox is not open. Otherwise `empty` reports a failure.
pub(super) fn send(printing: impl FnOnce() -> Result<()> + Send + 'static) -> Result<()> {
    let mut outbox = outbox();
    if !outbox.is_open {
        drop(outbox);
        return printing();
    }
    outbox.waiting.push_back(Box::new(printing));
    CHANGED.notify_all();
    Ok(())
}

pub(super) fn send_progress(drawing: impl FnOnce() -> Result<()> + Send + 'static) {
    outbox().progress = Some(Box::new(drawing));
    CHANGED.notify_all();
}

/// The user wants the process gone, read or not.
pub(super) fn hurry() {
    outbox().is_hurried = true;
    CHANGED.notify_all();
}

/// Waits until all is printed. Call it last, when nothing is locked or left to clean up.
pub(super) fn empty() -> Result<()> {
    let is_busy = |outbox: &mut Outbox| outbox.is_printing || !outbox.waiting.is_empty();
    let patient = CHANGED.wait_while(outbox(), |outbox| is_busy(outbox) && !outbox.is_hurried);
    let waited = CHANGED.wait_timeout_while(patient.expect(UNPOISONED), LAST_CHANCE, is_busy);
    std::mem::replace(&mut waited.expect(UNPOISONED).0.outcome, Ok(()))
}

fn print_for_ever() {
    let mut held = outbox();
    loop {
        let Some(printing) = held.waiting.pop_front().or_else(|| held.progress.take()) else {
            held.is_printing = false;
            CHANGED.notify_all();
            held = CHANGED.wait(held).expect(UNPOISONED);
            continue;
        };
        held.is_printing = true;
        drop(held);
        let printed = printing();
        held = outbox();
        held.outcome = held.outcome.clone().and(printed);
    }
}

/// Also waits for a stream that another program has made non-blocking, as Node does.
pub(super) fn write_all(stream: impl AsFd, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        let written = match rustix::io::write(&stream, bytes) {
            Err(Errno::AGAIN) => poll(&mut [PollFd::new(&stream, PollFlags::OUT)], None).map(|_| 0),
            written => written,
        };
        match written {
            Err(Errno::INTR) => {}
            written => bytes = &bytes[written?..],
        }
    }
    Ok(())
}
