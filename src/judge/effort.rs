//! How many runs a question is worth, given what runs and proposals cost.

use super::Question;

/// Wall time, in seconds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Costs {
    pub run: f64,
    /// What a new proposal effectively costs.
    pub proposal: f64,
}

/// Runs this long are never taken for comfort, however slow the agent is.
const LONG_RUN: f64 = 120.0;

impl Costs {
    fn runs_in(&self, seconds: f64) -> f64 {
        seconds / self.run.max(1e-6)
    }

    fn runs_per_proposal(&self) -> f64 {
        self.runs_in(self.proposal).max(1.0)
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

    pub(super) fn noisy_closing_pairs(&self) -> u32 {
        (self.spare_runs() / 2).clamp(3, 30)
    }
}

/// The settings of one sequential test. The figures were tuned on `benches/judge`.
#[derive(Debug, Clone, Copy)]
pub struct Effort {
    /// The effect worth looking for, in sd of the noise.
    pub sought: f64,
    /// The log odds against that effect at which the search ends.
    pub patience: f64,
    /// The chance of luck below which an effect counts as proven, at any one look.
    pub doubt: f64,
    /// The most runs of one side.
    pub most_runs: u32,
    /// Whether a second run is worth it only because the first may have been an outlier.
    pub second_chances: bool,
}

impl Effort {
    pub fn new(question: Question, costs: &Costs) -> Effort {
        let cheapness = costs.runs_per_proposal();
        let (largest, smallest, patience, doubt) = match question {
            Question::Better => (tune("D", 2.6), 0.5, tune("B", 1.3), tune("A", 0.003)),
            // A holdout is asked rarely, so it can afford to look longer.
            Question::NotWorse => (2.6, 1.5, 2.5, 0.01),
        };
        let sought = (largest * cheapness.powf(-tune("DP", 0.21))).max(smallest);
        // A smaller effect takes more looks, and each look is another chance for luck.
        let looks = (largest / sought).powi(2);
        Effort {
            sought,
            patience: patience + tune("BP", 0.4) * looks.ln(),
            doubt: doubt / looks.powf(tune("AP", 0.6)),
            most_runs: (tune("CAP", 10.0) * looks).min(150.0) as u32,
            second_chances: cheapness >= 8.0,
        }
    }

    /// The gain that is kept about nine times in ten, in sd of the noise.
    pub fn detectable(&self) -> f64 {
        1.15 * self.sought
    }
}

pub fn tune(_name: &str, value: f64) -> f64 {
    value
}
