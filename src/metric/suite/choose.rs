//! Which cases, and which of their measures, a plan means.

use globset::{GlobBuilder, GlobMatcher};

use super::pattern::PATTERN;
use super::tools::JSON;
use super::{Case, Scanned, TIME};
use crate::error::{Error, Result};
use crate::metric::NoValue;

/// The plan's `cases`. With no glob, all are chosen.
#[derive(Debug, Clone, Default)]
pub(in crate::metric) struct CaseGlobs(Vec<(String, Option<GlobMatcher>)>);

impl PartialEq for CaseGlobs {
    fn eq(&self, other: &Self) -> bool {
        self.0.iter().map(|(typed, _)| typed).eq(other.0.iter().map(|(typed, _)| typed))
    }
}

impl CaseGlobs {
    /// A case's name may hold anything, so what is no valid glob can still be a name.
    pub(in crate::metric) fn new(typed: &[String]) -> CaseGlobs {
        let glob = |typed: &String| GlobBuilder::new(typed).build().ok();
        let with_glob =
            |typed: &String| (typed.clone(), glob(typed).map(|it| it.compile_matcher()));
        CaseGlobs(typed.iter().map(with_glob).collect())
    }
}

/// Brackets are part of many names, as in `test_sort[10]`, so a glob is also tried without them.
fn fits((typed, glob): &(String, Option<GlobMatcher>), case: &Case) -> bool {
    let is_literal = |label: &str| match typed.split_once('*') {
        None => label == typed,
        Some((start, end)) => label.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
    };
    case.labels().any(|label| is_literal(label) || glob.iter().any(|glob| glob.is_match(label)))
}

pub(super) fn listed(names: &[String]) -> String {
    const MOST: usize = 12;
    let shown = names.iter().take(MOST).map(|name| format!("`{}`", crate::text::head(name, 80)));
    let shown = shown.collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(MOST) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

impl Scanned {
    /// Whether `name` is a measure or a case.
    pub(in crate::metric) fn knows(&self, name: &str) -> bool {
        Chosen::by_name(name, &self.cases).is_some()
    }

    /// What to say of a metric that the output does not have.
    pub(in crate::metric) fn lacks(&self, metric: &str) -> NoValue {
        let names: Vec<String> = self.cases.iter().map(|case| case.name.clone()).collect();
        let measures: Vec<_> =
            self.cases[0].measures.iter().map(|(name, _)| name.clone()).collect();
        NoValue::NotInSuite {
            metric: metric.to_owned(),
            measures: listed(&measures),
            cases: listed(&names),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(in crate::metric) struct Asked {
    pub metric: String,
    pub has_pattern: bool,
    pub globs: CaseGlobs,
}

/// At least one case, each of which has the measure.
pub(in crate::metric) struct Chosen<'a> {
    pub(super) measure: String,
    pub(super) cases: Vec<&'a Case>,
}

impl Asked {
    /// What `metric` or `pattern` means among `cases`, before `cases` narrows it.
    pub(in crate::metric) fn meant<'a>(&self, cases: &'a [Case]) -> Option<Chosen<'a>> {
        match self.has_pattern {
            true => Chosen::by_pattern(cases),
            false => Chosen::by_name(&self.metric, cases),
        }
    }

    /// Where no glob fits any, all stay: a holdout's cases may have other names than the eval's.
    pub(in crate::metric) fn narrow<'a>(&self, mut chosen: Chosen<'a>) -> Chosen<'a> {
        let admits = |case: &&Case| self.globs.0.iter().any(|glob| fits(glob, case));
        if chosen.cases.iter().any(admits) {
            chosen.cases.retain(admits);
        }
        chosen
    }

    /// A glob that chooses nothing is a typing mistake.
    pub(in crate::metric) fn check_globs(&self, meant: Option<&Chosen>) -> Result<()> {
        let cases = meant.map_or(&[][..], |meant| &meant.cases);
        let names: Vec<String> = cases.iter().map(|case| case.name.clone()).collect();
        match self.globs.0.iter().find(|glob| !cases.iter().any(|case| fits(glob, case))) {
            None => Ok(()),
            Some(_) if cases.is_empty() => {
                Err(Error::usage("the plan has `cases`, but the metric is not read from any case")
                    .fix(
                        "remove `cases`; or use `metric: time` on a benchmark tool's output, or a \
                     `pattern` with a group `(?<case>…)`",
                    ))
            }
            Some((glob, _)) => {
                Err(Error::usage(format!("`cases: {glob}` fits none of {}", listed(&names)))
                    .fix("name cases as they are listed here; `*` stands for any text"))
            }
        }
    }
}

impl<'a> Chosen<'a> {
    fn of(measure: &str, fits: impl Fn(&Case) -> bool, all: &'a [Case]) -> Option<Self> {
        let has_it = |case: &&Case| case.measure(measure).is_some() && fits(case);
        let mut cases: Vec<&Case> = all.iter().filter(has_it).collect();
        // JSON has more digits than the table that may be printed with it.
        let mut in_json: Vec<_> =
            cases.iter().filter_map(|it| it.tool.strip_suffix(JSON)).collect();
        in_json.dedup();
        cases.retain(|case| !in_json.contains(&&*case.tool));
        (!cases.is_empty()).then(|| Chosen { measure: measure.to_owned(), cases })
    }

    /// A measure of every case that has it; or else the time of a case, or of a group of them.
    pub(super) fn by_name(name: &str, all: &'a [Case]) -> Option<Self> {
        Chosen::of(name, |_| true, all)
            .or_else(|| Chosen::of(TIME, |case| case.name == name, all))
            .or_else(|| Chosen::of(TIME, |case| case.labels().any(|label| label == name), all))
    }

    fn by_pattern(all: &'a [Case]) -> Option<Self> {
        let matched = || all.iter().filter(|case| !case.matched.is_empty());
        // A pattern that names cases may find some that no tool printed.
        let by_tool = |name: &String| matched().any(|it| it.tool != PATTERN && it.name == *name);
        let is_own = matched().any(|case| case.tool == PATTERN && !by_tool(&case.name));
        let fits = |case: &Case| !case.matched.is_empty() && (case.tool == PATTERN) == is_own;
        let cases = || all.iter().filter(|case| fits(case));
        let is_common = |measure: &&String| cases().all(|case| case.matched.contains(measure));
        let measure = cases().next()?.matched.iter().find(is_common);
        Chosen::of(measure.map_or(PATTERN, |measure| measure), fits, all)
    }

    pub(in crate::metric) fn is_named_by_pattern(&self) -> bool {
        self.cases[0].tool == PATTERN
    }

    /// Bytes a second and items a second have no common unit.
    pub(in crate::metric) fn check_units(&self) -> Result<()> {
        let readings =
            self.cases.iter().filter_map(|it| Some((&it.name, it.measure(&self.measure)?)));
        let readings: Vec<_> = readings.filter(|(_, it)| it.value.is_finite()).collect();
        let Some((one, first)) = readings.first() else { return Ok(()) };
        match readings.iter().find(|(_, it)| it.in_unit(first.unit.as_deref()).is_err()) {
            None => Ok(()),
            Some((other, second)) => Err(Error::usage(format!(
                "the cases have no common unit: `{one}` gives {first}, and `{other}` {second}"
            ))
            .fix("choose those of one kind with `cases`, or use `metric: time`")),
        }
    }

    /// That of the middle case, which suits the mean best.
    pub(in crate::metric) fn unit(&self) -> Option<String> {
        let mut readings: Vec<_> =
            self.cases.iter().filter_map(|case| case.measure(&self.measure)).collect();
        let unit = readings[0].unit.clone();
        let size =
            |reading: &crate::journal::Reading| reading.in_unit(unit.as_deref()).unwrap_or(0.0);
        readings.sort_by(|a, b| size(a).total_cmp(&size(b)));
        readings[(readings.len() - 1) / 2].unit.clone()
    }
}
