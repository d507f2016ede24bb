//! `upslope build`, through the real binary, real git and scripted agents.

#[path = "../support/mod.rs"]
mod support;

mod advice;
mod consent;
mod crew;
mod editing;
mod gates;
mod lanes;
mod lists;
mod resume;
mod setting_up;
