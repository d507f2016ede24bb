//! The next effect: carry on with an attempt, begin one, or finish.

use super::schedule::{Beginning, Load};
use super::search::View;
use super::{Action, Climbing, Effect, row};
use crate::engine::{Cause, Conditions, UnderWay};
use crate::gate::{self, Attempt, Context, Ruling, WantedRun};
use crate::journal::{Command, Event, Parent, Reason, State, Whose};
use crate::plan::{AgentSpec, Key};

/// What an attempt with no action under way needs.
enum Need {
    /// A slot, or at least its turn, so that rows come in order.
    Turn,
    /// The same, after a win over a best that has since been replaced.
    Rematch,
    Agent(Action),
    Now(Effect),
    /// A trial's first run, which depends on what else starts beside it.
    Opening(WantedRun),
}

/// The journal and the conditions, as one call of `next` sees them.
struct Moment<'a> {
    gates: Context<'a>,
    actions: &'a UnderWay<Action>,
    best: Parent,
    ending: Option<Cause>,
}

impl Moment<'_> {
    fn asking(&self) -> usize {
        self.actions.values().filter(|action| action.asks()).count()
    }
}

impl Climbing {
    pub(super) fn decide(
        &self,
        state: &State,
        conditions: &Conditions,
        actions: &UnderWay<Action>,
    ) -> Option<Effect> {
        let in_flight = &self.in_flight;
        let is_open = |number: &u32| self.attempts.iter().any(|open| open.number() == *number);
        let is_idle = |number: &&u32| !actions.contains_key(number);
        if let Some(attempt) = in_flight.yielding.iter().find(is_idle) {
            return Some(Effect::FreeSlot(*attempt));
        }
        let moment = self.moment(state, conditions, actions);
        if moment.ending == Some(Cause::GoalReached) && !in_flight.has_cut_short {
            return Some(Effect::CutShort(Cause::GoalReached));
        }

        let (mut turns, mut rematches, mut follow_ups) = (Vec::new(), Vec::new(), Vec::new());
        let mut opening = None;
        for attempt in self.due(state, actions) {
            match self.need(attempt, &moment) {
                Some(Need::Now(effect)) => return Some(effect),
                Some(Need::Opening(run)) => opening = Some((attempt, run)),
                Some(Need::Turn) => turns.push(attempt),
                Some(Need::Rematch) => rematches.push(attempt),
                Some(Need::Agent(action)) => follow_ups.push((attempt.number(), action)),
                None => {}
            }
        }
        // Those that have had runs go first. Each keep would void the runs of all other winners, so
        // those are measured again one at a time.
        turns.sort_by_key(|attempt| attempt.runs == 0);
        if !rematches.is_empty() && !self.has_rematch_under_way() {
            turns.insert(0, rematches.remove(0));
        }
        let is_review = |action: &&Action| matches!(action, Action::Review { .. });
        let reviews = actions.values().chain(follow_ups.iter().map(|(_, action)| action));
        let combining = actions.values().filter(|action| matches!(action, Action::Combine { .. }));
        let load = Load {
            asking: moment.asking(),
            follow_ups: follow_ups.len(),
            in_review: reviews.filter(is_review).count(),
            queued: turns.len() + combining.count(),
            overtaken: rematches.len(),
            measuring: in_flight.slots.len(),
        };

        let beginning = actions.keys().filter(|number| !is_open(number)).count();
        let has_room = moment.ending.is_none()
            && !conditions.is_pausing
            && self.carried().is_none()
            && !self.waits_for_step(&moment)
            && self.attempts.len() + beginning < self.search.room(&self.target, state);
        match self.schedule.next(load, has_room) {
            Some(Beginning::FollowUp) => {
                let (attempt, action) = follow_ups.swap_remove(0);
                Some(Effect::Start { attempt, action })
            }
            Some(Beginning::Cycle) => Some(self.begin(&moment)),
            _ if let Some((attempt, run)) = opening => {
                let action = Action::Run(self.opening(attempt, run, &moment));
                Some(Effect::Start { attempt: attempt.number(), action })
            }
            Some(Beginning::Trial) => {
                turns.first().map(|attempt| Effect::TakeSlot(attempt.number()))
            }
            None if actions.is_empty() => moment.ending.map(Ok).map(Effect::Finish),
            None => None,
        }
    }

    fn moment<'a>(
        &'a self,
        state: &'a State,
        conditions: &Conditions,
        actions: &'a UnderWay<Action>,
    ) -> Moment<'a> {
        let waits = |attempt: &&Attempt| {
            let number = attempt.number();
            let is_busy = self.in_flight.slots.contains(&number) || actions.contains_key(&number);
            !is_busy && !attempt.has_won() && attempt.returned.is_none()
        };
        Moment {
            gates: Context {
                target: &self.target,
                work: &self.work,
                state,
                facts: state.facts.as_ref().expect("the engine runs once there is a baseline"),
                judges: &self.judges,
                costs: self.schedule.costs(),
                trial_costs: self.schedule.trial_costs(self.attempts.iter().filter(waits).count()),
            },
            actions,
            best: state.parent(),
            ending: self.ending(state).or(conditions.must_end.clone()),
        }
    }

    /// The attempts that may move. While keeps are carried over, no other version is the best.
    fn due(&self, state: &State, actions: &UnderWay<Action>) -> Vec<&Attempt> {
        let is_idle = |attempt: &&Attempt| !actions.contains_key(&attempt.number());
        let Some(carried) = self.carried() else {
            // With `cycles` lowered since, some wait until it is raised again.
            let room = self.search.room(&self.target, state);
            return self.attempts.iter().take(room).filter(is_idle).collect();
        };
        let has_slot = |attempt: &&Attempt| self.in_flight.slots.contains(&attempt.number());
        let others = self.attempts.iter().filter(|other| other.revises.is_none()).filter(has_slot);
        others.chain([carried]).filter(is_idle).collect()
    }

    fn carried(&self) -> Option<&Attempt> {
        self.attempts
            .iter()
            .filter(|attempt| attempt.revises.is_some())
            .min_by_key(|attempt| attempt.revises)
    }

    fn has_rematch_under_way(&self) -> bool {
        let has_slot = |attempt: &Attempt| self.in_flight.slots.contains(&attempt.number());
        let mut rematches = self.attempts.iter().filter(|attempt| attempt.earlier_win.is_some());
        rematches.any(|attempt| has_slot(attempt) || (!attempt.is_stale && attempt.has_won()))
    }

    /// None for an attempt that is left for the next start.
    fn need(&self, attempt: &Attempt, moment: &Moment) -> Option<Need> {
        let number = attempt.number();
        let has_slot = self.in_flight.slots.contains(&number);
        let is_carried = attempt.revises.is_some();
        let settle = |reason| Need::Now(Effect::Settle(row::of(attempt, reason, &moment.gates)));
        let unfinished = |cause: &Cause| match cause {
            Cause::Asked => None,
            _ if is_carried => None,
            cause => Some(settle(Reason::Unfinished(cause.reason().to_owned()))),
        };
        let free_slot = Some(Need::Now(Effect::FreeSlot(number)));
        let has_given_up = self.in_flight.given_up.contains(&number);
        if has_slot
            && (has_given_up
                || attempt.returned.is_some()
                || (self.carried().is_some() && !is_carried))
        {
            return free_slot;
        }
        if let Some(reason) = &attempt.returned {
            return match (self.search.mend(attempt, reason, &moment.best), &moment.ending) {
                (Some(action), None) if !has_given_up => Some(Need::Agent(action)),
                (Some(Action::Redo { .. }), Some(Cause::Asked)) => None,
                _ => Some(settle(reason.clone())),
            };
        }
        if has_given_up {
            return unfinished(moment.ending.as_ref()?);
        }

        let is_behind = attempt.is_stale || attempt.proposal.parent != moment.best;
        let wait_for_turn = || match &moment.ending {
            Some(cause) if cause.ends_all_work() && !is_carried => unfinished(cause),
            _ if is_behind && attempt.earlier_win.is_some() => Some(Need::Rematch),
            _ => Some(Need::Turn),
        };
        let start = |action| Some(Need::Now(Effect::Start { attempt: number, action }));
        if attempt.samples.is_empty() && !has_slot {
            return wait_for_turn();
        }
        if attempt.samples.is_empty() && is_behind && attempt.proposal.offence.is_none() {
            return start(Action::Merge { onto: moment.best.clone(), win: attempt.earlier_win });
        }
        Some(match gate::rule(attempt, &moment.gates) {
            Ruling::Record(event) => Need::Now(Effect::Record(*event)),
            Ruling::Halt(error) => Need::Now(Effect::Finish(Err(error))),
            Ruling::Fail(reason) => match self.search.mend(attempt, &reason, &moment.best) {
                Some(_) => Need::Now(Effect::Record(Event::Returned { attempt: number, reason })),
                None => settle(reason),
            },
            // What is committed is exactly what was measured, so it must win again on the new best.
            _ if is_behind && attempt.has_won() => {
                Need::Now(Effect::Record(Event::Overtaken { attempt: number }))
            }
            Ruling::Run(run) if has_slot && attempt.samples.is_empty() => Need::Opening(run),
            Ruling::Run(run) if has_slot => start(Action::Run(run))?,
            Ruling::Run(_) => wait_for_turn()?,
            Ruling::Review if has_slot => free_slot?,
            Ruling::Review => Need::Agent(Action::Review { verdict: attempt.verdict? }),
            Ruling::Pass | Ruling::Proven => settle(Reason::Judged(attempt.verdict?)),
        })
    }

    /// Now and then a trial opens with the best version, to show whether overlap moves the figures.
    fn opening(&self, attempt: &Attempt, run: WantedRun, moment: &Moment) -> WantedRun {
        if !self.schedule.wants_shift_check(moment.asking()) {
            return run;
        }
        // The agent has most likely only just been called.
        let delay = (moment.gates.costs.proposal / 4.0).min(2.0);
        WantedRun { delay, ..moment.gates.run(attempt, Command::Eval, Whose::Best) }
    }

    fn begin(&self, moment: &Moment) -> Effect {
        let actions = moment.actions;
        let attempt = self.numbers.free().find(|number| !actions.contains_key(number));
        let (attempt, state) = (attempt.expect("numbers have no end"), moment.gates.state);
        // Its keep may be a while in coming, and would end the line.
        let has_winner = self.attempts.iter().any(|open| open.win().is_some());
        let view = View {
            attempt,
            best: &moment.best,
            under_way: actions.values().collect(),
            detectable: self.judges.eval.detectable(&moment.gates.costs),
            overlaps: self.schedule.overlaps(),
            may_explore: self.explores(state) && !self.has_step_under_way(actions) && !has_winner,
            room: self.search.room(&self.target, state),
        };
        Effect::Start { attempt, action: self.search.begin(&view) }
    }

    /// A climb from before there were side lines goes on as it began, unless its plan asks for them.
    fn explores(&self, state: &State) -> bool {
        self.work.proposers.iter().any(|agent| *agent != AgentSpec::Tune)
            && self
                .target
                .explore
                .unwrap_or_else(|| Key::Explore.was_known_to(&state.start.settings))
    }

    /// Each step needs the verdict on the one before.
    fn has_step_under_way(&self, actions: &UnderWay<Action>) -> bool {
        actions.values().any(|action| matches!(action, Action::Explore { .. }))
            || self.attempts.iter().any(|attempt| attempt.proposal.side.is_some())
    }

    fn waits_for_step(&self, moment: &Moment) -> bool {
        self.schedule.is_single_file()
            && self.has_step_under_way(moment.actions)
            && self.search.side_lines.is_worth_waiting_for(&moment.best)
    }

    /// One at a time, since each changes which cycles are keeps.
    pub(super) fn drop_keep(&self, state: &State, conditions: &Conditions) -> Option<Effect> {
        let (cycle, why) = conditions.drop.clone().filter(|_| self.carried().is_none())?;
        Some(Effect::Drop(state.without(cycle, why)))
    }

    pub(super) fn announce(&mut self) -> Option<Effect> {
        let overlaps = self.schedule.overlaps();
        let said = *self.in_flight.announced_overlap.get_or_insert(overlaps);
        if overlaps == said || self.schedule.shift.is_suspected() {
            return None;
        }
        self.in_flight.announced_overlap = Some(overlaps);
        Some(Effect::Tell(self.schedule.overlap_in_words().to_owned()))
    }
}
