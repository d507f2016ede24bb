//! Seeds written in code: where they are, which of them to vary, and the code with others in place.

mod code;
mod only;
mod reach;
mod sites;

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

pub use only::only_reseeds;
pub use reach::sources_behind;

use crate::files::has_extension;
use sites::{Purpose, Site};

/// Between the numbers that stand in for different seeds, which may be meant as different streams.
const STRIDE: u32 = 7919;

/// A file's text, or a command line.
#[derive(Debug, Clone, PartialEq)]
pub struct Source {
    pub path: PathBuf,
    pub text: String,
}

/// One seed, where it is written.
#[derive(Debug, Clone, PartialEq)]
pub struct Written {
    pub path: PathBuf,
    /// From 1.
    pub line: usize,
    /// The seed's bytes within that line.
    pub columns: Range<usize>,
    pub number: String,
    /// What is added to the run's seed to take its place.
    offset: u32,
    span: Range<usize>,
    /// It is the `5` of `for seed in range(5)`.
    is_count: bool,
}

/// What the starting version does about seeds, and so what is varied in any version.
#[derive(Debug, Clone)]
pub struct Seeded {
    /// The numbers that are varied, in order. A version's seeds are paired with the start's by it.
    numbers: Vec<String>,
    left: Vec<(PathBuf, String, Purpose)>,
    /// The files that hold a seed, or name one.
    pub files: BTreeSet<PathBuf>,
    /// Those that are left alone because they pick the data.
    pub of_data: Vec<Written>,
}

impl Seeded {
    /// `checks` are the holdout's own scripts.
    pub fn of(start: &[Source], checks: &[Source]) -> Seeded {
        let all = [start, checks].concat();
        let found = sites::find(&all);
        let of_eval = || found.sites.iter().filter(|site| site.source < start.len());
        // A word such as `test` is only a hint, which cannot be right of every seed there is.
        let trusts_hints = of_eval().any(|site| site.purpose == Purpose::Training);
        let trains = |site: &&Site| match site.purpose {
            _ if found.reads_upslope_seed => false,
            Purpose::Training => true,
            Purpose::MaybeData => !trusts_hints,
            Purpose::Split => false,
        };
        let mut numbers = Vec::new();
        for site in of_eval().filter(trains) {
            if !numbers.contains(&site.number) {
                numbers.push(site.number.clone());
            }
        }
        // Scripts that split the data by one number must agree, or training sees the test set.
        let is_varied = |site: &&Site| {
            let follows = trains(site) || found.splits_by_name;
            follows && numbers.contains(&site.number)
        };
        let left: Vec<&Site> = found.sites.iter().filter(|site| !is_varied(site)).collect();
        let of_data = left.iter().filter(|site| site.source < start.len() && !trains(site));
        let of_data = of_data.filter(|_| !found.reads_upslope_seed);
        let files = found.sources.iter().map(|source| &all[*source]);
        Seeded {
            of_data: of_data.map(|site| written(&all, site, 0)).collect(),
            left: left.iter().map(|site| identity(&all, site)).collect(),
            files: files.filter(|file| !file.is_command()).map(|file| file.path.clone()).collect(),
            numbers,
        }
    }

    /// The seeds to vary in a version: the start's, and any that a change has added or moved.
    pub fn varied_in(&self, sources: &[Source]) -> Vec<Written> {
        let mut sites = sites::find(sources).sites;
        sites.retain(|site| !self.left.contains(&identity(sources, site)));
        // Where the start has none, a new constant of that name is more likely a hash's.
        sites.retain(|site| site.is_argument || !self.numbers.is_empty());
        let is_there = |number: &String| sites.iter().any(|site| site.number == *number);
        let mut ranks: Vec<Option<&String>> =
            self.numbers.iter().map(|number| is_there(number).then_some(number)).collect();
        let mut varied = Vec::new();
        for site in &sites {
            let number = &site.number;
            let known = ranks.iter().position(|rank| *rank == Some(number));
            let rank = known.or(ranks.iter().position(Option::is_none)).unwrap_or(ranks.len());
            ranks.resize(ranks.len().max(rank + 1), None);
            ranks[rank] = Some(number);
            varied.push(written(sources, site, rank as u32 * STRIDE));
        }
        varied
    }
}

fn identity(sources: &[Source], site: &Site) -> (PathBuf, String, Purpose) {
    (sources[site.source].path.clone(), site.number.clone(), site.purpose)
}

fn written(sources: &[Source], site: &Site, offset: u32) -> Written {
    let Source { path, text } = &sources[site.source];
    let (before, span) = (&text[..site.span.start], site.span.clone());
    let column = before.len() - before.rfind('\n').map_or(0, |end| end + 1);
    Written {
        path: path.clone(),
        line: before.matches('\n').count() + 1,
        columns: column..column + span.len(),
        number: site.number.clone(),
        is_count: site.is_count,
        offset,
        span,
    }
}

impl Written {
    /// What takes its place in a run with this seed.
    pub fn replacement(&self, seed: u32) -> String {
        let first = seed.saturating_add(self.offset).min(i32::MAX as u32);
        if self.is_count {
            format!("{first}, {first} + {}", self.number)
        } else {
            first.to_string()
        }
    }

    pub fn is_compiled(&self) -> bool {
        code::is_compiled(&self.path)
    }
}

impl Source {
    /// The command of a plan's `key`.
    pub fn command(key: &str, line: &str) -> Source {
        Source { path: format!("`{key}`").into(), text: line.to_owned() }
    }

    pub fn is_command(&self) -> bool {
        self.path.as_os_str().as_encoded_bytes().starts_with(b"`")
    }

    /// None if none of `seeds` is in it.
    pub fn reseeded(&self, seeds: &[Written], seed: u32) -> Option<String> {
        let mut own = seeds.iter().filter(|written| written.path == self.path).rev().peekable();
        own.peek()?;
        let mut text = self.text.clone();
        own.for_each(|own| text.replace_range(own.span.clone(), &own.replacement(seed)));
        Some(text)
    }
}

/// Whether a file is code or settings, and not prose or data.
pub fn may_hold_seed(path: &Path) -> bool {
    let kinds = [
        "py", "sh", "bash", "r", "jl", "rb", "pl", "lua", "m", "js", "mjs", "cjs", "ts", "mk",
        "yaml", "yml", "toml", "json", "ini", "cfg", "conf", "gin", "txt",
    ];
    path.extension().is_none() || has_extension(path, &kinds) || code::is_compiled(path)
}

#[cfg(test)]
mod tests;
