//! The built-in agent: searches the knobs marked in comments.
