//! `upslope summary` and `upslope report`, through the real binary.

mod browser;
mod climbs;
mod inference;
mod large;
mod other_loops;
mod own_log;
mod page;
mod peak;
#[path = "../support/mod.rs"]
mod project;
mod properties;
mod resaved;
mod summary;
mod support;
