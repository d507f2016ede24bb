//! Finds the start's seeds, and decides from the baseline's runs whether they can be varied.

use std::path::{Path, PathBuf};

use super::intro::as_typed;
use crate::driver::climb::{Climb, seeding};
use crate::error::{Error, Result};
use crate::journal::{Sample, SeedHandling, Seeds, WhyFixed};
use crate::judge::{Judge, OWN_SEED};
use crate::metric::require::{self, Relation};
use crate::scope::read_script;
use crate::scope::seeds::{Seeded, Source, Written, may_hold_seed, sources_behind};
use crate::slot::Ran;
use crate::text;

const VARIABLE: &str = "UPSLOPE_SEED";

/// Leaves out the files that the eval is known to write.
pub(super) fn find(climb: &Climb) -> Result<Seeds> {
    let Climb { session, target, copies, facts, .. } = climb;
    let (repo, scope) = (&session.repo, &copies.scope);
    let start = session.with_state(|state| state.climbed_from().clone());
    let present = session.base.files_at(&start)?;
    let is_own = |path: &Path| {
        let is_linked =
            scope.is_in_submodule(path) || scope.shared().iter().any(|top| path.starts_with(top));
        present.binary_search_by(|there| (**there).cmp(path)).is_ok() && !is_linked
    };
    let read = |path: &Path| match path.strip_prefix(&repo.root) {
        Ok(inside) if is_own(inside) && !facts.outputs.iter().any(|made| made == inside) => {
            session.base.text_of(&start, inside)
        }
        _ if !path.starts_with(&repo.root)
            && scope.scripts().iter().any(|script| script == path) =>
        {
            read_script(path)
        }
        _ => Ok(None),
    };
    let behind = |key, command: &str, also: &str, editable: &[PathBuf]| {
        let files = sources_behind(&format!("{command}\n{also}"), &repo.folder(), editable, &read)?;
        let inside = |file: Source| Source {
            path: file.path.strip_prefix(&repo.root).unwrap_or(&file.path).to_owned(),
            ..file
        };
        Ok::<Vec<_>, Error>(
            [Source::command(key, command)]
                .into_iter()
                .chain(files.into_iter().map(inside))
                .collect(),
        )
    };
    let editable = present.iter().filter(|path| scope.is_editable(path));
    let editable: Vec<PathBuf> = editable.map(|path| repo.root.join(path)).collect();
    let compile = session.plan.work.compile.as_deref().unwrap_or_default();
    let of_eval = behind("eval", &target.eval, compile, &editable)?;
    let mut of_holdout = behind("holdout", target.holdout.as_deref().unwrap_or_default(), "", &[])?;
    let is_evals = |path: &PathBuf| of_eval.iter().any(|source| source.path == *path);
    of_holdout.retain(|source| !is_evals(&source.path));

    let seeded = Seeded::of(&of_eval, &of_holdout);
    let (varied, in_holdout) = (seeded.varied_in(&of_eval), seeded.varied_in(&of_holdout));
    let has_no_copy = |seed: &&Written| {
        let is_file = seeded.files.contains(&seed.path);
        seed.path.is_absolute() || (target.in_place && is_file && !scope.is_editable(&seed.path))
    };
    // Compiled code and packages are out of the search's reach, but not out of git's.
    let mentions = repo.files_holding(&[VARIABLE])?.iter().any(|path| may_hold_seed(path))
        || of_eval.iter().any(|source| source.text.contains(VARIABLE));
    let fixed = |why| SeedHandling::Fixed(why);
    let handling = match varied.iter().chain(&in_holdout).find(has_no_copy) {
        _ if varied.is_empty() && mentions => {
            SeedHandling::Given { varies_added: !target.fixes_seeds }
        }
        _ if varied.is_empty() && !seeded.of_data.is_empty() => fixed(WhyFixed::PicksData),
        _ if varied.is_empty() && target.fixes_seeds => SeedHandling::Untouched,
        _ if varied.is_empty() => SeedHandling::Unseeded,
        _ if target.fixes_seeds => fixed(WhyFixed::Asked),
        Some(seed) => fixed(WhyFixed::NoCopy(as_typed(session, &seed.path))),
        None => SeedHandling::Varied,
    };
    let places = if varied.is_empty() { &seeded.of_data } else { &varied };
    let places = places.iter().map(|seed| place_of(climb, &seeded, seed)).collect();
    let inside = seeded.files.iter().filter(|path| path.is_relative()).cloned();
    let (files, holdout_files) = inside.partition(is_evals);
    let varies_compiled = handling == SeedHandling::Varied;
    Ok(Seeds { handling, places, files, holdout_files, varies_compiled, own_value: None })
}

fn place_of(Climb { session, .. }: &Climb, seeded: &Seeded, seed: &Written) -> String {
    let place = match seeded.files.contains(&seed.path) {
        true => format!("{}:{}", as_typed(session, &seed.path), seed.line),
        false => seed.path.display().to_string(),
    };
    text::one_line(&session.secrets.mask(&format!("{place} ({})", seed.number)), 100)
}

pub(super) fn tell(climb: &Climb) {
    let seeds = &climb.facts.seeds;
    let Some(mut words) = climb.seeds_in_words(None) else { return };
    words[..1].make_ascii_uppercase();
    if seeds.are_varied() {
        words += ", for the eval only: commits keep yours, and `seeds: fixed` leaves it alone";
    }
    climb.session.tell(words);
}

/// The baseline opens on the code as it is written, so that what it downloads or caches is the
/// user's own, and a failure there is not blamed on another seed.
pub(super) fn next(climb: &Climb, judge: &Judge, samples: &[Sample]) -> u32 {
    let seeds = &climb.facts.seeds;
    let opening = (samples.is_empty() && seeds.are_varied()).then_some(OWN_SEED);
    let repeat = judge.baseline_seed(&climb.first_costs());
    opening.or(repeat).unwrap_or_else(|| seeding::new_seed(seeds))
}

pub(super) fn is_own(sample: &Sample) -> bool {
    sample.seed == Some(OWN_SEED)
}

/// What is wrong with a run on another seed, given one on the user's `own`.
pub(super) fn breakage(climb: &Climb, own: &Sample, other: &Sample, ran: &Ran) -> Option<String> {
    let failed_check = || climb.facts.layout.offence(ran.printed.as_ref()?);
    // Such as a checksum that must stay what it is.
    let mut limits =
        climb.target.require.iter().filter(|limit| limit.comparison == Relation::Equal);
    let fault = other.fault.clone().or_else(failed_check).map(|fault| fault.to_string());
    fault.or_else(|| {
        limits.find_map(|limit| require::check(limit, &other.values, &own.values).err())
    })
}

pub(super) fn fix_for_breaking(climb: &mut Climb, how: &str) {
    let how = text::one_line(&climb.session.secrets.mask(how), 160);
    climb.facts.seeds.handling = SeedHandling::Fixed(WhyFixed::Breaks(how));
}

/// Takes in the baseline's latest good run.
pub(super) fn learn(climb: &mut Climb, samples: &[Sample]) -> Result<()> {
    if !climb.facts.seeds.are_varied() {
        return Ok(());
    }
    match samples {
        [first] => {
            // A file of results may name the seed that they were made with.
            climb.facts.seeds = Seeds { own_value: first.value, ..find(climb)? }
        }
        // Most likely a timing, whose seed picks only the input and is not worth a build.
        [first, second] if first.value != second.value => {
            climb.facts.seeds.varies_compiled = false;
            let Climb { session, target, facts, .. } = &*climb;
            let start = session.with_state(|state| state.climbed_from().clone());
            if seeding::varied_in(session, target, &facts.seeds, &start)?.seeds.is_empty() {
                climb.facts.seeds.handling = SeedHandling::Fixed(WhyFixed::Compiled);
            }
        }
        _ => {}
    }
    Ok(())
}

/// Where no run has differed, no seed matters, and one that a change brings is part of that change.
pub(super) fn settle(seeds: &mut Seeds, is_exact: bool) {
    match seeds.handling {
        SeedHandling::Varied if is_exact => {
            seeds.handling = SeedHandling::Fixed(WhyFixed::ChangesNothing)
        }
        SeedHandling::Unseeded | SeedHandling::Given { .. } if is_exact => {
            seeds.handling = SeedHandling::Untouched
        }
        _ => {}
    }
}

/// A figure on one seed does not compare with one on any seed.
pub(crate) fn check_unchanged(Climb { facts, target, .. }: &Climb) -> Result<()> {
    let was_fixed = facts.seeds.handling == SeedHandling::Fixed(WhyFixed::Asked);
    match if target.fixes_seeds { facts.seeds.are_varied() } else { was_fixed } {
        false => Ok(()),
        true => Err(Error::usage(
            "`seeds` has changed since this climb began, so its figures no longer compare",
        )
        .fix(
            "change it back, or start anew with `upslope run --fresh`, which archives this climb",
        )),
    }
}
