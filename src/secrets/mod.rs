//! Masks the values of secret-looking variables in what is stored or sent to a model.

mod files;

use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::files::{environment_files, is_environment_file};
use crate::error::{Doing, Result};

/// Masking anything shorter would mangle ordinary text.
const SHORTEST: usize = 6;

#[derive(Clone, Default)]
pub struct Secrets {
    /// Each value with its variable's name.
    known: Vec<(String, String)>,
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.known.iter().map(|(_, name)| name)).finish()
    }
}

impl Secrets {
    pub fn from_env() -> Self {
        std::env::vars_os().fold(Secrets::default(), |secrets, (name, value)| {
            secrets.also(&name.to_string_lossy(), &value.to_string_lossy())
        })
    }

    /// Adds the secrets in the text of a `.env` file.
    #[must_use]
    pub fn also_from_dotenv(self, text: &str) -> Self {
        static LINE: LazyLock<Regex> = LazyLock::new(|| {
            let name = r"(?mR)^\u{feff}?[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*[=:][ \t]*";
            let value = r#"(?:"((?:[^"\\]|\\(?s:.))*)"|'([^']*)'|(.*?)(?:[ \t]+#.*)?$)"#;
            Regex::new(&format!("{name}{value}")).expect("a valid pattern")
        });
        LINE.captures_iter(text).fold(self, |secrets, line| {
            let (_, [name, value]) = line.extract();
            let unescaped = value.replace("\\n", "\n").replace("\\\"", "\"");
            secrets.also(name, value).also(name, &unescaped)
        })
    }

    /// Adds one variable, if its name or its value looks secret.
    #[must_use]
    pub fn also(mut self, name: &str, value: &str) -> Self {
        static URL_LOGIN: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"://([^/\s:@]*)(?::([^/\s]+))?@").expect("a valid pattern")
        });
        let value = value.trim();
        for login in URL_LOGIN.captures_iter(value) {
            match login.get(2).map(|password| password.as_str()) {
                // A password that is short or a plain word is masked only beside its user.
                Some(password) if password.len() < SHORTEST || is_word(password) => {
                    self.add(name, &format!("{}:{password}@", &login[1]));
                }
                Some(password) => self.add(name, password),
                None if login[1].len() >= 20 => self.add(name, &login[1]),
                None => {}
            }
        }
        if (is_secret_name(name) && !is_setting(value)) || has_token_prefix(value) {
            self.add(name, value);
            // A key of several lines is often printed a line at a time.
            let lines = value.lines().map(str::trim);
            lines.filter(|line| line.len() >= 20).for_each(|line| self.add(name, line));
        }
        self
    }

    fn add(&mut self, name: &str, value: &str) {
        let json = serde_json::Value::from(value).to_string();
        for form in [value, &json[1..json.len() - 1]] {
            if form.len() >= SHORTEST && self.known.iter().all(|(known, _)| known != form) {
                self.known.push((form.to_owned(), name.to_owned()));
            }
        }
    }

    /// Replaces each secret with `[masked NAME]`. Mask before shortening a text, not after.
    pub fn mask(&self, text: &str) -> String {
        let mut found = Vec::new();
        for (value, name) in &self.known {
            found.extend(
                text.match_indices(value.as_str()).map(|(at, _)| (at, at + value.len(), name)),
            );
        }
        found.sort_by_key(|&(start, end, _)| (start, std::cmp::Reverse(end)));
        let (mut masked, mut done) = (String::with_capacity(text.len()), 0);
        for (start, end, name) in found {
            if end > done {
                masked.push_str(&text[done..start.max(done)]);
                masked.push_str(&format!("[masked {name}]"));
                done = end;
            }
        }
        masked + &text[done..]
    }

    /// Masks every text in a value.
    pub fn mask_all<T: Serialize + DeserializeOwned>(&self, value: &T) -> Result<T> {
        rewrite_texts(value, &|text| self.mask(text))
    }

    /// Puts back the variables that are set now, so that a remembered command runs as typed.
    pub fn unmask_all<T: Serialize + DeserializeOwned>(value: &T) -> Result<T> {
        static MASK: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\[masked ([\w.-]+)\]").expect("a valid pattern"));
        let set_now =
            |mask: &regex::Captures| std::env::var(&mask[1]).unwrap_or_else(|_| mask[0].to_owned());
        rewrite_texts(value, &|text| MASK.replace_all(text, set_now).into_owned())
    }
}

fn rewrite_texts<T: Serialize + DeserializeOwned>(
    value: &T,
    new: &dyn Fn(&str) -> String,
) -> Result<T> {
    fn visit(value: &mut Value, new: &dyn Fn(&str) -> String) {
        match value {
            Value::String(text) => *text = new(text),
            Value::Array(items) => items.iter_mut().for_each(|item| visit(item, new)),
            Value::Object(fields) => {
                fields.values_mut().for_each(|field| visit(field, new));
            }
            _ => {}
        }
    }
    let mut json = serde_json::to_value(value).doing("mask secrets")?;
    visit(&mut json, new);
    serde_json::from_value(json).doing("mask secrets")
}

fn is_secret_name(name: &str) -> bool {
    const ENDINGS: [&str; 10] = [
        "TOKEN",
        "SECRET",
        "PASSWORD",
        "PASSWD",
        "PASSPHRASE",
        "CREDENTIAL",
        "APIKEY",
        "ACCESSKEY",
        "SECRETKEY",
        "PRIVATEKEY",
    ];
    const WORDS: [&str; 9] =
        ["KEY", "PASS", "PAT", "AUTH", "AUTHORIZATION", "COOKIE", "BEARER", "WEBHOOK", "SALT"];
    /// A last word that makes the variable a fact about a secret, as in `TOKEN_FILE`.
    const ABOUT: [&str; 12] = [
        "FILE", "PATH", "DIR", "SOCK", "NAME", "TYPE", "METHOD", "MODE", "HELPER", "STORE", "USER",
        "PROVIDER",
    ];
    let name = name.to_uppercase();
    let words: Vec<&str> = name.split(|c: char| !c.is_ascii_alphabetic()).collect();
    let secret = |word: &&str| {
        let single = word.strip_suffix('S').unwrap_or(word);
        WORDS.contains(word) || single == "KEY" || ENDINGS.iter().any(|end| single.ends_with(end))
    };
    let git_setting = name.starts_with("GIT_CONFIG_KEY_");
    let about = words.last().is_some_and(|last| ABOUT.contains(last));
    (words.iter().any(secret) || name.ends_with("_PWD")) && !about && !git_setting
}

/// Values that are no secret under any name: switches, small numbers and paths.
fn is_setting(value: &str) -> bool {
    let switches = ["enabled", "disabled", "default", "required", "optional"];
    let path = value.starts_with("~/")
        || value.starts_with("./")
        // Base64 can start with a slash too, but names no folder.
        || value.starts_with('/') && value.match_indices('/').skip(1).take(1).any(|(at, _)| {
            at > 1 && std::path::Path::new(&value[..at]).is_dir()
        });
    let small_number = value.len() < 8 && value.parse::<f64>().is_ok();
    path || small_number || switches.contains(&&*value.to_lowercase())
}

fn has_token_prefix(value: &str) -> bool {
    let prefixes = ["sk-", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "hf_", "xoxb-", "AIza"];
    let one_word = value.len() >= 24 && !value.contains([' ', '/']);
    one_word && prefixes.iter().any(|prefix| value.starts_with(prefix))
}

fn is_word(text: &str) -> bool {
    text.len() < 12 && text.bytes().all(|byte| byte.is_ascii_lowercase())
}
