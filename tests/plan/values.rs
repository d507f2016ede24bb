//! What each key's text means.

use std::time::Duration;

use upslope::journal::Direction;
use upslope::plan::{AgentSpec, Budget, MinGain, Reviewer, RunnerSpec};

use crate::support::{BLOCK, load, with};

#[test]
fn the_defaults_are_the_documented_ones() {
    let plan = load(BLOCK);
    let (target, work) = (plan.target.unwrap(), plan.work);
    assert_eq!((target.cycles, target.probe, target.in_place), (Some(30), true, false));
    assert_eq!(
        (work.name.as_str(), work.log.to_str()),
        ("gflops", Some("tmp/optimize_results.tsv"))
    );
    assert_eq!((work.sandbox, work.ask, work.shell), (true, false, None));
    assert_eq!((work.agent_timeout.as_secs(), work.slots.len()), (900, 1));
    assert_eq!((work.reviewer, work.runner), (Reviewer::Proposer, RunnerSpec::Local));
}

#[test]
fn directions_come_in_many_words() {
    let direction = |words| load(&BLOCK.replace("higher", words)).target.unwrap().direction;
    for words in ["max", "Maximize", "higher is better", "**higher**", "↑", "higher_is_better"] {
        assert_eq!(direction(words), Direction::Higher, "{words}");
    }
    for words in
        ["minimise", "MIN", "Lower is better.", "the lower the better", "lower (not higher)"]
    {
        assert_eq!(direction(words), Direction::Lower, "{words}");
    }
    let noted = load(&BLOCK.replace("gflops\ndirection: higher", "`val_bpb` (lower is better)"));
    let target = noted.target.unwrap();
    assert_eq!((target.metric.as_str(), target.direction), ("val_bpb", Direction::Lower));
}

#[test]
fn the_default_name_suits_a_branch_and_a_folder() {
    for (typed, metric, name) in [
        ("tok/sec", "tok/sec", "tok-sec"),
        ("total_µs", "total_µs", "total_us"),
        (r"val\_bpb # bits", "val_bpb", "val_bpb"),
        ("time (ms)", "time (ms)", "time-ms"),
        ("../a..b.lock", "../a..b.lock", "a.b-lock"),
        ("%", "%", "climb"),
    ] {
        let plan = load(&BLOCK.replace("gflops", typed));
        assert_eq!((plan.target.unwrap().metric.as_str(), plan.work.name.as_str()), (metric, name));
    }
}

#[test]
fn times_take_any_usual_spelling() {
    for (text, seconds) in [
        ("90", 90.0),
        ("90s # plenty", 90.0),
        ("10M", 600.0),
        ("5 minutes", 300.0),
        ("1h30m", 5400.0),
        ("1 hour 30 min", 5400.0),
        ("1,5h", 5400.0),
        ("01:30:00", 5400.0),
        ("250ms", 0.25),
        ("2d", 172_800.0),
    ] {
        let work = with(&format!("Agent timeout: {text}")).work;
        assert_eq!(work.agent_timeout, Duration::from_secs_f64(seconds), "{text}");
    }
}

#[test]
fn a_budget_lifts_the_default_number_of_cycles() {
    let time = Some(Duration::from_secs(8 * 3600));
    let all = Budget { time, dollars: Some(1000.5), tokens: Some(2_000_000) };
    for lines in [
        "budget: 8h\nbudget: $1000.50\nbudget: 2M tokens",
        "budget: 8 hours, $1,000.50 or 2,000,000 tokens",
        "budget: 8h,1000.5 USD,2m tokens",
    ] {
        let plan = with(lines);
        assert_eq!((plan.work.budget, plan.target.unwrap().cycles), (all.clone(), None));
    }
    for (lines, cycles) in [("budget: 1h\ncycles: 5", 5), ("cycles: 0", 0), ("cycles: 1,000", 1000)]
    {
        assert_eq!(with(lines).target.unwrap().cycles, Some(cycles));
    }
}

#[test]
fn agents_are_listed_but_a_command_is_never_split() {
    let work =
        with("agent: Claude:opus, tune\nagent: api:org/m:8b, cmd:cut -d, -f1\nreviewer: none").work;
    let agents: Vec<String> = work.proposers.iter().map(AgentSpec::to_string).collect();
    assert_eq!(agents, ["claude:opus", "tune", "api:org/m:8b", "cmd:cut -d, -f1"]);
    assert_eq!(work.reviewer, Reviewer::None);
    let listed = with("agent: tune, cmd:echo a # b (c)").work.proposers;
    assert_eq!(listed, [AgentSpec::Tune, AgentSpec::Cmd("echo a # b (c)".into())]);
}

#[test]
fn gains_goals_slots_and_runners_are_read() {
    let plan = with(
        "min-gain: 0.5%\ngoal: -1.5e-3\nslots: gpu:0,2-3\nrunner: slurm -p gpu --comment='a b'",
    );
    let target = plan.target.unwrap();
    assert_eq!((target.min_gain, target.goal), (MinGain::Fraction(0.005), Some(-0.0015)));
    let gpus: Vec<_> = plan.work.slots.into_iter().map(|slot| slot.gpu.unwrap()).collect();
    assert_eq!(gpus, ["0", "2", "3"]);
    assert_eq!(
        plan.work.runner,
        RunnerSpec::Slurm(["-p", "gpu", "--comment=a b"].map(String::from).into())
    );
    assert_eq!(with("min_gain: .002").target.unwrap().min_gain, MinGain::Absolute(0.002));
    assert_eq!(with("slots: 3").work.slots.len(), 3);
}
