//! Gemini CLI takes MCP servers only from its settings, and has no option to leave out the user's
//! hooks. So each call gets a home of its own, with the user's login and choice of model.

use std::collections::HashMap;
use std::convert::Infallible;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::agent::Access;
use crate::agent::events::word;
use crate::agent::program::{read_settings, settings_folder, variable};
use crate::agent::session::{CallSession, FOREVER};
use crate::agent::tools::SERVER;
use crate::error::{Doing, Result};
use crate::text::lazy_regex;

const ENV_FILES: [&str; 2] = [".gemini/.env", ".env"];
const LOGIN_FILES: [&str; 3] =
    [".gemini/oauth_creds.json", ".gemini/google_accounts.json", ".gemini/gemini-credentials.json"];

/// The variables that choose a way to log in, in Gemini CLI's order.
const LOGINS: [(&str, &str); 4] = [
    ("GOOGLE_GENAI_USE_GCA", "oauth-personal"),
    ("GOOGLE_GENAI_USE_VERTEXAI", "vertex-ai"),
    ("GEMINI_API_KEY", "gemini-api-key"),
    ("GEMINI_CLI_USE_COMPUTE_ADC", "compute-default-credentials"),
];

pub(super) struct UserHome {
    folder: PathBuf,
    settings: Value,
    /// The text of the `.env` files that Gemini CLI reads.
    dotenv: String,
}

impl UserHome {
    pub(crate) fn read() -> Result<Self> {
        let folder = settings_folder("GEMINI_CLI_HOME", "");
        let parse = |text: &str| serde_json::from_str(&without_comments(text));
        let settings = read_settings(&folder.join(".gemini/settings.json"), parse)?;
        // `~/.env` is as often a virtualenv.
        let files = ENV_FILES.iter().map(|name| folder.join(name)).filter(|file| file.is_file());
        let dotenv = files
            .map(|file| read_settings(&file, |text| Ok::<_, Infallible>(format!("{text}\n"))))
            .collect::<Result<_>>()?;
        Ok(UserHome { folder, settings, dotenv })
    }

    pub(crate) fn login(&self) -> Option<&str> {
        let is_set = |name: &str| {
            let saved = |line: &str| line.trim_start_matches("export ").starts_with(name);
            variable(name).is_some_and(|value| value != "false") || self.dotenv.lines().any(saved)
        };
        let by_variable = || LOGINS.iter().find(|(name, _)| is_set(name)).map(|&(_, login)| login);
        self.settings["security"]["auth"]["selectedType"].as_str().or_else(by_variable)
    }

    /// Makes the call's home, and returns it.
    pub(super) fn stand_in(&self, session: &CallSession) -> Result<PathBuf> {
        let home = session.call.scratch.join("gemini");
        let making = format!("make {}", home.display());
        std::fs::create_dir_all(home.join(".gemini")).doing(&making)?;
        for name in ENV_FILES.iter().chain(&LOGIN_FILES) {
            if self.folder.join(name).is_file() && !home.join(name).is_symlink() {
                std::os::unix::fs::symlink(self.folder.join(name), home.join(name))
                    .doing(&making)?;
            }
        }
        let (command, args) = session.server(Access::ReadOnly)?;
        let timeout = FOREVER.as_millis() as u64;
        let server = json!({"command": command, "args": args, "trust": true, "timeout": timeout});
        let mut settings = json!({
            "mcpServers": {SERVER: server},
            "general": {"maxAttempts": 3, "enableAutoUpdate": false},
            "hooksConfig": {"enabled": false},
            "privacy": {"usageStatisticsEnabled": false},
        });
        if let Some(login) = self.login() {
            settings["security"]["auth"]["selectedType"] = login.into();
        }
        if let Some(model) = self.settings["model"]["name"].as_str() {
            settings["model"]["name"] = model.into();
        }
        session.save("gemini/.gemini/settings.json", &settings.to_string())?;
        Ok(home)
    }
}

fn without_comments(json: &str) -> String {
    lazy_regex!(STRING_OR_COMMENT = r#"("(?:\\.|[^"\\])*")|//.*|/\*(?s:.*?)\*/"#);
    STRING_OR_COMMENT.replace_all(json, "$1").into_owned()
}

/// The tokens in the log of a call that was cut short. A message is logged anew as it grows.
pub(super) fn tokens_logged(home: &Path) -> Option<u64> {
    let mut by_message = HashMap::new();
    for entry in WalkDir::new(home.join(".gemini/tmp")).into_iter().flatten() {
        if !entry.file_name().to_string_lossy().starts_with("session-") {
            continue;
        }
        let log = std::fs::read(entry.path()).ok()?;
        for message in serde_json::Deserializer::from_slice(&log).into_iter::<Value>().flatten() {
            if let Some(tokens) = message["tokens"]["total"].as_u64() {
                by_message.insert(word(&message, "id").to_owned(), tokens);
            }
        }
    }
    by_message.into_values().reduce(u64::saturating_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_go_and_addresses_stay() {
        let json = "{ // mine\n\"url\": /* a\nb */\"http://x/*y*/\"}";
        assert_eq!(without_comments(json), "{ \n\"url\": \"http://x/*y*/\"}");
    }
}
