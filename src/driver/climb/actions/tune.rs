//! The tuner's turn: its knobs come from the best version, its history from the journal.

use std::path::Path;
use std::time::Instant;

use super::{Acting, edit};
use crate::driver::Copies;
use crate::driver::climb::Climb;
use crate::error::{Error, Result};
use crate::journal::{Cycle, Knobs, Parent, Proposal, State, Status};
use crate::plan::AgentSpec;
use crate::repo::{Changes, Id, Mode};
use crate::text;
use crate::tuner::{Setting, SourceFile, Space, Tried};
use crate::workspace::Edit;

/// Stops a start with a malformed marker, or with only the tuner and nothing to tune.
pub(crate) fn check_start(copies: &Copies) -> Result<()> {
    let agents = &copies.session.plan.work.proposers;
    let tip = copies.session.with_state(|state| state.tip.clone());
    let is_alone = agents.iter().all(|agent| *agent == AgentSpec::Tune);
    let is_new = copies.session.with_state(|state| state.rows.is_empty());
    if !(is_alone || (is_new && agents.contains(&AgentSpec::Tune))) {
        return Ok(());
    }
    match Space::read(&sources(copies, &tip)?)?.is_empty() && is_alone {
        true => Err(Error::usage("`tune` finds no knob in the files that `file` names").fix(
            "mark each in a comment on its line, as in `BLOCK = 32  # tune: 16, 32, 64` or \
             `lr = 0.01  # tune: 1e-4..1e-1 log`",
        )),
        false => Ok(()),
    }
}

fn sources(copies: &Copies, commit: &Id) -> Result<Vec<SourceFile>> {
    let repo = &copies.session.repo;
    let mut sources = Vec::new();
    for (path, entry) in repo.files(commit)? {
        if entry.mode != Mode::Link
            && copies.scope.is_editable(&path)
            && let (Some(path), Ok(text)) =
                (path.to_str(), String::from_utf8(repo.read(&path, &entry)?))
        {
            sources.push(SourceFile { path: path.to_owned(), text });
        }
    }
    Ok(sources)
}

/// None without a tuner, or without sound markers.
pub(crate) fn knobs_of(climb: &Climb, commit: &Id) -> Result<Option<Knobs>> {
    let session = &climb.session;
    if !session.plan.work.proposers.contains(&AgentSpec::Tune) {
        return Ok(None);
    }
    match Space::read(&sources(&climb.copies, commit)?) {
        Ok(space) if space.is_empty() => Ok(None),
        Ok(space) => {
            Ok(Some(Knobs { setting: space.current(), origin: session.repo.tree_of(commit)? }))
        }
        Err(error) => {
            edit::leave_note(session, &format!("The tuner cannot read a marker: {error}"))
                .map(|()| None)
        }
    }
}

/// A parent's row has its knobs, unless a build has committed on top of it.
fn knobs_of_parent(climb: &Climb, parent: &Parent) -> Result<Option<Knobs>> {
    let known = climb.session.with_state(|state| {
        let row = &state.rows[parent.cycle as usize].cycle;
        row.knobs.clone().filter(|_| row.commit == parent.commit)
    });
    known.map_or_else(|| knobs_of(climb, &parent.commit), |knobs| Ok(Some(knobs)))
}

/// Marking knobs gains nothing by itself and so is never kept. The tuner therefore sweeps a model's
/// latest change that added knobs before it sweeps the best.
fn newly_marked(state: &State) -> Option<&Cycle> {
    let (best, parent) = (state.best()?, state.parent());
    let is_new =
        |knob: &String| best.knobs.as_ref().is_none_or(|known| !known.setting.contains_key(knob));
    state.since_best().iter().rev().map(|row| &row.cycle).find(|cycle| {
        cycle.agent != AgentSpec::TUNE
            && cycle.status == Status::Discard
            && cycle.parent == parent
            && cycle.side.is_none()
            && cycle.knobs.as_ref().is_some_and(|knobs| knobs.setting.keys().any(is_new))
    })
}

/// False when no setting is left.
pub(super) fn propose(job: &Acting, parent: Parent) -> Result<bool> {
    let (climb, session, began) = (&job.climb, &job.climb.session, Instant::now());
    let marked = session.with_state(|state| newly_marked(state).cloned());
    for marked in marked.filter(|cycle| cycle.parent == parent).iter().map(Some).chain([None]) {
        let (commit, knobs) = match marked {
            Some(cycle) => (&cycle.commit, cycle.knobs.clone()),
            None => (&parent.commit, knobs_of_parent(climb, &parent)?),
        };
        let Some(Knobs { origin, .. }) = knobs else { continue };
        let space = Space::read(&sources(&climb.copies, commit)?)?;
        let (tried, pending) = session.with_state(|state| {
            let open = state.open.values().filter_map(|open| Some(open.knobs.clone()?.setting));
            (tried(climb, state, &origin), open.collect::<Vec<Setting>>())
        });
        let Some(next) = space.propose(&tried, &pending, job.attempt.into()) else { continue };
        let mut changes = Changes::new();
        for SourceFile { path, text } in &next.edits {
            let path = Path::new(path);
            let mode = session.repo.entry(commit, path)?.map_or(Mode::File, |entry| entry.mode);
            changes.insert(path.to_owned(), Some(session.repo.write(path, text.as_bytes(), mode)?));
        }
        let tree = session.repo.edit(commit, &changes)?;
        let mut draft = edit::draft(job, &AgentSpec::Tune, parent.clone(), tree, next.description);
        if let Some(cycle) = marked {
            draft.description += &format!(" (on the change of cycle {})", cycle.number);
            draft.author = cycle.agent.clone();
        }
        draft.knobs = Some(Knobs { setting: next.setting, origin });
        draft.offence = edit::offence_in(session, &Edit::default(), &draft)?;
        draft.seconds = began.elapsed().as_secs_f64();
        return edit::submit(job, draft).map(|()| true);
    }
    Ok(false)
}

/// What a model is told of the knobs; empty while none is marked.
pub(crate) fn describe_knobs(climb: &Climb, state: &State) -> String {
    let describe = |cycle: &Cycle| {
        let Knobs { setting, origin } = cycle.knobs.as_ref()?;
        let knobs = setting.iter().map(|(knob, value)| format!("{knob} = {value}"));
        let knobs = text::head(&knobs.collect::<Vec<_>>().join(", "), 600);
        let tried = tried(climb, state, origin).iter().filter(|tried| tried.same_code).count();
        let place = match cycle.status.is_kept() {
            true => "your files".to_owned(),
            false => format!("the change of cycle {}, which is not in your files", cycle.number),
        };
        Some(format!("Marked in {place}: {knobs} ({} tried).", text::count(tried, "setting")))
    };
    newly_marked(state)
        .into_iter()
        .chain(state.best())
        .filter_map(describe)
        .collect::<Vec<_>>()
        .join("\n")
}

fn tried(climb: &Climb, state: &State, origin: &Id) -> Vec<Tried> {
    let tried = |cycle: &Cycle| {
        let knobs = cycle.knobs.as_ref()?;
        let value = cycle.metric.filter(|_| cycle.status != Status::Rejected);
        let score = value.map(|value| climb.target.direction.gain(0.0, value));
        let same_code = knobs.origin == *origin;
        // A model's change that failed says nothing about the knobs that came with it.
        let tells = same_code || cycle.agent == AgentSpec::TUNE || cycle.status.is_kept();
        tells.then(|| Tried { setting: knobs.setting.clone(), score, same_code })
    };
    state.rows.iter().filter_map(|row| tried(&row.cycle)).collect()
}

/// A setting names every knob, so it needs no merge for its new parent. None if that is other code.
pub(super) fn move_setting(climb: &Climb, moved: Proposal) -> Result<Option<Proposal>> {
    let both = knobs_of_parent(climb, &moved.parent)?.zip(moved.knobs.as_ref());
    let Some((now, wanted)) = both.filter(|(now, wanted)| now.origin == wanted.origin) else {
        return Ok(None);
    };
    let changed = wanted.setting.iter().filter_map(|(knob, value)| {
        let before = now.setting.get(knob).filter(|before| *before != value)?;
        Some(format!("{} {before} → {value}", knob.rsplit(':').next().unwrap_or(knob)))
    });
    let description = changed.collect::<Vec<_>>().join(", ");
    Ok(Some(Proposal { description, author: AgentSpec::TUNE.into(), ..moved }))
}
