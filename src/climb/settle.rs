//! Ends a cycle: its row, its output and, for a keep, the branch. Only the coordinator calls this.

use std::fs;

use super::Climb;
use super::candidate::{Candidate, Finding, Proof};
use crate::error::{Doing, Result};
use crate::journal::{Cycle, Event, Status};
use crate::judge::Version;
use crate::session::{Notice, held};
use crate::text;

impl Climb {
    pub(super) async fn keep(&self, mut candidate: Candidate, proof: Proof) -> Result<()> {
        let version = proof.trial.candidate();
        let finding = self.close_proof(&mut candidate, proof, true).await;
        let verdict = finding.verdict.expect("a keep has been judged");
        let evidence = format!(
            "{}: {} → {}, {}",
            self.target.metric,
            self.shown(verdict.incumbent, 8),
            self.shown(verdict.value, 8),
            finding.reason.trim_start_matches("better: ")
        );
        let message = format!(
            "{}\n\n{evidence}\nMeasured in cycle {} with {}.\n\n{}\n",
            candidate.description,
            self.session.with_state(|state| state.cycles()) + 1,
            text::count(candidate.runs as usize, "run"),
            self.session.trailer()
        );
        // The same tree and parent as were measured; only the message is new.
        candidate.commit =
            self.session.repo.commit(&candidate.tree, &[&candidate.against.commit], &message)?;
        let news = format!("kept \"{}\" ({evidence})", candidate.description);
        self.settle(candidate, finding, version)?;
        if crate::judge::is_implausible(verdict.incumbent, verdict.value) {
            let cycle = self.session.with_state(|state| state.cycles());
            self.session.warn(format!(
                "cycle {cycle} is an implausible leap for one change; read it with `upslope show {cycle}`"
            ));
        }
        self.session.notify("keep", &news);
        if self.has_reached_goal() {
            self.session.wind_up("the goal is reached");
        }
        Ok(())
    }

    /// `version` is the judge's name for a keep.
    pub(super) fn settle(
        &self,
        candidate: Candidate,
        finding: Finding,
        version: Version,
    ) -> Result<()> {
        let session = &self.session;
        let number = session.with_state(|state| state.cycles()) + 1;
        let line = |text: &str, most| text::one_line(&session.secrets.mask(text), most);
        let cycle = Box::new(Cycle {
            number,
            ticket: candidate.ticket,
            status: finding.status,
            commit: candidate.commit,
            tree: candidate.tree,
            against: candidate.against.commit,
            version,
            agent: line(&candidate.agent.to_string(), 100),
            description: candidate.description,
            reason: line(&finding.reason, 300),
            seconds: candidate.began.elapsed().as_secs_f64(),
            metric: finding.verdict.map(|verdict| verdict.value).or(finding.value),
            gain: finding.verdict.map(|verdict| verdict.gain),
            noise: Some(held(&self.judge).noise()),
            runs: candidate.runs,
            printed: line(&finding.printed, 400),
            knobs: candidate.knobs,
            trials: candidate.trials,
        });
        session.pin(&number.to_string(), &cycle.commit)?;
        self.store_output(number, &finding.output, finding.holdout.as_deref())?;
        let new_tip = Some(cycle.commit.clone()).filter(|_| cycle.status == Status::Keep);
        session.publish(Event::Cycle(cycle.clone()), new_tip.as_ref())?;
        held(&self.under_way).remove(&candidate.ticket);
        session.notice(Notice::Row(cycle));
        Ok(())
    }

    pub(super) fn store_output(
        &self,
        cycle: u32,
        output: &str,
        holdout: Option<&str>,
    ) -> Result<()> {
        let home = &self.session.home;
        fs::write(home.output(cycle), output).doing("store the eval's output")?;
        match holdout {
            Some(holdout) => {
                fs::write(home.holdout(cycle), holdout).doing("store the holdout's result")
            }
            // A kill may have left one for an attempt that never got its row.
            None => crate::copy::remove(&home.holdout(cycle)),
        }
    }

    pub(super) fn has_reached_goal(&self) -> bool {
        let best = self.session.with_state(|state| state.best().and_then(|best| best.metric));
        self.target
            .goal
            .zip(best)
            .is_some_and(|(goal, best)| self.target.direction.gain(goal, best) >= 0.0)
    }
}
