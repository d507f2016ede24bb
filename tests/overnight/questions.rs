//! `ask: true`, and `answer`.

use std::time::Duration;

use rustix::process::Signal;

use crate::scripts::{Scripted, has, project};
use crate::support::{is_alive, wait_until};

const ASKS: &str = r#"case $(tick call) in
    1) echo $$ > "$OUT/asker.held"; echo 30 > value.txt
       tool ask_user '"question":"Is float16 allowed?"'; hold carried-on ;;
    2) echo "Go on from $(cat value.txt)" ;;
    *) gain ;;
esac"#;

#[test]
fn a_question_ends_the_call_stops_the_clock_and_its_answer_opens_the_next() {
    let project = project(ASKS, "cycles: 2\nask: true\nbudget: 1h\nagents: 1");
    let running = project.spawn(&["run"]);
    let waiting = project.reaches("waiting");
    assert_eq!(waiting["question"], "Is float16 allowed?");
    assert!(!is_alive(&project.held("asker")));
    project.upslope(&["status"]).says("upslope answer");
    // Nothing marks that nothing happens, so give it time to.
    std::thread::sleep(Duration::from_millis(2200));
    assert_eq!((&project.status()["elapsed"], project.ticks("call")), (&waiting["elapsed"], 1));

    project.upslope(&["steer", "Mind the tails"]).exits(0);
    project.upslope(&["answer", "Yes, for the weights"]).exits(0);
    running.finish().exits(0);
    let next = project.noted("propose-1.txt");
    assert!(next.starts_with("The user's answer: Yes, for the weights\n"), "{next}");
    has(&next, &["Is float16 allowed?", "Mind the tails", "## Goal"]);
    assert_eq!(project.column("description"), ["Go on from 30", "gain 2"]);
    let later = project.noted("propose-2.txt");
    assert!(later.starts_with("You are improving") && later.contains("Yes, for the weights"));
    project.upslope(&["answer", "Again"]).exits(1).says("no question is open");
}

#[test]
fn a_question_outlasts_a_kill_and_can_be_answered_while_the_climb_is_stopped() {
    let project = project(ASKS, "cycles: 1\nask: true");
    let running = project.spawn(&["run"]);
    project.reaches("waiting");
    running.signal(Signal::KILL);
    running.finish();
    assert_eq!(project.status()["question"], "Is float16 allowed?");

    let running = project.spawn(&["run"]);
    wait_until("the climb has opened", || project.events("resumed").len() == 1);
    project.reaches("waiting");
    project.upslope(&["stop"]).exits(0);
    running.finish().exits(0);
    assert_eq!(project.ticks("call"), 1);
    project.upslope(&["answer", "No"]).exits(0).says("once you `upslope run` again");
    project.run();
    assert!(project.noted("propose-1.txt").starts_with("The user's answer: No\n"));
    assert_eq!(project.rows().len(), 2);
}

#[test]
fn without_ask_nothing_blocks_not_even_a_question_left_open() {
    let project = project(ASKS, "cycles: 1\nask: true");
    let running = project.spawn(&["run"]);
    project.reaches("waiting");
    drop(running);
    project.agent(&crate::scripts::with_library(r#"tool ask_user '"question":"Well?"'"#));
    project.plan("cycles: 1").spawn(&["run"]).finish().exits(0);
    has(&project.column("description")[0], &["there is no tool `ask_user`"]);
}
