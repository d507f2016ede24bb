//! The reviewer: only a valid "approve" passes.

use crate::support::Project;

fn reviewed(values: &[&str], script: &str) -> Project {
    let project = Project::proposing(values, "");
    let script = format!("cat > \"$OUT/$UPSLOPE_ROLE-$UPSLOPE_CYCLE.txt\"\n{script}");
    let reviewer = project.script("reviewer.sh", &script);
    let cycles = values.len();
    project
        .plan(&format!("cycles: {cycles}\nconstraints: no odd numbers\nreviewer: cmd:{reviewer}"));
    project
}

#[test]
fn nothing_but_an_approval_keeps() {
    let verdicts = r#"case $(cat value.txt) in
        11) echo '{"verdict": "reject", "reason": "11 is odd"}';;
        12) echo 'LGTM, I approve';;
        13) ;;
        14) echo '{"verdict": "approve", "reason": "fine"}'; echo 'or perhaps not';;
        *) echo 999 > value.txt; echo '{"verdict": "approve", "reason": "fine"}';;
    esac"#;
    let project = reviewed(&["11", "12", "13", "14", "9", "16", "5000"], verdicts);
    project.run();
    let rejected = ["rejected"; 4];
    assert_eq!(project.column("status"), [&rejected[..], &["discard", "keep", "keep"]].concat());
    assert_eq!(project.column("reason")[0], "reviewer: 11 is odd");
    assert_eq!(project.best("value.txt"), "5000", "a reviewer's edit is never taken");
    assert_eq!(project.noted("review-5.txt"), "", "a loser is not worth a review");
    assert!(project.noted("propose-2.txt").contains("11 is odd"));

    let (modest, huge) = (project.noted("review-6.txt"), project.noted("review-7.txt"));
    assert!(modest.contains("no odd numbers") && modest.contains("-10\n+16"), "{modest}");
    assert!(!modest.contains("implausibly") && huge.contains("implausibly"));
}

#[test]
fn a_reviewer_that_crashes_halts_the_climb_and_passes_nothing() {
    let script = "echo '{\"verdict\": \"approve\", \"reason\": \"\"}'; test -e \"$OUT/mended\"";
    let project = reviewed(&["12"], script);
    project.upslope(&["run"]).exits(3).says("3 times in a row");
    assert_eq!((project.column("status").len(), project.best("value.txt")), (0, "10".into()));

    project.script("mended", "");
    project.run();
    assert_eq!(project.column("status"), ["keep"]);
}

#[test]
fn with_no_reviewer_the_start_says_so() {
    let project = Project::proposing(&["11"], "constraints: no odd numbers");
    project.run().says("constraints are unchecked");
}

#[test]
fn a_named_file_that_scores_itself_is_editable_and_everyone_is_told() {
    let project = Project::new();
    project.write("train.sh", "echo score=10\n").commit().agent("echo 'echo score=11' > train.sh");
    let script = "cat > \"$OUT/review\"; echo '{\"verdict\": \"approve\", \"reason\": \"\"}'";
    let reviewer = project.script("reviewer.sh", script);
    project
        .plan(&format!("file: train.sh\neval: sh train.sh\ncycles: 1\nreviewer: cmd:{reviewer}"));
    project.run().says("train.sh scores itself");
    assert_eq!(project.column("status"), ["keep"]);
    assert!(project.noted("review").contains("train.sh is both the target and the scorer"));
}

#[test]
fn a_target_that_another_script_scores_does_not_score_itself() {
    let project = Project::new();
    project
        .write("train.sh", "echo 10 > value.out\n")
        .write("eval.sh", "echo score=$(cat value.out)\n");
    project.commit().agent("echo 'echo 11 > value.out' > train.sh");
    let said =
        project.plan("file: train.sh\neval: sh train.sh && sh eval.sh\ncycles: 1").run().text;
    assert_eq!(project.column("status"), ["keep"]);
    assert!(!said.contains("scores itself"), "{said}");
}

#[test]
fn a_reviewer_that_never_gives_a_verdict_does_not_use_up_the_cycles() {
    let project = reviewed(&["11", "12", "13", "14", "15", "16", "17"], "echo looks fine");
    project.upslope(&["run"]).exits(3).says("no valid verdict on 5 changes");
    assert_eq!(project.column("status"), ["rejected"; 4]);
}
