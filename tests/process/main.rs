//! Real processes under the real keeper.

mod jobs;
mod owner;
mod sandbox;
#[path = "../support/sandboxes.rs"]
mod sandboxes;
mod support;
mod trees;
