//! Follows an agent program that prints a line of JSON for each event.

use std::time::Duration;

use serde_json::Value;
use tokio::sync::watch;

use super::session::CallSession;
use crate::error::Result;
use crate::process::{End, Job, Stream, Tail};

/// Longer lines carry a tool's output, which no reader needs.
const LONGEST_LINE: usize = 16 << 20;
/// How long a program may stay after its last event.
pub(super) const FAREWELL: Duration = Duration::from_secs(5);

pub(super) trait EventReader: Send {
    /// Takes an event, and returns what the agent is now doing if the event tells.
    fn event(&mut self, event: &Value) -> Option<String>;

    /// Takes a line of standard error.
    fn complaint(&mut self, _line: &str) {}

    /// How long a silence from now on is worth waiting out; `None` for the whole time box.
    fn patience(&self) -> Option<Duration>;
}

/// How the program ended. `End::Cancelled` may also mean that the reader's patience ran out.
pub(super) struct Ended {
    pub end: End,
    pub stderr: String,
}

pub(super) async fn follow(
    session: &CallSession<'_>,
    job: Job,
    reader: &mut impl EventReader,
) -> Result<Ended> {
    let (patience, watched) = watch::channel(None);
    let mut take = |stream, line: &[u8]| {
        match stream {
            Stream::Err => reader.complaint(&String::from_utf8_lossy(line)),
            Stream::Out => match serde_json::from_slice(line) {
                Ok(event) => reader.event(&event).iter().for_each(|now| session.call.tell(now)),
                Err(error) => tracing::debug!(%error, "the agent printed a line that is no event"),
            },
        }
        patience.send_replace(reader.patience());
    };
    let (mut out, mut err, mut stderr) = (Lines::default(), Lines::default(), Tail::new(64 << 10));
    let mut sink = |stream, bytes: &[u8]| {
        if stream == Stream::Err {
            stderr.push(bytes);
        }
        let lines = if stream == Stream::Err { &mut err } else { &mut out };
        lines.push(bytes, |line| take(stream, line));
    };
    let end = session.run(job, silence(watched), &mut sink).await?;
    out.push(b"\n", |line| take(Stream::Out, line));
    err.push(b"\n", |line| take(Stream::Err, line));
    Ok(Ended { end, stderr: stderr.text() })
}

async fn silence(mut patience: watch::Receiver<Option<Duration>>) {
    loop {
        let left = *patience.borrow_and_update();
        tokio::select! {
            () = tokio::time::sleep(left.unwrap_or_default()), if left.is_some() => return,
            _ = patience.changed() => {}
        }
    }
}

#[derive(Default)]
pub(super) struct Lines(Vec<u8>);

impl Lines {
    pub(super) fn push(&mut self, bytes: &[u8], mut each: impl FnMut(&[u8])) {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.0.extend(&piece[..piece.len().min(LONGEST_LINE - self.0.len())]);
            if piece.ends_with(b"\n") {
                if !self.0.trim_ascii().is_empty() {
                    each(&self.0);
                }
                self.0.clear();
            }
        }
    }
}

/// The text at a key; empty if there is none.
pub(super) fn word<'a>(event: &'a Value, key: &str) -> &'a str {
    event[key].as_str().unwrap_or_default()
}

pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The sum of those of `keys` that are there.
pub(super) fn total(counts: &Value, keys: &[&str]) -> Option<u64> {
    keys.iter().filter_map(|&key| counts[key].as_u64()).reduce(u64::saturating_add)
}

/// A tool call in a few words: `Read kernel.c`.
pub(super) fn doing(tool: &str, arguments: &Value) -> String {
    let tool = tool.trim_start_matches("mcp__upslope__").trim_start_matches("mcp_upslope_");
    let text = |key: &str| arguments[key].as_str();
    let file = text("file_path").or(text("path")).and_then(|path| path.rsplit('/').next());
    let subject = text("command").or(text("pattern")).or(file).unwrap_or_default();
    format!("{tool} {subject}").trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(7),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn lines_survive_any_cutting(text in "[aé\n]{0,60}", size in 1..9usize) {
            let (mut lines, mut seen) = (Lines::default(), Vec::new());
            for chunk in text.as_bytes().chunks(size).chain([&b"\n"[..]]) {
                lines.push(chunk, |line| seen.push(line.trim_ascii().to_vec()));
            }
            prop_assert_eq!(seen, text.split_whitespace().map(str::as_bytes).collect::<Vec<_>>());
        }
    }
}
