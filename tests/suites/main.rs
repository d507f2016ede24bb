//! Benchmark tools' output into cases. `outputs` holds what the real tools printed for `projects`.

#[path = "../support/mod.rs"]
mod support;

mod choosing;
mod climbs;
mod from_init;
mod printed;
mod properties;
mod real_tools;
mod tools;
