//! Help, completions and the command reference.

mod completions;
mod reference;
