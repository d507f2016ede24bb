//! What an agent is given: the prompt and its memory, the planner's ideas, and the tools.

mod memory;
pub(crate) mod planner;
pub(crate) mod prompt;
pub(crate) mod tools;
