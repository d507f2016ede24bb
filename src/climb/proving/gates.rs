//! The guard and the holdout: the costly checks, run only for a would-be keep.

use std::sync::atomic::Ordering;
use std::time::Duration;

use super::runs::{self, tampered};
use crate::climb::Climb;
use crate::climb::candidate::{Candidate, Finding, Proof, Step};
use crate::climb::start::layout;
use crate::error::{Error, Result};
use crate::eval::{Bench, FIRST_TIME_BOX, Order, Ran};
use crate::journal::Event;
use crate::judge::{self, HoldoutStep, Whose};
use crate::metric::Layout;
use crate::repo::Id;
use crate::session::Activity;
use crate::text;

/// A second judge, whose figures are never journalled beside the others or put in a prompt.
pub struct Holdout {
    pub(super) judge: judge::Holdout,
    layout: Layout,
}

impl Climb {
    /// A gate that fails on the incumbent would reject everything, so it stops the start.
    pub(in crate::climb) async fn check_gates(&self) -> Result<()> {
        let (guard, holdout) = (&self.target.guard, &self.target.holdout);
        let digest = text::digest(format!("{guard:?} {holdout:?}").as_bytes());
        let is_known = self
            .session
            .with_state(|state| state.gates.as_ref().is_some_and(|(known, _)| *known == digest));
        if is_known || (guard.is_none() && holdout.is_none()) {
            return Ok(());
        }
        let activity = self.session.board.begin("checking the gates on the baseline");
        let (best, mut bench) = (self.incumbent(), self.workshop.bench().await);
        let mut slowest_seconds = 0.0;
        if let Some(guard) = guard {
            let ran =
                self.run_gate(&mut bench, guard, &best.commit, Stage::Learning, &activity).await?;
            if !ran.end.success() {
                let output = text::tail(ran.output.trim_end(), 2000);
                return Err(Error::failed(format!(
                    "`guard` fails on the baseline ({}):\n{output}",
                    ran.end
                ))
                .fix("make it pass before the climb starts: no change could be kept"));
            }
            slowest_seconds = ran.seconds;
        }
        if let Some(command) = holdout {
            let (learnt, seconds) = self.learn_holdout(&mut bench, command, &activity).await?;
            *self.holdout.lock().await = Some(learnt);
            slowest_seconds = seconds.max(slowest_seconds);
        }
        self.session.record(Event::GatesChecked { digest, slowest_seconds })
    }

    pub(in crate::climb) async fn pass_gates(
        &self,
        bench: &mut Bench,
        mut candidate: Candidate,
        mut proof: Proof,
        activity: &Activity,
    ) -> Result<Step> {
        let mut objection =
            self.guard_objection(bench, &candidate, &mut proof.finding, activity).await?;
        if objection.is_none() {
            objection = self.holdout_objection(bench, &candidate, &mut proof, activity).await?;
        }
        let Some(reason) = objection else { return Ok(Step::Passed(candidate, proof)) };
        let finding = self.close_proof(&mut candidate, proof, false).await;
        Ok(Step::Settled(candidate, finding.rejected(reason)))
    }

    async fn guard_objection(
        &self,
        bench: &mut Bench,
        candidate: &Candidate,
        finding: &mut Finding,
        activity: &Activity,
    ) -> Result<Option<String>> {
        let Some(guard) = &self.target.guard else { return Ok(None) };
        activity.retitle(format!("cycle {}: running the guard", candidate.ticket));
        let ran =
            self.run_gate(bench, guard, &candidate.commit, Stage::Judging(None), activity).await?;
        if ran.end.success() {
            self.guard_failures.store(0, Ordering::Relaxed);
            return Ok(self.rewritten_script(&ran));
        }
        // One failure is most likely the change's. More may be the guard's own.
        if self.guard_failures.fetch_add(1, Ordering::Relaxed) > 0 {
            let best = &candidate.against.commit;
            let own = self.run_gate(bench, guard, best, Stage::Judging(None), activity).await?;
            if !own.end.success() {
                let (end, output) = (own.end, text::tail(own.output.trim_end(), 1500));
                let cause =
                    format!("`guard` now fails for the best version too ({end}):\n{output}");
                return Err(
                    Error::halted(cause).fix("mend it, then `upslope run` goes on from here")
                );
            }
        }
        let reason = format!("guard failed: {}: {}", ran.end, ran.last_words());
        finding.output = ran.output;
        Ok(Some(reason))
    }

    async fn holdout_objection(
        &self,
        bench: &mut Bench,
        candidate: &Candidate,
        proof: &mut Proof,
        activity: &Activity,
    ) -> Result<Option<String>> {
        let Some(command) = &self.target.holdout else { return Ok(None) };
        activity.retitle(format!("cycle {}: running the holdout", candidate.ticket));
        let mut known = self.holdout.lock().await;
        let holdout = match &mut *known {
            Some(holdout) => holdout,
            None => known.insert(self.learn_holdout(bench, command, activity).await?.0),
        };
        let opened = holdout.judge.open(candidate.against.version, proof.trial.candidate());
        let (trial, start) = (proof.holdout.insert(opened), self.start());
        let costs = judge::Costs { run: self.costs().run + self.gate_seconds(), ..self.costs() };
        let (verdict, harm) = loop {
            let whose = match holdout.judge.next(trial, &costs) {
                HoldoutStep::Run(whose) => whose,
                HoldoutStep::Pass(verdict) => break (verdict, None),
                HoldoutStep::Harm(Whose::Start, verdict) => {
                    break (
                        verdict,
                        Some("holdout: with the change it is worse than at the start"),
                    );
                }
                HoldoutStep::Harm(_, verdict) => {
                    break (verdict, Some("holdout: the change makes it worse"));
                }
            };
            let commit = match whose {
                Whose::Candidate => &candidate.commit,
                Whose::Best => &candidate.against.commit,
                Whose::Start => &start,
            };
            let ran = self
                .run_gate(bench, command, commit, Stage::Judging(trial.place()), activity)
                .await?;
            match runs::read(ran, &holdout.layout) {
                Ok(sample)
                    if whose == Whose::Candidate
                        && self.rewritten_script(&sample.ran).is_some() =>
                {
                    return Ok(self.rewritten_script(&sample.ran));
                }
                Ok(sample)
                    if whose == Whose::Candidate
                        && holdout.layout.offence(&sample.printed).is_some() =>
                {
                    proof.finding.holdout = Some(sample.ran.output);
                    return Ok(Some("holdout failed: its checks fail for this change".into()));
                }
                Ok(sample) => trial.observe(whose, &sample.place, sample.value),
                Err(failure) if whose == Whose::Candidate => {
                    proof.finding.holdout = Some(format!("{}\n{}", failure.reason, failure.output));
                    return Ok(Some("holdout failed: it gave no result for this change".into()));
                }
                Err(failure) => return Err(broken_holdout(&failure)),
            }
        };
        let (from, to) = (text::figure(verdict.incumbent, 6), text::figure(verdict.value, 6));
        proof.finding.holdout = Some(format!("{from} → {to}"));
        Ok(harm.map(str::to_owned))
    }

    /// The holdout's value for a kept version whose eval has just run here. The first one read sets
    /// `layout`.
    pub(super) async fn run_holdout(
        &self,
        bench: &mut Bench,
        commit: &Id,
        beside: &str,
        layout: &mut Option<Layout>,
        activity: &Activity,
    ) -> Result<f64> {
        let command = self.target.holdout.as_deref().expect("only asked for with a holdout");
        let ran =
            self.run_gate(bench, command, commit, Stage::Judging(Some(beside)), activity).await?;
        let layout = self.holdout_layout(layout, &ran)?;
        let sample = runs::read(ran, layout);
        sample.map(|sample| sample.value).map_err(|failure| broken_holdout(&failure))
    }

    fn holdout_layout<'a>(
        &self,
        known: &'a mut Option<Layout>,
        ran: &Ran,
    ) -> Result<&'a mut Layout> {
        Ok(match (known, &ran.printed) {
            (Some(layout), _) => layout,
            // A climb that the first release began is read as it was then.
            (known, Some(printed)) if self.facts.layout.line().is_none() => {
                known.insert(Layout::last_value(printed))
            }
            (known, _) => known.insert(layout::learn(&self.session, &self.target, ran)?),
        })
    }

    pub(super) fn gate_seconds(&self) -> f64 {
        self.session.with_state(|state| state.gates.as_ref().map_or(0.0, |(_, seconds)| *seconds))
    }

    async fn learn_holdout(
        &self,
        bench: &mut Bench,
        command: &str,
        activity: &Activity,
    ) -> Result<(Holdout, f64)> {
        let (mut judge, start) = (judge::Holdout::new(self.target.direction), self.start());
        let (mut known, mut slowest) = (None, 0.0_f64);
        loop {
            let ran = self.run_gate(bench, command, &start, Stage::Learning, activity).await?;
            let layout = self.holdout_layout(&mut known, &ran)?;
            let sample = runs::read(ran, layout).map_err(|failure| {
                let output = text::tail(failure.output.trim_end(), 2000);
                Error::failed(format!(
                    "`holdout` fails on the baseline ({}):\n{output}",
                    failure.reason
                ))
                .fix(format!("make it print `{}` as the eval does", self.target.metric))
            })?;
            layout.confirm(&sample.printed);
            judge.add_baseline(&sample.place, sample.value);
            slowest = slowest.max(sample.ran.seconds);
            if !judge.wants_baseline(&judge::Costs { run: sample.ran.seconds, ..self.costs() }) {
                return Ok((Holdout { judge, layout: layout.clone() }, slowest));
            }
        }
    }

    async fn run_gate(
        &self,
        bench: &mut Bench,
        command: &str,
        commit: &Id,
        stage: Stage<'_>,
        activity: &Activity,
    ) -> Result<Ran> {
        // A gate may use what the eval built or trained, which must be this commit's.
        if !bench.has_built(commit) {
            let ran = self.order_eval(bench, commit, None, activity).await?;
            if !ran.end.success() {
                return Ok(ran);
            }
        }
        let usual = self.gate_seconds();
        let is_holdout = self.target.holdout.as_deref() == Some(command);
        let order = Order {
            commit,
            command,
            time_box: match stage {
                Stage::Learning => FIRST_TIME_BOX,
                Stage::Judging(_) => self.time_box().max(Duration::from_secs_f64(usual * 3.0)),
            },
            beside: if let Stage::Judging(beside) = stage { beside } else { None },
            reads: is_holdout.then_some(&self.target),
            outputs: Some(&self.facts.outputs),
            progress: &|line| activity.say(if is_holdout { "" } else { line }),
        };
        bench.run(&order).await
    }

    /// Tests write snapshots and lock files of their own, so only the scripts are held to account.
    fn rewritten_script(&self, ran: &Ran) -> Option<String> {
        let scope = &self.workshop.scope;
        ran.rewrote.iter().find(|path| scope.protection(path).is_some()).map(|path| tampered(path))
    }

    /// Lets both judges learn from a would-be keep, and returns its finding.
    pub(in crate::climb) async fn close_proof(
        &self,
        candidate: &mut Candidate,
        proof: Proof,
        kept: bool,
    ) -> Finding {
        self.close_trial(candidate, proof.trial, kept);
        if let Some(trial) = proof.holdout
            && let Some(holdout) = &mut *self.holdout.lock().await
        {
            holdout.judge.close(trial, kept);
        }
        proof.finding
    }
}

fn broken_holdout(failure: &Finding) -> Error {
    tracing::warn!("holdout: {}\n{}", failure.reason, failure.output);
    Error::halted(format!("`holdout` now fails for the best version too ({})", failure.reason))
        .fix("mend it, then `upslope run` goes on from here")
}

#[derive(Clone, Copy)]
enum Stage<'a> {
    /// On the incumbent, to learn how long it takes.
    Learning,
    /// Beside an earlier run, if there was one.
    Judging(Option<&'a str>),
}
