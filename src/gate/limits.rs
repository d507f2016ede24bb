//! The plan's `require` lines. One run settles a limit on a value without noise; the judge is asked
//! about the others, once the candidate has won.

use std::collections::BTreeMap;

use super::{Attempt, Context, Ruling};
use crate::error::Error;
use crate::journal::{Command, Cycle, Facts, Reason, State, Value, Whose};
use crate::judge::{Limit, Limits, LimitsStep, Side};
use crate::metric::require::{self, Requirement};
use crate::text::figure;

fn noisy_limit(requirement: &Requirement, facts: &Facts) -> Option<Limit> {
    require::noisy_limit(requirement, &facts.values, &facts.varying)
}

/// Why this one run is enough to reject its version.
pub fn broken_limit(
    limits: &[Requirement],
    facts: &Facts,
    values: &BTreeMap<String, Value>,
) -> Option<Reason> {
    let check = |limit| match noisy_limit(limit, facts) {
        Some(_) => require::amount(limit, values, &facts.values).err(),
        None => require::check(limit, values, &facts.values).err(),
    };
    limits.iter().find_map(check).map(Reason::Limit)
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
    let (limit, why) = limits.iter().find_map(|limit| Some((limit, broken_by(best, limit)?)))?;
    let fix = match state.keeps().find(|keep| broken_by(keep, limit).is_some()) {
        Some(first) => {
            format!("`upslope drop {}` takes out the first keep that does", first.number)
        }
        None => "only a change that meets it can be kept".to_owned(),
    };
    Some(format!("the best version, of cycle {}, breaks a limit: {why}; {fix}", best.number))
}

pub(super) fn rule_exact(attempt: &Attempt, Context { target, facts, .. }: &Context) -> Ruling {
    let mut good = attempt.own(Command::Eval).filter(|run| run.fault.is_none());
    let broken = good.find_map(|run| broken_limit(&target.require, facts, &run.values));
    broken.map_or(Ruling::Pass, Ruling::Fail)
}

pub(super) fn rule_noisy(attempt: &Attempt, context: &Context) -> Ruling {
    let Context { target, facts, .. } = context;
    let noisy = target.require.iter().filter_map(|line| Some((line, noisy_limit(line, facts)?)));
    let (lines, limits): (Vec<_>, Vec<_>) = noisy.unzip();
    if lines.is_empty() {
        return Ruling::Pass;
    }
    let mut limits = Limits::new(limits, target.runs);
    for run in attempt.comparable(Command::Eval) {
        let side = match run.of {
            Whose::Candidate => Side::Candidate,
            Whose::Best if attempt.proposal.parent.cycle != 0 => continue,
            Whose::Best | Whose::Start => Side::Parent,
        };
        let amounts = lines.iter().map(|line| require::amount(line, &run.values, &facts.values));
        match amounts.collect() {
            Ok(amounts) => limits.observe(side, amounts),
            // The candidate's runs have passed `rule_exact`.
            Err(why) => {
                let error = Error::halted(format!("for the starting version, {why}"));
                let fix = "mend what the eval needs, then `upslope run` goes on from here";
                return Ruling::Halt(error.fix(fix));
            }
        }
    }
    let run = |of| Ruling::Run(context.run(attempt, Command::Eval, of));
    match limits.next(&context.costs) {
        LimitsStep::Run(Side::Candidate) => run(Whose::Candidate),
        LimitsStep::Run(Side::Parent) => run(Whose::Start),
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
