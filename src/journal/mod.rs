//! Append-only, versioned JSON lines. State is a fold over them; the TSV is a view of it.

mod attempt;
pub mod build;
mod dropping;
mod event;
mod file;
mod format_1;
mod home;
mod output;
mod pushed;
mod reason;
mod seeds;
mod settings;
mod side_line;
mod state;
mod tsv;
mod verdict;

pub use attempt::*;
pub use event::*;
pub use file::{Journal, records};
pub use home::{Home, RunLock, place_of};
pub use output::*;
pub use pushed::{Earlier, Pushed, TakenUp};
pub use reason::{CommandFailure, Reason, gain_in_words};
pub use seeds::{OwnSeed, SeedHandling, Seeds, WhyFixed};
pub use settings::{Aim, Budget, Settings};
pub use side_line::SideStep;
pub use state::{Row, Spend, State};
pub use tsv::{Tsv, cell, make_way};
pub use verdict::*;
