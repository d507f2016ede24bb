//! The plan that a climb last ran by: typed as far as the views of a climb need it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Direction;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// upslope's version.
    pub version: String,
    pub name: String,
    pub log: PathBuf,
    /// None for a build that does not climb.
    pub aim: Option<Aim>,
    pub budget: Budget,
    /// All of the plan, with its flags. Only `plan::Stored` knows the shape.
    pub plan: serde_json::Value,
    pub plan_digest: Option<String>,
    /// Each agent's version.
    pub agents: BTreeMap<String, String>,
    pub sandboxed: bool,
    /// The one that upslope ran on, in words.
    #[serde(default)]
    pub machine: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Aim {
    pub metric: String,
    pub direction: Direction,
    pub cycles: Option<u32>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    pub time: Option<Duration>,
    pub dollars: Option<f64>,
    pub tokens: Option<u64>,
}
