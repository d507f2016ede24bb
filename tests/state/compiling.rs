//! With `compile`, each version is built once, and no run is served another version's build.

use crate::support::Project;

#[test]
fn evals_are_told_the_climb_the_commit_and_the_cycle() {
    let project = Project::proposing(&["12", "11"], "name: score\nprobe: false");
    let note = "echo $UPSLOPE_NAME $UPSLOPE_CYCLE $(cat value.txt) $UPSLOPE_COMMIT >> $OUT/runs";
    project.write("eval.sh", &format!("{note}\necho score=$(cat value.txt)\n")).commit().run();
    let mut seen = std::collections::BTreeSet::new();
    for run in project.noted("runs").lines() {
        let (labels, commit) = run.rsplit_once(' ').unwrap();
        assert!(labels.ends_with(&project.git(&["show", &format!("{commit}:value.txt")])));
        seen.insert(labels.to_owned());
    }
    assert_eq!(Vec::from_iter(seen), ["score 0 10", "score 1 12", "score 2 11"]);
}

#[test]
fn a_failed_compile_is_the_candidates_crash_and_reaches_the_fix_call() {
    let compile = "compile: grep -x '[0-9]*' value.txt > built || { echo no number >&2; exit 2; }";
    let project =
        Project::proposing(&["oops"], &format!("{compile}\neval: echo score=$(cat built)"));
    project.run();
    assert_eq!(project.column("status"), ["crash"]);
    assert!(project.noted("fix-1.txt").contains("\nno number"), "{}", project.noted("fix-1.txt"));
}
