//! Measures the starting point, and checks that a climb from it could be trusted.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use super::{checks, intro, layout, probe, seeds};
use crate::driver::climb::actions::{Acting, tune};
use crate::driver::climb::briefing::prompt;
use crate::driver::climb::runs::{self, RunOf};
use crate::driver::climb::{Climb, artifacts, seeding, settle};
use crate::driver::{Activity, Notice, Purpose, Session, measure_of};
use crate::engine::Outlook;
use crate::error::{Error, Kind, Result};
use crate::gate::{Judges, broken_by_baseline};
use crate::journal::{Command, Cycle, Event, Reason, Sample, Status, Value, Whose};
use crate::judge::{Judge, OWN_SEED};
use crate::metric::{other_values, require};
use crate::slot::{FIRST_TIME_BOX, Order};
use crate::text;
use crate::workspace::Inventory;

/// Fills in the climb's facts, and logs the baseline once the gates and the probe have passed on it.
pub(crate) async fn measure(climb: &mut Climb) -> Result<()> {
    let (session, began) = (climb.session.clone(), Instant::now());
    intro::introduce(&climb.copies, &climb.target);
    tune::check_start(&climb.copies)?;
    climb.facts.seeds = seeds::find(climb)?;
    seeds::tell(climb);
    let (parent, told) =
        (session.with_state(|state| state.parent()), climb.facts.seeds.handling.clone());
    let (judge, samples, output) = loop {
        let learnt = learn(climb, &session.board.begin("measuring the baseline")).await?;
        match checks::check_gates(climb).await {
            // A guard may hold what the eval made to what the user's seed gives.
            Err(error) if error.kind == Kind::Failed && climb.facts.seeds.are_varied() => {
                seeds::fix_for_breaking(
                    climb,
                    error.to_string().lines().next().unwrap_or_default(),
                );
            }
            checked => break checked.map(|()| learnt)?,
        }
    };
    if climb.facts.seeds.handling != told {
        seeds::tell(climb);
    }
    layout::tell(&session, &climb.target, &climb.facts.layout);

    // A fault in the user's template shows now.
    let outlook = Outlook::of(&judge, climb.first_costs());
    let activity = session.board.begin("checking the prompt");
    let job = Acting { climb: Arc::new(climb.clone()), attempt: 1, outlook, activity };
    prompt::proposal(&job, &session.plan.work.proposers[0], &parent, 0, None).await?;
    drop(job);
    if climb.target.probe {
        // A traceback does not prove that the value depends on the file.
        let bars_tracebacks = std::mem::take(&mut climb.facts.layout.bars_tracebacks);
        climb.facts.layout.broken_values = probe::probe(climb, &samples).await?;
        climb.facts.layout.bars_tracebacks = bars_tracebacks;
    }

    let (commit, values) = (parent.commit.clone(), climb.facts.values.clone());
    let mut cases = Judges::new(&climb.target).cases;
    cases.set_baseline(&samples.iter().map(|run| &run.cases).collect::<Vec<_>>());
    let cycle = Box::new(Cycle {
        number: 0,
        attempt: 0,
        status: Status::Baseline,
        parent,
        commit: commit.clone(),
        tree: session.repo.tree_of(&commit)?,
        agent: String::new(),
        description: "baseline".into(),
        reason: Reason::Baseline,
        seconds: began.elapsed().as_secs_f64(),
        metric: judge.level(0),
        gain: None,
        noise: Some(outlook.noise),
        runs: samples.len() as u32,
        printed: text::one_line(&other_values(&values, &climb.target.metric), 400),
        values,
        cases: cases.baseline(),
        curve: samples[samples.len() - 1].curve.clone(),
        holdout: None,
        side: None,
        knobs: tune::knobs_of(climb, &commit)?,
    });
    settle::store_output(&session, 0, &output, "")?;
    if session.purpose == Purpose::Work {
        artifacts::save(&session, &cycle)?;
    }
    let facts = Box::new(climb.facts.clone());
    session.publish(Event::Baseline { facts, samples, cycle: cycle.clone() }, Some(&commit))?;
    if session.purpose == Purpose::Work {
        session.notice(Notice::Row(cycle));
    }
    Ok(())
}

/// Runs the eval until the judge knows its noise. Returns it, the runs, and what the last one printed.
async fn learn(climb: &mut Climb, activity: &Activity) -> Result<(Judge, Vec<Sample>, String)> {
    let (session, target) = (&climb.session.clone(), &climb.target.clone());
    let commit = session.with_state(|state| state.tip.clone());
    let mut slot = climb.copies.slot().await;
    climb.facts.measure = measure_of(target, &climb.copies.scope, &session.repo)?;
    (climb.facts.fastest_seconds, climb.facts.is_never_nan) = (f64::INFINITY, true);
    let (mut samples, mut has_failed, mut again) = (Vec::<Sample>::new(), false, None);
    let judge_of = |climb: &Climb, samples: &[Sample]| {
        Judges::new(target).of_baseline(samples, climb.facts.seeds.follow_the_run())
    };
    loop {
        let seed = again
            .take()
            .unwrap_or_else(|| seeds::next(climb, &judge_of(climb, &samples), &samples));
        let (seeding, line) =
            seeding::prepare(session, target, &climb.facts.seeds, (&commit, Command::Eval, seed))?;
        let is_reseeded = climb.facts.seeds.are_varied() && seed != OWN_SEED;
        activity.count_run(samples.len() + 1, Whose::Start);
        let beside = samples.first().map(|first| &*first.place);
        let order = Order {
            seeding: &seeding,
            commit: &commit,
            cycle: 0,
            command: &line,
            time_box: if is_reseeded {
                runs::time_box(climb)
            } else {
                climb.timeout.unwrap_or(FIRST_TIME_BOX)
            },
            beside,
            reads: Some(target),
            outputs: None,
            progress: &|line| activity.say(line),
        };
        let run_of =
            RunOf { commit: &commit, of: Whose::Start, beside, seed: Some(seed), activity };
        let ran = runs::patiently(session, &mut slot, &order, true, run_of).await?;
        if samples.is_empty() {
            climb.facts.layout = layout::learn(session, target, &ran)?;
        }
        let sample = runs::read(session, &ran, &climb.facts.layout, Command::Eval, Whose::Start)?;
        if is_reseeded && let Some(how) = seeds::breakage(climb, &samples[0], &sample, &ran) {
            // One failure may be the machine's.
            again = (!std::mem::replace(&mut has_failed, true)).then_some(seed);
            if again.is_none() {
                seeds::fix_for_breaking(climb, &how);
                samples.retain(seeds::is_own);
            }
            continue;
        }
        if let Some(fault) = &sample.fault {
            if !samples.is_empty() && !std::mem::replace(&mut has_failed, true) {
                session.warn(format!("one run of the baseline failed ({fault}), and is repeated"));
                continue;
            }
            let typed = |path: &std::path::Path| intro::as_typed(session, path);
            let advice = match fault.status() {
                Status::Timeout => Vec::new(),
                _ => slot.sandbox_advice(&order, &ran.output, &typed).await?,
            };
            return Err(refusal(session, fault, &ran.output, advice));
        }
        let facts = &mut climb.facts;
        ran.printed.iter().for_each(|printed| facts.layout.confirm(printed));
        facts.values = sample.values.clone();
        facts.is_never_nan &= !ran.printed_nan;
        facts.outputs.extend(ran.rewrote);
        facts.outputs.sort();
        facts.outputs.dedup();
        facts.fastest_seconds = facts.fastest_seconds.min(ran.seconds);
        facts.slowest_seconds = facts.slowest_seconds.max(ran.seconds);
        samples.push(sample);
        seeds::learn(climb, &samples)?;

        let (costs, judge) = (climb.first_costs(), judge_of(climb, &samples));
        let is_for_doctor = session.purpose == Purpose::Rehearse
            && samples.len() < costs.runs_to_know_noise(judge.is_exact());
        let is_done = !judge.wants_baseline(&costs) && !is_for_doctor;
        let all_values: Vec<_> = samples.iter().map(|run| run.values.clone()).collect();
        if let Err(error) = check_limits(climb, &all_values, is_done) {
            if !is_reseeded {
                return Err(error);
            }
            seeds::fix_for_breaking(climb, &error.to_string());
            samples.retain(seeds::is_own);
        } else if is_done {
            seeds::settle(&mut climb.facts.seeds, judge.is_exact());
            intro::tell_what_stays(session, &slot.carried);
            climb.facts.inputs = slot.carried.inputs.clone();
            climb.facts.varying = require::varying(&all_values);
            return Ok((judge, samples, ran.output));
        }
    }
}

fn check_limits(climb: &Climb, runs: &[BTreeMap<String, Value>], is_done: bool) -> Result<()> {
    for limit in &climb.target.require {
        if let Some(why) = broken_by_baseline(limit, &climb.facts, runs, is_done) {
            return Err(Error::failed(format!(
                "the baseline fails `require: {}`: {why}",
                limit.text
            ))
            .fix("loosen the limit, or start from a version that meets it"));
        }
    }
    Ok(())
}

pub(super) fn refusal(
    session: &Session,
    reason: &Reason,
    output: &str,
    sandbox: Vec<String>,
) -> Error {
    let output = text::tail(output.trim_end(), 2000);
    let error =
        Error::failed(format!("the baseline gives no result ({reason})\n{output}").trim_end());
    if reason.status() == Status::Timeout {
        return error.fix("raise `timeout`, or make the eval shorter");
    }
    let plain = match matches!(reason, Reason::Unread(_)) {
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
        let path = intro::as_typed(session, &left_out.path);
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
