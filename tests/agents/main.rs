//! The back ends, driven through `Backend::call` against a scripted model on loopback.

mod api;
mod checks;
mod cmd;
mod model;
mod programs;
mod support;
