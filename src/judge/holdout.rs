//! Whether a would-be keep harms the holdout: against the best, and against the start, since harms
//! that are each too small to prove add up.

use super::{
    Costs, Direction, Judge, Outcome, Rules, Run, Side, Trial, TrialStep, Verdict, Version, Whose,
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum HoldoutStep {
    Run(Whose),
    /// With the verdict against the best.
    Pass(Verdict),
    /// Against the best or the start.
    Harm(Whose, Verdict),
}

/// Its baseline is runs of the start. Like a [`Judge`], it learns only from those and on closing.
#[derive(Debug, Clone, PartialEq)]
pub struct Holdout {
    against_best: Judge,
    against_start: Judge,
}

/// The candidate's runs serve both comparisons.
#[derive(Debug, Clone, PartialEq)]
pub struct HoldoutTrial {
    against_best: Trial,
    against_start: Trial,
}

impl HoldoutTrial {
    /// Where the first run took place.
    pub fn place(&self) -> Option<&str> {
        self.against_best.place()
    }

    pub fn observe(&mut self, whose: Whose, place: &str, value: f64) {
        let side = if whose == Whose::Candidate { Side::Candidate } else { Side::Parent };
        let run = Run { side, place: place.to_owned(), value, seed: None };
        if whose != Whose::Best || self.best_is_start() {
            self.against_start.runs.push(run.clone());
        }
        if whose != Whose::Start {
            self.against_best.runs.push(run);
        }
    }

    fn best_is_start(&self) -> bool {
        self.against_best.parent == 0
    }
}

impl Holdout {
    pub fn new(direction: Direction) -> Holdout {
        let judge = Judge::new(Rules::not_worse(direction));
        Holdout { against_best: judge.clone(), against_start: judge }
    }

    pub fn add_baseline(&mut self, place: &str, value: f64) {
        self.against_best.add_baseline(place, value);
        self.against_start.add_baseline(place, value);
    }

    pub fn wants_baseline(&self, costs: &Costs) -> bool {
        self.against_best.wants_baseline(costs)
    }

    pub fn forget_recent(&mut self) {
        self.against_best.forget_recent();
        self.against_start.forget_recent();
    }

    pub fn go_back_to(&mut self, version: Version) {
        self.against_best.go_back_to(version);
    }

    pub fn is_exact(&self) -> bool {
        self.against_best.is_exact() && self.against_start.is_exact()
    }

    pub fn open(&self, best: Version, candidate: Version) -> HoldoutTrial {
        HoldoutTrial {
            against_best: self.against_best.open(best, candidate),
            against_start: self.against_start.open(0, candidate),
        }
    }

    pub fn next(&self, trial: &HoldoutTrial, costs: &Costs) -> HoldoutStep {
        let step = |judge: &Judge, trial: &Trial, rival| match judge.next(trial, costs) {
            TrialStep::Run(Side::Candidate) => HoldoutStep::Run(Whose::Candidate),
            TrialStep::Run(Side::Parent) => HoldoutStep::Run(rival),
            TrialStep::Decided(verdict) if verdict.outcome == Outcome::Worse => {
                HoldoutStep::Harm(rival, verdict)
            }
            TrialStep::Decided(verdict) => HoldoutStep::Pass(verdict),
        };
        match step(&self.against_best, &trial.against_best, Whose::Best) {
            pass @ HoldoutStep::Pass(_) if !trial.best_is_start() => {
                match step(&self.against_start, &trial.against_start, Whose::Start) {
                    HoldoutStep::Pass(_) => pass,
                    other => other,
                }
            }
            other => other,
        }
    }

    /// Learns from a trial, decided or not. With `kept`, its candidate is the new best.
    pub fn close(&mut self, trial: HoldoutTrial, kept: bool) {
        if trial.place().is_some() {
            self.against_best.close(trial.against_best, kept);
            self.against_start.close(trial.against_start, false);
        }
    }
}
