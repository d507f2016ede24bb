//! What a build reads: a lane's file with its prompts, the user's list of tasks, and requirements.

mod definition;
mod list;
mod prompt;
mod roles;
mod tasks;
pub mod trace;

pub use definition::{BUILT_IN, Gate, Lane, Phase, built_in as built_in_lane, shown};
pub use list::{TaskItem, items, ticked, unfenced, without_open_items};
pub use prompt::{REVIEW_PROMPT, built_in as built_in_prompt, fill};
pub use tasks::{MOST_TASKS, TaskList};
