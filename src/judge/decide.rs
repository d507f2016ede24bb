//! The sequential test: after each run, a verdict or the side to run next.

use super::clean::clean;
use super::effort::{Effort, tune};
use super::filter::{Point, fresh_scores, scores};
use super::fit::Fit;
use super::stats::{all_equal, mean, median};
use super::{Costs, Gain, Judge, Outcome, Question, Side, Step, Trial, Verdict};
use crate::plan::MinGain;

/// After this many runs of others, the incumbent runs again even beside a clear loser. Otherwise a
/// machine that has slowed down would make losers of all candidates for good.
const LONGEST_ABSENCE: u64 = 16;

impl Judge {
    pub fn next(&self, trial: &Trial, costs: &Costs) -> Step {
        let Some(place) = trial.place().filter(|_| !trial.values(Side::Candidate).is_empty())
        else {
            return Step::Run(Side::Candidate);
        };
        if self.stays_exact(trial, place) {
            self.next_exact(trial, place)
        } else {
            self.next_noisy(trial, place, Effort::new(self.rules.question, costs))
        }
    }

    fn next_exact(&self, trial: &Trial, place: &str) -> Step {
        let (candidate, mut known) = (trial.values(Side::Candidate), trial.values(Side::Incumbent));
        known.extend(self.memory.exact_value(trial.incumbent, place));
        if known.len() < if self.repeated { 1 } else { 2 } {
            return Step::Run(Side::Incumbent);
        }
        let verdict = self.exact_verdict(trial, known[0], candidate[0]);
        let needs_proof = match self.rules.question {
            Question::Better => Outcome::Better,
            Question::NotWorse => Outcome::Worse,
        };
        let may_repeat = self.rules.most_runs.is_none_or(|most| most > 1);
        if verdict.outcome == needs_proof && trial.spent(Side::Candidate) < 2 && may_repeat {
            return Step::Run(Side::Candidate);
        }
        Step::Decided(verdict)
    }

    fn exact_verdict(&self, trial: &Trial, incumbent: f64, value: f64) -> Verdict {
        let gain = self.rules.direction.gain(incumbent, value).clamp(f64::MIN, f64::MAX);
        // 0.3 - 0.2 falls just short of 0.1 in binary.
        let least = self.least_gain(incumbent) * (1.0 - 1e-9);
        let outcome = match gain {
            0.0 => Outcome::Tie,
            ..0.0 => Outcome::Worse,
            _ if gain < least => Outcome::TooSmall,
            _ => Outcome::Better,
        };
        Verdict {
            outcome,
            value,
            incumbent,
            gain: Gain::exact(gain),
            runs: trial.runs.len() as u32,
        }
    }

    fn least_gain(&self, incumbent: f64) -> f64 {
        match (self.rules.question, self.rules.min_gain) {
            (Question::NotWorse, _) => 0.0,
            (Question::Better, MinGain::Absolute(gain)) => gain,
            (Question::Better, MinGain::Fraction(share)) => share * incumbent.abs(),
        }
    }

    fn next_noisy(&self, trial: &Trial, place: &str, effort: Effort) -> Step {
        let most = self.rules.most_runs.unwrap_or(effort.most_runs).max(1);
        let may_run = |side| trial.spent(side) < most;
        let raw = self.points(trial, place);
        let known = scores(&raw, Side::Incumbent).len();
        if known == 0 || (known == 1 && raw[0].fresh && self.warm_up.penalty().is_some()) {
            return Step::Run(Side::Incumbent);
        }
        let points = clean(&self.noise, &self.warm_up, raw);
        let fit = Fit::new(&self.noise, &points);
        if !fit.knows_noise() {
            return Step::Run(Side::Incumbent);
        }
        let sign = if self.rules.question == Question::Better { 1.0 } else { -1.0 };
        let gain = fit.gain();
        let least = self.score(self.least_gain(self.value(fit.score - gain))).abs();
        let candidate = fresh_scores(&points, Side::Candidate);
        let incumbent = fresh_scores(&points, Side::Incumbent);

        // Proof takes a repeat of the candidate with a run of the incumbent in between, so that
        // neither one lucky run nor a change in the machine can pass for an effect.
        let lacking = if incumbent.is_empty() {
            Some(Side::Incumbent)
        } else if candidate.len() < 2 && may_run(Side::Candidate) {
            Some(Side::Candidate)
        } else {
            let is_alone = scores(&points, Side::Incumbent).len() < 2;
            (is_alone && (may_run(Side::Incumbent) || known < 2)).then_some(Side::Incumbent)
        };
        let proven = lacking.is_none()
            && sign * (median(&candidate) - median(&incumbent)) > sign * gain * tune("FR", 0.5)
            && sign * gain > 0.0
            && fit.doubt(sign) < effort.doubt;
        let settled = if proven {
            let near_least = fit.gain_plus(-1.0) < least && least < fit.gain_plus(1.0);
            least == 0.0 || !near_least || 2 * trial.spent(Side::Candidate) >= most
        } else {
            fit.odds(sign * effort.sought, least) < -effort.patience
        };

        let wanted = if !settled {
            let best = lacking.filter(|_| trial.runs.len() > 1).unwrap_or_else(|| fit.best_side());
            let last = trial.runs[trial.runs.len() - 1].side;
            let _ = last;
            let other = if best == Side::Candidate { Side::Incumbent } else { Side::Candidate };
            let first =
                if sign * gain > 0.0 && fit.odds(sign * effort.sought, 0.0) > tune("SW", 3.0) {
                    lacking.unwrap_or(best)
                } else {
                    best
                };
            [first, best, other]
                .into_iter()
                .find(|side| may_run(*side) || (known < 2 && *side == Side::Incumbent))
        } else if proven {
            None
        } else {
            self.second_look(trial, &points, effort, sign).filter(|side| may_run(*side))
        };
        match wanted {
            Some(side) => Step::Run(side),
            None => Step::Decided(self.noisy_verdict(trial, &points, &fit, proven, least)),
        }
    }

    /// The run, if any, that a candidate is owed before it is given up on after one.
    fn second_look(
        &self,
        trial: &Trial,
        points: &[Point],
        effort: Effort,
        sign: f64,
    ) -> Option<Side> {
        let (first, earlier) = points.split_last().filter(|_| trial.runs.len() == 1)?;
        if first.tick - earlier.last()?.tick > LONGEST_ABSENCE {
            return Some(Side::Incumbent);
        }
        let setback = self.setbacks.iter().copied().fold(0.0, f64::max);
        let level = mean(&scores(earlier, Side::Incumbent));
        let has_outliers = effort.second_chances && setback > 4.0 * self.noise.sd(level);
        let excuse = self.warm_up.penalty().or(has_outliers.then_some(setback))?;
        (sign > 0.0 && first.score + 1.25 * excuse > level).then_some(Side::Candidate)
    }

    fn noisy_verdict(
        &self,
        trial: &Trial,
        points: &[Point],
        fit: &Fit,
        proven: bool,
        least: f64,
    ) -> Verdict {
        let (gain, (low, high)) = (fit.gain(), fit.interval());
        let all: Vec<f64> = points.iter().map(|point| point.score).collect();
        let outcome = match (self.rules.question, proven) {
            (Question::Better, true) if gain >= least => Outcome::Better,
            (Question::Better, true) => Outcome::TooSmall,
            (Question::NotWorse, true) => Outcome::Worse,
            _ if all_equal(&all) => Outcome::Tie,
            (Question::Better, false) if high < 0.0 => Outcome::Worse,
            (Question::Better, false) if low > 0.0 && high < least => Outcome::TooSmall,
            (Question::NotWorse, false) if low > 0.0 => Outcome::Better,
            _ => Outcome::TooClose,
        };
        Verdict {
            outcome,
            value: self.value(fit.score),
            incumbent: self.value(fit.score - gain),
            gain: Gain { estimate: self.size(gain), low: self.size(low), high: self.size(high) },
            runs: trial.runs.len() as u32,
        }
    }
}
