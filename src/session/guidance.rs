//! What people have written for the agent: the plan's prose, their directions, the repository's rules.

use std::path::Path;

use super::{Session, held};
use crate::error::Result;
use crate::plan;
use crate::repo::Id;
use crate::scope::Scope;
use crate::text;

const MOST_PROSE: usize = 24_000;
const MOST_RULES: usize = 12_000;

pub struct Prose {
    /// As last read from the plan here; the remote may have changed `current` since.
    local: String,
    current: String,
}

impl Prose {
    pub fn new(text: &str) -> Prose {
        Prose { local: text.to_owned(), current: text.to_owned() }
    }
}

pub struct Guidance {
    pub prose: String,
    /// CLAUDE.md and AGENTS.md.
    pub rules: String,
    pub directions: Vec<String>,
}

impl Session {
    /// Read anew for each prompt, so that an edit reaches the next one.
    pub async fn guidance(&self, at: &Id, scope: &Scope) -> Result<Guidance> {
        let from_remote = self.remote_prose().await?;
        self.read_inbox()?;
        let mut prose = held(&self.prose);
        match self.plan.source.as_deref().filter(|path| !plan::is_toml(path)).map(plan::read) {
            Some(Ok(text)) => {
                let local = plan::prose_of(&text);
                if local.trim() != prose.local.trim() {
                    self.tell("The plan's prose has changed; the next prompt has it");
                    *prose = Prose::new(&local);
                }
            }
            Some(Err(error)) => self.warn(format!("{error}; the prose stays as it was")),
            None => {}
        }
        if let Some(from_remote) = from_remote {
            self.tell("The plan's prose has changed on the remote; the next prompt has it");
            prose.current = from_remote;
        }
        Ok(Guidance {
            prose: self.within(prose.current.trim(), MOST_PROSE),
            rules: self.within(&self.rules(at, scope)?, MOST_RULES),
            directions: self.with_state(|state| state.steers.iter().cloned().collect()),
        })
    }

    fn rules(&self, at: &Id, scope: &Scope) -> Result<String> {
        let mut texts: Vec<String> = Vec::new();
        for folder in self.repo.prefix.ancestors() {
            for path in ["CLAUDE.md", "AGENTS.md"].map(|name| folder.join(name)) {
                let is_plan = self.plan.source.as_deref() == Some(&self.repo.root.join(&path));
                if is_plan || scope.is_hidden(&path) {
                    continue;
                }
                let text = self.base.text_of(at, &path)?.unwrap_or_default();
                let text = text.trim_start_matches('\u{feff}').trim().to_owned();
                // One is often a link to the other, or a line that imports it.
                let points_on = Path::new(&text).ends_with("AGENTS.md")
                    || text == "@AGENTS.md"
                    || text == "CLAUDE.md";
                if !text.is_empty() && !points_on && !texts.contains(&text) {
                    texts.push(text);
                }
            }
        }
        Ok(texts.join("\n\n"))
    }

    /// The start and the end of a long text, since people add directions at the end.
    fn within(&self, text: &str, most: usize) -> String {
        let text = self.secrets.mask(text);
        if text.chars().count() <= most {
            return text;
        }
        let (head, tail) = (text::head(&text, most * 3 / 4), text::tail(&text, most / 4));
        format!("{head}\n\n[Cut for length; the file has the rest.]\n\n{tail}")
    }
}
