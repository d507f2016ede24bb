//! What upslope and a keeper tell each other over the socket that is the keeper's standard input.
//!
//! upslope sends an [`KeeperOrder`] as a line of JSON, then the job's input. One more byte cancels the
//! job, and the end of the stream means that upslope is gone. The keeper sends [`Report`] lines.

use std::ffi::OsString;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::sandbox::Launch;
use super::{Finished, Polite};

/// The first argument that makes this program a keeper.
pub(super) const KEEPER_ARGUMENT: &str = "__keep";

#[derive(Serialize, Deserialize)]
pub(super) struct KeeperOrder {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub cwd: OsString,
    pub(super) confinement: Option<Launch>,
    pub input_length: usize,
    pub time_box: Duration,
    pub polite: Polite,
    /// A file to hold a shared lock on until the tree is gone.
    pub presence: Option<OsString>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Report {
    Started {
        group: i32,
    },
    Finished(Finished),
    /// Bubblewrap gave up before the job began, and said why on standard error.
    SandboxFailed,
    /// These processes outlived SIGKILL, or belong to another user.
    Survivors(Vec<i32>),
    Failed(String),
}

pub(super) fn line(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("messages are plain data");
    line.push(b'\n');
    line
}
