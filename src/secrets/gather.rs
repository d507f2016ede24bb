//! Where secrets come from, and which values turn out to be none.

use std::io::ErrorKind;

use serde_json::json;

use super::{SecretKind, Secrets};
use crate::error::{Doing, Result};
use crate::plan::{AgentSpec, Plan, Reviewer};
use crate::repo::Repo;
use crate::scope::{Patterns, environment_files, is_environment_file};
use crate::text::{self, lazy_regex};

/// What upslope looks for in a reply, or writes in a row.
const OWN_WORDS: &str = "upslope verdict reason approve rejected baseline discard timeout masked";

impl Secrets {
    /// The secrets of the environment and of the checkout's environment files. Masking a value that
    /// names something in the plan, or that agents can read anyway, would only break the work.
    pub fn of(repo: &Repo, plan: &Plan) -> Result<Secrets> {
        let mut secrets = Secrets::around(repo)?;
        let names = names_in(plan);
        let keys = Plan { prose: String::new(), ..plan.clone() };
        let words = serde_json::to_string(&keys).doing("read the plan")? + OWN_WORDS;
        secrets.make_public(|value, kind| {
            names.contains(value) || kind == SecretKind::Word && words.contains(value)
        });
        secrets.spare_what_is_committed(repo, plan)?;
        Ok(secrets)
    }

    pub fn from_env() -> Self {
        std::env::vars_os().fold(Secrets::default(), |secrets, (name, value)| {
            secrets.also(&name.to_string_lossy(), &value.to_string_lossy())
        })
    }

    pub(super) fn around(repo: &Repo) -> Result<Secrets> {
        let mut secrets = Secrets::from_env();
        for path in environment_files(&repo.root)? {
            let bytes = match std::fs::read(repo.root.join(&path)) {
                // No eval can read it either.
                Err(error) if error.kind() == ErrorKind::PermissionDenied => continue,
                read => read.doing(format!("read {}", path.display()))?,
            };
            secrets = secrets.also_from_dotenv(&text::decode(&bytes));
        }
        Ok(secrets)
    }

    /// Adds the secrets in the text of an environment file.
    #[must_use]
    pub fn also_from_dotenv(self, text: &str) -> Self {
        lazy_regex!(
            ASSIGNMENT = {
                // A key in a comment is often the one that is not in use today.
                let name = r"(?mR)(?:^\u{feff}?|[ \t;#])([\w.-]+)[ \t]*(?:=|:[ \t])[ \t]*";
                let value =
                    r#"(?:"((?:[^"\\]|\\(?s:.))*)"|'([^']*)'|`([^`]*)`|(.*?)(?:[ \t]+#.*)?$)"#;
                format!("{name}{value}")
            }
        );
        ASSIGNMENT.captures_iter(text).fold(self, |secrets, line| {
            let (_, [name, value]) = line.extract();
            let unescaped = value.replace("\\n", "\n").replace("\\\"", "\"");
            // To a shell, `A=1 B=2` and `A=1; export A` give A only the first word.
            let first = value.split([' ', '\t', ';']).next().unwrap_or_default();
            let is_shell = line.get(5).is_some() && value[first.len()..].contains(['=', ';']);
            let for_shell = if is_shell { first } else { value };
            secrets.also(name, value).also(name, &unescaped).also(name, for_shell)
        })
    }

    /// Only what is committed counts, since an edit on disk may be the very slip to mask. So may a
    /// file that agents cannot see.
    fn spare_what_is_committed(&mut self, repo: &Repo, plan: &Plan) -> Result<()> {
        let secret = self.known.iter().filter(|secret| secret.kind != SecretKind::Public);
        let values: Vec<&str> = secret.map(|secret| &*secret.value).collect();
        let (holders, Some(head)) = (repo.files_holding(&values)?, repo.resolve("HEAD")?) else {
            return Ok(());
        };
        let hidden = Patterns::new("hide", &plan.work.hide, repo)?;
        for path in holders.iter().filter(|path| !is_environment_file(path) && !hidden.covers(path))
        {
            let content = repo.read_text(&head, path)?.unwrap_or_default();
            self.make_public(|value, _| content.contains(value));
        }
        Ok(())
    }

    fn make_public(&mut self, is_public: impl Fn(&str, SecretKind) -> bool) {
        for secret in self.known.iter_mut().filter(|secret| secret.kind != SecretKind::Public) {
            if is_public(&secret.value, secret.kind) {
                secret.kind = SecretKind::Public;
            }
        }
    }
}

/// The settings that name things. A command is none of them: it can hold a real secret.
fn names_in(plan: &Plan) -> String {
    let work = &plan.work;
    let target = plan.target.as_ref().map(|it| (&it.metric, &it.files, &it.pattern, &it.require));
    let reviewer = if let Reviewer::Agent(agent) = &work.reviewer { Some(agent) } else { None };
    let agents = work.proposers.iter().chain(&work.planner).chain(reviewer);
    let models: Vec<_> =
        agents.filter(|agent| !matches!(agent, AgentSpec::Cmd(_) | AgentSpec::Acp(_))).collect();
    let paths = [Some(&work.log), plan.source.as_ref()].map(|it| it.map(|it| it.to_string_lossy()));
    json!([work.name, work.hide, work.share, paths, target, models]).to_string()
}
