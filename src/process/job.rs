//! What to run, and how it ended.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use rustix::process::Signal;
use serde::{Deserialize, Serialize};

use super::{Confinement, which};
use crate::text::lazy_regex;

/// Set when upslope is started from a git hook or alias; they would aim a job's git at the
/// user's repository instead of the copy.
const GIT_LOCATIONS: [&str; 10] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
    "GIT_SHALLOW_FILE",
];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Job {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub cwd: PathBuf,
    /// Variables to set or remove, over the inherited ones. Never stored: they may hold secrets.
    #[serde(skip)]
    pub env: Vec<(OsString, Option<OsString>)>,
    pub stdin: Vec<u8>,
    pub time_box: Duration,
    pub confinement: Option<Confinement>,
    /// Deliver both streams as [`Stream::Out`], in the order written.
    pub merge_streams: bool,
    pub polite: Polite,
}

/// The signal that asks a tree to end, a moment before it is killed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Polite {
    Term,
    Int,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finished {
    pub end: End,
    /// From the job's start to its end, less any time spent suspended.
    pub elapsed: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum End {
    Exited(i32),
    Signalled(i32),
    TimedOut,
    Cancelled,
}

impl Job {
    pub fn program(
        program: impl Into<OsString>,
        args: impl IntoIterator<Item = impl Into<OsString>>,
        cwd: impl Into<PathBuf>,
        time_box: Duration,
    ) -> Job {
        Job {
            program: program.into(),
            args: args.into_iter().map(Into::into).collect(),
            cwd: cwd.into(),
            env: Vec::new(),
            stdin: Vec::new(),
            time_box,
            confinement: None,
            merge_streams: false,
            polite: Polite::Term,
        }
    }

    /// A command as people type it: in bash where that is installed, and with `pipefail`, so that
    /// `train | tee log` fails when `train` does.
    pub fn shell(command: &str, cwd: impl Into<PathBuf>, time_box: Duration) -> Job {
        static BASH: LazyLock<bool> = LazyLock::new(|| which("bash").is_some());
        let mut options = Vec::new();
        if *BASH && !pipe_hides_status(command) {
            options.extend(["-o", "pipefail"]);
        }
        // Lines are a list of steps, as in a Makefile or a CI job.
        options.extend(command.trim().contains('\n').then_some("-e"));
        options.extend(["-c", command]);
        Job::program(if *BASH { "bash" } else { "sh" }, options, cwd, time_box)
    }

    #[must_use]
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Job {
        self.env.push((name.into(), Some(value.into())));
        self
    }

    #[must_use]
    pub fn env_remove(mut self, name: impl Into<OsString>) -> Job {
        self.env.push((name.into(), None));
        self
    }

    /// Every change to the inherited environment, in order; the job's own come last.
    pub(super) fn environment(&self) -> impl Iterator<Item = (OsString, Option<OsString>)> {
        let removed = GIT_LOCATIONS.iter().map(|name| (name.into(), None));
        removed.chain(self.env.iter().cloned())
    }
}

/// Whether a writer's status says nothing. Before a reader that stops early it fails through no
/// fault of its own (Python turns SIGPIPE into status 1); before `wc` it is a `grep` or a linter.
fn pipe_hides_status(command: &str) -> bool {
    lazy_regex!(
        EARLY = {
            let readers = [
                r"g?head\b",
                r"read\b",
                r"wc\b",
                r"(?:[ef]?grep|rg)\s(?:[^|;&]*\s)?(?:-[a-zA-Z]*[mql]|--(?:max-count|quiet|silent))",
                r#"g?sed\s[^|]*[\d/;{\s'"][qQ]\b"#,
                r"[gmn]?awk\s.*\bexit\b",
            ];
            let pattern = format!(r"(?:^|[^|])\|&?[\s({{]*(?:\S*/)?(?:{})", readers.join("|"));
            pattern
        }
    );
    command.contains('|') && EARLY.is_match(command)
}

impl End {
    pub fn success(&self) -> bool {
        *self == End::Exited(0)
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            // Shells report a child's fatal signal as 128 plus its number.
            End::Exited(status) => match signal_name(status - 128) {
                Some(name) => write!(f, "exit status {status} ({name})"),
                None => write!(f, "exit status {status}"),
            },
            End::Signalled(signal) => match signal_name(signal) {
                Some(name) => write!(f, "killed by {name}"),
                None => write!(f, "killed by signal {signal}"),
            },
            End::TimedOut => f.write_str("timed out"),
            End::Cancelled => f.write_str("cancelled"),
        }
    }
}

pub(super) fn signal_name(number: i32) -> Option<&'static str> {
    let names = [
        (Signal::HUP, "SIGHUP"),
        (Signal::INT, "SIGINT"),
        (Signal::QUIT, "SIGQUIT"),
        (Signal::ILL, "SIGILL"),
        (Signal::TRAP, "SIGTRAP"),
        (Signal::ABORT, "SIGABRT"),
        (Signal::BUS, "SIGBUS"),
        (Signal::FPE, "SIGFPE"),
        (Signal::KILL, "SIGKILL"),
        (Signal::SEGV, "SIGSEGV"),
        (Signal::PIPE, "SIGPIPE"),
        (Signal::ALARM, "SIGALRM"),
        (Signal::TERM, "SIGTERM"),
        (Signal::XCPU, "SIGXCPU"),
        (Signal::XFSZ, "SIGXFSZ"),
    ];
    names.into_iter().find(|(signal, _)| signal.as_raw() == number).map(|(_, name)| name)
}
