//! Conversations with agents: who is ready, the call, its questions and its record.

pub(super) mod calls;
mod questions;
pub(super) mod review;
pub(super) mod roster;
mod transcripts;
