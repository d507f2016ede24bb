//! `claude[:MODEL]`: Claude Code, with only the tools that the call needs.

mod stream;

use std::path::Path;

use async_trait::async_trait;
use serde_json::{Map, Value, json};

use self::stream::ClaudeStream;
use super::program::{END_OF_REHEARSAL, Program, read_settings, settings_folder};
use super::session::{CallSession, FOREVER, utf8};
use super::tools::SERVER;
use super::{Access, Backend, Call, Reply, ReviewVerdict, events};
use crate::error::Result;
use crate::process::Polite;

const PROGRAM: Program = Program {
    name: "claude",
    package: "@anthropic-ai/claude-code@2.1.358",
    login: "log in with `claude auth login`, or set ANTHROPIC_API_KEY",
};

const OPTIONS: &str = "-p --output-format stream-json --verbose --include-partial-messages \
    --restricted --strict-mcp-config --disable-slash-commands --permission-prompts none \
    --no-session-persistence";

/// `--restricted` drops all the user's settings; these say which model to reach, and how.
const KEPT_SETTINGS: [&str; 8] = [
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "effortLevel",
    "env",
    "model",
    "modelOverrides",
    "modelSettings",
];

pub(super) struct Claude {
    pub model: Option<String>,
}

#[async_trait]
impl Backend for Claude {
    async fn check(&self, folder: &Path) -> Result<String> {
        let version = PROGRAM.version(folder).await?;
        kept_settings()?;
        let status = PROGRAM.ask(&["auth", "status"], folder).await?;
        // Any other failure of this command is left for the first call to explain.
        let said = (status.out + &status.err).to_lowercase().replace(char::is_whitespace, "");
        if said.contains(r#""loggedin":false"#) || said.contains("notloggedin") {
            return Err(PROGRAM.logged_out());
        }
        PROGRAM.rehearse(self).await.map(|()| version)
    }

    fn reports_cost(&self) -> bool {
        true
    }

    async fn call(&self, call: Call) -> Result<Reply> {
        if let failure @ Some(_) = PROGRAM.missing() {
            return Ok(Reply { failure, ..Reply::default() });
        }
        let session = CallSession::open(&call)?;
        let mut job = session
            .job(PROGRAM.name, self.arguments(&session)?)
            .env("CLAUDE_CODE_MAX_RETRIES", "2")
            .env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1")
            .env("DISABLE_AUTOUPDATER", "1")
            .env("MCP_TOOL_TIMEOUT", FOREVER.as_millis().to_string())
            .env("CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT", FOREVER.as_millis().to_string())
            // Set when upslope itself was started from Claude Code.
            .env_remove("CLAUDECODE");
        // Only after this signal does it print the cost.
        job.polite = Polite::Int;
        let mut stream = ClaudeStream::default();
        let ended = events::follow(&session, job, &mut stream).await?;
        Ok(session.close(stream.reply(&ended, call.access), ended.end))
    }
}

impl Claude {
    fn arguments(&self, session: &CallSession) -> Result<Vec<String>> {
        let call = session.call;
        let mut args: Vec<String> = OPTIONS.split_whitespace().map(Into::into).collect();
        let mut option = |name: &str, value: &str| args.extend([name.into(), value.into()]);
        let (mode, tools) = match call.access {
            Access::Edit => ("acceptEdits", "Read,Edit,Write,Glob,Grep"),
            Access::ReadOnly => ("dontAsk", "Read,Glob,Grep"),
        };
        let shell = if call.gives_shell() { ",Bash" } else { "" };
        option("--permission-mode", mode);
        option("--tools", &format!("{tools}{shell}"));
        option("--allowedTools", &format!("mcp__{SERVER}{shell}"));
        let (command, server_args) = session.server(Access::ReadOnly)?;
        let servers = json!({"mcpServers": {SERVER: {"command": command, "args": server_args}}});
        option("--mcp-config", &servers.to_string());
        if call.folder != call.copy {
            option("--add-dir", &utf8(&call.copy)?);
        }
        if let Some(model) = &self.model {
            option("--model", model);
        }
        if call.wants_verdict {
            option("--json-schema", &ReviewVerdict::schema().to_string());
        }
        if let Some(dollars) = call.dollars_left {
            // It refuses a budget of nothing.
            option("--max-budget-usd", &format!("{:.4}", dollars.max(0.0001)));
        }
        let settings = kept_settings()?;
        if !settings.is_empty() {
            let file = session.save("claude-settings.json", &Value::from(settings).to_string())?;
            option("--settings", &file);
        }
        // It would go online before it found that there is no prompt.
        args.extend(call.prompt.is_empty().then(|| END_OF_REHEARSAL.into()));
        Ok(args)
    }
}

fn kept_settings() -> Result<Map<String, Value>> {
    let file = settings_folder("CLAUDE_CONFIG_DIR", ".claude").join("settings.json");
    let mut settings: Map<String, Value> = read_settings(&file, |text| serde_json::from_str(text))?;
    settings.retain(|key, _| KEPT_SETTINGS.contains(&key.as_str()));
    Ok(settings)
}
