//! Reads Gemini CLI's `stream-json` output.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::Value;

use super::PROGRAM;
use crate::agent::events::{Ended, EventReader, FAREWELL, doing, total, word};
use crate::agent::refusal::Refusal;
use crate::agent::session::last_words;
use crate::agent::{Access, Failure, Reply};
use crate::journal::Usage;
use crate::process::End;

const NOT_LOGGED_IN: End = End::Exited(41);
const REFUSALS: [&str; 3] = ["policy_violation", "tool_not_registered", "permission_denied"];

#[derive(Default)]
pub(super) struct GeminiStream {
    model: Option<String>,
    /// What the model has said since its last tool call.
    text: String,
    /// Calls of tools that can change files.
    edits_begun: HashSet<String>,
    edited: bool,
    edit_refused: Option<String>,
    /// The reason for a blocked reply comes apart from the result.
    error: String,
    result: Option<Value>,
}

impl EventReader for GeminiStream {
    fn event(&mut self, event: &Value) -> Option<String> {
        match word(event, "type") {
            "init" => {
                self.model = event["model"].as_str().map(Into::into);
                return Some("thinking".into());
            }
            "message" if event["role"] == "assistant" => self.text += word(event, "content"),
            "tool_use" => {
                self.text.clear();
                let tool = word(event, "tool_name");
                if matches!(tool, "write_file" | "replace" | "run_shell_command") {
                    self.edits_begun.insert(word(event, "tool_id").to_owned());
                }
                return Some(doing(tool, &event["parameters"]));
            }
            "tool_result" if self.edits_begun.contains(word(event, "tool_id")) => {
                self.edited |= event["status"] == "success";
                let (kind, why) = (word(&event["error"], "type"), word(&event["error"], "message"));
                if REFUSALS.contains(&kind) || why.starts_with("Path not in workspace") {
                    self.edit_refused = Some(why.to_owned());
                }
            }
            "error" if event["severity"] != "warning" => self.error = word(event, "message").into(),
            "result" => self.result = Some(event.clone()),
            _ => {}
        }
        None
    }

    fn patience(&self) -> Option<Duration> {
        self.result.as_ref().map(|_| FAREWELL)
    }
}

impl GeminiStream {
    pub(crate) fn reply(self, ended: &Ended, access: Access) -> Reply {
        let stats = self.result.as_ref().map_or(&Value::Null, |result| &result["stats"]);
        // Only the total includes thinking.
        let tokens = stats["total_tokens"].as_u64();
        let tokens = tokens.or_else(|| total(stats, &["input_tokens", "output_tokens"]));
        // The first event may say no more than `auto`.
        let busiest = (stats["models"].as_object().into_iter().flatten())
            .max_by_key(|(_, used)| used["total_tokens"].as_u64());
        Reply {
            from_model: true,
            usage: Usage { tokens, dollars: None },
            failure: self.failure(ended, access),
            model: busiest.map(|(name, _)| name.clone()).or(self.model),
            text: self.text,
            ..Reply::default()
        }
    }

    fn failure(&self, ended: &Ended, access: Access) -> Option<Failure> {
        let Some(result) = &self.result else {
            if ended.end == NOT_LOGGED_IN {
                let words = last_words(&ended.stderr);
                let cause = format!("gemini is not logged in; {}{words}", PROGRAM.login);
                return Some(Failure::NeedsPerson(cause));
            }
            return Some(PROGRAM.gave_up(ended));
        };
        if result["status"] != "success"
            || (self.text.is_empty() && !self.edited && !self.error.is_empty())
        {
            let refusal = Refusal {
                agent: PROGRAM.name,
                login: PROGRAM.login,
                status: http_status(ended.end),
                code: word(&result["error"], "type"),
                message: result["error"]["message"].as_str().unwrap_or(&self.error),
                reset: None,
            };
            return Some(refusal.failure());
        }
        let why = self.edit_refused.as_ref().filter(|_| access == Access::Edit && !self.edited)?;
        Some(Failure::Failed(format!(
            "gemini changed nothing, because its edit was refused: {why}"
        )))
    }
}

/// It exits with the HTTP status, of which only the low byte survives.
fn http_status(end: End) -> Option<u16> {
    (400..=429)
        .chain(500..=504)
        .chain([529])
        .find(|status| end == End::Exited(i32::from(status % 256)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(events: &[Value], exit: i32) -> Reply {
        let mut stream = GeminiStream::default();
        events.iter().for_each(|event| drop(stream.event(event)));
        stream.reply(&Ended { end: End::Exited(exit), stderr: String::new() }, Access::Edit)
    }

    #[test]
    fn the_text_is_what_follows_the_last_tool_and_a_refused_edit_fails() {
        let say = |text: &str| json!({"type": "message", "role": "assistant", "content": text});
        let run = |outcome: Value| {
            let write = json!({"type": "tool_use", "tool_name": "write_file", "tool_id": "1"});
            let result =
                json!({"type": "result", "status": "success", "stats": {"total_tokens": 7}});
            read(&[say("First"), write, outcome, say("Do"), say("ne"), result], 0)
        };
        let reply = run(json!({"type": "tool_result", "tool_id": "1", "status": "success"}));
        assert_eq!((&*reply.text, reply.usage.tokens, reply.failure), ("Done", Some(7), None));
        let error = json!({"type": "policy_violation", "message": "denied"});
        let reply = run(json!({"type": "tool_result", "tool_id": "1", "error": error}));
        assert!(reply.failure.unwrap().to_string().ends_with("refused: denied"));
    }

    #[test]
    fn a_blocked_reply_gives_its_reason() {
        let error = json!({"type": "error", "severity": "error", "message": "Blocked for safety"});
        for status in ["error", "success"] {
            let reply = read(&[error.clone(), json!({"type": "result", "status": status})], 0);
            assert_eq!(reply.failure, Some(Failure::Failed("gemini: Blocked for safety".into())));
        }
    }

    #[test]
    fn the_exit_status_tells_what_the_message_does_not() {
        let error = [json!({"type": "result", "status": "error", "error": {"message": "No"}})];
        assert!(matches!(read(&error, 145).failure, Some(Failure::NeedsPerson(_))));
        assert!(matches!(read(&error, 173).failure, Some(Failure::Limit { .. })));
        assert!(matches!(read(&error, 244).failure, Some(Failure::Outage(_))));
        assert!(matches!(read(&error, 1).failure, Some(Failure::Failed(_))));
        assert!(matches!(read(&[], 41).failure, Some(Failure::NeedsPerson(_))));
    }
}
