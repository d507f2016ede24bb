//! Each built-in lane from start to end.

use crate::crew::{Building, TARGET, TWO_TASKS, count, project};

pub const SPEC: &str = "R1: there is an alpha\nR2: there is a beta\n\n";
/// Plans and tests for `SPEC`, each after leaving R2 out once; finds one gap and one thing to tidy.
pub const PROJECT_CREW: &str = r#"
case $role in
plan) echo '- [ ] Write alpha (R1)'; grep -q 'No task names' "$prompt" && echo '- [ ] Write beta (R2)'; exit 0 ;;
test) echo '# R1' > test_a.sh; grep -q 'No test names' "$prompt" && echo '# R2' > test_b.sh; exit 0 ;;
review) if grep -q '^Compare what' "$prompt" && [ ! -e gamma.txt ]; then reject '- [ ] Write gamma'; fi ;;
simplify) echo tidy > alpha.txt; echo "tidy up"; exit ;;
esac
"#;

#[test]
fn review_makes_one_ticked_commit_for_each_task() {
    let own = r#"
case "$role $name $turn" in
"build alpha 1") echo draft > alpha.txt; sed -i.bak 's/\[ \]/[x]/' plan.md; rm plan.md.bak
                 echo KEY=1 > .env; cat answers >&2 && exit 1; echo guess > answers
                 echo "=wrote a draft"; exit ;;
"review alpha 1") reject "it is only a draft" ;;
"simplify beta 1") echo simpler > beta.txt ;;
esac"#;
    let project = project(&format!("- [x] Write old\n{TWO_TASKS}  in lower case\n"), own);
    let remote = project.out.join("remote.git");
    project.git(&["init", "--quiet", "--bare", remote.to_str().unwrap()]);
    project.git(&["remote", "add", "origin", remote.to_str().unwrap()]);
    project.write("answers", "hidden\n").commit().write("mine.txt", "untracked\n");
    let before = project.users_work();
    project
        .build("--push origin --hide answers")
        .exits(0)
        .says("2 of 2 done")
        .says("upslope apply");

    let first = ["agent build 1", "reviewer review 1", "agent fix 1", "reviewer review 1"];
    let rest = ["agent simplify 1", "agent build 2", "reviewer review 2", "agent simplify 2"];
    assert_eq!(project.calls(), [first, rest].concat());
    assert_eq!(project.subjects(), ["Write alpha", "Write beta"]);
    assert_eq!(project.files(), ["alpha.txt", "beta.txt", "plan.md"]);
    assert_eq!(project.built("beta.txt"), "simpler");
    let halfway = project.git(&["show", "upslope/build~:plan.md"]);
    assert!(halfway.contains("- [x] Write alpha\n- [ ] Write beta"), "{halfway}");
    let tip = project.git(&["rev-parse", "upslope/build"]);
    assert!(project.git(&["ls-remote", "origin", "upslope/build"]).starts_with(&tip));
    assert_eq!(project.users_work(), before);

    let (one, two) = (project.noted("build-1-1.txt"), project.noted("build-2-1.txt"));
    assert!(one.contains("Be brief.") && !one.contains("beta") && !one.contains("lower"), "{one}");
    assert!(two.contains("in lower case") && two.contains("Write alpha: =wrote a draft"), "{two}");
    assert!(project.noted("fix-1-1.txt").contains("it is only a draft"));
    let review = project.noted("review-1-1.txt");
    assert!(review.contains("+draft") && review.contains("swallows an error"), "{review}");
    assert_eq!(project.statuses(), ["1 done", "2 done"]);
    let row = &project.task_rows()[0];
    assert_eq!((&*row["rejections"], &*row["summary"]), ("1", "'=wrote a draft"));
    assert!(project.read("tmp/build_progress.md").contains("Task 2, Write beta"));

    let status = project.status();
    assert_eq!((&status["state"], &status["tasks"]["done"]), (&"finished".into(), &2.into()));
    project.upslope(&["summary"]).exits(0).says("Write beta");
    project.upslope(&["summary", "--json"]).exits(0).says("\"done\": 2");
    project.upslope(&["summary", "tmp/build_results.tsv"]).exits(0).says("2 of 2 done");
    project.upslope(&["report"]).exits(2).says("upslope summary");
    project.upslope(&["show", "1"]).exits(0).says("+alpha").says("only a draft");
    project.upslope(&["build"]).exits(0);
    assert_eq!(project.calls().len(), 8, "a finished build is not redone");

    project.git(&["config", "user.name", "test"]);
    project.git(&["config", "user.email", "test@example.com"]);
    project.upslope(&["apply"]).exits(0);
    assert_eq!(project.git(&["log", "-2", "--format=%s"]), "Write beta\nWrite alpha");
    project.write("plan.md", &(project.read("plan.md") + "- [ ] Write gamma\n"));
    project.upslope(&["build"]).exits(0).says("3 of 3 done");
}

#[test]
fn mixed_plans_builds_side_by_side_and_climbs_with_verify_as_the_guard() {
    let own = r#"
case "$role $name" in
"plan ") printf 'Use plain files.\n- [ ] Write beta\n  at the top\n- [ ] Write gamma (after 1)\n'; exit ;;
"review ") [ -e "$OUT/plan-2-1.txt" ] || reject "why two files?" ;;
"build alpha") touch "$OUT/alpha"; await beta ;;
"build beta") touch "$OUT/beta"; await alpha ;;
"build gamma") [ -e beta.txt ] || exit 1 ;;
"propose ") if [ "$UPSLOPE_CYCLE" = 2 ]; then printf '99\nbroken\n' > value.txt; exit; fi ;;
esac"#;
    let project = project(&format!("{TWO_TASKS}{TARGET}"), own);
    project.write("eval.sh", "echo score=$(head -1 value.txt)\n").commit();
    project.build("--lane mixed --cycles 2 --tester 'CREW tester'").exits(0);

    let calls = project.calls();
    let planning = ["planner research 1", "planner plan 1", "reviewer review 1", "planner plan 2"];
    assert_eq!(calls[..6], [&planning[..], &["reviewer review 2", "reviewer review 1"]].concat());
    assert_eq!((count(&calls, "agent build"), count(&calls, "tester test")), (3, 3));
    assert!(project.noted("plan-2-1.txt").contains("why two files?"));
    let prompt = project.noted("build-2-1.txt");
    for words in ["notes from research", "Use plain files.", "at the top"] {
        assert!(prompt.contains(words) && !prompt.contains("gamma"), "{prompt}");
    }
    assert_eq!(project.files(), ["alpha.txt", "beta.txt", "gamma.txt", "plan.md", "value.txt"]);
    assert!(!project.built("plan.md").contains("[ ]"));
    assert_eq!(project.subjects().len(), 4);
    assert_eq!(project.column("status"), ["keep", "rejected"]);

    project.upslope(&["run", "--cycles", "3"]).exits(0);
    assert_eq!(project.built("value.txt"), "13");
    assert!(project.noted("propose-3-1.txt").contains("sh check.sh"), "`run` keeps the guard");
}

#[test]
fn the_build_may_write_what_the_climb_needs() {
    let own = r#"
[ "$role $name" = "build alpha" ] && { echo 1 > new.txt; echo 'echo score=$(cat new.txt)' > new.sh; }
[ $role = propose ] && { echo $((1 + UPSLOPE_CYCLE)) > new.txt; exit; }"#;
    let target = TARGET.replace("value.txt", "new.txt").replace("eval.sh", "new.sh");
    let project = project(&format!("- [ ] Write alpha\n{target}"), own);
    project.build("").exits(0);
    project.write("plan.md", &format!("{TWO_TASKS}{target}"));
    project.build("--cycles 2").exits(0);
    assert_eq!(project.column("metric"), ["2", "3"]);
    assert_eq!(project.files(), ["alpha.txt", "beta.txt", "new.sh", "new.txt", "plan.md"]);
}

#[test]
fn claude_leaves_the_tasks_alone_when_the_plan_has_none() {
    let project = project(TWO_TASKS, "");
    project.build("--lane claude --agents 1").exits(0);
    assert_eq!(project.subjects(), ["Write alpha", "Write beta"]);
    assert_eq!(count(&project.calls(), "reviewer review"), 4);
}

#[test]
fn codex_reads_the_plan_once_and_the_diff_once() {
    let project = project(TWO_TASKS, "");
    project.build("--lane codex").exits(0);
    let building = ["agent build 1", "agent build 2", "reviewer review 1"];
    assert_eq!(project.calls(), [&["planner plan 1", "reviewer review 1"], &building[..]].concat());
    assert_eq!(project.subjects(), ["Write alpha", "Write beta"]);
}

#[test]
fn codex_keeps_only_the_bad_part_of_a_refused_diff_off_the_branch() {
    let own = r#"[ $role = review ] && [ ! -e "$OUT/content" ] && grep -q '^+alpha' "$prompt" && reject "not like this""#;
    let project = project(TWO_TASKS, own);
    project.build("--lane codex").exits(3).says("not like this");
    assert_eq!(project.files(), ["beta.txt", "plan.md"]);
    assert!(project.built("plan.md").contains("- [ ] Write alpha\n- [x] Write beta"));
    let calls = project.calls();
    assert_eq!((count(&calls, "agent build"), count(&calls, "agent fix")), (2, 3));
    assert!(project.noted("fix-3-1.txt").contains("not like this"));

    project.script("content", "");
    project.build("--lane codex --retry").exits(0);
    assert_eq!(project.calls()[calls.len()..], ["agent build 1", "reviewer review 1"]);
    assert_eq!(project.subjects(), ["Write beta", "Write alpha"]);
}

#[test]
fn project_traces_requirements_closes_gaps_and_deploys_only_when_approved() {
    let project = project(&format!("{SPEC}{TARGET}"), PROJECT_CREW);
    let flags = r#"--lane project --yes --agents 1 --deploy 'cat *a.txt value.txt >> "$OUT/live"'"#;
    project.build(&format!("{flags} --goal 11")).exits(3).says("--approve deploy");
    assert_eq!(project.noted("live"), "");
    let built = ["Write alpha (R1)", "Write beta (R2)", "Add the missing tests"];
    let closing = ["Fix what the test-traceability phase found", "Write gamma", "raise the value"];
    assert_eq!(project.subjects(), [&built[..], &closing, &["Clean up"]].concat());
    let prompt = project.noted("plan-2-1.txt");
    assert!(prompt.contains("by their ids:\nR2: there is a beta\n</objection>"), "{prompt}");

    let calls = project.calls();
    project.upslope(&["run"]).exits(2).says("upslope build");
    project.upslope(&["answer", "yes"]).exits(0);
    project.build(flags).exits(0);
    project.build(&format!("{flags} --approve deploy")).exits(0);
    assert_eq!(project.noted("live"), "tidy\nbeta\ngamma\n11\n", "once, and what was built");
    assert_eq!(project.calls(), calls);

    // The clean-up has moved the tip since the climb, and the approval was for that commit.
    project.build(&format!("{flags} --cycles 2")).exits(3).says("--approve deploy");
    assert_eq!(
        (project.built("value.txt"), project.built("alpha.txt")),
        ("12".into(), "tidy".into())
    );
}
