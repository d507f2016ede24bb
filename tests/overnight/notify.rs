//! The `notify` command.

use std::fs;

use crate::scripts::{Scripted, has, lacks, project, with_library};
use crate::support::is_alive;

#[test]
fn each_event_is_told_in_order_and_its_text_stays_data() {
    let agent = r#"case $(tick call) in
        1) echo 11 > value.txt; cat "$OUT/hostile" ;;
        2) tool ask_user '"question":"May I `touch $OUT/ran`?"' ;;
        3|4|5) exit 1 ;;
        *) echo 5 > value.txt ;;
    esac"#;
    let command = r#"echo "$UPSLOPE_EVENT $UPSLOPE_NAME" >> "$OUT/events"; cat >> "$OUT/input"; printf '%s\n' "$UPSLOPE_MESSAGE" >> "$OUT/messages""#;
    let project = project(agent, &format!("cycles: 2\nask: true\nagents: 1\nnotify: {command}"));
    let hostile = r#"'; touch $OUT/ran; ' "$(touch $OUT/ran)" `touch $OUT/ran` %s"#;
    fs::write(project.out.join("hostile"), format!("{hostile}\x1b]0;title\x07\0\n")).unwrap();
    let running = project.spawn(&["run"]);
    crate::support::wait_until("the question", || project.noted("input").contains("May I"));
    project.upslope(&["answer", "No"]).exits(0);
    running.finish().exits(3);
    project.run();

    assert_eq!(project.noted("events"), "keep score\nquestion score\nhalt score\nend score\n");
    let told = project.noted("input");
    has(&told, &[hostile, "10 → 11", "May I `touch $OUT/ran`?", "3 times in a row", "finished"]);
    lacks(&told, &["\x1b", "\0"]);
    assert_eq!(project.noted("messages"), told);
    assert!(!project.out.join("ran").exists());
}

#[test]
fn a_command_that_hangs_or_fails_stops_nothing_and_loses_no_event() {
    let project = project("gain", "");
    let script = r#"echo $UPSLOPE_EVENT >> "$OUT/events"
        [ $(tick notify) = 1 ] && hold notify
        echo 'no route' >&2; exit 1"#;
    let command = project.script("notify.sh", &with_library(script));
    project.plan(&format!("cycles: 2\nnotify: {command}")).run().says("no route");
    let mut events: Vec<String> = project.noted("events").lines().map(Into::into).collect();
    events.sort();
    assert_eq!(events, ["end", "keep", "keep"]);
    assert!(!is_alive(&project.held("notify")));
}
