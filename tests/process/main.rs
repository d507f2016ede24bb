//! Real processes under the real keeper.

mod fence;
mod jobs;
mod owner;
#[path = "../support/sandboxes.rs"]
mod sandboxes;
mod support;
mod trees;
