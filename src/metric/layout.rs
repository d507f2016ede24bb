//! What the baseline teaches about an eval's output, and the reading of later runs by it.

use super::lines::{self, Choice, MetricLine};
use super::verdicts::TRACEBACK;
use super::{NoValue, Printed, UnitClash};
use crate::journal::{Layout, LineKind, LineShape, Reason, ValueLine};
use crate::text;

/// Why a run has no value: it is a crash.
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
}

/// The metric's name fits several numbers, and none is plainly the result.
#[derive(Debug, Clone, PartialEq)]
pub struct Ambiguous(pub Vec<Choice>);

impl Layout {
    /// From the baseline's first run. If that has no value, `read` says why.
    pub fn learn(printed: &Printed) -> Result<Layout, Ambiguous> {
        let (Ok(reading), Some(read)) = (&printed.metric, lines::last_of_strongest(&printed.lines))
        else {
            return Ok(Layout::default());
        };
        let choices = lines::choices(&printed.lines, read);
        if !choices.is_empty() {
            return Err(Ambiguous(choices));
        }
        let mut others: Vec<LineKind> = printed.lines.iter().map(LineKind::of).collect();
        let kind = others.remove(read);
        let once = printed.times_printed.iter();
        let passed = printed.verdicts.iter().filter(|(_, verdict)| verdict.passed);
        Ok(Layout {
            unit: reading.unit.clone(),
            printed_once: once
                .filter_map(|(name, all)| Some((name.clone(), all.once()?)))
                .collect(),
            source: Some(ValueLine { line: printed.lines[read].text.clone(), kind, others }),
            verdicts: passed.map(|(subject, said)| (subject.clone(), said.line.clone())).collect(),
            bars_tracebacks: !printed.has_traceback,
            broken_values: Vec::new(),
        })
    }

    /// Learns only the unit, and reads whichever line comes last.
    pub fn last_value(printed: &Printed) -> Layout {
        let unit = printed.metric.as_ref().ok().and_then(|reading| reading.unit.clone());
        Layout { unit, ..Layout::default() }
    }

    /// Forgets what a further run of the baseline does not bear out.
    pub fn confirm(&mut self, printed: &Printed) {
        self.bars_tracebacks &= !printed.has_traceback;
        self.printed_once.retain(|name, form| {
            printed.times_printed.get(name).and_then(|times| times.once()) == Some(*form)
        });
        self.verdicts
            .retain(|subject, _| printed.verdicts.get(subject).is_some_and(|said| said.passed));
    }

    /// A run's value, in the baseline's unit and from the baseline's kind of line.
    pub fn read(&self, printed: &Printed) -> Result<f64, Fault> {
        let reading = match (&self.source, lines::last_of_strongest(&printed.lines)) {
            (Some(source), Some(last)) => {
                let other = || Fault::OtherLine {
                    wanted: source.line.clone(),
                    printed: printed.lines[last].text.clone(),
                };
                &source.find(&printed.lines).ok_or_else(other)?.reading
            }
            _ => &printed.metric,
        };
        let value = reading.clone()?.in_unit(self.unit.as_deref())?;
        if self.broken_values.contains(&value) { Err(Fault::Broken(value)) } else { Ok(value) }
    }

    /// The rule that a candidate's output breaks.
    pub fn offence(&self, printed: &Printed) -> Option<Reason> {
        let doctored = self.printed_once.iter().find_map(|(name, &form)| {
            let times = printed.times_printed.get(name)?.rivals(form);
            (times > 1).then(|| Reason::Doctored { name: name.clone(), times })
        });
        doctored.or_else(|| self.failed_check(printed))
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
