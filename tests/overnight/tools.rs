//! The climb's tools, through `$UPSLOPE_MCP`.

use upslope::journal::{Command, Cycle, Event, Journal, Sample, Whose};

use crate::scripts::{Scripted, has, lacks, project, with_library};
use crate::support::EVAL;

#[test]
fn an_agent_can_look_up_note_read_and_try_as_often_as_it_likes() {
    let agent = r#"case $UPSLOPE_CYCLE in
        1) echo 7 > value.txt; echo 'Unroll the loop'
           for n in 1 2 3 4; do tool leave_note '"text":"lesson '$n'"' >> "$OUT/noted"; done ;;
        2) mcp tools/list '{}' > "$OUT/list"
           for query in 1 '"LOOP unroll"' 9; do tool look_up_attempt '"cycle":'"$query"; done > "$OUT/found"
           { tool list; tool read '"path":"eval.sh"'; tool search '"pattern":"^10"'; } > "$OUT/files"
           for value in 50 nan 60 70; do echo $value > value.txt; tool try_edit; done > "$OUT/tries"
           echo 12 > value.txt ;;
        3) echo 'echo score=99' > eval.sh; tool try_edit > "$OUT/doctored" ;;
    esac"#;
    let project = project(agent, "cycles: 3\nagents: 1");
    project.run();
    let lines = |name| project.noted(name).lines().map(String::from).collect::<Vec<_>>();
    has(&project.noted("list"), &["look_up_attempt", "leave_note", "try_edit", "\"search\""]);
    lacks(&project.noted("list"), &["ask_user"]);
    has(&lines("noted")[3], &["Not noted"]);
    has(&project.noted("propose-2.txt"), &["lesson 1", "lesson 3"]);
    has(&lines("found")[0], &["Unroll the loop", "-10\\n+7", "score=7"]);
    has(&lines("found")[1], &["cycle 1: Unroll the loop → 7"]);
    has(&lines("found")[2], &["no such cycle"]);
    has(&project.noted("files"), &["eval.sh", "cat value.txt", "value.txt:1"]);
    let tries = ["score = 50 in one run; the best has 10", "It failed", "score = 60", "score = 70"];
    assert_eq!(lines("tries").len(), tries.len());
    lines("tries").iter().zip(tries).for_each(|(answer, words)| has(answer, &[words]));
    has(&project.noted("doctored"), &["Not run", "eval.sh"]);
    assert_eq!(project.column("metric"), ["7", "12", ""]);
}

#[test]
fn tries_end_with_their_time_and_each_answer_says_how_much_is_left() {
    let agent = r#"echo 50 > value.txt; for n in 1 2 3 4 5 6; do "$UPSLOPE_TOOL" try_edit > "$OUT/try-$n"; done
        "$UPSLOPE_TOOL" 2> "$OUT/tools"; echo 10 > value.txt"#;
    let project = project(agent, "cycles: 1\ntimeout: 1s");
    project.write("eval.sh", &format!("[ $(cat value.txt) != 50 ] || sleep 60\n{EVAL}")).run();
    has(&project.noted("propose-1.txt"), &["`try_edit`", "$UPSLOPE_TOOL", "for 5.0s in all"]);
    has(&project.noted("try-1"), &["timed out", "Wall time: 1.", "Time box: 1.0s", "Time left"]);
    has(&project.noted("try-6"), &["Not run", "0.0s left"]);
    has(&project.noted("tools"), &["the tools are", "try_edit"]);
}

#[test]
fn a_try_never_runs_beside_another_measurement() {
    let agent = r#"echo 9.$UPSLOPE_CYCLE > value.txt; tool try_edit >> "$OUT/tries" & tool try_edit >> "$OUT/tries"; wait"#;
    let project = project(agent, "cycles: 6\nagents: 3");
    let alone = r#"mkdir "$OUT/busy" || touch "$OUT/overlap"; sleep 0.2; rmdir "$OUT/busy""#;
    project.write("eval.sh", &format!("{alone}\n{EVAL}")).run();
    assert_eq!(project.noted("tries").matches("in one run").count(), 12);
    assert!(!project.out.join("overlap").exists());
}

#[test]
fn a_try_that_outlives_its_agent_still_puts_the_checkout_back() {
    let agent = r#"echo 50 > value.txt; tool try_edit &
        until [ -e "$OUT/try.held" ]; do sleep 0.05; done
        echo 10 > value.txt; echo $$ > "$OUT/left.held""#;
    let project = project(agent, "cycles: 1\nin_place: true");
    let slow = with_library("[ \"$(cat value.txt)\" = 50 ] && hold try\n");
    let before = project.write("eval.sh", &format!("{slow}{EVAL}")).users_work();
    let running = project.spawn(&["run"]);
    project.held("left");
    crate::support::wait_until("the call ends", || project.events("called").len() == 1);
    project.release("try");
    running.finish().exits(0);
    assert_eq!(project.users_work(), before);
}

#[test]
fn a_try_of_a_noisy_eval_comes_with_a_new_run_of_the_best() {
    let agent = r#"echo 500 > "$OUT/drift"; echo 11 > value.txt; tool try_edit > "$OUT/try"; echo 10 > value.txt"#;
    let eval = r#"set -e; echo score=$(($(cat value.txt) + $(cat "$OUT/drift"))).$(tick run)"#;
    let project = project(agent, "cycles: 1\nprobe: false");
    project.write("eval.sh", &with_library(eval)).script("drift", "0");
    project.run();
    has(&project.noted("try"), &["score = 511.", "the best has 10.", "and gave 510."]);
}

/// The journal of a short climb is given longer runs, since taking them takes too long.
#[test]
fn the_time_box_follows_the_best_versions_run_time() {
    let project = project("gain", "cycles: 1\nagents: 1");
    project.run();
    let path = project.root.join(".git/upslope/score/journal.jsonl");
    for (cycle, seconds, words) in [(2, 34.0, "after 1m 4"), (4, 5.0, "after 1m 00s")] {
        let mut journal = Journal::open(&path).unwrap().unwrap();
        let sample = Sample::new(Command::Eval, Whose::Candidate, "slot 0".into(), seconds);
        let best = journal.state().best().unwrap().clone();
        journal.append(Event::Sampled { attempt: cycle, sample }, 0.0).unwrap();
        let row = Cycle { number: cycle, attempt: cycle, ..best };
        journal.append(Event::Cycle(Box::new(row)), 0.0).unwrap();
        drop(journal);
        project.upslope(&["run", "--cycles", &(cycle + 1).to_string()]).exits(0);
        has(&project.noted(&format!("propose-{}.txt", cycle + 1)), &[words]);
    }
}
