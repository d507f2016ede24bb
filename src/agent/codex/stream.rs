//! Reads the output of `codex exec --json`.

use std::time::Duration;

use jiff::{Timestamp, ZonedDateTime, civil};
use serde_json::Value;

use super::PROGRAM;
use super::rollout::Rollout;
use crate::agent::events::{Ended, EventReader, FAREWELL, doing, total, word};
use crate::agent::refusal::Refusal;
use crate::agent::session::last_words;
use crate::agent::{Access, Failure, Reply};
use crate::journal::Usage;
use crate::text::lazy_regex;

/// After a 429 Codex waits in silence for as long as the server says, an hour if need be. That is
/// worth a while only when there is work to lose.
const THROTTLED_AT_FIRST: Duration = Duration::from_secs(20);
const THROTTLED_AT_WORK: Duration = Duration::from_secs(180);

const SHELL_BROKEN: &str = "codex cannot run commands, since its own sandbox does not start here; \
    if `codex sandbox -- true` works in your terminal, set `sandbox: false`, or else `shell: false`";

#[derive(Default)]
pub(super) struct CodexStream {
    pub thread: String,
    text: String,
    tokens: Option<u64>,
    at_work: bool,
    edited: bool,
    edit_refused: bool,
    shell_broken: bool,
    /// The last error since anything went well.
    error: Option<String>,
    over: bool,
}

impl EventReader for CodexStream {
    fn event(&mut self, event: &Value) -> Option<String> {
        match word(event, "type") {
            "thread.started" => self.thread = word(event, "thread_id").to_owned(),
            "turn.started" => return Some("thinking".into()),
            "item.started" | "item.completed" => return self.item(&event["item"]),
            "error" => {
                self.error = Some(word(event, "message").to_owned());
                return self.error.clone();
            }
            "turn.failed" => {
                (self.over, self.error) = (true, Some(word(&event["error"], "message").to_owned()));
            }
            "turn.completed" => {
                (self.over, self.error) = (true, None);
                self.tokens = total(&event["usage"], &["input_tokens", "output_tokens"]);
            }
            _ => {}
        }
        None
    }

    /// A patch that the sandbox rejects shows nowhere else.
    fn complaint(&mut self, line: &str) {
        self.edit_refused |= line.contains("patch rejected");
    }

    fn patience(&self) -> Option<Duration> {
        if self.over {
            return Some(FAREWELL);
        }
        let throttled = status(self.error.as_deref()?) == Some(429);
        throttled.then_some(if self.at_work { THROTTLED_AT_WORK } else { THROTTLED_AT_FIRST })
    }
}

impl CodexStream {
    fn item(&mut self, item: &Value) -> Option<String> {
        let kind = word(item, "type");
        // Such an item is a warning.
        if kind == "error" {
            return None;
        }
        (self.at_work, self.error) = (true, None);
        let can_edit = matches!(kind, "file_change" | "command_execution")
            || matches!(word(item, "tool"), "edit" | "write");
        self.edited |= can_edit && item["status"] == "completed";
        self.edit_refused |= kind == "file_change" && item["status"] == "failed";
        self.shell_broken |= word(item, "aggregated_output").starts_with("bwrap: ");
        match kind {
            "agent_message" => {
                self.text = word(item, "text").to_owned();
                None
            }
            "file_change" => Some(doing("edit", &item["changes"][0])),
            "command_execution" => Some(doing("run", item)),
            "mcp_tool_call" => Some(doing(word(item, "tool"), &item["arguments"])),
            _ => None,
        }
    }

    pub(crate) fn reply(self, ended: &Ended, access: Access, rollout: Rollout) -> Reply {
        let failure = match &self.error {
            Some(message) => {
                let refusal = Refusal {
                    agent: PROGRAM.name,
                    login: PROGRAM.login,
                    status: status(message),
                    code: "",
                    message,
                    reset: rollout.reset.or_else(|| stated_reset(message, &ZonedDateTime::now())),
                };
                Some(refusal.failure())
            }
            None if !self.over => Some(PROGRAM.gave_up(ended)),
            None if access == Access::Edit && self.edit_refused && !self.edited => {
                let words = last_words(&ended.stderr);
                Some(Failure::Failed(format!(
                    "codex changed nothing, because its edit was refused{words}"
                )))
            }
            None => None,
        };
        Reply {
            text: self.text,
            from_model: true,
            usage: Usage { tokens: self.tokens.or(rollout.tokens), dollars: None },
            model: rollout.model,
            warnings: self.shell_broken.then(|| SHELL_BROKEN.to_owned()).into_iter().collect(),
            failure,
            ..Reply::default()
        }
    }
}

fn status(message: &str) -> Option<u16> {
    lazy_regex!(STATUS = r#"status"?:? ?(\d{3})\b"#);
    STATUS.captures(message)?[1].parse().ok()
}

/// The end of the minute that the message names, in local time and with no date if it is today.
fn stated_reset(message: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    lazy_regex!(AGAIN = r"again at (?:(\w{3} \d+)[a-z]{2}(, \d{4}) )?(\d+:\d\d [AP]M)");
    let found = AGAIN.captures(message)?;
    let date = match found.get(1) {
        Some(day) => civil::Date::strptime("%b %d, %Y", [day.as_str(), &found[2]].concat()).ok()?,
        None => now.date(),
    };
    let time = civil::Time::strptime("%I:%M %p", &found[3]).ok()?;
    let minute = date.to_datetime(time).to_zoned_datetime(now.time_zone().clone()).ok()?;
    minute.timestamp().checked_add(Duration::from_secs(60)).ok()
}

#[cfg(test)]
mod tests {
    use jiff::tz::{TimeZone, offset};
    use serde_json::json;

    use super::*;
    use crate::process::End;

    fn read(events: &[Value]) -> CodexStream {
        let mut stream = CodexStream::default();
        events.iter().for_each(|event| drop(stream.event(event)));
        stream
    }

    fn reply(stream: CodexStream) -> Reply {
        let ended = Ended { end: End::Exited(0), stderr: String::new() };
        stream.reply(&ended, Access::Edit, Rollout::default())
    }

    fn completed() -> Value {
        let usage = json!({"input_tokens": 400, "cached_input_tokens": 80, "output_tokens": 20});
        json!({"type": "turn.completed", "usage": usage})
    }

    #[test]
    fn a_retry_that_works_is_forgotten_and_one_that_hangs_is_a_limit() {
        let retry =
            json!({"type": "error", "message": "Reconnecting... 1/5 (last status: 429 No)"});
        let said =
            json!({"type": "item.completed", "item": {"type": "agent_message", "text": "Hi"}});
        assert_eq!(read(&[retry.clone(), said.clone()]).patience(), None);
        let recovered = reply(read(&[retry.clone(), said, completed()]));
        assert_eq!((&*recovered.text, recovered.usage.tokens), ("Hi", Some(420)));
        assert_eq!(recovered.failure, None);

        let waiting = read(&[retry]);
        assert_eq!(waiting.patience(), Some(THROTTLED_AT_FIRST));
        assert!(matches!(reply(waiting).failure, Some(Failure::Limit { until: None, .. })));
    }

    #[test]
    fn silence_and_a_rejected_patch_are_failures() {
        assert_eq!(
            reply(read(&[])).failure.unwrap().to_string(),
            "codex failed: it gave no answer"
        );
        let mut stream = read(&[completed()]);
        stream.complaint("ERROR error=patch rejected: writing is blocked by read-only sandbox");
        assert!(reply(stream).failure.unwrap().to_string().contains("its edit was refused"));
    }

    #[test]
    fn a_shell_that_cannot_start_is_told_of() {
        let warnings = |output: &str| {
            let item = json!({"type": "command_execution", "aggregated_output": output});
            reply(read(&[json!({"type": "item.completed", "item": item}), completed()])).warnings
        };
        assert_eq!(warnings("bwrap: setting up uid map: Permission denied"), [SHELL_BROKEN]);
        assert!(warnings("error: no such file").is_empty());
    }

    #[test]
    fn a_reset_in_prose_is_read_in_local_time() {
        let now = civil::date(2030, 5, 6).to_zoned_datetime(TimeZone::fixed(offset(2))).unwrap();
        let reset = |text| stated_reset(text, &now).map(|moment| moment.to_string());
        assert_eq!(reset("or try again at 9:19 AM.").unwrap(), "2030-05-06T07:20:00Z");
        assert_eq!(reset("Try again at Jun 2nd, 2030 11:56 PM.").unwrap(), "2030-06-02T21:57:00Z");
        assert_eq!(reset("Try again later."), None);
    }
}
