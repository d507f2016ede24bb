//! The phases on the plan and on all that was built. An objection to the plan goes back to the
//! planner; one to what was built becomes a task.

use super::consent::APPROVAL;
use super::{BuildJob, JobEnd, MOST_RETURNS, Turn, WHOLE, list};
use crate::error::{Error, Result};
use crate::gate::task::{self as gate, TaskRuling};
use crate::journal::build::{
    Objection, Step, Task, TaskAttempt, TaskOrigin, TaskOutcome, TaskStatus,
};
use crate::lane::{self, Gate, Phase, trace};
use crate::text;

const WRITE_REQUIREMENTS: &str = "write the requirements in the plan, one on a line, as in \
    `R1: rows are sorted by date`, or list your tasks as `- [ ]` items";
const LONGEST_NOTES: usize = 12_000;
const MOST_POINTS: usize = 20;

impl Turn<'_> {
    /// `found` is what came of the job that the phase asked for last.
    pub(super) fn go_through(
        &mut self,
        phase: &Phase,
        is_planning: bool,
        found: Option<JobEnd>,
    ) -> Result<()> {
        match self.spent_gate() {
            Some((name, reason)) if !is_planning && !self.at.held.is_empty() => {
                self.break_up(&format!("{name} does not pass: {reason}"), found);
                return Ok(());
            }
            Some((name, reason)) => return Err(self.halt_for(&name, &reason)),
            None => {}
        }
        let prose = &self.setup.plan.prose;
        if matches!(phase.gate, Gate::TasksTraced | Gate::TestsTraced)
            && self.lane.requirements(prose, &self.at).is_empty()
        {
            return Err(Error::halted("there are no requirements to trace").fix(WRITE_REQUIREMENTS));
        }
        let judged = |turn: &mut Turn, objection| turn.judged(phase, is_planning, objection);
        match (phase.gate, found) {
            (Gate::Verdict, _) if !is_planning && self.head() == self.state.start.commit => {
                judged(self, None)
            }
            (Gate::Verdict, found) => {
                if let Some(JobEnd::Reviewed(review, said)) = found {
                    self.live.reviews.push((review, said));
                }
                match gate::review(&self.live.reviews) {
                    TaskRuling::Pass => judged(self, None),
                    TaskRuling::Fail(Objection::Rejected(reasons)) => judged(self, Some(reasons)),
                    TaskRuling::Fail(why) => {
                        return Err(Error::halted(format!("{}: {why}", phase.name)).fix(
                            "`upslope build` asks again; a reviewer's last line must be \
                             {\"verdict\": \"approve\" or \"reject\", \"reason\": \"…\"}",
                        ));
                    }
                    _ => self.start(WHOLE, BuildJob::Review(phase.clone())),
                }
            }
            (Gate::TasksTraced, _) => {
                judged(self, self.lane.without_task(prose, &self.at, &self.live.items))
            }
            (_, Some(JobEnd::Cited(cited))) => {
                judged(self, self.lane.without_test(prose, &self.at, &cited))
            }
            (_, Some(JobEnd::Verified(fault))) => {
                judged(self, fault.map(|fault| fault.to_string()))
            }
            (_, Some(JobEnd::Reply(reply))) => self.take_reply(phase, &reply),
            (_, Some(JobEnd::Deployed)) => self.conclude(phase, "", None),
            (Gate::TestsTraced, _) => self.start(WHOLE, BuildJob::ReadTests),
            (Gate::Verify, _) => self.start(WHOLE, BuildJob::Verify),
            (Gate::Tests | Gate::Tidy, _) => self.hand_over(phase),
            (Gate::Deploy, found) => self.deploy(found)?,
            (gate, _) => {
                let drafts = gate == Gate::Plan && self.live.items.is_empty();
                self.start(WHOLE, BuildJob::Read { phase: phase.clone(), drafts });
            }
        }
        Ok(())
    }

    fn judged(&mut self, phase: &Phase, is_planning: bool, objection: Option<String>) {
        self.live.reviews.clear();
        match objection {
            Some(reason) if is_planning => self.send_plan_back(&phase.name, reason),
            Some(reason) => {
                let tasks = self.tasks_for(phase, &reason);
                self.refuse(&phase.name, reason, Vec::new(), tasks);
            }
            None => {
                if self.lane.is_releaser(&phase.name) && !self.at.held.is_empty() {
                    self.step(Step::Released);
                }
                self.conclude(phase, "", None);
            }
        }
    }

    fn take_reply(&mut self, phase: &Phase, reply: &str) {
        let refuse = |turn: &mut Turn, reason: &str| {
            turn.refuse(&phase.name, reason.into(), Vec::new(), Vec::new())
        };
        match phase.gate {
            Gate::Requirements => {
                let found = trace::defined_in(reply);
                if found.is_empty()
                    && self.lane.requirements(&self.setup.plan.prose, &self.at).is_empty()
                {
                    if trace::from_tasks(&self.at).is_empty() {
                        return refuse(
                            self,
                            "The reply has no line of the form `R1: the requirement`.",
                        );
                    }
                    self.tell("No requirement is numbered, so each of your tasks is one");
                }
                self.conclude(phase, &trace::listed(&found), None);
            }
            Gate::Plan => {
                let reply = lane::unfenced(reply);
                let tasks = match lane::items(&reply) {
                    items if items.is_empty() => self.at.tasks.clone(),
                    items => list::planned(&self.at, &items),
                };
                if tasks.is_empty() {
                    return refuse(self, "The reply has no task: no line begins with `- [ ]`.");
                }
                let notes = text::head(&lane::without_open_items(&reply), LONGEST_NOTES);
                self.conclude(phase, &notes, Some(tasks));
            }
            _ => self.conclude(phase, &text::head(reply, LONGEST_NOTES), None),
        }
    }

    fn conclude(&mut self, phase: &Phase, notes: &str, tasks: Option<Vec<Task>>) {
        self.step(Step::Passed { phase: phase.name.clone(), notes: notes.into(), tasks });
        self.tell(format!("{}: done", lane::shown(&phase.name)));
    }

    pub(super) fn send_plan_back(&mut self, from: &str, reason: String) {
        let phases = self.lane.planning().skip_while(|phase| phase.gate != Gate::Plan);
        self.refuse(from, reason, phases.map(|phase| phase.name.clone()).collect(), Vec::new());
    }

    fn refuse(&mut self, phase: &str, reason: String, reopens: Vec<String>, adds: Vec<Task>) {
        self.tell(format!("{}: not passed: {}", lane::shown(phase), text::one_line(&reason, 200)));
        self.step(Step::Stuck { under: self.circumstances() });
        self.step(Step::Refused { phase: phase.into(), reason, reopens, adds });
    }

    /// A gate that has objected once more than its objections may go back, and why it did last.
    pub(super) fn spent_gate(&self) -> Option<(String, String)> {
        let mut refusals = self.at.refusals.iter();
        let spent = refusals.find(|(name, (count, _))| *count > MOST_RETURNS && *name != APPROVAL);
        spent.map(|(name, (_, reason))| (lane::shown(name).into(), reason.clone()))
    }

    fn halt_for(&self, name: &str, reason: &str) -> Error {
        let gate = self.lane.phases.iter().find(|phase| phase.name == name).map(|phase| phase.gate);
        let id = trace::defined_in(reason).first().map_or("R1".into(), |first| first.id.clone());
        let fix = match gate {
            Some(Gate::Requirements) => WRITE_REQUIREMENTS.to_owned(),
            Some(Gate::TasksTraced) => format!(
                "write each of these ids on the task that meets it, as in `- [ ] Sort the rows ({id})`"
            ),
            Some(Gate::TestsTraced) => format!(
                "add a task for each, as in `- [ ] Test {id} in a file under tests/, with the \
                 comment \"{id}\"`"
            ),
            _ => "edit the plan or give a direction with `upslope steer`".to_owned(),
        };
        let reason = text::head(reason, 1500);
        let cause = format!("{name} still does not pass after {MOST_RETURNS} rounds: {reason}");
        Error::halted(cause).fix(format!(
            "{fix}, then `upslope build` goes on; `upslope build --retry` tries again as things are"
        ))
    }

    /// One bad task must not block the rest of a diff, so each gets one review of its own.
    fn break_up(&mut self, reason: &str, found: Option<JobEnd>) {
        let is_listed =
            |held: &&TaskOutcome| self.at.task(held.attempt.task).is_some_and(Task::is_of_the_list);
        let Some(JobEnd::Unticked(mut attempts)) = found else {
            let listed = self.at.held.iter().filter(is_listed).map(|held| held.attempt.clone());
            return self.start(WHOLE, BuildJob::Untick(listed.collect()));
        };
        if attempts.len() == 1 {
            attempts.clear();
        }
        for held in self.at.held.clone() {
            if attempts.iter().all(|attempt| attempt.task != held.attempt.task) {
                self.settle(TaskOutcome {
                    status: TaskStatus::Blocked,
                    reason: reason.into(),
                    ..held
                });
            }
        }
        let earlier = format!("It was judged with the other tasks, and the {reason}");
        let returned =
            |attempt| TaskAttempt { earlier: earlier.clone(), rejections: MOST_RETURNS, ..attempt };
        self.step(Step::Returned { attempts: attempts.into_iter().map(returned).collect() });
    }

    /// A phase that edits is a task like any other, with the same gates and a commit of its own.
    fn hand_over(&mut self, phase: &Phase) {
        let mut tasks = self.at.tasks.clone();
        let title = if phase.gate == Gate::Tests { "Add the missing tests" } else { "Clean up" };
        let task = Task::new(self.at.next_number(&tasks), title, "", TaskOrigin::Phase);
        tasks.push(Task { author: Some(phase.name.clone()), ..task });
        self.step(Step::Passed {
            phase: phase.name.clone(),
            notes: String::new(),
            tasks: Some(tasks),
        });
    }

    /// A task for each `- [ ]` line of the reasons, or one for all of them; none in the last round.
    fn tasks_for(&self, phase: &Phase, reasons: &str) -> Vec<Task> {
        if self.at.refusals.get(&phase.name).is_some_and(|(count, _)| *count >= MOST_RETURNS) {
            return Vec::new();
        }
        let mut points: Vec<(String, String)> = Vec::new();
        for item in lane::items(&lane::unfenced(reasons)).into_iter().filter(|item| !item.is_ticked)
        {
            if phase.gate == Gate::Verdict && points.iter().all(|(title, _)| *title != item.title) {
                points.push((item.title, item.details));
            }
        }
        if points.is_empty() || points.len() > MOST_POINTS {
            points = vec![(format!("Fix what the {} phase found", phase.name), reasons.to_owned())];
        }
        let tester = self.lane.closing().find(|other| other.gate == Gate::Tests);
        let author = tester.filter(|_| phase.gate == Gate::TestsTraced).map(|p| p.name.clone());
        let task = |((title, details), number): ((String, String), u32)| Task {
            author: author.clone(),
            ..Task::new(number, &title, &details, TaskOrigin::Objection)
        };
        points.into_iter().zip(self.at.next_number(&self.at.tasks)..).map(task).collect()
    }
}
