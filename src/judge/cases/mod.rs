//! Whether a would-be keep costs any one case of a suite too much: against the best, and against
//! the start, since harms that are each within the limit add up.
//!
//! Only runs of one trial are compared with each other, so the machine may drift between trials.

mod harm;

use std::collections::BTreeMap;

use self::harm::{Harm, Scale, Spread, level};
use super::stats::t_width;
use super::{Change, Costs, Direction, Gain, Version, Whose};

/// At any one look, for all the cases together.
const DOUBT_TO_BREACH: f64 = 0.02;
/// With no runs left, a case that is proven worse needs only this to count as past the limit.
const DOUBT_AT_THE_END: f64 = 0.05;
/// A case is clear once the chance that it is past the limit by a margin is below this.
const DOUBT_TO_CLEAR: f64 = 0.02;
/// Rounding must not put a case that is exactly at the limit past it.
const DUST: f64 = 1e-12;
/// A breach must last while the sides take turns, or a change in the machine could pass for one.
const TURNS: usize = 4;

/// One run's value for each case.
pub type CaseValues = BTreeMap<String, f64>;

#[derive(Debug, Clone, PartialEq)]
pub enum CasesStep {
    Run(Whose),
    Hold,
    /// The worst of the cases that are past the limit, against the best or the start.
    Breach {
        change: Change,
        than: Whose,
    },
}

/// One candidate's runs and those beside them, in order and all from one place.
#[derive(Debug, Clone, PartialEq)]
pub struct CasesTrial<'a> {
    pub parent: Version,
    pub runs: Vec<(Whose, &'a CaseValues)>,
}

/// Like a [`super::Judge`], it learns only from the baseline and on closing.
#[derive(Debug, Clone, PartialEq)]
pub struct Cases {
    direction: Direction,
    /// The plan's share, as a difference of costs.
    limit: f64,
    /// The plan's cap on the runs of one side.
    most_runs: Option<u32>,
    noise: BTreeMap<String, Spread>,
    /// For the start and each keep: every case's level, and its harm since the start.
    kept: BTreeMap<Version, BTreeMap<String, (f64, Harm)>>,
}

impl CasesTrial<'_> {
    fn values(&self, whose: Whose, case: &str) -> Vec<f64> {
        let own = self.runs.iter().filter(|run| self.role(run.0) == whose);
        own.filter_map(|run| run.1.get(case).copied()).collect()
    }

    /// Until the first keep, the start is the best.
    fn role(&self, whose: Whose) -> Whose {
        if whose == Whose::Start && self.parent == 0 { Whose::Best } else { whose }
    }
}

impl Cases {
    /// `max_regression` is a share: 0.05 for 5%.
    pub fn new(direction: Direction, max_regression: f64, most_runs: Option<u32>) -> Cases {
        let limit = match direction {
            Direction::Lower => max_regression.ln_1p(),
            Direction::Higher => -(-max_regression.min(1.0)).ln_1p(),
        };
        let (noise, kept) = Default::default();
        Cases { direction, limit: limit + DUST, most_runs, noise, kept }
    }

    /// Forgets all else.
    pub fn set_baseline(&mut self, runs: &[&CaseValues]) {
        let runs: Vec<_> = runs.iter().map(|run| (Whose::Best, *run)).collect();
        let names = runs.iter().flat_map(|run| run.1.keys());
        self.noise = names.map(|name| (name.clone(), Spread::default())).collect();
        let trial = CasesTrial { parent: 0, runs };
        let start =
            |name: &String| (name.clone(), (level(&trial.values(Whose::Best, name)), Harm::NONE));
        self.kept = [(0, self.noise.keys().map(start).collect())].into();
        self.close(&trial, None);
    }

    /// Learns from a trial, decided or not. Its candidate may have been `kept` as a version.
    pub fn close(&mut self, trial: &CasesTrial, kept: Option<Version>) {
        if let Some(version) = kept {
            let standing = |name: &String| {
                let both = [self.harm(trial, Whose::Start, name), self.harm_so_far(trial, name)];
                let surest =
                    both.into_iter().flatten().min_by(|a, b| a.error.total_cmp(&b.error))?;
                Some((name.clone(), (level(&trial.values(Whose::Candidate, name)), surest)))
            };
            self.kept.insert(version, self.noise.keys().filter_map(standing).collect());
        }
        for (name, spread) in &mut self.noise {
            for whose in [Whose::Candidate, Whose::Best, Whose::Start] {
                let values = trial.values(whose, name);
                *spread = spread.and(&Scale::of(self.direction, values.iter()).costs(&values));
            }
            *spread = spread.faded();
        }
    }

    pub fn next(&self, trial: &CasesTrial, costs: &Costs) -> CasesStep {
        // A lone case is the metric itself.
        if self.noise.len() < 2 {
            return CasesStep::Hold;
        }
        let step = self.against(trial, Whose::Best, self.noise.keys().collect(), costs);
        if step != CasesStep::Hold || trial.parent == 0 {
            return step;
        }
        // The start runs only for cases that the keeps' own comparisons leave in doubt.
        let is_open = |name: &&String| {
            self.harm_so_far(trial, name).is_none_or(|harm| !self.is_clear(harm, costs))
        };
        self.against(trial, Whose::Start, self.noise.keys().filter(is_open).collect(), costs)
    }

    /// Each case, from the parent to the candidate. Where the parent has not run beside it, its
    /// earlier level stands in, and there is no interval.
    pub fn changes(&self, trial: &CasesTrial) -> Vec<Change> {
        let change = |name: &String| {
            self.change(trial, Whose::Best, name).or_else(|| {
                let values =
                    Some(trial.values(Whose::Candidate, name)).filter(|v| !v.is_empty())?;
                let before = self.kept.get(&trial.parent)?.get(name)?.0;
                Some(Change { name: name.clone(), before, after: level(&values), gain: None })
            })
        };
        self.noise.keys().filter_map(change).collect()
    }

    /// Each case at the start.
    pub fn baseline(&self) -> Vec<Change> {
        let levels = self.kept.get(&0).into_iter().flatten();
        let unchanged = |(name, &(level, _)): (&String, &(f64, Harm))| Change {
            name: name.clone(),
            before: level,
            after: level,
            gain: None,
        };
        levels.map(unchanged).collect()
    }

    fn against(
        &self,
        trial: &CasesTrial,
        rival: Whose,
        names: Vec<&String>,
        costs: &Costs,
    ) -> CasesStep {
        let mut order: Vec<Whose> = trial.runs.iter().map(|run| trial.role(run.0)).collect();
        order.retain(|whose| [Whose::Candidate, rival].contains(whose));
        let runs = |side: Whose| order.iter().filter(|whose| **whose == side).count() as u32;
        let idle = if order.last() == Some(&rival) { Whose::Candidate } else { rival };
        let behind = [idle, Whose::Candidate, rival].into_iter().min_by_key(|side| runs(*side));
        let behind = behind.expect("there are two sides");
        if !names.is_empty() && runs(behind) == 0 {
            return CasesStep::Run(behind);
        }
        let harms =
            names.into_iter().filter_map(|name| Some((name, self.harm(trial, rival, name)?)));
        let open: Vec<_> = harms.filter(|(_, harm)| !self.is_clear(*harm, costs)).collect();
        let is_over =
            runs(behind) >= self.most_runs.unwrap_or(if costs.is_cheap() { 12 } else { 6 });
        let doubt = DOUBT_TO_BREACH / self.noise.len() as f64;
        let is_past = |harm: &Harm| match is_over {
            true => {
                harm.doubt_above(0.0) < doubt && harm.doubt_above(self.limit) < DOUBT_AT_THE_END
            }
            false => harm.doubt_above(self.limit) < doubt,
        };
        let past = open.iter().filter(|(_, harm)| is_past(harm));
        if let Some((name, _)) = past.max_by(|a, b| a.1.estimate.total_cmp(&b.1.estimate)) {
            let is_exact = self.noise.values().all(|spread| spread.is_zero())
                && open.iter().all(|(_, harm)| harm.error == 0.0);
            let has_turns = is_exact || order.chunk_by(|a, b| a == b).count() >= TURNS;
            if !has_turns && self.most_runs.is_none_or(|most| runs(idle) < most) {
                return CasesStep::Run(idle);
            }
            if is_over || self.latest_harm(trial, rival, name) > self.limit {
                let change = self.change(trial, rival, name).expect("both sides have the case");
                return CasesStep::Breach { change, than: rival };
            }
        }
        if open.is_empty() || is_over { CasesStep::Hold } else { CasesStep::Run(behind) }
    }

    /// Proof that every case is within the limit itself would take many runs for each keep.
    fn is_clear(&self, harm: Harm, costs: &Costs) -> bool {
        let margin = if costs.is_cheap() { 0.04 } else { 0.08 };
        harm.estimate <= self.limit && harm.doubt_above(self.limit + margin) > 1.0 - DOUBT_TO_CLEAR
    }

    /// The rival's values and the candidate's, if both have the case.
    fn sides(
        &self,
        trial: &CasesTrial,
        rival: Whose,
        name: &str,
    ) -> Option<(Scale, [Vec<f64>; 2])> {
        let sides = [rival, Whose::Candidate].map(|whose| trial.values(whose, name));
        let scale = Scale::of(self.direction, sides.iter().flatten());
        sides.iter().all(|values| !values.is_empty()).then_some((scale, sides))
    }

    fn harm(&self, trial: &CasesTrial, rival: Whose, name: &str) -> Option<Harm> {
        let (scale, [before, after]) = self.sides(trial, rival, name)?;
        Some(Harm::between(&scale.costs(&before), &scale.costs(&after), self.noise[name]))
    }

    /// Since the start, by adding up the harm of each keep and of this candidate. Shares add up
    /// only for values above zero.
    fn harm_so_far(&self, trial: &CasesTrial, name: &str) -> Option<Harm> {
        let &(level, earlier) = self.kept.get(&trial.parent)?.get(name)?;
        let harm = self.harm(trial, Whose::Best, name)?;
        (level > 0.0 || harm.estimate == 0.0).then(|| harm.after(earlier))
    }

    fn latest_harm(&self, trial: &CasesTrial, rival: Whose, name: &str) -> f64 {
        let (scale, sides) = self.sides(trial, rival, name).expect("both sides have the case");
        let [before, after] = sides.map(|values| scale.cost(values[values.len() - 1]));
        after - before
    }

    fn change(&self, trial: &CasesTrial, rival: Whose, name: &str) -> Option<Change> {
        let (scale, sides) = self.sides(trial, rival, name)?;
        let (harm, [before, after]) = (self.harm(trial, rival, name)?, sides.map(|v| level(&v)));
        let width = t_width(0.95, harm.freedom) * harm.error;
        let gain = |more| self.direction.gain(before, scale.shifted(after, more));
        let gain = Gain { estimate: gain(0.0), low: gain(width), high: gain(-width) };
        let gain = (gain.high - gain.low).is_finite().then_some(gain);
        Some(Change { name: name.to_owned(), before, after, gain })
    }
}
