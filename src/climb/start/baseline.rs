//! Measures the starting point, and checks that a climb from it could be trusted.

use std::collections::BTreeMap;
use std::time::Instant;

use crate::climb::proving::runs::{self, Sample};
use crate::climb::{Climb, guess_proposal_cost};
use crate::copy::Inventory;
use crate::error::{Error, Result};
use crate::eval::{FIRST_TIME_BOX, Order};
use crate::journal::{Cycle, Event, Facts, Status};
use crate::judge::{Costs, Judge, Run, Side};
use crate::metric::{Value, require};
use crate::plan::Target;
use crate::session::{Notice, Purpose, Session, Workshop, held, measure_of};
use crate::text;

/// The baseline's row, and what its last run printed.
pub struct FirstRow {
    began: Instant,
    output: String,
}

pub async fn measure(
    workshop: &Workshop,
    target: &Target,
    judge: &mut Judge,
) -> Result<(Facts, FirstRow)> {
    let session = &workshop.session;
    let activity = session.board.begin("measuring the baseline");
    let began = Instant::now();
    let commit = session.with_state(|state| state.tip.clone());
    let mut bench = workshop.bench().await;
    let mut facts = Facts {
        measure: measure_of(target, &workshop.scope, &session.repo)?,
        layout: Default::default(),
        values: Default::default(),
        varying: Vec::new(),
        outputs: Vec::new(),
        runs: Vec::new(),
        fastest_seconds: f64::INFINITY,
        slowest_seconds: 0.0,
    };
    let mut all_values = Vec::new();
    loop {
        let place = facts.runs.first().map(|run| run.place.clone());
        let order = Order {
            commit: &commit,
            command: &target.eval,
            time_box: session.plan.work.timeout.unwrap_or(FIRST_TIME_BOX),
            beside: place.as_deref(),
            reads: Some(target),
            outputs: None,
            progress: &|line| activity.say(line),
        };
        let ran = bench.run_eval(&order).await?;
        if place.is_none() {
            facts.layout = super::layout::learn(session, target, &ran)?;
        }
        let Sample { value, place, printed, ran } = match runs::read(ran, &facts.layout) {
            Ok(sample) => sample,
            Err(failure) => {
                let typed = |path: &std::path::Path| super::intro::as_typed(session, path);
                let advice = match failure.status {
                    Status::Timeout => Vec::new(),
                    _ => bench.sandbox_advice(&order, &failure.output, &typed).await?,
                };
                let (reason, output) = (&failure.reason, &failure.output);
                return Err(refusal(session, failure.status, reason, output, advice));
            }
        };
        judge.add_baseline(&place, value);
        facts.runs.push(Run { side: Side::Incumbent, place, value });
        facts.layout.confirm(&printed);
        let values = printed.values;
        facts.values = session.secrets.mask_all::<BTreeMap<String, Value>>(&values)?;
        all_values.push(values);
        facts.outputs.extend(ran.rewrote);
        facts.outputs.sort();
        facts.outputs.dedup();
        facts.fastest_seconds = facts.fastest_seconds.min(ran.seconds);
        facts.slowest_seconds = facts.slowest_seconds.max(ran.seconds);
        let costs = Costs { run: facts.fastest_seconds, proposal: guess_proposal_cost(session) };
        let is_for_doctor = session.purpose == Purpose::Rehearse
            && facts.runs.len() < costs.runs_to_know_noise(judge.is_exact());
        let is_done = !judge.wants_baseline(&costs) && !is_for_doctor;
        check_limits(target, &all_values, is_done)?;
        if is_done {
            facts.varying = session.secrets.mask_all(&require::varying(&all_values))?;
            super::intro::tell_what_stays(session, &bench.carried);
            return Ok((facts, FirstRow { began, output: ran.output }));
        }
    }
}

/// A number past its limit may be noise, so only all the runs together can fail on that.
fn check_limits(target: &Target, runs: &[BTreeMap<String, Value>], is_done: bool) -> Result<()> {
    let last = runs.last().expect("the baseline has run");
    for limit in &target.require {
        let may_be_noise = !is_done && require::amount(limit, last, last).is_ok();
        let outcome = match require::noisy_limit(limit, last, runs) {
            _ if may_be_noise => Ok(()),
            Some(noisy) if noisy.admits_baseline() => Ok(()),
            _ => runs.iter().try_for_each(|values| require::check(limit, values, values)),
        };
        outcome.map_err(|why| {
            Error::failed(format!("the baseline fails `require: {}`: {why}", limit.text))
                .fix("loosen the limit, or start from a version that meets it")
        })?;
    }
    Ok(())
}

fn refusal(
    session: &Session,
    status: Status,
    reason: &str,
    output: &str,
    sandbox: Vec<String>,
) -> Error {
    let output = text::tail(output.trim_end(), 2000);
    let error =
        Error::failed(format!("the baseline gives no result ({reason})\n{output}").trim_end());
    if status == Status::Timeout {
        return error.fix("raise `timeout`, or make the eval shorter");
    }
    let plain = match reason.starts_with("no value") {
        true => "set `metric` to a name that the eval prints as name=value, or give a `pattern`",
        false => {
            "make the eval pass in your checkout; if it does, and is tied to that path, \
                  add `in_place: true`"
        }
    };
    let left_out = left_out_advice(session, &session.base.inventory);
    error.fix([sandbox, left_out, vec![plain.to_owned()]].concat().join("\n  or: "))
}

fn left_out_advice(session: &Session, inventory: &Inventory) -> Vec<String> {
    let advice = inventory.left_out.iter().take(5).map(|left_out| {
        let full = session.repo.root.join(&left_out.path);
        let path = super::intro::as_typed(session, &left_out.path);
        if left_out.is_build_folder {
            format!("{path} is rebuilt in each copy; if the eval does not build it, add `setup: <the build command>`")
        } else if full.join("pyvenv.cfg").exists() {
            format!("{path} was left out of the copy; add `setup: uv sync` (or your install command), or `share: {path}`")
        } else {
            format!("{path} was left out of the copy; add the line `share: {path}`, or `setup: mkdir -p {path}` if the eval only writes there")
        }
    });
    advice.collect()
}

impl Climb {
    /// Logs the baseline once the gates and the probe have passed on it.
    pub(in crate::climb) async fn accept_baseline(&mut self, first: FirstRow) -> Result<()> {
        let session = &self.session;
        super::layout::tell(session, &self.target, &self.facts.layout);
        self.prompt_for(1, &session.plan.work.proposers[0], &self.incumbent()).await?;
        self.check_gates().await?;
        if self.target.probe {
            self.facts.layout.broken_values = self.probe().await?;
        }
        let commit = self.incumbent().commit;
        let (value, noise) = {
            let judge = held(&self.judge);
            (judge.level(0), judge.noise())
        };
        let cycle = Cycle {
            number: 0,
            ticket: 0,
            status: Status::Baseline,
            tree: session.repo.tree_of(&commit)?,
            against: commit.clone(),
            commit: commit.clone(),
            version: 0,
            agent: String::new(),
            description: "baseline".into(),
            reason: String::new(),
            seconds: first.began.elapsed().as_secs_f64(),
            metric: value,
            gain: None,
            noise: Some(noise),
            runs: self.facts.runs.len() as u32,
            printed: text::one_line(
                &runs::other_values(&self.facts.values, &self.target.metric),
                400,
            ),
            knobs: self.knobs_of(&commit)?,
            trials: Vec::new(),
        };
        self.store_output(0, &first.output, None)?;
        let (facts, cycle) = (Box::new(self.facts.clone()), Box::new(cycle));
        session.publish(Event::Baseline { facts, cycle: cycle.clone() }, Some(&commit))?;
        if session.purpose == Purpose::Work {
            session.notice(Notice::Row(cycle));
        }
        *held(&self.is_checked) = true;
        Ok(())
    }

    /// After a restart: whatever the eval depends on may have changed in the meantime.
    pub(in crate::climb) async fn check_resumed(&self) -> Result<()> {
        if std::mem::replace(&mut *held(&self.is_checked), true) {
            return Ok(());
        }
        let done = self.session.with_state(|state| state.cycles());
        self.session.tell(format!("Going on after {}", text::count(done as usize, "cycle")));
        crate::climb::proposing::tuning::check_start(&self.workshop)?;
        self.check_gates().await?;
        // A noisy incumbent is measured afresh in each trial anyway.
        if !held(&self.judge).is_exact() {
            return Ok(());
        }
        let activity = self.session.board.begin("checking the best version");
        let (best, mut bench) = (self.incumbent(), self.workshop.bench().await);
        let first = self.run_proven(&mut bench, &best.commit, None, &activity).await?;
        let elsewhere =
            self.session.plan.work.slots.len() > 1 || !self.session.rig.runner.is_local();
        if elsewhere || !held(&self.judge).differs(best.version, &first.place, first.value) {
            return Ok(());
        }
        // Two values that disagree with each other are noise, which the next winner's repeat shows.
        if self.run_proven(&mut bench, &best.commit, None, &activity).await?.value != first.value {
            return Ok(());
        }
        let then = held(&self.judge).level(best.version).map(|level| self.shown(level, 10));
        Err(Error::usage(format!(
            "the eval now gives {} for the best version, not {}, so the old figures no longer compare",
            self.shown(first.value, 10),
            then.unwrap_or_default()
        ))
        .fix("undo what changed (its data or a script that it uses), or start anew with `upslope run --fresh`"))
    }
}
