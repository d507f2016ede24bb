//! A list of sources as one glob that covers no test and no benchmark.
//!
//! It is one glob because the probe proves each by itself, and a source for another platform or
//! feature is rightly unread.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use globset::GlobBuilder;

use super::project::{Project, is_check, is_foreign};
use crate::scope::is_test;

/// A longer list is no longer read by anyone.
const MOST_LISTED: usize = 40;

/// The widest that is safe, so that an agent can add files where possible.
pub(super) fn glob(
    project: &Project,
    sources: &[PathBuf],
    benchmarks: &[PathBuf],
) -> Option<String> {
    let is_barred =
        |path: &&PathBuf| is_check(path) || is_foreign(path) || benchmarks.contains(path);
    let sources: Vec<&PathBuf> = sources.iter().filter(|path| !is_barred(path)).collect();
    sources.first()?;
    let folders: BTreeSet<&Path> = sources.iter().filter_map(|path| path.parent()).collect();
    let each = |pattern: &dyn Fn(&Path) -> String| sources.iter().map(|it| pattern(it)).collect();
    let of_its_kind = |folder: &Path, source: &Path, depth: &str| {
        let kind = source.extension().unwrap_or_default().to_string_lossy();
        format!("{}/{depth}*.{kind}", escaped(folder)).trim_start_matches('/').to_owned()
    };
    let deep: BTreeSet<String> = each(&|source| match source
        .ancestors()
        .filter(|up| *up != "" && folders.contains(up))
        .last()
    {
        Some(top) => of_its_kind(top, source, "**/"),
        None => escaped(source),
    });
    let flat = each(&|source| of_its_kind(source.parent().unwrap_or(source), source, ""));
    let listed: BTreeSet<String> = each(&escaped);

    let barred_by = |patterns: &BTreeSet<String>| -> Vec<&PathBuf> {
        let glob = GlobBuilder::new(&joined(patterns)).literal_separator(true).build();
        let glob = glob.expect("the names are escaped").compile_matcher();
        project.files.iter().filter(is_barred).filter(|path| glob.is_match(path)).collect()
    };
    let is_clean = |patterns: &&BTreeSet<String>| {
        patterns.len() <= MOST_LISTED && barred_by(patterns).is_empty()
    };
    // A climb protects such tests even where a glob covers them.
    let is_safe = |patterns: &&BTreeSet<String>| barred_by(patterns).iter().all(|it| is_test(it));
    let clean = [&deep, &flat, &listed].into_iter().find(is_clean);
    Some(joined(clean.or([&deep, &flat].into_iter().find(is_safe)).unwrap_or(&listed)))
}

fn escaped(path: &Path) -> String {
    globset::escape(&path.to_string_lossy()).replace(',', "[,]")
}

/// `a/x.c` and `a/y.c` as `a/{x,y}.c`.
fn joined(patterns: &BTreeSet<String>) -> String {
    let first = patterns.first().expect("there is a source");
    // Named literally, a Rust source would have its inline tests open to change.
    if patterns.len() == 1 && (first.contains('*') || !first.ends_with(".rs")) {
        return first.clone();
    }
    let ends = if patterns.len() == 1 { &['/'][..] } else { &['/', '.'] };
    let heads = first.rmatch_indices(ends).map(|(at, _)| &first[..=at]);
    let mut heads = heads.filter(|head| patterns.iter().all(|it| it.starts_with(head)));
    let head = heads.next().unwrap_or_default();
    let rests: Vec<&str> = patterns.iter().map(|pattern| &pattern[head.len()..]).collect();
    let mut tails = rests[0].match_indices(['/', '.']).map(|(at, _)| &rests[0][at..]);
    let is_shared = |tail: &&str| {
        let fits = |own: &str| !own.is_empty() && !own.ends_with("**");
        rests.iter().all(|rest| rest.strip_suffix(tail).is_some_and(fits))
    };
    let tail = tails.find(is_shared).unwrap_or_default();
    let own: Vec<&str> = rests.iter().map(|rest| &rest[..rest.len() - tail.len()]).collect();
    format!("{head}{{{}}}{tail}", own.join(","))
}
