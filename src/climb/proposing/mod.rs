//! Getting a change: the prompt and its memory, the tools, the tuner, the fix of a crash.

pub mod crash_fix;
pub mod memory;
pub mod planner;
pub mod prompt;
pub mod propose;
pub mod tools;
pub mod tuning;
