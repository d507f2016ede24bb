//! upslope asks an agent for one change at a time, measures it, and commits it only if it is
//! really better. `docs/architecture.md` explains how the modules fit together.

#![warn(unreachable_pub)]

pub mod agent;
pub mod cli;
pub mod detect;
pub mod driver;
pub mod engine;
pub mod error;
pub mod files;
pub mod gate;
pub mod import;
pub mod journal;
pub mod judge;
pub mod lane;
pub mod metric;
pub mod plan;
pub mod process;
pub mod repo;
pub mod report;
pub mod runner;
pub mod scope;
pub mod secrets;
pub mod slot;
pub mod text;
pub mod tuner;
pub mod workspace;
