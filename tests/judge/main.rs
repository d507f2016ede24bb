//! The judge on simulated evals. Every test is seeded.

mod cases;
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
mod seeds;
#[path = "../../benches/sim/mod.rs"]
mod sim;
#[allow(dead_code, reason = "only the benchmark prints the table")]
#[path = "../../benches/judge/suites.rs"]
mod suites;
