//! Saves the artifacts of kept versions with the journal, and removes those of all others.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use walkdir::WalkDir;

use crate::driver::Session;
use crate::error::{Doing, Result};
use crate::files;
use crate::journal::Cycle;
use crate::slot::{MOST_ARTIFACT_BYTES, SetAside};
use crate::text;

/// Takes what a run of this version has set aside. A keep's is saved before its row is written, so
/// that no kill can part the two.
pub(super) fn save(session: &Session, kept: &Cycle) -> Result<()> {
    let (from, to) = (SetAside::folder(&session.base, &kept.tree), session.home.artifacts_of(kept));
    let note = files::read_json::<SetAside>(&SetAside::note(&session.base, &kept.tree))?;
    let Some(run) = note.filter(|_| from.exists()) else { return Ok(()) };
    let cycle = kept.number;
    if run.files == 0 {
        session.warn(format!("the eval of cycle {cycle} wrote nothing that `artifacts` names"));
    } else if run.bytes > MOST_ARTIFACT_BYTES {
        session.warn(format!(
            "the artifacts of cycle {cycle} are not saved: they take {} GB, and the limit is {} GB; \
             name fewer, or have the eval write them to an absolute path with $UPSLOPE_CYCLE in it",
            text::figure(run.bytes as f64 / 1e9, 3),
            MOST_ARTIFACT_BYTES / 1_000_000_000
        ));
    } else if run.seed == 0 || !to.exists() {
        let [draft, old] = ["part", "old"].map(|ending| to.with_added_extension(ending));
        let save = || {
            [&draft, &old].into_iter().try_for_each(|leftover| files::clear(leftover))?;
            take(&from, &draft)?;
            files::if_present(fs::rename(&to, &old))?;
            fs::rename(&draft, &to).and_then(|()| files::clear(&old))
        };
        save().doing(format!("save the artifacts in {}", to.display()))?;
    }
    files::remove(&from)
}

/// Moves or copies the files, which then outlast a power cut as the journal does.
fn take(from: &Path, to: &Path) -> io::Result<()> {
    for entry in WalkDir::new(from) {
        let entry = entry?;
        let place = to.join(entry.path().strip_prefix(from).expect("the walk starts there"));
        if entry.file_type().is_dir() {
            fs::create_dir_all(&place)?;
            continue;
        }
        // The cache may be on another disk.
        if fs::hard_link(entry.path(), &place).is_err() {
            fs::copy(entry.path(), &place)?;
        }
        File::open(&place)?.sync_all()?;
    }
    Ok(())
}

/// Saves what the best version's latest run has set aside, and removes what no version needs. As
/// far as the limit allows, the keep before the best and the start stay too, for a `drop`.
pub(super) fn tidy(session: &Session) -> Result<()> {
    if session.plan.work.artifacts.is_empty() {
        return Ok(());
    }
    let (kept, open) = session.with_state(|state| {
        let kept = state.keeps().rev().take(2).chain(state.baseline());
        let open = state.open.values().map(|attempt| attempt.tree.clone());
        (Vec::from_iter(kept.cloned()), Vec::from_iter(open))
    });
    let Some(best) = kept.first() else { return Ok(()) };
    save(session, best)?;

    let (mut wanted, mut bytes) = (Vec::new(), 0);
    for folder in kept.iter().map(|cycle| session.home.artifacts_of(cycle)).filter(|it| it.exists())
    {
        for entry in WalkDir::new(&folder) {
            let found = entry.and_then(|entry| entry.metadata()).doing("list the artifacts")?;
            bytes += if found.is_file() { found.len() } else { 0 };
        }
        wanted.extend((bytes <= MOST_ARTIFACT_BYTES).then_some(folder));
    }
    // While it is there, the best's further runs copy nothing.
    wanted.push(SetAside::note(&session.base, &best.tree));
    let mut all = files::paths_in(&session.home.artifacts())?;
    all.extend(files::paths_in(&SetAside::all_in(&session.base))?);
    let is_open =
        |path: &Path| open.iter().any(|tree| path.file_prefix() == Some(tree.to_string().as_ref()));
    all.retain(|path| !wanted.contains(path) && !is_open(path));
    all.iter().try_for_each(|path| files::remove(path))
}
