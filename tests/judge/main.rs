//! The judge on simulated evals. Every test is seeded.

mod closing;
mod compare;
#[path = "../../benches/judge/hazards.rs"]
mod draws;
mod exact;
mod hazards;
mod holdout;
mod noisy;
mod properties;
mod rig;
mod rough;
#[path = "../../benches/sim/mod.rs"]
mod sim;
