//! A version as it runs on one seed. The seeds in its code are changed in a tree that only the
//! eval's copy ever holds, so no commit has them.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::driver::Session;
use crate::error::{Doing, Result};
use crate::journal::{Command, SeedHandling, Seeds};
use crate::judge::OWN_SEED;
use crate::plan::Target;
use crate::repo::{Changes, Id, Mode, Repo};
use crate::scope::seeds::{Seeded, Source, Written, may_hold_seed};
use crate::slot::Seeding;

/// Code multiplies its seed, as in `seed * 1000 + rank`, and NumPy takes only 32 bits.
const MOST_IN_CODE: u32 = 4_000_000;

/// Gives a file's text in a version. The path is from the top of the checkout.
pub(super) type Reader<'a> = &'a dyn Fn(&Id, &Path) -> Result<Option<String>>;

pub(super) fn new_seed(seeds: &Seeds) -> u32 {
    fastrand::u32(1..if seeds.are_varied() { MOST_IN_CODE } else { 1 << 31 })
}

/// The seeds that are varied in one version.
pub(super) struct Varied {
    /// The eval's command, the holdout's, and then files.
    sources: Vec<Source>,
    pub seeds: Vec<Written>,
}

impl Varied {
    pub(super) fn of(
        repo: &Repo,
        target: &Target,
        known: &Seeds,
        [start, version]: [&Id; 2],
        read: Reader<'_>,
    ) -> Result<Varied> {
        let eval = Source::command("eval", &target.eval);
        let holdout = Source::command("holdout", target.holdout.as_deref().unwrap_or_default());
        let mut sources = vec![eval.clone(), holdout.clone()];
        use SeedHandling::{Given, Unseeded};
        if !known.are_varied() && !matches!(known.handling, Unseeded | Given { varies_added: true })
        {
            return Ok(Varied { sources, seeds: Vec::new() });
        }
        let texts = |version, paths: &mut dyn Iterator<Item = &PathBuf>| {
            let source = |path: &PathBuf| {
                // What is not UTF-8 could not be written back.
                let text = read(version, path)?.filter(|text| !text.contains('\u{fffd}'));
                Ok(text.map(|text| Source { path: path.clone(), text }))
            };
            paths.map(source).filter_map(Result::transpose).collect::<Result<Vec<_>>>()
        };
        let seeded = Seeded::of(
            &[vec![eval], texts(start, &mut known.files.iter())?].concat(),
            &[vec![holdout], texts(start, &mut known.holdout_files.iter())?].concat(),
        );
        let changed = repo.changes(start, version)?;
        let changed = changed.keys().filter(|path| may_hold_seed(path));
        let paths: BTreeSet<_> =
            known.files.iter().chain(&known.holdout_files).chain(changed).collect();
        sources.extend(texts(version, &mut paths.into_iter())?);
        let mut seeds = seeded.varied_in(&sources);
        seeds.retain(|seed| known.varies_compiled || !seed.is_compiled());
        Ok(Varied { sources, seeds })
    }

    /// The eval's or the holdout's line for a run on `seed`.
    pub(super) fn line(&self, command: Command, seed: u32) -> String {
        let source = &self.sources[usize::from(command == Command::Holdout)];
        let varied = source.reseeded(&self.seeds, seed).filter(|_| seed != OWN_SEED);
        varied.unwrap_or_else(|| source.text.clone())
    }

    pub(super) fn in_files(&self) -> impl DoubleEndedIterator<Item = &Written> {
        self.seeds.iter().filter(|seed| self.sources[2..].iter().any(|file| file.path == seed.path))
    }

    fn files(&self, seed: u32) -> impl Iterator<Item = (&Path, String)> {
        let files = self.sources.iter().filter(move |file| seed != OWN_SEED && !file.is_command());
        files.filter_map(move |file| Some((&*file.path, file.reseeded(&self.seeds, seed)?)))
    }
}

pub(super) fn varied_in(
    session: &Session,
    target: &Target,
    known: &Seeds,
    version: &Id,
) -> Result<Varied> {
    let start = session.with_state(|state| state.climbed_from().clone());
    let read = |version: &Id, path: &Path| session.base.text_of(version, path);
    Varied::of(&session.repo, target, known, [&start, version], &read)
}

/// What a run of the eval or the holdout on `seed` is given, and its command.
pub(super) fn prepare(
    session: &Session,
    target: &Target,
    known: &Seeds,
    (version, command, seed): (&Id, Command, u32),
) -> Result<(Seeding, String)> {
    let (repo, varied) = (&session.repo, varied_in(session, target, known, version)?);
    let mut changes = Changes::new();
    for (path, text) in varied.files(seed) {
        let mode = match repo.entry(version, path)? {
            Some(entry) => entry.mode,
            None => untracked_mode(&session.base.root.join(path))?,
        };
        changes.insert(path.to_owned(), Some(repo.write(path, text.as_bytes(), mode)?));
    }
    let files = (!changes.is_empty()).then(|| repo.edit(version, &changes)).transpose()?;
    let is_compiled = files.is_some() && varied.seeds.iter().any(Written::is_compiled);
    Ok((Seeding { seed, files, is_compiled }, varied.line(command, seed)))
}

fn untracked_mode(file: &Path) -> Result<Mode> {
    let found = std::fs::metadata(file).doing(format!("read {}", file.display()))?;
    Ok(if found.permissions().mode() & 0o100 == 0 { Mode::File } else { Mode::Executable })
}
