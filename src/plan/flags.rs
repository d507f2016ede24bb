//! A flag for each key. Values stay text here, and are checked as a plan's lines are.

use serde::{Deserialize, Serialize};

use super::entry::{Assignment, Origin};
use super::keys::Key;

const PLAN: &str = "Plan (each flag overrides the key of the same name)";
const BUILD: &str = "Build block";

#[derive(Debug, Clone, Default, PartialEq, clap::Args, Serialize, Deserialize)]
#[serde(default)]
#[command(about = None, long_about = None)]
pub struct Flags {
    /// What the agent may change: paths or globs, comma-separated
    #[arg(long, help_heading = PLAN, value_name = "PATHS")]
    pub file: Vec<String>,
    /// Shell command that prints the metric
    #[arg(long, help_heading = PLAN, value_name = "COMMAND")]
    pub eval: Option<String>,
    /// The metric's name, as the eval prints it
    #[arg(long, help_heading = PLAN, value_name = "NAME")]
    pub metric: Option<String>,
    /// Which way is better
    #[arg(long, help_heading = PLAN, value_name = "higher|lower")]
    pub direction: Option<String>,
    /// Changes to try (default: 30, or no limit when a budget is set)
    #[arg(long, help_heading = PLAN, value_name = "N", allow_negative_numbers = true)]
    pub cycles: Option<String>,
    /// Rules in prose, for the agent and the reviewer
    #[arg(long, help_heading = PLAN, value_name = "TEXT", allow_hyphen_values = true)]
    pub constraints: Option<String>,
    /// Time box for one eval run, such as 90s or 10m
    #[arg(long, help_heading = PLAN, value_name = "TIME", allow_negative_numbers = true)]
    pub timeout: Option<String>,
    /// Regex for other output shapes: group 1 is the value, group 2 its unit
    #[arg(long, help_heading = PLAN, value_name = "REGEX", allow_hyphen_values = true)]
    pub pattern: Option<String>,
    /// Command run once in each copy
    #[arg(long, help_heading = PLAN, value_name = "COMMAND")]
    pub setup: Option<String>,
    /// Large untracked or ignored paths to link into the eval's copies
    #[arg(long, help_heading = PLAN, value_name = "PATHS")]
    pub share: Vec<String>,
    /// Ignored paths that the eval fills and that may stay between runs, such as downloads
    #[arg(long, help_heading = PLAN, value_name = "PATHS")]
    pub warm: Vec<String>,
    /// Run the eval in the checkout itself, for set-ups tied to its path
    #[arg(long, help_heading = PLAN, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    pub in_place: Option<String>,
    /// Prove that the eval reads `file` (default: true)
    #[arg(long, help_heading = PLAN, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    pub probe: Option<String>,
    /// Confine evals and agents where the system allows (default: true)
    #[arg(long, help_heading = PLAN, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    pub sandbox: Option<String>,
    /// Who proposes: claude, codex or gemini (each with an optional :MODEL), api:MODEL, tune, cmd:COMMAND
    #[arg(long, help_heading = PLAN, value_name = "AGENT")]
    pub agent: Vec<String>,
    /// Give the agent its own shell
    #[arg(long, help_heading = PLAN, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    pub shell: Option<String>,
    /// Time box for one agent call (default: 15m)
    #[arg(long, help_heading = PLAN, value_name = "TIME", allow_negative_numbers = true)]
    pub agent_timeout: Option<String>,
    /// A prompt template in place of the built-in one
    #[arg(long, help_heading = PLAN, value_name = "FILE")]
    pub prompt: Option<String>,
    /// Agent that lists ideas
    #[arg(long, help_heading = PLAN, value_name = "AGENT")]
    pub planner: Option<String>,
    /// Let agents ask you questions
    #[arg(long, help_heading = PLAN, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    pub ask: Option<String>,
    /// Command told of events
    #[arg(long, help_heading = PLAN, value_name = "COMMAND")]
    pub notify: Option<String>,
    /// Command that must pass for a keep
    #[arg(long, help_heading = PLAN, value_name = "COMMAND")]
    pub guard: Option<String>,
    /// Limit on another printed value, such as 'memory <= baseline * 1.05'
    #[arg(long, help_heading = PLAN, value_name = "LIMIT")]
    pub require: Vec<String>,
    /// A second eval whose figures the agent never sees
    #[arg(long, help_heading = PLAN, value_name = "COMMAND")]
    pub holdout: Option<String>,
    /// Paths left out of the agent's copy
    #[arg(long, help_heading = PLAN, value_name = "PATHS")]
    pub hide: Vec<String>,
    /// Agent that reads each would-be keep, or none
    #[arg(long, help_heading = PLAN, value_name = "AGENT")]
    pub reviewer: Option<String>,
    /// Smallest gain worth keeping: a number or a percentage
    #[arg(long, help_heading = PLAN, value_name = "GAIN", allow_hyphen_values = true)]
    pub min_gain: Option<String>,
    /// Most runs of one candidate
    #[arg(long, help_heading = PLAN, value_name = "N", allow_negative_numbers = true)]
    pub runs: Option<String>,
    /// Stop after a time or a spend: 8h, '$20', '2M tokens'
    #[arg(long, help_heading = PLAN, value_name = "LIMIT")]
    pub budget: Vec<String>,
    /// Stop when the metric reaches this value
    #[arg(long, help_heading = PLAN, value_name = "NUMBER", allow_hyphen_values = true)]
    pub goal: Option<String>,
    /// Remote that gets the branch after each keep
    #[arg(long, help_heading = PLAN, value_name = "REMOTE")]
    pub push: Option<String>,
    /// Proposals in flight
    #[arg(long, help_heading = PLAN, value_name = "N", allow_negative_numbers = true)]
    pub agents: Option<String>,
    /// Evals at once: a count, or gpu:0,1
    #[arg(long, help_heading = PLAN, value_name = "SLOTS", allow_negative_numbers = true)]
    pub slots: Option<String>,
    /// Where evals run: local, or slurm followed by its options
    #[arg(long, help_heading = PLAN, value_name = "RUNNER")]
    pub runner: Option<String>,
    /// Where the TSV goes (default: tmp/optimize_results.tsv)
    #[arg(long, help_heading = PLAN, value_name = "FILE")]
    pub log: Option<String>,
    /// The climb's name (default: the metric's)
    #[arg(long, help_heading = PLAN, value_name = "NAME")]
    pub name: Option<String>,
    /// A built-in lane, or a lane file (default: review)
    #[arg(long, help_heading = BUILD, value_name = "LANE")]
    pub lane: Option<String>,
    /// Command that must pass for a task to count as done
    #[arg(long, help_heading = BUILD, value_name = "COMMAND")]
    pub verify: Option<String>,
    /// A task file, in place of the plan's own list
    #[arg(long, help_heading = BUILD, value_name = "FILE")]
    pub tasks: Option<String>,
    /// Agent that writes the tests
    #[arg(long, help_heading = BUILD, value_name = "AGENT")]
    pub tester: Option<String>,
    /// Costlier agent for a stuck task, once you agree
    #[arg(long, help_heading = BUILD, value_name = "AGENT")]
    pub escalate: Option<String>,
    /// Command that deploys the result, once you approve
    #[arg(long, help_heading = BUILD, value_name = "COMMAND")]
    pub deploy: Option<String>,
    /// Pause between rounds
    #[arg(long, help_heading = BUILD, value_name = "TIME", allow_negative_numbers = true)]
    pub interval: Option<String>,
}

/// One flag's values, whether or not it repeats.
trait Field {
    fn values(&self) -> &[String];
    fn add(&mut self, value: String);
}

impl Field for Vec<String> {
    fn values(&self) -> &[String] {
        self
    }

    fn add(&mut self, value: String) {
        self.push(value);
    }
}

impl Field for Option<String> {
    fn values(&self) -> &[String] {
        self.as_slice()
    }

    fn add(&mut self, value: String) {
        *self = Some(value);
    }
}

macro_rules! fields {
    ($($key:ident $field:ident,)*) => {
        impl Flags {
            pub fn get(&self, key: Key) -> &[String] {
                match key { $(Key::$key => self.$field.values(),)* }
            }

            /// Adds a value to a flag that repeats, or replaces the value of any other.
            pub fn set(&mut self, key: Key, value: impl Into<String>) {
                match key { $(Key::$key => self.$field.add(value.into()),)* }
            }
        }
    };
}

fields! {
    File file, Eval eval, Metric metric, Direction direction, Cycles cycles,
    Constraints constraints, Timeout timeout, Pattern pattern, Setup setup, Share share,
    Warm warm,
    InPlace in_place, Probe probe, Sandbox sandbox, Agent agent, Shell shell,
    AgentTimeout agent_timeout, Prompt prompt, Planner planner, Ask ask, Notify notify,
    Guard guard, Require require, Holdout holdout, Hide hide, Reviewer reviewer, MinGain min_gain,
    Runs runs, Budget budget, Goal goal, Push push, Agents agents, Slots slots, Runner runner,
    Log log, Name name, Lane lane, Verify verify, Tasks tasks, Tester tester, Escalate escalate,
    Deploy deploy, Interval interval,
}

impl Flags {
    /// These flags, with `older`'s for each key that these leave unset.
    #[must_use]
    pub fn over(mut self, older: Flags) -> Flags {
        for &key in Key::ALL {
            if self.get(key).is_empty() {
                older.get(key).iter().for_each(|value| self.set(key, value));
            }
        }
        self
    }

    /// These flags, but for each key whose line in the plan has changed since they were given.
    #[must_use]
    pub fn unless_edited(&self, then: &Flags, now: &Flags) -> Flags {
        let mut kept = Flags::default();
        for &key in Key::ALL.iter().filter(|&&key| then.get(key) == now.get(key)) {
            self.get(key).iter().for_each(|value| kept.set(key, value));
        }
        kept
    }

    pub(super) fn entries(&self) -> Vec<Assignment> {
        let entries = |&key: &Key| {
            let entry = move |value: &String| Assignment {
                key,
                value: value.trim().into(),
                origin: Origin::Flag(key),
            };
            self.get(key).iter().map(entry)
        };
        Key::ALL.iter().flat_map(entries).collect()
    }
}
