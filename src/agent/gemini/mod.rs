//! `gemini[:MODEL]`: Gemini CLI, with only the tools that the call needs.

mod home;
mod stream;

use std::path::Path;

use async_trait::async_trait;

use self::home::UserHome;
use self::stream::GeminiStream;
use super::program::Program;
use super::session::{CallSession, utf8};
use super::tools::SERVER;
use super::{Backend, Call, Reply, events};
use crate::error::Result;

const PROGRAM: Program = Program {
    name: "gemini",
    package: "@google/gemini-cli@0.72.0",
    login: "run `gemini` and log in with /auth, or set GEMINI_API_KEY and remove any other \
        `selectedType` from ~/.gemini/settings.json",
};

pub(super) struct Gemini {
    pub model: Option<String>,
}

#[async_trait]
impl Backend for Gemini {
    async fn check(&self, folder: &Path) -> Result<String> {
        let version = PROGRAM.version(folder).await?;
        UserHome::read()?.login().ok_or_else(|| PROGRAM.logged_out())?;
        PROGRAM.rehearse(self).await.map(|()| version)
    }

    async fn call(&self, call: Call) -> Result<Reply> {
        if let failure @ Some(_) = PROGRAM.missing() {
            return Ok(Reply { failure, ..Reply::default() });
        }
        let session = CallSession::open(&call)?;
        let home = UserHome::read()?.stand_in(&session)?;
        let job = session
            .job(PROGRAM.name, self.arguments(&session)?)
            .env("GEMINI_CLI_HOME", &home)
            // It would start itself a second time, only to raise its memory limit.
            .env("GEMINI_CLI_NO_RELAUNCH", "true")
            .env("NO_BROWSER", "true")
            // It leaves a report of each error in the temporary folder.
            .env("TMPDIR", &call.scratch);
        let mut stream = GeminiStream::default();
        let ended = events::follow(&session, job, &mut stream).await?;
        let mut reply = stream.reply(&ended, call.access);
        if reply.usage.tokens.is_none() {
            reply.usage.tokens = home::tokens_logged(&home);
        }
        Ok(session.close(reply, ended.end))
    }
}

impl Gemini {
    fn arguments(&self, session: &CallSession) -> Result<Vec<String>> {
        let call = session.call;
        let mut args = vec!["--skip-trust".to_owned()];
        let mut option = |name: &str, value: &str| args.extend([name.into(), value.into()]);
        option("-o", "stream-json");
        option("-e", "none");
        option("--allowed-mcp-server-names", SERVER);
        option("--approval-mode", if call.edits() { "auto_edit" } else { "default" });
        option("--policy", &session.save("gemini-policy.toml", &policy(call))?);
        if call.folder != call.copy {
            option("--include-directories", &utf8(&call.copy)?);
        }
        if let Some(model) = &self.model {
            option("-m", model);
        }
        Ok(args)
    }
}

/// Denies whatever it does not name. Plan mode, for one, would lead on to every permission.
fn policy(call: &Call) -> String {
    let mut allowed = vec!["list_directory", "read_file", "grep_search", "glob"];
    if call.edits() {
        allowed.extend(["replace", "write_file"]);
    }
    if call.gives_shell() {
        allowed.push("run_shell_command");
    }
    let policy = toml::toml! {
        [[rule]]
        toolName = "*"
        decision = "deny"
        priority = 900

        [[rule]]
        toolName = allowed
        decision = "allow"
        allowRedirection = true
        priority = 910

        [[rule]]
        toolName = "*"
        mcpName = SERVER
        decision = "allow"
        priority = 910
    };
    policy.to_string()
}
