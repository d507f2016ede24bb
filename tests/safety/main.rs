//! The user's work is safe: each promise of docs/copies.md, through the real binary and real git.

#[path = "../support/mod.rs"]
mod support;

mod apply;
mod checkout;
mod disk;
mod evals;
mod in_place;
mod journal;
mod kills;
mod probe;
mod processes;
mod released;
mod repositories;
mod restarts;
mod sandbox;
mod secrets;
mod shell;
mod text;
mod toolchains;
mod unread;
