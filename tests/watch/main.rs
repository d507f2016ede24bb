//! `upslope watch`, on real climbs.

mod drawing;
mod keys;
#[path = "../support/mod.rs"]
mod support;
mod terminal;
mod viewer;
