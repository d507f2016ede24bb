//! A list that the user orders, and edits during or after the build.

use crate::crew::{Building, TARGET, TWO_TASKS, count, project};
use crate::support::{Project, wait_until};

fn reword(project: &Project, old: &str, new: &str) {
    project.write("plan.md", &project.read("plan.md").replace(old, new));
}

fn with_identity(project: Project) -> Project {
    project.git(&["config", "user.name", "test"]);
    project.git(&["config", "user.email", "test@example.com"]);
    project
}

#[test]
fn after_may_name_a_later_task_but_no_missing_one_and_no_circle() {
    let project = project("- [ ] Write alpha (after 3)\n- [ ] Write beta\n", "");
    project.build("").exits(2).says("task 1 is after task 3");
    reword(&project, "beta", "beta (after 3)\n- [ ] Write gamma (after 2)");
    project.build("").exits(2).says("circle: 3 after 2 after 3");
    assert!(project.calls().is_empty());
    reword(&project, " (after 2)", "");
    project.commit().build("").exits(0);
    assert_eq!(project.subjects(), ["Write gamma", "Write alpha", "Write beta"]);
}

#[test]
fn a_running_build_follows_the_list() {
    let own = r#"[ "$role $name" = "build alpha" ] && { touch "$OUT/begun"; await edited; }"#;
    let project = project(&format!("{TWO_TASKS}- [ ] Write gamma\n"), own);
    let running =
        project.spawn(&project.arguments("").iter().map(String::as_str).collect::<Vec<_>>());
    wait_until("it builds", || project.out.join("begun").exists());
    reword(&project, "alpha\n- [ ] Write beta", "omega");
    reword(&project, "gamma", "gamma\n  in capitals");
    project.script("edited", "");
    running.finish().exits(0).says("the work on it is dropped").says("2 of 2 done");
    assert_eq!(project.subjects(), ["Write omega", "Write gamma"]);
    assert_eq!(project.files(), ["gamma.txt", "omega.txt", "plan.md"]);
    assert!(project.noted("build-3-1.txt").contains("in capitals"));
}

#[test]
fn ticks_are_applied_by_task_whatever_became_of_a_blocked_one() {
    let own = r#"[ "$role $name" = "review alpha" ] && reject "no good""#;
    let edits = [("[ ] Write alpha", "[x] Write alpha"), ("alpha", "omega")];
    for ((old, new), commits, apply) in [
        (edits[0], false, &["apply"][..]),
        (edits[0], true, &["apply"]),
        (edits[1], false, &["apply", "--squash"]),
        (edits[1], true, &["apply"]),
    ] {
        let project = with_identity(project(TWO_TASKS, own));
        project.build("").exits(3);
        reword(&project, old, new);
        if commits {
            project.commit();
        }
        project.build("").exits(0);
        let ticked = project.read("plan.md").replace("[ ]", "[x]");
        if commits && new == "omega" {
            assert_eq!(project.built("plan.md"), ticked.trim_end());
        }
        project.upslope(apply).exits(0);
        assert_eq!((project.read("plan.md"), &*project.read("beta.txt")), (ticked, "beta\n"));
        assert_eq!(project.git(&["diff", "--name-only"]), if commits { "" } else { "plan.md" });
        assert!(project.git(&["show", "HEAD:plan.md"]).contains("[x] Write beta"));
    }
}

#[test]
fn a_conflict_names_only_the_files_that_conflict() {
    let project = with_identity(project("- [ ] Write alpha\n", "touch other.txt"));
    project.build("").exits(0);
    project.write("alpha.txt", "mine\n").commit();
    project.upslope(&["apply"]).exits(1).says("conflicts with your branch in alpha.txt; nothing");
}

#[test]
fn a_task_that_undoes_the_climb_voids_its_figures() {
    let own = r#"
[ "$role $name" = "build beta" ] && echo 3 > value.txt
[ "$role $name" = "review gamma" ] && reject "no good"
[ $role = propose ] && { echo $(($(cat value.txt) + 1)) > value.txt; echo "add one"; exit; }"#;
    let project = project(&format!("- [ ] Write alpha\n{TARGET}"), own);
    project.build("").exits(0);
    assert_eq!(project.status()["best"], 11.0);

    reword(&project, "alpha", "alpha\n- [ ] Write beta\n- [ ] Write gamma");
    project.build("").exits(3).says("moves score from 11 to 3");
    assert!(project.status()["best"].is_null());
    assert!(!project.upslope(&["summary"]).exits(0).stdout.contains("score"));
    assert!(!project.folder.join("tmp/optimize_results.tsv").exists());

    reword(&project, "\n- [ ] Write gamma", "");
    project.build("").exits(0);
    let status = project.status();
    assert_eq!((&status["baseline"], &status["best"]), (&3.0.into(), &4.0.into()));
    project.upslope(&["run", "--cycles", "2"]).exits(0);
    assert_eq!(project.column("metric"), ["4", "5"]);
    let shown = project.upslope(&["show", "1"]).exits(0).stdout;
    assert_eq!(shown.matches("prompt: propose").count(), 1);
    assert_eq!(count(&project.calls(), "propose"), 3);
}

#[test]
fn an_old_output_does_not_hide_that_a_task_has_broken_the_eval() {
    let own = r#"[ "$role $name" = "build beta" ] && rm value.txt"#;
    let project = project(&format!("- [ ] Write alpha\n{TARGET}"), own);
    let eval = "mkdir -p out; [ ! -e value.txt ] || cp value.txt out/result\necho score=$(cat out/result)\n";
    project.write("eval.sh", eval).write(".gitignore", "out\n").commit();
    project.write("out/result", "11\n").build("").exits(0);
    assert_eq!(project.status()["best"], 11.0);
    reword(&project, "alpha", "alpha\n- [ ] Write beta");
    let said = project.build("");
    assert!(said.text.contains("leaves the eval with no value for score"), "{}", said.text);
}
