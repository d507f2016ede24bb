//! Deciding whether a change is real: its runs, its gates, its review, and fresh comparisons.

pub mod fresh;
pub mod gates;
mod limits;
pub mod review;
pub mod runs;
pub mod shift;
pub mod trial;
