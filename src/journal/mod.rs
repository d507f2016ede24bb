//! Append-only, versioned JSON lines. State is a fold over them; the TSV is a view of it.

pub mod build;
mod event;
mod file;
mod home;
mod state;
mod tsv;

pub use event::*;
pub use file::{Journal, records};
pub use home::{Home, RunLock, place_of};
pub use state::{Row, Spend, State};
pub use tsv::{Tsv, cell, make_way};
