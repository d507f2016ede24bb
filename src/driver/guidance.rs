//! What people have written for the agent: the plan's prose, their directions, the repository's rules.

use super::Session;
use crate::error::Result;
use crate::repo::Id;
use crate::scope::Scope;
use crate::text;

const MOST_PROSE: usize = 24_000;
const MOST_RULES: usize = 12_000;

pub struct Guidance {
    pub prose: String,
    /// CLAUDE.md and AGENTS.md.
    pub rules: String,
    pub directions: Vec<String>,
}

impl Session {
    /// Read anew for each prompt, so that an edit reaches the next one.
    pub async fn guidance(&self, at: &Id, scope: &Scope) -> Result<Guidance> {
        let prose = self.current_prose().await?;
        self.read_inbox()?;
        Ok(Guidance {
            prose: self.within(prose.trim(), MOST_PROSE),
            rules: self.within(&self.rules(at, scope)?, MOST_RULES),
            directions: self.with_state(|state| state.steers.iter().cloned().collect()),
        })
    }

    fn rules(&self, at: &Id, scope: &Scope) -> Result<String> {
        let mut texts: Vec<String> = Vec::new();
        for folder in self.repo.prefix.ancestors() {
            for path in
                ["CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"].map(|name| folder.join(name))
            {
                let is_plan = self.plan.source.as_deref() == Some(&self.repo.root.join(&path));
                if is_plan || scope.is_hidden(&path) {
                    continue;
                }
                let text = self.base.text_of(at, &path)?.unwrap_or_default();
                let text = text.trim_start_matches('\u{feff}').trim().to_owned();
                // One is often a link to the other, or a line that imports it.
                let points_on = !text.contains(char::is_whitespace)
                    && (text.ends_with("AGENTS.md") || text.ends_with("CLAUDE.md"));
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
