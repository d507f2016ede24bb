//! Compares two versions on new runs in new copies. The climb's own figures chose the keeps, so
//! they flatter them.

use super::runs::{self, RunOf};
use super::{Climb, afresh, artifacts, start};
use crate::driver::Activity;
use crate::engine::Outlook;
use crate::error::Result;
use crate::journal::{Afresh, Command, Comparison, Cycle, Event, OwnSeed, Sample, Whose};
use crate::judge::{Closing, ClosingRun, ClosingStep, OWN_SEED, Pairing, Side};
use crate::repo::Id;
use crate::slot::{Location, Slot};
use crate::workspace;

const COPIES: [&str; 2] = ["fresh-0", "fresh-1"];

/// What one keep adds.
pub struct Contribution {
    pub comparison: Comparison,
    /// False when later keeps build on it, so it was compared with its own parent instead.
    pub is_against_best: bool,
}

/// The start against the best. The result goes into the journal and the log.
pub async fn confirm(
    climb: &Climb,
    outlook: Outlook,
    pairs: Option<u32>,
) -> Result<(Comparison, Afresh)> {
    let (session, best) = (&climb.session, climb.session.with_state(|state| state.tip.clone()));
    let (comparison, afresh) = compare_ends(climb, outlook, pairs).await?;
    artifacts::tidy(session)?;
    session
        .publish(Event::Confirmed { best, comparison, afresh: Box::new(afresh.clone()) }, None)?;
    Ok((comparison, afresh))
}

/// The same, with nothing recorded.
pub async fn compare_ends(
    climb: &Climb,
    outlook: Outlook,
    pairs: Option<u32>,
) -> Result<(Comparison, Afresh)> {
    let session = &climb.session;
    let mut holdout_seconds = None;
    if climb.target.holdout.is_some() {
        start::checks::check_gates(climb).await?;
        holdout_seconds = session.with_state(|state| Some(state.gates.as_ref()?.slowest_seconds));
    }
    climb.copies.close_idle();
    let activity = session.board.begin("measuring the start and the best afresh");
    let (start, best) =
        session.with_state(|state| (state.climbed_from().clone(), state.tip.clone()));
    let pairing = Pairing { holdout_seconds, ..pairing(climb, outlook, pairs) };
    let (comparison, afresh) = compare_afresh(climb, [&start, &best], pairing, &activity).await?;
    let own_seed = on_own_seed(climb, &best, &activity).await?;
    Ok((comparison, Afresh { own_seed, ..afresh }))
}

/// What someone gets who runs the best version as it is committed.
async fn on_own_seed(climb: &Climb, best: &Id, activity: &Activity) -> Result<Option<OwnSeed>> {
    let seeds = &climb.facts.seeds;
    let Some(before) = seeds.own_value.filter(|_| seeds.are_varied()) else { return Ok(None) };
    let run_of =
        RunOf { commit: best, of: Whose::Best, beside: None, seed: Some(OWN_SEED), activity };
    let run = runs::eval(climb, &mut *climb.copies.slot().await, run_of).await?;
    Ok(Some(OwnSeed { before, after: run.sample.value }))
}

/// The best with and without one of its keeps.
pub async fn contribution(
    climb: &Climb,
    outlook: Outlook,
    pairs: Option<u32>,
    keep: &Cycle,
) -> Result<Contribution> {
    let (session, repo) = (&climb.session, &climb.session.repo);
    let activity = session.board.begin(format!("measuring what cycle {} adds", keep.number));
    let best = session.with_state(|state| state.tip.clone());
    let mut without = None;
    if let Some(tree) = repo.merge(&keep.commit, &keep.parent.commit, &best)? {
        let commit = repo.commit(&tree, &[&best], "The best without one keep\n")?;
        let run_of = RunOf {
            commit: &commit,
            of: Whose::Candidate,
            beside: None,
            seed: None,
            activity: &activity,
        };
        let works = runs::eval(climb, &mut *climb.copies.slot().await, run_of)
            .await?
            .sample
            .value
            .is_some();
        without = works.then_some(commit);
    }
    let versions =
        without.as_ref().map_or([&keep.parent.commit, &keep.commit], |without| [without, &best]);
    let (comparison, _) =
        compare_afresh(climb, versions, pairing(climb, outlook, pairs), &activity).await?;
    Ok(Contribution { comparison, is_against_best: without.is_some() })
}

fn pairing(climb: &Climb, Outlook { costs, is_exact, .. }: Outlook, pairs: Option<u32>) -> Pairing {
    Pairing { direction: climb.target.direction, costs, holdout_seconds: None, is_exact, pairs }
}

/// About how long one comparison takes.
pub fn seconds_to_compare(climb: &Climb, outlook: Outlook, pairs: Option<u32>) -> f64 {
    let gates = climb.session.with_state(|state| Some(state.gates.as_ref()?.slowest_seconds));
    let holdout_seconds = gates.filter(|_| climb.target.holdout.is_some());
    let closing = Closing::new(Pairing { holdout_seconds, ..pairing(climb, outlook, pairs) });
    closing.seconds_left() + if climb.facts.seeds.are_varied() { outlook.costs.run } else { 0.0 }
}

/// It starts over on another host if its own is lost.
async fn compare_afresh(
    climb: &Climb,
    versions: [&Id; 2],
    pairing: Pairing,
    activity: &Activity,
) -> Result<(Comparison, Afresh)> {
    let mut own = climb.copies.slot().await;
    loop {
        let number = own.number;
        own = tokio::select! {
            comparison = compare_on(climb, &mut own, versions, pairing, activity) => {
                for name in COPIES {
                    let room = climb.session.base.folder.join(name);
                    climb.session.machine.runner.drop_copy(number, &room).await;
                }
                return comparison;
            }
            other = climb.copies.slot_instead_of(number) => other,
        };
        activity.wait_for(None);
    }
}

async fn compare_on(
    climb: &Climb,
    own: &mut Slot,
    [before, after]: [&Id; 2],
    pairing: Pairing,
    activity: &Activity,
) -> Result<(Comparison, Afresh)> {
    let session = &climb.session;
    let remove_copies =
        || COPIES.iter().try_for_each(|name| workspace::EvalCopy::discard(&session.base, name));
    let mut closing = Closing::new(pairing);
    remove_copies()?;
    let stays = climb.target.in_place || own.renew();
    let mut fresh = COPIES.map(|name| {
        Slot::new(
            session.machine.clone(),
            climb.copies.scope.clone(),
            own.number,
            Location::Copy(name.into()),
        )
    });
    let mut samples: Vec<Sample> = Vec::new();
    loop {
        let ClosingRun { side, folder, with_holdout } = match closing.next() {
            ClosingStep::Run(run) => run,
            ClosingStep::Done(result) => {
                let pairs = closing.counted().iter().map(|pair| pair.map(|at| samples[at].clone()));
                let afresh = afresh::of(climb.target.direction, &Vec::from_iter(pairs), &samples);
                return remove_copies().map(|()| (result, afresh));
            }
        };
        let slot = if stays { &mut *own } else { &mut fresh[folder] };
        let (commit, of) =
            if side == Side::Parent { (before, Whose::Start) } else { (after, Whose::Best) };
        activity.count_run(samples.len() + 1, of);
        let seed = samples.last().and_then(|last| last.seed).filter(|_| closing.is_in_pair());
        let run_of = RunOf { commit, of, beside: closing.place(), seed, activity };
        let run = runs::proven(climb, slot, Command::Eval, run_of).await?;
        let mut holdout = None;
        if with_holdout {
            let run_of = RunOf { beside: Some(&run.place), seed: run.seed, ..run_of };
            holdout = runs::proven(climb, slot, Command::Holdout, run_of).await?.value;
        }
        closing.observe(&run.place, run.figure(), holdout);
        samples.push(run);
    }
}
