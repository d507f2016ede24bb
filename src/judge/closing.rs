//! Which runs compare two versions afresh. Each side takes each of two folders for half of the
//! pairs, so that a difference between the folders shows as spread and never as a gain.

use std::collections::VecDeque;

use super::compare::compare_holdout;
use super::stats::all_equal;
use super::{Comparison, Costs, Direction, Side, compare};

/// With more pairs than this, runs are cheap enough to spend one on warming each folder.
const THRIFTY_PAIRS: u32 = 4;
/// In a few pairs one slow run hides a large gain, so short runs get one second look.
const PAIRS_WHEN_IN_DOUBT: u32 = 10;
const SHORT_RUN: f64 = 10.0;

/// What is known before the first run.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Pairing {
    pub direction: Direction,
    pub costs: Costs,
    /// What a run of the holdout takes, if it is to be compared too.
    pub holdout_seconds: Option<f64>,
    /// No repeat of the eval or the holdout has differed.
    pub is_exact: bool,
    /// How many the user has asked for; at least two.
    pub pairs: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ClosingRun {
    /// The earlier version is the parent.
    pub side: Side,
    /// 0 or 1.
    pub folder: usize,
    /// Whether the holdout runs there after the eval.
    pub with_holdout: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ClosingStep {
    Run(ClosingRun),
    Done(Comparison),
}

#[derive(Debug, Clone, Copy, PartialEq)]
struct Pair {
    parents_folder: usize,
    is_warm_up: bool,
    with_holdout: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Closing {
    pairing: Pairing,
    to_run: VecDeque<Pair>,
    /// The folder that the parent has in the last pair planned.
    parents_folder: usize,
    /// The eval's and the holdout's value in the first run of the pair under way.
    half: Option<(f64, Option<f64>)>,
    place: Option<String>,
    /// Each as `(before, after)`.
    pairs: Vec<(f64, f64)>,
    holdout_pairs: Vec<(f64, f64)>,
    observed: usize,
    counted: Vec<[usize; 2]>,
}

impl Closing {
    pub fn new(pairing: Pairing) -> Closing {
        let (to_run, parents_folder, half, place, pairs, holdout_pairs) = Default::default();
        let (observed, counted) = Default::default();
        let mut closing = Closing {
            pairing,
            to_run,
            parents_folder,
            half,
            place,
            pairs,
            holdout_pairs,
            observed,
            counted,
        };
        closing.plan();
        closing
    }

    /// Where the last run took place. The caller keeps the next one there if it can.
    pub fn place(&self) -> Option<&str> {
        self.place.as_deref()
    }

    /// The pairs that count, the earlier version first, by the order in which runs were observed.
    pub fn counted(&self) -> &[[usize; 2]] {
        &self.counted
    }

    /// The time that the runs now planned should take. Doubt or new noise may add to them.
    pub fn seconds_left(&self) -> f64 {
        let Pairing { costs, holdout_seconds, .. } = self.pairing;
        let holdout = |pair: &Pair| holdout_seconds.filter(|_| pair.with_holdout).unwrap_or(0.0);
        self.to_run.iter().map(|pair| 2.0 * (costs.run + holdout(pair))).sum()
    }

    /// Whether the next run is the second of its pair, and so takes the seed of the last.
    pub fn is_in_pair(&self) -> bool {
        self.half.is_some()
    }

    pub fn next(&self) -> ClosingStep {
        let Pairing { direction, holdout_seconds, .. } = self.pairing;
        let Some(pair) = self.to_run.front() else {
            let holdout = holdout_seconds.map(|_| compare_holdout(direction, &self.holdout_pairs));
            return ClosingStep::Done(Comparison { holdout, ..compare(direction, &self.pairs) });
        };
        let side = if self.half.is_none() { self.opener() } else { self.opener().other() };
        let folder = pair.parents_folder ^ usize::from(side == Side::Candidate);
        ClosingStep::Run(ClosingRun { side, folder, with_holdout: pair.with_holdout })
    }

    /// Takes the result of the run that [`Closing::next`] asked for.
    pub fn observe(&mut self, place: &str, value: f64, holdout: Option<f64>) {
        self.observed += 1;
        let has_moved = self.place.replace(place.to_owned()).is_some_and(|last| last != place);
        let Some((first, first_holdout)) = self.half.take() else {
            self.half = Some((value, holdout));
            return;
        };
        // A pair that a lost node split in two compares the nodes, so it is run again.
        if has_moved {
            return;
        }
        let opener = self.opener();
        let in_order = |(a, b)| if opener == Side::Parent { (a, b) } else { (b, a) };
        if self.to_run.pop_front().is_some_and(|pair| !pair.is_warm_up) {
            let is_swapped = usize::from(opener != Side::Parent);
            self.counted.push([self.observed - 2 + is_swapped, self.observed - 1 - is_swapped]);
            self.pairs.push(in_order((first, value)));
            self.holdout_pairs.extend(first_holdout.zip(holdout).map(in_order));
        }
        if self.to_run.is_empty() {
            self.plan();
        }
    }

    /// Each side goes first in turn, so that drift favours neither.
    fn opener(&self) -> Side {
        if self.pairs.len().is_multiple_of(2) { Side::Parent } else { Side::Candidate }
    }

    /// Adds the pairs that are wanted, given those that have run.
    fn plan(&mut self) {
        let Pairing { direction, costs, holdout_seconds, is_exact, pairs } = self.pairing;
        let both = Costs { run: costs.run + holdout_seconds.unwrap_or(0.0), ..costs };
        let is_exact = is_exact && repeats(&self.pairs) && repeats(&self.holdout_pairs);
        let wanted = if is_exact { both.exact_closing_pairs() } else { both.noisy_closing_pairs() };
        let (wanted, done) = (pairs.unwrap_or(wanted), self.pairs.len() as u32);
        if done < wanted {
            let affordable = costs.noisy_closing_pairs().min(pairs.unwrap_or(u32::MAX));
            let warms_up = !is_exact && affordable > THRIFTY_PAIRS;
            return self.add_round(wanted - done, warms_up, holdout_seconds.is_some());
        }
        let gain = compare(direction, &self.pairs).gain;
        if pairs.is_none() && gain.low < 0.0 && 0.0 < gain.high && costs.run < SHORT_RUN {
            self.add_round(PAIRS_WHEN_IN_DOUBT.saturating_sub(done), false, false);
        }
    }

    /// The sides change folders only once in a round, since each change costs two builds.
    fn add_round(&mut self, pairs: u32, warms_up: bool, with_holdout: bool) {
        let halves =
            [(self.parents_folder, pairs.div_ceil(2)), (1 - self.parents_folder, pairs / 2)];
        for (parents_folder, pairs) in halves {
            let warm_up = Pair { parents_folder, is_warm_up: true, with_holdout: false };
            let pair = Pair { parents_folder, is_warm_up: false, with_holdout };
            self.to_run.extend(warms_up.then_some(warm_up));
            self.to_run.extend(std::iter::repeat_n(pair, pairs as usize));
            self.parents_folder = parents_folder;
        }
    }
}

fn repeats(pairs: &[(f64, f64)]) -> bool {
    let (before, after): (Vec<f64>, Vec<f64>) = pairs.iter().copied().unzip();
    all_equal(&before) && all_equal(&after)
}
