//! Has a fresh, read-only conversation read the diff against the constraints.

use minijinja::context;

use super::{Job, edit};
use crate::agent::{Access, prompts};
use crate::driver::Request;
use crate::driver::climb::briefing::prompt;
use crate::driver::climb::start::intro;
use crate::engine::End;
use crate::error::Result;
use crate::gate::reviewer_for;
use crate::journal::{Event, Review, Verdict};
use crate::judge::is_implausible;

const LONGEST_PART: usize = 120_000;
const MOST_PARTS: usize = 10;

/// A long diff is read in parts, and each must be approved.
pub async fn review(job: &Job, verdict: Verdict, output: &str) -> Result<End> {
    let (climb, session, proposal) = (&job.climb, &job.climb.session, job.proposal());
    let record = |review| {
        session.record(Event::Reviewed { attempt: job.attempt, review }).map(|()| End::Done)
    };
    let work = &session.plan.work;
    let reviewer = reviewer_for(work, work.agent_named(&proposal.author));
    let reviewer = reviewer.expect("only then is a review asked for");
    job.retitle(&format!("review by {}", edit::short_name(&reviewer)));
    let (from, to) = (proposal.parent.commit.clone(), proposal.commit.clone());
    let diff = job.off_thread(move |job| job.climb.session.repo.whole_diff(&from, &to)).await?;
    let (parts, output) = (parts_of(&diff), output.trim_end());
    if parts.len() > MOST_PARTS {
        return record(Review::TooLarge { kilobytes: MOST_PARTS * LONGEST_PART / 1000 });
    }
    let scorers = climb.copies.scope.scores_itself().iter();
    let values = context! {
        result => format!("from {} to {}", climb.shown(verdict.parent, 6), climb.shown(verdict.value, 6)),
        implausible => is_implausible(verdict.parent, verdict.value),
        scores_itself => scorers.map(|path| intro::as_typed(session, path)).collect::<Vec<_>>().join(", "),
        description => &proposal.description,
        // Neither can hold the digest of both, and so neither can close its tag.
        boundary => &crate::text::digest([&diff, output].concat().as_bytes())[..8],
        output,
        parts => parts.len(),
        ..prompt::values(job, &reviewer, &proposal.parent, 0).await?
    };
    let copy = climb.copies.for_agent().await?;
    for (index, diff) in parts.iter().enumerate() {
        let values = context! { diff, part => index + 1, ..values.clone() };
        let request = Request {
            role: "review".into(),
            cycle: job.attempt,
            subject: edit::subject(job.attempt),
            prompt: prompts::render("review", prompts::REVIEW, values)?,
            access: Access::ReadOnly,
            wants_verdict: true,
            tools: None,
            head: proposal.parent.commit.clone(),
            files: proposal.commit.clone(),
        };
        let Some(reply) = session.insist(&reviewer, &request, &copy, &job.activity).await? else {
            return Ok(End::GaveUp);
        };
        match reply.verdict() {
            Some(verdict) if verdict.approve => {}
            Some(verdict) => {
                return record(Review::Rejected(crate::text::one_line(&verdict.reason, 300)));
            }
            None => return record(Review::Silent),
        }
    }
    record(Review::Approved)
}

/// Parts that each fit a prompt, cut between lines where they can be. A part that starts within
/// a file is headed by that file's name.
fn parts_of(diff: &str) -> Vec<String> {
    let (mut parts, mut from) = (Vec::new(), 0);
    while from < diff.len() || parts.is_empty() {
        let most = diff.floor_char_boundary(from + LONGEST_PART);
        let line_end = diff[from..most].rfind('\n').filter(|at| *at > LONGEST_PART / 2);
        let to = line_end.filter(|_| most < diff.len()).map_or(most, |at| from + at + 1);
        let file = diff[..from].lines().rfind(|line| line.starts_with("diff --git "));
        let heading = file.map(|file| format!("{file} (continued)\n")).unwrap_or_default();
        parts.push(heading + diff[from..to].trim_end_matches('\n'));
        from = to;
    }
    parts
}
