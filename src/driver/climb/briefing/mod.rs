//! What an agent is given: the prompt and its memory, the planner's ideas, and the tools.

pub mod memory;
pub mod planner;
pub mod prompt;
pub mod tools;
