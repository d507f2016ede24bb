//! The phases before any code is written: research, requirements, the plan and its gates.

use super::calls::Judgement;
use super::consent::{Approval, Consent};
use super::definition::{Gate, Phase};
use super::{Build, Files, MOST_RETURNS, list, tasks, trace};
use crate::driver::{Activity, Cause};
use crate::error::{Error, Result};
use crate::files::normalise;
use crate::journal::build::{Origin, Step, Task};
use crate::text;

/// The user's word on a drafted list is journalled like a phase.
pub const APPROVAL: &str = "(approval)";
const WRITE_REQUIREMENTS: &str = "write the requirements in the plan, one on a line, as in \
    `R1: rows are sorted by date`, or list your tasks as `- [ ]` items";
const LONGEST_NOTES: usize = 12_000;
const LONGEST_REPLY: usize = 200_000;

impl Build {
    pub(super) async fn plan(&self, phase: &Phase) -> Result<Option<Cause>> {
        self.halt_if_refused()?;
        let activity = self.session.board.begin(phase.name.trim_matches(['(', ')']));
        let objection = match phase.gate {
            Gate::TasksTraced => self.require_requirements().map(|()| self.without_task())?,
            Gate::Verdict => match self.verdict(phase, &activity).await? {
                Some(verdict) => verdict,
                None => return Ok(self.cause_to_end()),
            },
            _ => return self.report(phase, &activity).await,
        };
        match objection {
            Some(reason) => {
                self.refuse(&phase.name, reason, self.plan_and_its_gates(), Vec::new())?
            }
            None => self.conclude(phase, "", None)?,
        }
        Ok(None)
    }

    /// A phase whose agent reads and writes down what it finds.
    pub(super) async fn report(&self, phase: &Phase, at: &Activity) -> Result<Option<Cause>> {
        let request = self.phase_request(phase).await?;
        let Some(reply) = self.read(phase.agent(), &request, at).await? else {
            return Ok(self.cause_to_end());
        };
        let reply = self.clean(&reply.text, LONGEST_REPLY);
        let refuse = |reason: &str| self.refuse(&phase.name, reason.into(), Vec::new(), Vec::new());
        match phase.gate {
            Gate::Requirements => match trace::defined_in(&reply) {
                found if found.is_empty() && self.requirements().is_empty() => {
                    if self.tasks_as_requirements().is_empty() {
                        refuse("The reply has no line of the form `R1: the requirement`.")?;
                    } else {
                        self.session
                            .tell("No requirement is numbered, so each of your tasks is one");
                        self.conclude(phase, "", None)?;
                    }
                }
                found => self.conclude(phase, &trace::listed(&found), None)?,
            },
            Gate::Plan => {
                let items = list::items_in_reply(&reply);
                let tasks = self.progress(|at| match items.is_empty() {
                    true => at.tasks.clone(),
                    false => tasks::planned(at, &items),
                });
                if tasks.is_empty() {
                    return refuse("The reply has no task: no line begins with `- [ ]`.")
                        .map(|()| None);
                }
                let before = self.plan_text();
                let notes = list::without_open_items(&list::unfenced(&reply));
                self.conclude(phase, &text::head(&notes, LONGEST_NOTES), Some(tasks))?;
                self.write_plan(&before)?;
            }
            _ => self.conclude(phase, &text::head(&reply, LONGEST_NOTES), None)?,
        }
        Ok(None)
    }

    /// The reviewer's objection, if it has one. None when the session is to end.
    pub(super) async fn verdict(
        &self,
        phase: &Phase,
        activity: &Activity,
    ) -> Result<Option<Option<String>>> {
        Ok(match self.judge(phase.agent(), self.phase_request(phase).await?, activity).await? {
            Some(Judgement::Approved) => Some(None),
            Some(Judgement::Rejected(reasons)) => Some(Some(reasons)),
            Some(Judgement::Missing(why)) => {
                return Err(Error::halted(format!("{}: {why}", phase.name)).fix(
                    "`upslope build` asks again; a reviewer's last line must be \
                     {\"verdict\": \"approve\" or \"reject\", \"reason\": \"…\"}",
                ));
            }
            None => None,
        })
    }

    pub(super) fn conclude(
        &self,
        phase: &Phase,
        notes: &str,
        tasks: Option<Vec<Task>>,
    ) -> Result<()> {
        self.step(Step::Passed { phase: phase.name.clone(), notes: notes.into(), tasks })?;
        self.session.tell(format!("{}: done", phase.name.trim_matches(['(', ')'])));
        Ok(())
    }

    pub(super) fn refuse(
        &self,
        phase: &str,
        reason: String,
        reopens: Vec<String>,
        adds: Vec<Task>,
    ) -> Result<()> {
        let name = phase.trim_matches(['(', ')']);
        self.session.tell(format!("{name}: not passed: {}", text::one_line(&reason, 200)));
        self.step(Step::Stuck { under: self.circumstances()? })?;
        self.step(Step::Refused { phase: phase.into(), reason, reopens, adds })
    }

    /// A gate that has objected once more than its objections may go back.
    pub(super) fn spent_gate(&self) -> Option<(String, String)> {
        self.progress(|progress| {
            let mut refusals = progress.refusals.iter();
            let spent =
                refusals.find(|(name, (count, _))| *count > MOST_RETURNS && *name != APPROVAL);
            spent.map(|(name, (_, reason))| (name.trim_matches(['(', ')']).into(), reason.clone()))
        })
    }

    pub(super) fn halt_if_refused(&self) -> Result<()> {
        let Some((name, reason)) = self.spent_gate() else { return Ok(()) };
        let reason = text::head(&reason, 1500);
        let gate = self.lane.phases.iter().find(|phase| phase.name == name).map(|phase| phase.gate);
        let id = reason.lines().nth(1).and_then(|line| line.split(':').next()).unwrap_or("R1");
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
        let cause = format!("{name} still does not pass after {MOST_RETURNS} rounds: {reason}");
        Err(Error::halted(cause).fix(format!(
            "{fix}, then `upslope build` goes on; `upslope build --retry` tries again as things are"
        )))
    }

    pub(super) fn require_requirements(&self) -> Result<()> {
        match self.requirements().is_empty() {
            true => {
                Err(Error::halted("there are no requirements to trace").fix(WRITE_REQUIREMENTS))
            }
            false => Ok(()),
        }
    }

    fn plan_and_its_gates(&self) -> Vec<String> {
        let phases = self.lane.planning().skip_while(|phase| phase.gate != Gate::Plan);
        phases.map(|phase| phase.name.clone()).collect()
    }

    fn open_list(&self) -> String {
        self.progress(|at| tasks::as_list(at.open().filter(|task| task.is_of_the_list())))
    }

    fn plan_text(&self) -> String {
        let phase = self.lane.phases.iter().find(|phase| phase.gate == Gate::Plan);
        let notes = phase.and_then(|phase| self.progress(|at| at.notes.get(&phase.name).cloned()));
        format!("{}\n", format!("{}\n\n{}", notes.unwrap_or_default(), self.open_list()).trim())
    }

    /// Once the user has named the file as their list, it is theirs.
    fn write_plan(&self, before: &str) -> Result<()> {
        let file = Files::of(&self.session.plan).plan;
        let is_theirs = self.list.file == Some(normalise(&self.session.repo.folder().join(&file)));
        if is_theirs { Ok(()) } else { self.write_view(&file, &self.plan_text(), before) }
    }

    /// Where the user can read the plan. One that they may have edited is left as it is.
    fn plan_file(&self) -> Result<String> {
        let file = Files::of(&self.session.plan).plan;
        if !self.session.repo.folder().join(&file).exists() {
            self.write_plan("")?;
        }
        Ok(file.display().to_string())
    }

    /// Whether every task is an agent's idea, and the user has not seen them.
    pub(super) fn awaits_approval(&self) -> bool {
        self.progress(|progress| {
            let is_draft = progress.tasks.iter().all(|task| task.origin == Origin::Planned);
            is_draft && !progress.has_passed(APPROVAL)
        })
    }

    pub(super) async fn seek_approval(&self) -> Result<Option<Cause>> {
        let (draft, file) = (self.open_list(), self.plan_file()?);
        self.session.tell(format!("There was no task list, so here is a draft:\n\n{draft}\n"));
        let question = format!(
            "Start on the {}? Say yes, no, or what to change.",
            text::count(list::items(&draft).len(), "drafted task")
        );
        let other_ways = format!(
            "edit {file} and add `--tasks {file}`\n  or: `upslope answer \"what to change\"`, then \
             `upslope build`, gives a new draft"
        );
        let about = text::digest(draft.as_bytes());
        match self.ask(Approval::Tasks, &about, &question).await? {
            Consent::Given => self.pass(APPROVAL, "")?,
            Consent::Other(wish) => {
                let reason = format!("The user asks for this change: {wish}");
                self.refuse(APPROVAL, reason, self.plan_and_its_gates(), Vec::new())?;
            }
            Consent::Ending => return Ok(self.cause_to_end()),
            Consent::Refused => {
                self.leave_open(Approval::Tasks, &about, &question)?;
                let cause = "you said no to the drafted tasks, so nothing was built";
                return Err(Error::halted(cause).fix(format!(
                    "write your own in the plan, as `- [ ]` items\n  or: {other_ways}\n  or: \
                     `upslope answer yes`, then `upslope build`, takes the draft after all"
                )));
            }
            Consent::Unanswered => {
                let cause = "the drafted tasks need your approval; nothing was built";
                return Err(Error::halted(cause)
                    .fix(format!("run the same command with --yes\n  or: {other_ways}")));
            }
        }
        Ok(None)
    }

    pub(super) fn end_after_planning(&self) -> Result<Cause> {
        self.session.tell(format!("\n{}", self.open_list()));
        Ok(Cause::Done(format!("the plan is ready, in {}", self.plan_file()?)))
    }
}
