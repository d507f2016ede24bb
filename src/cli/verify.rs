//! `upslope verify`: measures the result afresh.

use super::console::print;
use super::drive;
use super::which::Which;
use crate::driver::climb;
use crate::driver::{Cause, Purpose};
use crate::error::{Error, Result};
use crate::journal::Comparison;
use crate::report;
use crate::text::{self, figure};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Also measure what each keep still adds
    #[arg(long)]
    each: bool,
    /// Pairs of runs to take [default: by what a run costs]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..=10_000))]
    pairs: Option<u32>,
    /// Compare by this command instead, such as a longer training; the result is not recorded
    #[arg(long, value_name = "COMMAND")]
    eval: Option<String>,
    #[command(flatten)]
    which: Which,
}

pub(super) fn run(args: Args) -> Result<()> {
    let found = args.which.find()?;
    let state = &found.state;
    if state.settings.aim.is_none() {
        return Err(Error::usage("this build has no Optimization Target, so no gain to measure")
            .fix("`upslope summary` lists its tasks; each passed `verify` as it was committed"));
    }
    if state.facts.is_none() {
        return Err(Error::failed("there is no baseline to compare with yet")
            .fix(format!("`{}` measures one as it climbs", state.command())));
    }
    let keeps: Vec<_> = state.keeps().cloned().collect();
    if keeps.is_empty() {
        return print(
            "Nothing was kept, so the best is the start and there is no gain to verify.\n",
        );
    }
    let verified = drive::run(drive::again(found, Purpose::Verify)?, async |session, console| {
        let (climb, engine) = climb::open(session).await?;
        climb::name_broken_limit(&climb);
        let (climb, outlook) = match &args.eval {
            Some(eval) => climb::with_eval(&climb, engine.policy().outlook(), eval).await?,
            None => ((*climb).clone(), engine.policy().outlook()),
        };
        let comparisons = 1 + if args.each { keeps.len() } else { 0 };
        let seconds = climb::seconds_to_compare(&climb, outlook, args.pairs) * comparisons as f64;
        console.say(&format!("The runs will take about {}", text::span(seconds)));
        for keep in keeps.into_iter().filter(|_| args.each) {
            let part = climb::contribution(&climb, outlook, args.pairs, &keep).await?;
            let basis = if part.is_against_best {
                "in the best"
            } else {
                "when it was kept; later keeps build on it"
            };
            let verdict = if part.comparison.gain.low > 0.0 {
                "adds"
            } else {
                "is not shown to add anything:"
            };
            let (number, description) = (keep.number, text::head(&keep.description, 100));
            console.say(&format!(
                "cycle {number}: {description}\n    {verdict} {} {basis}",
                gain(&part.comparison)
            ));
        }
        let (fresh, afresh) = match args.eval {
            Some(_) => climb::compare_ends(&climb, outlook, args.pairs).await?,
            None => climb::confirm(&climb, outlook, args.pairs).await?,
        };
        let verdict = match fresh.gain {
            _ if fresh.holdout.is_some_and(|holdout| holdout.is_worse) => {
                "Not confirmed; the holdout is worse"
            }
            gain if gain.low > 0.0 => "Confirmed",
            gain if gain.high < 0.0 => "Not confirmed; the best is worse than the start",
            _ => "Not confirmed; the interval includes no gain",
        };
        console.say(&format!(
            "{}: {} → {} in {} of fresh runs\n{verdict}: gain {}",
            climb.target.metric,
            climb.shown(fresh.before, 6),
            climb.shown(fresh.after, 6),
            text::count(fresh.pairs as usize, "pair"),
            gain(&fresh)
        ));
        let cases = climb.session.with_state(report::cases_so_far);
        cases.lines().filter(|_| args.eval.is_none()).for_each(|line| console.say(line));
        if let Some(holdout) = fresh.holdout {
            let (before, after) = (figure(holdout.before, 6), figure(holdout.after, 6));
            console.say(&format!("Holdout: {before} → {after}"));
        }
        if let Some(seeds) = climb.seeds_in_words(afresh.own_seed) {
            console.say(&format!("Seeds: {seeds}"));
        }
        refuse_if_worse(&fresh)?;
        Ok(Cause::Done("verified".into()))
    });
    verified.map(drop)
}

/// A climb that fresh runs show to be worse is no success.
pub(super) fn refuse_if_worse(fresh: &Comparison) -> Result<()> {
    match fresh.holdout {
        _ if !fresh.is_shown_worse() => Ok(()),
        Some(holdout) if holdout.is_worse => Err(Error::failed(format!(
            "the keeps make the holdout worse when measured afresh: {} → {}",
            figure(holdout.before, 6),
            figure(holdout.after, 6)
        ))
        .fix("do not apply them; `upslope show CYCLE` has the holdout's figures for each")),
        _ => Err(Error::failed("the keeps make it worse when measured afresh")
            .fix("do not apply them; `upslope verify --each` shows which is at fault")),
    }
}

pub(super) fn gain(Comparison { before, gain, .. }: &Comparison) -> String {
    let share =
        (*before != 0.0).then(|| format!("{}%; ", figure(gain.estimate / before.abs() * 100.0, 3)));
    let (estimate, low, high) =
        (figure(gain.estimate, 4), figure(gain.low, 4), figure(gain.high, 4));
    format!("{estimate} ({}95% interval {low} to {high})", share.unwrap_or_default())
}
