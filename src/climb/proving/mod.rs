//! Deciding whether a change is real: its runs, its gates, its review, and fresh comparisons.

pub mod fresh;
pub mod gates;
pub mod review;
pub mod runs;
pub mod shift;
pub mod trial;
