//! Has a fresh, read-only conversation read the diff against the constraints.

use minijinja::context;

use super::{Acting, edit};
use crate::agent::{Access, prompts};
use crate::driver::Request;
use crate::driver::climb::briefing::prompt;
use crate::driver::climb::start::intro;
use crate::engine::ActionEnd;
use crate::error::Result;
use crate::gate::reviewer_for;
use crate::journal::{Event, Review, Verdict};
use crate::judge::is_implausible;

pub(crate) async fn review(job: &Acting, verdict: Verdict, output: &str) -> Result<ActionEnd> {
    let (climb, session, proposal) = (&job.climb, &job.climb.session, job.proposal());
    let work = &session.plan.work;
    let reviewer = reviewer_for(work, work.agent_named(&proposal.author));
    let reviewer = reviewer.expect("only then is a review asked for");
    job.retitle(&format!("review by {}", edit::short_name(&reviewer)));
    let (from, to) = (proposal.parent.commit.clone(), proposal.commit.clone());
    let diff = job.off_thread(move |job| job.climb.session.repo.whole_diff(&from, &to)).await?;
    let output = output.trim_end();
    let scorers = climb.copies.scope.scores_itself().iter();
    let values = context! {
        result => format!("from {} to {}", climb.shown(verdict.parent, 6), climb.shown(verdict.value, 6)),
        implausible => is_implausible(verdict.parent, verdict.value),
        scores_itself => scorers.map(|path| intro::as_typed(session, path)).collect::<Vec<_>>().join(", "),
        description => session.with_state(|state| state.whole_description(&proposal)),
        // Neither can hold the digest of both, and so neither can close its tag.
        boundary => &crate::text::digest([&diff, output].concat().as_bytes())[..8],
        output,
        // Whole, since it is the reviewer who holds a change to them.
        rules => session.guidance(&proposal.parent.commit, &climb.copies.scope).await?.rules,
        ..prompt::values(job, &reviewer, &proposal.parent, 0).await?
    };
    let request = |diff: &str, part: usize, parts: usize| {
        let values = context! { diff, part, parts, ..values.clone() };
        Ok(Request {
            role: "review".into(),
            cycle: job.attempt,
            subject: edit::subject(job.attempt),
            prompt: prompts::render("review", prompts::REVIEW, values)?,
            access: Access::ReadOnly,
            wants_verdict: true,
            takes_late_edit: false,
            tools: None,
            head: proposal.parent.commit.clone(),
            files: proposal.commit.clone(),
        })
    };
    let review = match climb.copies.review(&reviewer, &diff, 1, request, &job.activity).await? {
        None => return Ok(ActionEnd::GaveUp),
        Some((Review::Rejected(why), _)) => Review::Rejected(crate::text::one_line(&why, 300)),
        Some((review, _)) => review,
    };
    session.record(Event::Reviewed { attempt: job.attempt, review }).map(|()| ActionEnd::Done)
}
