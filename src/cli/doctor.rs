//! `upslope doctor`: checks everything short of calling a model, and says what to expect.

use std::path::PathBuf;

use super::console::print;
use super::drive;
use super::which;
use crate::driver::climb::{self, Climb};
use crate::driver::{Cause, Opening, Purpose, Session, plan_for};
use crate::engine::Outlook;
use crate::error::Result;
use crate::plan::{AgentSpec, Flags};
use crate::repo::Repo;
use crate::text::{self, count, figure, span};

/// What the judge's benchmark finds for a usual mix of proposals, rounded up.
const RUNS_PER_NOISY_CYCLE: f64 = 2.0;
const RUNS_PER_EXACT_CYCLE: f64 = 1.6;
const SECONDS_PER_MODEL_CALL: f64 = 60.0;

#[derive(clap::Args)]
pub(super) struct Args {
    /// A Markdown or TOML plan [default: this folder's]
    plan: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

pub(super) fn run(args: Args) -> Result<()> {
    let repo = Repo::open(&which::here()?)?;
    let (mut plan, flags) = plan_for(&repo, args.plan.as_deref(), args.flags, true)?;
    let (next, more_agents) = match plan.build {
        Some(_) => ("build", super::build::lane_of(&mut plan, &repo.folder())?.2),
        None => ("run", Vec::new()),
    };
    let opening =
        Opening { repo, plan, flags, purpose: Purpose::Rehearse, fresh: true, more_agents };
    let mut checks = Vec::new();
    drive::run(opening, async |session, _| {
        checks = agents(&session);
        let outcome = match session.plan.build {
            Some(_) => Ok(vec![("Eval", "not run: the build may be what makes it work".into())]),
            None => climb::open(session.clone())
                .await
                .map(|(climb, engine)| outlook(&climb, engine.policy().outlook())),
        };
        crate::files::remove(&session.base.folder)?;
        checks.extend(outcome?);
        Ok(Cause::Done("checked".into()))
    })?;
    let lines: String =
        checks.iter().map(|(name, result)| format!("{name:<10}{result}\n")).collect();
    print(&text::inert(&format!("\n{lines}\nAll is ready. Next: upslope {next}\n")))
}

fn agents(session: &Session) -> Vec<(&'static str, String)> {
    let settings = session.with_state(|state| state.settings.clone());
    let agent = |(name, version): (&String, &String)| {
        ("Agent", format!("{} {version}", text::head(name, 60)))
    };
    let mut checks: Vec<_> = settings.agents.iter().map(agent).collect();
    if session.plan.work.proposers.contains(&AgentSpec::Tune) {
        checks.push(("Agent", "tune, built in".into()));
    }
    let sandbox = session.machine.rules.sandbox.map(|sandbox| format!("on, through {sandbox}"));
    checks.push(("Sandbox", sandbox.unwrap_or("off; tampering is only detected".into())));
    checks
}

fn outlook(climb: &Climb, outlook: Outlook) -> Vec<(&'static str, String)> {
    let (baseline, target) =
        (climb.session.with_state(|state| state.rows[0].cycle.clone()), &climb.target);
    let level = baseline.metric.expect("a baseline has a value");
    let as_range = |amount: f64| {
        let (low, high) = (amount * outlook.range.0, amount * outlook.range.1);
        let range = format!("{} to {}", figure(low, 2), climb.shown(high, 2));
        let share = |amount: f64| figure(amount / level.abs() * 100.0, 2);
        match level {
            0.0 => range,
            _ => format!("{range} ({}% to {}%)", share(low), share(high)),
        }
    };
    let runs = count(baseline.runs as usize, "run");
    let (noise, detects, runs_per_cycle) = match outlook.noise {
        0.0 => (format!("none in {runs}"), "any gain".to_owned(), RUNS_PER_EXACT_CYCLE),
        noise => (
            format!("one run varies by about {}, from {runs}", as_range(noise)),
            format!(
                "the smallest gain that it can detect is about {}",
                as_range(outlook.detectable)
            ),
            RUNS_PER_NOISY_CYCLE,
        ),
    };
    let thinks = climb
        .session
        .plan
        .work
        .proposers
        .iter()
        .any(|agent| !matches!(agent, AgentSpec::Tune | AgentSpec::Cmd(_)));
    let measuring = outlook.costs.run * runs_per_cycle;
    let (cycle, basis) = match thinks {
        true => (measuring + SECONDS_PER_MODEL_CALL, "if the agent takes a minute each time"),
        false => (measuring, "plus the agent's time"),
    };
    let time = match target.cycles {
        Some(cycles) => format!(
            "about {} for {}, {basis}",
            span(cycle * f64::from(cycles)),
            count(cycles as usize, "cycle")
        ),
        None => format!("about {} a cycle, {basis}, until the budget is spent", span(cycle)),
    };
    let gates = [
        ("guard", target.guard.is_some()),
        ("require", !target.require.is_empty()),
        ("holdout", target.holdout.is_some()),
    ];
    let gates: Vec<&str> =
        gates.into_iter().filter(|(_, is_set)| *is_set).map(|(name, _)| name).collect();
    let mut checks = vec![
        (
            "Baseline",
            format!(
                "{}={}, {} a run",
                target.metric,
                climb.shown(level, 6),
                span(outlook.costs.run)
            ),
        ),
        ("Probe", if target.probe { "the eval reads `file`" } else { "off" }.to_owned()),
    ];
    checks.extend(
        (!gates.is_empty()).then(|| ("Gates", format!("the baseline passes {}", gates.join(", ")))),
    );
    checks.extend([("Noise", noise), ("Detects", detects), ("Time", time)]);
    checks
}
