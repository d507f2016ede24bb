//! What to try next, which attempts go back to their agent, and when the climb is done.

use std::collections::{BTreeSet, VecDeque};

use super::Action;
use super::near_misses::NearMisses;
use super::side_lines::SideLines;
use crate::engine::Cause;
use crate::gate::{Attempt, Judges};
use crate::journal::{Cycle, Event, Parent, Reason, Source, State, Status};
use crate::plan::{AgentSpec, Target};
use crate::text;

/// More than the judge lets lose without a run of the best.
const LOSERS_REMEMBERED: usize = 8;

#[derive(Default)]
pub(super) struct Search {
    near_misses: NearMisses,
    pub side_lines: SideLines,
    /// The latest cycles that were judged.
    losers: VecDeque<u32>,
    /// Cycles that lost only to a level that no longer held.
    misjudged: BTreeSet<u32>,
    /// The open attempts that are made of earlier changes. They get no further chance.
    second_chances: BTreeSet<u32>,
}

/// The moment at which an attempt begins.
pub(super) struct View<'a> {
    pub attempt: u32,
    pub best: &'a Parent,
    pub under_way: Vec<&'a Action>,
    /// The smallest gain that is usually kept.
    pub detectable: f64,
    /// Whether agents think while evals run.
    pub overlaps: bool,
    /// Whether it may be a step on a side line, and how many cycles are left for those.
    pub may_explore: bool,
    pub room: usize,
}

impl Search {
    /// Takes in each line of the journal, after the judges have.
    pub(crate) fn fold(&mut self, event: &Event, judges: &Judges) {
        match event {
            Event::Baseline { .. } => *self = Search::default(),
            Event::TakenUp(pushed) => {
                pushed.rows.iter().skip(1).for_each(|row| self.hear_progress(&row.cycle))
            }
            Event::Dropped(_) => self.side_lines = SideLines::default(),
            Event::Proposed(proposal) => {
                self.side_lines.hear_proposal(proposal);
                if let Source::Earlier(cycles) = &proposal.source {
                    self.forget(cycles);
                    self.second_chances.insert(proposal.attempt);
                }
            }
            Event::Uncombined { cycles } => self.forget(cycles),
            Event::Cycle(cycle) => {
                self.hear_progress(cycle);
                // The tuner combines settings by itself.
                let is_single = !self.second_chances.remove(&cycle.attempt)
                    && !is_tuner(&cycle.agent)
                    && cycle.side.is_none();
                if let (Reason::Judged(verdict), true) = (&cycle.reason, is_single) {
                    self.near_misses.hear(cycle.number, verdict);
                    self.losers.push_front(cycle.number);
                    self.losers.truncate(LOSERS_REMEMBERED);
                }
            }
            _ => {}
        }
        let is_misjudged = |cycle: &u32| judges.eval.misjudged().contains(&(*cycle).into());
        self.misjudged.extend(self.losers.iter().copied().filter(is_misjudged));
        self.losers.retain(|cycle| !is_misjudged(cycle));
    }

    /// A sweep that finds nothing does not show that the models are stuck.
    fn hear_progress(&mut self, cycle: &Cycle) {
        if cycle.status == Status::Keep || !is_tuner(&cycle.agent) {
            self.side_lines.hear_row(cycle);
        }
    }

    pub(super) fn ending(
        &self,
        target: &Target,
        state: &State,
        has_nothing_left: bool,
    ) -> Option<Cause> {
        let best = state.best().and_then(|best| best.metric).filter(|_| !state.is_carrying());
        if best
            .zip(target.goal)
            .is_some_and(|(best, goal)| target.direction.gain(goal, best) >= 0.0)
        {
            Some(Cause::GoalReached)
        } else if self.room(target, state) == 0 {
            Some(Cause::Done(format!("{} done", text::count(state.cycles() as usize, "cycle"))))
        } else {
            has_nothing_left.then(|| Cause::Done("the tuner has tried every setting".into()))
        }
    }

    /// How many more attempts may get a row.
    pub(super) fn room(&self, target: &Target, state: &State) -> usize {
        target.cycles.map_or(usize::MAX, |cycles| cycles.saturating_sub(state.cycles()) as usize)
    }

    pub(crate) fn begin(&self, view: &View) -> Action {
        let parent = view.best.clone();
        let count =
            |is_it: fn(&Action) -> bool| view.under_way.iter().filter(|one| is_it(one)).count();
        // A serial climb leaves near misses to the agent.
        let near_misses =
            || self.near_misses.worth_trying(view.detectable).filter(|_| view.overlaps);
        let step_alone = self.side_lines.worth_trying_alone(view.detectable);
        let single = self.misjudged.first().copied().or(step_alone);
        let earlier = single.map(|cycle| vec![cycle]).or_else(near_misses);
        let step = self.side_lines.next(view.attempt, view.best, view.room);
        match earlier.filter(|_| count(|one| matches!(one, Action::Combine { .. })) == 0) {
            Some(cycles) => Action::Combine { parent, cycles },
            None if let Some(step) = step.filter(|_| view.may_explore) => {
                Action::Explore { parent, step }
            }
            None => Action::Propose {
                parent,
                thinking: count(|one| matches!(one, Action::Propose { .. })),
            },
        }
    }

    /// What its agent is asked for when an attempt fails; none if that is its end.
    pub(crate) fn mend(&self, attempt: &Attempt, reason: &Reason, best: &Parent) -> Option<Action> {
        match reason {
            _ if attempt.revises.is_some() => None,
            // The keep that came first has ended its line.
            Reason::Conflict(None) if attempt.proposal.side.is_some() => None,
            Reason::Conflict(verdict) => {
                Some(Action::Redo { parent: best.clone(), verdict: *verdict })
            }
            _ if reason.status() == Status::Crash
                && attempt.may_be_fixed
                && !is_tuner(&attempt.proposal.agent) =>
            {
                Some(Action::Fix { crash: reason.clone() })
            }
            _ => None,
        }
    }

    fn forget(&mut self, cycles: &[u32]) {
        self.near_misses.remove(cycles);
        self.side_lines.forget(cycles);
        self.misjudged.retain(|cycle| !cycles.contains(cycle));
    }
}

fn is_tuner(agent: &str) -> bool {
    agent == AgentSpec::TUNE
}
