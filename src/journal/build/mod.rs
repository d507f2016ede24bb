//! A build's part of the journal.

mod progress;
mod step;

pub use progress::{Progress, Tally, as_list};
pub use step::*;
