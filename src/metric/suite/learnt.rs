//! The baseline's cases, and the reading of later runs by them.

use std::collections::{BTreeMap, BTreeSet};

use super::choose::{Asked, Chosen, listed};
use super::{Case, TIME, geometric_mean};
use crate::journal::{Reading, Reason, Suite, SuiteCase};
use crate::metric::{Fault, NoValue};

/// A run's cases are not the baseline's.
#[derive(Debug, Clone, PartialEq)]
pub struct CasesChanged {
    pub gone: Vec<String>,
    pub new: Vec<String>,
}

impl CasesChanged {
    pub fn reason(&self) -> Reason {
        let words = |names: &[String]| (!names.is_empty()).then(|| listed(names));
        Reason::CasesChanged { gone: words(&self.gone), new: words(&self.new) }
    }
}

impl Suite {
    pub(in crate::metric) fn learn(chosen: &Chosen, all: &[Case]) -> Suite {
        let mut tools: Vec<String> = Vec::new();
        for case in &chosen.cases {
            tools.extend((!tools.contains(&case.tool)).then(|| case.tool.clone()));
        }
        let learnt = |case: &&Case| SuiteCase { name: case.name.clone(), times: Some(case.times) };
        let cases = chosen.cases.iter().map(learnt).collect();
        let mut suite = Suite { tools, measure: chosen.measure.clone(), cases, left_out: 0 };
        suite.left_out = suite.printed(all).len().saturating_sub(suite.cases.len());
        suite
    }

    /// The cases that this suite's tools printed, by name.
    fn printed<'a>(&self, all: &'a [Case]) -> BTreeMap<&'a str, &'a Case> {
        let own = all.iter().filter(|case| self.tools.contains(&case.tool));
        own.map(|case| (&*case.name, case)).collect()
    }

    /// Forgets how often a case is printed, if a further run of the baseline differs in that.
    pub(in crate::metric) fn confirm(&mut self, all: &[Case]) {
        let printed = self.printed(all);
        for case in &mut self.cases {
            case.times
                .take_if(|times| printed.get(&*case.name).is_none_or(|it| it.times != *times));
        }
    }

    /// A case that is printed more often than the baseline's was, as by code that fakes a result.
    pub(in crate::metric) fn offence(&self, all: &[Case]) -> Option<Reason> {
        let printed = self.printed(all);
        self.cases.iter().find_map(|SuiteCase { name, times: usual }| {
            let (times, usual) = (printed.get(&**name)?.times, (*usual)?);
            (times > usual).then(|| Reason::CaseRepeated { name: name.clone(), times, usual })
        })
    }

    /// The figure of each of `names` that is a measure or a case, and of the notable measures.
    pub(in crate::metric) fn values<'a>(
        &self,
        all: &[Case],
        names: impl Iterator<Item = &'a String>,
    ) -> impl Iterator<Item = (String, Reading)> {
        const NOTABLE: [&str; 3] = [TIME, "B/op", "allocs/op"];
        let (printed, known) = (self.printed(all), self.names());
        let own: Vec<Case> = known.filter_map(|name| printed.get(name).copied().cloned()).collect();
        let figure = move |name: &str| {
            let chosen = Chosen::by_name(name, &own).or_else(|| Chosen::by_name(name, all))?;
            Some((name.to_owned(), chosen.reading().ok()?))
        };
        let notable = NOTABLE.into_iter().filter(|name| *name != self.measure);
        names.map(String::as_str).chain(notable).filter_map(figure)
    }

    /// The value of each case in `unit`.
    pub(in crate::metric) fn read(
        &self,
        all: &[Case],
        asked: &Asked,
        unit: Option<&str>,
    ) -> Result<BTreeMap<String, f64>, Fault> {
        let printed = self.printed(all);
        let reading = |name: &str| printed.get(name)?.measure(&self.measure);
        let known: BTreeSet<&str> = self.names().collect();
        let gone = self.names().filter(|name| reading(name).is_none());
        let own: Vec<Case> = printed.values().map(|&case| case.clone()).collect();
        let now = asked.meant(&own).map(|meant| asked.narrow(meant));
        let now = now.iter().flat_map(|chosen| &chosen.cases).map(|case| &*case.name);
        let new = now.filter(|name| !known.contains(name));
        let (gone, new) = (gone.map(str::to_owned).collect(), new.map(str::to_owned).collect());
        let changed = CasesChanged { gone, new };
        if !changed.gone.is_empty() || !changed.new.is_empty() {
            return Err(Fault::Cases(changed));
        }
        values(self.names().filter_map(|name| Some((name, reading(name)?))), unit)
    }
}

impl Chosen<'_> {
    /// The geometric mean of the cases.
    pub(in crate::metric) fn reading(&self) -> Result<Reading, Fault> {
        let unit = self.unit();
        let cases =
            self.cases.iter().filter_map(|it| Some((&*it.name, it.measure(&self.measure)?)));
        Ok(Reading { value: geometric_mean(values(cases, unit.as_deref())?.into_values()), unit })
    }
}

fn values<'a>(
    cases: impl Iterator<Item = (&'a str, &'a Reading)>,
    unit: Option<&str>,
) -> Result<BTreeMap<String, f64>, Fault> {
    let value = |(name, reading): (&str, &Reading)| match reading.value.is_finite() {
        true => Ok((name.to_owned(), reading.in_unit(unit)?)),
        false => Err(Fault::from(NoValue::BadCase { name: name.to_owned() })),
    };
    let values: BTreeMap<String, f64> = cases.map(value).collect::<Result<_, _>>()?;
    let negative = values.iter().find(|(_, value)| **value < 0.0);
    match negative.filter(|_| values.values().any(|value| *value > 0.0)) {
        Some((name, _)) => Err(NoValue::MixedSigns { name: name.clone() }.into()),
        None => Ok(values),
    }
}
