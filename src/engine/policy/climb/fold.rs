//! What a climb learns from each line of the journal.

use super::{Climbing, Numbers};
use crate::gate::Attempt;
use crate::journal::{Command, Cycle, Event, Proposal, Reason, Sample, Source, Status, Whose};

impl Climbing {
    pub(super) fn fold(&mut self, event: &Event) {
        self.judges.fold(event);
        match event {
            // A build may have voided an earlier climb.
            Event::Baseline { .. } => {
                (self.attempts, self.numbers) = (Vec::new(), Numbers::default())
            }
            Event::TakenUp(pushed) => {
                pushed.rows.iter().for_each(|row| self.numbers.take(row.cycle.attempt))
            }
            Event::Resumed(_) => {
                self.attempts.iter_mut().for_each(Attempt::begin_again);
                self.schedule.begin_again();
            }
            Event::Dropped(dropped) => {
                self.attempts.iter_mut().for_each(Attempt::begin_again);
                self.attempts.extend(dropped.carried.iter().cloned().map(Attempt::new));
                (self.in_flight.has_nothing_left, self.in_flight.has_cut_short) = (false, false);
            }
            Event::Proposed(proposal) => self.fold_proposal(proposal, event),
            Event::Sampled { attempt, sample } => self.fold_sample(*attempt, sample, event),
            Event::Overtaken { attempt } => self.fold_overtaken(*attempt),
            Event::Cycle(cycle) => self.fold_row(cycle),
            Event::Returned { attempt, reason: Reason::Conflict(_) } => {
                self.schedule.merged(false);
                self.tell_attempt(*attempt, event);
            }
            Event::Judged { attempt, .. }
            | Event::Passed { attempt, .. }
            | Event::Reviewed { attempt, .. }
            | Event::Returned { attempt, .. }
            | Event::Unmended { attempt } => self.tell_attempt(*attempt, event),
            _ => {}
        }
        self.search.fold(event, &self.judges);
    }

    fn place_of(&self, attempt: u32) -> Option<usize> {
        self.attempts.iter().position(|open| open.number() == attempt)
    }

    fn tell_attempt(&mut self, attempt: u32, event: &Event) {
        if let Some(place) = self.place_of(attempt) {
            self.attempts[place].fold(event);
        }
    }

    fn fold_proposal(&mut self, proposal: &Proposal, event: &Event) {
        if proposal.source == Source::Agent {
            self.schedule.timed_proposal(proposal.seconds);
        }
        let Some(place) = self.place_of(proposal.attempt) else {
            self.numbers.take(proposal.attempt);
            return self.attempts.push(Attempt::new(proposal.clone()));
        };
        let attempt = &mut self.attempts[place];
        if proposal.source == Source::Merge && proposal.parent != attempt.proposal.parent {
            self.schedule.merged(true);
        }
        self.judges.close(attempt, None, false);
        attempt.fold(event);
    }

    fn fold_sample(&mut self, attempt: u32, sample: &Sample, event: &Event) {
        let Some(place) = self.place_of(attempt) else { return };
        let attempt = &mut self.attempts[place];
        let value = sample.value.filter(|_| sample.command == Command::Eval);
        if value.is_some() {
            self.schedule.timed_run(sample.seconds);
        }
        // Only a check for a shift opens a trial with the best version.
        let is_check = attempt.samples.is_empty() && sample.of == Whose::Best;
        attempt.fold(event);
        if let Some(value) = value.filter(|_| is_check) {
            let best = attempt.proposal.parent.cycle.into();
            if !self.schedule.shift.clears(self.judges.eval.differs(best, &sample.place, value)) {
                attempt.samples.clear();
                self.in_flight.give_slot_back(attempt.number());
            }
        }
    }

    fn fold_overtaken(&mut self, attempt: u32) {
        let Some(place) = self.place_of(attempt) else { return };
        self.judges.close(&self.attempts[place], None, false);
        self.attempts[place].begin_again();
        self.in_flight.give_slot_back(attempt);
    }

    fn fold_row(&mut self, cycle: &Cycle) {
        self.numbers.take(cycle.attempt);
        self.in_flight.has_nothing_left = false;
        self.in_flight.given_up.remove(&cycle.attempt);
        self.in_flight.give_slot_back(cycle.attempt);
        let Some(place) = self.place_of(cycle.attempt) else { return };
        let attempt = self.attempts.remove(place);
        self.judges.close(&attempt, Some(cycle.number), cycle.status == Status::Keep);
        let runs = attempt.samples.iter().filter(|sample| sample.command == Command::Eval);
        if !attempt.samples.is_empty() {
            self.schedule.timed_trial(runs.map(|sample| sample.seconds).sum());
        }
    }
}
