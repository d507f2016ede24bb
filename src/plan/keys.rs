//! The keys of a plan, the flag for each, and what people type in their place.

use serde::{Deserialize, Serialize};

use super::flags::Field;

/// The block that a key belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Target,
    Build,
    /// Either block.
    Work,
}

impl Section {
    pub fn heading(self) -> &'static str {
        match self {
            Section::Target | Section::Work => "## Optimization Target",
            Section::Build => "## Build",
        }
    }

    fn heading_in_help(self) -> &'static str {
        match self {
            Section::Target | Section::Work => {
                "Plan (each flag overrides the key of the same name)"
            }
            Section::Build => "Build block",
        }
    }
}

/// What a key's flag takes.
#[derive(PartialEq)]
enum Takes {
    Plain,
    /// A negative one too, so that the plan's own check can say what is wrong with it.
    Number,
    /// Any text, even if it starts with a hyphen.
    Free,
    /// Alone, the flag means `true`.
    Switch,
}

/// Each key has its help, its name, `Vec` if its flag repeats, its block, what its flag takes,
/// and an example.
macro_rules! keys {
    ($(#[$help:meta] $key:ident $name:ident: $many:ident, $section:ident,
        $takes:ident $value:literal, $example:literal;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Key { $($key,)* }

        impl Key {
            pub const ALL: &[Key] = &[$(Key::$key,)*];

            pub fn name(self) -> &'static str {
                match self { $(Key::$key => stringify!($name),)* }
            }

            pub fn section(self) -> Section {
                match self { $(Key::$key => Section::$section,)* }
            }

            /// A value to show in messages.
            pub fn example(self) -> &'static str {
                match self { $(Key::$key => $example,)* }
            }
        }

        #[derive(Debug, Clone, Default, PartialEq, clap::Args, Serialize, Deserialize)]
        #[serde(default)]
        #[command(about = None, long_about = None)]
        pub struct Flags {$(
            #[$help]
            #[arg(long, help_heading = Section::$section.heading_in_help(), value_name = $value)]
            #[arg(allow_negative_numbers = Takes::$takes == Takes::Number)]
            #[arg(allow_hyphen_values = Takes::$takes == Takes::Free)]
            #[arg(num_args = usize::from(Takes::$takes != Takes::Switch)..=1)]
            #[arg(default_missing_value = (Takes::$takes == Takes::Switch).then_some("true"))]
            pub $name: $many<String>,
        )*}

        impl Flags {
            pub fn get(&self, key: Key) -> &[String] {
                match key { $(Key::$key => self.$name.as_slice(),)* }
            }

            /// Adds a value to a flag that repeats, or replaces the value of any other.
            pub fn set(&mut self, key: Key, value: impl Into<String>) {
                match key { $(Key::$key => self.$name.add(value.into()),)* }
            }
        }
    };
}

keys! {
    /// What the agent may change: paths or globs, comma-separated
    File file: Vec, Target, Plain "PATHS", "src/kernel.c";
    /// Shell command that prints the metric
    Eval eval: Option, Target, Plain "COMMAND", "make -s bench && ./bench";
    /// The metric's name, as the eval prints it
    Metric metric: Option, Target, Plain "NAME", "gflops";
    /// Which way is better
    Direction direction: Option, Target, Plain "higher|lower", "higher";
    /// Changes to try (default: 30, or no limit when a budget is set)
    Cycles cycles: Option, Target, Number "N", "30";
    /// Rules in prose, for the agent and the reviewer
    Constraints constraints: Option, Work, Free "TEXT", "results must match the reference";
    /// Time box for one eval run, such as 90s or 10m
    Timeout timeout: Option, Work, Number "TIME", "90s";
    /// Regex for other output shapes: groups named value, unit and case; or group 1 and 2
    Pattern pattern: Option, Target, Free "REGEX", r"took ([\d.]+) (\w+)";
    /// Globs that choose among a benchmark suite's cases (default: all)
    Cases cases: Vec, Target, Plain "GLOBS", "parse/*";
    /// Command run once in each copy
    Setup setup: Option, Work, Plain "COMMAND", "uv sync";
    /// Command that builds a version, once, before its runs
    Compile compile: Option, Work, Plain "COMMAND", "cargo bench --no-run";
    /// Large untracked or ignored paths to link into the eval's copies
    Share share: Vec, Work, Plain "PATHS", "data";
    /// Ignored paths that the eval fills and that may stay between runs, such as downloads
    Warm warm: Vec, Work, Plain "PATHS", "downloads";
    /// Paths that the eval writes, to save for the best version
    Artifacts artifacts: Vec, Work, Plain "PATHS", "out/model.pt";
    /// Run the eval in the checkout itself, for set-ups tied to its path
    InPlace in_place: Option, Target, Switch "BOOL", "true";
    /// Prove that the eval reads `file` (default: true)
    Probe probe: Option, Target, Switch "BOOL", "false";
    /// Confine evals and agents where the system allows (default: true)
    Sandbox sandbox: Option, Work, Switch "BOOL", "false";
    /// Who proposes: claude, codex or gemini (each with an optional :MODEL), api:MODEL, acp:COMMAND, tune, cmd:COMMAND
    Agent agent: Vec, Work, Plain "AGENT", "claude";
    /// Give the agent its own shell
    Shell shell: Option, Work, Switch "BOOL", "true";
    /// Time box for one agent call (default: 15m)
    AgentTimeout agent_timeout: Option, Work, Number "TIME", "15m";
    /// A prompt template in place of the built-in one
    Prompt prompt: Option, Target, Plain "FILE", "prompt.txt";
    /// Command whose output shows agents where the time goes, or none (default: a profiler that suits)
    Profile profile: Option, Target, Plain "COMMAND", "perf stat ./bench";
    /// Agent that lists ideas
    Planner planner: Option, Work, Plain "AGENT", "codex";
    /// Let agents ask you questions
    Ask ask: Option, Work, Switch "BOOL", "true";
    /// Command told of events
    Notify notify: Option, Work, Plain "COMMAND", "./notify.sh";
    /// Command that must pass for a keep
    Guard guard: Option, Target, Plain "COMMAND", "make test";
    /// Limit on another printed value, such as 'memory <= baseline * 1.05'
    Require require: Vec, Target, Plain "LIMIT", "memory <= baseline * 1.05";
    /// A second eval whose figures the agent never sees
    Holdout holdout: Option, Target, Plain "COMMAND", "./bench --held-out";
    /// Paths left out of the agent's copy
    Hide hide: Vec, Work, Plain "PATHS", "data";
    /// Agent that reads each would-be keep, or none
    Reviewer reviewer: Option, Work, Plain "AGENT", "codex";
    /// Smallest gain worth keeping: a number or a percentage
    MinGain min_gain: Option, Target, Free "GAIN", "0.5%";
    /// Whether a seed written in the code is varied from run to run (default: vary)
    Seeds seeds: Option, Target, Plain "vary|fixed", "fixed";
    /// Most that a keep may cost any one case of a suite (default: 5%)
    MaxRegression max_regression: Option, Target, Free "PERCENT", "5%";
    /// Most runs of one candidate
    Runs runs: Option, Target, Number "N", "5";
    /// Leave the best version for a side line after a plateau (default: true)
    Explore explore: Option, Target, Switch "BOOL", "false";
    /// Stop after a time or a spend: 8h, '$20', '2M tokens'
    Budget budget: Vec, Work, Plain "LIMIT", "8h";
    /// Stop when the metric reaches this value
    Goal goal: Option, Target, Free "NUMBER", "0.95";
    /// Remote that gets the branch after each keep
    Push push: Option, Work, Plain "REMOTE", "origin";
    /// Proposals in flight
    Agents agents: Option, Work, Number "N", "2";
    /// Evals at once: a count, or gpu:0,1
    Slots slots: Option, Work, Number "SLOTS", "gpu:0,1";
    /// Where evals run: local, slurm and its options, or ssh, its options and the hosts
    Runner runner: Option, Work, Plain "RUNNER", "slurm --partition=gpu";
    /// Where the TSV goes (default: tmp/optimize_results.tsv)
    Log log: Option, Work, Plain "FILE", "tmp/optimize_results.tsv";
    /// The climb's name (default: the metric's)
    Name name: Option, Work, Plain "NAME", "faster-kernel";
    /// A built-in lane, or a lane file (default: review)
    Lane lane: Option, Build, Plain "LANE", "review";
    /// Command that must pass for a task to count as done
    Verify verify: Option, Build, Plain "COMMAND", "make test";
    /// A task file, in place of the plan's own list
    Tasks tasks: Option, Build, Plain "FILE", "TASKS.md";
    /// Agent that writes the tests
    Tester tester: Option, Build, Plain "AGENT", "codex";
    /// Costlier agent for a stuck task, once you agree
    Escalate escalate: Option, Build, Plain "AGENT", "claude:opus";
    /// Command that deploys the result, once you approve
    Deploy deploy: Option, Build, Plain "COMMAND", "make deploy";
    /// Pause between rounds
    Interval interval: Option, Build, Number "TIME", "5m";
}

/// Words from other tools and from habit, squeezed as `squeeze` does.
const OTHER_WORDS: &[(Key, &[&str])] = &[
    (
        Key::File,
        &["target", "targets", "targetfile", "path", "paths", "source", "scope", "filename"],
    ),
    (Key::Eval, &["command", "cmd", "run", "evaluate", "evaluation", "evaluator", "evalcommand"]),
    (Key::Eval, &["evalcmd", "bench", "benchmark"]),
    (Key::Metric, &["metricname", "score", "measure"]),
    (Key::Direction, &["optimize", "better", "mode", "dir"]),
    (Key::Cycles, &["iterations", "iters", "maxiterations", "maxcycles", "rounds", "trials"]),
    (Key::Constraints, &["rules"]),
    (Key::Timeout, &["timelimit", "evaltimeout", "timebox"]),
    (Key::Pattern, &["regex", "regexp"]),
    (Key::Agent, &["model"]),
    (Key::Guard, &["test", "tests", "check"]),
    (Key::Require, &["requirement", "requirements"]),
    (Key::Reviewer, &["review"]),
    (Key::MinGain, &["threshold", "mindelta", "minimprovement"]),
];

impl Key {
    /// Letter case, spaces and dashes make no difference: `Agent timeout` is `agent_timeout`.
    pub fn named(label: &str) -> Option<Key> {
        let label = squeeze(label);
        let letters = |key: &Key| key.name().bytes().filter(|&byte| byte != b'_');
        Key::ALL.iter().copied().find(|key| letters(key).eq(label.bytes()))
    }

    /// The key that `label` is a slip of the finger away from.
    pub(super) fn misspelt_as(label: &str) -> Option<Key> {
        let label = squeeze(label);
        let slips = |key: &Key| strsim::damerau_levenshtein(&label, &squeeze(key.name()));
        let alike =
            Key::ALL.iter().copied().filter(|key| key.name().len().abs_diff(label.len()) < 4);
        alike.filter(|key| slips(key) <= if key.name().len() > 6 { 2 } else { 1 }).min_by_key(slips)
    }

    /// The key that does what `label` means elsewhere.
    pub(super) fn known_elsewhere_as(label: &str) -> Option<Key> {
        let label = squeeze(label);
        OTHER_WORDS.iter().find(|(_, words)| words.contains(&&*label)).map(|(key, _)| *key)
    }

    pub fn repeats(self) -> bool {
        use Key::*;
        matches!(
            self,
            File | Cases | Share | Warm | Artifacts | Agent | Require | Hide | Budget | Constraints
        )
    }

    pub(super) fn is_required(self) -> bool {
        matches!(self, Key::File | Key::Eval | Key::Metric | Key::Direction | Key::Verify)
    }

    pub(super) fn is_command(self) -> bool {
        use Key::*;
        matches!(
            self,
            Eval | Setup | Compile | Profile | Notify | Guard | Holdout | Verify | Deploy
        )
    }

    /// Whether every character of the value counts, so that nothing in it is a comment.
    pub(super) fn is_verbatim(self, value: &str) -> bool {
        let runs_command = |item: &str| {
            super::AgentSpec::opens_command(item.trim_start_matches([' ', '`', '"', '\'', '“']))
        };
        let names_agents = self != Key::Constraints && value.split(',').any(runs_command);
        self.is_command() || self == Key::Pattern || names_agents
    }

    /// Whether the upslope that stored these settings had this key.
    pub fn was_known_to(self, settings: &crate::journal::Settings) -> bool {
        settings.plan["written"].get(self.name()).is_some()
    }

    pub fn flag(self) -> String {
        format!("--{}", self.name().replace('_', "-"))
    }
}

fn squeeze(label: &str) -> String {
    label.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
