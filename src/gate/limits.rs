//! The plan's `require` lines. One run settles a limit on a value without noise; the judge is asked
//! about the others, once the candidate has won.

use std::collections::BTreeMap;

use super::{Attempt, Context, Ruling};
use crate::error::Error;
use crate::journal::{Command, Cycle, Facts, Reason, Sample, State, Value, Whose};
use crate::judge::{Limit, Limits, LimitsStep, Side, median};
use crate::metric::require::{self, Requirement};
use crate::text::figure;

type Values = BTreeMap<String, Value>;

/// The baseline's wall times, without that of a first run, which may have built everything.
fn warm_seconds(facts: &Facts) -> Vec<f64> {
    match &facts.seconds[..] {
        [] => vec![facts.fastest_seconds, facts.slowest_seconds],
        [_, later @ ..] if later.len() > 1 => later.to_vec(),
        all => all.to_vec(),
    }
}

/// All that a limit may name, at the start.
fn at_start(facts: &Facts) -> Values {
    require::timed(&facts.values, median(&warm_seconds(facts)), &facts.values)
}

/// The same, in one run.
fn in_run(run: &Sample, facts: &Facts) -> Values {
    require::timed(&run.values, run.seconds, &facts.values)
}

fn timed_runs(facts: &Facts) -> Vec<Values> {
    let run = |seconds| require::timed(&Values::new(), seconds, &facts.values);
    warm_seconds(facts).into_iter().map(run).collect()
}

fn noisy_limit(requirement: &Requirement, facts: &Facts) -> Option<Limit> {
    match require::is_on_wall_time(requirement, &facts.values) {
        true => require::noisy_limit(requirement, &at_start(facts), &timed_runs(facts)),
        false => require::noisy_limit(requirement, &facts.values, &facts.varying),
    }
}

/// Why this one run is enough to reject its version. Before the first row there is no `best`.
pub fn broken_limit(
    limits: &[Requirement],
    facts: &Facts,
    best: Option<&Cycle>,
    run: &Sample,
) -> Option<Reason> {
    let (start, values) = (at_start(facts), in_run(run, facts));
    let check = |limit| match (noisy_limit(limit, facts), best) {
        (Some(_), _) => require::amount(limit, &values, &start).err(),
        (None, Some(best)) if limit.is_against_best() => {
            require::check(limit, &values, &best.values).err()
        }
        (None, _) => require::check(limit, &values, &start).err(),
    };
    limits.iter().find_map(check).map(Reason::Limit)
}

/// Why the baseline's `runs` so far fail this limit. A number past it may be noise, so only all the
/// runs together can fail on that. The start is the first best, and need not beat itself.
pub fn broken_by_baseline(
    limit: &Requirement,
    facts: &Facts,
    runs: &[Values],
    is_done: bool,
) -> Option<String> {
    let timed = require::is_on_wall_time(limit, &facts.values).then(|| timed_runs(facts));
    let runs = timed.as_deref().unwrap_or(runs);
    let last = runs.last().expect("the baseline has run");
    let is_number = require::amount(limit, last, last).is_ok();
    match require::noisy_limit(limit, last, runs) {
        _ if is_number && (!is_done || limit.is_against_best()) => None,
        Some(noisy) if noisy.admits_baseline() => None,
        _ => runs.iter().find_map(|values| require::check(limit, values, values).err()),
    }
}

/// Says so if the best version breaks one of `limits`, as it may one that is newer than it.
pub fn broken_by_best(limits: &[Requirement], state: &State) -> Option<String> {
    let (facts, best) = (state.facts.as_ref()?, state.best()?);
    let broken_by = |version: &Cycle, limit: &Requirement| {
        let amount = require::amount(limit, &version.values, &facts.values).ok();
        let is_clear = noisy_limit(limit, facts)
            .zip(amount)
            .is_none_or(|(noisy, amount)| noisy.is_far_past(amount));
        let is_known = require::is_printed(limit, &version.values);
        require::check(limit, &version.values, &facts.values).err().filter(|_| is_known && is_clear)
    };
    let mut limits = limits.iter().filter(|limit| !limit.is_against_best());
    let (limit, why) = limits.find_map(|limit| Some((limit, broken_by(best, limit)?)))?;
    let fix = match state.keeps().find(|keep| broken_by(keep, limit).is_some()) {
        Some(first) => {
            format!("`upslope drop {}` takes out the first keep that does", first.number)
        }
        None => "only a change that meets it can be kept".to_owned(),
    };
    Some(format!("the best version, of cycle {}, breaks a limit: {why}; {fix}", best.number))
}

pub(super) fn rule_exact(
    attempt: &Attempt,
    Context { target, facts, state, .. }: &Context,
) -> Ruling {
    let mut good = attempt.own(Command::Eval).filter(|run| run.fault.is_none());
    let broken = good.find_map(|run| broken_limit(&target.require, facts, state.best(), run));
    broken.map_or(Ruling::Pass, Ruling::Fail)
}

pub(super) fn rule_noisy(attempt: &Attempt, context: &Context) -> Ruling {
    match (against(Whose::Best, attempt, context), against(Whose::Start, attempt, context)) {
        (Ruling::Pass, ruling) | (ruling, Ruling::Pass) => ruling,
        (Ruling::Proven, ruling) | (_, ruling @ Ruling::Fail(_)) | (ruling, _) => ruling,
    }
}

/// Fixed limits go with those against the start.
fn against(rival: Whose, attempt: &Attempt, context: &Context) -> Ruling {
    let Context { target, facts, .. } = context;
    let own = target.require.iter().filter(|line| line.is_against_best() == (rival == Whose::Best));
    let (lines, limits): (Vec<_>, Vec<_>) =
        own.filter_map(|line| Some((line, noisy_limit(line, facts)?))).unzip();
    if lines.is_empty() {
        return Ruling::Pass;
    }
    let (start, best_is_start) = (at_start(facts), attempt.proposal.parent.cycle == 0);
    let mut limits = Limits::new(limits, target.runs);
    if rival == Whose::Best && !best_is_start {
        limits = limits.against_later();
    }
    for run in attempt.comparable(Command::Eval) {
        let side = match run.of {
            Whose::Candidate => Side::Candidate,
            of if of == rival || best_is_start => Side::Parent,
            _ => continue,
        };
        let values = in_run(run, facts);
        let amounts = lines.iter().map(|line| require::amount(line, &values, &start));
        match amounts.collect() {
            Ok(amounts) => limits.observe(side, amounts),
            // The candidate's runs have passed `rule_exact`.
            Err(why) => {
                let whose = if rival == Whose::Best { "best" } else { "starting" };
                let error = Error::halted(format!("for the {whose} version, {why}"));
                let fix = "mend what the eval needs, then `upslope run` goes on from here";
                return Ruling::Halt(error.fix(fix));
            }
        }
    }
    let run = |of| Ruling::Run(context.run(attempt, Command::Eval, of));
    match limits.next(&context.costs) {
        LimitsStep::Run(Side::Candidate) => run(Whose::Candidate),
        LimitsStep::Run(Side::Parent) => run(rival),
        LimitsStep::Hold => Ruling::Proven,
        LimitsStep::Breach { index, value, bound } => {
            let Requirement { text, name, .. } = lines[index];
            let (value, bound) = (figure(value, 6), figure(bound, 6));
            Ruling::Fail(Reason::Limit(format!(
                "`{text}` fails: {name} averages {value}, against {bound}"
            )))
        }
    }
}
