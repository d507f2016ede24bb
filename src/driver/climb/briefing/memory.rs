//! What a prompt carries of the climb so far. Its size does not grow with the number of cycles.

use std::collections::HashSet;

use super::comments;
use crate::error::Result;
use crate::journal::{Cycle, Reason, State, Status};
use crate::plan::AgentSpec;
use crate::repo::Repo;
use crate::text::{self, figure};

const LATEST_KEEPS: usize = 10;
const LARGEST_KEEPS: usize = 10;
const NEAR_MISSES: usize = 6;
/// They are chosen from this many of the latest: older ones were measured on other code.
const RECENT_NEAR_MISSES: usize = 30;
const MOST_FOUND: usize = 30;
const LATEST_DEAD_ENDS: usize = 15;
/// Of the tuner's settings: those that did not work at all, and as many of the others.
const LATEST_SETTINGS: usize = 8;
const OLDER_DEAD_ENDS: usize = 20;
/// Failures in a row before the prompt changes course, and before it changes again.
const STALL: usize = 5;
const CYCLES_PER_COURSE: usize = 2;

#[derive(Default)]
pub(super) struct Memory {
    pub tally: String,
    pub keeps: Vec<String>,
    pub near_misses: Vec<String>,
    pub dead_ends: Vec<String>,
    pub failed_settings: Vec<String>,
    pub course: String,
    /// The latest recent cycle whose output tells why it failed.
    pub last_failure: Option<u32>,
}

fn gain_of(cycle: &Cycle) -> f64 {
    cycle.gain.map_or(f64::NEG_INFINITY, |gain| gain.estimate)
}

/// The `count` with the largest gains, without sorting them all.
fn largest(mut cycles: Vec<&Cycle>, count: usize) -> Vec<&Cycle> {
    let by_gain =
        |a: &&Cycle, b: &&Cycle| gain_of(b).total_cmp(&gain_of(a)).then(b.number.cmp(&a.number));
    if cycles.len() > count {
        cycles.select_nth_unstable_by(count, by_gain);
        cycles.truncate(count);
    }
    cycles
}

/// A sweep's settings would crowd out the ideas, so they have a list of their own.
fn failed_ideas(state: &State) -> impl DoubleEndedIterator<Item = &Cycle> {
    state.attempts().filter(|cycle| cycle.status != Status::Keep && cycle.agent != AgentSpec::TUNE)
}

/// The recent changes that seemed to gain and were not kept, the largest gain first.
pub(super) fn seeming_gains(state: &State) -> Vec<Cycle> {
    let is_near = |cycle: &&Cycle| {
        cycle.status == Status::Discard && cycle.side.is_none() && gain_of(cycle) > 0.0
    };
    let recent = failed_ideas(state).rev().filter(is_near).take(RECENT_NEAR_MISSES);
    let mut gains: Vec<Cycle> = recent.cloned().collect();
    gains.sort_by(|a, b| gain_of(b).total_cmp(&gain_of(a)));
    gains
}

/// Those of `gains` that are worth another look.
pub(super) fn near_misses(repo: &Repo, gains: Vec<Cycle>) -> Result<Vec<Cycle>> {
    let mut near = Vec::new();
    for cycle in gains {
        if near.len() < NEAR_MISSES && !comments::are_all_that_changed(repo, &cycle)? {
            near.push(cycle);
        }
    }
    Ok(near)
}

pub(super) fn recall(state: &State, near_misses: &[Cycle]) -> Memory {
    if state.cycles() == 0 {
        return Memory::default();
    }
    let all_keeps: Vec<&Cycle> = state.keeps().collect();
    let (earlier, latest) = all_keeps.split_at(all_keeps.len().saturating_sub(LATEST_KEEPS));
    let keeps = [largest(earlier.to_vec(), LARGEST_KEEPS), latest.to_vec()].concat();

    let is_listed = |cycle: &&Cycle| near_misses.iter().any(|near| near.number == cycle.number);
    let rest: Vec<&Cycle> = failed_ideas(state).filter(|cycle| !is_listed(cycle)).collect();
    let (older, latest) = rest.split_at(rest.len().saturating_sub(LATEST_DEAD_ENDS));
    // An even sample of the older ones, which shifts from cycle to cycle.
    let size = older.len().min(OLDER_DEAD_ENDS);
    let shifted = |index: usize| index * older.len() / size + state.cycles() as usize;
    let mut seen: HashSet<&str> = latest.iter().map(|cycle| &*cycle.description).collect();
    let sample = (0..size).map(|index| &older[shifted(index) % older.len()]);
    let mut dead_ends =
        lines(sample.filter(|cycle| seen.insert(&cycle.description)).copied().collect(), None);
    dead_ends.extend(lines(latest.to_vec(), state.best()));
    let settings = |has_value: bool| {
        let failed = state.attempts().rev().filter(move |cycle| {
            cycle.agent == AgentSpec::TUNE
                && cycle.status != Status::Keep
                && (cycle.status == Status::Discard) == has_value
        });
        failed.take(LATEST_SETTINGS)
    };
    let failed_settings = lines(settings(false).chain(settings(true)).collect(), None);

    let streak = state.since_best().iter().filter(|row| row.cycle.agent != AgentSpec::TUNE).count();
    let listed = keeps.len() + near_misses.len() + dead_ends.len() + failed_settings.len();
    let unlisted = (state.cycles() as usize).saturating_sub(listed);
    let coverage =
        if unlisted == 0 { String::new() } else { format!("; {unlisted} are not listed here") };
    let has_output = |cycle: &&Cycle| {
        cycle.runs > 0
            && cycle.agent != AgentSpec::TUNE
            && (matches!(cycle.status, Status::Crash | Status::Timeout)
                || matches!(cycle.reason, Reason::GuardFailed(_)))
    };
    Memory {
        tally: format!(
            "{} so far, {} kept{coverage}. Each line gives the change, the value and the verdict; \
             a positive gain is an improvement.",
            text::count(state.cycles() as usize, "cycle"),
            all_keeps.len()
        ),
        keeps: lines(keeps, None),
        course: course(streak, near_misses.len()),
        near_misses: lines(near_misses.iter().collect(), None),
        dead_ends,
        failed_settings,
        last_failure: state.attempts().rev().take(3).find(has_output).map(|cycle| cycle.number),
    }
}

/// The latest cycles whose description or reason has every word of `query`.
pub(super) fn search(state: &State, query: &str) -> String {
    let query = query.to_lowercase();
    let mentions = |cycle: &&Cycle| {
        let text = format!("{} {}", cycle.description, cycle.reason).to_lowercase();
        query.split_whitespace().all(|word| text.contains(word))
    };
    let found: Vec<&Cycle> = state.attempts().filter(mentions).collect();
    let latest = &found[found.len().saturating_sub(MOST_FOUND)..];
    let heading = match found.len() {
        0 => "No cycle mentions that.".to_owned(),
        all if all > latest.len() => format!("The latest {} of {all} cycles:", latest.len()),
        all => format!("{}:", text::count(all, "cycle")),
    };
    [vec![heading], lines(latest.to_vec(), None)].concat().join("\n")
}

/// With `best`, each line ends in the printed values that differ from that version's.
pub(super) fn lines(mut cycles: Vec<&Cycle>, best: Option<&Cycle>) -> Vec<String> {
    cycles.sort_by_key(|cycle| cycle.number);
    let line = |cycle: &Cycle| {
        let place = match cycle.built_on() {
            base if *base == cycle.parent || cycle.status == Status::Keep => String::new(),
            base => format!(", on top of cycle {}", base.cycle),
        };
        let mut line =
            format!("cycle {}{place}: {} → ", cycle.number, text::head(&cycle.description, 160));
        if !matches!(cycle.status, Status::Keep | Status::Discard | Status::NoChange) {
            line += &format!("{}, ", cycle.status.as_str());
        }
        line += &cycle.metric.map(|value| format!("{}, ", figure(value, 6))).unwrap_or_default();
        line += &text::one_line(&cycle.reason.to_string(), 180);
        let differs = |value: &&str| {
            best.is_some_and(|best| best.printed.split(", ").all(|known| known != *value))
        };
        let values = cycle.printed.split(", ").filter(differs).collect::<Vec<_>>().join(", ");
        if !values.is_empty() {
            line += &format!(" [{}]", text::head(&values, 100));
        }
        line
    };
    cycles.into_iter().map(line).collect()
}

fn course(streak: usize, near_misses: usize) -> String {
    let Some(stalled_for) = streak.checked_sub(STALL) else { return String::new() };
    let courses = [
        "Try a different kind of change from all of those: another algorithm, data layout or part \
         of the program. Check first that what you take for the bottleneck really is.",
        "Simplify: take out something that may cost more than it earns, an earlier keep included.",
        "Combine two or three of the near misses into one change: gains too small to show alone add up.",
    ];
    let choices = if near_misses >= 2 { &courses[..] } else { &courses[..2] };
    // Near misses come first, as the likeliest to pay.
    let turn = stalled_for / CYCLES_PER_COURSE + if near_misses >= 2 { 2 } else { 0 };
    format!("The last {streak} attempts were not kept. {}", choices[turn % choices.len()])
}
