//! Real processes under the real keeper.

mod fence;
mod jobs;
mod owner;
mod support;
mod trees;
