//! The tools that a proposing agent can call.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;

use super::allowance::Allowance;
use super::scratch::{self, ScratchCopy};
use super::{condense, memory, notes, profile, prompt};
use crate::agent::{ToolHost, ToolSpec};
use crate::driver::CopyHandle;
use crate::driver::climb::actions::Acting;
use crate::driver::climb::runs::{self, Measured, RunOf};
use crate::error::Result;
use crate::files;
use crate::gate::broken_limit;
use crate::journal::{Cycle, Home, Row, Sample, State, Whose};
use crate::plan::AgentSpec;
use crate::repo::{Id, Repo};
use crate::report::cases_of_cycle;
use crate::text;
use crate::workspace::Edit;

/// Seconds.
const CHEAP_RUN: f64 = 10.0;

pub(crate) struct Tools {
    job: Acting,
    copy: CopyHandle,
    /// The commit that the agent started from.
    files: Id,
    notes: AtomicUsize,
    /// Held while something runs for the agent.
    allowance: Arc<tokio::sync::Mutex<Allowance>>,
    /// None if `run` is not offered.
    scratch: Option<Arc<ScratchCopy>>,
    can_profile: bool,
}

impl Tools {
    pub(crate) fn new(
        job: Acting,
        agent: &AgentSpec,
        copy: CopyHandle,
        files: Id,
    ) -> Result<Tools> {
        let scratch = scratch::may_run(&job.climb.session, agent).then(|| {
            let (job, agents_copy, files) = (job.clone(), copy.clone(), files.clone());
            Arc::new(ScratchCopy { job, agents_copy, files, ready: Default::default() })
        });
        Ok(Tools {
            allowance: Arc::new(Allowance::new(&job.climb, job.outlook.costs.run).into()),
            can_profile: profile::is_offered(&job.climb)?,
            notes: AtomicUsize::new(0),
            scratch,
            job,
            copy,
            files,
        })
    }

    /// Waits for a try that has outlived its agent.
    pub(crate) async fn finish(&self) {
        drop(self.allowance.lock().await);
    }

    fn look_up(&self, query: &str) -> Result<String> {
        let session = &self.job.climb.session;
        let Ok(number) = query.trim().trim_start_matches("cycle").trim().parse::<usize>() else {
            return Ok(session.with_state(|state| memory::search(state, query)));
        };
        let (found, last) = session.with_state(|state| {
            let with_cases = |row: &Row| (row.cycle.clone(), cases_of_cycle(state, &row.cycle));
            (state.rows.get(number).map(with_cases), state.cycles())
        });
        match found {
            Some((cycle, cases)) => {
                describe_attempt(&session.repo, &session.home, &cycle, &cases, Some((20_000, 4000)))
            }
            None => Ok(format!(
                "There is no such cycle. Give a number from 0 (the baseline) to {last}."
            )),
        }
    }

    fn leave_note(&self, note: &str) -> Result<String> {
        if note.chars().count() > notes::LONGEST {
            return Ok(format!("Not noted: say it in at most {} characters.", notes::LONGEST));
        }
        if self.notes.fetch_add(1, Ordering::Relaxed) >= notes::PER_CALL {
            return Ok("Not noted: more notes would crowd out those of other cycles.".into());
        }
        notes::leave(&self.job.climb.session, note).map(|()| "Noted.".to_owned())
    }

    /// The agent's edit as it stands, and a commit of its allowed part.
    async fn version(&self) -> Result<(Id, Edit)> {
        let (repo, edit) = (&self.job.climb.session.repo, self.copy.peek().await?);
        let tree = repo.edit(&self.files, &edit.changes)?;
        Ok((repo.commit(&tree, &[&self.files], "A try\n")?, edit))
    }

    /// A tool's future is dropped when the call ends, but a run must put back what it swapped in.
    async fn to_its_end<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let session = self.job.climb.session.clone();
        let work = async move { work.await.inspect_err(|error| session.fail(error.clone())) };
        tokio::spawn(work).await.expect("a run does not panic")
    }

    /// The edit's commit, or why the eval may not run on it.
    async fn admit(&self, allowance: &Allowance) -> Result<Result<Id, String>> {
        let (commit, edit) = self.version().await?;
        let offence =
            edit.offence.map(|why| format!("Not run. This edit would be rejected: {why}"));
        Ok(offence.or(allowance.refuses_eval()).map_or(Ok(commit), Err))
    }

    /// The run is not shown to the judge: an agent would stop trying after a lucky one.
    async fn try_edit(&self) -> Result<String> {
        let (job, mut allowance) = (self.job.clone(), self.allowance.clone().lock_owned().await);
        let commit = match self.admit(&allowance).await? {
            Ok(commit) => commit,
            Err(refusal) => return Ok(refusal),
        };
        let mut slot = job.climb.copies.slot().await;
        let run = self.to_its_end(async move {
            let (climb, activity, time_box) = (&job.climb, &job.activity, allowance.time_box);
            let run_of =
                RunOf { commit: &commit, of: Whose::Candidate, beside: None, seed: None, activity };
            let ran = runs::eval(climb, &mut slot, run_of).await?;
            let (mut seconds, mut best_now) = (ran.sample.seconds, None);
            // A machine drifts, so the best version's old value can make any edit look good or bad.
            if job.outlook.noise > 0.0 && seconds < CHEAP_RUN && ran.sample.value.is_some() {
                let best = climb.session.with_state(|state| state.tip.clone());
                let beside = Some(&*ran.sample.place);
                let run_of = RunOf {
                    commit: &best,
                    of: Whose::Best,
                    beside,
                    seed: ran.sample.seed,
                    ..run_of
                };
                let again = runs::eval(climb, &mut slot, run_of).await?.sample;
                (seconds, best_now) = (seconds + again.seconds, again.value);
            }
            Ok((allowance.charge(seconds, time_box), ran, best_now))
        });
        let (time, Measured { sample, output, .. }, best_now) = run.await?;
        let result = self.describe_try(sample, best_now);
        Ok(format!("{result}\n{time}\n\n{}", condense::output(&output, 8000, "")))
    }

    async fn profile(&self) -> Result<String> {
        let (job, mut allowance) = (self.job.clone(), self.allowance.clone().lock_owned().await);
        let commit = match self.admit(&allowance).await? {
            Ok(commit) => commit,
            Err(refusal) => return Ok(refusal),
        };
        self.to_its_end(async move {
            let Some(taken) = profile::of_edit(&job, &commit).await? else {
                return Ok("No profiler works here.".into());
            };
            let text = taken.text.unwrap_or_else(|why| format!("There is no profile: {why}"));
            Ok(format!("{text}\n{}", allowance.charge(taken.seconds, taken.time_box)))
        })
        .await
    }

    async fn run(&self, scratch: Arc<ScratchCopy>, command: String) -> Result<String> {
        let mut allowance = self.allowance.clone().lock_owned().await;
        let time_box = allowance.time_box.min(allowance.left);
        if time_box.is_zero() {
            return Ok("Not run: you have no time left for runs. Finish your change.".into());
        }
        let (commit, edit) = self.version().await?;
        let left_out = edit.offence.as_ref().map(|why| {
            format!("\nPart of your edit was left out, and would have it rejected: {why}")
        });
        let cancel = self.job.climb.session.cancel.child_token();
        let _ends_with_the_call = cancel.clone().drop_guard();
        self.to_its_end(async move {
            let ran = match scratch.run((commit, edit), &command, time_box, &cancel).await? {
                Ok(ran) => ran,
                Err(error) => return Ok(format!("It could not be run: {error}")),
            };
            let (time, output) = (allowance.charge(ran.seconds, time_box), ran.output.trim_end());
            Ok(format!("{output}\n[{}]\n{time}{}", ran.end, left_out.unwrap_or_default()))
        })
        .await
    }

    fn describe_try(&self, run: Sample, best_now: Option<f64>) -> String {
        let climb = &self.job.climb;
        let broken =
            |state: &State| broken_limit(&climb.target.require, &climb.facts, state.best(), &run);
        let fault = run.fault.clone().or_else(|| climb.session.with_state(broken));
        let Some(value) = run.value else {
            return format!("It failed: {}", fault.expect("it has no value"));
        };
        let best = climb.session.with_state(|state| state.value_here(state.best()?));
        let best_now = best_now.map(|now| format!(", and gave {} just now", climb.shown(now, 8)));
        format!(
            "{} = {} in one run; the best has {}{}.{}",
            climb.target.metric,
            climb.shown(value, 8),
            climb.shown(best.expect("a kept row has a value"), 8),
            best_now.unwrap_or_default(),
            fault.map(|why| format!(" It would be rejected: {why}")).unwrap_or_default()
        )
    }
}

#[async_trait]
impl ToolHost for Tools {
    fn tools(&self) -> Vec<ToolSpec> {
        let run = ToolSpec::new(
            "run",
            "Run a shell command in a scratch copy of the project that has your edit, on the \
             machine that measures. What it writes is never part of your edit. New files in the \
             copy stay until you reply, and those in $UPSLOPE_SCRATCH stay for later cycles. The \
             rest of the machine is read-only, and background processes are ended.",
            Some(("command", "A shell command")),
        );
        let profile = ToolSpec::new("profile", "Show where your edit spends its time.", None);
        let offered = [self.scratch.as_ref().map(|_| run), self.can_profile.then_some(profile)];
        let always = [
            ToolSpec::new(
                "look_up_attempt",
                "Show an earlier cycle in full: its result, its diff and the end of its output. \
                 Given words instead of a number, list the cycles that mention them all.",
                Some(("cycle", "The cycle's number, or words to search for")),
            ),
            ToolSpec::new(
                "leave_note",
                "Leave a note for later cycles, which remember nothing else of this one.",
                Some(("text", "What you learnt, in a few sentences")),
            ),
            ToolSpec::new(
                "try_edit",
                "Run the eval once on your edit as it stands, to see that it works and roughly \
                 what it gives. It does not count towards the verdict.",
                None,
            ),
        ];
        always.into_iter().chain(offered.into_iter().flatten()).collect()
    }

    async fn call(&self, name: &str, argument: &str) -> Result<String, String> {
        let session = &self.job.climb.session;
        let answer = match name {
            "look_up_attempt" => self.look_up(argument),
            "leave_note" => self.leave_note(argument),
            "try_edit" => self.try_edit().await,
            "profile" => self.profile().await,
            "run" if let Some(scratch) = self.scratch.clone() => {
                self.run(scratch, argument.to_owned()).await
            }
            _ => return Err(format!("There is no tool named {name}.")),
        };
        answer.map(|answer| session.secrets.mask(&answer)).map_err(|error| {
            // The fault is upslope's or the machine's, and an agent would only work around it.
            session.fail(error);
            "upslope cannot go on. Stop here.".to_owned()
        })
    }
}

/// One cycle's result, table of cases, diff and output; `most` limits the last two, in characters.
pub fn describe_attempt(
    repo: &Repo,
    home: &Home,
    cycle: &Cycle,
    cases: &str,
    most: Option<(usize, usize)>,
) -> Result<String> {
    let (most_diff, most_output) = most.unwrap_or((usize::MAX, usize::MAX));
    let mut fields =
        vec![("cycle", cycle.number.to_string()), ("status", cycle.status.as_str().to_owned())];
    fields.extend([
        ("change", cycle.description.clone()),
        ("metric", cycle.metric.map(|value| text::figure(value, 10)).unwrap_or_default()),
        ("reason", cycle.reason.to_string()),
        ("printed", cycle.printed.clone()),
        ("agent", cycle.agent.clone()),
        (
            "took",
            format!("{}, {}", text::span(cycle.seconds), text::count(cycle.runs as usize, "run")),
        ),
        ("commit", cycle.commit.short().to_owned()),
    ]);
    let fields = fields.iter().filter(|(_, value)| !value.is_empty());
    let mut text: String = fields.map(|(name, value)| format!("{name:<8} {value}\n")).collect();
    let diff = match repo.has(&cycle.commit)? {
        true => prompt::clipped_diff(&repo.diff(&cycle.parent.commit, &cycle.commit)?, most_diff),
        false => "git no longer has this attempt.".to_owned(),
    };
    let output = files::read_text(&home.output(cycle.number))?.unwrap_or_default();
    let output = text::tail(output.trim_end(), most_output);
    for (title, body) in [("cases", cases), ("diff", &diff), ("output", &output)] {
        if !body.is_empty() {
            text += &format!("\n======== {title} ========\n{body}\n");
        }
    }
    Ok(text)
}
