//! What an agent is given: the prompt and its memory, the planner's ideas, and the tools.

mod allowance;
mod comments;
mod condense;
mod evidence;
mod memory;
pub(crate) mod notes;
pub(crate) mod planner;
pub(crate) mod profile;
pub(crate) mod prompt;
pub(crate) mod scratch;
pub(crate) mod side_line;
pub(crate) mod tools;
