//! The tools that a proposing agent can call.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;

use super::allowance::Allowance;
use super::{condense, memory, notes, prompt};
use crate::agent::{ToolHost, ToolSpec};
use crate::driver::CopyHandle;
use crate::driver::climb::actions::Acting;
use crate::driver::climb::runs::{self, Measured, RunOf};
use crate::error::Result;
use crate::files;
use crate::gate::broken_limit;
use crate::journal::{Cycle, Home, Sample, Whose};
use crate::repo::{Id, Repo};
use crate::text;

pub(crate) struct Tools {
    job: Acting,
    copy: CopyHandle,
    /// The commit that the agent started from.
    files: Id,
    notes: AtomicUsize,
    /// Held while something runs for the agent.
    allowance: Arc<tokio::sync::Mutex<Allowance>>,
}

impl Tools {
    pub(crate) fn new(job: Acting, copy: CopyHandle, files: Id) -> Tools {
        let allowance = Arc::new(Allowance::new(&job.climb, job.outlook.costs.run).into());
        Tools { job, copy, files, notes: AtomicUsize::new(0), allowance }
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
            (state.rows.get(number).map(|row| row.cycle.clone()), state.cycles())
        });
        match found {
            Some(cycle) => {
                describe_attempt(&session.repo, &session.home, &cycle, Some((20_000, 4000)))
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

    /// The run is not shown to the judge: an agent would stop trying after a lucky one.
    async fn try_edit(&self) -> Result<String> {
        let mut allowance = self.allowance.clone().lock_owned().await;
        let (climb, repo) = (self.job.climb.clone(), &self.job.climb.session.repo);
        let edit = self.copy.peek().await?;
        if let Some(offence) = edit.offence {
            return Ok(format!("Not run. This edit would be rejected: {offence}"));
        }
        if let Some(refusal) = allowance.refuses_eval() {
            return Ok(refusal);
        }
        let commit =
            repo.commit(&repo.edit(&self.files, &edit.changes)?, &[&self.files], "A try\n")?;
        let (mut slot, activity) = (climb.copies.slot().await, self.job.activity.clone());
        // This future is dropped when the call ends, but a run must put back what it swapped in.
        let run = tokio::spawn(async move {
            let run_of = RunOf {
                commit: &commit,
                of: Whose::Candidate,
                beside: None,
                seed: None,
                activity: &activity,
            };
            let ran = runs::eval(&climb, &mut slot, run_of).await;
            let ran = ran.inspect_err(|error| climb.session.fail(error.clone()))?;
            let time_box = allowance.time_box;
            Ok((allowance.charge(ran.sample.seconds, time_box), ran))
        });
        let ran: Result<_> = run.await.expect("a run does not panic");
        let (time, Measured { sample, output }) = ran?;
        let (result, output) = (self.describe_try(sample), condense::output(&output, 8000, ""));
        Ok(format!("{result}\n{time}\n\n{output}"))
    }

    fn describe_try(&self, Sample { value, values, fault, .. }: Sample) -> String {
        let climb = &self.job.climb;
        let fault = fault.or_else(|| broken_limit(&climb.target.require, &climb.facts, &values));
        let Some(value) = value else {
            return format!("It failed: {}", fault.expect("it has no value"));
        };
        let best = climb.session.with_state(|state| state.best().and_then(|best| best.metric));
        format!(
            "{} = {} in one run; the best has {}.{}",
            climb.target.metric,
            climb.shown(value, 8),
            climb.shown(best.expect("a kept row has a value"), 8),
            fault.map(|why| format!(" It would be rejected: {why}")).unwrap_or_default()
        )
    }
}

#[async_trait]
impl ToolHost for Tools {
    fn tools(&self) -> Vec<ToolSpec> {
        vec![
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
        ]
    }

    async fn call(&self, name: &str, argument: &str) -> Result<String, String> {
        let session = &self.job.climb.session;
        let answer = match name {
            "look_up_attempt" => self.look_up(argument),
            "leave_note" => self.leave_note(argument),
            "try_edit" => self.try_edit().await,
            _ => return Err(format!("There is no tool named {name}.")),
        };
        answer.map(|answer| session.secrets.mask(&answer)).map_err(|error| {
            // The fault is upslope's or the machine's, and an agent would only work around it.
            session.fail(error);
            "upslope cannot go on. Stop here.".to_owned()
        })
    }
}

/// One cycle's result, diff and output; `most` limits the last two, in characters.
pub fn describe_attempt(
    repo: &Repo,
    home: &Home,
    cycle: &Cycle,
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
    for (title, body) in [("diff", diff), ("output", text::tail(output.trim_end(), most_output))] {
        if !body.is_empty() {
            text += &format!("\n======== {title} ========\n{body}\n");
        }
    }
    Ok(text)
}
