//! Codex's own log of a thread. It has what the output lacks: the model, the tokens of a call that
//! was cut short, and the exact end of a usage limit.

use std::fs::File;
use std::io::{self, BufRead, BufReader};

use jiff::Timestamp;
use serde_json::Value;
use walkdir::WalkDir;

use super::config;
use crate::agent::events::total;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Rollout {
    pub model: Option<String>,
    pub tokens: Option<u64>,
    pub reset: Option<Timestamp>,
}

/// Whatever cannot be read stays unknown.
pub(crate) fn read(thread: &str) -> Rollout {
    if thread.is_empty() {
        return Rollout::default();
    }
    let ending = format!("{thread}.jsonl");
    let newest_first = WalkDir::new(config::home().join("sessions"))
        .sort_by(|a, b| b.file_name().cmp(a.file_name()));
    let mut logs = newest_first.into_iter().flatten();
    logs.find(|log| log.file_name().to_string_lossy().ends_with(&ending))
        .ok_or_else(|| io::ErrorKind::NotFound.into())
        .and_then(|log| parse(BufReader::new(File::open(log.path())?)))
        .unwrap_or_else(|error| {
            tracing::debug!(%error, thread, "cannot read Codex's log");
            Rollout::default()
        })
}

fn parse(log: impl BufRead) -> io::Result<Rollout> {
    let mut rollout = Rollout::default();
    for line in log.split(b'\n') {
        // A kill can tear the last line.
        let Ok(entry) = serde_json::from_slice::<Value>(&line?) else { continue };
        let payload = &entry["payload"];
        if entry["type"] == "turn_context" {
            rollout.model = payload["model"].as_str().map(Into::into);
        } else if payload["type"] == "token_count" {
            let usage = &payload["info"]["total_token_usage"];
            rollout.tokens = total(usage, &["input_tokens", "output_tokens"]).or(rollout.tokens);
            if payload["rate_limits"].is_null() {
                continue;
            }
            rollout.reset = ["primary", "secondary"]
                .iter()
                .map(|window| &payload["rate_limits"][window])
                .filter(|window| window["used_percent"].as_f64() >= Some(100.0))
                .filter_map(|window| Timestamp::from_second(window["resets_at"].as_i64()?).ok())
                .max();
        }
    }
    Ok(rollout)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_window_that_is_used_up_gives_the_reset() {
        let context = json!({"type": "turn_context", "payload": {"model": "m"}});
        let count = json!({"payload": {
            "type": "token_count",
            "info": {"total_token_usage": {"input_tokens": 90, "output_tokens": 9}},
            "rate_limits": {
                "primary": {"used_percent": 100.0, "resets_at": 500},
                "secondary": {"used_percent": 40.0, "resets_at": 9000},
            },
        }});
        let rollout = parse(format!("{context}\n{count}\n{{\"torn").as_bytes()).unwrap();
        let reset = Timestamp::from_second(500).ok();
        assert_eq!(rollout, Rollout { model: Some("m".into()), tokens: Some(99), reset });
    }
}
