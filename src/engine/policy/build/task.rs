//! One task through its phases: built, verified, reviewed, mended, simplified, merged, and
//! committed or blocked.

use super::{BuildJob, Edited, Effect, Flight, JobEnd, MOST_RETURNS, Turn};
use crate::gate::task::{self as gate, Check, TaskRuling, TaskWork};
use crate::journal::build::{Objection, Step, TaskAttempt, TaskOutcome, TaskStatus};
use crate::lane::{Gate, Phase, REVIEW_PROMPT};
use crate::text::{self, figure};

impl Turn<'_> {
    pub(super) fn take_in(&mut self, flight: &mut Flight, job: BuildJob, found: JobEnd) {
        let work = &mut flight.work;
        match (job, found) {
            (_, JobEnd::GaveUp) => flight.has_left = true,
            // An agent that crashes on one task alone should not end the night for the others.
            (_, JobEnd::Crashed(why)) => self.end(flight, TaskStatus::Blocked, why, true),
            (BuildJob::Rest, _) => flight.must_rest = false,
            (BuildJob::Edit { phase, role }, JobEnd::Edited(edited)) => match phase.gate {
                Gate::Tidy if work.attempt.objection.is_none() => {
                    self.take_tidied(flight, &phase, edited)
                }
                _ => self.take_edit(flight, &phase, role != "fix", edited),
            },
            (_, JobEnd::Checked(check)) => {
                work.checks.push(check);
                flight.measured = None;
            }
            (_, JobEnd::Reviewed(review, said)) => work.reviews.push((review, said)),
            (_, JobEnd::Merged { onto, commit }) => {
                (work.attempt.base, work.attempt.commit) = (onto, commit);
            }
            (_, JobEnd::Conflict(diff)) => flight.conflict = Some(diff),
            (_, JobEnd::Measured(value)) => flight.measured = Some(value),
            (job, found) => unreachable!("{job:?} does not end with {found:?}"),
        }
    }

    pub(super) fn go_on(&mut self, flight: &mut Flight, is_oldest: bool) {
        let TaskWork { task, attempt, .. } = &flight.work;
        let place = flight.phases.iter().position(|phase| !attempt.passed.contains(&phase.name));
        match (attempt.objection.clone(), place.map(|place| flight.phases[place].clone())) {
            (Some(objection), _) if attempt.rejections > MOST_RETURNS => {
                self.end(flight, TaskStatus::Blocked, objection.to_string(), false)
            }
            (Some(objection), _) => self.mend(flight, &objection, is_oldest),
            _ if place != Some(0) && attempt.is_empty() && !task.is_of_the_list() => {
                self.end(flight, TaskStatus::NoChange, "nothing needed changing".into(), false)
            }
            (None, None) => self.land(flight),
            (None, Some(phase)) => match phase.gate {
                Gate::Change | Gate::Tests if place == Some(0) && self.rests(flight) => {}
                Gate::Change | Gate::Tests => {
                    let mends = task.author.is_none() && !task.is_of_the_list();
                    let role = if mends { "fix" } else { phase.role_name() }.into();
                    self.start(task.number, BuildJob::Edit { phase, role });
                }
                Gate::Tidy if attempt.tidied.is_some() => self.judge_tidied(flight, &phase),
                gate => match gate::verify(&flight.work, gate == Gate::Verdict) {
                    TaskRuling::Verify if place != Some(0) => {
                        self.start(task.number, BuildJob::Verify)
                    }
                    TaskRuling::Review => self.start(task.number, BuildJob::Review(phase)),
                    TaskRuling::Fail(why @ Objection::NoVerdict { .. }) => {
                        self.end(flight, TaskStatus::Blocked, why.to_string(), true)
                    }
                    TaskRuling::Fail(objection) => self.reject(flight, objection),
                    _ if gate == Gate::Tidy => self.start(
                        task.number,
                        BuildJob::Edit { role: phase.role_name().into(), phase },
                    ),
                    _ => self.advance(flight, &phase),
                },
            },
        }
    }

    fn rests(&mut self, flight: &Flight) -> bool {
        let rests = flight.must_rest && self.keys.interval.is_some();
        if rests {
            self.start(flight.work.task.number, BuildJob::Rest);
        }
        rests
    }

    fn mend(&mut self, flight: &mut Flight, objection: &Objection, is_oldest: bool) {
        // What fails may only lack the work of a task that is still under way.
        let may_lack = matches!(objection, Objection::Verify(_) | Objection::Unchanged);
        if (may_lack && !is_oldest) || self.rests(flight) {
            return;
        }
        // A reviewer's points are about these very lines, so they are mended before a conflict.
        if (flight.conflict.is_some() && !may_lack) || self.is_caught_up(flight) {
            let phase = Phase { prompt: flight.phases[0].fix.clone(), ..flight.phases[0].clone() };
            self.start(flight.work.task.number, BuildJob::Edit { phase, role: "fix".into() });
        }
    }

    /// If the work is not on what other tasks have committed meanwhile, sets about moving it there.
    fn is_caught_up(&mut self, flight: &mut Flight) -> bool {
        let (head, attempt) = (self.head(), &mut flight.work.attempt);
        let Some(diff) = flight.conflict.take() else {
            if attempt.base != head {
                self.start(attempt.task, BuildJob::Merge { onto: head.clone() });
            }
            return attempt.base == head;
        };
        let sent_back =
            attempt.objection.as_ref().map(|why| format!("\n\nIt had also been sent back: {why}"));
        let earlier = format!(
            "It conflicted with work that was committed meanwhile, and is not in the files. \
             Keep that work, and make this change again:\n\n{diff}{}",
            sent_back.unwrap_or_default()
        );
        // A conflict is nobody's fault, so it costs no round.
        let TaskAttempt { task, rejections, seconds, .. } = *attempt;
        *attempt = TaskAttempt { rejections, seconds, ..TaskAttempt::new(task, head, earlier) };
        let news = "it conflicts with a task that finished first, and is built again on top of it";
        self.say(flight, news);
        self.save(flight);
        false
    }

    fn take_edit(&mut self, flight: &mut Flight, phase: &Phase, is_news: bool, edited: Edited) {
        let (work, phases) = (&mut flight.work, &flight.phases);
        if work.attempt.objection.take().is_some() {
            // Work that was mended is judged again, but the tests for it stand.
            let is_tests =
                |name: &String| phases.iter().any(|p| p.gate == Gate::Tests && p.name == *name);
            work.attempt.passed.retain(is_tests);
        }
        (work.attempt.commit, work.checks, flight.conflict) = (edited.commit, Vec::new(), None);
        if phase.name == phases[0].name {
            work.attempt.agent = edited.agent;
            let has_none = work.attempt.summary.is_empty() || work.claims_to_be_done();
            if is_news || has_none || work.attempt.is_empty() {
                work.attempt.summary = edited.summary;
            }
        }
        let offence = edited.offence.map(Objection::Offence);
        match offence.or_else(|| gate::change(work, self.lane.with(Gate::Verdict).is_some())) {
            Some(objection) => self.reject(flight, objection),
            None => self.advance(flight, phase),
        }
    }

    fn take_tidied(&mut self, flight: &mut Flight, phase: &Phase, edited: Edited) {
        let attempt = &mut flight.work.attempt;
        if attempt.agent.is_empty() {
            (attempt.agent, attempt.summary) = (edited.agent, edited.summary);
        }
        if let Some(offence) = edited.offence {
            self.leave_out(flight, phase, &Objection::Offence(offence));
        } else if edited.commit == attempt.commit {
            self.advance(flight, phase);
        } else {
            attempt.tidied = Some(edited.commit);
            self.save(flight);
        }
    }

    fn judge_tidied(&mut self, flight: &mut Flight, phase: &Phase) {
        let mut later = self.lane.task_phases().chain(self.lane.closing());
        let reviewer = later.find(|phase| phase.gate == Gate::Verdict).map(for_one_task);
        let number = flight.work.task.number;
        match (gate::tidy(&flight.work, reviewer.is_some()), reviewer) {
            (TaskRuling::Pass, _) => {
                flight.work.attempt.commit = flight.work.attempt.latest().clone();
                self.advance(flight, phase);
            }
            (TaskRuling::Fail(objection), _) => self.leave_out(flight, phase, &objection),
            (TaskRuling::Review, Some(reviewer)) => self.start(number, BuildJob::Review(reviewer)),
            _ => self.start(number, BuildJob::Verify),
        }
    }

    /// Whatever is wrong with a simplification, the work stays as it was.
    fn leave_out(&mut self, flight: &mut Flight, phase: &Phase, why: &Objection) {
        self.say(flight, &format!("what {} did is left out: {why}", phase.name));
        self.advance(flight, phase);
    }

    /// What is committed is exactly what `verify` passed, on the head of that moment.
    fn land(&mut self, flight: &mut Flight) {
        let number = flight.work.task.number;
        if *self.live.landing.get_or_insert(number) != number || !self.is_caught_up(flight) {
            return;
        }
        let check = match (gate::verify(&flight.work, false), flight.work.check()) {
            (TaskRuling::Pass, Some(check)) => check.clone(),
            (TaskRuling::Fail(objection), _) => return self.reject(flight, objection),
            _ => return self.start(number, BuildJob::Verify),
        };
        let Some(doubt) = self.doubt_of_climb(flight, &check) else {
            return self.start(number, BuildJob::Measure(check.commit));
        };
        let mut reason = String::new();
        if !check.scripts.is_empty() {
            reason = format!("changed {}, which `verify` runs", check.scripts.join(", "));
            self.emit(Effect::Warn(format!("task {number} {reason}")));
        }
        if let Some(why) = doubt {
            self.emit(Effect::Warn(format!(
                "task {number} {why}. The earlier climb's commits stay on the branch, but its \
                 figures no longer stand, and the next climb starts from a new baseline."
            )));
            self.step(Step::ClimbVoided);
        }
        flight.work.attempt.commit = check.commit;
        self.end(flight, TaskStatus::Done, reason, false);
    }

    /// How the task may undo an earlier climb, whose figures must not outlast that. None while the
    /// eval has yet to tell.
    fn doubt_of_climb(&self, flight: &Flight, check: &Check) -> Option<Option<String>> {
        let Some(best) = self.state.best() else { return Some(None) };
        let target = self.setup.plan.target.as_ref();
        let exact = target.filter(|target| best.noise == Some(0.0) && !target.in_place);
        let Some((name, then)) = exact.map(|target| &target.metric).zip(best.metric) else {
            // One run would prove nothing. The lane's own last phases must not void what it climbed.
            let may_matter = flight.work.task.is_of_the_list() || check.touches_climb;
            return Some(may_matter.then(|| "changes the code that was measured".into()));
        };
        Some(match flight.measured? {
            Some(now) if figure(now, 12) == figure(then, 12) => None,
            Some(now) => {
                Some(format!("moves {name} from {} to {}", figure(then, 8), figure(now, 8)))
            }
            None => Some(format!("leaves the eval with no value for {name}")),
        })
    }

    fn reject(&mut self, flight: &mut Flight, objection: Objection) {
        flight.work.attempt.rejections += 1;
        if flight.work.attempt.rejections <= MOST_RETURNS {
            self.say(flight, &format!("back to the builder: {objection}"));
        }
        flight.work.attempt.objection = Some(objection);
        (flight.must_rest, self.live.has_had_round) = (true, true);
        self.save(flight);
    }

    fn advance(&mut self, flight: &mut Flight, phase: &Phase) {
        flight.work.attempt.tidied = None;
        flight.work.attempt.passed.push(phase.name.clone());
        self.save(flight);
    }

    fn save(&mut self, flight: &mut Flight) {
        flight.work.reviews.clear();
        self.live.landing.take_if(|landing| *landing == flight.work.task.number);
        self.step(Step::Advanced(flight.work.attempt.clone()));
    }

    fn end(&mut self, flight: &mut Flight, status: TaskStatus, reason: String, is_unjudged: bool) {
        let (title, attempt) = (flight.work.task.title.clone(), flight.work.attempt.clone());
        self.live.has_had_round |= !attempt.is_empty() || attempt.rejections > 0;
        flight.has_left = true;
        self.settle(TaskOutcome { status, title, reason, is_unjudged, attempt });
    }

    pub(super) fn settle(&mut self, outcome: TaskOutcome) {
        match outcome.status {
            TaskStatus::Done if self.awaits_release() => return self.step(Step::Held(outcome)),
            TaskStatus::Blocked => self.step(Step::Stuck { under: self.circumstances() }),
            _ => {}
        }
        self.step(Step::Settled(outcome));
    }

    pub(super) fn awaits_release(&self) -> bool {
        self.lane.releaser().is_some_and(|phase| !self.at.has_passed(&phase.name))
            && self.spent_gate().is_none()
    }

    pub(super) fn say(&mut self, flight: &Flight, news: &str) {
        let line = text::one_line(news.lines().next().unwrap_or_default(), 200);
        self.tell(format!("task {:<3} {line}", flight.work.task.number));
    }
}

pub(super) fn for_one_task(reviewer: &Phase) -> Phase {
    let prompt = if reviewer.each_task { &reviewer.prompt } else { REVIEW_PROMPT };
    Phase { prompt: prompt.into(), ..reviewer.clone() }
}
