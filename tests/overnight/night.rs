//! A whole night: 500 cycles, with everything that can go wrong mixed in.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use crate::scripts::{Scripted, processes, project, with_library};
use crate::support::{Running, wait_until};

/// Every process that is meant to be ended has `$OUT` among its arguments, as a tail of a file there.
const AGENT: &str = r#"
n=$UPSLOPE_CYCLE
first() { [ $(tick "$1-$n") = 1 ]; }
hang() { tail -f "$OUT/agent.sh" > /dev/null; }
case $UPSLOPE_ROLE-$n in
    fix-*) [ $((n % 2)) = 0 ] && echo 1.$n > value.txt; exit 0 ;;
    *-7|*-210|*-430) first limit && exit 75 ;;
    *-33|*-340) first outage && { echo 'connection reset' >&2; exit 1; } ;;
    *-60|*-460) first hang && hang ;;
    *-250) first question && tool ask_user '"question":"Go on?"' ;;
    *-100) first kill && { echo 999 > value.txt; hold agent; } ;;
    *-300|*-500) hold at-$n ;;
esac
[ $((n % 25)) = 0 ] && { python3 -c 'import os, sys; os.setsid(); os.execvp("tail", sys.argv[1:])' tail -f "$OUT/agent.sh" > /dev/null 2>&1 & }
case $n in
    45|380) echo hang ;;
    150) echo slow ;;
    *) if [ $((n % 20)) = 0 ]; then echo $n; elif [ $((n % 23)) = 0 ]; then echo crash$n
       elif [ $((n % 31)) = 0 ]; then cat value.txt; else echo 0.$n; fi ;;
esac > new.txt
mv new.txt value.txt
echo "NOTE: lesson $n"; echo "idea $n"
"#;

const EVAL: &str = r#"
value=$(cat value.txt)
case $value in
    hang) tail -f "$OUT/agent.sh" ;;
    slow) [ $(tick slow) = 1 ] && hold eval; value=1 ;;
    crash*) exit 1 ;;
esac
seq 2000
echo "score=$value"
"#;

fn resident_kb(running: &Running) -> u64 {
    let own = processes("rss").into_iter().find(|(pid, _)| *pid as u32 == running.child.id());
    own.unwrap().1.parse().unwrap()
}

#[test]
fn five_hundred_cycles_end_with_five_hundred_rows_no_stray_process_and_flat_memory() {
    let lines = "cycles: 500\nask: true\nagent_timeout: 8s\ntimeout: 8s\nagents: 1\n\
                 explore: false\nnotify: echo $UPSLOPE_EVENT >> \"$OUT/events\"";
    let project = project(AGENT, lines);
    let before = project.write("eval.sh", &with_library(EVAL)).commit().users_work();
    // A stage takes longer than `wait_until` allows on a slow machine, so wait row by row.
    let pass = |cycle: usize| {
        for rows in (0..cycle).step_by(25).chain([cycle]) {
            wait_until("more rows", || {
                std::thread::sleep(Duration::from_millis(100));
                let log = std::fs::read_to_string(project.root.join("tmp/optimize_results.tsv"));
                log.is_ok_and(|log| log.lines().count() > rows)
            });
        }
    };
    let began = Instant::now();
    let running = project.spawn(&["run"]);
    pass(100);
    project.held("agent");
    running.signal(Signal::KILL);
    running.finish();

    let running = project.spawn(&["run"]);
    pass(150);
    project.held("eval");
    running.signal(Signal::KILL);
    running.finish();

    let running = project.spawn(&["run"]);
    pass(190);
    project.upslope(&["kill"]).exits(0);
    running.finish().exits(0);

    let running = project.spawn(&["run"]);
    pass(250);
    wait_until("the question", || project.status()["question"] == "Go on?");
    project.upslope(&["answer", "Yes"]).exits(0);
    let [early, late] = [300, 500].map(|cycle| {
        pass(cycle);
        project.held(&format!("at-{cycle}"));
        let resident = resident_kb(&running);
        project.release(&format!("at-{cycle}"));
        resident
    });
    running.finish().exits(0).says("500 cycles done");
    println!("{:?}; resident {early} kB at cycle 300, {late} kB at 500", began.elapsed());

    let numbers: Vec<String> = (1..=500).map(|number| number.to_string()).collect();
    assert_eq!(project.column("cycle"), numbers);
    let mut tally = BTreeMap::new();
    project.column("status").into_iter().for_each(|status| *tally.entry(status).or_insert(0) += 1);
    let tally: Vec<(&str, i32)> = tally.iter().map(|(status, n)| (status.as_str(), *n)).collect();
    let expected =
        [("crash", 11), ("discard", 447), ("keep", 24), ("no-change", 16), ("timeout", 2)];
    assert_eq!(tally, expected);
    assert_eq!(project.git(&["rev-list", "--count", "main..upslope/score"]), "24");
    assert_eq!((project.best("value.txt"), project.users_work()), ("500".into(), before));
    assert!(
        project.noted("events").contains("question\n")
            && project.noted("events").ends_with("end\n")
    );
    let failed = project.events("called").iter().filter(|call| !call["failure"].is_null()).count();
    assert!(failed >= 8, "{failed} calls failed");

    let top = project.out.parent().unwrap().to_str().unwrap();
    let strays: Vec<_> =
        processes("args").into_iter().filter(|(_, args)| args.contains(top)).collect();
    assert_eq!(strays, []);
    // The rows themselves take about 1 kB each; a prompt or an output kept for each would show.
    assert!(late < early + 1500, "{early} kB at cycle 300, {late} kB at 500");
}
