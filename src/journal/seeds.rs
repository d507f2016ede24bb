//! What a climb does about the seeds in its code, as the journal stores it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Seeds {
    pub handling: SeedHandling,
    /// Where the start has them, as in `train.py:12 (42)`.
    pub places: Vec<String>,
    /// The files that hold or name one: the eval's, and those that only the holdout has.
    pub files: Vec<PathBuf>,
    pub holdout_files: Vec<PathBuf>,
    /// Each run on a new seed then needs a build.
    pub varies_compiled: bool,
    /// What the start gives with its seeds as written.
    pub own_value: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SeedHandling {
    /// Code runs as it is written. So it is in a climb that the first release began.
    #[default]
    Untouched,
    /// The start's randomness is not fixed. A seed that a change adds is varied.
    Unseeded,
    /// The code takes its seed from `UPSLOPE_SEED`.
    Given {
        /// Whether a seed that a change adds is varied.
        varies_added: bool,
    },
    Varied,
    Fixed(WhyFixed),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WhyFixed {
    Asked,
    /// With what went wrong.
    Breaks(String),
    ChangesNothing,
    PicksData,
    /// It is compiled, and the eval has noise without it, as a timing does.
    Compiled,
    /// It is in this file, of which the eval has no copy of its own.
    NoCopy(String),
}

/// The metric with the seeds as they are written, from one run of each version.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct OwnSeed {
    pub before: f64,
    /// None if the run failed.
    pub after: Option<f64>,
}

impl Seeds {
    pub fn are_varied(&self) -> bool {
        self.handling == SeedHandling::Varied
    }

    /// Whether the eval's random numbers are known to follow the run's seed.
    pub fn follow_the_run(&self) -> bool {
        matches!(self.handling, SeedHandling::Varied | SeedHandling::Given { .. })
    }

    /// `the seed in train.py:12 (42)`.
    fn subject(&self) -> String {
        let named = self.places[..self.places.len().min(3)].join(", ");
        match self.places.len() {
            1 => format!("the seed in {named}"),
            ..=3 => format!("the seeds in {named}"),
            all => format!("the seeds in {named} and {} more", all - 3),
        }
    }

    /// What is done about them, if the start has any. `show` adds the unit to a value.
    pub fn in_words(&self, own: Option<OwnSeed>, show: impl Fn(f64) -> String) -> Option<String> {
        let subject = self.subject();
        let why = match &self.handling {
            SeedHandling::Fixed(why) => why,
            SeedHandling::Varied => {
                let own = own.map(|OwnSeed { before, after }| {
                    let after = after.map_or("a failed run".to_owned(), &show);
                    format!(
                        "; at your own seed, which the commits keep: {} → {after}",
                        show(before)
                    )
                });
                return Some(format!(
                    "each comparison varies {subject}{}",
                    own.unwrap_or_default()
                ));
            }
            _ => return None,
        };
        let why = match why {
            WhyFixed::Asked => "the plan says `seeds: fixed`".to_owned(),
            WhyFixed::Breaks(how) => format!("another seed breaks the eval ({how})"),
            WhyFixed::ChangesNothing => "another seed changes nothing".to_owned(),
            WhyFixed::PicksData => "another seed would split the data anew".to_owned(),
            WhyFixed::Compiled => {
                "another seed needs a new build, and the eval has noise anyway".to_owned()
            }
            WhyFixed::NoCopy(path) => format!("the eval runs your own {path} and not a copy"),
        };
        Some(format!("the result holds for one seed: runs keep {subject} fixed, since {why}"))
    }
}
