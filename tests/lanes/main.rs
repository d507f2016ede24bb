//! `upslope build`, through the real binary, real git and scripted agents.

#[path = "../support/mod.rs"]
mod support;

mod consent;
mod crew;
mod gates;
mod lanes;
mod resume;
mod setting_up;
