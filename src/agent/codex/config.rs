//! The part of the user's `config.toml` that says which model to reach, and how. The rest, with
//! its servers, hooks and permissions, stays out of an unattended call.

use std::path::PathBuf;

use toml::{Table, Value};

use crate::agent::program::{read_settings, settings_folder, variable};
use crate::error::Result;

const KEPT: [&str; 11] = [
    "chatgpt_base_url",
    "cli_auth_credentials_store",
    "forced_chatgpt_workspace_id",
    "forced_login_method",
    "model",
    "model_catalog_json",
    "model_context_window",
    "model_provider",
    "model_reasoning_effort",
    "openai_base_url",
    "service_tier",
];

pub(crate) fn home() -> PathBuf {
    settings_folder("CODEX_HOME", ".codex")
}

pub(super) struct UserConfig {
    /// For the command line.
    pub settings: Table,
    /// For the environment, since other users can read a command line.
    pub secrets: Vec<(String, String)>,
}

impl UserConfig {
    pub(crate) fn read() -> Result<Self> {
        Ok(Self::keep(read_settings(&home().join("config.toml"), str::parse)?))
    }

    /// For a Codex with no login of its own. The key and its server are taken together or not at
    /// all, since Codex sends whichever login it has to whichever address it is given.
    pub(super) fn borrow_api_login(&mut self) {
        let Some(key) = variable("OPENAI_API_KEY") else { return };
        self.secrets.push(("CODEX_API_KEY".into(), key));
        if let Some(url) = variable("OPENAI_BASE_URL") {
            self.settings.insert("openai_base_url".into(), url.into());
        }
    }

    fn keep(mut settings: Table) -> Self {
        if let Some((_, profile)) = chosen(&settings, "profile", "profiles") {
            settings.extend(profile);
        }
        let provider = chosen(&settings, "model_provider", "model_providers");
        settings.retain(|key, _| KEPT.contains(&key));
        let mut secrets = Vec::new();
        if let Some((name, mut provider)) = provider {
            let mut hide = |secret: String| {
                let variable = format!("UPSLOPE_PROVIDER_KEY_{}", secrets.len());
                secrets.push((variable.clone(), secret));
                Value::from(variable)
            };
            if let Some(Value::String(token)) = provider.remove("experimental_bearer_token") {
                provider.entry("env_key").or_insert_with(|| hide(token));
            }
            if let Some(Value::Table(headers)) = provider.remove("http_headers")
                && let Value::Table(by_variable) =
                    provider.entry("env_http_headers").or_insert(Table::new().into())
            {
                for (header, value) in headers {
                    by_variable
                        .entry(header)
                        .or_insert(hide(value.as_str().unwrap_or_default().into()));
                }
            }
            let providers = Table::from_iter([(name, provider.into())]);
            settings.insert("model_providers".into(), providers.into());
        }
        UserConfig { settings, secrets }
    }

    /// Other providers bring their own keys.
    pub(super) fn needs_login(&self) -> bool {
        self.settings.get("model_provider").is_none_or(|name| name.as_str() == Some("openai"))
    }
}

/// The entry of the table `among` that the setting `key` names.
fn chosen(settings: &Table, key: &str, among: &str) -> Option<(String, Table)> {
    let name = settings.get(key)?.as_str()?;
    Some((name.to_owned(), settings.get(among)?.get(name)?.as_table()?.clone()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chosen_provider_is_kept_and_its_secrets_leave_the_command_line() {
        let config = UserConfig::keep(toml::toml! {
            model = "big"
            profile = "work"
            notify = ["bell"]
            [profiles.work]
            model_provider = "office"
            [model_providers.office]
            base_url = "https://example.com/v1"
            experimental_bearer_token = "one"
            http_headers = { "X-Team" = "two" }
            [model_providers.unused]
            name = "unused"
            [mcp_servers.mail]
            command = "mail"
        });
        let expected = toml::toml! {
            model = "big"
            model_provider = "office"
            [model_providers.office]
            base_url = "https://example.com/v1"
            env_key = "UPSLOPE_PROVIDER_KEY_0"
            env_http_headers = { "X-Team" = "UPSLOPE_PROVIDER_KEY_1" }
        };
        assert_eq!(config.settings, expected);
        assert_eq!(config.secrets.iter().map(|(_, s)| s).collect::<Vec<_>>(), ["one", "two"]);
        assert!(!config.needs_login());
    }
}
