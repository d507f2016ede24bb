//! Reads an output as a climb would, without running anything.

use std::collections::BTreeMap;

use upslope::journal::Layout;
use upslope::metric::{MetricReader, Printed};

pub fn output(name: &str) -> String {
    std::fs::read_to_string(format!("tests/suites/outputs/{name}.txt")).unwrap()
}

#[derive(Clone, Copy)]
pub struct Asking<'a> {
    pub metric: &'a str,
    pub pattern: Option<&'a str>,
    pub cases: &'a [&'a str],
    pub limited: &'a [&'a str],
}

pub const TIME: Asking = Asking { metric: "time", pattern: None, cases: &[], limited: &[] };

pub fn metric(metric: &str) -> Asking<'_> {
    Asking { metric, ..TIME }
}

pub fn pattern(pattern: &str) -> Asking<'_> {
    Asking { pattern: Some(pattern), ..TIME }
}

impl Asking<'_> {
    pub fn reader(&self) -> MetricReader {
        let owned = |list: &[&str]| Vec::from_iter(list.iter().map(|item| item.to_string()));
        let reader = MetricReader::new(self.metric, self.pattern, &owned(self.limited));
        reader.unwrap().choosing(&owned(self.cases))
    }

    pub fn printed(&self, output: &str) -> Printed {
        let mut reader = self.reader();
        reader.feed(output.as_bytes());
        reader.finish()
    }

    pub fn learn(&self, output: &str) -> Layout {
        Layout::learn(&self.printed(output)).unwrap()
    }

    pub fn names(&self, output: &str) -> Vec<String> {
        let suite = self.learn(output).suite;
        suite.iter().flat_map(|suite| suite.names()).map(str::to_owned).collect()
    }

    /// The cases of `later`, in a climb that began with `first`.
    pub fn after(&self, first: &str, later: &str) -> BTreeMap<String, f64> {
        self.learn(first).cases(&self.printed(later)).unwrap()
    }

    /// That the output has this unit, and these values in the order printed.
    #[track_caller]
    pub fn gives(&self, output: &str, unit: &str, values: &[f64]) {
        let (layout, cases) = (self.learn(output), self.after(output, output));
        let read: Vec<f64> = self.names(output).iter().map(|name| cases[name]).collect();
        let are_near = |(read, value): (&f64, &f64)| (read - value).abs() <= value.abs() * 1e-4;
        let agree = read.len() == values.len() && read.iter().zip(values).all(are_near);
        assert!(agree, "{} gives {read:?} {:?}, not {values:?}", self.metric, layout.unit);
        assert_eq!(layout.unit.as_deref().unwrap_or_default(), unit);
    }
}
