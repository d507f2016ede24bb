//! The judges of the eval and of the holdout, taught from the journal. They know a version by the
//! number of its cycle.

use super::Attempt;
use crate::journal::{Command, Event, Whose};
use crate::judge::{Holdout, HoldoutTrial, Judge, Question, Rules, Run, Side, Trial, Version};
use crate::plan::Target;

#[derive(Debug, Clone, PartialEq)]
pub struct Judges {
    pub eval: Judge,
    pub holdout: Holdout,
    rules: Rules,
}

impl Judges {
    pub fn new(target: &Target) -> Judges {
        let Target { direction, min_gain, runs: most_runs, .. } = *target;
        let rules = Rules { direction, min_gain, most_runs, question: Question::Better };
        Judges { eval: Judge::new(rules), holdout: Holdout::new(direction), rules }
    }

    pub fn fold(&mut self, event: &Event) {
        match event {
            Event::Baseline { samples, .. } => {
                self.eval = Judge::new(self.rules);
                for sample in samples {
                    self.eval.add_baseline(&sample.place, sample.figure());
                }
            }
            Event::GatesChecked(gates) => {
                self.holdout = Holdout::new(self.rules.direction);
                for sample in &gates.holdout {
                    self.holdout.add_baseline(&sample.place, sample.figure());
                }
            }
            Event::Resumed(_) => {
                self.eval.forget_recent();
                self.holdout.forget_recent();
            }
            Event::Dropped(dropped) => {
                self.eval.go_back_to(dropped.parent.cycle.into());
                self.holdout.go_back_to(dropped.parent.cycle.into());
            }
            _ => {}
        }
    }

    /// Learns from the runs of an attempt's version, which is over. It may have become `cycle`.
    pub fn close(&mut self, attempt: &Attempt, cycle: Option<u32>, kept: bool) {
        let trial = self.trial(attempt, cycle);
        if trial.place().is_some() {
            self.eval.close(trial, kept);
        }
        self.holdout.close(self.holdout_trial(attempt, cycle), kept);
    }

    pub(super) fn trial(&self, attempt: &Attempt, cycle: Option<u32>) -> Trial {
        let mut trial = self.eval.open(attempt.proposal.parent.cycle.into(), version(cycle));
        for sample in attempt.comparable(Command::Eval) {
            let side = match sample.of {
                Whose::Candidate => Side::Candidate,
                Whose::Best => Side::Parent,
                Whose::Start => continue,
            };
            let place = sample.place.clone();
            trial.extend([Run { side, place, value: sample.figure() }]);
        }
        if attempt.earlier_win.is_some() { trial.as_rematch() } else { trial }
    }

    pub(super) fn holdout_trial(&self, attempt: &Attempt, cycle: Option<u32>) -> HoldoutTrial {
        let mut trial = self.holdout.open(attempt.proposal.parent.cycle.into(), version(cycle));
        for sample in attempt.comparable(Command::Holdout) {
            trial.observe(sample.of, &sample.place, sample.figure());
        }
        trial
    }
}

fn version(cycle: Option<u32>) -> Version {
    cycle.map_or(Version::MAX, Version::from)
}
