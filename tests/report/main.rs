//! `upslope summary` and `upslope report`, through the real binary.

mod browser;
mod climbs;
mod inference;
mod other_loops;
mod own_log;
mod page;
#[path = "../support/mod.rs"]
mod project;
mod properties;
mod resaved;
mod summary;
mod support;
