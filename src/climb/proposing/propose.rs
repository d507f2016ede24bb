//! Gets one change from whichever agent's turn it is.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use super::tools::Tools;
use crate::agent::tune::Setting;
use crate::agent::{Access, Reply};
use crate::climb::candidate::{Candidate, Finding, Step};
use crate::climb::start::intro;
use crate::climb::{Climb, Incumbent};
use crate::copy::Edit;
use crate::error::Result;
use crate::journal::{Event, Status};
use crate::plan::AgentSpec;
use crate::repo::Id;
use crate::scope::only_reseeds;
use crate::session::{Activity, Cause, Desk, Request, held};
use crate::text;

/// By ticket: a line for other agents, and the tuner's setting.
pub type UnderWay = BTreeMap<u32, (String, Option<Setting>)>;

/// A request to edit `files`, which is the incumbent or a change to it.
pub struct Errand<'a> {
    pub ticket: u32,
    pub prompt: String,
    pub against: &'a Incumbent,
    pub files: &'a Id,
}

pub fn subject(ticket: u32) -> String {
    format!("proposal {ticket}")
}

impl Climb {
    pub(in crate::climb) async fn propose(
        self: &Arc<Self>,
        ticket: u32,
        activity: &Activity,
    ) -> Result<Step> {
        let session = &self.session;
        let mut agents = session.plan.work.proposers.clone();
        let turn = (ticket as usize - 1) % agents.len();
        agents.rotate_left(turn);
        while session.must_end().is_none() {
            activity.retitle(format!("cycle {ticket}: waiting for an agent"));
            let Some(agent) = session.first_ready(&agents, activity).await?.cloned() else { break };
            let began = Instant::now();
            let proposed = match agent {
                AgentSpec::Tune => self.tune(ticket)?,
                _ => self.ask(&agent, ticket, activity).await?,
            };
            if let Some((candidate, finding)) = proposed {
                held(&self.schedule).timed_proposal(began.elapsed().as_secs_f64());
                let setting = candidate.knobs.as_ref().map(|knobs| knobs.setting.clone());
                held(&self.under_way).insert(ticket, (candidate.description.clone(), setting));
                return Ok(Step::Queue(candidate, finding));
            }
            agents.retain(|other| agent != AgentSpec::Tune || *other != agent);
            if agents.is_empty() {
                return Ok(Step::Exhausted(ticket));
            }
        }
        Ok(Step::Void(ticket))
    }

    /// None when the call did not go through.
    async fn ask(
        self: &Arc<Self>,
        agent: &AgentSpec,
        ticket: u32,
        activity: &Activity,
    ) -> Result<Option<(Candidate, Option<Finding>)>> {
        let (session, began) = (&self.session, Instant::now());
        let seat = self.workshop.seat().await?;
        self.plan_if_due(ticket, &seat, activity).await?;
        // The planner may have used up the budget, or met a limit that this agent shares.
        if session.must_end().is_some_and(|cause| cause != Cause::Asked) || !session.is_ready(agent)
        {
            return Ok(None);
        }
        activity.retitle(format!("cycle {ticket}: asking {}", short_name(agent)));
        let against = self.incumbent();
        let prompt = self.prompt_for(ticket, agent, &against).await?;
        let errand = Errand { ticket, prompt, against: &against, files: &against.commit };
        let reply = self.have_edited(agent, &errand, &seat, activity).await?;
        if reply.failure.is_some() {
            return Ok(None);
        }
        let description = self.take_notes(&reply)?;
        let edit = seat.collect().await?;
        let tree = session.repo.edit(&against.commit, &edit.changes)?;
        let finding = self.screen(&edit, &against.commit, &tree)?;
        let mut candidate = Candidate {
            ticket,
            agent: agent.clone(),
            author: agent.clone(),
            commit: self.commit(&tree, &against, &description)?,
            description,
            against,
            tree,
            knobs: None,
            began,
            runs: 0,
            trials: Vec::new(),
            has_had_fix: false,
            has_won: false,
        };
        candidate.knobs = self.knobs_of(&candidate.commit)?;
        Ok(Some((candidate, finding)))
    }

    pub(in crate::climb) async fn have_edited(
        self: &Arc<Self>,
        agent: &AgentSpec,
        errand: &Errand<'_>,
        desk: &Desk,
        activity: &Activity,
    ) -> Result<Reply> {
        let (head, files) = (errand.against.commit.clone(), errand.files.clone());
        let tools =
            Arc::new(Tools::new(self.clone(), desk.clone(), files.clone(), activity.clone()));
        let request = Request {
            role: if files == head { "propose" } else { "fix" }.to_owned(),
            cycle: errand.ticket,
            subject: subject(errand.ticket),
            prompt: errand.prompt.clone(),
            access: Access::Edit,
            wants_verdict: false,
            tools: Some(tools.clone()),
            head,
            files,
        };
        let reply = self.session.call(agent, &request, desk, activity).await;
        tools.finish().await;
        reply
    }

    pub(in crate::climb) fn commit(
        &self,
        tree: &Id,
        against: &Incumbent,
        description: &str,
    ) -> Result<Id> {
        self.session.repo.commit(tree, &[&against.commit], &format!("{description}\n"))
    }

    /// Journals the reply's `NOTE:` lines, and returns the description that the rest ends with.
    pub(in crate::climb) fn take_notes(&self, reply: &Reply) -> Result<String> {
        let note_in = |line: &str| {
            let note = line.trim_start_matches(['-', '*', ' ']).strip_prefix("NOTE:")?;
            Some(note.trim_start_matches('*').to_owned())
        };
        for note in reply.text.lines().filter_map(note_in).take(3) {
            self.leave_note(&note)?;
        }
        let rest: Vec<&str> = reply.text.lines().filter(|line| note_in(line).is_none()).collect();
        let description = Reply { text: rest.join("\n"), ..reply.clone() }.description();
        Ok(if description.is_empty() { "(no description)".into() } else { description })
    }

    pub(in crate::climb) fn leave_note(&self, note: &str) -> Result<()> {
        let text = text::one_line(&self.session.secrets.mask(note), 400);
        if text.is_empty() { Ok(()) } else { self.session.record(Event::Note { text }) }
    }

    /// The gates that need no run.
    pub(in crate::climb) fn screen(
        &self,
        edit: &Edit,
        against: &Id,
        tree: &Id,
    ) -> Result<Option<Finding>> {
        let (session, repo) = (&self.session, &self.session.repo);
        let rejected = |reason: String| Ok(Some(Finding::new(Status::Rejected, reason)));
        if let Some(offence) = &edit.offence {
            return rejected(offence.clone());
        }
        if let Some(path) = edit.ignored.first() {
            let path = intro::as_typed(session, path);
            self.leave_note(&format!("git ignores {path}, so it was left out of the change"))?;
        }
        let changed = repo.changes(against, tree)?;
        if changed.is_empty() {
            let reason = match edit.dropped.first() {
                Some(path) => {
                    format!("no change: {} is not in `file`", intro::as_typed(session, path))
                }
                None => "no change".to_owned(),
            };
            return Ok(Some(Finding::new(Status::NoChange, reason)));
        }
        let mut texts = Vec::new();
        for path in changed.keys() {
            let text = |version| repo.read_text(version, path).map(Option::unwrap_or_default);
            let (before, after) = (text(against)?, text(tree)?);
            texts.push((before, after));
        }
        if only_reseeds(&texts) {
            return rejected(
                "seed only: a new random seed picks luck, not a better program".into(),
            );
        }
        Ok(None)
    }
}

pub fn short_name(agent: &AgentSpec) -> String {
    match agent {
        AgentSpec::Cmd(_) => "the command".to_owned(),
        agent => agent.to_string(),
    }
}
