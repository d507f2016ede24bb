//! The judge on simulated evals. Every test is seeded.

mod compare;
mod exact;
mod holdout;
mod noisy;
mod properties;
mod rig;
mod rough;
#[path = "../../benches/sim/mod.rs"]
mod sim;
