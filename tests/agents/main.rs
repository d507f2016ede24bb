//! The back ends, driven through `Backend::call` against a scripted model on loopback.

mod acp;
mod api;
mod checks;
mod climbs;
mod cmd;
mod lane;
mod model;
mod programs;
mod servers;
mod support;
