//! Whole climbs, through the real binary, real git and scripted agents.

#[path = "../support/mod.rs"]
mod support;

mod cycles;
