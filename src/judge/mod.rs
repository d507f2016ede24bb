//! Samples in; keep, discard or "run this side again" out. No I/O and no clock.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Higher,
    Lower,
}

impl Direction {
    /// How much better `to` is than `from`; negative when it is worse.
    pub fn gain(self, from: f64, to: f64) -> f64 {
        match self {
            Direction::Higher => to - from,
            Direction::Lower => from - to,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Direction::Higher => "higher",
            Direction::Lower => "lower",
        }
    }
}
