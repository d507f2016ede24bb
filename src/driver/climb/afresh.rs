//! What the pairs of a closing comparison show besides the metric.

use std::collections::BTreeMap;

use crate::journal::{Afresh, Change, Comparison, Direction, Gain, Reading, Sample, Value};
use crate::judge::{compare, median};

/// There is at least one pair, and each has the earlier version first.
pub(super) fn of(direction: Direction, pairs: &[[Sample; 2]], runs: &[Sample]) -> Afresh {
    let change = |name: &String| {
        let values = |[a, b]: &[Sample; 2]| Some((*a.cases.get(name)?, *b.cases.get(name)?));
        let pairs: Vec<_> = pairs.iter().map(values).collect::<Option<_>>()?;
        let (before, after, gain) = compare_case(direction, &pairs);
        Some(Change { name: name.clone(), before, after, gain: Some(gain) })
    };
    let side = |at: usize| typical(&pairs.iter().map(|pair| &pair[at].values).collect::<Vec<_>>());
    Afresh {
        seeds: runs.iter().filter_map(|run| run.seed).collect(),
        own_seed: None,
        cases: pairs[0][0].cases.keys().filter_map(change).collect(),
        values: [0, 1].map(side),
    }
}

/// By ratios where there is noise, so that no interval has a time fall by more than all of it.
fn compare_case(direction: Direction, pairs: &[(f64, f64)]) -> (f64, f64, Gain) {
    let Comparison { before, after, gain, .. } = compare(direction, pairs);
    if gain.low == gain.high || pairs.iter().any(|pair| pair.0.min(pair.1) <= 0.0) {
        return (before, after, gain);
    }
    let logarithms: Vec<_> = pairs.iter().map(|pair| (pair.0.ln(), pair.1.ln())).collect();
    let Comparison { before, after, gain, .. } = compare(direction, &logarithms);
    let (before, after) = (before.exp(), after.exp());
    let size = |gain: f64| direction.gain(before, before * direction.gain(0.0, gain).exp());
    (
        before,
        after,
        Gain { estimate: size(gain.estimate), low: size(gain.low), high: size(gain.high) },
    )
}

/// The median of each number, and the last run's words.
fn typical(runs: &[&BTreeMap<String, Value>]) -> BTreeMap<String, Value> {
    let mut values = runs[runs.len() - 1].clone();
    for (name, value) in &mut values {
        let Value::Number(Reading { value, unit }) = value else { continue };
        let numbers = runs.iter().filter_map(|run| match run.get(name)? {
            Value::Number(reading) => reading.in_unit(unit.as_deref()).ok(),
            Value::Word(_) => None,
        });
        *value = median(&numbers.collect::<Vec<_>>());
    }
    values
}
