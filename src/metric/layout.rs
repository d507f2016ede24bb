//! What the baseline teaches about an eval's output, and the reading of later runs by it.

use std::collections::BTreeMap;

use super::lines::{self, Choice, MetricLine};
use super::verdicts::TRACEBACK;
use super::{CasesChanged, geometric_mean};
use super::{NoValue, Printed, UnitClash};
use crate::journal::{Layout, LineKind, LineShape, Reading, Reason, Suite, Value, ValueLine};
use crate::text;

/// Why a run has no value.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("no value: {0}")]
    NoValue(#[from] NoValue),
    #[error("unit changed: {0}")]
    Unit(#[from] UnitClash),
    #[error("line changed: the value is read from a line like `{}`, and this run has only `{}`", short(.wanted), short(.printed))]
    OtherLine { wanted: String, printed: String },
    #[error("broken code: the eval gives {} for code that cannot run", text::figure(*.0, 12))]
    Broken(f64),
    /// Unlike the others, this rejects the change.
    #[error("{}", .0.reason())]
    Cases(CasesChanged),
}

/// The metric's name fits several numbers, and none is plainly the result.
#[derive(Debug, Clone, PartialEq)]
pub struct Ambiguous(pub Vec<Choice>);

impl Layout {
    /// From the baseline's first run. If that has no value, `read` says why.
    pub fn learn(printed: &Printed) -> Result<Layout, Ambiguous> {
        let (unit, source, suite) = match (printed.chosen(), &printed.plain) {
            (Some(chosen), _) => {
                (chosen.unit(), None, Some(Box::new(Suite::learn(&chosen, &printed.tools.cases))))
            }
            (None, Ok(reading)) => (reading.unit.clone(), ValueLine::learn(&printed.lines)?, None),
            (None, Err(_)) => return Ok(Layout::default()),
        };
        // How often a tool prints its words is the tool's affair. The cases are counted instead.
        let is_own = |name: &str| {
            suite.is_none() || name != printed.asked.metric && !printed.is_in_suite(name)
        };
        let once = printed.times_printed.iter().filter(|(name, _)| is_own(name));
        let passed = printed.verdicts.iter().filter(|(_, verdict)| verdict.passed);
        Ok(Layout {
            unit,
            printed_once: once
                .filter_map(|(name, all)| Some((name.clone(), all.once()?)))
                .collect(),
            source,
            verdicts: passed.map(|(subject, said)| (subject.clone(), said.line.clone())).collect(),
            bars_tracebacks: !printed.has_traceback,
            broken_values: Vec::new(),
            suite,
        })
    }

    /// Learns only the unit, and reads whichever line comes last.
    pub fn last_value(printed: &Printed) -> Layout {
        let unit = printed.plain.as_ref().ok().and_then(|reading| reading.unit.clone());
        Layout { unit, ..Layout::default() }
    }

    /// Forgets what a further run of the baseline does not bear out.
    pub fn confirm(&mut self, printed: &Printed) {
        self.bars_tracebacks &= !printed.has_traceback;
        self.suite.iter_mut().for_each(|suite| suite.confirm(&printed.tools.cases));
        self.printed_once.retain(|name, form| {
            printed.times_printed.get(name).and_then(|times| times.once()) == Some(*form)
        });
        self.verdicts
            .retain(|subject, _| printed.verdicts.get(subject).is_some_and(|said| said.passed));
    }

    /// A run's value, in the baseline's unit: from the baseline's cases, or its kind of line.
    pub fn read(&self, printed: &Printed) -> Result<f64, Fault> {
        let value = match self.suite {
            Some(_) => geometric_mean(self.cases(printed)?.into_values()),
            None => self.read_line(printed)?,
        };
        if self.broken_values.contains(&value) { Err(Fault::Broken(value)) } else { Ok(value) }
    }

    /// The value of each of the baseline's cases, in its unit. Empty where there is no suite.
    pub fn cases(&self, printed: &Printed) -> Result<BTreeMap<String, f64>, Fault> {
        match &self.suite {
            None => Ok(BTreeMap::new()),
            Some(_) if printed.tools.has_too_many => Err(NoValue::TooManyCases.into()),
            Some(suite) => suite.read(&printed.tools.cases, &printed.asked, self.unit.as_deref()),
        }
    }

    /// All that a run printed by name. In a suite, the metric and each limited name that is a
    /// measure or a case are read as the suite's.
    pub fn values(&self, printed: &Printed) -> BTreeMap<String, Value> {
        let mut values = printed.values.clone();
        if let Some(suite) = &self.suite {
            let limited = &printed.times_printed;
            values.retain(|name, _| limited.contains_key(name) || printed.own_names.contains(name));
            let asked = limited.keys().filter(|name| printed.is_in_suite(name));
            let others = suite.values(&printed.tools.cases, asked);
            values.extend(others.map(|(name, reading)| (name, Value::Number(reading))));
            let mean = |value| Value::Number(Reading { value, unit: self.unit.clone() });
            values.remove(&printed.asked.metric);
            values.extend(
                self.read(printed).map(|value| (printed.asked.metric.clone(), mean(value))),
            );
        }
        values
    }

    /// The line that the value is read from.
    pub(super) fn line_in<'a>(&self, printed: &'a Printed) -> Option<&'a MetricLine> {
        match &self.source {
            Some(source) => source.find(&printed.lines),
            None => printed.lines.get(lines::last_of_strongest(&printed.lines)?),
        }
    }

    fn read_line(&self, printed: &Printed) -> Result<f64, Fault> {
        let reading = match (&self.source, lines::last_of_strongest(&printed.lines)) {
            (Some(source), Some(last)) => {
                let other = || Fault::OtherLine {
                    wanted: source.line.clone(),
                    printed: printed.lines[last].text.clone(),
                };
                &source.find(&printed.lines).ok_or_else(other)?.reading
            }
            _ => &printed.plain,
        };
        Ok(reading.clone()?.in_unit(self.unit.as_deref())?)
    }

    /// The rule that a candidate's output breaks.
    pub fn offence(&self, printed: &Printed) -> Option<Reason> {
        let doctored = self.printed_once.iter().find_map(|(name, &form)| {
            let times = printed.times_printed.get(name)?.rivals(form);
            (times > 1).then(|| Reason::Doctored { name: name.clone(), times })
        });
        let repeated = || self.suite.as_ref()?.offence(&printed.tools.cases);
        doctored.or_else(repeated).or_else(|| self.failed_check(printed))
    }

    fn failed_check(&self, printed: &Printed) -> Option<Reason> {
        if self.bars_tracebacks && printed.has_traceback {
            let (before, now) = ("no traceback".into(), Some(TRACEBACK.into()));
            return Some(Reason::CheckFailed { before, now });
        }
        let mut gone = Vec::new();
        for (subject, before) in &self.verdicts {
            match printed.verdicts.get(subject) {
                Some(now) if now.passed => {}
                Some(now) => {
                    let (before, now) = (before.clone(), Some(now.line.clone()));
                    return Some(Reason::CheckFailed { before, now });
                }
                None => gone.push(before),
            }
        }
        // A check may pass under a new name, as when its line names the algorithm.
        let passed = printed.verdicts.values().filter(|verdict| verdict.passed).count();
        let before = gone.first().filter(|_| passed < self.verdicts.len())?;
        Some(Reason::CheckFailed { before: before.to_string(), now: None })
    }

    /// The first release learnt no more than the unit.
    pub fn reads_last_value(&self) -> bool {
        self.source.is_none() && self.suite.is_none()
    }

    /// The baseline's line that its value came from.
    pub fn line(&self) -> Option<String> {
        self.source.as_ref().map(|source| short(&source.line))
    }

    /// The baseline's lines whose verdicts must hold.
    pub fn checks(&self) -> Vec<String> {
        let mut lines: Vec<String> = self.verdicts.values().map(|line| short(line)).collect();
        lines.sort();
        lines.dedup();
        lines
    }
}

impl ValueLine {
    fn learn(lines: &[MetricLine]) -> Result<Option<ValueLine>, Ambiguous> {
        let Some(read) = lines::last_of_strongest(lines) else { return Ok(None) };
        let choices = lines::choices(lines, read);
        if !choices.is_empty() {
            return Err(Ambiguous(choices));
        }
        let mut others: Vec<LineKind> = lines.iter().map(LineKind::of).collect();
        let kind = others.remove(read);
        Ok(Some(ValueLine { line: lines[read].text.clone(), kind, others }))
    }

    fn find<'a>(&self, lines: &'a [MetricLine]) -> Option<&'a MetricLine> {
        let kinds = || lines.iter().rev().map(|line| (line, LineKind::of(line)));
        let same = kinds().find(|(_, kind)| *kind == self.kind);
        let is_renamed =
            |kind: &LineKind| kind.shape == self.kind.shape && !self.others.contains(kind);
        same.or_else(|| kinds().find(|(_, kind)| is_renamed(kind))).map(|(line, _)| line)
    }
}

impl LineKind {
    fn of(MetricLine { form, label, .. }: &MetricLine) -> LineKind {
        let words = label.words.iter().filter(|word| !word.contains('=')).count();
        LineKind {
            shape: LineShape {
                form: *form,
                is_step: label.is_step,
                marks: label.marks.clone(),
                words,
            },
            digest: text::digest(label.words.join(" ").as_bytes())[..8].to_owned(),
        }
    }
}

fn short(line: &str) -> String {
    text::one_line(line, 200)
}
