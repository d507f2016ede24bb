//! The climb's branch follows its journal. If anyone else has moved it, it is left as it is.

use jiff::Timestamp;

use super::{Purpose, Session};
use crate::error::{Error, Result};
use crate::journal::{Event, State};
use crate::repo::{Id, Repo};

/// Before an event is recorded: where the branch is then to go, if anywhere.
pub(super) fn check_move<'a>(
    session: &Session,
    event: &Event,
    new_tip: Option<&'a Id>,
) -> Result<Option<&'a Id>> {
    let repo = &session.repo;
    let (branch, tip, is_new) =
        session.with_state(|state| (state.branch(), state.tip.clone(), state.is_void()));
    let found = repo.resolve(&format!("refs/heads/{branch}"))?;
    match (&found, new_tip) {
        (Some(found), _) if *found == tip => {}
        (None, _) if is_new => {}
        // The user has moved it back, and now drops what they wanted to be rid of.
        (Some(found), Some(new_tip))
            if matches!(event, Event::Dropped(_)) && holds(repo, &tip, found)? =>
        {
            if !holds(repo, found, new_tip)? {
                return Ok(None);
            }
        }
        _ => return Err(session.with_state(|state| moved(state, found.as_ref()))),
    }
    if let Some(new_tip) = new_tip.filter(|new_tip| **new_tip != tip) {
        refuse_if_checked_out(repo, &branch)?;
        repo.make_durable(&tip, new_tip)?;
    }
    Ok(new_tip)
}

/// At a start: redoes what a kill may have left undone after the journal's last line.
pub(super) fn catch_up(session: &Session) -> Result<()> {
    let repo = &session.repo;
    let (branch, tip, before, is_void) = session.with_state(|state| {
        (state.branch(), state.tip.clone(), state.tip_before.clone(), state.is_void())
    });
    let reference = format!("refs/heads/{branch}");
    match repo.resolve(&reference)? {
        _ if is_void => return session.write_log(true),
        Some(found) if found == tip => return session.write_log(true),
        Some(found) if session.purpose == Purpose::Drop && holds(repo, &tip, &found)? => {
            return session.write_log(true);
        }
        found => {
            refuse_if_checked_out(repo, &branch)?;
            match found {
                None if before.is_none() => {
                    session.tell(format!("The branch {branch} was gone, and is made again"))
                }
                Some(found) if Some(&found) != before.as_ref() => {
                    archive_lost_keeps(session, &found)?
                }
                _ => {}
            }
        }
    }
    repo.point(&reference, &tip)?;
    session.write_log(true)
}

/// A branch that is ahead by this climb's own commits has outlived the lines that recorded them.
fn archive_lost_keeps(session: &Session, found: &Id) -> Result<()> {
    let (repo, tip) = (&session.repo, session.with_state(|state| state.tip.clone()));
    let ahead = repo.commits_between(&tip, found)?;
    let messages: Vec<String> =
        ahead.iter().map(|commit| repo.message(commit)).collect::<Result<_>>()?;
    let trailer = session.trailer();
    let was_dropped =
        session.with_state(|state| state.superseded.iter().any(|row| row.cycle.commit == *found));
    if messages.is_empty()
        || was_dropped
        || !messages.iter().all(|message| message.trim_end().ends_with(&trailer))
    {
        return Err(session.with_state(|state| moved(state, Some(found))));
    }
    let archive = format!("upslope-archive/{}-{}", session.home.name, stamp());
    repo.point(&format!("refs/heads/{archive}"), found)?;
    session.tell(format!(
        "The branch held keeps that the journal has lost; they are now on {archive}"
    ));
    Ok(())
}

/// Refuses a branch that the user has moved back, since they meant to be rid of a keep.
pub fn refuse_if_moved_back(repo: &Repo, state: &State) -> Result<()> {
    match repo.resolve(&format!("refs/heads/{}", state.branch()))? {
        Some(found)
            if found != state.tip
                && Some(&found) != state.tip_before.as_ref()
                && holds(repo, &state.tip, &found)? =>
        {
            Err(moved(state, Some(&found)))
        }
        _ => Ok(()),
    }
}

fn holds(repo: &Repo, later: &Id, earlier: &Id) -> Result<bool> {
    Ok(repo.commits_between(later, earlier)?.is_empty())
}

fn moved(state: &State, found: Option<&Id>) -> Error {
    let branch = state.branch();
    let put_back = format!("put it back with `git branch -f {branch} {}`", state.tip.short());
    let lacking: Vec<_> =
        state.keeps().skip_while(|keep| Some(&keep.parent.commit) != found).collect();
    let Some(last) = lacking.last() else {
        return Error::halted(format!("the branch {branch} was moved or deleted, and not by upslope")).fix(format!(
            "if you want what is on it, rename it with `git branch -m {branch} mine`; if not, {put_back}; then run again"
        ));
    };
    let cycles = lacking.iter().map(|keep| keep.number.to_string()).collect::<Vec<_>>().join(", ");
    Error::halted(format!(
        "the branch {branch} was moved back, and lacks the keep of cycle {cycles}"
    ))
    .fix(format!(
        "to take that out of the climb, run `upslope drop {}`; to keep it, {put_back}",
        last.number
    ))
}

pub(super) fn refuse_if_checked_out(repo: &Repo, branch: &str) -> Result<()> {
    match repo.is_checked_out(branch)? {
        true => Err(Error::halted(format!("{branch} is checked out, so upslope will not move it"))
            .fix("switch to another branch, then run again")),
        false => Ok(()),
    }
}

/// The time, and a little more to tell two of one second apart.
pub(super) fn stamp() -> String {
    format!("{}-{:04x}", Timestamp::now().strftime("%Y%m%d-%H%M%S"), fastrand::u16(..))
}
