//! A simplification or a clean-up. Whatever is wrong with one, the work stays as it was.

use super::calls::Judgement;
use super::definition::{Gate, Phase};
use super::prompt;
use super::task::{Job, Next};
use crate::error::Result;
use crate::journal::build::Attempt;
use crate::repo::Id;

impl Job {
    pub(super) async fn tidy(&mut self, phase: &Phase) -> Result<Next> {
        let Some(tidied) = self.attempt.tidied.clone() else { return self.propose(phase).await };
        let after = Attempt { commit: tidied, tidied: None, ..self.attempt.clone() };
        let mut fault = self.fault_in(&after.commit).await?;
        let lane = self.build.lane.clone();
        let reviewer = lane.task_phases().chain(lane.closing()).find(|p| p.gate == Gate::Verdict);
        if let Some(reviewer) = reviewer.filter(|_| fault.is_none())
            && self.reaches_past_the_review(&after.commit)?
        {
            let template = if reviewer.each_task { &reviewer.prompt } else { prompt::REVIEW };
            fault = match self.review(reviewer, template, &after).await? {
                Some(Judgement::Approved) => None,
                Some(Judgement::Rejected(why) | Judgement::Missing(why)) => Some(why),
                None => return Ok(Next::Leave),
            };
        }
        match fault {
            Some(why) => self.leave_out(phase, &why),
            None => {
                self.attempt = after;
                self.advance(phase)
            }
        }
    }

    async fn propose(&mut self, phase: &Phase) -> Result<Next> {
        let Some(edited) = self.edit(phase, phase.role_name(), &phase.prompt).await? else {
            return Ok(Next::Leave);
        };
        if self.attempt.agent.is_empty() {
            self.attempt.agent = edited.agent;
            self.attempt.summary = edited.summary;
        }
        if let Some(offence) = edited.offence {
            return self.leave_out(phase, &offence);
        }
        if edited.tree == self.build.session.repo.tree_of(&self.attempt.commit)? {
            return self.advance(phase);
        }
        self.attempt.tidied = Some(self.commit(&edited.tree)?);
        self.save()
    }

    async fn fault_in(&self, tidied: &Id) -> Result<Option<String>> {
        let (session, repo) = (&self.build.session, &self.build.session.repo);
        let climb = session.with_state(|state| {
            Some((state.baseline()?.commit.clone(), state.best()?.commit.clone()))
        });
        let climbed = climb.map(|(start, best)| repo.changes(&start, &best)).transpose()?;
        let touched = repo.changes(&self.attempt.commit, tidied)?;
        if climbed.unwrap_or_default().keys().any(|path| touched.contains_key(path)) {
            return Ok(Some("it changes a file that the climb has tuned and measured".into()));
        }
        if *tidied == self.attempt.base {
            return Ok(Some("it undoes the task".into()));
        }
        self.check(tidied).await
    }

    fn reaches_past_the_review(&self, tidied: &Id) -> Result<bool> {
        let (repo, Attempt { base, commit, .. }) = (&self.build.session.repo, &self.attempt);
        let reviewed = repo.changes(base, commit)?;
        Ok(repo.changes(commit, tidied)?.keys().any(|path| !reviewed.contains_key(path))
            || !self.build.changed_scripts(commit, tidied)?.is_empty())
    }

    fn leave_out(&mut self, phase: &Phase, why: &str) -> Result<Next> {
        self.say(&format!("what {} did is left out: {why}", phase.name));
        self.attempt.tidied = None;
        self.advance(phase)
    }
}
