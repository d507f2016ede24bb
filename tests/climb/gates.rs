//! `guard`, `require`, `min_gain` and `holdout`.

use crate::support::Project;

#[test]
fn the_guard_runs_only_for_a_would_be_keep_and_must_pass() {
    let project = Project::proposing(&["9", "13", "12"], "guard: sh guard.sh");
    let guard = "cat value.txt >> \"$OUT/guarded\"\n\
                 if grep -q 13 value.txt; then echo 'error: unlucky'; exit 4; fi\n";
    project.write("guard.sh", guard).run();
    assert_eq!(project.column("status"), ["discard", "rejected", "keep"]);
    assert_eq!(project.column("reason")[1], "guard failed: exit status 4: error: unlucky");
    assert_eq!(project.noted("guarded"), "10\n13\n12\n");
    assert!(project.noted("propose-3.txt").contains("error: unlucky"));
}

#[test]
fn a_gate_that_fails_on_the_baseline_stops_the_start() {
    for (line, words) in [
        ("guard: echo broken; false", "broken"),
        ("guard: no-such-program", "`guard` fails"),
        ("require: score >= 11", "score >= 11"),
        ("require: memory < 5", "memory"),
        ("holdout: echo other=1", "`holdout` fails"),
    ] {
        let project = Project::proposing(&["11"], line);
        project.upslope(&["run"]).exits(1).says(words);
        assert_eq!((project.rows().len(), project.noted("propose-1.txt")), (0, String::new()));
    }
}

#[test]
fn a_guard_sees_what_the_candidate_built_even_when_the_parent_ran_last() {
    let values: Vec<String> = (1..=6).map(|step| (10 + step * 100).to_string()).collect();
    let values: Vec<&str> = values.iter().map(String::as_str).collect();
    let project = Project::proposing(&values, "guard: cmp built value.txt");
    let eval = "set -e\ncp value.txt built\necho score=$(( $(cat built) + UPSLOPE_SEED % 7 ))\n";
    project.write("eval.sh", eval).write(".gitignore", "built\n").commit().run();
    assert_eq!(project.column("status"), ["keep"; 6]);
}

#[test]
fn a_required_value_that_is_off_or_missing_rejects() {
    let lines = "require: memory <= baseline * 1.05\nrequire: check == PASS";
    let values = [
        "11 memory=106 check=PASS",
        "12 memory=100 check=FAIL",
        "13 check=PASS",
        "14 memory=nan check=PASS",
        "15 memory=105 check=PASS",
    ];
    let project = Project::proposing(&values, lines);
    project.write("value.txt", "10 memory=100 check=PASS\n").commit().run();
    assert_eq!(project.column("status"), ["rejected", "rejected", "rejected", "rejected", "keep"]);
    assert!(
        project.column("reason")[..4].iter().all(|reason| reason.starts_with("require failed"))
    );
}

#[test]
fn a_second_print_of_the_metric_or_a_required_value_rejects_in_any_form() {
    let values = ["11 score=99 check=PASS", "12 check=FAIL check=PASS", "13 check=PASS"];
    let project = Project::proposing(&values, "require: check == PASS");
    project.write("eval.sh", "echo score $(cat value.txt) | sed 's/[0-9] /&| /'\n");
    project.write("value.txt", "10 check=PASS\n").commit().run();
    assert_eq!(project.column("status"), ["rejected", "rejected", "keep"]);
    let twice = |name| format!("doctored output: {name} was printed 2 times, not once");
    assert_eq!(project.column("reason")[..2], [twice("score"), twice("check")]);
}

#[test]
fn a_gain_under_min_gain_is_not_kept() {
    for least in ["min_gain: 5%", "min_gain: 0.5"] {
        let project = Project::proposing(&["10.4", "10.6"], least);
        project.run();
        assert_eq!(project.column("status"), ["discard", "keep"]);
        assert!(project.column("reason")[0].starts_with("below min_gain"));
    }
}

#[test]
fn the_holdout_rejects_harm_and_the_agent_learns_nothing_of_it() {
    let project = Project::new();
    project.write("secret/table.txt", "10 7777\n11 7776\n12 crash\n13 7777\n14 7778\n");
    let holdout = "row=$(grep \"^$(cat value.txt) \" secret/table.txt)\necho \"private words $row\"\n\
                   [ \"${row#* }\" != crash ] && echo \"score=${row#* }\"\n";
    project.write("secret/holdout.sh", holdout).commit();
    project.agent(
        "{ ls -R .; git log --all -p; git cat-file --batch-all-objects --batch; } >> \"$OUT/seen\" 2>&1\n\
         echo $((10 + UPSLOPE_CYCLE)) > value.txt; echo next",
    );
    project.plan("cycles: 5\nholdout: sh secret/holdout.sh\nhide: secret").run();

    assert_eq!(project.column("status"), ["rejected", "rejected", "keep", "keep", "rejected"]);
    assert!(project.noted("seen").contains("value.txt"));
    let prompts = (1..=5).map(|cycle| project.noted(&format!("propose-{cycle}.txt")));
    let log = project.column("reason").join("\n");
    for text in prompts.chain([project.noted("seen"), log]) {
        for private in ["14 7778", "=7776", " 7776", "private words", "table.txt"] {
            assert!(!text.contains(private), "{private} is in:\n{text}");
        }
    }
    project.upslope(&["show", "1"]).exits(0).says("7777 → 7776");
    assert!(project.best("secret/table.txt").contains("7778"));
}

#[test]
fn a_guard_that_breaks_halts_the_climb_and_a_mended_one_gets_another_look() {
    let project = Project::proposing(&["11", "12"], "guard: test ! -e $OUT/broken");
    project.upslope(&["run", "--cycles", "0"]).exits(0);
    project.script("broken", "");
    project
        .upslope(&["run", "plan.md"])
        .exits(3)
        .says("`guard` now fails for the best version too");
    assert_eq!(project.column("status"), ["rejected"]);

    std::fs::remove_file(project.out.join("broken")).unwrap();
    project.run();
    assert_eq!(project.column("status"), ["rejected", "keep"]);

    let project = Project::proposing(&["11", "11"], "guard: test ! -e $OUT/broken");
    project.upslope(&["run", "--cycles", "0"]).exits(0);
    project.script("broken", "");
    project.upslope(&["run", "--cycles", "1"]).exits(0);
    std::fs::remove_file(project.out.join("broken")).unwrap();
    project.upslope(&["run", "plan.md"]).exits(0);
    assert_eq!(project.column("status"), ["rejected", "keep"]);
}

#[test]
fn any_line_of_a_guard_can_fail_it_and_a_count_of_nothing_is_a_value() {
    let lines = "direction: lower\neval: test -s value.txt && printf score= && grep x value.txt | wc -l\n\
                 guard: |\n  test \"$(cat value.txt)\" != bad\n  echo checked";
    let project = Project::proposing(&["bad", "good"], lines);
    project.write("value.txt", "x\n").commit().run();
    assert_eq!(project.column("status"), ["rejected", "keep"]);
}

#[test]
fn a_limit_on_a_noisy_value_is_judged_on_repeated_runs() {
    // `other` goes round 94, 100 and 106, so one run in three is past the limit.
    let eval = "set -e\nread -r v more < value.txt\n[ \"$v\" -ge 0 ]\necho >> \"$OUT/runs\"\n\
                echo score=$v other=$((94 + more + $(wc -l < \"$OUT/runs\") % 3 * 6))\n";
    let lines = "require: other <= baseline * 1.05\nrequire: other <= 105";
    let project = Project::proposing(&["11 0", "12 20", "13 0"], lines);
    project.write("value.txt", "10 0\n").write("eval.sh", eval).commit().run();
    assert_eq!(project.column("status"), ["keep", "rejected", "keep"]);
    assert!(project.column("reason")[1].contains("other averages"));
}

#[test]
fn a_holdout_that_is_worse_in_new_copies_fails_the_climb() {
    let holdout = "[ -e \"$OUT/home\" ] || pwd > \"$OUT/home\"\n\
                   [ \"$(pwd)\" = \"$(cat \"$OUT/home\")\" ] && echo score=5 || echo score=$((15 - $(cat value.txt)))\n";
    let project = Project::proposing(&["11"], "holdout: sh holdout.sh");
    project.write("holdout.sh", holdout).commit();
    let ran = project.upslope(&["run"]).exits(1).says("holdout worse when measured afresh: 5 → 4");
    assert!(!ran.text.contains("upslope apply"), "{}", ran.text);
    assert_eq!(project.column("status"), ["keep"]);
    project.upslope(&["verify"]).exits(1).says("Not confirmed; the holdout is worse");
}
