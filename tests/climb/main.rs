//! Whole climbs, through the real binary, real git and scripted agents.

#[path = "../support/mod.rs"]
mod support;

mod cheats;
mod containment;
mod cycles;
mod demo;
mod doctor;
mod dropping;
mod fixed_parts;
mod gates;
mod noise;
mod reading;
mod review;
mod seeds;
mod setbacks;
mod side_lines;
