//! One climb on a simulated clock. Time is counted in evals.

use std::collections::VecDeque;

use fastrand::Rng;
use upslope::climb::near_misses::NearMisses;
use upslope::climb::schedule::{Load, Schedule, Setting, Start};
use upslope::judge::{Costs, Direction, Judge, Outcome, Rules, Run, Side, Step, Trial};

use crate::sim::{Machine, NoiseKind, propose};

const EVAL_SECONDS: f64 = 300.0;
/// What a climb assumes of a model until it has timed one.
const FIRST_GUESS: Costs = Costs { run: EVAL_SECONDS, proposal: 60.0 };
const CONFLICTS: f64 = 0.2;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Rule {
    /// Keep a change whose one run beats the best value so far.
    OneRun,
    Judge,
}

#[derive(Debug, Clone, Copy)]
pub struct Case {
    pub noise: NoiseKind,
    /// The mean size of a change, in sd.
    pub size: f64,
    /// The mean time of a proposal.
    pub proposal: f64,
    /// The time allowed, in cycles of the serial one-run rule.
    pub cycles: f64,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Tally {
    pub gain: f64,
    pub keeps: u32,
    pub false_keeps: u32,
    /// Changes that do nothing.
    pub idle: u32,
    pub idle_kept: u32,
    /// Changes that gain about 3 sd.
    pub middling: u32,
    pub middling_kept: u32,
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Tally>>(tallies: I) -> Tally {
        tallies.fold(Tally::default(), |sum, next| Tally {
            gain: sum.gain + next.gain,
            keeps: sum.keeps + next.keeps,
            false_keeps: sum.false_keeps + next.false_keeps,
            idle: sum.idle + next.idle,
            idle_kept: sum.idle_kept + next.idle_kept,
            middling: sum.middling + next.middling,
            middling_kept: sum.middling_kept + next.middling_kept,
        })
    }
}

struct Candidate {
    gain: f64,
    /// The version that it was made on.
    against: u64,
    is_single: bool,
    /// How many of its changes gain about 3 sd.
    middling: u32,
}

struct World {
    case: Case,
    rule: Rule,
    /// Apart from all other draws, so that every rule gets the same proposals.
    ideas: Rng,
    luck: Rng,
    machine: Machine,
    schedule: Schedule,
    judge: Judge,
    near_misses: NearMisses<Candidate>,
    record: f64,
    best: u64,
    tally: Tally,
    now: f64,
    asking: Option<Job>,
    measuring: Option<(Job, Stage)>,
    queue: VecDeque<Candidate>,
}

struct Job {
    candidate: Candidate,
    began: f64,
    /// When the proposal, or the current run, ends.
    ends: f64,
}

/// What the current run is for.
enum Stage {
    Starting,
    OnlyRun,
    ShiftCheck,
    Trial(Trial, Side),
}

/// `agents` is the plan's key.
pub fn climb(case: Case, rule: Rule, agents: Option<usize>, seed: u64) -> Tally {
    let mut seeds = Rng::with_seed(seed);
    let setting = Setting { agents, slots: 1, agent_disturbs: false, costs: FIRST_GUESS };
    let mut world = World {
        case,
        rule,
        ideas: seeds.fork(),
        luck: seeds.fork(),
        machine: Machine::new(case.noise, seeds.u64(..)),
        schedule: Schedule::new(setting),
        judge: Judge::new(Rules::better(Direction::Lower)),
        near_misses: NearMisses::default(),
        record: 0.0,
        best: 0,
        tally: Tally::default(),
        now: 0.0,
        asking: None,
        measuring: None,
        queue: VecDeque::new(),
    };
    world.measure_baseline();
    world.work_until(1.0 + case.cycles * (1.0 + case.proposal));
    world.tally
}

impl World {
    fn measure_baseline(&mut self) {
        if self.rule == Rule::OneRun {
            (self.record, self.now) = (self.machine.run(0.0), 1.0);
        }
        while self.rule == Rule::Judge && self.judge.wants_baseline(&FIRST_GUESS) {
            self.judge.add_baseline("", self.machine.run(0.0));
            self.now += 1.0;
        }
    }

    /// Work that has not ended by the deadline counts for nothing.
    fn work_until(&mut self, deadline: f64) {
        loop {
            while let Some(start) = self.schedule.next(self.load(), true) {
                match start {
                    Start::Cycle => self.begin_cycle(),
                    Start::Trial => self.begin_trial(),
                    Start::FollowUp => unreachable!("nothing crashes or is reviewed"),
                }
            }
            self.choose_first_run();
            let asked = self.asking.as_ref().map_or(f64::INFINITY, |job| job.ends);
            let measured = self.measuring.as_ref().map_or(f64::INFINITY, |job| job.0.ends);
            self.now = asked.min(measured);
            if self.now > deadline {
                return;
            } else if let Some(job) = self.asking.take_if(|_| asked <= measured) {
                self.schedule.timed_proposal((self.now - job.began) * EVAL_SECONDS);
                self.queue.push_back(job.candidate);
            } else if let Some((job, stage)) = self.measuring.take() {
                self.end_run(job, stage);
            }
        }
    }

    fn load(&self) -> Load {
        let (asking, measuring) = (self.asking.iter().len(), self.measuring.iter().len());
        Load { asking, measuring, queued: self.queue.len(), ..Load::default() }
    }

    fn job(&self, candidate: Candidate, takes: f64) -> Job {
        Job { candidate, began: self.now, ends: self.now + takes }
    }

    fn begin_cycle(&mut self) {
        let detectable = self.judge.detectable(&self.schedule.costs());
        if self.schedule.overlaps()
            && let Some(parts) = self.near_misses.take(detectable)
        {
            let mut gains = Vec::new();
            for part in parts {
                if (gains.is_empty() && part.against == self.best) || self.merges() {
                    gains.push(part);
                }
            }
            if gains.len() > 1 {
                let gain = gains.iter().map(|part| part.gain).sum();
                let middling = gains.iter().map(|part| part.middling).sum();
                return self.queue.push_back(Candidate {
                    gain,
                    against: self.best,
                    is_single: false,
                    middling,
                });
            }
        }
        let gain = propose(&mut self.ideas, self.case.size);
        let middling = u32::from((2.5..3.5).contains(&gain));
        let takes = self.case.proposal * (0.5 + self.ideas.f64());
        self.asking = Some(
            self.job(Candidate { gain, against: self.best, is_single: true, middling }, takes),
        );
    }

    fn merges(&mut self) -> bool {
        self.luck.f64() >= CONFLICTS
    }

    fn begin_trial(&mut self) {
        let mut candidate = self.queue.pop_front().expect("the schedule saw one");
        if candidate.against != self.best {
            let cleanly = self.merges();
            self.schedule.merged(cleanly);
            if !cleanly {
                return;
            }
            candidate.against = self.best;
        }
        self.measuring = Some((self.job(candidate, 1.0), Stage::Starting));
    }

    /// As in a real climb, a trial gets going once all that can start beside it has.
    fn choose_first_run(&mut self) {
        let Some((_, stage @ Stage::Starting)) = &mut self.measuring else { return };
        *stage = match self.rule {
            Rule::OneRun => Stage::OnlyRun,
            Rule::Judge if self.schedule.wants_shift_check() => Stage::ShiftCheck,
            Rule::Judge => Stage::Trial(self.judge.open(self.best, self.best + 1), Side::Candidate),
        };
    }

    fn end_run(&mut self, mut job: Job, stage: Stage) {
        let is_candidate = matches!(stage, Stage::OnlyRun | Stage::Trial(_, Side::Candidate));
        let gain = if is_candidate { job.candidate.gain } else { 0.0 };
        let value = self.machine.run(self.tally.gain + gain);
        job.ends += 1.0;
        let (mut trial, side) = match stage {
            Stage::Starting => unreachable!("its first run has been chosen"),
            Stage::OnlyRun => {
                let kept = value < self.record;
                self.record = self.record.min(value);
                return self.settle(&job, kept);
            }
            Stage::ShiftCheck => {
                if !self.schedule.shift.clears(self.judge.differs(self.best, "", value)) {
                    return self.queue.push_front(job.candidate);
                }
                (self.judge.open(self.best, self.best + 1), Side::Incumbent)
            }
            Stage::Trial(trial, side) => (trial, side),
        };
        self.judge.observe(&mut trial, Run { side, place: String::new(), value });
        match self.judge.next(&trial, &self.schedule.trial_costs()) {
            Step::Run(side) => self.measuring = Some((job, Stage::Trial(trial, side))),
            Step::Decided(verdict) => {
                let kept = verdict.outcome == Outcome::Better;
                self.judge.close(trial, kept);
                self.settle(&job, kept);
                if job.candidate.is_single {
                    self.near_misses.hear(&verdict, || job.candidate);
                }
            }
        }
    }

    fn settle(&mut self, job: &Job, kept: bool) {
        let Candidate { gain, is_single, middling, .. } = job.candidate;
        self.schedule.timed_trial((self.now - job.began) * EVAL_SECONDS);
        self.tally.middling += if is_single { middling } else { 0 };
        self.tally.idle += u32::from(gain == 0.0);
        if kept {
            self.best += 1;
            self.tally.middling_kept += middling;
            self.tally.gain += gain;
            self.tally.keeps += 1;
            self.tally.false_keeps += u32::from(gain <= 0.0);
            self.tally.idle_kept += u32::from(gain == 0.0);
        }
    }
}
