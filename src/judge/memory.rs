//! The recent runs of recent parents, by place. Its size does not grow with the climb.

use std::collections::VecDeque;

use super::Version;

const VERSIONS_KEPT: usize = 64;
const RUNS_KEPT: usize = 24;

/// A tick, a value and a seed.
pub(super) type StoredRun = (u64, f64, Option<u32>);

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct RecentRuns {
    places: Vec<Place>,
    /// Oldest first.
    versions: VecDeque<(Version, Vec<Series>)>,
    /// Runs on all places.
    runs: u64,
}

#[derive(Debug, Clone, PartialEq)]
struct Place {
    name: String,
    /// Places that gave exactly the same value for one version share a group.
    group: usize,
    tick: u64,
    /// The count of all runs when this place was last used.
    last_used: u64,
}

/// One version's runs on one place, oldest first.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Series {
    place: usize,
    pub runs: VecDeque<StoredRun>,
    /// Too old to stand in for fresh runs, though still the best guess of the level.
    pub stale: bool,
}

impl RecentRuns {
    fn index(&self, place: &str) -> Option<usize> {
        self.places.iter().position(|known| known.name == place)
    }

    fn all_series(&self, version: Version) -> &[Series] {
        let found = self.versions.iter().rev().find(|(known, _)| *known == version);
        found.map_or(&[], |(_, series)| series)
    }

    /// The tick of the next run here. A place also ages while only the others work.
    pub(super) fn next_tick(&self, place: &str) -> u64 {
        let Some(place) = self.index(place).map(|index| &self.places[index]) else { return 0 };
        place.tick + (self.runs - place.last_used) / 32
    }

    /// Notes that `runs` runs took place here.
    pub(super) fn advance(&mut self, place: &str, runs: u64) {
        let tick = self.next_tick(place) + runs;
        self.runs += runs;
        let last_used = self.runs;
        match self.index(place) {
            Some(index) => {
                (self.places[index].tick, self.places[index].last_used) = (tick, last_used)
            }
            None => {
                let group = self.places.len();
                self.places.push(Place { name: place.to_owned(), group, tick, last_used });
            }
        }
    }

    pub(super) fn series(&self, version: Version, place: &str) -> Option<&Series> {
        let place = self.index(place)?;
        self.all_series(version).iter().find(|series| series.place == place)
    }

    /// The version's runs on the earliest place that has any, so that levels stay comparable.
    pub(super) fn home_series(&self, version: Version) -> Option<&Series> {
        self.all_series(version).iter().min_by_key(|series| series.place)
    }

    pub(super) fn places_with_seed(&self, version: Version, seed: u32) -> usize {
        let has_seed = |series: &&Series| series.runs.iter().any(|run| run.2 == Some(seed));
        self.all_series(version).iter().filter(has_seed).count()
    }

    /// For an exact eval: the version's value here or on an interchangeable place.
    pub(super) fn exact_value(&self, version: Version, place: &str) -> Option<f64> {
        let group = self.places[self.index(place)?].group;
        let here = |series: &&Series| !series.stale && self.places[series.place].group == group;
        Some(self.all_series(version).iter().find(here)?.runs.back()?.1)
    }

    /// For an exact eval: makes `place` interchangeable with any that gave `value` too.
    pub(super) fn join_places(&mut self, version: Version, place: &str, value: f64) {
        let agrees = |series: &&Series| {
            !series.stale && series.runs.back().is_some_and(|run| run.1 == value)
        };
        let other = self.all_series(version).iter().find(agrees).map(|series| series.place);
        let (Some(this), Some(other)) = (self.index(place), other) else { return };
        let (from, to) = (self.places[this].group, self.places[other].group);
        self.places.iter_mut().filter(|place| place.group == from).for_each(|p| p.group = to);
    }

    /// Adds runs on a place that [`RecentRuns::advance`] has seen. With `replace`, or when the earlier
    /// ones are stale, these are all that is left.
    pub(super) fn record(
        &mut self,
        version: Version,
        place: &str,
        runs: &[StoredRun],
        replace: bool,
    ) {
        let Some(place) = self.index(place).filter(|_| !runs.is_empty()) else { return };
        let known = self.versions.iter().rposition(|(known, _)| *known == version);
        let index = known.unwrap_or_else(|| {
            if self.versions.len() == VERSIONS_KEPT {
                // The baseline, at the front, stays.
                self.versions.remove(1);
            }
            self.versions.push_back((version, Vec::new()));
            self.versions.len() - 1
        });
        let all = &mut self.versions[index].1;
        let index = all.iter().position(|series| series.place == place).unwrap_or_else(|| {
            all.push(Series { place, runs: VecDeque::new(), stale: false });
            all.len() - 1
        });
        let series = &mut all[index];
        if std::mem::take(&mut series.stale) || replace {
            series.runs.clear();
        }
        series.runs.extend(runs);
        series.runs.drain(..series.runs.len().saturating_sub(RUNS_KEPT));
    }

    pub(super) fn forget_after(&mut self, version: Version) {
        self.versions.retain(|(known, _)| *known <= version);
    }

    pub(super) fn mark_stale(&mut self) {
        let all = self.versions.iter_mut().flat_map(|(_, series)| series);
        all.for_each(|series| series.stale = true);
    }
}
