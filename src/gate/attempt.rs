//! What is known of an attempt that has no row yet: a fold over its lines in the journal.

use crate::journal::{
    Command, Event, Outcome, Proposal, Reason, Review, Sample, Source, Verdict, Whose,
};
use crate::judge::CasesTrial;

#[derive(Debug, Clone, PartialEq)]
pub struct Attempt {
    pub proposal: Proposal,
    /// The runs, the verdict, the gates and the reviews of this version, since the last start.
    pub samples: Vec<Sample>,
    pub verdict: Option<Verdict>,
    passed: Vec<String>,
    pub reviews: Vec<Review>,
    /// Why it is back with the agent.
    pub returned: Option<Reason>,
    /// Its parent, the rules or the machine may have changed, so it is merged before all else.
    pub is_stale: bool,
    /// This very change beat an earlier best by this much, and another keep came first.
    pub earlier_win: Option<Verdict>,
    /// Its change has had a row before.
    pub is_second_chance: bool,
    pub may_be_fixed: bool,
    /// The agent saw its crash and found nothing to mend.
    pub is_unmended: bool,
    /// The cycle whose row it takes the place of.
    pub revises: Option<u32>,
    /// Runs of the eval, for all its versions.
    pub runs: u32,
}

impl Attempt {
    pub fn new(proposal: Proposal) -> Attempt {
        let revises = if let Source::Carried(cycle) = proposal.source { Some(cycle) } else { None };
        Attempt {
            is_second_chance: matches!(proposal.source, Source::Earlier(_) | Source::Carried(_)),
            // No agent knows a change that upslope made, so none is asked to fix it.
            may_be_fixed: proposal.source == Source::Agent,
            is_stale: revises.is_some(),
            revises,
            proposal,
            samples: Vec::new(),
            verdict: None,
            passed: Vec::new(),
            reviews: Vec::new(),
            returned: None,
            earlier_win: None,
            is_unmended: false,
            runs: 0,
        }
    }

    /// Takes in a line that is about this attempt.
    pub fn fold(&mut self, event: &Event) {
        match event {
            Event::Proposed(proposal) => {
                self.begin_again();
                self.earlier_win.take_if(|_| proposal.source != Source::Merge);
                self.may_be_fixed &= proposal.source != Source::Fix;
                (self.proposal, self.is_stale) = ((**proposal).clone(), false);
            }
            Event::Sampled { sample, .. } if !self.is_stale => {
                self.runs += u32::from(sample.command == Command::Eval);
                self.samples.push(sample.clone());
            }
            Event::Judged { verdict, .. } => self.verdict = Some(*verdict),
            Event::Passed { gate, .. } => self.passed.push(gate.clone()),
            Event::Reviewed { review, .. } if !self.is_stale => self.reviews.push(review.clone()),
            Event::Returned { reason, .. } => self.returned = Some(reason.clone()),
            Event::Unmended { .. } => {
                (self.returned, self.may_be_fixed, self.is_unmended) = (None, false, true);
            }
            _ => {}
        }
    }

    /// Forgets all that was found of this version, but that it won.
    pub fn begin_again(&mut self) {
        self.earlier_win = self.win();
        (self.samples, self.verdict, self.passed, self.reviews) = Default::default();
        (self.returned, self.is_unmended, self.is_stale) = (None, false, true);
    }

    pub fn number(&self) -> u32 {
        self.proposal.attempt
    }

    pub fn has_won(&self) -> bool {
        self.verdict.is_some_and(|verdict| verdict.outcome == Outcome::Better)
    }

    /// The latest verdict by which the change won, against any best.
    pub fn win(&self) -> Option<Verdict> {
        self.verdict.filter(|_| self.has_won()).or(self.earlier_win)
    }

    pub(super) fn has_passed(&self, gate: &str) -> bool {
        self.passed.iter().any(|passed| passed == gate)
    }

    /// Its own runs of a command, good or bad, but for those that asked to be run again.
    pub fn own(&self, command: Command) -> impl DoubleEndedIterator<Item = &Sample> + Clone {
        let samples = self.samples.iter();
        samples.filter(move |run| {
            run.command == command && run.of == Whose::Candidate && !run.is_busy()
        })
    }

    pub fn cases_trial(&self) -> CasesTrial<'_> {
        let runs = self.comparable(Command::Eval).map(|run| (run.of, &run.cases)).collect();
        CasesTrial { parent: self.proposal.parent.cycle.into(), runs }
    }

    /// The good runs of a command, by any version, on the place of the last. Those from before a
    /// node was lost do not compare with them.
    pub fn comparable(&self, command: Command) -> impl Iterator<Item = &Sample> {
        let is_good = move |sample: &&Sample| sample.command == command && sample.fault.is_none();
        let place = self.samples.iter().rfind(is_good).map(|last| &last.place);
        self.samples.iter().filter(is_good).filter(move |sample| Some(&sample.place) == place)
    }
}
