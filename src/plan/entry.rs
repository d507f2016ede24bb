//! A key and its text before checking, with the place it came from.

use super::keys::{Key, Section};
use crate::error::Error;
use crate::text;

#[derive(Debug, Clone)]
pub(super) struct Assignment {
    pub key: Key,
    pub value: String,
    pub origin: Origin,
}

#[derive(Debug, Clone)]
pub(super) enum Origin {
    /// `number` counts from 1.
    Line {
        file: String,
        number: usize,
        text: String,
    },
    Flag(Key),
}

/// What one plan file says.
#[derive(Debug, Default)]
pub(super) struct Sheet {
    pub name: Option<String>,
    pub is_toml: bool,
    pub entries: Vec<Assignment>,
    /// Where each block begins.
    pub headings: Vec<(Section, Origin)>,
    pub prose: String,
}

impl Origin {
    pub(super) fn line(file: &str, index: usize, text: &str) -> Self {
        Origin::Line {
            file: file.to_owned(),
            number: index + 1,
            text: text::head(text.trim(), 200),
        }
    }

    /// Puts the place, and the line itself, into an error.
    pub(super) fn blame(&self, mut error: Error) -> Error {
        error.cause = match self {
            Origin::Line { file, number, text } => {
                format!("{file}:{number}: {}\n  {number} | {text}", error.cause)
            }
            Origin::Flag(key) => format!("{}: {}", key.flag(), error.cause),
        };
        error
    }
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Origin::Line { number, .. } => write!(f, "line {number}"),
            Origin::Flag(key) => f.write_str(&key.flag()),
        }
    }
}

pub(super) fn unknown_key(label: &str, meant: Option<Key>, otherwise: &str) -> Error {
    Error::usage(format!("`{}` is not a key", text::one_line(label, 60))).fix(match meant {
        Some(key) => format!("did you mean `{}`?", key.name()),
        None => {
            let names: Vec<&str> = Key::ALL.iter().map(|key| key.name()).collect();
            format!("{otherwise}; the keys are {}", names.join(", "))
        }
    })
}
