//! What the judge is asked and what it answers.

use serde::{Deserialize, Serialize};

use super::{Direction, Verdict};

/// Names a version of the code. The baseline is 0.
pub type Version = u64;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rules {
    pub direction: Direction,
    pub min_gain: MinGain,
    /// The most runs of one candidate, and of the parent beside it. None: chosen from the costs.
    pub most_runs: Option<u32>,
    pub question: Question,
    /// The eval is known to take its random numbers from the run's seed.
    pub is_seeded: bool,
}

impl Rules {
    /// Keep any real gain.
    pub fn better(direction: Direction) -> Rules {
        let min_gain = MinGain::Absolute(0.0);
        Rules { direction, min_gain, most_runs: None, question: Question::Better, is_seeded: false }
    }

    /// Catch any real harm: the rules of a holdout.
    pub fn not_worse(direction: Direction) -> Rules {
        Rules { question: Question::NotWorse, ..Rules::better(direction) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MinGain {
    Absolute(f64),
    /// A share of the parent's value: 0.005 for `0.5%`.
    Fraction(f64),
}

/// Which claim needs proof.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Question {
    /// Only [`Outcome::Better`] passes.
    #[default]
    Better,
    /// Everything but [`Outcome::Worse`] passes. `min_gain` plays no part.
    NotWorse,
}

impl Question {
    /// The sign of the gain that needs proof.
    pub(super) fn sign(self) -> f64 {
        match self {
            Question::Better => 1.0,
            Question::NotWorse => -1.0,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Candidate,
    Parent,
}

impl Side {
    pub fn other(self) -> Side {
        match self {
            Side::Candidate => Side::Parent,
            Side::Parent => Side::Candidate,
        }
    }
}

/// One finished eval run. The value is finite.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub side: Side,
    /// The slot or node that it ran on.
    pub place: String,
    pub value: f64,
    pub seed: Option<u32>,
}

/// One candidate against one parent.
#[derive(Debug, Clone, PartialEq)]
pub struct Trial {
    pub(super) parent: Version,
    pub(super) candidate: Version,
    pub(super) runs: Vec<Run>,
    pub(super) is_rematch: bool,
    pub(super) is_retrial: bool,
}

impl Extend<Run> for Trial {
    fn extend<I: IntoIterator<Item = Run>>(&mut self, runs: I) {
        self.runs.extend(runs);
    }
}

impl Trial {
    /// For a change that has won against an earlier parent, and so has shown that it repeats.
    #[must_use]
    pub fn as_rematch(self) -> Trial {
        Trial { is_rematch: true, ..self }
    }

    /// For a change that was picked for how it did on the parent's seeds, and so needs new ones.
    #[must_use]
    pub fn as_retrial(self) -> Trial {
        Trial { is_retrial: true, ..self }
    }

    pub fn parent(&self) -> Version {
        self.parent
    }

    pub fn candidate(&self) -> Version {
        self.candidate
    }

    pub fn runs(&self) -> &[Run] {
        &self.runs
    }

    /// Where the first run took place. The caller keeps the later runs there; any elsewhere are
    /// left out of the comparison.
    pub fn place(&self) -> Option<&str> {
        self.runs.first().map(|run| run.place.as_str())
    }

    /// The runs that can be compared with each other.
    pub(super) fn comparable(&self) -> impl Iterator<Item = &Run> {
        self.runs.iter().filter(|run| Some(run.place.as_str()) == self.place())
    }

    pub(super) fn has_run(&self, side: Side, seed: Option<u32>) -> bool {
        self.comparable().any(|run| run.side == side && run.seed == seed)
    }

    pub(super) fn values(&self, side: Side) -> Vec<f64> {
        self.comparable().filter(|run| run.side == side).map(|run| run.value).collect()
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum TrialStep {
    Run(Side),
    Decided(Verdict),
}
