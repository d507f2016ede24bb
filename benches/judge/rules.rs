//! The judge and two plain rules, behind one interface.

use upslope::journal::{Direction, Outcome};
use upslope::judge::{Costs, Judge, Rules, Run, Side, TrialStep};

use crate::sim::Machine;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Rule {
    Judge,
    /// Keep a change whose mean over this many runs beats the best mean so far.
    Record(u32),
}

/// A rule part-way through a climb.
pub enum Climber {
    Judge { judge: Box<Judge>, costs: Costs, best: u64 },
    Record { runs: u32, record: f64 },
}

impl Climber {
    /// Measures the baseline.
    pub fn start(rule: Rule, costs: Costs, machine: &mut Machine) -> Climber {
        match rule {
            Rule::Record(runs) => Climber::Record { runs, record: mean_of(runs, machine, 0.0) },
            Rule::Judge => {
                let mut judge = Box::new(Judge::new(Rules::better(Direction::Lower)));
                while judge.wants_baseline(&costs) {
                    judge.add_baseline("", machine.run(0.0));
                }
                Climber::Judge { judge, costs, best: 0 }
            }
        }
    }

    /// Tries a candidate against a parent, given their true gains over the baseline. Returns
    /// whether it was kept and the runs taken.
    pub fn cycle(&mut self, machine: &mut Machine, parent: f64, candidate: f64) -> (bool, u32) {
        match self {
            Climber::Record { runs, record } => {
                let value = mean_of(*runs, machine, candidate);
                let kept = value < *record;
                *record = record.min(value);
                (kept, *runs)
            }
            Climber::Judge { judge, costs, best } => {
                let mut trial = judge.open(*best, *best + 1);
                let verdict = loop {
                    let side = match judge.next(&trial, costs) {
                        TrialStep::Run(side) => side,
                        TrialStep::Decided(verdict) => break verdict,
                    };
                    let value =
                        machine.run(if side == Side::Candidate { candidate } else { parent });
                    judge
                        .observe(&mut trial, Run { side, seed: None, place: String::new(), value });
                };
                let kept = verdict.outcome == Outcome::Better;
                judge.close(trial, kept);
                *best += u64::from(kept);
                (kept, verdict.runs)
            }
        }
    }
}

fn mean_of(runs: u32, machine: &mut Machine, gain: f64) -> f64 {
    (0..runs).map(|_| machine.run(gain)).sum::<f64>() / f64::from(runs)
}
