//! `optimize_results.tsv`: a view of the journal that `cut`, pandas and spreadsheets read as it is.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::state::{Row, State};
use crate::error::{Doing, Result};
use crate::files::{Stamp, if_present, write_atomically};
use crate::repo::{Repo, ignore_pattern};
use crate::text::{figure, one_line};

const HEADER: &str = "timestamp\tcommit\tmetric\tstatus\tdescription\tduration\tcycle\t\
    metric_name\tdirection\treason\tunit\truns\tgain\tgain_low\tgain_high\tnoise\tagent\ttokens\t\
    cost\tconfirmed_start\tconfirmed_best\tconfirmed_gain\tconfirmed_low\tconfirmed_high\t\
    confirmed_pairs\tparent";
/// The columns before `confirmed_start`, which only `drop` changes once they are written.
const SETTLED_COLUMNS: usize = 19;
/// The first release wrote this many.
const FEWEST_COLUMNS: usize = 25;

pub struct Tsv {
    pub path: PathBuf,
    /// How the file looked after the last write, and how many rows it had.
    written: Option<(Stamp, usize)>,
}

/// Text that stays one cell, and that no spreadsheet takes for a formula.
pub fn cell(text: &str) -> String {
    let line = one_line(text, 500);
    if line.starts_with(['=', '+', '-', '@', '"']) { format!("'{line}") } else { line }
}

impl Tsv {
    pub fn at(path: PathBuf) -> Tsv {
        Tsv { path, written: None }
    }

    /// Keeps the log, its report, its draft and its archives out of `git status`.
    pub fn exclude(path: &Path, repo: &Repo) -> Result<()> {
        let Ok(inside) = path.strip_prefix(&repo.root) else { return Ok(()) };
        repo.exclude(&ignore_pattern(inside))?;
        repo.exclude(&ignore_pattern(&inside.with_extension("html")))?;
        repo.exclude(&(ignore_pattern(inside) + ".part"))?;
        repo.exclude(&(ignore_pattern(&inside.with_extension("")) + ".archived-*"))
    }

    /// Whether `other` is the log at `path`, its draft or one of its archives.
    pub fn owns(path: &Path, other: &Path) -> bool {
        let archives = format!("{}.archived-", path.with_extension("").display());
        other == path
            || other == path.with_added_extension("part")
            || other.to_string_lossy().starts_with(&archives)
    }

    /// Adds the rows that the file lacks. Returns where a file that was in the way has been put.
    pub fn update(&mut self, state: &State) -> Result<Option<PathBuf>> {
        let now = fs::metadata(&self.path).ok().map(|found| Stamp::of(&found));
        let Some((_, count)) = self.written.filter(|(stamp, _)| Some(*stamp) == now) else {
            return self.rewrite(state);
        };
        let lines: String = state.rows[count..].iter().map(|row| line(state, row) + "\n").collect();
        self.written = None;
        OpenOptions::new()
            .append(true)
            .open(&self.path)
            .and_then(|mut file| file.write_all(lines.as_bytes()))
            .doing(format!("write {}", self.path.display()))?;
        self.note_written(state).map(|()| None)
    }

    /// The whole log as text.
    pub fn text(state: &State) -> String {
        lines(state).join("\n") + "\n"
    }

    pub fn rewrite(&mut self, state: &State) -> Result<Option<PathBuf>> {
        let lines = lines(state);
        let superseded: Vec<String> = state.superseded.iter().map(|row| line(state, row)).collect();
        let archived = make_way(&self.path, |found| is_start_of(found, &lines, &superseded))?;
        write_atomically(&self.path, (lines.join("\n") + "\n").as_bytes())?;
        self.note_written(state).map(|()| archived)
    }

    fn note_written(&mut self, state: &State) -> Result<()> {
        let found = fs::metadata(&self.path).doing(format!("read {}", self.path.display()))?;
        self.written = Some((Stamp::of(&found), state.rows.len()));
        Ok(())
    }
}

/// Archives the file at `path` unless `is_ours`, and says where.
pub fn make_way(path: &Path, is_ours: impl Fn(&str) -> bool) -> Result<Option<PathBuf>> {
    let action = || format!("write {}", path.display());
    fs::create_dir_all(path.parent().expect("the log's path is absolute")).doing(action())?;
    let Some(found) = if_present(fs::read(path)).doing(action())? else { return Ok(None) };
    if is_ours(&String::from_utf8_lossy(&found)) {
        return Ok(None);
    }
    let when = Timestamp::now().strftime("%Y%m%d-%H%M%S").to_string();
    let name = |count: u32| {
        let count = if count > 1 { format!("-{count}") } else { String::new() };
        let archive = path.with_extension(format!("archived-{when}{count}"));
        archive.with_added_extension(path.extension().unwrap_or_default())
    };
    let archive = (1..).map(name).find(|archive| !archive.exists()).expect("there is no end");
    fs::rename(path, &archive).doing(format!("archive {}", path.display()))?;
    Ok(Some(archive))
}

/// Whether `found` holds nothing but earlier writes of `lines`, the last perhaps cut short.
fn is_start_of(found: &str, lines: &[String], superseded: &[String]) -> bool {
    let mut ours = lines.iter();
    found.split_inclusive('\n').all(|found| {
        let Some(ours) = ours.next() else { return false };
        let Some(found) = found.strip_suffix('\n') else { return ours.starts_with(found) };
        [ours].into_iter().chain(superseded).any(|ours| {
            let (found, ours) = (found.split('\t'), ours.split('\t'));
            (FEWEST_COLUMNS..=ours.clone().count()).contains(&found.clone().count())
                && found.take(SETTLED_COLUMNS).eq(ours.take(SETTLED_COLUMNS))
        })
    })
}

fn lines(state: &State) -> Vec<String> {
    [HEADER.to_owned()].into_iter().chain(state.rows.iter().map(|row| line(state, row))).collect()
}

fn line(state: &State, Row { at, cycle, spend, .. }: &Row) -> String {
    let aim = state.settings.aim.as_ref();
    let unit = state.facts.as_ref().and_then(|facts| facts.layout.unit.as_deref());
    let number = |value: Option<f64>, digits| value.map(|v| figure(v, digits)).unwrap_or_default();
    // An exact eval's value stands as it was printed; an estimate needs no seventeen digits.
    let exact = cycle.noise == Some(0.0);
    let metric = match cycle.metric {
        Some(value) if exact && (1e-5..1e15).contains(&value.abs()) => value.to_string(),
        value => number(value, if exact { 15 } else { 8 }),
    };
    let gain_digits = if exact { 10 } else { 5 };
    let fresh = state.confirmation_of(cycle);
    [
        at.strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
        cycle.commit.short().to_owned(),
        metric,
        cycle.status.as_str().to_owned(),
        cell(&cycle.description),
        format!("{:.2}", cycle.seconds),
        cycle.number.to_string(),
        cell(aim.map_or("", |aim| &aim.metric)),
        aim.map_or("", |aim| aim.direction.as_str()).to_owned(),
        cell(&one_line(&cycle.reason.to_string(), 300)),
        cell(unit.unwrap_or_default()),
        cycle.runs.to_string(),
        number(cycle.gain.map(|gain| gain.estimate), gain_digits),
        number(cycle.gain.map(|gain| gain.low), gain_digits),
        number(cycle.gain.map(|gain| gain.high), gain_digits),
        number(cycle.noise, 4),
        cell(&one_line(&cycle.agent, 60)),
        spend.tokens().map(|tokens| tokens.to_string()).unwrap_or_default(),
        number(spend.dollars(), 6),
        number(fresh.map(|fresh| fresh.before), 10),
        number(fresh.map(|fresh| fresh.after), 10),
        number(fresh.map(|fresh| fresh.gain.estimate), 6),
        number(fresh.map(|fresh| fresh.gain.low), 6),
        number(fresh.map(|fresh| fresh.gain.high), 6),
        fresh.map(|fresh| fresh.pairs.to_string()).unwrap_or_default(),
        if cycle.number == 0 { String::new() } else { cycle.built_on().cycle.to_string() },
    ]
    .join("\t")
}
