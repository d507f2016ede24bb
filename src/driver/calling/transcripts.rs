//! The record of each agent call: its prompt and reply in a file, the rest in the journal.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::Ordering;

use crate::agent::Reply;
use crate::driver::{Request, Session};
use crate::error::{Doing, Result};
use crate::files;
use crate::journal::{Called, Event, Usage};
use crate::plan::AgentSpec;
use crate::text;

const UNDER_WAY: &str = "under-way";
const LOST: &str = "upslope ended before the reply came";

impl Session {
    /// Leaves the entry that stands if no reply is ever logged: a call whose cost is unknown.
    pub(in crate::driver) fn log_prompt(
        &self,
        agent: &AgentSpec,
        request: &Request,
        prompt: &str,
    ) -> Result<Called> {
        let entry = Called {
            number: self.calls_made.fetch_add(1, Ordering::Relaxed) + 1,
            subject: request.subject.clone(),
            role: request.role.clone(),
            agent: self.secrets.mask(&agent.to_string()),
            model: None,
            tools: Vec::new(),
            prompt_digest: text::digest(prompt.as_bytes()),
            usage: Usage::default(),
            seconds: 0.0,
            failure: Some(LOST.to_owned()),
            delivered_answer: false,
        };
        self.store_transcript(&entry, prompt, LOST)?;
        files::write_json(&self.marker(&entry), &entry).map(|()| entry)
    }

    pub(in crate::driver) fn log_reply(
        &self,
        entry: Called,
        prompt: &str,
        reply: &Reply,
        delivered_answer: bool,
    ) -> Result<()> {
        let failure = reply.failure.as_ref().map(|why| self.secrets.mask(&why.to_string()));
        let said = [Some(&reply.text), failure.as_ref()].into_iter().flatten();
        let said = said.map(|text| text.trim_end()).collect::<Vec<_>>().join("\n");
        self.store_transcript(&entry, prompt, &said)?;
        self.enter(Called {
            model: reply.model.clone(),
            tools: reply.tools.clone(),
            usage: reply.usage,
            seconds: reply.seconds,
            failure: failure.map(|why| text::one_line(&why, 300)),
            delivered_answer,
            ..entry
        })
    }

    /// Journals the calls that were under way when an earlier process was killed.
    pub(in crate::driver) fn log_lost_calls(&self) -> Result<()> {
        for file in files::paths_in(&self.home.folder.join("calls"))? {
            if files::has_extension(&file, &[UNDER_WAY]) {
                let json = fs::read(&file).doing(format!("read {}", file.display()))?;
                // A power cut can leave it empty, which must not keep the climb from going on.
                match serde_json::from_slice::<Called>(&json) {
                    Ok(entry) => self.enter(entry)?,
                    Err(error) => {
                        self.warn(format!("The record of an unfinished call is lost: {error}"));
                        files::remove(&file)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn enter(&self, entry: Called) -> Result<()> {
        let marker = self.marker(&entry);
        self.calls_made.fetch_max(entry.number, Ordering::Relaxed);
        self.record(Event::Called(Box::new(entry)))?;
        files::remove(&marker)
    }

    fn marker(&self, entry: &Called) -> PathBuf {
        self.home.call(entry.number).with_extension(UNDER_WAY)
    }

    fn store_transcript(&self, entry: &Called, prompt: &str, said: &str) -> Result<()> {
        let transcript = format!("{}\n\n======== reply ========\n{said}\n", prompt.trim_end());
        fs::write(self.home.call(entry.number), transcript).doing("store a prompt and its reply")
    }
}
