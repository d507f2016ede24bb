//! Help, completions and the command reference.

mod completions;
mod guides;
mod reference;
