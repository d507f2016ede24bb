//! What a plan says once it is checked. The journal stores these as they serialise.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::journal::Direction;

pub use crate::journal::Budget;
pub use crate::judge::MinGain;
pub use crate::metric::require::{Bound, Relation, Requirement};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// The file that was read; none when flags gave every key.
    pub source: Option<PathBuf>,
    /// The plan without its blocks: guidance for the agent.
    pub prose: String,
    pub target: Option<Target>,
    pub build: Option<Build>,
    pub work: Work,
}

/// What to climb.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Target {
    /// Paths and globs as typed, relative to the folder where upslope started.
    pub files: Vec<String>,
    pub eval: String,
    pub metric: String,
    pub direction: Direction,
    /// None: only the budget or the goal ends the climb.
    pub cycles: Option<u32>,
    pub pattern: Option<String>,
    /// Globs; empty means all.
    #[serde(default)]
    pub cases: Vec<String>,
    pub in_place: bool,
    pub probe: bool,
    pub guard: Option<String>,
    pub require: Vec<Requirement>,
    pub holdout: Option<String>,
    pub min_gain: MinGain,
    /// A share: 0.05 for `5%`.
    #[serde(default = "usual_max_regression")]
    pub max_regression: f64,
    pub runs: Option<u32>,
    #[serde(default)]
    pub fixes_seeds: bool,
    /// None: yes, for a climb that was begun with side lines.
    #[serde(default)]
    pub explore: Option<bool>,
    pub goal: Option<f64>,
    pub prompt: Option<PathBuf>,
    #[serde(default)]
    pub profile: Profile,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Profile {
    /// A profiler that suits the eval, if one is installed.
    #[default]
    Default,
    None,
    Command(String),
}

pub(super) fn usual_max_regression() -> f64 {
    0.05
}

/// What to build before the climb.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Build {
    /// A built-in lane's name, or the path of a lane file.
    pub lane: String,
    pub verify: String,
    pub tasks: Option<PathBuf>,
    pub tester: Option<AgentSpec>,
    /// The costlier agent that a stuck task may move to, once the user agrees.
    pub escalate: Option<AgentSpec>,
    pub deploy: Option<String>,
    pub interval: Option<Duration>,
}

/// How the work is done: the keys that a climb and a build share.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Work {
    /// Safe as one part of a branch name and as a folder name.
    pub name: String,
    pub log: PathBuf,
    pub constraints: Option<String>,
    pub timeout: Option<Duration>,
    pub setup: Option<String>,
    #[serde(default)]
    pub compile: Option<String>,
    pub share: Vec<String>,
    #[serde(default)]
    pub warm: Vec<String>,
    #[serde(default)]
    pub artifacts: Vec<String>,
    pub hide: Vec<String>,
    pub sandbox: bool,
    /// The `agent` lines; empty means the first one that is installed.
    pub proposers: Vec<AgentSpec>,
    /// None: no shell where the back end can work without one.
    pub shell: Option<bool>,
    pub agent_timeout: Duration,
    pub planner: Option<AgentSpec>,
    pub reviewer: Reviewer,
    pub ask: bool,
    pub notify: Option<String>,
    pub budget: Budget,
    pub push: Option<String>,
    /// The `agents` key: proposals in flight. None: chosen from the costs.
    pub in_flight: Option<u32>,
    pub slots: Vec<SlotSpec>,
    pub runner: RunnerSpec,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AgentSpec {
    Claude(Option<String>),
    Codex(Option<String>),
    Gemini(Option<String>),
    Api(String),
    Acp(String),
    Tune,
    Cmd(String),
}

impl AgentSpec {
    /// How the tuner is named in a plan, and so in the journal.
    pub const TUNE: &str = "tune";

    /// Whether the text begins with a kind of agent that is followed by a command line.
    pub(super) fn opens_command(text: &str) -> bool {
        let kind = text.get(..4).unwrap_or_default();
        ["cmd:", "acp:"].iter().any(|known| kind.eq_ignore_ascii_case(known))
    }
}

impl Work {
    /// The proposer of this name; or else, since the plan may have changed, its first model.
    pub fn agent_named(&self, name: &str) -> &AgentSpec {
        let mut models = self
            .proposers
            .iter()
            .filter(|agent| name != AgentSpec::TUNE && **agent != AgentSpec::Tune);
        models
            .clone()
            .find(|agent| agent.to_string() == name)
            .or(models.next())
            .unwrap_or(&AgentSpec::Tune)
    }
}

impl std::fmt::Display for AgentSpec {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (kind, detail) = match self {
            AgentSpec::Claude(model) => ("claude", model.as_ref()),
            AgentSpec::Codex(model) => ("codex", model.as_ref()),
            AgentSpec::Gemini(model) => ("gemini", model.as_ref()),
            AgentSpec::Api(model) => ("api", Some(model)),
            AgentSpec::Acp(command) => ("acp", Some(command)),
            AgentSpec::Tune => ("tune", None),
            AgentSpec::Cmd(command) => ("cmd", Some(command)),
        };
        match detail {
            Some(detail) => write!(f, "{kind}:{detail}"),
            None => f.write_str(kind),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reviewer {
    /// A fresh conversation with the proposing model; nobody for `tune` and `cmd`.
    Proposer,
    None,
    Agent(AgentSpec),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SlotSpec {
    /// The slot's `CUDA_VISIBLE_DEVICES`.
    pub gpu: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunnerSpec {
    Local,
    /// With its options for `sbatch`.
    Slurm(Vec<String>),
    /// The options are for `ssh`.
    Ssh {
        options: Vec<String>,
        hosts: Vec<String>,
    },
}
