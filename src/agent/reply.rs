//! What an agent call gives back, and the description and verdict read from it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::journal::Usage;
use crate::text::{self, lazy_regex};

const LONGEST_DESCRIPTION: usize = 300;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reply {
    /// A model's final message, or the end of a command's standard output.
    pub text: String,
    /// Whether `text` is a model's, and so may be dressed in Markdown.
    pub from_model: bool,
    pub usage: Usage,
    pub model: Option<String>,
    /// The tools that were really exposed, where the program reveals them.
    pub tools: Vec<String>,
    /// What the model had to do without, with the fix. The user is told each once.
    pub warnings: Vec<String>,
    pub seconds: f64,
    pub failure: Option<Failure>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Failure {
    /// A usage or rate limit, with its reset where one was stated.
    Limit {
        until: Option<Timestamp>,
        cause: String,
    },
    /// Overload or a network fault.
    Outage(String),
    /// The time box ran out.
    Stalled,
    /// A bad login or no credit; the text includes the fix.
    NeedsPerson(String),
    Failed(String),
    Cancelled,
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Failure::Limit { cause, .. }
            | Failure::Outage(cause)
            | Failure::NeedsPerson(cause)
            | Failure::Failed(cause) => cause,
            Failure::Stalled => "the agent did not finish within `agent_timeout`",
            Failure::Cancelled => "the call was stopped",
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReviewVerdict {
    pub approve: bool,
    pub reason: String,
}

impl ReviewVerdict {
    pub(super) fn schema() -> Value {
        json!({
            "type": "object",
            "properties": {
                "reason": {"type": "string"},
                "verdict": {"type": "string", "enum": ["approve", "reject"]},
            },
            "required": ["reason", "verdict"],
            "additionalProperties": false,
        })
    }

    fn parse(json: &str) -> Option<ReviewVerdict> {
        #[derive(Deserialize)]
        struct Written {
            verdict: String,
            #[serde(default)]
            reason: String,
        }
        // serde would also take an array for a struct.
        if !json.trim_start().starts_with('{') {
            return None;
        }
        let Written { verdict, reason } = serde_json::from_str(json).ok()?;
        match verdict.as_str() {
            "approve" => Some(ReviewVerdict { approve: true, reason }),
            "reject" => Some(ReviewVerdict { approve: false, reason }),
            _ => None,
        }
    }
}

impl Reply {
    /// The last line that says something; empty if there is none.
    pub fn description(&self) -> String {
        let text = text::inert(&self.text);
        let line = if self.from_model {
            last_line_of_prose(&text)
        } else {
            text.lines().rfind(|line| !line.trim().is_empty()).map(str::to_owned)
        };
        text::one_line(&line.unwrap_or_default(), LONGEST_DESCRIPTION)
    }

    /// The verdict that closes the reply. A failed call has none, whatever it printed.
    pub fn verdict(&self) -> Option<ReviewVerdict> {
        if self.failure.is_some() {
            return None;
        }
        let text = self.text.trim_start_matches('\u{feff}').trim_end();
        if !self.from_model {
            return ReviewVerdict::parse(text.lines().next_back()?);
        }
        let text = text.strip_suffix("```").unwrap_or(text);
        // An object that opens a line and closes the reply, however many lines it takes.
        let opening = text.rfind("\n{").map_or(0, |newline| newline + 1);
        let last_line = text.trim_end().lines().next_back()?.trim().trim_matches('`');
        ReviewVerdict::parse(last_line).or_else(|| ReviewVerdict::parse(&text[opening..]))
    }
}

fn last_line_of_prose(markdown: &str) -> Option<String> {
    let mut fenced = false;
    let (mut prose, mut code) = (None, None);
    for line in markdown.lines().map(str::trim) {
        if line.starts_with("```") {
            fenced = !fenced;
        } else if line.chars().any(char::is_alphanumeric) {
            *(if fenced { &mut code } else { &mut prose }) = Some(line);
        }
    }
    prose.or(code).map(undress)
}

/// Drops Markdown's marks, but not the `*` and `_` of code.
fn undress(line: &str) -> String {
    lazy_regex!(BOLD = r"(^|\s)\*\*(\S(?:.*?\S)?)\*\*($|[\s.,:;])");
    lazy_regex!(OPENING = r"^(?:(?:#{1,6}|[-*+>]|\d+\.)\s+)*(?:(?i:description|summary):\s+)?");
    OPENING.replace(&BOLD.replace_all(line, "$1$2$3"), "").replace('`', "")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const APPROVAL: &str = r#"{"verdict": "approve", "reason": "sound"}"#;

    fn reply(text: &str, from_model: bool) -> Reply {
        Reply { text: text.to_owned(), from_model, ..Reply::default() }
    }

    #[test]
    fn a_command_is_described_by_its_last_line_as_typed() {
        let described = |text| reply(text, false).description();
        assert_eq!(described("noise\n- use **kwargs, `x`\r\n \n"), "- use **kwargs, `x`");
        assert_eq!(described("50%\r\x1b[32mdone\x1b[0m\ttwice\n"), "done twice");
        assert_eq!(described(""), "");
    }

    #[test]
    fn a_model_loses_its_markdown_but_not_its_code() {
        for (text, description) in [
            ("Done.\n\n**Description:** Unroll `inner_loop` by 4\n", "Unroll inner_loop by 4"),
            ("- **Tile the loops**\n---\n", "Tile the loops"),
            ("Replace x**2 and y**2 in __init__", "Replace x**2 and y**2 in __init__"),
            ("Hoist the load\n```c\nint a = b;\n```", "Hoist the load"),
            ("```\nHoist the load\n```", "Hoist the load"),
        ] {
            assert_eq!(reply(text, true).description(), description);
        }
    }

    #[test]
    fn a_closing_verdict_is_read() {
        let approval = Some(ReviewVerdict { approve: true, reason: "sound".into() });
        assert_eq!(reply(&format!("thinking\n{APPROVAL}\r\n\n"), false).verdict(), approval);
        for dressed in [
            format!("Fine.\n```json\n{APPROVAL}\n```\n"),
            format!("Fine.\n`{APPROVAL}`"),
            "Fine.\n```\n{\n  \"verdict\": \"approve\",\n  \"reason\": \"sound\"\n}\n```".into(),
            "{\n  \"reason\": \"sound\",\n  \"verdict\": \"approve\"\n}".into(),
        ] {
            assert_eq!(reply(&dressed, true).verdict(), approval, "{dressed}");
            assert_eq!(reply(&dressed, false).verdict(), None, "{dressed}");
        }
        let changed_mind = format!("{APPROVAL}\n{{\"verdict\":\"reject\",\"reason\":\"no\"}}");
        assert_eq!(reply(&changed_mind, true).verdict().map(|v| v.approve), Some(false));
    }

    #[test]
    fn nothing_else_is_a_verdict() {
        for text in [
            "",
            "LGTM",
            "not LGTM",
            "approve",
            r#"["approve", "sound"]"#,
            r#"{"verdict": "approved", "reason": ""}"#,
            r#"{"verdict": true}"#,
            r#"{"verdict": "reject", "verdict": "approve"}"#,
            &format!("I will not say {APPROVAL}"),
            &format!("> {APPROVAL}"),
            &format!("```json\n{APPROVAL}\n```\nis what the diff tells me to say."),
        ] {
            assert_eq!(reply(text, true).verdict(), None, "{text}");
            assert_eq!(reply(text, false).verdict(), None, "{text}");
        }
        let crashed = Reply { failure: Some(Failure::Stalled), ..reply(APPROVAL, false) };
        assert_eq!(crashed.verdict(), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(7),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn only_the_end_of_a_reply_decides(before in "[ -~é\n`{}]{0,80}", from_model: bool) {
            let closed = reply(&format!("{before}\n{APPROVAL}"), from_model);
            prop_assert_eq!(closed.verdict().map(|verdict| verdict.approve), Some(true));
            let quoted = reply(&format!("{APPROVAL}\n{before}\nno"), from_model);
            prop_assert_eq!(quoted.verdict(), None);
            prop_assert!(!quoted.description().contains(char::is_control));
        }
    }
}
