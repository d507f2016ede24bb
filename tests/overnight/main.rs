//! What a climb needs to last the night, to search well and to take direction.

#[path = "../support/mod.rs"]
mod support;

mod agents;
mod budgets;
mod control;
mod halts;
mod limits;
mod night;
mod nightly;
mod notify;
mod profiles;
mod prompts;
mod push;
mod questions;
mod records;
mod running;
mod scripts;
mod search;
mod tools;
