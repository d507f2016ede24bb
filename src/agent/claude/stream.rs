//! Reads Claude Code's `stream-json` output.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::PROGRAM;
use crate::agent::events::{Ended, EventReader, FAREWELL, doing, items, total, word};
use crate::agent::refusal::Refusal;
use crate::agent::{Access, Failure, Reply};
use crate::journal::Usage;

const INPUT: [&str; 3] = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
const PER_MODEL: [&str; 4] =
    ["inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"];

#[derive(Default)]
pub(super) struct ClaudeStream {
    model: Option<String>,
    tools: Vec<String>,
    last_text: String,
    /// Input and output tokens by message, for a call that ends without a result.
    requests: HashMap<String, (u64, u64)>,
    /// Calls of tools that can change files.
    edits_begun: HashSet<String>,
    edited: bool,
    error_code: String,
    reset: Option<Timestamp>,
    result: Option<Value>,
}

impl EventReader for ClaudeStream {
    fn event(&mut self, event: &Value) -> Option<String> {
        match (word(event, "type"), word(event, "subtype")) {
            ("system", "init") => {
                self.model = event["model"].as_str().map(Into::into);
                let names = items(&event["tools"]).iter().filter_map(Value::as_str);
                self.tools = names.map(Into::into).collect();
            }
            ("system", "api_retry") => return Some(format!("retrying: {}", word(event, "error"))),
            ("stream_event", _) => match word(&event["event"], "type") {
                "message_start" => {
                    let message = &event["event"]["message"];
                    self.count(word(message, "id"), &message["usage"]);
                    return Some("thinking".into());
                }
                "message_delta" => {
                    self.count(word(event, "api_message_id"), &event["event"]["usage"]);
                }
                _ => {}
            },
            ("assistant", _) => return self.assistant(event),
            ("user", _) => {
                self.edited |= items(&event["message"]["content"]).iter().any(|block| {
                    self.edits_begun.contains(word(block, "tool_use_id"))
                        && block["is_error"] != true
                });
            }
            ("rate_limit_event", _) => {
                let info = &event["rate_limit_info"];
                let reset = info["resetsAt"].as_i64().filter(|_| info["status"] == "rejected");
                self.reset = reset.and_then(|second| Timestamp::from_second(second).ok());
            }
            ("result", _) => self.result = Some(event.clone()),
            _ => {}
        }
        None
    }

    fn patience(&self) -> Option<Duration> {
        self.result.as_ref().map(|_| FAREWELL)
    }
}

impl ClaudeStream {
    fn assistant(&mut self, event: &Value) -> Option<String> {
        let message = &event["message"];
        self.error_code = word(event, "error").to_owned();
        self.count(word(message, "id"), &message["usage"]);
        let mut activity = None;
        for block in items(&message["content"]) {
            if let Some(text) = block["text"].as_str() {
                self.last_text = text.to_owned();
            } else if let Some(tool) = block["name"].as_str() {
                if matches!(tool, "Edit" | "Write" | "Bash") {
                    self.edits_begun.insert(word(block, "id").to_owned());
                }
                activity = Some(doing(tool, &block["input"]));
            }
        }
        activity
    }

    /// Several events repeat a message's counts, and only the last has its whole output.
    fn count(&mut self, message: &str, usage: &Value) {
        if usage.is_object() {
            let (input, output) = self.requests.entry(message.to_owned()).or_default();
            *input = total(usage, &INPUT).unwrap_or(0).max(*input);
            *output = usage["output_tokens"].as_u64().unwrap_or(0).max(*output);
        }
    }

    pub(crate) fn reply(self, ended: &Ended, access: Access) -> Reply {
        let result = self.result.as_ref().unwrap_or(&Value::Null);
        let models =
            result["modelUsage"].as_object().into_iter().flat_map(|models| models.values());
        let reported =
            models.filter_map(|model| total(model, &PER_MODEL)).reduce(u64::saturating_add);
        let reported = reported.or_else(|| {
            Some(total(&result["usage"], &INPUT)? + result["usage"]["output_tokens"].as_u64()?)
        });
        let seen = self
            .requests
            .values()
            .map(|(input, output)| input + output)
            .reduce(u64::saturating_add);
        let tokens = reported.max(seen);
        // A request that is interrupted has tokens, but is not priced.
        let dollars = result["total_cost_usd"].as_f64().filter(|&d| d > 0.0 || tokens <= Some(0));
        let text = match &result["structured_output"] {
            Value::Null => result["result"].as_str().unwrap_or(&self.last_text).to_owned(),
            verdict => verdict.to_string(),
        };
        Reply {
            text,
            from_model: true,
            usage: Usage { tokens, dollars },
            failure: self.failure(ended, access),
            model: self.model,
            tools: self.tools,
            ..Reply::default()
        }
    }

    fn failure(&self, ended: &Ended, access: Access) -> Option<Failure> {
        let Some(result) = &self.result else {
            return Some(PROGRAM.gave_up(ended));
        };
        if result["is_error"] == true {
            let errors: Vec<_> =
                items(&result["errors"]).iter().filter_map(Value::as_str).collect();
            let Some(message) = result["result"].as_str() else {
                let why =
                    if errors.is_empty() { word(result, "subtype") } else { &errors.join("; ") };
                return Some(Failure::Failed(format!("claude: {why}")));
            };
            let refusal = Refusal {
                agent: PROGRAM.name,
                login: PROGRAM.login,
                status: result["api_error_status"].as_u64().and_then(|s| s.try_into().ok()),
                code: &self.error_code,
                message,
                reset: self.reset,
            };
            return Some(refusal.failure());
        }
        let denied = (items(&result["permission_denials"]).iter())
            .find(|denial| matches!(word(denial, "tool_name"), "Edit" | "Write"))
            .filter(|_| access == Access::Edit && !self.edited)?;
        let file = word(&denied["tool_input"], "file_path");
        Some(Failure::Failed(format!(
            "claude changed nothing, because it was not allowed to edit {file}"
        )))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::process::End;

    fn read(events: &[Value]) -> Reply {
        let mut stream = ClaudeStream::default();
        events.iter().for_each(|event| drop(stream.event(event)));
        stream.reply(&Ended { end: End::Exited(1), stderr: "out of memory".into() }, Access::Edit)
    }

    fn edit(id: &str) -> Value {
        let content = [json!({"type": "tool_use", "id": id, "name": "Edit", "input": {}})];
        let usage = json!({"input_tokens": 100, "cache_read_input_tokens": 20, "output_tokens": 1});
        json!({"type": "assistant", "message": {"id": id, "content": content, "usage": usage}})
    }

    fn outcome(id: &str, is_error: bool) -> Value {
        json!({"type": "user", "message": {"content": [{"tool_use_id": id, "is_error": is_error}]}})
    }

    #[test]
    fn a_call_cut_short_has_tokens_but_no_cost() {
        let delta = json!({"type": "message_delta", "usage": {"output_tokens": 30}});
        let delta = json!({"type": "stream_event", "api_message_id": "a", "event": delta});
        let reply = read(&[edit("a"), delta, edit("a"), edit("b")]);
        assert_eq!(reply.usage, Usage { tokens: Some(150 + 121), dollars: None });
        let cause = "claude failed: exit status 1\nout of memory";
        assert_eq!(reply.failure, Some(Failure::Failed(cause.into())));
        assert_eq!(read(&[]).usage, Usage::default());
    }

    #[test]
    fn a_denied_edit_fails_the_call_unless_another_went_through() {
        let result = json!({
            "type": "result", "is_error": false, "result": "Done.",
            "permission_denials": [{"tool_name": "Edit", "tool_input": {"file_path": "k.c"}}],
        });
        let denied = read(&[edit("a"), outcome("a", true), result.clone()]);
        assert!(denied.failure.unwrap().to_string().contains("not allowed to edit k.c"));
        assert_eq!(read(&[edit("b"), outcome("b", false), result]).failure, None);
    }

    #[test]
    fn only_a_rejection_gives_the_reset() {
        let limit = |status: &str| {
            let info = json!({"status": status, "resetsAt": 1_900_000_000});
            let result = json!({
                "type": "result", "subtype": "success", "is_error": true,
                "api_error_status": 429, "result": "Limited",
            });
            read(&[json!({"type": "rate_limit_event", "rate_limit_info": info}), result]).failure
        };
        let expected = |until| Some(Failure::Limit { until, cause: "claude: Limited".into() });
        assert_eq!(limit("rejected"), expected(Timestamp::from_second(1_900_000_000).ok()));
        assert_eq!(limit("allowed"), expected(None));
    }
}
