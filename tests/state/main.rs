//! What a run may see: the commit, the user's inputs, and what `setup` and build tools made.

#[path = "../safety/shell.rs"]
#[allow(dead_code, reason = "each test binary uses its own part")]
mod shell;
#[path = "../support/mod.rs"]
mod support;

mod artifacts;
mod clones;
mod compiling;
mod leftovers;
