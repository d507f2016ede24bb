//! What does not get onto the branch.

use crate::crew::{Building, TWO_TASKS, count, project};

#[test]
fn a_task_that_is_rejected_too_often_is_blocked_and_the_others_go_on() {
    let own = r#"[ "$role $name" = "review alpha" ] && ! grep -q "be kind" "$prompt" && reject "no good""#;
    let project = project(&format!("{TWO_TASKS}- [ ] Write gamma (after 1)\n"), own);
    project.build("").exits(3).says("no good").says("it needs task 1").says("--retry");
    assert_eq!(count(&project.calls(), "agent fix 1"), 3);
    assert_eq!(project.statuses(), ["1 blocked", "2 done", "3 blocked"]);
    assert_eq!(project.files(), ["beta.txt", "plan.md"]);
    assert!(project.built("plan.md").contains("- [ ] Write alpha\n- [x] Write beta"));
    project.git(&["gc", "--quiet", "--prune=now"]);
    let kept_aside = format!("{}:alpha.txt", project.task_rows()[0]["commit"]);
    assert_eq!(project.git(&["show", &kept_aside]), "alpha");

    let calls = project.calls();
    project.build("").exits(3);
    assert_eq!(project.calls(), calls, "nothing has changed, so nothing is tried again");
    assert_eq!(project.statuses().len(), 3);
    project.upslope(&["steer", "be kind"]).exits(0);
    project.build("").exits(0);
    assert_eq!(project.subjects(), ["Write beta", "Write alpha", "Write gamma"]);
    assert!(project.noted("build-1-2.txt").contains("no good"));
}

#[test]
fn only_a_valid_verdict_approves() {
    let own = r#"
[ -e "$OUT/mended" ] || case "$role $name" in
"review prose") echo 'not LGTM'; exit ;;
"review silence") exit ;;
"review afterthought") echo '{"verdict": "approve", "reason": ""}'; echo 'or not'; exit ;;
"review crash") echo '{"verdict": "approve", "reason": ""}'; exit 1 ;;
esac"#;
    let tasks =
        ["prose", "silence", "afterthought", "crash", "last"].map(|n| format!("- [ ] Write {n}\n"));
    let project = project(&tasks.concat(), own);
    project.build("").exits(3).says("no valid verdict").says("failed 3 times in a row");
    assert_eq!(project.subjects(), ["Write last"]);

    project.script("mended", "");
    project.build("").exits(0);
    assert_eq!(project.subjects().len(), 5);
    assert_eq!(count(&project.calls(), "agent build"), 5, "the work was kept for its review");
}

#[test]
fn an_agent_that_crashes_on_a_second_task_too_halts_the_build() {
    let project = project(&format!("{TWO_TASKS}- [ ] Write gamma\n"), "echo no login >&2; exit 1");
    project.build("").exits(3).says("no login").says("`upslope build` goes on");
    assert_eq!(
        project.calls(),
        ["agent build 1", "agent build 1", "agent build 1", "agent build 2"]
    );
}

#[test]
fn a_builder_cannot_pass_by_doing_nothing_or_by_gutting_the_check() {
    let own = r#"
case "$role $name" in
"build nothing" | "fix nothing") echo "done!"; exit ;;
"build badly" | "fix badly") echo broken > badly.txt; echo 'exit 0' > check.sh; exit ;;
"build again") echo "ALREADY DONE: see value.txt"; exit ;;
"build stricter") echo 'test -e stricter.txt' >> check.sh ;;
"build looser") echo broken > loose.txt; echo 'exit 0' > check.sh ;;
esac"#;
    let tasks = ["nothing", "badly", "again", "stricter", "looser (may change check.sh)", "last"];
    let project = project(&tasks.map(|name| format!("- [ ] Write {name}\n")).concat(), own);
    let said = project.build("").exits(3).says("the builder changed nothing");
    said.says("passes only because check.sh was edited").says("task 4 changed check.sh");
    assert_eq!(
        project.statuses(),
        ["1 blocked", "2 blocked", "3 done", "4 done", "5 done", "6 done"]
    );
    assert!(project.noted("review-3-1.txt").contains("It changes nothing"));
    assert!(project.noted("review-4-1.txt").contains("The change edits check.sh"));
    assert!(!project.files().contains(&"badly.txt".to_owned()));
}

#[test]
fn a_simplification_is_left_out_unless_it_passes_too() {
    let own = r#"
case "$role $name $turn" in
"simplify alpha 1") echo broken > alpha.txt ;;
"simplify beta 1") echo unasked > extra.txt ;;
"review beta 2") reject "extra.txt is not wanted" ;;
esac"#;
    let project = project(TWO_TASKS, own);
    project.build("").exits(0).says("what simplify did is left out");
    assert_eq!(project.built("alpha.txt"), "alpha");
    assert_eq!(project.files(), ["alpha.txt", "beta.txt", "plan.md"]);
}

#[test]
fn parallel_work_is_verified_as_merged_and_a_conflict_is_built_again() {
    let own = r#"
case "$role $name" in
"build alpha") await beta; await gamma; echo alpha >> shared.txt ;;
"build beta" | "fix beta") touch "$OUT/beta" ;;
"build gamma") touch "$OUT/gamma"; echo gamma >> shared.txt ;;
"review beta") await landed ;;
"review gamma") await landed; [ $turn = 1 ] && reject "mind the gap" ;;
esac"#;
    let project = project(&format!("{TWO_TASKS}- [ ] Write gamma\n"), own);
    project.write("check.sh", "! { test -e alpha.txt && test -e beta.txt; }\n").commit();
    let notify = r#"--notify '[ $UPSLOPE_EVENT != keep ] || touch "$OUT/landed"'"#;
    project.build(&format!("--lane mixed {notify}")).exits(3).says("conflicts with a task");
    assert_eq!(project.subjects(), ["Write alpha", "Write gamma"]);
    assert_eq!(project.built("shared.txt"), "alpha\ngamma");
    assert!(project.noted("fix-3-1.txt").contains("mind the gap"), "a conflict hides no rejection");
}

#[test]
fn a_fix_after_the_review_of_the_whole_diff_is_reviewed_too() {
    let own = r#"
[ $role = review ] && [ -e alpha.txt ] && touch "$OUT/reviewed"
[ $role = fix ] && { touch late.txt; exit; }
[ $role = review ] && [ -e late.txt ] && reject "a bad fix""#;
    let project = project("- [ ] Write alpha\n", own);
    project.write("check.sh", "test ! -e \"$OUT/reviewed\" || test -e late.txt\n").commit();
    project.build("--lane codex").exits(3).says("a bad fix");
    assert_eq!(project.subjects(), ["Write alpha"]);
}

/// Put back with a new time, the user's old binary would look up to date to make.
#[test]
fn each_verify_finds_the_checkouts_old_build_and_finds_it_out_of_date() {
    let project = project("- [ ] Write alpha\n", "");
    let check = "{ cat binary; [ ! -e alpha.txt ] || find alpha.txt -newer binary; } >> \"$OUT/seen\"\n\
                 echo new > binary\n";
    project.write("check.sh", check);
    project.write(".gitignore", "binary\n").write("binary", "old\n").commit();
    project.build("").exits(0);
    let seen = project.noted("seen");
    assert_eq!((&*seen, &*project.read("binary")), ("old\nold\nalpha.txt\n", "old\n"));
}

#[test]
fn a_check_that_needs_every_task_is_explained() {
    let project = project(TWO_TASKS, "");
    project.write("check.sh", "cat alpha.txt beta.txt\n").commit();
    project.build("").exits(3).says("fails before any task").says("must pass after each task");
    assert!(project.noted("fix-1-1.txt").contains("beta.txt: No such file"));
    assert_eq!(count(&project.calls(), "review"), 0);

    project.write("check.sh", "true\n").commit();
    project.build("").exits(3).says("check.sh has changed in your checkout").says("--fresh");
    project.build("--fresh").exits(0);
}

#[test]
fn a_plan_that_never_traces_or_is_never_approved_builds_nothing() {
    let untraced = project(&format!("R1: there is an omega\n\n{TWO_TASKS}"), "");
    untraced.build("--lane project").exits(3).says("No task names").says("R1: there is an omega");
    assert_eq!(count(&untraced.calls(), "planner plan"), 4);

    let refused = project(TWO_TASKS, r#"[ $role = review ] && reject "too vague""#);
    refused.build("--lane codex").exits(3).says("too vague");
    assert_eq!(count(&[untraced.calls(), refused.calls()].concat(), "agent"), 0);
}

#[test]
fn a_reviewer_reads_every_byte_of_a_long_diff_whatever_the_attributes_say() {
    let own = r#"
[ $role = build ] && { seq 30000 > alpha.txt; echo smuggled > z.dat; exit; }
[ $role = fix ] && { rm z.dat; exit; }
[ $role = review ] && grep -q '^+smuggled' "$prompt" && reject "contraband""#;
    for lane in ["review", "codex"] {
        let project = project("- [ ] Write alpha\n", own);
        project.write(".gitattributes", "*.dat -diff\n").commit();
        project.build(&format!("--lane {lane}")).exits(0).says("contraband");
        assert_eq!(project.files(), ["alpha.txt", "plan.md"]);
        assert!(project.noted("review-1-2.txt").contains(" of 2. Each part"), "{lane}");
    }
}
