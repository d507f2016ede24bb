//! The one error type: a kind that decides the exit status, a cause, and a fix.

use std::fmt::Display;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Failed,
    /// A bad plan or command line.
    Usage,
    /// A person must act; then the same command goes on.
    Halted,
    Interrupted,
}

impl Kind {
    pub fn exit_status(self) -> u8 {
        match self {
            Kind::Failed => 1,
            Kind::Usage => 2,
            Kind::Halted => 3,
            Kind::Interrupted => 130,
        }
    }
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("{cause}")]
pub struct Error {
    pub kind: Kind,
    pub cause: String,
    pub fix: Option<String>,
}

impl Error {
    pub fn new(kind: Kind, cause: impl Into<String>) -> Self {
        Error { kind, cause: cause.into(), fix: None }
    }

    pub fn failed(cause: impl Into<String>) -> Self {
        Error::new(Kind::Failed, cause)
    }

    pub fn usage(cause: impl Into<String>) -> Self {
        Error::new(Kind::Usage, cause)
    }

    pub fn halted(cause: impl Into<String>) -> Self {
        Error::new(Kind::Halted, cause)
    }

    pub fn interrupted() -> Self {
        Error::new(Kind::Interrupted, "interrupted")
    }

    #[must_use]
    pub fn fix(mut self, fix: impl Into<String>) -> Self {
        self.fix = Some(fix.into());
        self
    }
}

/// Names what was being done when a library call failed.
pub trait Doing<T> {
    /// `action` completes "cannot …", as in `"read plan.md"`.
    fn doing(self, action: impl Display) -> Result<T>;
}

impl<T, E: std::error::Error> Doing<T> for std::result::Result<T, E> {
    fn doing(self, action: impl Display) -> Result<T> {
        self.map_err(|source| {
            let cause = format!("cannot {action}: {source}");
            // git, git2 and walkdir give the system's error only as text.
            let full = ["No space left on device", "Out of diskspace", "quota exceeded"];
            if full.iter().any(|words| cause.contains(words)) {
                Error::halted(cause).fix("free some disk space, then run the same command again")
            } else {
                Error::failed(cause)
            }
        })
    }
}
