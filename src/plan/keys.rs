//! The keys of a plan, and what people type in their place.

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
}

macro_rules! keys {
    ($($key:ident $name:literal $section:ident $example:literal,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Key { $($key,)* }

        impl Key {
            pub const ALL: &[Key] = &[$(Key::$key,)*];

            pub fn name(self) -> &'static str {
                match self { $(Key::$key => $name,)* }
            }

            pub fn section(self) -> Section {
                match self { $(Key::$key => Section::$section,)* }
            }

            /// A value to show in messages.
            pub fn example(self) -> &'static str {
                match self { $(Key::$key => $example,)* }
            }
        }
    };
}

keys! {
    File "file" Target "src/kernel.c",
    Eval "eval" Target "make -s bench && ./bench",
    Metric "metric" Target "gflops",
    Direction "direction" Target "higher",
    Cycles "cycles" Target "30",
    Constraints "constraints" Work "results must match the reference",
    Timeout "timeout" Work "90s",
    Pattern "pattern" Target r"took ([\d.]+) (\w+)",
    Setup "setup" Work "uv sync",
    Share "share" Work "data",
    Warm "warm" Work "downloads",
    InPlace "in_place" Target "true",
    Probe "probe" Target "false",
    Sandbox "sandbox" Work "false",
    Agent "agent" Work "claude",
    Shell "shell" Work "true",
    AgentTimeout "agent_timeout" Work "15m",
    Prompt "prompt" Target "prompt.txt",
    Planner "planner" Work "codex",
    Ask "ask" Work "true",
    Notify "notify" Work "./notify.sh",
    Guard "guard" Target "make test",
    Require "require" Target "memory <= baseline * 1.05",
    Holdout "holdout" Target "./bench --held-out",
    Hide "hide" Work "data",
    Reviewer "reviewer" Work "codex",
    MinGain "min_gain" Target "0.5%",
    Runs "runs" Target "5",
    Budget "budget" Work "8h",
    Goal "goal" Target "0.95",
    Push "push" Work "origin",
    Agents "agents" Work "2",
    Slots "slots" Work "gpu:0,1",
    Runner "runner" Work "slurm --partition=gpu",
    Log "log" Work "tmp/optimize_results.tsv",
    Name "name" Work "faster-kernel",
    Lane "lane" Build "review",
    Verify "verify" Build "make test",
    Tasks "tasks" Build "TASKS.md",
    Tester "tester" Build "codex",
    Escalate "escalate" Build "claude:opus",
    Deploy "deploy" Build "make deploy",
    Interval "interval" Build "5m",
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
    pub fn misspelt_as(label: &str) -> Option<Key> {
        let label = squeeze(label);
        let slips = |key: &Key| strsim::damerau_levenshtein(&label, &squeeze(key.name()));
        let alike =
            Key::ALL.iter().copied().filter(|key| key.name().len().abs_diff(label.len()) < 4);
        alike.filter(|key| slips(key) <= if key.name().len() > 6 { 2 } else { 1 }).min_by_key(slips)
    }

    /// The key that does what `label` means elsewhere.
    pub fn known_elsewhere_as(label: &str) -> Option<Key> {
        let label = squeeze(label);
        OTHER_WORDS.iter().find(|(_, words)| words.contains(&&*label)).map(|(key, _)| *key)
    }

    pub fn repeats(self) -> bool {
        use Key::*;
        matches!(self, File | Share | Warm | Agent | Require | Hide | Budget | Constraints)
    }

    pub fn is_required(self) -> bool {
        matches!(self, Key::File | Key::Eval | Key::Metric | Key::Direction | Key::Verify)
    }

    pub fn is_command(self) -> bool {
        use Key::*;
        matches!(self, Eval | Setup | Notify | Guard | Holdout | Verify | Deploy)
    }

    /// Whether every character of the value counts, so that nothing in it is a comment.
    pub fn is_verbatim(self, value: &str) -> bool {
        let runs_command = |item: &str| {
            let kind = item.trim_start_matches([' ', '`', '"', '\'', '“']).get(..4);
            kind.is_some_and(|kind| kind.eq_ignore_ascii_case("cmd:"))
        };
        let names_agents = self != Key::Constraints && value.split(',').any(runs_command);
        self.is_command() || self == Key::Pattern || names_agents
    }

    pub fn flag(self) -> String {
        format!("--{}", self.name().replace('_', "-"))
    }
}

fn squeeze(label: &str) -> String {
    label.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
