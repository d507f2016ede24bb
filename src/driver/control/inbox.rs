//! Directions from other terminals. Each is a file, so one that is sent while the climb is
//! stopped waits for it, and only the climb itself ever writes the journal.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::files;
use crate::journal::Home;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    Steer(String),
    Answer(String),
    Drop { cycle: u32, why: String },
    Pause,
    Resume,
    Stop,
    Kill,
}

/// Returns the message's file, which the climb removes once it has acted on it.
pub fn send(home: &Home, message: &Message) -> Result<PathBuf> {
    let name = format!("{:020}-{}.json", Timestamp::now().as_nanosecond(), std::process::id());
    let file = home.inbox().join(name);
    files::write_json(&file, message).map(|()| file)
}

/// Oldest first.
pub fn waiting(home: &Home) -> Result<Vec<(PathBuf, Message)>> {
    let mut messages = Vec::new();
    for file in files::paths_in(&home.inbox())? {
        if files::has_extension(&file, &["json"]) {
            messages.extend(files::read_json(&file)?.map(|message| (file, message)));
        }
    }
    Ok(messages)
}

/// A keep that the user has dropped, and the climb has not got to yet.
pub fn waiting_drop(home: &Home) -> Result<Option<u32>> {
    let messages = if home.inbox().exists() { waiting(home)? } else { Vec::new() };
    Ok(messages.into_iter().find_map(|(_, message)| match message {
        Message::Drop { cycle, .. } => Some(cycle),
        _ => None,
    }))
}

/// A `stop` or a `pause` was meant for the process that ran then.
pub(crate) fn drop_stale(home: &Home) -> Result<()> {
    for (file, message) in waiting(home)? {
        if !matches!(message, Message::Steer(_) | Message::Answer(_) | Message::Drop { .. }) {
            files::remove(&file)?;
        }
    }
    Ok(())
}
