//! Conversations with agents: who is ready, the call, its questions and its record.

pub mod calls;
pub mod questions;
pub mod review;
pub mod roster;
pub mod transcripts;
