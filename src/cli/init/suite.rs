//! Fills in a plan from the project's benchmark suite, and tries it.

use super::say;
use crate::cli::drive;
use crate::detect::{self, Project, Suite};
use crate::driver::climb::{self, Trial};
use crate::driver::{Cause, Opening, Purpose};
use crate::error::{Kind, Result};
use crate::files;
use crate::journal::Reading;
use crate::plan::{self, AgentSpec, Flags, Key, draft};
use crate::repo::Repo;
use crate::text::{self, count, figure, span};
use crate::workspace::Commands;

const MOST_SHOWN: usize = 40;
const LONG_RUN_SECONDS: f64 = 60.0;

/// The inner error is what the trial found wrong, which is no reason not to write the plan.
pub(super) fn take(project: &Project, flags: &mut Flags) -> Result<Result<()>> {
    let Some(mut suite) = drive::runtime()?.block_on(detect::suite(project))? else {
        return Ok(Ok(()));
    };
    let more = match suite.benchmarks.len() {
        0 | 1 => String::new(),
        files => format!(" and {}", count(files - 1, "more file")),
    };
    let place = suite.benchmarks.first().map(|path| format!(" in {}{more}", path.display()));
    say(&format!("Found benchmarks for {}{}.", suite.tool, place.unwrap_or_default()))?;

    if let Some(guard) = &flags.guard {
        (suite.guards, suite.narrow) = (vec![guard.clone()], None);
        suite.guards.retain(|guard| guard != "none");
    }
    let given = flags.clone();
    *flags = given.clone().over(suite.keys(project));
    if flags.direction.is_none() {
        // Of what these tools measure, only a rate is better when higher.
        let is_rate = flags
            .metric
            .as_ref()
            .is_some_and(|it| it.ends_with("/s") || it.ends_with("per_second"));
        flags.set(Key::Direction, if is_rate { "higher" } else { "lower" });
    }
    let outcome = try_out(project, &suite, flags);
    if let Err(error) = &outcome
        && error.kind == Kind::Interrupted
    {
        return Err(error.clone());
    }
    for &key in Key::ALL.iter().filter(|&&key| given.get(key).is_empty()) {
        flags.get(key).iter().try_for_each(|value| say(&format!("  {}: {value}", key.name())))?;
    }
    if flags.guard.is_none() {
        say(
            "No tests were found, so a wrong result could pass for a gain; add a `guard` that checks it.",
        )?;
    }
    Ok(outcome)
}

/// Lists the cases, and settles on a guard that passes.
fn try_out(project: &Project, suite: &Suite, flags: &mut Flags) -> Result<()> {
    if project.repo.is_none() {
        return say(
            "They were not tried: a climb needs a repository, so run `git init` and commit.\n",
        );
    }
    if !draft::unanswered(flags).is_empty() {
        return say("They were not tried: it is not clear which source they measure.\n");
    }
    say("Trying them in a copy of the project.")?;
    let mut plan = plan::load(&project.folder, None, flags)?;
    plan.work.proposers = vec![AgentSpec::Tune];
    let (repo, purpose, more_agents) =
        (Repo::open(&project.folder)?, Purpose::Rehearse, Vec::new());
    let opening = Opening { repo, plan, flags: flags.clone(), purpose, fresh: true, more_agents };
    let mut tried = None;
    drive::run(opening, async |session, _| {
        let outcome = climb::try_out(session.clone(), suite).await;
        // What was costly to set up is left for the climb.
        if !Commands::of(&session.plan.work).are_any() {
            files::remove(&session.base.folder)?;
        }
        tried = Some(outcome?);
        Ok(Cause::Done("tried".into()))
    })?;
    let Trial { eval, cases, seconds, guard } = tried.expect("the trial has ended well");
    flags.set(Key::Eval, eval);

    say(&format!("\n{}", table(&cases)))?;
    let tests = if matches!(guard, Ok(Some(_))) { ", and the tests pass" } else { "" };
    say(&format!("One run of {} takes {}{tests}.", count(cases.len(), "case"), span(seconds)))?;
    if seconds > LONG_RUN_SECONDS {
        say(
            "A verdict takes several runs. For quicker ones, narrow `eval` to the cases that matter.",
        )?;
    }
    if let Some(guard) = guard?.filter(|guard| flags.guard.as_ref() != Some(guard)) {
        let first = flags.guard.replace(guard).unwrap_or_default();
        say(&format!("`{first}` fails before any change, so the guard is another; check it."))?;
    }
    say("")
}

fn table(cases: &[(String, Reading)]) -> String {
    let shown: Vec<_> =
        cases.iter().take(MOST_SHOWN).map(|(name, it)| (text::one_line(name, 70), it)).collect();
    let width = shown.iter().map(|(name, _)| name.chars().count()).max().unwrap_or_default();
    let row = |(name, reading): &(String, &Reading)| {
        let in_own_unit = ["s", "ms", "µs", "ns"].into_iter().find_map(|unit| {
            reading
                .in_unit(Some(unit))
                .ok()
                .filter(|value| *value >= 1.0)
                .map(|value| (value, unit))
        });
        let (value, unit) =
            in_own_unit.unwrap_or((reading.value, reading.unit.as_deref().unwrap_or_default()));
        format!("  {name:<width$}  {:>6} {unit}\n", figure(value, 3))
    };
    let more =
        (cases.len() > MOST_SHOWN).then(|| format!("  and {} more\n", cases.len() - MOST_SHOWN));
    shown.iter().map(row).chain(more).collect()
}
