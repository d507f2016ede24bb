//! Whole climbs, through the real binary, real git and scripted agents.

#[path = "../support/mod.rs"]
mod support;

mod case_limit;
mod cheats;
mod containment;
mod cycles;
mod demo;
mod doctor;
mod dropping;
mod figures;
mod fixed_parts;
mod gates;
mod noise;
mod reading;
mod review;
mod seeds;
mod setbacks;
mod side_lines;
