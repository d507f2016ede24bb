//! The judges of the eval, its cases and the holdout, taught from the journal. They know a version by the
//! number of its cycle.

use super::Attempt;
use crate::journal::{Command, Event, Sample, Whose};
use crate::judge::{Cases, Holdout, HoldoutTrial, Judge, Rules, Run, Side, Trial, Version};
use crate::plan::Target;

#[derive(Debug, Clone, PartialEq)]
pub struct Judges {
    pub eval: Judge,
    pub cases: Cases,
    pub holdout: Holdout,
    rules: Rules,
}

impl Judges {
    pub fn new(target: &Target) -> Judges {
        let Target { direction, min_gain, runs: most_runs, .. } = *target;
        let rules = Rules { min_gain, most_runs, ..Rules::better(direction) };
        let cases = Cases::new(direction, target.max_regression, most_runs);
        Judges { eval: Judge::new(rules), cases, holdout: Holdout::new(direction), rules }
    }

    pub fn fold(&mut self, event: &Event) {
        match event {
            Event::Baseline { samples, facts, .. } => {
                self.eval = self.of_baseline(samples, facts.seeds.follow_the_run());
                self.cases.set_baseline(&samples.iter().map(|run| &run.cases).collect::<Vec<_>>());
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

    /// A judge of the eval that knows only these runs of the start.
    pub fn of_baseline(&self, samples: &[Sample], is_seeded: bool) -> Judge {
        let mut judge = Judge::new(Rules { is_seeded, ..self.rules });
        for sample in samples {
            judge.add_baseline_on(&sample.place, sample.seed, sample.figure());
        }
        judge
    }

    /// The seed for the attempt's next run of a command. None for a new one.
    pub(super) fn seed_for(&self, attempt: &Attempt, command: Command, of: Whose) -> Option<u32> {
        let paired = |side| self.eval.seed_for(&self.trial(attempt, None), side);
        match (command, of) {
            (Command::Eval, Whose::Candidate) => paired(Side::Candidate),
            (Command::Eval, Whose::Best) => paired(Side::Parent),
            // Its first run checks what the eval last trained.
            (_, Whose::Candidate) if attempt.own(command).next().is_none() => {
                attempt.own(Command::Eval).next_back()?.seed
            }
            _ => None,
        }
    }

    /// Learns from the runs of an attempt's version, which is over. It may have become `cycle`.
    pub fn close(&mut self, attempt: &Attempt, cycle: Option<u32>, kept: bool) {
        let trial = self.trial(attempt, cycle);
        if trial.place().is_some() {
            self.eval.close(trial, kept);
        }
        self.cases.close(&attempt.cases_trial(), kept.then(|| version(cycle)));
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
            trial.extend([Run { side, place, value: sample.figure(), seed: sample.seed }]);
        }
        let trial = if attempt.is_second_chance { trial.as_retrial() } else { trial };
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
