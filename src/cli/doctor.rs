//! `upslope doctor`: checks everything short of calling a model, and says what to expect.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::console::print;
use super::drive;
use super::which;
use crate::driver::climb::{self, Climb};
use crate::driver::{
    Cause, Opening, Purpose, Session, absent_programs, build, check_agents, plan_for,
};
use crate::engine::Outlook;
use crate::error::{Error, Kind, Result};
use crate::journal::build::FirstVerify;
use crate::lane::{Lane, TaskList};
use crate::plan::{self, AgentSpec, Flags, Plan};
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

type Checks = Vec<(&'static str, String)>;

pub(super) fn run(args: Args) -> Result<()> {
    let repo = Repo::open(&which::here()?)?;
    let folder = repo.folder();
    let (mut plan, flags, mut faults) = read(&repo, args)?;
    let (mut lane, mut more_agents) = (None, Vec::new());
    match plan.build.is_some().then(|| super::build::lane_of(&mut plan, &folder)) {
        Some(Ok((found, list, agents))) => (lane, more_agents) = (Some((found, list)), agents),
        Some(Err(fault)) => faults.push(fault),
        None => {}
    }
    let (is_sound, next) = (faults.is_empty(), if lane.is_some() { "build" } else { "run" });
    let (versions, of_agents) =
        drive::runtime()?.block_on(check_agents(&mut plan, more_agents, &folder));
    faults.extend(of_agents);

    let absent = absent_programs(&plan, &folder);
    let opening = Opening {
        repo,
        plan,
        flags,
        purpose: Purpose::Rehearse,
        fresh: true,
        more_agents: Vec::new(),
    };
    match is_sound.then(|| rehearse(opening, lane, &versions)) {
        Some(Ok(checks)) => {
            let lines: String =
                checks.iter().map(|(name, result)| format!("{name:<10}{result}\n")).collect();
            print(&text::inert(&format!("\n{lines}\n")))?;
        }
        Some(Err(error)) if error.kind == Kind::Interrupted => return Err(error),
        failed => faults.extend(failed.and_then(Result::err).into_iter().chain(absent)),
    }
    all_of(faults).map_or_else(|| print(&format!("All is ready. Next: upslope {next}\n")), Err)
}

/// A plan with faults comes without the keys that have them.
fn read(repo: &Repo, Args { plan: named, flags }: Args) -> Result<(Plan, Flags, Vec<Error>)> {
    let first = match plan_for(repo, named.as_deref(), flags.clone(), true) {
        Ok((plan, flags)) => return Ok((plan, flags, Vec::new())),
        Err(first) => first,
    };
    let source = named.map_or_else(|| plan::discover(&repo.folder()), |named| Ok(Some(named)))?;
    match plan::salvage(&repo.folder(), source.as_deref(), &flags) {
        Ok((plan, faults)) if !faults.is_empty() => Ok((plan, flags, faults)),
        _ => Err(first),
    }
}

fn all_of(mut faults: Vec<Error>) -> Option<Error> {
    if faults.len() < 2 {
        return faults.pop();
    }
    let item = |(number, Error { cause, fix, .. }): (usize, &Error)| {
        let fix = fix.as_ref().map(|fix| format!("\nfix: {fix}")).unwrap_or_default();
        format!("\n\n{number}. {}", format!("{cause}{fix}").replace('\n', "\n   "))
    };
    let list: String = (1..).zip(&faults).map(item).collect();
    Some(Error::new(faults[0].kind, format!("{} things need mending{list}", faults.len())))
}

fn rehearse(
    opening: Opening,
    lane: Option<(Lane, TaskList)>,
    versions: &BTreeMap<String, String>,
) -> Result<Checks> {
    let mut checks = Vec::new();
    drive::run(opening, async |session, _| {
        checks = agents(&session, versions);
        let outcome = match lane {
            Some((lane, list)) => {
                build::rehearse(session.clone(), lane, &list).await.map(|it| built(&session, it))
            }
            None => climb::open(session.clone())
                .await
                .map(|(climb, engine)| outlook(&climb, engine.policy().outlook())),
        };
        // What was costly to set up is left for the climb.
        if !crate::workspace::Commands::of(&session.plan.work).are_any() {
            for cleared in crate::runner::clear_hosts(&session.base.folder).await? {
                cleared.err().inspect(|error| session.warn(format!("Its copies stay: {error}")));
            }
            crate::files::remove(&session.base.folder)?;
        }
        checks.extend(outcome?);
        Ok(Cause::Done("checked".into()))
    })?;
    Ok(checks)
}

fn built(session: &Session, FirstVerify { passed, seconds }: FirstVerify) -> Checks {
    let verify = match passed {
        true => format!("passes, in {}", span(seconds)),
        false => "fails now, so the first task must make it pass".to_owned(),
    };
    let eval = ("Eval", "not run: the build may be what makes it work".to_owned());
    [("Verify", verify)].into_iter().chain(session.plan.target.as_ref().map(|_| eval)).collect()
}

fn agents(session: &Session, versions: &BTreeMap<String, String>) -> Checks {
    let agent = |(name, version): (&String, &String)| {
        ("Agent", format!("{} {version}", text::head(&session.secrets.mask(name), 60)))
    };
    let mut checks: Vec<_> = versions.iter().map(agent).collect();
    if session.plan.work.proposers.contains(&AgentSpec::Tune) {
        checks.push(("Agent", "tune, built in".into()));
    }
    let hosts = session.machine.runner.hosts().into_iter();
    checks.extend(hosts.map(|(name, is)| ("Host", format!("{name}: {is}"))));
    let sandbox = session.machine.rules.sandbox.map(|sandbox| format!("on, through {sandbox}"));
    let is_on_hosts = session.plan.work.is_on_hosts();
    let sandbox = sandbox.map(|on| if is_on_hosts { on + ", but not on a host" } else { on });
    checks.push(("Sandbox", sandbox.unwrap_or("off; tampering is only detected".into())));
    checks
}

fn outlook(climb: &Climb, outlook: Outlook) -> Checks {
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
