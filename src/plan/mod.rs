//! Markdown, TOML and flags into one checked `Plan`.

mod settings;

pub use settings::*;
