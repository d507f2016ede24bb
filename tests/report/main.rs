//! `upslope summary` and `upslope report`, through the real binary.

mod browser;
mod other_loops;
mod own_log;
mod page;
mod properties;
mod resaved;
mod summary;
mod support;
