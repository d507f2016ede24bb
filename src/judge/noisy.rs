//! The sequential test for an eval with noise.

use super::clean::clean;
use super::effort::Effort;
use super::filter::{Observation, fresh_scores, scores};
use super::fit::Fit;
use super::stats::{all_equal, mean, median, robust_sd, sorted};
use super::{Costs, Gain, Judge, Outcome, Question, Side, Trial, TrialStep, Verdict};

/// After this many runs of others, the parent runs again even beside a clear loser. Otherwise a
/// machine that has slowed down would make losers of all candidates for good.
pub(super) const LONGEST_ABSENCE: u64 = 14;

pub(super) fn next_noisy(judge: &Judge, trial: &Trial, place: &str, costs: &Costs) -> TrialStep {
    let raw = judge.points(trial, place);
    let known = scores(&raw, Side::Parent).len();
    if known == 0 || (known == 1 && raw[0].fresh && judge.warm_up.penalty().is_some()) {
        return TrialStep::Run(Side::Parent);
    }
    let points = clean(&judge.noise, &judge.warm_up, raw);
    let fit = Fit::new(&judge.noise, &points);
    if !fit.knows_noise() {
        return TrialStep::Run(Side::Parent);
    }
    let least = judge.score(judge.least_gain(judge.value(fit.score - fit.gain()))).abs();
    let sign = judge.rules.question.sign();
    // Noise makes some clear losers by itself, so their streak may be one longer.
    let ends_streak =
        judge.losers.len() >= costs.losers_to_check() && judge.is_clear_loser(trial, place);
    let effort = judge.effort(costs);
    Look { judge, trial, effort, points, fit, least, sign, ends_streak }.step()
}

/// One look at a trial's runs so far.
struct Look<'a> {
    judge: &'a Judge,
    trial: &'a Trial,
    effort: Effort,
    points: Vec<Observation>,
    fit: Fit,
    /// `min_gain` as a score.
    least: f64,
    /// Of the effect that needs proof.
    sign: f64,
    /// So many in a row have clearly lost that the level may have moved.
    ends_streak: bool,
}

impl Look<'_> {
    fn step(&self) -> TrialStep {
        let lacking = self.lacking();
        let proven = lacking.is_none() && self.is_convincing();
        let informative = || {
            let best = self.fit.best_side();
            [best, best.other()].into_iter().find(|side| self.may_run(*side))
        };
        let wanted = if proven {
            self.is_near_least().then(informative).flatten()
        } else if !self.is_hopeless() {
            lacking.filter(|_| self.trial.runs.len() > 1).or_else(informative)
        } else {
            self.owed().filter(|side| self.may_run(*side))
        };
        wanted.map_or_else(|| TrialStep::Decided(self.verdict(proven)), TrialStep::Run)
    }

    fn runs(&self, side: Side) -> u32 {
        self.trial.values(side).len() as u32
    }

    fn may_run(&self, side: Side) -> bool {
        self.runs(side) < self.effort.most_runs
    }

    /// Proof takes two runs of each side, and one of the parent's must be from this trial. Then
    /// neither one odd run nor a change in the machine can pass for an effect.
    fn lacking(&self) -> Option<Side> {
        // Two runs of a much noisier candidate can agree by luck; cheap runs pay for a third.
        let fewest = if self.effort.generous { 3 } else { 2 };
        let is_short =
            |side: &Side| scores(&self.points, *side).len() < fewest && self.may_run(*side);
        if self.runs(Side::Parent) == 0 {
            return Some(Side::Parent);
        }
        [Side::Candidate, Side::Parent].into_iter().find(is_short)
    }

    fn is_convincing(&self) -> bool {
        let fresh = |side| median(&fresh_scores(&self.points, side));
        let effect = self.sign * self.fit.gain();
        // The parent's older runs may sharpen an effect but must not be the source of it.
        // Its fresh runs also count as printed, since cleaning pulls them towards the older ones.
        let printed = self.judge.score(median(&self.trial.values(Side::Parent)));
        let over = |parent| self.sign * (fresh(Side::Candidate) - parent);
        let fresh_effect = over(fresh(Side::Parent)).min(over(printed));
        effect > 0.0 && fresh_effect > effect * 0.5 && self.fit.doubt(self.sign) < self.effort.doubt
    }

    fn is_hopeless(&self) -> bool {
        self.fit.odds(self.sign * self.effort.sought, self.least) < -self.effort.patience
    }

    /// Whether a few more runs could still move a proven gain across `min_gain`.
    fn is_near_least(&self) -> bool {
        let near = self.fit.gain_plus(-1.5)..self.fit.gain_plus(1.5);
        let has_time = 2 * self.runs(Side::Candidate) < self.effort.most_runs;
        self.least > 0.0 && near.contains(&self.least) && has_time
    }

    /// The run, if any, that is due before a candidate is given up on.
    fn owed(&self) -> Option<Side> {
        if self.parent_is_unsure() {
            Some(Side::Parent)
        } else {
            (self.is_torn() || self.first_run_may_mislead()).then_some(Side::Candidate)
        }
    }

    /// Runs of other versions since the parent last ran here.
    fn absence(&self) -> u64 {
        self.points[self.points.len() - 1].tick
            - self.points.iter().rfind(|point| point.side == Side::Parent).map_or(0, |p| p.tick)
    }

    /// Later trials will lean on the parent's runs. So one run on a new place or at a new level
    /// is not enough, nor are two that disagree, nor old ones.
    fn parent_is_unsure(&self) -> bool {
        let is_unsettled = match scores(&self.points, Side::Parent)[..] {
            [_] => self.runs(Side::Parent) == 1,
            [one, other] => (one - other).abs() > 6.0 * self.judge.noise.sd(one),
            _ => false,
        };
        let is_unchecked = self.ends_streak && self.runs(Side::Parent) == 0;
        is_unsettled || is_unchecked || self.absence() > LONGEST_ABSENCE
    }

    /// An outlier may be hiding a gain, and it takes four runs to tell which one is odd.
    fn is_torn(&self) -> bool {
        let level = mean(&scores(&self.points, Side::Parent));
        match sorted(&scores(&self.points, Side::Candidate))[..] {
            [worst, best] | [worst, _, best] => {
                best > level && best - worst > 8.0 * self.judge.noise.sd(level)
            }
            _ => false,
        }
    }

    fn first_run_may_mislead(&self) -> bool {
        if self.runs(Side::Candidate) > 1 || self.sign < 0.0 {
            return false;
        }
        let Judge { warm_up, setbacks, noise, .. } = self.judge;
        let parent = scores(&self.points, Side::Parent);
        let (first, level) = (self.fit.score, median(&parent));

        // It may have been cold, or an outlier like one seen before.
        let setback = setbacks.iter().copied().fold(0.0, f64::max);
        let has_outliers = self.effort.generous && setback > 4.0 * noise.sd(level);
        let excuse = warm_up.penalty().or(has_outliers.then_some(setback));
        let is_excused = excuse.is_some_and(|excuse| first + 1.25 * excuse > level);
        // Nothing but losers so far: see once whether it is only their first runs that lose.
        let is_suspicious =
            !warm_up.is_tested() && (self.ends_streak || self.absence() > LONGEST_ABSENCE / 2);
        // An early outlier may have inflated the noise, and only repeats can show that.
        let typical = robust_sd(&parent, level);
        let is_inflated = parent.len() > 2 && noise.sd(level) > 12.0 * typical;
        is_excused || is_suspicious || (is_inflated && first > level + 3.0 * typical)
    }

    fn verdict(&self, proven: bool) -> Verdict {
        let Look { judge, fit, least, .. } = self;
        let (gain, (low, high)) = (fit.gain(), fit.interval());
        let all: Vec<f64> = self.points.iter().map(|point| point.score).collect();
        let outcome = match (judge.rules.question, proven) {
            (Question::Better, true) if gain >= *least => Outcome::Better,
            (Question::Better, true) => Outcome::TooSmall,
            (Question::NotWorse, true) => Outcome::Worse,
            _ if all_equal(&all) => Outcome::Tie,
            (Question::Better, false) if high < 0.0 => Outcome::Worse,
            (Question::Better, false) if low > 0.0 && high < *least => Outcome::TooSmall,
            (Question::NotWorse, false) if low > 0.0 => Outcome::Better,
            _ => Outcome::TooClose,
        };
        Verdict {
            outcome,
            value: judge.value(fit.score),
            parent: judge.value(fit.score - gain),
            gain: Gain { estimate: judge.size(gain), low: judge.size(low), high: judge.size(high) },
            runs: self.trial.runs.len() as u32,
        }
    }
}
