//! `budget` and `goal`, and what is said of a cost that is not known.

use rustix::process::Signal;

use crate::scripts::{Scripted, has, lacks, project, with_claude};
use crate::support::{Project, is_alive, wait_until};

#[test]
fn time_is_counted_across_a_kill_and_its_end_cuts_a_call_short() {
    let project = project("hold call-$(tick call)", "budget: 1h");
    let elapsed = || project.status()["elapsed"].as_f64().unwrap_or(0.0);
    let running = project.spawn(&["run"]);
    project.held("call-1");
    wait_until("four seconds are spent", || elapsed() >= 4.0);
    running.signal(Signal::KILL);
    running.finish();
    let spent = elapsed();
    assert!(spent >= 4.0);

    project.upslope(&["run", "--budget", "4s"]).exits(0).says("the time budget is spent");
    assert_eq!(project.ticks("call"), 1);
    let more = format!("{}s", elapsed().ceil() + 6.0);
    project.upslope(&["run", "--budget", &more]).exits(0).says("the time budget is spent");
    assert!(!is_alive(&project.held("call-2")));
    assert_eq!((project.rows().len(), &project.status()["state"]), (1, &"finished".into()));
}

#[test]
fn money_is_counted_across_restarts_and_the_program_is_told_what_is_left() {
    let project = with_claude("better 0.5", "budget: $1.75");
    project.upslope(&["run", "--cycles", "2"]).exits(0);
    project.upslope(&["run", "--cycles", "9"]).exits(0).says("the money budget is spent");
    has(&project.noted("claude-3.args"), &["--max-budget-usd 0.7500"]);
    project.run();
    assert_eq!((project.ticks("claude"), &project.status()["cost"]), (4, &2.0.into()));
    project.upslope(&["run", "--budget", "$2.25"]).exits(0);
    assert_eq!(project.column("status"), ["keep"; 5]);
}

#[test]
fn the_tokens_of_a_call_that_was_cut_short_count_and_its_cost_is_unknown() {
    let script = "[ $call = 2 ] && { think; hold cut; }; better 0.5";
    let project = with_claude(script, "budget: 2500 tokens");
    let running = project.spawn(&["run"]);
    project.held("cut");
    project.upslope(&["kill"]).exits(0);
    running.finish().exits(0);
    project.run().says("the token budget is spent");
    let status = project.status();
    assert_eq!((&status["tokens"], &status["cycle"]), (&3000.into(), &2.into()));
    assert!(status["cost"].is_null());
    project.upslope(&["status"]).says("3000 tokens, at least $1.00");
}

#[test]
fn a_call_lost_to_a_sigkill_is_kept_and_makes_the_cost_a_lower_bound() {
    let project = with_claude("[ $call = 1 ] && hold lost; better 0.5", "cycles: 1");
    let running = project.spawn(&["run"]);
    project.held("lost");
    drop(running);
    project.run();
    project.run();
    project.upslope(&["status"]).says("at least 1000 tokens, at least $0.50");
    let shown = project.upslope(&["show", "1"]).says("before the reply came").says("change 2");
    assert_eq!(shown.text.matches("## Goal").count(), 2);
}

#[test]
fn a_cost_that_is_not_known_is_never_zero_and_cannot_be_capped() {
    let project = Project::proposing(&["11"], "");
    for (cap, words) in [("$20", "money"), ("2M tokens", "tokens")] {
        project.upslope(&["run", "--budget", cap]).exits(2).says(words).says("cannot be enforced");
    }
    assert!(project.rows().is_empty());
    lacks(&project.run().text, &["$0"]);
    project.upslope(&["status"]).says("tokens unknown, cost unknown");
    let (status, row) = (project.status(), &project.rows()[1]);
    assert!(status["cost"].is_null() && status["tokens"].is_null());
    assert_eq!((&*row["tokens"], &*row["cost"]), ("", ""));
}

#[test]
fn a_cap_halts_when_the_program_turns_out_to_give_no_price() {
    let project = with_claude("better null", "budget: $5");
    project.upslope(&["run"]).exits(3).says("cannot be enforced");
    assert_eq!(project.ticks("claude"), 1);
}

#[test]
fn the_goal_ends_the_climb_and_a_further_one_takes_it_up() {
    let project = Project::proposing(&["8", "5", "4", "3"], "direction: lower\ngoal: 5");
    project.run().says("the goal is reached");
    project.run();
    assert_eq!(project.column("metric"), ["8", "5"]);
    project.upslope(&["run", "--goal", "4.5"]).exits(0);
    assert_eq!(project.column("metric"), ["8", "5", "4"]);
}

#[test]
fn the_goal_does_not_wait_for_other_proposals() {
    let project = project("[ $UPSLOPE_CYCLE = 1 ] || hold other; gain", "goal: 11\nagents: 2");
    project.spawn(&["run"]).finish().exits(0).says("the goal is reached");
    assert_eq!(project.column("status"), ["keep"]);
}
