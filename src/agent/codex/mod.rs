//! `codex[:MODEL]`: `codex exec`, with only the tools that the call needs.

mod config;
mod rollout;
mod stream;

use std::path::Path;

use async_trait::async_trait;

use self::config::UserConfig;
use self::stream::CodexStream;
use super::program::{Program, variable};
use super::session::{CallSession, FOREVER, utf8};
use super::tools::{FileTools, SERVER, Tool, Toolbox};
use super::{Backend, Call, Reply, ReviewVerdict, events};
use crate::error::{Doing, Result};

const PROGRAM: Program = Program {
    name: "codex",
    package: "@openai/codex@0.177.4",
    login: "log in with `codex login`, or set CODEX_API_KEY",
};

const DISABLED: [&str; 8] = [
    "apps",
    "plugins",
    "hooks",
    "goals",
    "image_generation",
    "sleep_tool",
    "view_image",
    "unbounded_connection_retries",
];

const SETTINGS: [&str; 10] = [
    r#"approval_policy="never""#,
    r#"web_search="disabled""#,
    "agents.enabled=false",
    "tools.experimental_request_user_input.enabled=false",
    "skills.include_instructions=false",
    "analytics.enabled=false",
    "shell_environment_policy.ignore_default_excludes=false",
    // The prompt carries AGENTS.md already.
    "project_doc_max_bytes=0",
    "sandbox_workspace_write.exclude_slash_tmp=true",
    "sandbox_workspace_write.network_access=false",
];

/// Its sandbox leaves these behind, empty, when it is ended in mid-command.
const LITTER: [&str; 4] = [".codex", ".agents", ".aws", ".git"];

pub(super) struct Codex {
    pub model: Option<String>,
}

#[async_trait]
impl Backend for Codex {
    async fn check(&self, folder: &Path) -> Result<String> {
        let version = PROGRAM.version(folder).await?;
        if variable("OPENAI_API_KEY").is_none() && lacks_login(&UserConfig::read()?, folder).await?
        {
            return Err(PROGRAM.logged_out());
        }
        PROGRAM.rehearse(self).await.map(|()| version)
    }

    async fn call(&self, call: Call) -> Result<Reply> {
        if let failure @ Some(_) = PROGRAM.missing() {
            return Ok(Reply { failure, ..Reply::default() });
        }
        let session = CallSession::open(&call)?;
        let mut config = UserConfig::read()?;
        // Never in place of a stored login: that would turn a subscription's calls into paid ones.
        if variable("OPENAI_API_KEY").is_some() && lacks_login(&config, &call.scratch).await? {
            config.borrow_api_login();
        }
        let mut job = session.job(PROGRAM.name, self.arguments(&session, &config)?);
        // Its sandbox lets commands write here, so it must not be the system's.
        job = job.env("TMPDIR", &call.scratch);
        // Some versions read this themselves.
        job = job.env_remove("OPENAI_BASE_URL");
        for (name, secret) in config.secrets {
            job = job.env(name, secret);
        }
        let places = [&call.copy, &call.folder].into_iter();
        let mut litter: Vec<_> = places.flat_map(|p| LITTER.map(|name| p.join(name))).collect();
        litter.retain(|path| !path.exists());

        let mut stream = CodexStream::default();
        let ended = events::follow(&session, job, &mut stream).await?;
        for path in litter {
            if path.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
                std::fs::remove_dir(&path).doing(format!("remove {}", path.display()))?;
            }
        }
        let thread = stream.thread.clone();
        let rollout = tokio::task::spawn_blocking(move || rollout::read(&thread));
        let mut reply = stream.reply(&ended, call.access, rollout.await.doing("read Codex's log")?);
        reply.model = reply.model.or_else(|| self.model.clone());
        Ok(session.close(reply, ended.end))
    }
}

impl Codex {
    fn arguments(&self, session: &CallSession, config: &UserConfig) -> Result<Vec<String>> {
        let call = session.call;
        let opening = "exec --json --ignore-user-config --ignore-rules --skip-git-repo-check";
        let mut args: Vec<String> = opening.split(' ').map(Into::into).collect();
        let mut option = |name: &str, value: &str| args.extend([name.into(), value.into()]);
        option("-s", if call.edits() { "workspace-write" } else { "read-only" });
        DISABLED.iter().for_each(|feature| option("--disable", feature));
        if !call.gives_shell() {
            option("--disable", "shell_tool");
        }
        SETTINGS.iter().for_each(|setting| option("-c", setting));
        config.settings.iter().for_each(|(key, value)| option("-c", &format!("{key}={value}")));

        // A model that Codex does not know gets no patch tool, and that tool fails where Codex's
        // sandbox cannot start inside upslope's. So upslope's own are always there.
        let guide = toml::Value::from(tool_guide(call)?);
        option("-c", &format!("developer_instructions={guide}"));
        let (command, server_args) = session.server(call.access)?;
        let server: [(&str, toml::Value); 5] = [
            ("command", command.into()),
            ("args", server_args.into()),
            ("required", true.into()),
            ("default_tools_approval_mode", "approve".into()),
            ("tool_timeout_sec", FOREVER.as_secs_f64().into()),
        ];
        for (key, value) in server {
            option("-c", &format!("mcp_servers.{SERVER}.{key}={value}"));
        }
        if call.edits() && call.folder != call.copy {
            option("--add-dir", &utf8(&call.copy)?);
        }
        if let Some(model) = &self.model {
            option("-m", model);
        }
        if call.wants_verdict {
            option(
                "--output-schema",
                &session.save("verdict.json", &ReviewVerdict::schema().to_string())?,
            );
        }
        args.push("-".into());
        Ok(args)
    }
}

/// Codex shows its model only the name of an MCP server, and without a shell the model has no other
/// way to read.
fn tool_guide(call: &Call) -> Result<String> {
    let files = FileTools::new(&call.copy, &call.folder, call.access)?;
    let line = |tool: &Tool| {
        let parameters = serde_json::Value::from(tool.schema.clone());
        format!("- mcp__{SERVER}__{}: {} {parameters}\n", tool.name, tool.description)
    };
    let tools: String =
        Toolbox { files, host: call.tools.clone() }.tools().iter().map(line).collect();
    let shell = if call.gives_shell() { "" } else { "You have no shell. " };
    let edits = if call.edits() { "If a patch fails, use `edit` or `write` below. " } else { "" };
    Ok(format!(
        "{shell}{edits}These MCP tools are ready to call, even if they are not listed elsewhere:\n{tools}"
    ))
}

/// Any other failure of `codex login status` is left for a call to explain.
async fn lacks_login(config: &UserConfig, folder: &Path) -> Result<bool> {
    if !config.needs_login() || variable("CODEX_API_KEY").is_some() {
        return Ok(false);
    }
    let status = PROGRAM.ask(&["login", "status"], folder).await?;
    Ok((status.out + &status.err).to_lowercase().contains("not logged in"))
}
