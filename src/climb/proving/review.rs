//! The last gate: a fresh, read-only conversation reads the diff against the constraints.

use std::sync::atomic::Ordering;

use minijinja::context;

use crate::agent::{Access, prompts};
use crate::climb::Climb;
use crate::climb::candidate::{Candidate, Proof, Step};
use crate::climb::proposing::propose::{short_name, subject};
use crate::climb::start::intro;
use crate::error::{Error, Result};
use crate::judge::is_implausible;
use crate::plan::{AgentSpec, Reviewer, Work};
use crate::session::{Activity, Request};

pub const NO_VERDICT: &str = "reviewer: gave no valid verdict";
const MOST_SILENT_REVIEWS: u32 = 4;
const TRIES_FOR_A_VERDICT: usize = 2;
const LONGEST_PART: usize = 120_000;
const MOST_PARTS: usize = 10;

pub fn reviewer_for(work: &Work, author: &AgentSpec) -> Option<AgentSpec> {
    match (&work.reviewer, author) {
        (Reviewer::Agent(reviewer), _) => Some(reviewer.clone()),
        (Reviewer::None, _) | (_, AgentSpec::Tune | AgentSpec::Cmd(_)) => None,
        (Reviewer::Proposer, model) => Some(model.clone()),
    }
}

impl Climb {
    pub(in crate::climb) fn reviewer_of(&self, author: &AgentSpec) -> Option<AgentSpec> {
        reviewer_for(&self.session.plan.work, author)
    }

    pub(in crate::climb) async fn review(
        &self,
        mut candidate: Candidate,
        proof: Proof,
        activity: &Activity,
    ) -> Result<Step> {
        let (session, ticket) = (&self.session, candidate.ticket);
        let reviewer =
            self.reviewer_of(&candidate.author).expect("only then is a review asked for");
        activity.retitle(format!("cycle {ticket}: review by {}", short_name(&reviewer)));
        let verdict = proof.finding.verdict.expect("a would-be keep has been judged");
        let scorers = self.workshop.scope.scores_itself().iter();
        let scorers = scorers.map(|path| intro::as_typed(session, path)).collect::<Vec<_>>();
        let diff = session.repo.whole_diff(&candidate.against.commit, &candidate.commit)?;
        let (parts, output) = (parts_of(&diff), proof.finding.output.trim_end());
        if parts.len() > MOST_PARTS {
            let reason = format!(
                "too large: the reviewer reads a diff of at most {} kB",
                MOST_PARTS * LONGEST_PART / 1000
            );
            let finding = self.close_proof(&mut candidate, proof, false).await;
            return Ok(Step::Settled(candidate, finding.rejected(reason)));
        }
        let values = context! {
            result => format!("from {} to {}", self.shown(verdict.incumbent, 6), self.shown(verdict.value, 6)),
            implausible => is_implausible(verdict.incumbent, verdict.value),
            scores_itself => scorers.join(", "),
            description => &candidate.description,
            // Neither can hold the digest of both, and so neither can close its tag.
            boundary => &crate::text::digest([&diff, output].concat().as_bytes())[..8],
            output,
            parts => parts.len(),
            ..self.prompt_values(ticket, &reviewer, &candidate.against).await?
        };

        let seat = self.workshop.seat().await?;
        let mut given = None;
        for (index, diff) in parts.iter().enumerate() {
            let values = context! { diff, part => index + 1, ..values.clone() };
            let request = Request {
                role: "review".into(),
                cycle: ticket,
                subject: subject(ticket),
                prompt: prompts::render("review", prompts::REVIEW, values)?,
                access: Access::ReadOnly,
                wants_verdict: true,
                tools: None,
                head: candidate.against.commit.clone(),
                files: candidate.commit.clone(),
            };
            for _ in 0..TRIES_FOR_A_VERDICT {
                let Some(reply) = session.insist(&reviewer, &request, &seat, activity).await?
                else {
                    return Ok(Step::Void(ticket));
                };
                given = reply.verdict();
                if given.is_some() {
                    self.silent_reviews.store(0, Ordering::Relaxed);
                    break;
                }
            }
            if !given.as_ref().is_some_and(|verdict| verdict.approve) {
                break;
            }
        }
        let reason = match given {
            Some(verdict) if verdict.approve => return Ok(Step::Approved(candidate, proof)),
            Some(verdict) => format!("reviewer: {}", verdict.reason),
            None if self.silent_reviews.fetch_add(1, Ordering::Relaxed) < MOST_SILENT_REVIEWS => {
                NO_VERDICT.to_owned()
            }
            None => {
                let cause = format!(
                    "the reviewer gave no valid verdict on {} changes in a row",
                    MOST_SILENT_REVIEWS + 1
                );
                return Err(Error::halted(cause).fix(
                    "`upslope show` has its replies, which must end with {\"verdict\": \"approve\" or \"reject\", \"reason\": \"…\"}; \
                     mend or replace it, then `upslope run` goes on from here",
                ));
            }
        };
        let finding = self.close_proof(&mut candidate, proof, false).await;
        Ok(Step::Settled(candidate, finding.rejected(reason)))
    }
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
