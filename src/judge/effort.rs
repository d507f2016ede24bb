//! How many runs a question is worth, given what runs and proposals cost.

use super::{Question, Rules};

/// Wall time, in seconds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Costs {
    pub run: f64,
    /// What a new proposal effectively costs. Zero: some are waiting for their turn to run.
    pub proposal: f64,
}

/// Runs this long are never taken for comfort, however slow the agent is.
const LONG_RUN: f64 = 120.0;
/// Nobody notices a few more runs this short, however quick the agent is.
const BRIEF_RUN: f64 = 1.0;
/// A run this many times cheaper than a proposal can be spent on a rare accident.
const GENEROUS: f64 = 8.0;

impl Costs {
    fn runs_in(&self, seconds: f64) -> f64 {
        seconds / self.run.max(1e-6)
    }

    fn runs_per_proposal(&self) -> f64 {
        self.runs_in(self.proposal).max(1.0)
    }

    pub(super) fn is_cheap(&self) -> bool {
        self.run < BRIEF_RUN || self.runs_per_proposal() >= GENEROUS
    }

    /// The parent runs beside the last of this many losers in a row, in case the level has moved.
    pub(super) fn losers_to_check(&self) -> usize {
        let most = if self.run < BRIEF_RUN { 2.0 } else { 4.0 };
        (GENEROUS / self.runs_per_proposal()).ceil().min(most) as usize
    }

    /// How many runs a one-off measurement can take before anyone minds the wait.
    fn spare_runs(&self) -> u32 {
        if self.run >= LONG_RUN {
            return 0;
        }
        let brief = self.runs_in(self.proposal.clamp(3.0, 20.0));
        brief.max(self.runs_per_proposal().min(12.0)) as u32
    }

    pub(super) fn noisy_baseline_runs(&self) -> usize {
        self.spare_runs().clamp(3, 20) as usize
    }

    /// Short values can agree by luck, so they take more runs to pass as exact.
    pub(super) fn exact_baseline_runs(&self, value: f64) -> usize {
        let digits = format!("{value:e}").bytes().take_while(|byte| *byte != b'e').count();
        if digits > 6 { 3 } else { self.spare_runs().clamp(3, 5) as usize }
    }

    /// How many runs show the noise to someone who has asked for it.
    pub fn runs_to_know_noise(&self, is_exact: bool) -> usize {
        self.runs_in(30.0).min(if is_exact { 5.0 } else { 20.0 }) as usize
    }

    /// Even, so that each side has each folder equally often.
    pub(super) fn noisy_closing_pairs(&self) -> u32 {
        2 * (self.spare_runs() / 4).clamp(2, 15)
    }

    /// More than one pair in each folder only while they take no time: a flaky version may show.
    pub(super) fn exact_closing_pairs(&self) -> u32 {
        2 * (self.runs_in(BRIEF_RUN) as u32 / 2).clamp(1, 4)
    }
}

/// The settings of one sequential test. The figures were tuned on `benches/judge`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Effort {
    /// The effect worth looking for, in sd of the noise.
    pub sought: f64,
    /// The log odds against that effect at which the search ends.
    pub patience: f64,
    /// The chance of luck below which an effect counts as proven, at any one look.
    pub doubt: f64,
    /// The most runs of one side.
    pub most_runs: u32,
    /// Whether runs are cheap enough to spend on rare accidents.
    pub generous: bool,
}

impl Effort {
    pub(super) fn new(rules: &Rules, costs: &Costs, keep_rate: f64, drift_shown: f64) -> Effort {
        let cheapness = costs.runs_per_proposal();
        // Drift makes proof dearer. Where runs take time, and real gains are common enough that
        // luck stays a small share of the keeps, a little less of it will do.
        let plenty = (keep_rate / 0.07).min(1.0).powi(2);
        let leeway =
            if costs.run < 1.0 { 0.0 } else { 6.0 * drift_shown.powi(2) * plenty / cheapness };
        let doubt = 0.0024 * (1.0 + leeway);
        let (largest, smallest, patience, doubt) = match rules.question {
            // With others waiting, only a change that looks good is followed up. Proof is the same.
            Question::Better if costs.proposal == 0.0 => (3.5, 0.5, -0.5, doubt),
            Question::Better => (3.0, 0.5, 1.42, doubt),
            // A holdout is asked rarely, so it can afford to look longer.
            Question::NotWorse => (2.8, 1.5, 2.5, 0.005),
        };
        let sought = (largest * cheapness.powf(-0.235)).max(smallest);
        // A smaller effect takes more looks, and each look is another chance for luck.
        let looks = (largest / sought).powi(2);
        Effort {
            sought,
            patience: patience + 0.4 * looks.ln(),
            doubt: doubt / looks.powf(0.8),
            most_runs: rules.most_runs.unwrap_or((10.0 * looks).min(150.0) as u32).max(1),
            generous: cheapness >= GENEROUS,
        }
    }

    /// The gain that is kept about nine times in ten, in sd of the noise.
    pub(super) fn detectable(&self) -> f64 {
        1.1 * self.sought
    }
}
