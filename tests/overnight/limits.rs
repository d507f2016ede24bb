//! Limits, outages and stalled calls cost a wait, never a cycle.

use jiff::Timestamp;

use crate::scripts::{Scripted, has, project, with_claude};
use crate::support::is_alive;

#[test]
fn exit_75_is_waited_out_with_waits_that_double_and_its_edits_are_dropped() {
    let agent = r#"date +%s >> "$OUT/times"
        [ $(tick call) -le 3 ] && { echo 99 > value.txt; echo 'quota used up' >&2; exit 75; }
        [ $UPSLOPE_CYCLE = 1 ] || gain"#;
    let project = project(agent, "cycles: 2");
    let running = project.spawn(&["run"]);
    let status = project.reaches("waiting");
    has(status["waiting_for"].as_str().unwrap(), &["quota used up"]);
    assert!(status["until"].as_str().unwrap().parse::<Timestamp>().is_ok());
    assert_eq!(status["cycle"], 0);
    running.finish().exits(0).says("to ask again");

    assert_eq!(project.column("status"), ["no-change", "keep"]);
    let times: Vec<u64> = project.noted("times").lines().map(|t| t.parse().unwrap()).collect();
    for (pair, least) in times.windows(2).zip([2, 4, 8]) {
        assert!(pair[1] - pair[0] >= least, "{times:?}");
    }
}

#[test]
fn status_gives_the_stated_reset_and_stop_does_not_wait_for_it() {
    let project = with_claude("limit 7200", "cycles: 1");
    let running = project.spawn(&["run"]);
    let until: Timestamp = project.reaches("waiting")["until"].as_str().unwrap().parse().unwrap();
    assert_eq!(until.as_second() - 1, project.noted("reset").trim().parse::<i64>().unwrap());
    project.upslope(&["status"]).says("Waits for claude: You have hit your limit, until ");
    project.upslope(&["stop"]).exits(0);
    running.finish().exits(0);
    assert_eq!((project.ticks("claude"), project.rows().len()), (1, 1));
    assert_eq!(project.status()["state"], "stopped");
}

#[test]
fn a_limit_and_an_outage_pass_and_cost_nothing() {
    let script = r#"case $call in
        1) refuse 529 Overloaded ;;
        2) limit 6 ;;
        *) date +%s > "$OUT/asked"; better 0.25 ;;
    esac"#;
    let project = with_claude(script, "cycles: 1");
    project.run().says("Overloaded");
    assert!(project.noted("asked") >= project.noted("reset"));
    assert_eq!(project.column("status"), ["keep"]);
    let status = project.status();
    assert_eq!((&status["tokens"], &status["cost"]), (&1000.into(), &0.25.into()));
}

#[test]
fn calls_that_hang_are_ended_and_three_in_a_row_do_not_halt() {
    let agent = "call=$(tick call); [ $call -le 3 ] && hold hang-$call; gain";
    let project = project(agent, "cycles: 1\nagent_timeout: 2s");
    project.run().says("`agent_timeout`");
    assert_eq!(project.column("status"), ["keep"]);
    assert!(!is_alive(&project.held("hang-1")));
}

#[test]
fn an_edit_that_stands_at_the_time_out_is_measured_and_is_no_hang() {
    let agent =
        "[ $UPSLOPE_CYCLE = 1 ] && echo 'NOTE: tiles' && gain > /dev/null || gain; hold end";
    let project = project(agent, "cycles: 4\nagent_timeout: 1s\nagents: 1");
    assert!(!project.run().says("measured as it stood").text.contains("waiting until"));
    assert_eq!(project.column("status"), ["keep"; 4]);
    let described =
        ["Edit value.txt", "gain 2"].map(|it| format!("{it} (cut off at agent_timeout)"));
    assert_eq!(project.column("description")[..2], described);
    assert!(project.noted("propose-2.txt").contains("- tiles\n"));
}

#[test]
fn the_fourth_hang_in_a_row_halts() {
    let project = project("hold hang-$(tick call)", "cycles: 1\nagent_timeout: 1s");
    project.upslope(&["run"]).exits(3).says("hung 4 times in a row").says("`agent_timeout`");
    assert!(project.column("status").is_empty());
}
