//! The tuner's turn: its knobs come from the best version, its history from the journal.

use std::path::Path;
use std::time::Instant;

use crate::agent::tune::{Setting, Source, Space, Tried};
use crate::climb::candidate::{Candidate, Finding};
use crate::climb::{Climb, Incumbent};
use crate::copy::Edit;
use crate::error::{Error, Result};
use crate::journal::{Cycle, Knobs, Status};
use crate::plan::AgentSpec;
use crate::repo::{Changes, Id, Mode};
use crate::session::{Workshop, held};
use crate::text;

/// Stops a start with a malformed marker, or with only the tuner and nothing to tune.
pub fn check_start(workshop: &Workshop) -> Result<()> {
    let agents = &workshop.session.plan.work.proposers;
    let tip = workshop.session.with_state(|state| state.tip.clone());
    let is_alone = agents.iter().all(|agent| *agent == AgentSpec::Tune);
    let is_new = workshop.session.with_state(|state| state.rows.is_empty());
    if !(is_alone || (is_new && agents.contains(&AgentSpec::Tune))) {
        return Ok(());
    }
    match Space::read(&sources(workshop, &tip)?)?.is_empty() && is_alone {
        true => Err(Error::usage("`tune` finds no knob in the files that `file` names").fix(
            "mark each in a comment on its line, as in `BLOCK = 32  # tune: 16, 32, 64` or \
             `lr = 0.01  # tune: 1e-4..1e-1 log`",
        )),
        false => Ok(()),
    }
}

fn sources(workshop: &Workshop, commit: &Id) -> Result<Vec<Source>> {
    let repo = &workshop.session.repo;
    let mut sources = Vec::new();
    for (path, entry) in repo.files(commit)? {
        if entry.mode != Mode::Link
            && workshop.scope.is_editable(&path)
            && let (Some(path), Ok(text)) =
                (path.to_str(), String::from_utf8(repo.read(&path, &entry)?))
        {
            sources.push(Source { path: path.to_owned(), text });
        }
    }
    Ok(sources)
}

impl Climb {
    /// None without a tuner, or without sound markers.
    pub(in crate::climb) fn knobs_of(&self, commit: &Id) -> Result<Option<Knobs>> {
        if !self.session.plan.work.proposers.contains(&AgentSpec::Tune) {
            return Ok(None);
        }
        let space = match Space::read(&sources(&self.workshop, commit)?) {
            Ok(space) if !space.is_empty() => space,
            Ok(_) => return Ok(None),
            Err(error) => {
                return self
                    .leave_note(&format!("The tuner cannot read a marker: {error}"))
                    .map(|()| None);
            }
        };
        let origin = self.session.repo.tree_of(commit)?;
        Ok(Some(Knobs { setting: space.current(), origin }))
    }

    /// None when no setting is left.
    pub(in crate::climb) fn tune(
        &self,
        ticket: u32,
    ) -> Result<Option<(Candidate, Option<Finding>)>> {
        let (repo, began, against) = (&self.session.repo, Instant::now(), self.incumbent());
        for from in self.bases_to_tune() {
            let Some(Knobs { origin, .. }) = from
                .knobs
                .clone()
                .map_or_else(|| self.knobs_of(&from.commit), |knobs| Ok(Some(knobs)))?
            else {
                continue;
            };
            let space = Space::read(&sources(&self.workshop, &from.commit)?)?;
            let pending: Vec<Setting> =
                held(&self.under_way).values().filter_map(|(_, setting)| setting.clone()).collect();
            let Some(proposal) = space.propose(&self.tried(&origin), &pending, ticket.into())
            else {
                continue;
            };

            let mut changes = Changes::new();
            for Source { path, text } in &proposal.edits {
                let path = Path::new(path);
                let mode = repo.entry(&from.commit, path)?.map_or(Mode::File, |entry| entry.mode);
                changes.insert(path.to_owned(), Some(repo.write(path, text.as_bytes(), mode)?));
            }
            let tree = repo.edit(&from.commit, &changes)?;
            let (description, author) = match from.status.is_kept() {
                true => (proposal.description, AgentSpec::Tune),
                false => (
                    format!("{} (on the change of cycle {})", proposal.description, from.number),
                    self.author_of(&from),
                ),
            };
            let finding = self.screen(&Edit::default(), &against.commit, &tree)?;
            let candidate = Candidate {
                ticket,
                agent: AgentSpec::Tune,
                author,
                commit: self.commit(&tree, &against, &description)?,
                description,
                against,
                tree,
                knobs: Some(Knobs { setting: proposal.setting, origin }),
                began,
                runs: 0,
                trials: Vec::new(),
                has_had_fix: false,
                has_won: false,
            };
            return Ok(Some((candidate, finding)));
        }
        Ok(None)
    }

    /// Marking knobs gains nothing by itself and so is never kept. The tuner therefore sweeps a
    /// model's latest change that added knobs before it sweeps the best.
    fn bases_to_tune(&self) -> Vec<Cycle> {
        self.session.with_state(|state| {
            let Some(best) = state.best() else { return Vec::new() };
            let is_new = |knob: &String| {
                best.knobs.as_ref().is_none_or(|known| !known.setting.contains_key(knob))
            };
            let marked = state.since_best().iter().rev().map(|row| &row.cycle).find(|cycle| {
                cycle.agent != "tune"
                    && cycle.status == Status::Discard
                    && cycle.against == best.commit
                    && cycle.knobs.as_ref().is_some_and(|knobs| knobs.setting.keys().any(is_new))
            });
            marked.into_iter().chain([best]).cloned().collect()
        })
    }

    /// What a model is told of the knobs; empty while none is marked.
    pub(in crate::climb) fn describe_knobs(&self) -> String {
        let describe = |cycle: Cycle| {
            let Knobs { setting, origin } = cycle.knobs?;
            let knobs = setting.iter().map(|(knob, value)| format!("{knob} = {value}"));
            let knobs = text::head(&knobs.collect::<Vec<_>>().join(", "), 600);
            let tried = self.tried(&origin).iter().filter(|tried| tried.same_code).count();
            let place = match cycle.status.is_kept() {
                true => "your files".to_owned(),
                false => {
                    format!("the change of cycle {}, which is not in your files", cycle.number)
                }
            };
            Some(format!("Marked in {place}: {knobs} ({} tried).", text::count(tried, "setting")))
        };
        self.bases_to_tune().into_iter().filter_map(describe).collect::<Vec<_>>().join("\n")
    }

    fn author_of(&self, cycle: &Cycle) -> AgentSpec {
        let agents = &self.session.plan.work.proposers;
        let models = || agents.iter().filter(|agent| **agent != AgentSpec::Tune);
        let author = models().find(|agent| agent.to_string() == cycle.agent).or(models().next());
        author.cloned().unwrap_or(AgentSpec::Tune)
    }

    fn tried(&self, origin: &Id) -> Vec<Tried> {
        self.session.with_state(|state| {
            let tried = |cycle: &Cycle| {
                let knobs = cycle.knobs.as_ref()?;
                let value = cycle.metric.filter(|_| cycle.status != Status::Rejected);
                let score = value.map(|value| self.target.direction.gain(0.0, value));
                let same_code = knobs.origin == *origin;
                // A model's change that failed says nothing about the knobs that came with it.
                let tells = same_code || cycle.agent == "tune" || cycle.status.is_kept();
                tells.then(|| Tried { setting: knobs.setting.clone(), score, same_code })
            };
            state.rows.iter().filter_map(|row| tried(&row.cycle)).collect()
        })
    }

    /// The tree for a setting whose incumbent has been replaced. A setting names every knob, so
    /// nothing is merged; on other code it is given up, which costs only a new proposal.
    pub(in crate::climb) fn retune(
        &self,
        candidate: &mut Candidate,
        best: &Incumbent,
    ) -> Result<Option<Id>> {
        let now = self.session.with_state(|state| state.best().and_then(|row| row.knobs.clone()));
        let now = now.map_or_else(|| self.knobs_of(&best.commit), |knobs| Ok(Some(knobs)))?;
        let Some((now, wanted)) =
            now.zip(candidate.knobs.as_ref()).filter(|(now, wanted)| now.origin == wanted.origin)
        else {
            return Ok(None);
        };
        let changed = wanted.setting.iter().filter_map(|(knob, value)| {
            let before = now.setting.get(knob).filter(|before| *before != value)?;
            Some(format!("{} {before} → {value}", knob.rsplit(':').next().unwrap_or(knob)))
        });
        candidate.description = changed.collect::<Vec<_>>().join(", ");
        candidate.author = AgentSpec::Tune;
        Ok(Some(candidate.tree.clone()))
    }
}
