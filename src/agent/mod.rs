//! A file per back end behind one trait, and the tools offered to agents.

pub mod tune;
