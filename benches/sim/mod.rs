//! Simulated evals and proposals, shared by the benchmarks and the tests.
//!
//! Lower is better throughout. Effects are in sd of the noise: that of successive differences,
//! over √2.

// Each benchmark uses a different part.
#![allow(dead_code, unused_imports)]

pub mod driver;
mod mix;
mod noise;
pub mod seeded;

pub use mix::propose;
pub use noise::{Machine, NoiseKind, normal};
