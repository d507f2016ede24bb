//! What each start does before the first phase: reads the list again, and reopens what has changed.

use super::definition::Gate;
use super::list::Item;
use super::planning::APPROVAL;
use super::{Build, list, tasks};
use crate::driver::held;
use crate::error::{Error, Result};
use crate::journal::Event;
use crate::journal::build::{Origin, Step, Task};
use crate::plan::AgentSpec;
use crate::scope::read_script;
use crate::text;

impl Build {
    pub(super) async fn begin(&self) -> Result<()> {
        let session = &self.session;
        if self.orders.from_plan && self.list.is_empty() && self.progress(|at| at.tasks.is_empty())
        {
            return Err(Error::usage("`--from-plan` needs tasks, and there are none")
                .fix("list them in the plan as `- [ ]` items, or name a file with `--tasks`"));
        }
        // An answer that came in the meantime is to the question as it was asked.
        session.read_inbox()?;
        if session.plan.work.proposers.contains(&AgentSpec::Tune)
            && let Some(builder) = self.lane.builder()
        {
            session.tell(format!(
                "`tune` only climbs, so `{}` builds the tasks; an `agent` line names a builder",
                text::one_line(&builder.to_string(), 60)
            ));
        }
        let known = session.with_state(|state| state.build.as_ref().map(|at| at.first_verify));
        let first_verify = match known {
            Some(known) => known,
            None => {
                self.introduce();
                self.verify_the_start().await?
            }
        };
        let begun = Step::Begun { lane: self.lane.name.clone(), first_verify };
        let tip = session.with_state(|state| state.tip.clone());
        session.publish(Event::Build(Box::new(begun)), Some(&tip))?;
        self.write_logs()?;

        self.warn_of_edited_checks()?;
        self.follow_list()?;
        self.retry_if_changed()?;
        let is_all_ticked = !self.list.is_empty() && self.progress(|at| at.open().next().is_none());
        if self.orders.from_plan || is_all_ticked {
            // Gates in code still hold for a plan that a person has approved.
            let skipped =
                self.lane.planning().filter(|phase| is_all_ticked || phase.role.is_some());
            for name in skipped.map(|phase| &*phase.name).chain([APPROVAL]) {
                let notes = self.progress(|at| {
                    (!at.has_passed(name)).then(|| at.notes.get(name).cloned().unwrap_or_default())
                });
                notes.map_or(Ok(()), |notes| self.pass(name, &notes))?;
            }
        }
        self.reopen_what_follows()
    }

    fn introduce(&self) {
        let describe = |phase: &super::Phase| {
            let name = phase.name.trim_matches(['(', ')']);
            match &phase.cast {
                Some(AgentSpec::Cmd(_)) | None => name.to_owned(),
                Some(agent) => format!("{name} ({agent})"),
            }
        };
        let phases: Vec<String> = self.lane.phases.iter().map(describe).collect();
        self.session.tell(format!("Lane {}: {}", self.lane.name, phases.join(" → ")));
        if self.session.with_state(|state| state.start.head.as_ref() != Some(&state.start.commit)) {
            self.session.tell("Your uncommitted edits are part of the starting point");
        }
    }

    /// Mending the check is what people do first when a task is blocked.
    fn warn_of_edited_checks(&self) -> Result<()> {
        let (repo, base) = (&self.session.repo, &self.session.base);
        for script in self.scripts_at(&base.start)? {
            let now = read_script(&repo.root.join(&script))?;
            if now != base.text_of(&base.start, &script)?
                && now != base.text_of(&self.head(), &script)?
            {
                self.session.warn(format!(
                    "{} has changed in your checkout, but the build goes on from the commit that it \
                     began with; to use the change, `upslope apply`, then `upslope build --fresh`",
                    script.display()
                ));
            }
        }
        Ok(())
    }

    /// The list as last read, in the words that the journal may hold.
    fn masked_items(&self) -> Vec<Item> {
        let mut items = self.list.items().to_vec();
        for item in &mut items {
            item.title = self.session.secrets.mask(&item.title);
            item.details = self.session.secrets.mask(&item.details);
        }
        items
    }

    pub(super) fn read_list_again(&self) {
        self.list.read_again().into_iter().for_each(|warning| self.session.warn(warning));
    }

    /// Whether the user has ticked, reworded or deleted the task.
    pub(super) fn is_withdrawn(&self, task: &Task) -> bool {
        let is_it = |item: &Item| {
            !item.is_ticked && item.title == task.title && item.details == task.details
        };
        task.origin == Origin::Listed && !self.masked_items().iter().any(is_it)
    }

    /// Brings the journal's tasks in step with the list as last read.
    pub(super) fn follow_list(&self) -> Result<()> {
        let (items, in_flight) = (self.masked_items(), held(&self.in_flight).clone());
        let (before, tasks) = self.progress(|at| {
            let is_draft = at.tasks.iter().all(|task| task.origin == Origin::Planned);
            let drops_draft = is_draft && !items.is_empty() && !at.has_passed(APPROVAL);
            (at.tasks.clone(), tasks::synced(at, &items, &in_flight, drops_draft))
        });
        if tasks == before {
            return Ok(());
        }
        self.step(Step::Listed { tasks })?;
        // Other tasks may meet a gate's objection. A diff that was broken up stays so.
        let is_releaser = |name: &str| self.lane.releaser().is_some_and(|phase| phase.name == name);
        if self.spent_gate().is_some_and(|(name, _)| !is_releaser(&name)) {
            self.step(Step::Retried { tasks: Vec::new(), escalated: false })?;
        }
        self.reopen_what_follows()
    }

    /// The same agents with the same words would most likely fail in the same way, at a cost.
    fn retry_if_changed(&self) -> Result<()> {
        let under = self.circumstances()?;
        let (mut tasks, again, is_due) = self.progress(|at| {
            let has_changed = at.stuck_under.as_ref().is_some_and(|then| *then != under);
            let is_due = self.orders.retry || has_changed;
            // Nothing in another lane would let these onto the branch.
            let stranded = at.held.iter().filter(|_| self.lane.releaser().is_none());
            let mut again: Vec<u32> = stranded.map(|outcome| outcome.attempt.task).collect();
            while let Some(outcome) = at.blocked().find(|outcome| {
                let number = outcome.attempt.task;
                let mut needs = at.task(number).into_iter().flat_map(|task| &task.after);
                let waits = needs.any(|need| at.is_blocked(*need) && !again.contains(need));
                !again.contains(&number) && (is_due || (outcome.is_unjudged && !waits))
            }) {
                again.push(outcome.attempt.task);
            }
            (at.tasks.clone(), again, is_due)
        });
        if again.is_empty() && !is_due {
            return Ok(());
        }
        // The gate that found these will look again.
        let is_stale = |task: &Task| task.origin == Origin::Finding && again.contains(&task.number);
        if is_due && tasks.iter().any(is_stale) {
            tasks.retain(|task| !is_stale(task));
            self.step(Step::Listed { tasks })?;
        }
        self.step(Step::Retried { tasks: again, escalated: false })?;
        self.step(Step::Stuck { under })
    }

    /// A digest of all that a person could change to get a stuck build going.
    pub(super) fn circumstances(&self) -> Result<String> {
        let (plan, folder) = (&self.session.plan, self.session.repo.folder());
        let work = &plan.work;
        let mut parts = vec![
            format!("{:?} {:?}", self.lane.phases, self.keys.verify),
            format!(
                "{:?}",
                (&work.constraints, &work.setup, &work.share, work.shell, work.timeout)
            ),
            format!("{:?}", self.session.with_state(|state| state.steers.clone())),
            list::without_open_items(&plan.prose),
        ];
        // Those that git does not track are copied anew at each start.
        for script in self.scripts_at(&self.session.base.start)? {
            parts.extend(self.session.base.text_of(&self.session.base.start, &script)?);
        }
        for agent in self.lane.agents() {
            let AgentSpec::Cmd(command) = agent else { continue };
            for word in shlex::Shlex::new(&command).take(2) {
                parts.extend(read_script(&folder.join(word))?);
            }
        }
        Ok(text::digest(parts.join("\n").as_bytes()))
    }

    /// New tasks, or more cycles, void what later gates have said.
    fn reopen_what_follows(&self) -> Result<()> {
        let session = &self.session;
        let has_tasks = self.progress(|at| at.open().any(Task::is_of_the_list));
        let is_last = self.lane.phases.last().is_some_and(|phase| phase.gate == Gate::Climb);
        let wanted = session.plan.target.as_ref().and_then(|target| target.cycles);
        // A climb that a goal or a budget ended has fewer cycles than it was given, and is over.
        let given = self.lane.phases.iter().find(|phase| phase.gate == Gate::Climb);
        let given =
            given.and_then(|phase| self.progress(|at| at.notes.get(&phase.name)?.parse().ok()));
        let climbs_on =
            is_last || wanted.zip(given).is_some_and(|(now, then): (u32, u32)| now > then);
        let reopened = self
            .lane
            .closing()
            .skip_while(|phase| !(has_tasks || (climbs_on && phase.gate == Gate::Climb)));
        let mut phases: Vec<String> = reopened.map(|phase| phase.name.clone()).collect();
        phases.retain(|phase| self.progress(|at| at.has_passed(phase)));
        if phases.is_empty() { Ok(()) } else { self.step(Step::Reopened { phases }) }
    }
}
