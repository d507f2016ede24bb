//! The row with which an attempt ends.

use crate::gate::{Attempt, Context};
use crate::journal::{Command, Cycle, Proposal, Reason, Status};
use crate::judge::median;
use crate::metric::other_values;

/// The driver adds the time that it took.
pub(crate) fn of(attempt: &Attempt, reason: Reason, context: &Context) -> Box<Cycle> {
    let Proposal { parent, side, commit, tree, agent, description, knobs, .. } =
        attempt.proposal.clone();
    let number = attempt.revises.unwrap_or(context.state.cycles() + 1);
    let status = reason.status();
    // A figure that was doctored, or given by code that then failed, must not stand as a result.
    let is_sound = attempt.own(Command::Eval).next_back().is_some_and(|run| run.fault.is_none());
    let last = attempt.own(Command::Eval).rfind(|run| run.fault.is_none()).filter(|_| is_sound);
    let verdict = attempt.verdict.filter(|_| is_sound);
    let holdouts: Vec<f64> = attempt.own(Command::Holdout).filter_map(|run| run.value).collect();
    let mut judges = context.judges.clone();
    judges.close(attempt, Some(number), status == Status::Keep);
    Box::new(Cycle {
        number,
        attempt: attempt.number(),
        status,
        parent,
        side,
        commit,
        tree,
        agent,
        description: match status {
            Status::Keep => context.state.whole_description(&attempt.proposal),
            _ => description,
        },
        reason,
        seconds: 0.0,
        metric: verdict.map(|verdict| verdict.value).or(last.and_then(|run| run.value)),
        gain: verdict.map(|verdict| verdict.gain),
        noise: Some(judges.eval.noise()),
        runs: attempt.runs,
        printed: last
            .map(|run| other_values(&run.values, &context.target.metric))
            .unwrap_or_default(),
        values: last.filter(|_| status.is_kept()).map(|run| run.values.clone()).unwrap_or_default(),
        cases: last
            .map(|_| context.judges.cases.changes(&attempt.cases_trial()))
            .unwrap_or_default(),
        curve: last.filter(|_| status.is_kept()).map(|run| run.curve.clone()).unwrap_or_default(),
        holdout: (status.is_kept() && !holdouts.is_empty()).then(|| median(&holdouts)),
        knobs,
    })
}
