//! A valley that no single change crosses.

use crate::support::{Project, wait_until};

/// The agent adds the next part, and the eval scores their number: three parts only cost.
const AGENT: &str = "part=part-$(($(wc -l < value.txt) + 1))\necho $part >> value.txt\n\
                     echo \"DIRECTION: rebuild it, from $part on\"\necho \"Add $part in cycle $UPSLOPE_CYCLE.\"";

fn valley(scores: &str, lines: &str) -> Project {
    let project = Project::empty();
    let eval = format!("set -- {scores}\nshift $(wc -l < value.txt)\necho \"score=$1\"\n");
    project.write("value.txt", "").write("eval.sh", &eval).commit();
    project.agent(AGENT).plan(&format!("agents: 1\nprobe: false\n{lines}"));
    project
}

const SCORES: &str = "100.125 90.125 80.125 95.125 130.125 1 1";

#[test]
fn a_side_line_crosses_a_valley_and_joins_as_one_reviewed_keep() {
    let project = valley(SCORES, "");
    let reviewer =
        "cat > \"$OUT/review.txt\"\necho '{\"verdict\": \"approve\", \"reason\": \"fine\"}'";
    let reviewer = project.script("reviewer.sh", reviewer);
    project.plan(&format!("agents: 1\nprobe: false\ncycles: 15\nreviewer: cmd:{reviewer}"));
    project.run().says("a side line begins: rebuild it, from part-1 on");

    assert_eq!(
        project.column("status")[9..],
        ["discard", "discard", "discard", "discard", "keep", "discard"]
    );
    assert_eq!(project.column("parent")[9..], ["0", "0", "11", "12", "13", "14"]);
    assert_eq!(project.column("metric")[10..14], ["90.125", "80.125", "95.125", "130.125"]);
    assert_eq!(project.column("gain")[13], "30");
    assert_eq!(project.best("value.txt"), "part-1\npart-2\npart-3\npart-4");
    let subjects = project.git(&["log", "--format=%s", "main..upslope/score"]);
    assert!(
        subjects.starts_with("Add part-1") && subjects.ends_with("through cycles 11, 12, 13)"),
        "{subjects}"
    );
    assert_eq!(subjects.lines().count(), 1);
    assert!(project.noted("review.txt").contains("+part-1\n+part-2\n+part-3\n+part-4"));

    // From the journal, and from the log alone: four links, and the legend's.
    std::fs::copy(project.root.join("tmp/optimize_results.tsv"), project.out.join("log.tsv"))
        .unwrap();
    let log = project.out.join("log.tsv").display().to_string();
    for source in [&[][..], &[&*log]] {
        project.upslope(&[&["report", "--output", "tmp/chart.svg"], source].concat()).exits(0);
        assert_eq!(project.read("tmp/chart.svg").matches(r#"<path class="side""#).count(), 5);
    }

    let [before, first, third] = [10, 11, 13].map(|n| project.noted(&format!("propose-{n}.txt")));
    assert!(before.contains("in cycle 9") && !before.contains("side line"), "{before}");
    assert!(first.contains("Replace the algorithm") && !first.contains("in cycle 9"), "{first}");
    assert!(third.contains("The direction of this line: rebuild it, from part-2 on"), "{third}");
    assert!(third.contains("in cycle 11") && !third.contains("in cycle 9"), "{third}");
    assert!(third.contains("holds the version of cycle 12"), "{third}");
}

#[test]
fn explore_false_stays_on_the_best() {
    let project = valley(SCORES, "cycles: 14\nexplore: false");
    project.run();
    assert_eq!(project.column("parent"), ["0"; 14]);
    assert_eq!(project.column("status"), ["discard"; 14]);
}

#[test]
fn a_line_that_fails_a_gate_for_an_early_step_is_not_kept() {
    let project = valley(SCORES, "cycles: 14\nguard: ! grep -q part-2 value.txt");
    project.run();
    assert_eq!(project.column("status")[12..], ["discard", "rejected"]);
    assert_eq!(project.best("value.txt"), "");
}

#[test]
fn a_line_goes_on_after_a_kill_and_under_a_users_prompt() {
    let project = valley(SCORES, "cycles: 14\nprompt: prompt.txt");
    project.write("prompt.txt", "Improve {{ metric }}.{% include \"history\" %}");
    let hangs_once = "[ $UPSLOPE_CYCLE = 13 ] && mkdir \"$OUT/hung\" && sleep 200";
    project.agent(&format!("{hangs_once}\n{AGENT}"));
    let running = project.spawn(&["run"]);
    wait_until("the third step is asked for", || project.out.join("hung").exists());
    drop(running);
    project.git(&["gc", "--quiet", "--prune=now"]);
    project.run();
    assert_eq!(project.column("parent")[10..], ["0", "11", "12", "13"]);
    assert_eq!(project.column("status")[13], "keep");
    let prompt = project.noted("propose-13.txt");
    assert!(
        prompt.contains("holds the version of cycle 12") && !prompt.contains("in cycle 9"),
        "{prompt}"
    );
}

#[test]
fn a_gain_found_on_a_failed_line_is_tried_without_it() {
    let project = Project::empty();
    let eval =
        "echo \"score=$((1000 - 500 * $(wc -l < value.txt) + 70 * $(wc -l < other.txt))).125\"\n";
    project.write("value.txt", "").write("other.txt", "").write("eval.sh", eval).commit();
    project.agent("case $UPSLOPE_CYCLE in 11) echo slow > value.txt;; 12) echo quick > other.txt;; esac\necho edit");
    project.plan("file: value.txt, other.txt\nagents: 1\nprobe: false\ncycles: 17");
    project.run();
    let last = project.rows().pop().unwrap();
    assert_eq!([&last["status"], &last["parent"], &last["metric"]], ["keep", "0", "1070.125"]);
    assert_eq!(last["description"], "Cycle 12 without its side line: edit");
}
