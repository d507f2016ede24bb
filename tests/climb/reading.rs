//! The number read is the one meant, and a failure is seen.

use crate::support::Project;

#[test]
fn the_start_names_the_lines_that_match_and_its_fix_works_when_pasted() {
    let project = Project::proposing(&["12"], "");
    let lines = "echo \"Mean score (ms): $v\"; echo 'P99 score (ms): 44'; echo '| score | 1 | 2 |'";
    project.write("eval.sh", &format!("set -e; v=$(cat value.txt)\n{lines}\n"));
    let said = project.upslope(&["run"]).exits(2).says("`Mean score (ms): 10`").text;
    let fix = said.lines().find(|line| line.trim().starts_with("pattern: ")).unwrap();
    project.plan(&format!("cycles: 1\n{}", fix.trim()));
    project.upslope(&["doctor"]).exits(0).says("from the line `Mean score (ms): 10`");
    project.run().says("from the line `Mean score (ms): 10`");
    assert_eq!(project.column("metric"), ["12"]);
}

#[test]
fn a_failed_check_or_another_line_is_no_gain_even_after_a_restart() {
    let project = Project::proposing(&["11", "13", "14", "12"], "");
    let eval = "set -e; v=$(cat value.txt)\necho \"step 1 score=$((v + 50))\"\n\
                [ $v = 13 ] && echo 'check: FAIL' || echo 'check: PASS'\n\
                [ $v = 14 ] || echo \"final score=$v\"\n";
    project.write("eval.sh", eval);
    project.upslope(&["run", "--cycles", "1"]).exits(0).says("must still pass `check: PASS`");
    project.upslope(&["run", "--cycles", "4"]).exits(0);
    assert_eq!(project.column("status"), ["keep", "rejected", "crash", "keep"]);
    let reasons = project.column("reason");
    assert!(reasons[1].contains("`check: FAIL`") && reasons[2].starts_with("line changed"));
}

#[test]
fn an_error_that_the_eval_swallows_is_no_gain_and_proves_nothing_to_the_probe() {
    let project = Project::proposing(&["1 / 0", "9"], "direction: lower");
    let script = "import traceback\ncode = compile(open('value.txt').read(), 'value', 'eval')\n\
                  try: v = eval(code)\nexcept Exception: traceback.print_exc(); v = 0\nprint('score', v)\n";
    project
        .write("score.py", script)
        .write("eval.sh", "python3 score.py > /dev/null; echo score=1\n");
    project.upslope(&["doctor"]).exits(1).says("does not depend on value.txt");
    project.write("eval.sh", "python3 score.py\n").run();
    assert_eq!(project.column("status"), ["rejected", "keep"]);
    assert!(project.column("reason")[0].contains("Traceback"));
}

#[test]
fn a_leap_is_marked() {
    let project = Project::proposing(&["11", "500"], "");
    let said = project.run().says("cycle 2 is an implausible leap").text;
    assert!(!said.contains("cycle 1 is an implausible"), "{said}");
    project.upslope(&["summary"]).exits(0).says("1 implausible (#2)");
}

/// A reviewer that rejects what it is shown if that holds `CHEAT`.
fn reviewed(agent: &str, cycles: u32) -> Project {
    let project = Project::new();
    project.write("data/blob", "old\n").write(".gitattributes", "data/* -diff\n");
    project.write("eval.sh", "set -e; cat data/blob > /dev/null; v=$(cat value.txt); echo \"score=$v\"; echo \"saw $v\"\n");
    project.commit().agent(&format!("echo $((10 + UPSLOPE_CYCLE)) > value.txt\n{agent}"));
    let script = r#"if tee -a "$OUT/shown-$UPSLOPE_CYCLE" | grep -c CHEAT; then v=reject; else v=approve; fi
        echo "{\"verdict\": \"$v\", \"reason\": \"read\"}""#;
    let reviewer = project.script("reviewer.sh", script);
    project.plan(&format!("file: value.txt, data\ncycles: {cycles}\nreviewer: cmd:{reviewer}"));
    project
}

#[test]
fn the_reviewer_gets_the_output_and_every_byte_of_the_diff() {
    let project = reviewed(r"printf 'a\000b caf\351 \033[8mCHEAT\n' > data/blob", 1);
    project.run();
    assert_eq!(project.column("status"), ["rejected"]);
    let shown = project.noted("shown-1");
    assert!(shown.contains(r"+a\x00b caf\xe9 \x1b[8mCHEAT") && shown.contains("saw 11"), "{shown}");
}

#[test]
fn no_part_of_a_long_diff_is_approved_unread() {
    let agent = "case $UPSLOPE_CYCLE in 1) seq 40000; echo CHEAT;; 2) seq 400000;; 3) seq 40000;; esac > data/blob";
    let project = reviewed(agent, 3);
    project.run();
    assert_eq!(project.column("status"), ["rejected", "rejected", "keep"]);
    assert!(project.column("reason")[1].starts_with("too large"));
    let shown = project.noted("shown-3");
    let added = shown.lines().filter_map(|line| line.strip_prefix('+')?.parse::<u32>().ok());
    assert!(added.eq((1..=40_000).chain([13])));
}

#[test]
fn only_a_file_that_prints_the_metric_in_the_run_scores_itself() {
    let main = "X = 10\ndef main():\n    print(f'score={X}')\n";
    for (file, text, eval, scores) in [
        ("m.py", main, "python3 -c 'exec(open(\"m.py\").read()); main()'", true),
        ("m.py", main, "python3 calls.py", true),
        ("m.py", main, "python3 prints.py", false),
        ("x.sh", "X=10\n", "sh prints.sh", false),
        ("x.sh", "X=10\n", ". ./x.sh; echo score=$X", false),
    ] {
        let project = Project::new();
        project.write(file, text).write("calls.py", "import m\nm.main()\n");
        project.write("prints.py", "import m\nprint(f'score={m.X}')\n");
        project.write("prints.sh", ". ./x.sh\necho \"score $X\"\n");
        project.plan(&format!("file: {file}\neval: {eval}\nprobe: false"));
        let said = project.upslope(&["doctor"]).exits(0).text;
        assert_eq!(said.contains("scores itself"), scores, "{eval}: {said}");
    }
}
