//! What the pairs of a closing comparison show besides the metric.

use std::collections::BTreeMap;

use crate::journal::{Afresh, Change, Comparison, Direction, Reading, Sample, Value};
use crate::judge::{compare, median};

/// There is at least one pair, and each has the earlier version first.
pub(super) fn of(direction: Direction, pairs: &[[Sample; 2]]) -> Afresh {
    let change = |name: &String| {
        let values = |[a, b]: &[Sample; 2]| Some((*a.cases.get(name)?, *b.cases.get(name)?));
        let pairs: Vec<_> = pairs.iter().map(values).collect::<Option<_>>()?;
        let Comparison { before, after, gain, .. } = compare(direction, &pairs);
        Some(Change { name: name.clone(), before, after, gain: Some(gain) })
    };
    let side = |at: usize| typical(&pairs.iter().map(|pair| &pair[at].values).collect::<Vec<_>>());
    Afresh {
        seeds: pairs.iter().map(|pair| pair.each_ref().map(|run| run.seed)).collect(),
        own_seed: None,
        cases: pairs[0][0].cases.keys().filter_map(change).collect(),
        values: [0, 1].map(side),
    }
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
