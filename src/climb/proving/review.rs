//! The last gate: a fresh, read-only conversation reads the diff against the constraints.

use std::sync::atomic::Ordering;

use minijinja::context;

use crate::agent::{Access, prompts};
use crate::climb::Climb;
use crate::climb::candidate::{Candidate, Proof, Step};
use crate::climb::proposing::prompt;
use crate::climb::proposing::propose::{short_name, subject};
use crate::climb::start::intro;
use crate::error::{Error, Result};
use crate::judge::Verdict;
use crate::plan::{AgentSpec, Reviewer, Work};
use crate::session::{Activity, Request};

pub const NO_VERDICT: &str = "reviewer: gave no valid verdict";
const MOST_SILENT_REVIEWS: u32 = 4;
const TRIES_FOR_A_VERDICT: usize = 2;
const LONGEST_DIFF: usize = 120_000;
/// One change that makes the metric this many times better, or a perfect score, deserves suspicion.
const IMPLAUSIBLE_FACTOR: f64 = 3.0;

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
        let diff = session.repo.diff(&candidate.against.commit, &candidate.commit)?;
        let values = context! {
            result => format!("from {} to {}", self.shown(verdict.incumbent, 6), self.shown(verdict.value, 6)),
            implausible => is_implausible(&verdict),
            scores_itself => scorers.map(|path| intro::as_typed(session, path)).collect::<Vec<_>>().join(", "),
            description => &candidate.description,
            // The diff cannot hold its own digest, and so cannot close its tag.
            boundary => &crate::text::digest(diff.as_bytes())[..8],
            diff => prompt::clipped_diff(&diff, LONGEST_DIFF),
            ..self.prompt_values(ticket, &reviewer, &candidate.against).await?
        };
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

        let seat = self.workshop.seat().await?;
        let mut given = None;
        for _ in 0..TRIES_FOR_A_VERDICT {
            let Some(reply) = session.insist(&reviewer, &request, &seat, activity).await? else {
                return Ok(Step::Void(ticket));
            };
            given = reply.verdict();
            if given.is_some() {
                self.silent_reviews.store(0, Ordering::Relaxed);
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

fn is_implausible(verdict: &Verdict) -> bool {
    let (before, after) = (verdict.incumbent.abs(), verdict.value.abs());
    let is_perfect =
        (after == 1.0 || after == 100.0) && (after / 3.0..after * 0.95).contains(&before);
    is_perfect || (before != 0.0 && before.max(after) >= IMPLAUSIBLE_FACTOR * before.min(after))
}
